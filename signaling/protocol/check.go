package protocol

import (
	"cmp"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on a room and its text.
const (
	MaxPlayers    = 128
	MaxSpectators = 32
	// MaxDedicatedSpectators is for a room with a dedicated host, whose uplink is no player's.
	MaxDedicatedSpectators = 256
	// DefaultPlayers is the most that can all link to each other.
	DefaultPlayers = 16
	// SmallRoom is the number of members that a client's allowances are made for. See [Settings.Weight].
	SmallRoom = DefaultPlayers + MaxSpectators

	MaxCode       = 32   // characters
	MaxName       = 64   // characters of a member's or a game's name
	MaxDetails    = 1024 // bytes
	MaxSecret     = 256  // bytes of a password, a key, a process's id or a pool
	MaxCredential = 4096 // bytes
	MaxIdentity   = 128  // bytes
	MaxKicks      = 64   // members named in one update, and likewise identities
	MaxListings   = 100  // rooms in one list
)

// WantsCreate reads ?create from a URL's query, in any letter case: bare, or
// with a value such as true or false.
func WantsCreate(query url.Values) (create bool, err error) {
	for key := range query {
		if !strings.EqualFold(key, "create") {
			continue
		}
		switch strings.ToLower(strings.TrimSpace(query.Get(key))) {
		case "", "1", "true", "yes", "on":
			create = true
		case "0", "false", "no", "off":
		default:
			return false, ErrBadURL.Because("?create takes no value but true or false; to choose a room's code, write /CODE?create")
		}
	}
	return create, nil
}

// OneLine returns a name as one line of plain text: no terminal escapes, and no
// marks that would reverse the text shown after it.
func OneLine(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(name, "\uFFFD"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " ")
}

func cleanName(what string, name *string) error {
	*name = OneLine(*name)
	if n := utf8.RuneCountInString(*name); n > MaxName {
		return ErrInvalid.Because("the %s has %d characters; shorten it to %d", what, n, MaxName)
	}
	return nil
}

// checkText never quotes text, which may be a secret.
func checkText(what, text string, limit int) error {
	if len(text) > limit {
		return ErrInvalid.Because("the %s takes %d bytes; shorten it to %d", what, len(text), limit)
	}
	if !utf8.ValidString(text) {
		return ErrInvalid.Because("the %s is not UTF-8 text; encode binary data, for example as hex", what)
	}
	return nil
}

// Check refuses an update that is over a limit.
func (u Update) Check() error {
	if len(u.Kick) > MaxKicks {
		return ErrInvalid.Because("an update kicks up to %d members, not %d", MaxKicks, len(u.Kick))
	}
	if len(u.Ban) > MaxKicks {
		return ErrInvalid.Because("an update bans up to %d identities, not %d", MaxKicks, len(u.Ban))
	}
	for _, identity := range u.Ban {
		if identity == "" {
			return ErrInvalid.Because("an anonymous player has no identity to ban; kick the member")
		}
		if err := checkText("identity", identity, MaxIdentity); err != nil {
			return err
		}
	}
	if u.Seats < 0 || u.Seats > MaxPlayers {
		return ErrInvalid.Because("a player's member takes 1 to %d seats, not %d", MaxPlayers, u.Seats)
	}
	if u.Details != nil {
		return CheckDetails(*u.Details)
	}
	return nil
}

// CheckDetails refuses details that are too long or are not text.
func CheckDetails(details string) error {
	if len(details) > MaxDetails {
		return ErrInvalid.Because("the room's details take %d bytes; shorten them to %d", len(details), MaxDetails)
	}
	if !utf8.ValidString(details) {
		return ErrInvalid.Because("the room's details are not UTF-8 text; encode binary data, for example as base64")
	}
	return nil
}

func (s Settings) check() error {
	if s.Players < 1 || s.Players > MaxPlayers {
		return ErrInvalid.Because("a room holds 1 to %d players, not %d", MaxPlayers, s.Players)
	}
	if s.Spectators < 0 || s.Spectators > s.MostSpectators() {
		return ErrInvalid.Because("a room holds up to %d spectators, or %d with a dedicated host, not %d", MaxSpectators, MaxDedicatedSpectators, s.Spectators)
	}
	return CheckDetails(s.Details)
}

func cleanMember(name *string, seats int) error {
	if seats < 0 || seats > MaxPlayers {
		return ErrInvalid.Because("a member takes up to %d seats, not %d", MaxPlayers, seats)
	}
	return cleanName("player's name", name)
}

// Clean puts h in its one accepted form, or refuses it. The client calls it to
// fail early, and the server because it trusts no client.
func (h *Hello) Clean() (err error) {
	if h.Version != Version {
		return ErrVersion.Because("the game speaks signaling version %d and the server version %d; update the older one", h.Version, Version)
	}
	h.Game = strings.ToLower(h.Game)
	if err := cleanName("game's name", &h.Game); err != nil {
		return err
	}
	h.Password = strings.TrimSpace(h.Password)
	if err := cmp.Or(
		checkText("credential", h.Credential, MaxCredential), checkText("password", h.Password, MaxSecret),
		checkText("key", h.Key, MaxSecret), checkText("process's id", h.Process, MaxSecret), checkText("pool", h.Pool, MaxSecret),
	); err != nil || h.List {
		return err
	}
	h.Code, err = CleanCode(h.Code)
	if err != nil {
		return err
	}
	if h.Quick && h.Password != "" {
		return ErrInvalid.Because("a quick match is open to all; leave the password out")
	}
	if err := cleanMember(&h.Name, h.Seats); err != nil {
		return err
	}
	if h.Settings.Dedicated && h.Seats > 0 {
		return ErrInvalid.Because("a dedicated host takes no seat, not %d", h.Seats)
	}
	if h.Settings.Dedicated && h.Key == "" {
		return ErrInvalid.Because("a dedicated host needs a key, by which it reclaims its room")
	}
	if h.Room != nil {
		if err := h.Room.clean(); err != nil {
			return err
		}
	}
	return h.Settings.check()
}

func (r *Room) clean() error {
	if len(r.Members) > MaxPlayers+MaxDedicatedSpectators+1 {
		return ErrInvalid.Because("a room cannot have had %d members", len(r.Members))
	}
	var last MemberID
	for i := range r.Members {
		m := &r.Members[i]
		if m.ID <= last {
			return ErrInvalid.Because("a room's members must be in the order of their ids")
		}
		last = m.ID
		if err := cleanMember(&m.Name, m.Seats); err != nil {
			return err
		}
	}
	return r.check()
}
