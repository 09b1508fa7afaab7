package author

import (
	"bytes"
	"testing"

	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/stretchr/testify/require"
)

// The input is a byte of buttons and a byte of stick.
var fields = []stream.Field{{Bits: 8}, {Bits: 8, Analog: true}}

func seated(locals int, fields []stream.Field) (*Author, *stream.Log) {
	log := stream.NewLog(stream.NewLayout(fields, nil))
	log.Reset(0, 0, make([][]byte, locals))
	a := New(locals, fields)
	a.Sit(log.Every(), 0)
	return a, log
}

func written(a *Author, log *stream.Log) (data [][]byte) {
	for frame := range 100 {
		a.Write(log, frame, 0, true)
	}
	for i := range log.Streams[0].Len() {
		data = append(data, log.Streams[0].At(i).Data)
	}
	return data
}

func TestPressesQueueUpAndMovementDoesNot(t *testing.T) {
	a, log := seated(1, fields)
	for _, input := range [][]byte{{0, 0}, {0, 1}, {0, 2}, {1, 3}, {1, 4}, {0, 5}, {2, 6}, {2, 7}} {
		a.Input(0, input)
	}
	require.Equal(t, [][]byte{{0, 0}, {1, 4}, {0, 5}, {2, 7}}, written(a, log))
}

func TestAnAbsenceFollowsTheQueuedInputs(t *testing.T) {
	a, log := seated(1, fields)
	a.Input(0, []byte{1, 0})
	a.Write(log, -1, 0, true)
	a.Input(0, []byte{0, 0})
	a.Away()
	require.Equal(t, [][]byte{{1, 0}, {0, 0}, {byte(Away)}}, written(a, log))
}

func TestAPlayerWhoLeavesBeforeTheirFirstFrameIsAbsent(t *testing.T) {
	a, log := seated(1, fields)
	a.Input(0, []byte{1, 0})
	a.Sit(log.Every(), 1)
	a.Away()
	require.Equal(t, [][]byte{{byte(Away)}}, written(a, log))
}

func TestNoFrameOutweighsAPacket(t *testing.T) {
	a, log := seated(stream.MaxSeats, nil)
	for local := range stream.MaxSeats {
		a.Input(local, make([]byte, stream.MaxData))
		a.Command(local, make([]byte, 1000))
	}
	a.Signal(Ready)
	written(a, log)
	for frame := range 100 {
		require.LessOrEqual(t, log.Weight(log.Every(), frame, frame+1), frameWeight)
	}
	for seat := range log.Streams {
		require.Len(t, log.Streams[seat].InputBefore(log.Streams[seat].Len()), stream.MaxData)
	}
	require.Zero(t, a.Waiting())
}

func TestACutLosesTheCommandsThatEndPastIt(t *testing.T) {
	a, log := seated(1, fields)
	long := bytes.Repeat([]byte{2}, 3*commandBytes)
	for _, command := range [][]byte{{1}, long, {3}} {
		a.Command(0, command)
	}
	require.Equal(t, append(append([]byte{1}, long...), 3), bytes.Join(written(a, log), nil))
	a.Stand()
	require.Equal(t, [][]byte{long, {3}}, a.Cut(func(int) int { return 2 }))
	require.Equal(t, [][]byte{{1}}, a.Cut(func(int) int { return 0 }), "another side of a split may cut earlier")
}
