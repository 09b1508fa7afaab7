package states_test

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

type arrow struct{ Flown int }

// A quiver grows a slice in place, up to the capacity that Init gave it.
type quiver struct {
	Arrows []arrow
	Shot   int
}

func (q *quiver) Init(lockstep.Setup) { q.Arrows = make([]arrow, 0, 50) }

func (q *quiver) Step(f *frame) {
	if len(q.Arrows) == cap(q.Arrows) {
		q.Arrows = q.Arrows[:0]
	}
	q.Arrows = q.Arrows[:len(q.Arrows)+1]
	q.Arrows[len(q.Arrows)-1] = arrow{f.Number()}
	q.Shot += len(q.Arrows)
}

func TestAPoolGrowsInPlaceAfterAJoinASeekAndAResume(t *testing.T) {
	require.NoError(t, locksteptest.Audit(&quiver{}, short))

	var file bytes.Buffer
	recorder := replay.NewRecorder(&file)
	recorder.SetKeyframeInterval(time.Second)
	room := locksteptest.NewRoom[quiver, keys](netsim.WiFi, 1)
	first, err := room.Add(&quiver{}, lockstep.Config{Create: true, Players: 1, Seats: 2, Recorder: recorder})
	require.NoError(t, err)
	room.Run(3 * time.Second)
	late, err := room.Add(&quiver{}, lockstep.Config{})
	require.NoError(t, err)
	room.Run(5 * time.Second)
	require.NoError(t, late.Err)
	assert.Greater(t, late.Frame(), 400)
	assert.Zero(t, late.Stats().Desyncs)

	player, err := replay.Open(file.Bytes(), &quiver{}, lockstep.Config{})
	require.NoError(t, err)
	assert.NoError(t, player.Verify())

	saved, err := first.Save()
	require.NoError(t, err)
	room = locksteptest.NewRoom[quiver, keys](netsim.WiFi, 1)
	resumed, err := room.Add(&quiver{}, lockstep.Config{Create: true, Resume: saved})
	require.NoError(t, err)
	room.Run(time.Second)
	require.NoError(t, resumed.Err)
	_, state, _ := resumed.View(resumed.Now())
	assert.Equal(t, 50, cap(state.Arrows))
}

// A rack takes back the arrows that lie past its length, as they are.
type rack struct{ Arrows []arrow }

func (r *rack) Init(lockstep.Setup) { r.Arrows = make([]arrow, 0, 300) }

func (r *rack) Step(*frame) {
	r.Arrows = r.Arrows[:len(r.Arrows)+1]
	r.Arrows[len(r.Arrows)-1].Flown++
}

// A stockpile has its arrows made in advance.
type stockpile struct{ Arrows []*arrow }

func (s *stockpile) Init(lockstep.Setup) { s.Arrows = []*arrow{{}, {}}[:0] }

func (s *stockpile) Step(*frame) {
	s.Arrows = s.Arrows[:1]
	*s.Arrows[0] = arrow{}
}

// A silo has more spare capacity than a snapshot keeps.
type silo struct{ Grain []byte }

func (s *silo) Init(lockstep.Setup) { s.Grain = make([]byte, 0, 17<<20) }
func (s *silo) Step(*frame)         { s.Grain = s.Grain[:len(s.Grain)+1] }

func TestAuditNamesASliceThatIsUsedPastWhatIsKept(t *testing.T) {
	err := locksteptest.Audit(&rack{}, short)
	require.ErrorIs(t, err, lockstep.ErrDesync)
	assert.Regexp(t, `after a rollback; a tree keeps no elements past a slice's length.*; look at Arrows$`, err.Error())

	err = locksteptest.Audit(&stockpile{}, short)
	require.ErrorIs(t, err, lockstep.ErrDesync)
	assert.Regexp(t, `a panic \(.*nil pointer.*after a snapshot round trip; a tree keeps no elements.*; look at Arrows$`, err.Error())

	err = locksteptest.Audit(&silo{}, short)
	require.ErrorIs(t, err, lockstep.ErrDesync)
	assert.Regexp(t, `at most 16 MiB of spare capacity.*; look at Grain$`, err.Error())
}
