// Package clock decides which frame is due, and keeps that moment the same on every peer.
//
// Each peer follows one leader finely, so that a match runs at exactly one machine's rate and no
// error can push everybody the same way. Apart from that, whoever is far behind hurries, and the
// others slow down only if that does not help.
package clock

import (
	"math"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

const (
	fineLimit   = 0.02 // of the frame rate
	coarseLimit = 0.25
	slack       = 0.25 // frames by which a steady caller's frame may run early or late
	coarseFrom  = 3.0  // frames of offset, at up to 60 frames a second

	// The fine loop, in seconds. It settles a drift of 1% in about 15 s, and averages jitter over 2 s.
	proportionalGain = 0.6
	integralGain     = 0.1
	coarseGain       = 4.0
	smoothing        = 0.35

	offsetLife = 1500 * time.Millisecond // an older measurement steers nothing
	patience   = 1500 * time.Millisecond // how long a straggler gets to catch up unaided
	longestGap = time.Second             // of a longer gap between calls, the rest is not owed
	steerEvery = 80 * time.Millisecond

	// NoLeader is given to Follow by the peer that leads.
	NoLeader protocol.MemberID = protocol.MaxMembers
)

type offset struct {
	frames  float64 // how far ahead this peer is, less its corrections at the time
	samples int
	at      time.Duration
	bias    float64 // the error of measurement: if both peers think that they are ahead, half the sum
}

// A Clock is a position in frames that moves with time. Frame n is due at position n.
type Clock struct {
	rate     float64 // frames a second
	position float64
	now      time.Duration
	stalled  bool
	// onBeat says that the caller ticks at the frame rate. It then gets one frame a tick, rather than none
	// and two by turns.
	onBeat bool

	offsets    [protocol.MaxMembers]offset
	peers      protocol.MemberID // one more than the highest ever observed
	leader     protocol.MemberID
	corrected  float64 // frames by which this clock has been adjusted; a stored offset plus this is the current one
	correction float64 // share of the rate that closes an offset
	drift      float64 // share of the rate that matches the leader's
	hurrying   bool
	steeredAt  time.Duration
	levelAt    time.Duration // when nobody was last far behind
}

// New returns a clock at the given position.
func New(frameRate int, position float64, now time.Duration) Clock {
	return Clock{rate: float64(frameRate), position: position, now: now, leader: NoLeader, steeredAt: now, levelAt: now}
}

// Frames converts a time to frames.
func (c *Clock) Frames(d time.Duration) float64 { return float64(d) * c.rate * 1e-9 }

// At returns the position at a time near the last Advance.
func (c *Clock) At(t time.Duration) float64 { return c.position + c.Frames(t-c.now) }

// Stalled reports whether the last Hold held the clock back.
func (c *Clock) Stalled() bool { return c.stalled }

// Advance moves the clock to now.
func (c *Clock) Advance(now time.Duration) {
	gap := now - c.now
	c.now = now
	frames := c.Frames(gap)
	c.onBeat = math.Abs(frames-1) < slack
	if gap > longestGap {
		frames = c.Frames(longestGap)
	}
	c.position += frames * (1 + c.correction + c.drift)
	c.corrected += frames * c.correction
	if now-c.steeredAt >= steerEvery {
		c.steer()
	}
}

// Due returns how many frames are due, starting with head.
func (c *Clock) Due(head int) int {
	late := c.position - float64(head)
	if c.onBeat && late > -slack && late < 1+slack {
		return 1
	}
	return max(0, int(math.Floor(late+1e-6))+1)
}

// ShownAt returns the time from which to blend toward the frame before head.
func (c *Clock) ShownAt(head int) time.Duration {
	late := c.position - float64(head-1)
	if c.onBeat || late < 0 || late >= 1 {
		return c.now
	}
	return c.now - time.Duration(late*1e9/c.rate)
}

// Hold says that the frame could not run. At most one frame of the wait is made up later; Hold
// returns the frames given up.
func (c *Clock) Hold(frame int) float64 {
	lost := max(0, c.position-float64(frame+1))
	c.position -= lost
	c.corrected -= lost
	c.stalled = true
	return lost
}

// Release says that every due frame ran.
func (c *Clock) Release() { c.stalled = false }

// Pace sets the share by which a clock that follows no peer runs fast or slow.
func (c *Clock) Pace(share float64) { c.drift = share }

// Next returns when the frame will be due; while stalled, when to try again.
func (c *Clock) Next(head int) time.Duration {
	frames := max(0, float64(head)-c.position)
	if c.stalled {
		frames = 1
	}
	return c.now + time.Duration(frames*1e9/(c.rate*(1+c.correction+c.drift))) + 1
}

// Follow names the peer to keep in step with, or NoLeader.
func (c *Clock) Follow(peer protocol.MemberID) {
	c.leader = peer
	if peer == NoLeader {
		c.drift = 0
	}
}

// Forget drops what is known of a peer.
func (c *Clock) Forget(peer protocol.MemberID) { c.offsets[peer] = offset{} }

// Offset returns by how many frames this peer is thought to be ahead of another.
func (c *Clock) Offset(peer protocol.MemberID) float64 {
	return c.Seen(peer) - c.offsets[peer].bias
}

// Seen is Offset as this peer's own measurements have it.
func (c *Clock) Seen(peer protocol.MemberID) float64 {
	if c.offsets[peer].samples == 0 {
		return 0
	}
	return c.offsets[peer].frames + c.corrected
}

// Compare takes the peer's own Seen. Where packets overtake one another, the quick ones are the likelier
// to be echoed, and each end takes itself to be ahead; half the sum is that error.
func (c *Clock) Compare(peer protocol.MemberID, seen float64) {
	const settled, weight = 1.5, 0.1
	if o := &c.offsets[peer]; c.fresh(peer) && math.Abs(seen) < settled && math.Abs(c.Seen(peer)) < settled {
		o.bias += weight * ((c.Seen(peer)+seen)/2 - o.bias)
	}
}

// Observe takes a measurement: at the time, the peer was at the position.
func (c *Clock) Observe(peer protocol.MemberID, position float64, at time.Duration) {
	if c.stalled {
		return
	}
	o := &c.offsets[peer]
	c.peers = max(c.peers, peer+1)
	if at-o.at > offsetLife {
		o.samples = 0
	}
	o.samples++
	miss := c.At(at) - position - c.corrected - o.frames
	weight := max(smoothing, 1/float64(o.samples))
	if math.Abs(miss) > c.far() {
		weight = max(weight, 0.7) // a stall, not jitter
	}
	o.frames += weight * miss
	o.at = at
}

func (c *Clock) far() float64 { return coarseFrom * max(1, c.rate/60) }

func (c *Clock) fresh(peer protocol.MemberID) bool {
	return c.offsets[peer].samples > 0 && c.now-c.offsets[peer].at < offsetLife
}

func (c *Clock) steer() {
	elapsed := min(c.now-c.steeredAt, longestGap)
	c.steeredAt = c.now

	var behind, ahead float64
	for peer := range c.peers {
		if c.fresh(peer) {
			frames := c.Offset(peer)
			if frames > ahead {
				ahead = frames
			} else if -frames > behind {
				behind = -frames
			}
		}
	}
	if ahead < c.far() {
		c.levelAt = c.now
	}
	c.hurrying = behind > c.far() || c.hurrying && behind > 0.5
	switch {
	case c.hurrying:
		c.correction = min(coarseLimit, coarseGain*behind/c.rate)
	case c.now-c.levelAt > patience:
		c.correction = -min(coarseLimit, coarseGain*ahead/c.rate)
	case c.leader != NoLeader && c.fresh(c.leader) && c.Offset(c.leader) < c.far():
		lead := c.Offset(c.leader) / c.rate
		c.correction = clamp(-proportionalGain*lead, fineLimit)
		// A large offset comes from a stall or a start, and says little of the leader's rate.
		c.drift = clamp(c.drift-integralGain*elapsed.Seconds()*clamp(lead, 0.01), fineLimit)
	default:
		c.correction = 0
	}
}

func clamp(x, limit float64) float64 { return max(-limit, min(limit, x)) }
