package exchange

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAQueueIsToldFromALongerPath(t *testing.T) {
	const ms = time.Millisecond
	isCongested := func(rtt func(i time.Duration) time.Duration, loss float64) bool {
		var c congestion
		c.note(50*ms, 50*ms, 0, 0)
		for i := range time.Duration(40) {
			c.note(rtt(i), rtt(i), loss, i*100*ms)
		}
		return c.until > 4*time.Second
	}
	level := func(time.Duration) time.Duration { return 500 * ms }
	assert.False(t, isCongested(func(i time.Duration) time.Duration { return 50*ms + i%2*100*ms }, 0), "jitter")
	assert.False(t, isCongested(level, 0), "a longer path")
	assert.True(t, isCongested(level, 0.2), "a queue that overflows")
	assert.True(t, isCongested(func(i time.Duration) time.Duration { return 200*ms + i*20*ms }, 0), "a queue that grows")
}
