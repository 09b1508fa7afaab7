package sim_test

import (
	"testing"

	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/schedule"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A counter sums up its inputs, and ends the round on the input 255. With a func for Extra it is a graph.
type counter[Extra any] struct {
	Sum   *uint64
	Extra Extra
}

func (c *counter[Extra]) Init(setup game.Setup) { c.Sum = new(setup.Seed) }
func (c *counter[Extra]) Checksum() uint64      { return *c.Sum }

func (c *counter[Extra]) step(f *sim.Frame[uint8]) {
	*c.Sum = *c.Sum*31 + uint64(f.Inputs()[0])
	if f.Inputs()[0] == 255 {
		f.End(1)
	}
}

// A rig is a simulation of one seat, on a log that the test writes.
type rig[Extra any] struct {
	*sim.Sim[counter[Extra], uint8]
	t     testing.TB
	state *counter[Extra]
}

func newRig[Extra any](t testing.TB, cfg sim.Config) *rig[Extra] {
	state := new(counter[Extra])
	s, err := sim.New(state, (*counter[Extra]).step, cfg)
	require.NoError(t, err)
	return &rig[Extra]{s, t, state}
}

// create makes a match whose first round starts on the log's frame 1.
func (r *rig[Extra]) create() *rig[Extra] {
	first := sim.FirstCheckpoint(1, sim.Rules{Players: 1, Seed: 7}, 1)
	r.Log.Reset(first.Base)
	require.NoError(r.t, r.Load(first, false))
	r.Log.Append(0, 0, stream.Seating, []byte{byte(protocol.Join)})
	r.Log.SetHorizon(r.Log.Every(), 1)
	return r
}

// write extends the log to a frame, with an input on every seventh.
func (r *rig[Extra]) write(to int, salt byte) {
	for frame := r.Log.Complete(); frame < to; frame++ {
		if frame%7 == 0 {
			r.Log.Append(0, frame, stream.Input, []byte{(byte(frame) + salt) % 200})
		}
	}
	r.Log.SetHorizon(r.Log.Every(), to)
}

// play writes and runs frames a few at a time, and keeps no more of the log than it must.
func (r *rig[Extra]) play(to, final int, salt byte) {
	for r.Head() < to {
		next := min(to, max(r.Head()+5, r.Log.Complete()))
		r.write(next, salt)
		require.NoError(r.t, r.Run(min(next, final), next, next, 1000))
		r.Log.Trim(r.KeepFrom())
	}
}

func (r *rig[Extra]) snapshot() []byte {
	data, err := r.Snapshot(r.SnapshotFrame(-1))
	require.NoError(r.t, err)
	return data
}

func (r *rig[Extra]) load(snapshot []byte) error {
	c, err := sim.DecodeCheckpoint(snapshot)
	if err != nil {
		return err
	}
	r.Log.Reset(c.Base)
	return r.Load(c, false)
}

func eachKind(t *testing.T, tree, others func(*testing.T, sim.Config)) {
	t.Run("tree", func(t *testing.T) { tree(t, sim.Config{Window: 8}) })
	t.Run("graph", func(t *testing.T) { others(t, sim.Config{Window: 8}) })
	t.Run("unsaved", func(t *testing.T) { others(t, sim.Config{Unsaved: true}) })
}

func TestACheckpointGivesTheSameState(t *testing.T) { eachKind(t, roundTrip[int], roundTrip[func()]) }

func roundTrip[Extra any](t *testing.T, cfg sim.Config) {
	for _, at := range []int{2, 3, 31, 500} {
		giver, taker, third := newRig[Extra](t, cfg).create(), newRig[Extra](t, cfg), newRig[Extra](t, cfg)
		giver.play(at, at, 0)
		require.NoError(t, taker.load(giver.snapshot()))
		require.NoError(t, third.load(taker.snapshot()), "a peer that has yet to catch up can hand its checkpoint on")
		for _, r := range []*rig[Extra]{giver, taker, third} {
			r.play(900, 900, 0)
			assert.Equal(t, *giver.state.Sum, *r.state.Sum, "from frame %d", at)
			assert.Greater(t, r.Log.First(), 700)
		}
	}
}

func TestEachRoundStartsAfresh(t *testing.T) { eachKind(t, rounds[int], rounds[func()]) }

func rounds[Extra any](t *testing.T, cfg sim.Config) {
	r, late := newRig[Extra](t, cfg).create(), newRig[Extra](t, cfg)
	r.play(200, 200, 0)
	r.Log.Append(0, 200, stream.Input, []byte{255})
	r.play(300, 300, 0)
	assert.False(t, r.Progress().Running)
	r.Log.Append(0, 300, stream.Signal, []byte{byte(schedule.Ready)})
	r.play(320, 290, 0) // the new round is not yet final
	require.NoError(t, late.load(r.snapshot()))
	r.play(400, 400, 0)
	late.play(400, 400, 0)
	assert.Equal(t, [2]int{2, 301}, [2]int{late.Progress().Round, late.Progress().Start})
	assert.Equal(t, *r.state.Sum, *late.state.Sum)
	assert.Less(t, late.Counts().Steps, 100)
}

func TestARewindForgetsWhatWasNotFinal(t *testing.T) {
	t.Run("tree", rewind[int])
	t.Run("graph", rewind[func()])
}

func rewind[Extra any](t *testing.T) {
	cfg := sim.Config{Window: 8}
	cut, straight, late := newRig[Extra](t, cfg).create(), newRig[Extra](t, cfg).create(), newRig[Extra](t, cfg)
	cut.play(600, 400, 0)
	anchor, ok := cut.Anchor()
	require.True(t, ok)
	assert.InDelta(t, 385, anchor, 15)
	cut.Log.Reset(cut.Log.Base(anchor))
	require.NoError(t, cut.Rewind())
	cut.play(800, 800, 1)
	require.NoError(t, late.load(cut.snapshot()))
	straight.play(anchor, anchor, 0)
	for _, r := range []*rig[Extra]{straight, cut, late} {
		r.play(900, 900, 1)
		assert.Equal(t, *straight.state.Sum, *r.state.Sum)
	}
}

func TestCatchingUpShowsProgressAndMayBeHopeless(t *testing.T) {
	giver := newRig[func()](t, sim.Config{}).create()
	giver.play(4000, 4000, 0)
	for budget, want := range map[int]error{1: sim.ErrTooSlow, 2: nil} {
		r := newRig[func()](t, sim.Config{})
		require.NoError(t, r.load(giver.snapshot()))
		assert.Zero(t, r.Rebuilt())
		var err error
		for now := 4001; now <= 6000 && err == nil; now++ {
			r.write(now, 0)
			err = r.Run(now, now, now, budget)
			require.InDelta(t, float64(budget*(now-4000))/4000, r.Rebuilt(), 0.01)
		}
		assert.ErrorIs(t, err, want)
	}
}

func TestANewcomerWhoseInitGivesAnotherStateIsRefused(t *testing.T) {
	giver := newRig[func()](t, sim.Config{}).create()
	giver.play(100, 100, 0)
	c, err := sim.DecodeCheckpoint(giver.snapshot())
	require.NoError(t, err)
	c.Rules.Seed++
	r := newRig[func()](t, sim.Config{})
	r.Log.Reset(c.Base)
	assert.ErrorIs(t, r.Load(c, false), protocol.ErrMismatch)
}

func FuzzARoundsInputs(f *testing.F) {
	giver := newRig[func()](f, sim.Config{Window: 8}).create()
	giver.play(300, 300, 0)
	f.Add(giver.snapshot())
	f.Fuzz(func(t *testing.T, snapshot []byte) {
		r := newRig[func()](t, sim.Config{Window: 8})
		if r.load(snapshot) != nil {
			return
		}
		end := r.Log.Complete()
		if err := r.Run(end, end, end, 10_000); err != nil {
			require.ErrorIs(t, err, sim.ErrBadSnapshot)
		}
	})
}
