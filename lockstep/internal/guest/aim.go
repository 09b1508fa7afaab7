package guest

import (
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/guestlink"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

const (
	// aimMargin is the frames by which an action should beat its own, since a gateway may write one a little early.
	aimMargin = 0.75
	// A run of so many arrivals, each so much sooner than expected, is a stall or a new path, and not jitter.
	aimRun  = 3
	aimDrop = 150 * time.Millisecond
)

// An aim works out, from the gateway's echoes, the earliest frame on which an action sent now would land.
// It measures the gateway's clock against this peer's time, so steering by it does not disturb it.
type aim struct {
	rate   float64 // frames a second
	sentAt [1 << guestlink.SequenceBits]time.Duration
	// offsets are the gateway's position when a datagram came, less the frames of the time when it left.
	offsets     []float64
	offset      float64
	known       bool
	rtt, jitter time.Duration
}

func (a *aim) frames(d time.Duration) float64 { return d.Seconds() * a.rate }

// frame returns the earliest frame to ask for now.
func (a *aim) frame(now time.Duration) float64 { return a.frames(now) + a.offset + aimMargin }

// restart is for another gateway. The old offset serves until that has echoed, since members' clocks agree.
func (a *aim) restart() { a.offsets = a.offsets[:0] }

func (a *aim) note(echo guestlink.Echo, end int, now time.Duration) {
	const kept = 32
	sentAt := a.sentAt[echo.Sequence]
	rtt := max(0, now-sentAt-echo.Hold)
	if rtt > protocol.LongestTrip {
		return
	}
	if len(a.offsets) == 0 {
		a.rtt = rtt
	}
	a.jitter += ((rtt - a.rtt).Abs() - a.jitter) / 8
	a.rtt += (rtt - a.rtt) / 8

	if len(a.offsets) == kept {
		a.offsets = slices.Delete(a.offsets, 0, 1)
	}
	a.offsets = append(a.offsets, float64(end)+echo.Lead-a.frames(sentAt))
	if old := len(a.offsets) - aimRun; old > 0 && slices.Max(a.offsets[old:]) < a.offset-a.frames(aimDrop) {
		a.offsets = slices.Delete(a.offsets, 0, old)
	}
	// The very worst is left out once there are many, so that one late datagram does not cost seconds of delay.
	var worst [2]float64
	for i, offset := range a.offsets {
		if i == 0 || offset > worst[0] {
			worst = [2]float64{offset, worst[0]}
		} else if i == 1 || offset > worst[1] {
			worst[1] = offset
		}
	}
	a.offset = worst[0]
	if len(a.offsets) > kept/2 {
		a.offset = worst[1]
	}
	a.known = true
}

// A peak is the highest value of the last two seconds or so.
type peak struct {
	current, previous float64
	since             time.Duration
}

func (p *peak) add(value float64, now time.Duration) float64 {
	if now-p.since > 2*time.Second {
		*p = peak{value, p.current, now}
	}
	p.current = max(p.current, value)
	return max(p.current, p.previous)
}
