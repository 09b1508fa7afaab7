package workload

import (
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/stretchr/testify/assert"
)

func crowd(t *testing.T, link netsim.Conditions, peers int, dedicated bool) Workload {
	if testing.Short() {
		t.Skip("it plays a large match")
	}
	return Workload{Link: link, Peers: peers, Frames: 1200, Dedicated: dedicated}
}

func TestAGuestsTraffic(t *testing.T) {
	for peers, mostBytes := range map[int]float64{32: 700, 128: 2000} {
		result := run(t, crowd(t, netsim.Broadband, peers, true), 1)
		guest := result.Guests
		assert.EqualValues(t, peers, guest.Count)
		assert.LessOrEqual(t, guest.BytesIn, mostBytes)
		assert.InDelta(t, 30, guest.MessagesIn, 1)
		assert.LessOrEqual(t, guest.Bytes, 150.0)
		assert.LessOrEqual(t, guest.Messages, 20.0)
		assert.LessOrEqual(t, guest.Late, 1.0)
		assert.LessOrEqual(t, guest.Rollback, 8.0)
		assert.LessOrEqual(t, guest.Delay, 3.0)

		// The host's upload follows from what its guests get and send.
		each := guest.BytesIn + guest.MessagesIn*float64(netsim.IPBytes(0)) + guest.Messages*netsim.AckIPBytes
		assert.InEpsilon(t, float64(peers)*each*8/1000, result.Busiest, 0.03)
	}
}

func TestGuestsOnWiFi(t *testing.T) {
	result := run(t, crowd(t, netsim.WiFi, 32, true), 1)
	assert.LessOrEqual(t, result.Lost, 0.5)
	assert.LessOrEqual(t, result.Guests.Late, 5.0)
	assert.Positive(t, result.Guests.Late)
}

func TestAGuestsBadLinkCostsTheOthersNoFrames(t *testing.T) {
	for _, bad := range []netsim.Conditions{{Base: 750 * time.Millisecond}, {Base: 25 * time.Millisecond, Loss: 0.7}} {
		w := crowd(t, netsim.Broadband, 20, false)
		w.BadLink = &bad
		assert.LessOrEqual(t, run(t, w, 1).Lost, 0.5)
	}
}

func TestMembersShareTheLoadAndOneMayDie(t *testing.T) {
	w := crowd(t, netsim.Broadband, 64, false)
	w.Kill = true
	result := run(t, w, 1)
	assert.LessOrEqual(t, result.Busiest, 1000.0)
	assert.Positive(t, result.Guests.Return)
	assert.LessOrEqual(t, result.Guests.Return, 2.0)
}
