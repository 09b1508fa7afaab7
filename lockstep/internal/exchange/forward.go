package exchange

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// A peer whose copy of a stream is overdue asks its neighbours for it. Their answers also vouch that
// its owner is still in touch. Both datagrams:
//
//	kind                    8 bits
//	match                   low 16 bits
//	epoch                   Golomb 2
//	time of the ask         low 16 bits of the asker's milliseconds
//	more                    1 bit; if set, an entry and "more" again
//	  owner's member id     4 bits
//	  horizon               low 16 bits: the asker's, or that of the actions that follow
//	  in an answer          milliseconds since the owner was in touch (Golomb 7), the horizon less
//	                        the owner's confirmed frame (Golomb 3), then actions

// leastHop is the least by which word of a member ages as it is passed on.
const leastHop = 50 * time.Millisecond

func (x *Exchange) askNeighbours(now time.Duration) {
	var wants [protocol.MaxMembers]protocol.Members // by the index of the link to ask
	for _, l := range x.Links {
		if !x.isOverdue(l, now) {
			continue
		}
		silence, every := l.Silence(now), protocol.AskAllEvery
		if silence > protocol.AskSeldomAfter {
			every *= 4
		}
		all := silence > protocol.AskAllAfter+l.RTT/2 && now-l.askedAllAt >= every
		if !all && (silence > protocol.SuspectAfter || now-l.askedAt+x.period/2 < x.askInterval(l, now)) {
			continue
		}
		l.askedAt = now
		if all {
			l.askedAllAt = now
		}
		helper := x.helperFor(l, now)
		for i, h := range x.Links {
			if h == helper || all && h != l && h.Direct(now) {
				wants[i] = wants[i].With(l.ID)
			}
		}
	}
	for i, helper := range x.Links {
		if wants[i] == 0 {
			continue
		}
		w := x.openForwarding(kindAsk, uint16(now.Milliseconds()))
		for id := range wants[i].All {
			writeEntry(&w, id, x.log.Horizon(x.owner(id).Seats))
		}
		w.Bool(false)
		x.send(helper, w.Bytes())
	}
}

// room returns for how long this peer can run without more of the link's streams.
func (x *Exchange) room(l *Link, now time.Duration) time.Duration {
	return time.Duration((float64(x.log.Horizon(l.Seats)+x.Window) - x.clock.At(now)) * float64(x.period))
}

// isOverdue is true the sooner, the less time is left to ask and be answered.
func (x *Exchange) isOverdue(l *Link, now time.Duration) bool {
	// Asking adds packets, so a queue must not pass for a silence.
	quiet := now - l.mutualAt - l.Queue()
	if quiet <= 2*(l.interval+l.Jitter) || now < l.vouchedAt-protocol.JoinGrace/2 {
		return false
	}
	return quiet > protocol.DirectFor || x.room(l, now) < l.RTT+protocol.Heartbeat
}

func (x *Exchange) askInterval(l *Link, now time.Duration) time.Duration {
	if x.Congested(now) > 0 {
		return protocol.Heartbeat
	}
	if x.room(l, now) < l.RTT+protocol.Heartbeat {
		return min(x.period, protocol.AskEvery)
	}
	return protocol.AskEvery
}

// helperFor keeps to a neighbour that has helped, and otherwise takes them in turn.
func (x *Exchange) helperFor(l *Link, now time.Duration) *Link {
	if l.via != nil && l.via.Direct(now) && now-l.vouchedAt < protocol.AskAllAfter+l.via.RTT {
		return l.via
	}
	for range x.Links {
		l.turn++
		if h := x.Links[l.turn%len(x.Links)]; h != l && h.Direct(now) {
			return h
		}
	}
	return nil
}

func (x *Exchange) owner(id protocol.MemberID) *Link {
	for _, l := range x.Links {
		if l.ID == id {
			return l
		}
	}
	return nil
}

func (x *Exchange) openForwarding(kind uint64, askedAt uint16) (w wire.Writer) {
	w.Reset(x.out.Buffer())
	w.Uint(kind, 8)
	w.Uint(x.stamp.Match, 16)
	w.Golomb(uint64(x.stamp.Epoch), 2)
	w.Uint(uint64(askedAt), 16)
	return w
}

func writeEntry(w *wire.Writer, id protocol.MemberID, horizon int) {
	w.Bool(true)
	w.Uint(uint64(id), 4)
	w.Uint(uint64(horizon), frameBits)
}

func (x *Exchange) receiveForwarding(from *Link, r *wire.Reader, at time.Duration) News {
	kind, match, epoch, askedAt := r.Uint(8), uint16(r.Uint(16)), stream.Count(r, 2), uint16(r.Uint(16))
	switch {
	case r.Err() != nil:
		return News{Drop: protocol.Malformed}
	case match != uint16(x.stamp.Match):
		return News{Drop: protocol.Stale}
	case epoch != x.stamp.Epoch:
		// Across a roster change, a stream may have been cut or may have a new owner.
		return News{Drop: protocol.Stale, OtherEpoch: true}
	case kind == kindAsk && x.answer(from, r, askedAt, at):
	case kind == kindAnswer && x.takeAnswer(from, r, askedAt, at):
	default:
		return News{Drop: protocol.Malformed}
	}
	return News{}
}

func (x *Exchange) answer(asker *Link, r *wire.Reader, askedAt uint16, now time.Duration) bool {
	w := x.openForwarding(kindAnswer, askedAt)
	var seen protocol.Members
	for r.Bool() {
		id := protocol.MemberID(r.Uint(4))
		l := x.owner(id)
		if l == nil || seen.Has(id) {
			return false
		}
		seen = seen.With(id)
		held := x.log.Horizon(l.Seats)
		from := min(held, readFrame(r, held))
		if from < x.log.First() {
			held = from // a stale ask: any actions would leave a gap
		}
		// Up to 12 bytes an entry lie outside its actions' weight.
		to := x.log.Fit(l.Seats, from, held, max(0, protocol.MaxDatagram-w.Len()/8-12*(len(x.Links)-seen.Len()+1)))
		age := now - l.mutualAt
		if l.via != nil && !l.Direct(now) {
			// Hearsay ages on every hop, so two peers cannot keep a third alive between them.
			age = min(age, now-l.vouchedAt+max(l.via.RTT, leastHop))
		}
		writeEntry(&w, id, to)
		w.Golomb(uint64(min(max(0, age), 4*protocol.SuspectAfter).Milliseconds()), 7)
		w.Golomb(uint64(max(0, to-l.Confirmed)), 3)
		x.log.Write(&w, l.Seats, from, to)
	}
	if r.Finish() != nil {
		return false
	}
	w.Bool(false)
	x.send(asker, w.Bytes())
	return true
}

func (x *Exchange) takeAnswer(helper *Link, r *wire.Reader, askedAt uint16, now time.Duration) bool {
	elapsed := time.Duration(uint16(now.Milliseconds())-askedAt) * time.Millisecond
	answeredAt := now - elapsed + min(elapsed, helper.RTT)
	limit := x.log.Horizon(x.self.Seats) + protocol.MaxLead
	var ages [protocol.MaxMembers]time.Duration
	var marks [protocol.MaxMembers]int
	var seen protocol.Members
	for r.Bool() {
		id := protocol.MemberID(r.Uint(4))
		l := x.owner(id)
		if l == nil {
			return x.log.Settle(false)
		}
		to := readFrame(r, x.log.Horizon(l.Seats))
		ages[id] = time.Duration(stream.Count(r, 7)) * time.Millisecond
		marks[id] = to - stream.Count(r, 3)
		seen = seen.With(id)
		if to > limit || !x.log.Read(r, l.Seats, to, stream.FromOwner) {
			return x.log.Settle(false)
		}
	}
	if !x.log.Settle(r.Finish() == nil) {
		return false
	}
	for id := range seen.All {
		l, at := x.owner(id), answeredAt-ages[id]
		l.Confirmed = max(l.Confirmed, marks[id])
		if ages[id] < protocol.SuspectAfter && (at > l.vouchedAt || l.via == nil) {
			l.vouchedAt = max(at, l.vouchedAt)
			l.via = helper
		}
	}
	return true
}
