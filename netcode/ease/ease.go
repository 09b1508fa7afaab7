// Package ease draws rollbacks as quick glides instead of jumps.
//
// Keep one Point for each thing that moves, outside the game's state, and ask it
// where to draw. While predictions hold, it gives the plain blend of the two
// frames, with no lag. When a rollback rewrites the past, it keeps the thing
// where it was seen and lets the difference fade.
package ease

import (
	"cmp"
	"math"
	"time"
)

// defaultHalfLife hides nine tenths of a correction within a sixth of a second.
const defaultHalfLife = 50 * time.Millisecond

// Vector is a position in one, two or three dimensions.
type Vector interface {
	~[1]float64 | ~[2]float64 | ~[3]float64
}

// Point follows one moving thing. The zero value is ready to use.
type Point[V Vector] struct {
	// HalfLife is how long half of a correction takes to fade. Zero means 50 ms.
	HalfLife time.Duration
	// Snap, if positive, is the distance past which a move is a teleport, and is shown at once.
	Snap float64

	following  bool
	at         time.Time
	frame      int
	prev, next V
	offset     V
}

// At returns where to draw the thing now. Pass its position in the two states
// that the match's View returned, with that View's t and the match's Frame.
func (p *Point[V]) At(now time.Time, frame int, prev, next V, t float64) V {
	var step V
	for i := range len(step) {
		step[i] = next[i] - prev[i]
	}
	if p.teleports(step) {
		p.Reset()
		return next
	}
	if p.following && frame >= p.frame {
		p.absorb(now, frame, prev, step, t)
	} else {
		p.Reset()
	}
	p.following, p.at, p.frame, p.prev, p.next = true, now, frame, prev, next

	var shown V
	for i := range len(shown) {
		shown[i] = prev[i] + step[i]*t + p.offset[i]
	}
	return shown
}

// Reset forgets the past, so that the next position is shown as it is. Call it
// after seeking in a replay, or when the Point is reused for another thing.
func (p *Point[V]) Reset() {
	*p = Point[V]{HalfLife: p.HalfLife, Snap: p.Snap}
}

// absorb adds to the offset whatever the last call's frames and this call's disagree on.
func (p *Point[V]) absorb(now time.Time, frame int, prev, step V, t float64) {
	fade := math.Exp2(-float64(max(now.Sub(p.at), 0)) / float64(cmp.Or(p.HalfLife, defaultHalfLife)))
	for i := range len(prev) {
		oldStep := p.next[i] - p.prev[i]
		var correction float64
		if frame == p.frame {
			correction = p.prev[i] - prev[i] + (oldStep-step[i])*t
		} else {
			// Some frames were never drawn. Any speed between the old one and the new may
			// be true motion over those, so only the rest counts as a correction.
			unseen := float64(frame - p.frame - 1)
			moved := prev[i] - p.next[i]
			correction = min(max(moved, unseen*min(oldStep, step[i])), unseen*max(oldStep, step[i])) - moved
		}
		p.offset[i] = p.offset[i]*fade + correction
	}
	if p.teleports(p.offset) {
		p.Reset()
	}
}

func (p *Point[V]) teleports(v V) bool {
	var square float64
	for i := range len(v) {
		square += v[i] * v[i]
	}
	return math.IsNaN(square) || p.Snap > 0 && square > p.Snap*p.Snap
}
