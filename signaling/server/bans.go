//go:build !js

package server

import (
	"fmt"
	"slices"
	"time"

	"github.com/instep-netcode/instep/signaling/protocol"
)

const (
	// maxBans is in traits, of which a kick bans up to five. Past it the oldest
	// lapse, since every member's token carries them all.
	maxBans = 256
	// maxDeparted members are remembered after they leave, so that they can still be banned.
	maxDeparted = protocol.MaxPlayers
	// kickGrace lets a kicked member hear of it from the match, and say goodbye.
	kickGrace = 2 * time.Second
	// markLength is 66 bits in base64.
	markLength = 11
)

// A trait is something by which a client can be known again, such as "address 192.0.2.1/32".
type trait string

func identityTrait(identity string) trait { return trait("identity " + identity) }

// personalTraits are those that no other player has.
func (m *member) personalTraits() []trait {
	traits := []trait{trait(fmt.Sprint("member ", m.ID))}
	if m.Identity != "" {
		traits = append(traits, identityTrait(m.Identity))
	}
	if m.key != "" {
		traits = append(traits, trait("key "+m.key))
	}
	return traits
}

// sharedTraits are those that a housemate or a second bot may have too.
func (m *member) sharedTraits() (traits []trait) {
	if m.process != "" {
		traits = append(traits, trait("process "+m.process))
	}
	if m.address.IsValid() {
		traits = append(traits, trait("address "+m.address.String()))
	}
	return traits
}

// allTraits are those by which a newcomer is judged. One with a verified
// identity does not answer for others at its address.
func (m *member) allTraits() []trait {
	if m.Identity != "" {
		return m.personalTraits()
	}
	return append(m.personalTraits(), m.sharedTraits()...)
}

// signer turns traits into marks. Members can read their tokens, and a mark
// tells them nothing, whereas a plain hash would give away an address.
type signer struct {
	secrets func() []string // the first signs, and all are accepted
	room    int64           // its birth
}

func (r *room) signer() signer { return signer{r.server.secrets, r.Born} }

func (s signer) mark(secret string, t trait) string {
	return sign(secret, fmt.Sprint("ban ", s.room, " ", t))[:markLength]
}

// bans are the marks of the traits that a room keeps out, the oldest first.
// Tickets share the slice, so it is replaced and never changed.
type bans []string

func (b bans) has(s signer, traits []trait) bool {
	if len(b) == 0 {
		return false
	}
	for _, secret := range s.secrets() {
		for _, t := range traits {
			if slices.Contains(b, s.mark(secret, t)) {
				return true
			}
		}
	}
	return false
}

func (b bans) with(marks ...string) bans {
	for _, mark := range marks {
		if !slices.Contains(b, mark) {
			b = append(slices.Clip(b), mark)
		}
	}
	return b[max(0, len(b)-maxBans):]
}

// kick bans a member, present or departed, and reports whether that changed anything.
func (r *room) kick(by *member, id protocol.MemberID) bool {
	target := r.byID(id)
	if i := slices.IndexFunc(r.departed, func(m *member) bool { return m.ID == id }); target == nil && i >= 0 {
		target = r.departed[i]
	}
	if target == nil || target == by || target.Kicked {
		return false
	}
	// Whoever kicks may share the target's account, and must not ban itself.
	own := by.personalTraits()
	r.ban(slices.DeleteFunc(target.personalTraits(), func(t trait) bool { return slices.Contains(own, t) }))
	target.Kicked = true
	r.expelBanned()
	r.ban(slices.DeleteFunc(target.sharedTraits(), func(t trait) bool {
		return r.find(func(m *member) bool { return !m.Kicked && slices.Contains(m.sharedTraits(), t) }) != nil
	}))
	return true
}

// banIdentity reports whether it changed anything.
func (r *room) banIdentity(by *member, identity string) bool {
	traits := []trait{identityTrait(identity)}
	if identity == by.Identity || r.bans.has(r.signer(), traits) {
		return false
	}
	r.ban(traits)
	r.expelBanned()
	return true
}

func (r *room) ban(traits []trait) {
	signer := r.signer()
	for _, t := range traits {
		r.bans = r.bans.with(signer.mark(signer.secrets()[0], t))
	}
}

// expelBanned sets the deadline of each member that a ban names.
func (r *room) expelBanned() {
	now := time.Now()
	for _, m := range r.members {
		if !r.bans.has(r.signer(), m.personalTraits()) {
			continue
		}
		m.Kicked = true
		if m.Away {
			m.deadline = now
		} else if m.deadline.IsZero() {
			m.deadline = now.Add(kickGrace)
		}
	}
}
