package timeline

import (
	"fmt"
	"math/rand/v2"
	"testing"

	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/stretchr/testify/require"
)

// A hasher's state depends on every input so far.
type hasher struct {
	inputs  []uint64
	checked map[int]uint64
}

func (*hasher) New() *uint64                      { return new(uint64) }
func (*hasher) Copy(saved, live *uint64) error    { *saved = *live; return nil }
func (*hasher) Restore(live, saved *uint64) error { *live = *saved; return nil }
func (*hasher) Checks(_ *uint64, frame int) bool  { return frame%30 == 0 }

func (h *hasher) Step(live *uint64, frame int, _ bool) error {
	*live = *live*31 + h.inputs[frame]
	return nil
}

func (h *hasher) Checked(w *uint64, frame int) error {
	h.checked[frame] = *w
	return nil
}

func (h *hasher) truth(frame int) (state uint64) {
	for _, input := range h.inputs[:frame] {
		state = state*31 + input
	}
	return state
}

func TestAnyBudgetOfStatesGivesTheTrueResult(t *testing.T) {
	const frames, window = 400, 60
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		game, live, states := &hasher{make([]uint64, frames), map[int]uint64{}}, new(uint64), minStates+rng.IntN(1<<rng.IntN(8))
		tl := New(game, live)
		tl.SetLimits(states, window, 60)
		require.NoError(t, tl.Start(0))
		for confirmed := 0; confirmed < frames; {
			changed := min(frames-1, confirmed+rng.IntN(window))
			game.inputs[changed]++
			confirmed = min(frames, confirmed+rng.IntN(2)*rng.IntN(8))
			before := tl.Head()
			require.NoError(t, tl.Run(changed, confirmed, min(frames, confirmed+window, before+rng.IntN(6)), 1+rng.IntN(100)))

			require.GreaterOrEqual(t, tl.Head(), before, "seed %d", seed)
			require.Equal(t, game.truth(tl.Head()), *live, "seed %d", seed)
			require.Equal(t, game.truth(max(0, tl.Head()-1)), *tl.Previous(), "seed %d", seed)
			require.LessOrEqual(t, tl.Saved(), states, "seed %d", seed)
			saved, at := tl.Confirmed()
			require.LessOrEqual(t, at, confirmed, "seed %d", seed)
			require.Equal(t, game.truth(at), *saved, "seed %d", seed)
		}
		require.Greater(t, len(game.checked), tl.Head()/30/2, "seed %d", seed)
		for frame, state := range game.checked {
			require.Equal(t, game.truth(frame), state, "seed %d", seed)
		}
	}
}

func TestAnEventIsHeardOnceAndThenJudged(t *testing.T) {
	var log []string
	e := Events{Report: func(event game.Event) {
		log = append(log, fmt.Sprintf("%s %v@%d", event.Fate, event.Value, event.Frame))
	}}
	emit := func(frame int, value string) { e.Emit(frame, protocol.RoundFrame(frame), value) }
	emit(10, "hit")
	emit(10, "hit")
	emit(12, "goal")
	emit(14, "miss")

	e.doubt(5) // a correction drops them all,
	e.doubt(5) // and the next brings most back, one a frame later
	emit(10, "hit")
	emit(10, "hit")
	e.settle(13)
	emit(13, "goal")
	e.settle(20)
	e.doubt(5) // an old saved state is run again
	emit(13, "goal")

	require.Equal(t, []string{
		"heard hit@10", "heard hit@10", "heard goal@12", "heard miss@14",
		"confirmed hit@10", "confirmed hit@10", "cancelled miss@14", "confirmed goal@13",
	}, log)
}
