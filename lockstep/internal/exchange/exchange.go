// Package exchange copies streams between members, in as few packets as it can.
package exchange

import (
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// The first byte of a datagram is odd for an input packet, and otherwise one of these.
const (
	kindAsk    = 2
	kindAnswer = 4
)

// An Exchange is one peer's links to the others.
type Exchange struct {
	Links []*Link // in the roster's order
	// Window and Delay are this peer's, in frames.
	Window, Delay int
	// Sum is sent once to each peer; while Insist is set, in every packet.
	Sum    Sum
	Insist bool
	// Confirmed is the frame that this peer marks in its packets. With WantsMarks, the others mark theirs
	// in every packet, where they otherwise do so about once a second.
	Confirmed  int
	WantsMarks bool
	// Every, if it is set, is the time between packets, whatever they carry.
	Every time.Duration

	log    *stream.Log
	clock  *clock.Clock
	out    *protocol.Outbox
	period time.Duration
	early  time.Duration // ticks come about a frame apart, so a gap that is nearly up counts as up
	self   protocol.Member
	stamp  protocol.Stamp

	// Nothing is due before this time, unless there is an action from this frame on.
	quietUntil  time.Duration
	quietBefore int

	last     header
	lastSize int // bits
}

// New returns an exchange with no links.
func New(log *stream.Log, c *clock.Clock, out *protocol.Outbox, frameRate int) *Exchange {
	period := time.Second / time.Duration(frameRate)
	return &Exchange{log: log, clock: c, out: out, period: period, early: min(period, protocol.Heartbeat) / 2, Sum: Sum{Frame: -1}}
}

// Adopt links this peer to the other members of a roster. Links to those who stay keep their state.
func (x *Exchange) Adopt(now time.Duration, r *protocol.Roster, self protocol.Member) {
	var links []*Link
	for _, m := range r.Members {
		if m == self {
			continue
		}
		if l := x.Link(m.Peer); l != nil && l.Is(m) {
			l.Member = m
			links = append(links, l)
			continue
		}
		x.clock.Forget(m.ID)
		links = append(links, &Link{
			Member: m,
			// Every member has this peer's streams up to their start.
			Acked: max(m.Holds, self.Start+1),
			RTT:   min(max(self.RTT, m.RTT).Duration(), protocol.LongestTrip), window: x.Window, sentWindow: -1, sentSum: -1,
			heardAt: longAgo, congestion: congestion{until: longAgo}, mutualAt: longAgo, vouchedAt: now + protocol.JoinGrace, ackedAt: now, lossIn: lossMeter{at: longAgo},
			sentAt: longAgo, timingAt: longAgo, qualityAt: longAgo, askedAt: longAgo, askedAllAt: longAgo,
		})
	}
	for _, l := range links {
		if !slices.Contains(links, l.via) {
			l.via = nil
		}
	}
	x.Links = links
	x.self = self
	x.stamp = r.Stamp
	x.quietUntil = now
}

// Link returns the link to a peer, or nil.
func (x *Exchange) Link(peer protocol.PeerID) *Link {
	for _, l := range x.Links {
		if l.Peer == peer {
			return l
		}
	}
	return nil
}

// Excuse discounts a time during which this peer was not running, and so heard nobody.
func (x *Exchange) Excuse(now, gap time.Duration) {
	for _, l := range x.Links {
		l.vouchedAt = max(l.vouchedAt, min(now, now-l.Silence(now)+gap))
	}
}

// Trip returns what is known of the slowest links, or false if nothing is yet.
func (x *Exchange) Trip(now time.Duration) (trip clock.Trip, known bool) {
	trip.Spare = true
	for _, l := range x.Links {
		if l.Via(now) != 0 {
			// It takes an ask and its answer, on top of the trip to the neighbour.
			trip.Frames = max(trip.Frames, x.clock.Frames(l.via.RTT*3/2)+2)
			known = true
		} else if l.Direct(now) || !l.Measured() {
			trip.Frames = max(trip.Frames, x.clock.Frames(l.RTT/2+l.Jitter))
			trip.Starved = trip.Starved || l.Starved()
			trip.Spare = trip.Spare && l.Spare()
			known = true
		}
	}
	return trip, known
}

// Congested returns how many links are. If all are, the queue is most likely at this peer's own end.
func (x *Exchange) Congested(now time.Duration) (links int) {
	for _, l := range x.Links {
		if l.Congested(now) {
			links++
		}
	}
	return links
}

// IsStrained reports whether every link is much slower than it has been, or loses much. The cause is then
// most likely at this peer's own end, whether it is a full uplink or a worse network.
func (x *Exchange) IsStrained() bool {
	const heavyLoss = 0.2
	isEasy := func(l *Link) bool {
		return !l.Measured() || l.RTT-l.best < protocol.CongestedAbove && l.Loss() < heavyLoss
	}
	return len(x.Links) > 0 && !slices.ContainsFunc(x.Links, isEasy)
}

// LeastAcked returns the frame up to which every other member is known to hold this peer's streams.
func (x *Exchange) LeastAcked() int {
	least := protocol.Never
	for _, l := range x.Links {
		least = min(least, l.Acked)
	}
	return least
}

// News is what a datagram brought that is not the exchange's own business.
type News struct {
	Drop   protocol.Drop
	Sum    Sum // if HasSum
	HasSum bool
	// OtherEpoch says that the sender and this peer differ on the roster.
	OtherEpoch bool
}

// Receive takes a datagram, not of KindControl, from the link's peer.
func (x *Exchange) Receive(l *Link, data []byte, at time.Duration) News {
	var r wire.Reader
	r.Reset(data)
	switch {
	case data[0]&1 == 1:
		return x.receiveInputs(l, &r, at)
	case data[0] == kindAsk || data[0] == kindAnswer:
		return x.receiveForwarding(l, &r, at)
	}
	return News{Drop: protocol.Malformed}
}

func (x *Exchange) receiveInputs(l *Link, r *wire.Reader, at time.Duration) News {
	held, own := x.log.Horizon(l.Seats), x.log.Horizon(x.self.Seats)
	size := r.Remaining() / 8
	var h header
	h.read(r, held)
	switch {
	case r.Err() != nil:
		return News{Drop: protocol.Malformed}
	case h.sender != senderCode(&l.Member) || h.receiver != x.self.Incarnation || h.horizon < held-2*protocol.MaxLead:
		return News{Drop: protocol.Stale}
	case h.horizon > own+protocol.MaxLead || h.ack > own || h.ack < h.horizon-2*protocol.MaxLead:
		return News{Drop: protocol.Malformed}
	case !x.log.Settle(x.log.Read(r, l.Seats, h.horizon, stream.FromOwner) && r.Finish() == nil):
		return News{Drop: protocol.Malformed}
	}
	l.lossIn.received++
	l.Confirmed = max(l.Confirmed, h.mark)
	if h.ack > l.Acked {
		l.Acked = h.ack
		l.ackedAt = at
	}
	if h.horizon < l.newest {
		return News{Drop: protocol.Stale, Sum: h.sum, HasSum: h.hasSum}
	}
	if h.horizon > l.newest {
		l.newest = h.horizon
		l.newestAt = at
	}
	if h.horizon > held {
		x.noteArrival(l, float64(held)-x.clock.At(at))
	}
	l.heardAt = at
	if !h.deaf {
		l.mutualAt = at
		l.vouchedAt = min(l.vouchedAt, at) // which ends a newcomer's grace
	}
	// A sender with a backlog sends no more until this packet is acknowledged.
	if size > protocol.MaxDatagram/8 && h.horizon > held {
		l.owesAck = true
		x.quietUntil = at
	}
	if h.hasTiming {
		// A queue delays one direction only, which would pass for an offset.
		if rtt, clean := l.measure(h.ack, h.hold, at); clean && !h.stalled && !l.Congested(at) {
			x.clock.Observe(l.ID, h.position+x.clock.Frames(rtt/2), at)
		}
	}
	if h.hasQuality {
		l.lossIn.report(h.count, at)
		x.clock.Compare(l.ID, h.offset)
		l.lossOut = h.loss
		l.window = h.window
		l.wantsMarks = h.wantsMarks
		l.advice = h.advice
		l.starved = l.starved<<1 | uint16(bit(h.advice == starved))
		// A congested link sends less on purpose, which says nothing of the delay that its path needs.
		if l.Congested(at - l.RTT - protocol.AdviceEvery) {
			l.starved = 0
		}
	}
	return News{Sum: h.sum, HasSum: h.hasSum}
}

// noteArrival takes by how many frames a packet beat the first frame that needed it.
func (x *Exchange) noteArrival(l *Link, early float64) {
	switch {
	case early < -0.9: // the match has lost time
		l.late += 2
	case early < 0:
		l.late++
	case early < 1:
		l.tight++
	}
}

// LastPacket lists the fields of the input packet sent last.
func (x *Exchange) LastPacket() []Field {
	if x.lastSize == 0 {
		return nil
	}
	var fields []Field
	w := fieldWriter{list: &fields}
	x.last.write(&w)
	return append(fields, Field{Name: "actions", Bits: x.lastSize - w.Len()}, Field{Name: "padding", Bits: -x.lastSize & 7})
}
