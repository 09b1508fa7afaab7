package exchange

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// A congestion tells from a link's round trips whether its packets are standing in a queue.
type congestion struct {
	floor clock.Floor
	queue time.Duration // or 0
	until time.Duration

	// The round trip has stayed near this level since that time.
	level, levelAt time.Duration
}

// note takes the latest round trip, the smoothed one, and the share of packets lost.
func (c *congestion) note(rtt, smoothed time.Duration, loss float64, at time.Duration) {
	const longestQueue, overflowing = time.Second, 0.05
	excess := c.floor.Add(rtt, at)
	if (rtt-c.level).Abs() > 15*time.Millisecond+excess/16 || loss > overflowing {
		c.level = rtt
		c.levelAt = at
	}
	// A queue that neither drains nor overflows while the link sends less is no queue, but a longer path.
	if c.queue > 0 && at-c.levelAt > protocol.LongerPathAfter {
		*c = congestion{until: at}
		excess = c.floor.Add(rtt, at)
	}
	// One late packet is no queue, and the smoothed trip lags by seconds, so both must agree.
	c.queue = min(excess, smoothed-c.floor.Value(), longestQueue)
	if c.queue <= protocol.CongestedAbove {
		c.queue = 0
		return
	}
	c.until = at + protocol.CongestedFor
}
