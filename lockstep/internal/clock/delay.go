package clock

import (
	"math"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

const (
	rollbackDelay = 3 // the most that rollback chooses, at 60 frames a second
	rollbackRest  = 3 * time.Second
	raiseRest     = 500 * time.Millisecond
	spareFor      = 3 * time.Second
	maxSetbacks   = 4 // each doubles spareFor
)

// A Trip is what is known of the slowest links out of this peer.
type Trip struct {
	Frames  float64 // one way, with room for jitter
	Starved bool    // a peer keeps getting this peer's inputs too late
	Spare   bool    // every peer gets them at least a frame early
}

// A Delay chooses the input delay.
type Delay struct {
	Frames      int
	chosen      bool
	changedAt   time.Duration
	setbacks    int // raises since the link last changed
	setbackTrip float64
	tightAt     time.Duration // when there was last nothing to spare
}

// ForRollback covers as much of the trip as players do not feel, and seldom changes.
func (d *Delay) ForRollback(now time.Duration, trip Trip, frameRate int) {
	const ignored, hysteresis = 0.15, 0.25 // frames
	most := max(1, rollbackDelay*frameRate/60)
	need := trip.Frames - ignored
	fits := need <= float64(d.Frames)+hysteresis && need > float64(d.Frames-1)-hysteresis
	if !d.chosen || !fits && now-d.changedAt > rollbackRest {
		d.set(now, min(most, int(math.Ceil(need))))
	}
}

// ForClassic finds the least delay with which no peer waits.
func (d *Delay) ForClassic(now time.Duration, trip Trip) {
	least := int(math.Ceil(trip.Frames))
	if !trip.Spare {
		d.tightAt = now
	}
	if trip.Frames < d.setbackTrip*3/4-0.5 {
		d.setbacks = 0
	}
	switch {
	case !d.chosen || least > d.Frames+1:
		d.set(now, least+1) // a lost packet is replaced a frame later
	case trip.Starved && now-d.changedAt > raiseRest:
		// A delay that has proved too short is tried again ever more seldom.
		d.setbacks = min(d.setbacks+1, maxSetbacks)
		d.setbackTrip = trip.Frames
		d.set(now, d.Frames+1)
	case d.Frames > least && now-max(d.tightAt, d.changedAt) > spareFor<<d.setbacks:
		d.set(now, d.Frames-max(1, (d.Frames-least)*2/3))
	}
}

func (d *Delay) set(now time.Duration, frames int) {
	frames = max(0, min(frames, protocol.MaxDelay))
	if frames != d.Frames || !d.chosen {
		d.Frames = frames
		d.changedAt = now
		d.chosen = true
	}
}
