//go:build !js

package rtc

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/instep-netcode/instep/netcode/internal/testnet"
)

func TestUnansweredChecksAreRepeatedSlowly(t *testing.T) {
	virtual(t, func(t *testing.T, network *testnet.Net, a, _ *end) {
		var packets atomic.Int32
		network.Drop(func(_, _ string) bool { return packets.Add(1) > 0 })
		a.open(t, Config{})
		const ends, pauses = 2, 6
		time.Sleep(pauses * checkAgainAfter)
		assert.InDelta(t, ends*pauses, packets.Load(), ends)
	})
}

func TestAPairThatAnswersDoesNotWait(t *testing.T) {
	virtual(t, func(t *testing.T, _ *testnet.Net, a, _ *end) {
		a.open(t, Config{})
		a.works(t, Direct, checkAgainAfter)
	})
}

func TestDirectPairsAreCheckedBeforeARelayIsAsked(t *testing.T) {
	virtual(t, func(t *testing.T, network *testnet.Net, a, _ *end) {
		isRelayed := func(s signal) bool { return strings.Contains(s.Text, "typ relay") }
		a.open(t, Config{Servers: startTURN(t, network)})
		time.Sleep(directHeadStart)
		assert.Equal(t, Direct, a.State())
		assert.False(t, slices.ContainsFunc(a.sent(candidate), isRelayed))
		time.Sleep(directHeadStart)
		assert.True(t, slices.ContainsFunc(a.sent(candidate), isRelayed))
	})
}
