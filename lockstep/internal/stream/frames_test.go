package stream

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

var gridFields = []Field{{Bits: 1}, {Bits: 1}, {Bits: 8, Analog: true}}

func TestOverlappingFramesRebuildAWideLog(t *testing.T) {
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 0))
		const frames = 40
		seats := 17 + rng.IntN(112)
		source, copied := newTestLog(gridFields, seats), newTestLog(gridFields, seats)
		if seed%2 == 0 {
			fill(rng, source, gridFields, frames)
		} else {
			for frame := range frames {
				source.Append(rng.IntN(seats), frame, Input, []byte{byte(rng.Uint32()), 1})
			}
			source.SetHorizon(source.Every(), frames)
		}
		for copied.Complete() < frames {
			from := max(0, copied.Complete()-rng.IntN(4))
			data, _ := AppendFrames(nil, source, from, min(frames, from+rng.IntN(10)), NoSum)
			_, ok := ReadFramesFrom(copied, from, data[:len(data)-1])
			require.False(t, ok, "seed %d: it is cut short", seed)
			_, ok = ReadFramesFrom(copied, from, data)
			require.True(t, ok, "seed %d", seed)
		}
		require.Equal(t, source.Digest(frames), copied.Digest(frames), "seed %d", seed)
	}
}

// Whatever a wide log accepts, it can pass on.
func FuzzWideFrames(f *testing.F) {
	source := newTestLog(gridFields, 20)
	fill(rand.New(rand.NewPCG(1, 0)), source, gridFields, 2)
	data, _ := AppendFrames(nil, source, 0, 2, NoSum)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		first, second := newTestLog(gridFields, 20), newTestLog(gridFields, 20)
		if _, ok := ReadFrames(first, data); !ok {
			require.Zero(t, first.Complete())
			return
		}
		for second.Complete() < first.Complete() {
			again, _ := AppendFrames(nil, first, second.Complete(), first.Complete(), NoSum)
			_, ok := ReadFrames(second, again)
			require.True(t, ok)
		}
		require.Equal(t, first.Digest(first.Complete()), second.Digest(first.Complete()))
	})
}
