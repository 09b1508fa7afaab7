package sim

import (
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// Ownership says whose the streams of a saved match are. A change to it needs a new version of the file.
type Ownership struct {
	Owners []protocol.KeptSeats `wire:"maxlen=128"`
	Saver  protocol.Seats       // those of the peer that saved it
	Banned protocol.Bans        `wire:"maxlen=128"`
	Policy protocol.JoinPolicy  `wire:"range=0..2"`
}

// at takes the present ownership back to a frame. Players often quit just as another saves, and the file must
// keep their seats. One who has been kicked since gets none.
func (o *Ownership) at(frame int, log *stream.Log, saver protocol.Claim) *Ownership {
	then := &Ownership{Banned: o.Banned, Policy: o.Policy}
	add := func(seats protocol.Seats, owner protocol.Owner) {
		if seats.IsEmpty() || owner == (protocol.Owner{}) {
			return
		}
		k := protocol.Find(then.Owners, func(k protocol.KeptSeats) bool { return k.Owner == owner })
		if k == nil {
			then.Owners = append(then.Owners, protocol.KeptSeats{Owner: owner})
			k = &then.Owners[len(then.Owners)-1]
		}
		k.Seats.Add(seats)
		if owner.Claim == saver {
			then.Saver.Add(seats)
		}
	}
	var vacated protocol.Seats
	for i := range log.Streams {
		if owner, ok := firstLeaver(&log.Streams[i], frame); ok {
			vacated.Add(protocol.Seat(i))
			add(protocol.Seat(i), owner)
		}
	}
	for _, k := range o.Owners {
		add(k.Seats.Without(vacated), k.Owner)
	}
	return then
}

// firstLeaver reports whether a stream's player goes on the frame or later. The owner is zero unless they left.
func firstLeaver(s *stream.Stream, frame int) (owner protocol.Owner, ok bool) {
	for i := s.Search(frame); i < s.Len(); i++ {
		a := s.At(i)
		if a.Kind != stream.Seating || len(a.Data) == 0 || !protocol.Move(a.Data[0]).Vacates() {
			continue
		}
		if wire.Unmarshal(a.Data[1:], &owner) != nil {
			owner = protocol.Owner{}
		}
		return owner, true
	}
	return owner, false
}
