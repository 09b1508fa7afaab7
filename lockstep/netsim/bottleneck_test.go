package netsim_test

import (
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABottleneckQueuesThenDropsThenDrains(t *testing.T) {
	for _, start := range []time.Duration{0, -time.Hour, time.Hour} {
		b := netsim.Bottleneck{Rate: 80_000, Queue: 250 * ms} // 1,000 bytes take 100 ms
		for _, want := range []time.Duration{100 * ms, 200 * ms, 300 * ms} {
			left, ok := b.Pass(start, 1000)
			require.True(t, ok)
			assert.Equal(t, start+want, left)
		}
		_, ok := b.Pass(start, 1)
		assert.False(t, ok)
		assert.Equal(t, 300*ms, b.Wait(start), "a dropped packet takes no room")

		left, _ := b.Pass(start+time.Minute, 500)
		assert.Equal(t, start+time.Minute+50*ms, left, "idle time is not saved up")
	}
}

func TestAFloodedLinkDeliversItsRateInIPBytes(t *testing.T) {
	require.Equal(t, 101, netsim.IPBytes(3))
	for queue, longest := range map[time.Duration]time.Duration{0: time.Second, 200 * ms: 200 * ms} {
		link := netsim.NewLink(netsim.Conditions{Base: 25 * ms, Rate: 256_000, Queue: queue}, 1)
		var delivered int
		var last, delay time.Duration
		for now := time.Duration(0); now < time.Minute; now += ms {
			for _, at := range link.Carry(now, 100) {
				delivered += netsim.IPBytes(100)
				last, delay = at, at-now
			}
		}
		assert.InEpsilon(t, 256_000, float64(8*delivered)/last.Seconds(), 0.001)
		assert.InDelta(t, longest+25*ms, delay, float64(7*ms))
	}
}
