//go:build !js

package server

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/instep-netcode/instep/signaling/protocol"
)

// The server stores nothing, so a lost room is rebuilt from what its members
// bring back. A signed ticket gives all that guards the room. A member's own
// word gives only whom to wait for, and the details until the host is back.

// Each rebuild puts the clock of ids 1 to 11 s ahead: clear of a recent burst
// of joins, of another machine's clock, and of a twin that may still be alive.
const minLead, extraLead = 100, 1000

// policy is what the room's host decides and no other member may undo. Each
// change of it gives every member a new ticket.
type policy struct {
	// Changed, in Unix nanoseconds, tells which of two tickets is the newer.
	Changed    int64             `json:"at,omitempty"`
	Host       protocol.MemberID `json:"h,omitempty"`
	Unlisted   bool              `json:"u,omitempty"`
	ByCodeOnly bool              `json:"k,omitempty"` // quick match may not use the room
	Bans       bans              `json:"b,omitempty"`
}

// signPolicy reports whether the policy has changed since it was last signed.
func (r *room) signPolicy() bool {
	p := &r.policy
	if p.Host == r.host && p.Unlisted != r.public && p.ByCodeOnly != r.quick && slices.Equal(p.Bans, r.bans) {
		return false
	}
	changed := max(time.Now().UnixNano(), p.Changed+1)
	*p = policy{Changed: changed, Host: r.host, Unlisted: !r.public, ByCodeOnly: !r.quick, Bans: r.bans}
	return true
}

func (r *room) ticket(m *member) *ticket {
	return &ticket{
		charter: r.charter, Policy: r.policy, Lead: r.lead,
		Member: m.ID, Joined: m.joined, Name: m.Name, Identity: m.Identity, Seats: m.Seats, Key: m.key,
	}
}

// rebuild restores a lost room from its first returning member.
func (r *room) rebuild(t *ticket, last *protocol.Room) {
	now := time.Now()
	r.charter, r.lead = t.charter, t.Lead+minLead+rand.Int64N(extraLead)
	r.rebuilt, r.awaitHostUntil, r.bans = true, now.Add(rescueTime), t.Policy.Bans
	r.adopt(t.Policy, last)
	if last == nil {
		return
	}
	self := protocol.Member{Seats: t.Seats, Dedicated: t.hostedBy(t.Member)}
	taken := map[bool]int{self.Spectator(): places(self)}
	for _, known := range last.Members {
		known.Dedicated = r.hostedBy(known.ID)
		if known.Dedicated {
			known.Seats = 0
		}
		if known.ID != t.Member {
			taken[known.Spectator()] += places(known)
		}
		if taken[known.Spectator()] <= r.capacity(known) && int64(known.ID) < r.idAt(now.Add(time.Hour)) {
			m := &member{Member: protocol.Member{ID: known.ID, Name: known.Name, Seats: known.Seats, Dedicated: known.Dedicated, Resumes: known.Resumes}}
			m.awaitRescue(now)
			r.insert(m)
		}
	}
}

// adopt takes a signed policy, and as much of a member's last view as that allows.
func (r *room) adopt(p policy, last *protocol.Room) {
	r.policy, r.host = p, p.Host
	r.public, r.quick, r.waiting = false, false, false
	if last != nil {
		r.public, r.details = last.Public && !p.Unlisted, last.Details
		r.quick = (last.Quick || last.Waiting) && !p.ByCodeOnly && r.Lock == ""
		r.waiting = last.Waiting && r.quick
	}
}

// restore takes what a returning member knows better than the one who rebuilt the room.
func (r *room) restore(m *member, j *joinRequest) {
	if !r.rebuilt {
		return
	}
	p := j.Ticket.Policy
	if p.Changed > r.policy.Changed {
		r.adopt(p, j.Last)
	}
	// Even an older ticket's bans count, since the room may have been rebuilt by one whom they name.
	r.bans = r.bans.with(p.Bans...)
	r.expelBanned()
	if m.ID == r.host && time.Now().Before(r.awaitHostUntil) {
		r.awaitHostUntil = time.Time{}
		if j.Last != nil {
			r.details = j.Last.Details
		}
	}
}
