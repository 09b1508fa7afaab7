package clock

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const frame = time.Second / 60

func TestAFollowerMatchesADriftingLeader(t *testing.T) {
	for _, start := range []float64{-40, -2, 0, 2, 20} {
		c := New(60, start, 0)
		c.Follow(0)
		leader := func(now time.Duration) float64 { return now.Seconds() * 60 * 1.01 }
		now := time.Duration(0)
		for tick := 0; now < 40*time.Second; tick++ {
			now += frame
			c.Advance(now)
			if tick%18 == 0 {
				c.Observe(0, leader(now), now)
			}
		}
		require.InDelta(t, leader(now), c.At(now), 0.05, "starting %v frames ahead", start)
	}
}

func TestASteadyCallerGetsOneFrameATick(t *testing.T) {
	const seed = 1
	rng := rand.New(rand.NewPCG(seed, 0))
	c := New(60, 0, 0)
	for tick := 1; tick < 600; tick++ {
		// Each tick falls a millisecond to either side of its frame's due time.
		c.Advance(time.Duration(tick)*frame + time.Duration(rng.Int64N(2e6)-1e6))
		require.Equal(t, 1, c.Due(tick), "seed %d, tick %d", seed, tick)
	}
}

func TestStalledTimeIsNotOwed(t *testing.T) {
	c := New(60, 0, 0)
	c.Advance(30 * frame)
	require.InDelta(t, 29, c.Hold(0), 0.001)
	require.Equal(t, 2, c.Due(0))
}

func TestTheRollbackDelaySeldomChanges(t *testing.T) {
	var d Delay
	for second := range 60 {
		d.ForRollback(time.Duration(second)*time.Second, Trip{Frames: 2.05 + 0.25*float64(second%2)}, 60)
		require.Equal(t, 2, d.Frames)
	}
	d.ForRollback(time.Minute, Trip{Frames: 12}, 60)
	require.Equal(t, 3, d.Frames)
}
