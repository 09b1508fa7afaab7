package roster

import (
	"slices"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

// apply carries out a change on a log, or reports that it is malformed and leaves the streams' owners
// as they were. A change never touches a frame that this peer has confirmed.
func apply(c *protocol.Change, log *stream.Log, confirmed int) bool {
	isBad := func(e protocol.Edit) bool { return e.Seat >= len(log.Streams) || e.Frame < confirmed }
	if !c.Next.Valid(log.Every()) || slices.ContainsFunc(c.Edits, isBad) {
		return false
	}
	if !log.Merge(stream.FromOwner, c.Tails...) {
		return false
	}
	for _, e := range c.Edits {
		log.Cut(e.Seat, e.Frame)
		log.Append(e.Seat, e.Frame, stream.Seating, append([]byte{byte(e.Move)}, e.Player...))
		log.SetHorizon(protocol.Seat(e.Seat), e.Frame+1)
	}
	log.SetHorizon(log.Every().Without(c.Next.Seated()), protocol.Never)
	return true
}

// vacated returns the seats that a change frees.
func vacated(c *protocol.Change) (seats protocol.Seats) {
	for _, e := range c.Edits {
		if e.Move == protocol.Leave || e.Move == protocol.Kick {
			seats.Add(protocol.Seat(e.Seat))
		}
	}
	return seats
}

// A draft is a change that is being put together.
type draft struct{ protocol.Change }

// newDraft returns a change to the next epoch that does nothing yet.
func newDraft(r *protocol.Roster) *draft {
	next := *r
	next.Epoch++
	next.Members = slices.Clone(r.Members)
	next.Kept = slices.Clone(r.Kept)
	next.Departed = slices.Clone(r.Departed)
	next.Banned = slices.Clone(r.Banned)
	return &draft{protocol.Change{Next: next}}
}

// differsFrom reports whether the draft does more than raise the epoch.
func (d *draft) differsFrom(r *protocol.Roster) bool {
	return len(d.Edits) > 0 || d.Next.Policy != r.Policy || !slices.Equal(d.Next.Members, r.Members)
}

func (d *draft) edit(seats protocol.Seats, frame int, move protocol.Move, players [][]byte) {
	for seat := range seats.All {
		e := protocol.Edit{Seat: seat, Frame: frame, Move: move}
		if len(players) > 0 {
			e.Player = players[0]
			players = players[1:]
		}
		d.Edits = append(d.Edits, e)
		d.Next.Floor = max(d.Next.Floor, frame+1)
	}
}

// remove ends a member's streams at the cut.
func (d *draft) remove(m protocol.Member, cut int, move protocol.Move) {
	next := &d.Next
	next.Members = slices.DeleteFunc(next.Members, func(other protocol.Member) bool { return other.Peer == m.Peer })
	next.Departed = remember(next.Departed, protocol.Departure{Peer: m.Peer, Claim: m.Claim, Incarnation: m.Incarnation, Cut: min(cut, protocol.LastFrame)})
	switch {
	case move == protocol.Kick:
		next.Banned = remember(next.Banned, m.Claim)
	case move != protocol.Leave && !m.Seats.IsEmpty():
		next.Kept = append(next.Kept, protocol.KeptSeats{Peer: m.Peer, Seats: m.Seats, Claim: m.Claim, Since: cut})
	}
	d.edit(m.Seats, cut, move, nil)
}

// release frees kept seats.
func (d *draft) release(k protocol.KeptSeats, frame int, move protocol.Move) {
	d.Next.Kept = slices.DeleteFunc(d.Next.Kept, func(other protocol.KeptSeats) bool { return other == k })
	if move == protocol.Kick {
		d.Next.Banned = remember(d.Next.Banned, k.Claim)
	}
	d.edit(k.Seats, frame, move, nil)
}

// admit makes an applicant a member, whose streams start on the frame.
func (d *draft) admit(a *protocol.Application, seats protocol.Seats, frame int) {
	next := &d.Next
	move := protocol.Admit
	if len(next.Members) == 0 {
		move = protocol.Join
	}
	if i := slices.IndexFunc(next.Kept, func(k protocol.KeptSeats) bool { return k.Seats == seats }); i >= 0 {
		move = protocol.Return
		next.Kept = slices.Delete(next.Kept, i, i+1)
	}
	next.Members = append(next.Members, protocol.Member{
		Peer: a.Peer, ID: (^next.IDs()).First(), Incarnation: a.Incarnation,
		Seats: seats, Claim: a.Claim, Holds: a.Holds, Start: frame, RTT: a.RTT,
	})
	d.edit(seats, frame, move, a.Players)
}

// place finds the seats for an applicant who is not a member. The outcome is Pending if there are some.
func place(r *protocol.Roster, a *protocol.Application, every protocol.Seats, started bool) (seats protocol.Seats, outcome protocol.Outcome) {
	kept := r.Keeps(a.Claim)
	isSpent := func(d protocol.Departure) bool { return d.Peer == a.Peer && d.Incarnation >= a.Incarnation }
	switch {
	case slices.Contains(r.Banned, a.Claim):
		return seats, protocol.Banned
	case slices.ContainsFunc(r.Departed, isSpent):
		return seats, protocol.Spent
	case len(r.Members) == protocol.MaxMembers:
		return seats, protocol.Full
	case kept != nil && kept.Seats.Len() == len(a.Players):
		return kept.Seats, protocol.Pending
	case r.IsClosed(started):
		return seats, protocol.Shut
	}
	for seat := range every.Without(r.Taken()).All {
		seats.Add(protocol.Seat(seat))
		if seats.Len() == len(a.Players) {
			return seats, protocol.Pending
		}
	}
	return seats, protocol.Full
}

func remember[T any](list []T, item T) []T {
	return append(list[max(0, len(list)+1-protocol.MaxRemembered):], item)
}
