package states_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
)

// tiny takes 64 bytes.
type tiny struct{ Counts [8]uint64 }

func (s *tiny) Step(f *frame) { s.Counts[f.Number()%8] += f.Rand().Uint64() }

// army takes 10 MB, of numbers that compress about as a game's do.
type army struct{ Units []soldier }

type soldier struct{ X, Y, Health, Target int32 }

func (a *army) Init(setup lockstep.Setup) {
	a.Units = make([]soldier, 10_000_000/16)
	for i := range a.Units {
		a.Units[i] = soldier{setup.Rand.Int32N(1 << 16), setup.Rand.Int32N(1 << 16), 100, int32(i / 50)}
	}
}

func (a *army) Step(f *frame) { a.Units[f.Number()].Health-- }

func BenchmarkSavedMatch(b *testing.B) {
	b.Run("64B", func(b *testing.B) { benchmarkSavedMatch[tiny](b, time.Second) })
	b.Run("10MB", func(b *testing.B) { benchmarkSavedMatch[army](b, time.Second) })
	b.Run("graph", func(b *testing.B) { benchmarkSavedMatch[swarm](b, 10*time.Minute) })
}

func benchmarkSavedMatch[S any, G lockstep.Game[S, keys]](b *testing.B, played time.Duration) {
	const tick = time.Second / 60
	cfg := lockstep.Config{Create: true, Local: make([]lockstep.Player, 2), Seed: 1}
	engine, err := lockstep.New[S, keys, G](new(S), cfg)
	require.NoError(b, err)
	random, held := rand.New(rand.NewPCG(1, 1)), make([]keys, 2)
	for now := time.Duration(0); now < played; now += tick {
		if random.IntN(5) == 0 {
			held[random.IntN(2)] = keys{random.IntN(2) == 0, random.IntN(2) == 0}
		}
		_, err := engine.Update(now, held...)
		require.NoError(b, err)
	}
	cfg.Resume, err = engine.Save()
	require.NoError(b, err)
	saved, err := lockstep.DescribeSave(cfg.Resume)
	require.NoError(b, err)
	require.InDelta(b, int(played/tick), saved.Frame, 60)

	b.Run("Save", func(b *testing.B) {
		for b.Loop() {
			_, err = engine.Save()
		}
		require.NoError(b, err)
		b.ReportMetric(float64(len(cfg.Resume)), "file-B")
	})
	b.Run("DescribeSave", func(b *testing.B) {
		for b.Loop() {
			_, err = lockstep.DescribeSave(cfg.Resume)
		}
		require.NoError(b, err)
	})
	// This runs from New until the first frame after the saved one.
	b.Run("Resume", func(b *testing.B) {
		ticks := 0
		for b.Loop() {
			resumed, err := lockstep.New[S, keys, G](new(S), cfg)
			require.NoError(b, err)
			for ticks = 0; resumed.Frame() <= saved.Frame; ticks++ {
				_, err := resumed.Update(time.Duration(ticks)*tick, held...)
				require.NoError(b, err)
			}
		}
		b.ReportMetric(float64(ticks), "ticks")
	})
}
