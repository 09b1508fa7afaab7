package replay_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/lockstep/replay"
)

// A machine holds a func, so it has no snapshots.
type machine struct {
	sum   uint64
	stir  func(sum uint64, up bool) uint64
	shown int `wire:"-"`
}

func (m *machine) Init(setup lockstep.Setup) {
	m.sum = setup.Seed
	m.stir = func(sum uint64, up bool) uint64 {
		if up {
			return sum*31 + 7
		}
		return sum*31 + 1
	}
}

func (m *machine) Checksum() uint64 { return m.sum }

func (m *machine) Step(f *lockstep.Frame[Keys]) {
	for _, keys := range f.Inputs() {
		m.sum = m.stir(m.sum, keys.Up)
	}
	if f.Shown() {
		m.shown++
	}
	if f.Number() == 2500 {
		f.End(nil)
	}
}

func TestAStateWithNoSnapshotsReplaysFromEachRoundsStart(t *testing.T) {
	for _, unsaved := range []bool{false, true} {
		room := locksteptest.NewRoom[machine, Keys](netsim.Broadband, 1)
		room.BeforeUpdate = func(p *locksteptest.Peer[machine, Keys]) { p.Inputs[0].Up = p.Frame()%23 < 9 }
		var files [3]bytes.Buffer
		for i := range files {
			_, err := room.Add(&machine{}, lockstep.Config{Create: i == 0, Players: 2, Seats: 3, Unsaved: unsaved, Recorder: replay.NewRecorder(&files[i])})
			require.NoError(t, err)
			room.Run(time.Duration(i*i) * 12 * time.Second)
		}
		for _, p := range room.Peers {
			p.SetReady(true)
		}
		room.Run(7 * time.Second)

		var starts []uint64
		for _, file := range [][]byte{files[0].Bytes(), files[2].Bytes()} {
			state := &machine{}
			p, err := replay.Open(file, state, lockstep.Config{Unsaved: unsaved})
			require.NoError(t, err)
			require.NoError(t, p.Verify())
			info, err := replay.Describe(file)
			require.NoError(t, err)
			require.Len(t, info.Rounds, 2)
			for _, frame := range []int{info.Rounds[1].From + 50, info.Rounds[0].To - 1} {
				starts = append(starts, seen(t, p, frame).sum)
			}
			assert.Zero(t, state.shown, "no frame of a seek is drawn")
			for _, err := range replay.Entries(file) {
				require.NoError(t, err)
			}
		}
		assert.Equal(t, starts[:2], starts[2:], "the late joiner's replay shows the same match")
	}
}
