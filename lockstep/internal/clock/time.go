package clock

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// Time is the present as a peer knows it.
type Time struct {
	// Now is on the caller's clock. Frames and round trips go by it.
	Now time.Duration
	// Up leaves out the time in which the peer was not running. Timeouts go by it, so that a laptop that
	// wakes does not blame the others for its own silence.
	Up time.Duration
}

// Advance moves the time on to now, and returns for how long the peer has just been asleep.
func (t *Time) Advance(now time.Duration) (slept time.Duration) {
	gap := max(0, now-t.Now)
	awake := min(gap, protocol.LongestTick)
	t.Now += gap
	t.Up += awake
	return gap - awake
}

// A Floor is the lowest round trip seen lately, which is that of a path whose queues are empty. It
// forgets, so that a longer path is not taken for a queue for ever.
type Floor struct {
	current, previous time.Duration
	known             bool
	since             time.Duration
}

// Add takes a round trip, and returns by how much it exceeds the floor.
func (f *Floor) Add(rtt, now time.Duration) time.Duration {
	if !f.known {
		*f = Floor{rtt, rtt, true, now}
	}
	if now-f.since > protocol.FloorLife {
		*f = Floor{rtt, f.current, true, now}
	}
	f.current = min(f.current, rtt)
	return rtt - f.Value()
}

// Value returns the floor, or 0 before any round trip.
func (f *Floor) Value() time.Duration { return min(f.current, f.previous) }
