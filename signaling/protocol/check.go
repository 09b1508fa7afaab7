package protocol

import (
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on a room and its text.
const (
	MaxPlayers    = 16
	MaxSpectators = 32
	MaxCode       = 32   // characters
	MaxName       = 64   // characters of a member's or a game's name
	MaxDetails    = 1024 // bytes
	MaxSecret     = 256  // bytes of a password or key
	MaxCredential = 4096 // bytes
	MaxListings   = 100  // rooms in one list
)

// CleanCode returns a room code as the server knows it: in capitals, without
// the spaces, dashes, quotes and invisible marks that come with pasting.
func CleanCode(typed string) (string, error) {
	var code []byte
	for _, r := range typed {
		if r >= '！' && r <= '～' { // as an East Asian keyboard types ASCII
			r -= '！' - '!'
		}
		switch {
		case r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)):
			code = append(code, byte(unicode.ToUpper(r)))
		case !unicode.In(r, unicode.White_Space, unicode.Dash, unicode.Quotation_Mark, unicode.Cf) && !strings.ContainsRune("_.,`", r):
			return "", ErrBadURL.Because("a room code has only the letters A to Z and digits, not %q; check the code or link", r)
		}
		if len(code) > MaxCode {
			return "", ErrBadURL.Because("a room code has at most %d characters; check the code or link", MaxCode)
		}
	}
	return string(code), nil
}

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
	if s.Spectators < 0 || s.Spectators > MaxSpectators {
		return ErrInvalid.Because("a room holds up to %d spectators, not %d", MaxSpectators, s.Spectators)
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
	if err := cleanName("game's name", &h.Game); err != nil || h.List {
		return err
	}
	if h.Code, err = CleanCode(h.Code); err != nil {
		return err
	}
	h.Password = strings.TrimSpace(h.Password)
	switch {
	case max(len(h.Password), len(h.Key)) > MaxSecret || len(h.Credential) > MaxCredential:
		return ErrInvalid.Because("a password or key takes at most %d bytes, and a credential %d; shorten it", MaxSecret, MaxCredential)
	case !utf8.ValidString(h.Password) || !utf8.ValidString(h.Key) || !utf8.ValidString(h.Credential):
		return ErrInvalid.Because("a password, key or credential must be UTF-8 text; encode binary data, for example as hex")
	case h.Quick && h.Password != "":
		return ErrInvalid.Because("a quick match is open to all; leave the password out")
	}
	if err := cleanMember(&h.Name, h.Seats); err != nil {
		return err
	}
	if h.Room != nil {
		if err := h.Room.clean(); err != nil {
			return err
		}
	}
	return h.Settings.check()
}

func (r *Room) clean() error {
	if len(r.Members) > MaxPlayers+MaxSpectators {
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
