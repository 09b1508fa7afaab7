package replica

import (
	"testing"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/stretchr/testify/require"
)

type counter struct{ Sum int }

func newReplica(t *testing.T) (*Replica, *sim.Sim[counter, uint8]) {
	s, err := sim.New(&counter{}, func(c *counter, f *sim.Frame[uint8]) { c.Sum += int(f.Inputs()[0]) }, sim.Config{Window: 8})
	require.NoError(t, err)
	return &Replica{Common: &s.Common, Simulation: s}, s
}

// playing returns a replica that has confirmed 100 frames of input 1, of which 70 are final.
func playing(t *testing.T) (*Replica, *sim.Sim[counter, uint8]) {
	r, s := newReplica(t)
	r.Create(sim.FirstCheckpoint(1, sim.Rules{Players: 1}, 1))
	_, err := r.Load(0, false)
	require.NoError(t, err)
	r.Log.Append(0, 0, stream.Seating, []byte{byte(protocol.Join)})
	r.Log.Append(0, 1, stream.Input, []byte{1})
	r.Log.SetHorizon(protocol.Seat(0), 100)
	r.Confirmed, r.Final = 100, 70
	require.NoError(t, r.Advance(100, clock.Budget{Steps: 100, Frames: 100}))
	return r, s
}

func TestAPeerThatWasCutOffGoesOnFromAFinalState(t *testing.T) {
	r, s := playing(t)
	require.Equal(t, 100, r.Resumptions()[0].Frame)
	r.CutOff()
	require.Len(t, r.Resumptions(), 1)
	from := r.Resumptions()[0].Frame
	require.Equal(t, 61, from, "the newest checked state that is final")
	require.ErrorIs(t, r.Resume(100), ErrMoved)

	require.NoError(t, r.Resume(from))
	jump, err := r.Load(r.Confirmed, false)
	require.NoError(t, err)
	require.Equal(t, &Jump{Frame: from, IsReset: true}, jump)
	_, state := s.View()
	require.Equal(t, []int{60, from}, []int{state.Sum, r.Log.Complete()})
}

func TestASnapshotLoadsOnlyOnItsOwnLog(t *testing.T) {
	feeder, _ := playing(t)
	frame := feeder.SnapshotFrame(-1)
	snapshot, err := feeder.Snapshot(frame)
	require.NoError(t, err)
	for digest, want := range map[uint64]error{feeder.Log.Digest(frame): nil, 5: ErrMoved} {
		r, _ := newReplica(t)
		base := feeder.Log.Base(frame)
		base.Digest = digest
		r.Restart(base)
		require.NoError(t, r.Receive(snapshot))
		jump, err := r.Load(frame-1, false)
		require.True(t, jump == nil && err == nil, "it waits for the log")
		_, err = r.Load(frame, false)
		require.ErrorIs(t, err, want)
		require.Equal(t, want == nil, r.IsRunnable())
	}
}
