package roster

import (
	"slices"

	"github.com/instep-netcode/instep/lockstep/internal/exchange"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

// A Move is the first byte of a [stream.Seating] action.
type Move byte

// The moves. The encoded player follows Join and Return.
const (
	Join    Move = iota
	Return       // to a kept seat
	Suspend      // the seat is kept
	Split        // as Suspend, by a side that goes on alone
	Leave
	Kick
)

// An Edit adds one Seating action to a stream, and discards whatever lay from its frame on.
type Edit struct {
	Seat   int    `wire:"range=0..15"`
	Frame  int    `wire:"range=0..1073741823"`
	Move   Move   `wire:"range=0..5"`
	Player []byte `wire:"maxlen=511"`
}

// A Change is what a ballot decides.
type Change struct {
	Next  Roster
	Tails []stream.Segment `wire:"maxlen=16"` // the ends of the leavers' streams
	Edits []Edit           `wire:"maxlen=48"`
}

// apply carries out the change on a log, or reports that it is malformed and leaves the streams' owners
// as they were. A change never touches a frame that this peer has confirmed.
func (c *Change) apply(log *stream.Log, confirmed int) bool {
	bad := func(e Edit) bool { return e.Seat >= len(log.Streams) || e.Frame < confirmed }
	if !c.Next.valid(log.Every()) || slices.ContainsFunc(c.Edits, bad) || !log.Merge(stream.FromOwner, c.Tails...) {
		return false
	}
	for _, e := range c.Edits {
		log.Cut(e.Seat, e.Frame)
		log.Append(e.Seat, e.Frame, stream.Seating, append([]byte{byte(e.Move)}, e.Player...))
		log.SetHorizon(stream.Seat(e.Seat), e.Frame+1)
	}
	log.SetHorizon(log.Every()&^c.Next.Seated(), stream.Never)
	return true
}

func (c *Change) edit(seats stream.Seats, frame int, move Move, players [][]byte) {
	for seat := range seats.All {
		e := Edit{Seat: seat, Frame: frame, Move: move}
		if len(players) > 0 {
			e.Player, players = players[0], players[1:]
		}
		c.Edits = append(c.Edits, e)
	}
	c.Next.Floor = max(c.Next.Floor, frame+1)
}

// unseat ends a member's streams at the cut.
func (c *Change) unseat(m Member, cut int, move Move) {
	next := &c.Next
	next.Members = slices.DeleteFunc(next.Members, func(other Member) bool { return other.Peer == m.Peer })
	next.Departed = remember(next.Departed, Departure{m.Peer, m.Tenure, cut})
	switch move {
	case Suspend, Split:
		next.Kept = append(next.Kept, Kept{m.Seats, m.Claim, cut})
	case Kick:
		next.Banned = remember(next.Banned, m.Claim)
	}
	c.edit(m.Seats, cut, move, nil)
}

// release frees kept seats.
func (c *Change) release(k Kept, frame int, move Move) {
	c.Next.Kept = slices.DeleteFunc(c.Next.Kept, func(other Kept) bool { return other == k })
	if move == Kick {
		c.Next.Banned = remember(c.Next.Banned, k.Claim)
	}
	c.edit(k.Seats, frame, move, nil)
}

// seat starts an applicant's streams on the frame.
func (c *Change) seat(a *Application, seats stream.Seats, frame int) {
	move, claim := Join, ClaimOf(a.Secret)
	if i := slices.IndexFunc(c.Next.Kept, func(k Kept) bool { return k.Seats == seats }); i >= 0 {
		move, c.Next.Kept = Return, slices.Delete(c.Next.Kept, i, i+1)
	}
	c.Next.Members = append(c.Next.Members, Member{a.Peer, a.Tenure, seats, claim, a.Holds, frame, a.RTT})
	c.edit(seats, frame, move, a.Players)
}

// An Application is a request for seats, repeated until it is answered.
type Application struct {
	Peer    exchange.Peer
	Tenure  int `wire:"range=0..1048575"`
	Secret  [16]byte
	Players [][]byte `wire:"maxlen=16"`
	// The applicant has the log from First up to Holds. It gets no seat until it is Ready.
	First, Holds int `wire:"range=0..1073741823"`
	Ready        bool
	RTT          Milliseconds
}

// A Verdict is the answer to an application.
type Verdict uint8

// The verdicts.
const (
	Pending Verdict = iota
	Spent           // this tenure has come and gone; ask again with the next
	Full
	Shut
	Banned
)

// place finds the seats for an applicant who is not a member.
func (r *Roster) place(a *Application, every stream.Seats, started bool) (stream.Seats, Verdict) {
	claim := ClaimOf(a.Secret)
	switch kept := r.Keeps(claim); {
	case slices.Contains(r.Banned, claim):
		return 0, Banned
	case slices.ContainsFunc(r.Departed, func(d Departure) bool { return d.Peer == a.Peer && d.Tenure >= a.Tenure }):
		return 0, Spent
	case kept != nil && kept.Seats.Len() == len(a.Players):
		return kept.Seats, Pending
	case r.IsClosed(started):
		return 0, Shut
	}
	if seats := r.free(every, len(a.Players)); seats != 0 {
		return seats, Pending
	}
	return 0, Full
}
