// Package exchange copies streams between seated peers, in as few packets as it can.
package exchange

import (
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// The first byte of a datagram is odd for an input packet, and otherwise one of these.
const (
	kindAsk    = 2
	kindAnswer = 4
	// KindControl marks the datagrams that are not this package's.
	KindControl = 6
)

// A Stamp names a roster.
type Stamp struct {
	Match uint64
	Epoch int `wire:"varint"`
}

// An Exchange is one peer's links to the others.
type Exchange struct {
	Links []*Link // in the roster's order
	// Window and Delay are this peer's, in frames.
	Window, Delay int
	// Sum is sent once to each peer; while Insist is set, in every packet.
	Sum    Sum
	Insist bool

	log    *stream.Log
	clock  *clock.Clock
	out    *Outbox
	period time.Duration
	early  time.Duration // ticks come about a frame apart, so a gap that is nearly up counts as up
	self   Member
	stamp  Stamp

	// Nothing is due before this time, unless there is an action from this frame on.
	quietUntil  time.Duration
	quietBefore int

	last     header
	lastSize int // bits
}

// New returns an exchange with no links.
func New(log *stream.Log, c *clock.Clock, out *Outbox, frameRate int) *Exchange {
	period := time.Second / time.Duration(frameRate)
	return &Exchange{log: log, clock: c, out: out, period: period, early: min(period, Heartbeat) / 2, Sum: Sum{Frame: -1}}
}

// Seat adopts a roster. Links to those who stay keep their state.
func (x *Exchange) Seat(now time.Duration, stamp Stamp, self Member, others []Member) {
	links := make([]*Link, len(others))
	for i, m := range others {
		if l := x.Link(m.Peer); l != nil && l.Tenure == m.Tenure && self.Tenure == x.self.Tenure {
			links[i] = l
			continue
		}
		x.clock.Forget(m.Seats.First())
		links[i] = &Link{
			Member: m, Acked: m.Holds, RTT: min(max(self.Trip, m.Trip), longestTrip), window: x.Window, sentWindow: -1, sentSum: -1,
			heardAt: longAgo, mutualAt: longAgo, vouchedAt: now + joinGrace, ackedAt: now, lossIn: lossMeter{at: longAgo},
			sentAt: longAgo, timingAt: longAgo, qualityAt: longAgo, askedAt: longAgo, askedAllAt: longAgo,
		}
	}
	for _, l := range links {
		if !slices.Contains(links, l.via) {
			l.via = nil
		}
	}
	x.Links, x.self, x.stamp, x.quietUntil = links, self, stamp, now
}

// Link returns the link to a peer, or nil.
func (x *Exchange) Link(peer Peer) *Link {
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

// News is what a datagram brought that is not the exchange's own business.
type News struct {
	Drop   Drop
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
	return News{Drop: Malformed}
}

func (x *Exchange) receiveInputs(l *Link, r *wire.Reader, at time.Duration) News {
	held, own := x.log.Horizon(l.Seats), x.log.Horizon(x.self.Seats)
	size := r.Remaining() / 8
	var h header
	h.read(r, held)
	switch {
	case r.Err() != nil:
		return News{Drop: Malformed}
	case h.sender != l.Tenure || h.receiver != x.self.Tenure || h.horizon < held-2*stream.MaxLead:
		return News{Drop: Stale}
	case h.horizon > own+stream.MaxLead || h.ack > own || h.ack < h.horizon-2*stream.MaxLead:
		return News{Drop: Malformed}
	case !x.log.Settle(x.log.Read(r, l.Seats, h.horizon, stream.FromOwner) && r.Finish() == nil):
		return News{Drop: Malformed}
	}
	l.lossIn.received++
	if h.ack > l.Acked {
		l.Acked, l.ackedAt = h.ack, at
	}
	if h.horizon < l.newest {
		return News{Drop: Stale, Sum: h.sum, HasSum: h.hasSum}
	}
	if h.horizon > l.newest {
		l.newest, l.newestAt = h.horizon, at
	}
	if h.horizon > held {
		x.noteArrival(l, float64(held)-x.clock.At(at))
	}
	if l.heardAt = at; !h.deaf {
		l.mutualAt, l.vouchedAt = at, min(l.vouchedAt, at) // which ends a newcomer's grace
	}
	// A sender with a backlog sends no more until this packet is acknowledged.
	if size > MaxDatagram/8 && h.horizon > held {
		l.owesAck, x.quietUntil = true, at
	}
	if h.hasTiming {
		if rtt, clean := l.measure(h.ack, h.hold, at); clean && !h.stalled {
			x.clock.Observe(l.Seats.First(), h.position+x.clock.Frames(rtt/2), at)
		}
	}
	if h.hasQuality {
		l.lossIn.report(h.count, at)
		x.clock.Compare(l.Seats.First(), h.offset)
		l.lossOut, l.window, l.advice = h.loss, h.window, h.advice
		l.starved = l.starved<<1 | uint16(bit(h.advice == starved))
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
