package seating

import (
	"slices"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// A Resolver turns gateways' batches into seats' actions. What it writes depends only on the table and the batches.
type Resolver struct {
	Table   *Table
	Batches *stream.Log
	Log     *stream.Log

	written []written
	encoded []byte
	// A game could not tell the order of a join and a leave on one frame, so a seat has only one of them.
	joined, freed protocol.Seats
}

// A written is what one gateway's stream has on the frame being resolved.
type written struct {
	Batch
	via     int
	changed *protocol.Move // the roster's, if the stream has changed hands
}

// Open begins the log of a match on the table's frame. A resumed one keeps seats for its players.
func (r *Resolver) Open(policy protocol.JoinPolicy, kept []protocol.KeptSeats, banned protocol.Bans) {
	r.move(protocol.Seat(0), protocol.Policy, byte(policy))
	for _, k := range kept {
		r.hold(k.Seats, Holder{Owner: k.Owner}, protocol.Afresh)
		r.move(k.Seats, protocol.Suspend)
	}
	for _, owner := range banned[max(0, len(banned)-protocol.MaxRemembered):] {
		r.depart(Holder{Owner: owner}, true)
	}
}

// Reopen goes on with the log of a match whose gateways have all gone.
func (r *Resolver) Reopen() {
	r.Log.Retract()
	r.move(r.Table.Taken.Without(r.Table.Suspended), protocol.Split)
}

// Resolve extends the log up to a frame, before which the batches must be confirmed.
func (r *Resolver) Resolve(to int) {
	t := r.Table
	if t.Frame >= to {
		return
	}
	r.Log.Retract()
	for ; t.Frame < to; t.Frame++ {
		r.read(t.Frame)
		r.joined = protocol.Seats{}
		r.freed = protocol.Seats{}
		// An input must be first on its frame, so actions go before any change of seats.
		for _, w := range r.written {
			for i := range w.Actions {
				r.act(w.via, &w.Actions[i])
			}
		}
		for _, w := range r.written {
			if w.changed != nil {
				r.orphan(w.via, *w.changed)
			}
			for i := range w.Requests {
				r.request(w.via, &w.Requests[i])
			}
		}
	}
	r.Log.SetHorizon(r.Log.Every(), to)
}

// Leaving returns the seats whose withdrawal is written, and not yet resolved. Its writer may have left too.
func (r *Resolver) Leaving() (seats protocol.Seats) {
	last := -1
	for via := range r.Batches.Streams {
		last = max(last, r.Batches.Streams[via].Last())
	}
	for frame := r.Table.Frame; frame <= last; frame++ {
		r.read(frame)
		for _, w := range r.written {
			for _, q := range w.Requests {
				if q.Op == Withdraw {
					seats.Add(r.Table.SeatsOf(q.Guest.Peer))
				}
			}
		}
	}
	return seats
}

func (r *Resolver) read(frame int) {
	r.written = r.written[:0]
	for via := range r.Batches.Streams {
		s, w := &r.Batches.Streams[via], written{via: via}
		r.encoded = r.encoded[:0]
		for i := s.Search(frame); i < s.Len() && s.At(i).Frame == frame; i++ {
			if a := s.At(i); a.Kind != stream.Seating {
				r.encoded = append(r.encoded, a.Data...)
			} else if len(a.Data) > 0 {
				w.changed = new(protocol.Move(a.Data[0]))
			}
		}
		if len(r.encoded) > 0 && wire.Unmarshal(r.encoded, &w.Batch) != nil {
			w.Batch = Batch{}
		}
		if len(r.encoded) > 0 || w.changed != nil {
			r.written = append(r.written, w)
		}
	}
}

func (r *Resolver) write(seat int, kind stream.Kind, data []byte) {
	r.Log.Append(seat, r.Table.Frame, kind, data)
	r.Table.apply(seat, stream.Action{Frame: r.Table.Frame, Kind: kind, Data: data})
}

func (r *Resolver) move(seats protocol.Seats, move protocol.Move, data ...byte) {
	for seat := range seats.All {
		r.write(seat, stream.Seating, append([]byte{byte(move)}, data...))
	}
}

func (r *Resolver) hold(seats protocol.Seats, h Holder, continuity byte) {
	data, _ := wire.Marshal(&h) // Via is a stream's number, and the rest has no limit.
	r.move(seats, protocol.Hold, append([]byte{continuity}, data...)...)
}

func (r *Resolver) depart(h Holder, isBanned bool) {
	data, _ := wire.Marshal(&Departure{h.Peer, h.Owner, h.Incarnation, h.Applied, isBanned}) // It has no limits to break.
	r.move(protocol.Seat(0), protocol.Depart, data...)
}

func (r *Resolver) act(via int, a *Action) {
	h, seats := r.Table.Holder(a.Peer)
	isNext := seats.Without(r.Table.Suspended).Has(a.Seat) && h.Via == via && uint16(h.Applied) == a.Number
	switch {
	case !isNext:
	case a.Kind != stream.Input:
		r.write(a.Seat, a.Kind, a.Data)
	case r.Log.Streams[a.Seat].Last() < r.Table.Frame:
		if input, ok := r.Log.Expand(a.Seat, a.Data); ok {
			r.write(a.Seat, a.Kind, input)
		}
	}
}

// orphan suspends the guests of a gateway that has gone. They return by another.
func (r *Resolver) orphan(via int, why protocol.Move) {
	if why != protocol.Split {
		why = protocol.Suspend
	}
	t := r.Table
	for seat := range t.Taken.Without(t.Suspended).All {
		if t.Seats[seat].Via == via {
			r.move(protocol.Seat(seat), why)
		}
	}
}

func (r *Resolver) request(via int, q *Request) {
	t := r.Table
	h, seats := t.Holder(q.Guest.Peer)
	isCurrent := !seats.IsEmpty() && h.Incarnation == q.Guest.Incarnation
	switch q.Op {
	case Attach:
		r.attach(via, q)
	case Suspend:
		if isCurrent && h.Turn == q.Turn {
			r.move(seats.Without(t.Suspended), protocol.Suspend)
		}
	case Withdraw:
		if !seats.IsEmpty() {
			r.free(seats, protocol.Leave)
		}
	case Resize:
		if isCurrent && h.Revision == q.Turn && t.IsPlaying(h.Peer) {
			r.resize(h, seats, q)
		}
	case Kick:
		seats.Add(q.Seats.Among(t.Suspended))
		if q.Seats.Overlaps(seats) {
			r.free(seats, protocol.Kick)
		}
	case Release:
		r.free(q.Seats.Among(t.Suspended), protocol.Leave)
	case Offer:
		r.move(q.Seats.Among(t.Suspended).Without(t.Offered), protocol.Offered)
	case SetPolicy:
		r.move(protocol.Seat(0), protocol.Policy, q.Data...)
	case Order:
		r.move(protocol.Seat(0), protocol.Order, q.Data...)
	}
}

// detach ends the incarnations that hold the seats. All of their seats are then kept for their owners.
func (r *Resolver) detach(seats protocol.Seats) {
	for seat := range seats.All {
		if h, all := r.Table.Holder(r.Table.Seats[seat].Peer); !all.IsEmpty() {
			r.depart(h, false)
			r.hold(all, Holder{Owner: h.Owner}, protocol.Afresh)
		}
	}
}

func (r *Resolver) free(seats protocol.Seats, move protocol.Move) {
	if seats.Overlaps(r.joined) {
		return
	}
	r.freed.Add(seats)
	r.detach(seats)
	if move == protocol.Kick {
		r.ban(r.Table.Seats[seats.First()].Holder)
		r.move(seats, move)
		return
	}
	r.leave(seats)
}

// ban is for a holder that has been detached. It spares an identity that a guest who stays has too.
func (r *Resolver) ban(h Holder) {
	for other := range r.Table.Playing {
		if other.Matches(h.Owner) {
			h.Identity = 0
		}
	}
	r.depart(h, true)
}

func (r *Resolver) leave(seats protocol.Seats) {
	for seat := range seats.All {
		owner := r.Table.Seats[seat].Owner
		r.move(protocol.Seat(seat), protocol.Leave, owner.Encode()...)
	}
}

func (r *Resolver) attach(via int, q *Request) {
	t, a := r.Table, &q.Guest
	seats, outcome := t.Place(a, q.Started)
	if outcome != protocol.Pending || a.Peer == 0 || seats.Overlaps(r.freed) || slices.ContainsFunc(a.Players, isUnfit) {
		return
	}
	// Its kept seats may have gone back to its earlier self since this was written. It then asks again.
	if !q.Seats.Within(seats) {
		return
	}
	h, held := t.Holder(a.Peer)
	if held.IsEmpty() || h.Incarnation < a.Incarnation {
		vacancies := t.Vacancies(a.Owner, q.Started)
		vacancies.Own.Add(held)
		// Its last incarnation's inputs may be lost, so the game must see a break.
		r.move(held.Without(t.Suspended), protocol.Suspend)
		h = Holder{Peer: a.Peer, Owner: a.Owner, Incarnation: a.Incarnation, Turn: q.Turn, Via: via}
		r.seat(h, seats, a.Players, vacancies, protocol.Admit)
		return
	}
	// An earlier gateway's request may be resolved after a later one's.
	if q.Turn > h.Turn || q.Turn == h.Turn && !t.IsPlaying(a.Peer) {
		h.Turn = q.Turn
		h.Via = via
		r.hold(held, h, protocol.Onward)
		r.move(held.Among(t.Suspended), protocol.Return)
	}
}

func isUnfit(player []byte) bool { return len(player) == 0 || len(player) >= protocol.MaxAction }

// seat gives vacant seats to players, in order. The move is that for the free ones.
func (r *Resolver) seat(h Holder, seats protocol.Seats, players [][]byte, v protocol.Vacancies, free protocol.Move) {
	r.joined.Add(seats)
	r.detach(seats)
	r.hold(seats, h, protocol.Afresh)
	for seat := range seats.All {
		var player []byte
		if len(players) > 0 {
			player, players = players[0], players[1:]
		}
		r.move(protocol.Seat(seat), v.Move(seat, free), player...)
	}
}

func (r *Resolver) resize(h Holder, seats protocol.Seats, q *Request) {
	h.Revision++
	if !q.Seats.IsEmpty() {
		if q.Seats.Within(seats) && q.Seats != seats && !q.Seats.Overlaps(r.joined) {
			r.freed.Add(q.Seats)
			r.hold(seats.Without(q.Seats), h, protocol.Onward)
			r.leave(q.Seats)
		}
		return
	}
	vacancies, players := r.Table.Vacancies(h.Owner, q.Started), q.Guest.Players
	added, outcome := vacancies.Pick(1, protocol.Seats{})
	hasRoom := outcome == protocol.Pending && !added.Overlaps(r.freed) && seats.Len() < protocol.MaxLocal
	if hasRoom && len(players) == 1 && !isUnfit(players[0]) {
		r.hold(seats, h, protocol.Onward)
		r.seat(h, added, players, vacancies, protocol.Join)
	}
}
