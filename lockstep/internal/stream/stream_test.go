package stream

import (
	"math/rand/v2"
	"testing"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
	"github.com/stretchr/testify/require"
)

func newTestLog(fields []Field, seats int) *Log {
	l := NewLog(NewLayout(fields, func([]byte) bool { return true }))
	l.Reset(protocol.Base{Frame: 0, Digest: 0, Inputs: make([][]byte, seats)})
	return l
}

// fill writes random actions, whose inputs mostly differ little from the one before.
func fill(rng *rand.Rand, l *Log, fields []Field, frames int) {
	for seat := range l.Streams {
		values := make([]uint64, len(fields))
		for frame := range frames {
			if rng.IntN(3) == 0 {
				var w wire.Writer
				for i, f := range fields {
					values[i] = []uint64{values[i], values[i] + rng.Uint64N(9) - 4, values[i] ^ 1<<rng.IntN(f.Bits), rng.Uint64() >> rng.IntN(64)}[rng.IntN(4)]
					w.Uint(values[i], f.Bits)
				}
				if len(fields) == 0 {
					w.Uint(rng.Uint64(), rng.IntN(65))
				}
				l.Append(seat, frame, Input, w.Bytes())
			}
			for rng.IntN(6) == 0 {
				l.Append(seat, frame, Kind(1+rng.IntN(3)), make([]byte, rng.IntN(20)))
			}
		}
	}
	l.SetHorizon(l.Every(), frames)
}

func TestOverlappingSegmentsRebuildTheLog(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		fields := make([]Field, rng.IntN(9))
		for i := range fields {
			fields[i] = Field{Bits: []int{1, 1, 1 + rng.IntN(12), 1 + rng.IntN(64)}[rng.IntN(4)], Analog: rng.IntN(2) == 0}
		}
		const frames = 200
		source, copied := newTestLog(fields, 3), newTestLog(fields, 3)
		fill(rng, source, fields, frames)
		want := source.Digest(frames)

		for copied.Complete() < frames {
			seats := protocol.Seats{Low: 1 + rng.Uint64N(7)}
			from := max(source.First(), copied.Horizon(seats)-rng.IntN(20))
			to := min(frames, from+rng.IntN(40))
			segment := source.Segment(seats, from, to)
			require.LessOrEqual(t, len(segment.Actions), source.Weight(seats, from, to)+1, "seed %d: a weight must be a bound", seed)
			require.True(t, copied.Merge(FromOwner, segment), "seed %d", seed)
			source.Trim(copied.Complete() - rng.IntN(30))
			copied.Trim(copied.Complete() - rng.IntN(30))
		}
		require.Equal(t, want, copied.Digest(frames), "seed %d", seed)
	}
}

func TestARefusedSegmentLeavesNoTrace(t *testing.T) {
	source, l := newTestLog(nil, 2), newTestLog(nil, 2)
	source.Append(0, 3, Input, []byte{7})
	source.Append(1, 4, Seating, []byte{0})
	good, seating := source.Segment(protocol.Seat(0), 0, 10), source.Segment(protocol.Seat(1), 0, 10)
	short := good
	short.Actions = short.Actions[:1]

	for name, segments := range map[string][]protocol.Segment{
		"a seating from an owner": {good, seating},
		"a gap":                   {source.Segment(protocol.Seat(0), 2, 10)},
		"a seat twice":            {good, good},
		"no such seat":            {{Seats: protocol.Seat(2), To: 1, Actions: []byte{0}}},
		"cut short":               {short},
	} {
		require.False(t, l.Merge(FromOwner, segments...), name)
		require.Zero(t, l.Streams[0].Horizon+l.Streams[0].Len(), name)
		require.Equal(t, protocol.Never, l.TakeChanged(), name)
	}
	require.True(t, l.Merge(FromLog, good, seating))
	require.Equal(t, 3, l.TakeChanged())
}

func TestTheDigestTellsHistoriesApart(t *testing.T) {
	digest := func(seat, frame int, first, second byte) uint64 {
		l := newTestLog(nil, 2)
		l.Append(seat, frame, Command, []byte{first})
		l.Append(seat, frame, Command, []byte{second})
		return l.Digest(10)
	}
	for _, other := range []uint64{digest(1, 5, 1, 2), digest(0, 6, 1, 2), digest(0, 5, 2, 1), digest(0, 5, 1, 1)} {
		require.NotEqual(t, digest(0, 5, 1, 2), other)
	}
}
