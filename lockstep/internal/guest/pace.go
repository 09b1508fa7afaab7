package guest

import (
	"math"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// A pace keeps a guest's playhead just far enough ahead for its actions to land on their frames.
type pace struct {
	playhead  *clock.Playhead
	frameRate int
	fixed     int // delay, or -1
	delay     clock.Delay
	least     int
	// How far the aim is past the confirmed frame, on average and at its worst.
	lag   float64
	worst peak
}

func (p *pace) frames() int {
	if p.fixed >= 0 {
		return p.fixed
	}
	return max(p.delay.Frames, p.least)
}

// steer takes the earliest frame that an action could land on, and how far the playhead may pass the confirmed one.
func (p *pace) steer(aim float64, confirmed, window int, t clock.Time) {
	const gain, fastest, slowest = 2, 0.25, 0.5 // the first in shares of the error a second, the others of the frame rate
	lag := aim - float64(confirmed)
	p.lag += (lag - p.lag) / 16
	p.delay.ForRollback(t.Up, clock.Trip{Frames: p.lag / 2}, p.frameRate)
	// The delay covers whatever the window cannot.
	least := int(math.Ceil(p.worst.add(lag, t.Up))) - window
	p.least = max(0, min(least, protocol.MaxDelay))

	target, rate := aim-float64(p.frames()), float64(p.frameRate)
	if reachable := min(target, float64(confirmed+window)); reachable-float64(p.playhead.Head) > rate/2 {
		p.playhead.Restart(p.frameRate, reachable, t)
	}
	behind := target - p.playhead.At(t.Now)
	p.playhead.Pace(max(-slowest, min(fastest, gain*behind/rate)))
	p.playhead.Advance(t.Now)
}
