// Package seating makes the log of a match with guests. Each member writes what its guests send into a
// stream of its own, as batches. Every member resolves the confirmed batches in the same way, into a log with
// a stream for each seat, which is what the game runs on and what followers are sent.
//
// That log also says who holds each seat. So any follower can keep the table, and become a member with it.
package seating

import (
	"slices"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// A Holder is the guest that has a seat.
type Holder struct {
	Peer protocol.PeerID // 0 if the seat is kept for an owner who has yet to come
	protocol.Owner
	// Incarnation rises when the guest numbers its actions from 0 again, Turn when it changes gateway, and
	// Revision when its seats change.
	Incarnation, Turn, Revision int `wire:"varint"`
	Via                         int `wire:"range=0..15"` // its gateway's stream
	Applied                     int `wire:"varint"`      // how many of its actions have been
}

// A Departure records how many actions of a guest's earlier incarnation were applied.
type Departure struct {
	Peer protocol.PeerID
	protocol.Owner
	Incarnation, Applied int `wire:"varint"`
	Banned               bool
}

type seat struct {
	Holder
	Count int `wire:"varint"` // of its actions since Holder was written
	Since int `wire:"varint"` // the frame of its latest suspension
}

// A Table is who holds the seats before some frame of the log. Only the log changes it.
type Table struct {
	Frame                     int    `wire:"range=0..1073741823"`
	Seats                     []seat `wire:"maxlen=128"`
	Taken, Suspended, Offered protocol.Seats
	Departed                  []Departure         `wire:"maxlen=128"`
	Banned                    protocol.Bans       `wire:"maxlen=128"`
	Policy                    protocol.JoinPolicy `wire:"range=0..2"`

	byPeer map[protocol.PeerID]protocol.Seats `wire:"-"`
}

// NewTable returns the table of so many empty seats.
func NewTable(frame, seats int) *Table {
	return &Table{Frame: frame, Seats: make([]seat, seats), byPeer: map[protocol.PeerID]protocol.Seats{}}
}

// Encode returns the table as a feed carries it.
func (t *Table) Encode() []byte {
	data, _ := wire.Marshal(t) // The log keeps it within the limits of its tags.
	return data
}

// Decode returns nil unless data is the table of so many seats.
func Decode(data []byte, seats int) *Table {
	t := NewTable(0, 0)
	if wire.Unmarshal(data, t) != nil || len(t.Seats) != seats || !t.Taken.With(t.Suspended).With(t.Offered).Within(protocol.FirstSeats(seats)) {
		return nil
	}
	t.byPeer = map[protocol.PeerID]protocol.Seats{}
	for i, s := range t.Seats {
		t.setHolder(i, s)
	}
	return t
}

// SeatsOf returns the seats that a peer plays, or that are kept since it did.
func (t *Table) SeatsOf(peer protocol.PeerID) protocol.Seats { return t.byPeer[peer] }

// Holder returns a peer's record and seats, which are empty if it has none.
func (t *Table) Holder(peer protocol.PeerID) (h Holder, seats protocol.Seats) {
	seats = t.byPeer[peer]
	if seats.IsEmpty() {
		return h, seats
	}
	h = t.Seats[seats.First()].Holder
	for i := range seats.All {
		h.Applied += t.Seats[i].Count
	}
	return h, seats
}

// IsPlaying reports whether the peer has seats, and is not suspended.
func (t *Table) IsPlaying(peer protocol.PeerID) bool {
	return !t.byPeer[peer].Without(t.Suspended).IsEmpty()
}

// Knows reports whether the peer has seats, or is remembered to have had some and is not banned.
func (t *Table) Knows(peer protocol.PeerID) bool {
	departure := protocol.Find(t.Departed, func(d Departure) bool { return d.Peer == peer })
	return !t.byPeer[peer].IsEmpty() || departure != nil && !t.Banned.Bar(departure.Owner)
}

// Playing yields each guest that is, by its first seat.
func (t *Table) Playing(yield func(*Holder) bool) {
	for i := range t.Taken.Without(t.Suspended).All {
		if h := &t.Seats[i].Holder; t.byPeer[h.Peer].First() == i && !yield(h) {
			return
		}
	}
}

// Holders returns the peer of each seat, or 0.
func (t *Table) Holders() []protocol.PeerID {
	peers := make([]protocol.PeerID, len(t.Seats))
	for i := range t.Seats {
		peers[i] = t.Seats[i].Peer
	}
	return peers
}

// Owners returns who has each seat that is taken.
func (t *Table) Owners() (owners []protocol.KeptSeats) {
	for i := range t.Taken.All {
		seats := t.byPeer[t.Seats[i].Peer].With(protocol.Seat(i))
		if seats.First() == i {
			owners = append(owners, protocol.KeptSeats{Seats: seats, Owner: t.Seats[i].Owner})
		}
	}
	return owners
}

// Ownerless returns the seats of a resumed match whose players had been kicked by the time that it was saved.
func (t *Table) Ownerless() (seats protocol.Seats) {
	for i := range t.Suspended.All {
		if t.Seats[i].Owner == (protocol.Owner{}) {
			seats.Add(protocol.Seat(i))
		}
	}
	return seats
}

// Departure returns the record of a guest's incarnation that has ended, or nil.
func (t *Table) Departure(peer protocol.PeerID, incarnation int) *Departure {
	return protocol.Find(t.Departed, func(d Departure) bool { return d.Peer == peer && d.Incarnation == incarnation })
}

// RemembersBefore reports whether it has the record of any earlier incarnation of the guest. The oldest are
// forgotten first, so it then has every later one that this side has seen.
func (t *Table) RemembersBefore(peer protocol.PeerID, incarnation int) bool {
	return slices.ContainsFunc(t.Departed, func(d Departure) bool { return d.Peer == peer && d.Incarnation < incarnation })
}

// Vacancies returns the seats that an owner may take.
func (t *Table) Vacancies(owner protocol.Owner, started bool) protocol.Vacancies {
	v := protocol.Vacancies{Offered: t.Offered, Free: protocol.FirstSeats(len(t.Seats)).Without(t.Taken), Closed: t.Policy.IsClosed(started)}
	for i := range t.Suspended.All {
		if t.Seats[i].Matches(owner) {
			v.Own.Add(protocol.Seat(i))
		}
	}
	return v
}

// Place returns the seats that a guest would get now. The outcome is Pending if there are some.
func (t *Table) Place(a *protocol.Application, started bool) (protocol.Seats, protocol.Outcome) {
	h, seats := t.Holder(a.Peer)
	switch {
	case t.Banned.Bar(a.Owner):
		return protocol.Seats{}, protocol.Banned
	case t.Departure(a.Peer, a.Incarnation) != nil || h.Incarnation > a.Incarnation:
		return protocol.Seats{}, protocol.Spent
	case !seats.IsEmpty():
		return seats, protocol.Pending
	case len(a.Players) == 0:
		return seats, protocol.Full
	}
	return t.Vacancies(a.Owner, started).Pick(len(a.Players), a.Had)
}

// Follow brings the table up to a frame, before which the log must be complete.
func (t *Table) Follow(log *stream.Log, to int) {
	// Each seat's record follows from its own stream, so the streams can be taken one by one.
	for i := 0; i < len(t.Seats) && !log.Quiet(t.Frame); i++ {
		s := &log.Streams[i]
		for j := s.Search(t.Frame); j < s.Len() && s.At(j).Frame < to; j++ {
			t.apply(i, s.At(j))
		}
	}
	t.Frame = max(t.Frame, to)
}

func (t *Table) apply(i int, a stream.Action) {
	if a.Kind != stream.Seating {
		t.Seats[i].Count++
		return
	}
	if len(a.Data) == 0 {
		return
	}
	one, rest := protocol.Seat(i), a.Data[1:]
	switch protocol.Move(a.Data[0]) {
	case protocol.Hold:
		s := seat{Since: t.Seats[i].Since}
		if len(rest) > 0 && wire.Unmarshal(rest[1:], &s.Holder) == nil {
			t.setHolder(i, s)
			t.Taken.Add(one)
		}
	case protocol.Return, protocol.Replace:
		t.Suspended.Remove(one)
		t.Offered.Remove(one)
	case protocol.Suspend, protocol.Split:
		t.Suspended.Add(one)
		t.Seats[i].Since = a.Frame
	case protocol.Offered:
		t.Offered.Add(one)
	case protocol.Leave, protocol.Kick:
		t.setHolder(i, seat{})
		t.Taken.Remove(one)
		t.Suspended.Remove(one)
		t.Offered.Remove(one)
	case protocol.Depart:
		t.depart(rest)
	case protocol.Policy:
		if len(rest) == 1 && rest[0] <= byte(protocol.Closed) {
			t.Policy = protocol.JoinPolicy(rest[0])
		}
	}
}

func (t *Table) setHolder(i int, s seat) {
	old := t.Seats[i].Peer
	t.byPeer[old] = t.byPeer[old].Without(protocol.Seat(i))
	if t.byPeer[old].IsEmpty() {
		delete(t.byPeer, old)
	}
	t.Seats[i] = s
	if s.Peer != 0 {
		t.byPeer[s.Peer] = t.byPeer[s.Peer].With(protocol.Seat(i))
	}
}

func (t *Table) depart(data []byte) {
	var d Departure
	if wire.Unmarshal(data, &d) != nil {
		return
	}
	if d.Peer != 0 {
		t.Departed = protocol.Remember(t.Departed, d, protocol.MaxSeats)
	}
	if d.Banned {
		t.Banned = protocol.Remember(t.Banned, d.Owner, protocol.MaxSeats)
	}
}
