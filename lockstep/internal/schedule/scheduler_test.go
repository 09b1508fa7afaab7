package schedule

import (
	"bytes"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/stretchr/testify/require"
)

// split takes an input to be a byte of buttons and a byte of stick.
func split(dst []Leaf, input []byte) []Leaf {
	return append(dst, Leaf{uint64(input[0]), true, false}, Leaf{uint64(input[1]), true, true})
}

func seated(locals int) (*Scheduler, *stream.Log) {
	log := stream.NewLog(stream.NewLayout(nil, nil))
	log.Reset(protocol.Base{Frame: 0, Digest: 0, Inputs: make([][]byte, locals)})
	a := New(split)
	for local := range locals {
		a.Add([]byte{byte(local)})
	}
	a.Begin(log.Every(), 0)
	return a, log
}

func written(a *Scheduler, log *stream.Log) (data [][]byte) {
	for frame := range 100 {
		a.Write(log, frame+1, 0, true)
	}
	for i := range log.Streams[0].Len() {
		data = append(data, log.Streams[0].At(i).Data)
	}
	return data
}

func TestPressesQueueUpAndMovementDoesNot(t *testing.T) {
	a, log := seated(1)
	for tick := range 100 {
		buttons := map[int]byte{50: 1, 51: 1, 70: 2}[tick]
		a.Input(0, []byte{buttons, byte(tick)}, time.Duration(tick)*8*time.Millisecond)
	}
	got := written(a, log)
	require.Equal(t, [][]byte{{1, 51}, {0, 69}, {2, 70}, {0, 99}}, got[len(got)-4:])
	require.LessOrEqual(t, len(got), 4+6)
}

func TestAWideFieldThatChangesSeldomIsAButton(t *testing.T) {
	a, log := seated(1)
	var given [][]byte
	for tick := range 40 {
		given = append(given, []byte{0, byte(tick % 2 * tick)})
		a.Input(0, given[tick], time.Duration(tick/2*250+tick%2)*time.Millisecond)
	}
	require.Equal(t, given, written(a, log))
}

func TestAnAbsenceFollowsTheQueuedInputs(t *testing.T) {
	a, log := seated(1)
	a.Input(0, []byte{1, 0}, 0)
	a.Write(log, 0, 0, true)
	a.Input(0, []byte{0, 0}, 0)
	a.Away()
	require.Equal(t, [][]byte{{1, 0}, {0, 0}, {byte(Away)}}, written(a, log))
}

func TestAPlayerWhoLeavesBeforeTheirFirstFrameIsAbsent(t *testing.T) {
	a, log := seated(1)
	a.Input(0, []byte{1, 0}, 0)
	a.Begin(log.Every(), 1)
	a.Away()
	require.Equal(t, [][]byte{{byte(Away)}}, written(a, log))
}

func TestNoFrameOutweighsAPacket(t *testing.T) {
	a, log := seated(protocol.MaxMembers)
	for local := range protocol.MaxMembers {
		a.Input(local, make([]byte, protocol.MaxAction), 0)
		a.Command(local, make([]byte, 1000))
	}
	a.Signal(Ready)
	written(a, log)
	for frame := range 100 {
		require.LessOrEqual(t, log.Weight(log.Every(), frame, frame+1), frameWeight)
	}
	for seat := range log.Streams {
		require.Len(t, log.Streams[seat].InputBefore(log.Streams[seat].Len()), protocol.MaxAction)
	}
	require.Zero(t, a.Waiting())
}

func TestACutLosesTheCommandsThatEndPastIt(t *testing.T) {
	a, log := seated(1)
	long := bytes.Repeat([]byte{2}, 3*protocol.CommandBytesPerFrame)
	for _, command := range [][]byte{{1}, long, {3}} {
		a.Command(0, command)
	}
	require.Equal(t, append(append([]byte{1}, long...), 3), bytes.Join(written(a, log), nil))
	a.End()
	require.Equal(t, [][]byte{long, {3}}, a.Cut(func(int) int { return 3 }))
	require.Equal(t, [][]byte{{1}}, a.Cut(func(int) int { return 0 }), "another side of a split may cut earlier")
}
