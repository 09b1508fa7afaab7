package transfer

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheFirstBurstSizesTheWindow(t *testing.T) {
	const floor, cost = 60 * time.Millisecond, largestPiece + pieceOverhead
	for name, c := range map[string]struct {
		perPiece    time.Duration
		least, most float64
	}{
		"128 kbit/s":                 {76 * time.Millisecond, smallestWindow, firstWindow * 0.6},
		"2 Mbit/s":                   {5 * time.Millisecond, 10_000, 15_000},
		"a shaper that allows burst": {0, largestLeap, largestLeap},
	} {
		w := newWindow()
		var loads []load
		for w.isOpen(0) {
			loads = append(loads, w.send(cost, floor, 0, 0))
		}
		assert.Len(t, loads, firstPieces, name)
		for i, l := range loads {
			excess := time.Duration(i+1) * c.perPiece
			w.delivered(cost, 1)
			w.measure(floor+excess, excess, cost, l)
		}
		assert.GreaterOrEqual(t, w.size, c.least, name)
		assert.LessOrEqual(t, w.size, c.most, name)
	}
}

func TestAFirstBurstThatMayHaveStoodInAQueueLeapsLittle(t *testing.T) {
	const rtt, cost = 400 * time.Millisecond, largestPiece + pieceOverhead
	w := newWindow()
	w.carriesInputs = true
	var last load
	for w.isOpen(0) {
		last = w.send(cost, rtt, 0, 0)
	}
	// One late receipt lists the whole burst, so its round trip is the floor.
	w.delivered(firstWindow, firstPieces)
	w.measure(rtt, 0, cost, last)
	assert.LessOrEqual(t, w.size, probingGain*firstWindow)
}

func TestJitterDoesNotKeepAWindowSmall(t *testing.T) {
	const floor, jitter, cost = 200 * time.Millisecond, 60 * time.Millisecond, smallestPiece + pieceOverhead
	for seed := range uint64(20) {
		rng, w := rand.New(rand.NewPCG(seed, 0)), newWindow()
		w.resize(2 * smallestWindow)
		w.calm = 0
		for range 600 {
			excess := scale(jitter, rng.Float64()+rng.Float64())
			w.measure(floor+excess, excess, cost, load{inFlight: int(w.size), burst: cost})
			w.delivered(cost, 1)
		}
		assert.Greater(t, w.size, float64(largestLeap), "seed %d", seed)
	}
}

func TestOnlyUnusualTrafficMovesAPiece(t *testing.T) {
	const tick, usual, spare = 10 * time.Millisecond, 40, 12_000
	var inputs traffic
	total, now := 0, time.Duration(0)
	send := func(bytes int) time.Duration {
		total += bytes
		now += tick
		return inputs.delay(total, spare, now)
	}
	for range 1000 {
		send(usual)
	}
	assert.InDelta(t, 0, send(usual), float64(10*time.Microsecond))
	// The link carries 16,000 bytes a second.
	assert.InDelta(t, 10*time.Millisecond, send(usual+160), float64(time.Millisecond))
	assert.Negative(t, send(0))
	assert.Zero(t, send(-total), "a link has gone")
}
