// Package netsim simulates a bad network. It answers one question, the same way
// for the same seed: a packet is sent now, so when does it arrive, if at all?
//
// It has no clock or goroutine and holds no packets, so it serves matches in virtual time
// (see package locksteptest) and real ones alike.
package netsim

import (
	"math/rand/v2"
	"time"
)

// Conditions describe a link. The zero value is a perfect one.
type Conditions struct {
	Base   time.Duration // the least one-way delay
	Jitter time.Duration // each packet takes up to this much longer, so packets reorder

	Loss      float64 // the share of packets lost, 0 to 1
	Duplicate float64 // the share of delivered packets that arrive twice, 0 to 1

	// Rate and Queue put a [Bottleneck] at the start of the link.
	Rate  int           // bits a second, counted in IP packets; zero is no limit
	Queue time.Duration // a packet that would wait longer is dropped; zero means one second

	// Outages drop all that is sent in them. They start at random, on average
	// once every Gap, and last Outage on average.
	Gap, Outage time.Duration

	// Recording adds the delays and losses of a real link to the above.
	Recording *Recording

	// Back describes the opposite direction, if that differs.
	Back *Conditions
}

// The named links, as [Parse] knows them.
var (
	LAN       = Conditions{Base: 1 * ms}
	Broadband = Conditions{Base: 25 * ms, Jitter: 4 * ms, Loss: 0.005}
	WiFi      = Conditions{Base: 30 * ms, Jitter: 25 * ms, Loss: 0.02, Gap: 5 * time.Second, Outage: 80 * ms}
	Far       = Conditions{Base: 90 * ms, Jitter: 10 * ms, Loss: 0.01}
	Awful     = Conditions{Base: 100 * ms, Jitter: 60 * ms, Loss: 0.1, Gap: 4 * time.Second, Outage: 150 * ms}
)

const ms = time.Millisecond

// Reverse returns the same link as seen from its other end.
func (c Conditions) Reverse() Conditions {
	if c.Back == nil {
		return c
	}
	reverse := *c.Back
	c.Back = nil
	reverse.Back = &c
	return reverse
}

// A Link is one direction of a connection. It is not safe for concurrent use.
type Link struct {
	conditions Conditions
	bottleneck Bottleneck

	// Outages have their own source, so that they fall at the same times however much is sent.
	packets, outages *rand.Rand

	started    bool
	origin     time.Duration // the caller's time at which the recording starts
	nextOutage time.Duration
	downUntil  time.Duration
	arrivals   [2]time.Duration
}

// NewLink returns the forward direction of c. For the other, pass
// [Conditions.Reverse] and a different seed.
func NewLink(c Conditions, seed uint64) *Link {
	seeds := rand.NewPCG(seed, 0x6e657473696d)
	source := func() *rand.Rand { return rand.New(rand.NewPCG(seeds.Uint64(), seeds.Uint64())) }
	return &Link{
		conditions: c,
		bottleneck: Bottleneck{Rate: c.Rate, Queue: c.Queue},
		packets:    source(),
		outages:    source(),
	}
}

// Send is [Link.Carry] for a probe, which has headers and no contents.
func (l *Link) Send(now time.Duration) []time.Duration { return l.Carry(now, 0) }

// Carry returns the times at which a datagram of size bytes, sent now, arrives:
// none if it is lost, two if it is duplicated. It counts against the link's
// rate as [IPBytes] says. The result is valid until the next call. Time may
// start anywhere, but must not go back.
func (l *Link) Carry(now time.Duration, size int) []time.Duration {
	if !l.started {
		l.start(now)
	}
	c := &l.conditions
	// The bottleneck comes first, so a packet that is lost later has still used it.
	left, passed := l.bottleneck.Pass(now, IPBytes(size))
	if !passed || l.down(now) || l.happens(c.Loss) {
		return nil
	}
	earliest := left + c.Base
	if c.Recording != nil {
		delay, delivered := c.Recording.at(now - l.origin)
		if !delivered {
			return nil
		}
		earliest += delay
	}
	arrivals := append(l.arrivals[:0], earliest+l.jitter())
	if l.happens(c.Duplicate) {
		arrivals = append(arrivals, earliest+l.jitter())
	}
	return arrivals
}

func (l *Link) start(now time.Duration) {
	l.started = true
	l.origin, l.downUntil = now, now
	l.nextOutage = now + l.exponential(l.conditions.Gap)
	// Links that share a recording play different parts of it, and so fail independently.
	if r := l.conditions.Recording; r != nil {
		l.origin -= time.Duration(l.outages.Int64N(int64(r.length)))
	}
}

func (l *Link) down(now time.Duration) bool {
	c := &l.conditions
	if c.Gap <= 0 || c.Outage <= 0 {
		return false
	}
	for l.nextOutage <= now {
		l.downUntil = max(l.downUntil, l.nextOutage+l.exponential(c.Outage))
		l.nextOutage += max(1, l.exponential(c.Gap))
	}
	return now < l.downUntil
}

func (l *Link) happens(chance float64) bool {
	return chance > 0 && l.packets.Float64() < chance
}

func (l *Link) jitter() time.Duration {
	if l.conditions.Jitter <= 0 {
		return 0
	}
	return time.Duration(l.packets.Int64N(int64(l.conditions.Jitter)))
}

func (l *Link) exponential(mean time.Duration) time.Duration {
	return time.Duration(l.outages.ExpFloat64() * float64(mean))
}
