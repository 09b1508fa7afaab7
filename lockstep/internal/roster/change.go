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
		if e.Move.Vacates() {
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
	return len(d.Edits) > 0 || d.Next.Policy != r.Policy || d.Next.Offered != r.Offered || !slices.Equal(d.Next.Members, r.Members)
}

// take ends an owner's play of the seats, for now or for good.
func (d *draft) take(seats protocol.Seats, owner protocol.Owner, frame int, move protocol.Move) {
	e := protocol.Edit{Frame: frame, Move: move}
	if move == protocol.Leave {
		e.Player = owner.Encode()
	}
	for e.Seat = range seats.All {
		d.add(e)
	}
}

func (d *draft) add(e protocol.Edit) {
	d.Edits = append(d.Edits, e)
	d.Next.Floor = max(d.Next.Floor, e.Frame+1)
}

// remove ends a member's streams at the cut.
func (d *draft) remove(m protocol.Member, cut int, move protocol.Move) {
	next := &d.Next
	next.Members = slices.DeleteFunc(next.Members, func(other protocol.Member) bool { return other.Peer == m.Peer })
	next.Departed = protocol.Remember(next.Departed, protocol.Departure{Peer: m.Peer, Claim: m.Claim, Incarnation: m.Incarnation, Cut: min(cut, protocol.LastFrame)}, protocol.MaxRemembered)
	switch {
	case move == protocol.Kick:
		d.ban(m.Owner)
	case move != protocol.Leave && !m.Seats.IsEmpty():
		next.Kept = append(next.Kept, protocol.KeptSeats{Peer: m.Peer, Seats: m.Seats, Owner: m.Owner, Since: cut})
	}
	d.take(m.Seats.Without(m.Added), m.Owner, cut, move)
	// The stream of a seat that it was given later may not have begun by the cut.
	d.take(m.Added, m.Owner, max(cut, m.AddedAt+1), move)
}

// release frees kept seats.
func (d *draft) release(k protocol.KeptSeats, frame int, move protocol.Move) {
	d.unkeep(k.Seats)
	if move == protocol.Kick {
		d.ban(k.Owner)
	}
	d.take(k.Seats, k.Owner, frame, move)
}

// ban spares an identity that a member who stays has too, as when a host kicks its own second device.
func (d *draft) ban(owner protocol.Owner) {
	next := &d.Next
	if slices.ContainsFunc(next.Members, func(m protocol.Member) bool { return m.Matches(owner) }) {
		owner.Identity = 0
	}
	next.Banned = protocol.Remember(next.Banned, owner, protocol.MaxRemembered)
}

func (d *draft) unkeep(seats protocol.Seats) {
	next := &d.Next
	next.Offered.Remove(seats)
	for i := range next.Kept {
		next.Kept[i].Seats.Remove(seats)
	}
	next.Kept = slices.DeleteFunc(next.Kept, func(k protocol.KeptSeats) bool { return k.Seats.IsEmpty() })
}

// seat gives vacant seats to players, in order. The move is that for the free ones.
func (d *draft) seat(players [][]byte, seats protocol.Seats, v protocol.Vacancies, free protocol.Move, frame int) {
	d.unkeep(seats)
	for seat := range seats.All {
		d.add(protocol.Edit{Seat: seat, Frame: frame, Move: v.Move(seat, free), Player: players[0]})
		players = players[1:]
	}
}

// admit makes an applicant a member, whose streams start on the frame.
func (d *draft) admit(a *protocol.Application, seats protocol.Seats, v protocol.Vacancies, free protocol.Move, frame int) {
	next := &d.Next
	next.Members = append(next.Members, protocol.Member{
		Peer: a.Peer, ID: (^next.IDs()).First(), Incarnation: a.Incarnation,
		Seats: seats, Owner: a.Owner, Holds: a.Holds, Start: frame, RTT: a.RTT,
	})
	d.seat(a.Players, seats, v, free, frame)
}

// drop frees some of a member's seats, and grow gives it one more if there is one. Each is a revision of its own.
func (d *draft) drop(m *protocol.Member, seats protocol.Seats, frame int) {
	m.Revision++
	m.Seats.Remove(seats)
	m.Added = protocol.Seats{}
	d.take(seats, m.Owner, frame, protocol.Leave)
}

func (d *draft) grow(m *protocol.Member, player []byte, v protocol.Vacancies, frame int) {
	seat, outcome := v.Pick(1, protocol.Seats{})
	if outcome != protocol.Pending || m.Seats.Len() == protocol.MaxLocal {
		return
	}
	m.Revision++
	m.Seats.Add(seat)
	m.Added = seat
	m.AddedAt = frame
	d.seat([][]byte{player}, seat, v, protocol.Join, frame)
}

// place finds the seats for an applicant who is not a member. The outcome is Pending if there are some.
func place(r *protocol.Roster, a *protocol.Application, v protocol.Vacancies) (seats protocol.Seats, outcome protocol.Outcome) {
	isSpent := func(d protocol.Departure) bool { return d.Peer == a.Peer && d.Incarnation >= a.Incarnation }
	switch {
	case r.Banned.Bar(a.Owner):
		return seats, protocol.Banned
	case slices.ContainsFunc(r.Departed, isSpent):
		return seats, protocol.Spent
	case len(r.Members) == protocol.MaxMembers:
		return seats, protocol.Full
	}
	return v.Pick(len(a.Players), a.Had)
}
