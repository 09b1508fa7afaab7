package workload

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func standard(link netsim.Conditions, peers int) Workload {
	return Workload{Link: link, Peers: peers, Frames: 10800, Config: lockstep.Config{Delay: lockstep.FixedDelay(2)}}
}

func run(t *testing.T, w Workload, seeds int) Result {
	result, err := w.Run(1, seeds)
	require.NoError(t, err)
	require.NoError(t, result.Disagreement)
	t.Log(result)
	return result
}

// The counts are exact, so these guard the engine's targets, on generated input.
func TestTraffic(t *testing.T) {
	two, four := run(t, standard(netsim.Broadband, 2), 5), run(t, standard(netsim.Broadband, 4), 5)
	assert.LessOrEqual(t, two.Bytes, 100.0)
	assert.LessOrEqual(t, two.Messages, 15.0)
	assert.LessOrEqual(t, two.Resim, 0.1)
	assert.InDelta(t, 2, two.Delay, 0.01, "inputs take the delay that was asked for")
	assert.LessOrEqual(t, four.Bytes, 300.0)
	assert.LessOrEqual(t, four.Messages, 45.0)

	pads := standard(netsim.Broadband, 2)
	pads.Inputs.gamepad = true
	assert.LessOrEqual(t, run(t, pads, 5).Bytes, 630.0)
}

func TestLostTicks(t *testing.T) {
	if testing.Short() {
		t.Skip("it plays many long matches")
	}
	for _, c := range []struct {
		link          string
		peers, window int
		most          float64
	}{
		{"wifi", 2, 60, 0.5}, {"awful", 2, 60, 2}, {"wifi", 4, 60, 0.5}, {"awful", 4, 60, 2},
		{"awful", 2, 30, 20}, {"wifi", 4, 30, 1}, {"awful", 4, 30, 40},
	} {
		link, err := netsim.Parse(c.link)
		require.NoError(t, err)
		w := standard(link, c.peers)
		w.Config.Window = c.window
		assert.LessOrEqual(t, run(t, w, 5).Lost, c.most, "%+v", c)
	}

	classic := standard(netsim.Far, 2)
	classic.Config.Classic, classic.Config.Delay = true, lockstep.FixedDelay(8)
	assert.LessOrEqual(t, run(t, classic, 5).Lost, 0.5)
}

func TestClocksStayTogether(t *testing.T) {
	w := standard(netsim.Broadband, 2)
	w.Drift = 0.01
	assert.LessOrEqual(t, run(t, w, 5).Lead, 0.1)
}

func TestSixteenPlayers(t *testing.T) {
	if testing.Short() {
		t.Skip("it plays a long match of sixteen")
	}
	two, sixteen := run(t, standard(netsim.WiFi, 2), 5), run(t, standard(netsim.WiFi, 16), 1)
	assert.LessOrEqual(t, sixteen.Lost, 2.0)
	assert.LessOrEqual(t, sixteen.Bytes/15, 1.5*two.Bytes)
}

// Where the right figures follow from arithmetic, the benchmark must give them.
func TestTheFiguresMeasureWhatTheySay(t *testing.T) {
	// Each frame of classic lockstep with no delay waits for a one-way trip, here of three frames,
	// and for less than one more until the next tick.
	w := standard(netsim.Conditions{Base: 49 * time.Millisecond}, 2)
	w.Config.Classic, w.Config.Delay = true, lockstep.FixedDelay(0)
	w.Frames = 600
	slow := run(t, w, 1)
	assert.InDelta(t, 2550, slow.Lost, 150)
	assert.Zero(t, slow.Resim)

	// Each of 4.5 changes a second arrives 5.4 frames after it was sent, so 4 frames are shown wrong.
	late := run(t, standard(netsim.Conditions{Base: 90 * time.Millisecond}, 2), 1)
	assert.InEpsilon(t, 4.5*4, late.Resim, 0.1)
}

func TestPeersAgreeThroughSuspensions(t *testing.T) {
	w := standard(netsim.Conditions{Base: 20 * time.Millisecond, Gap: 5 * time.Second, Outage: time.Second}, 3)
	assert.Positive(t, run(t, w, 2).Resets)
}

func TestDisagreementIsNoticed(t *testing.T) {
	m := newMatch[keys](standard(netsim.WiFi, 2), 1)
	result, err := m.play()
	require.NoError(t, err)
	require.NoError(t, result.Disagreement)
	a, b := *m.players[0].witness, *m.players[1].witness
	check := func(b witness[keys]) error {
		_, err := agree([]*witness[keys]{&a, &b}, 64, 240)
		return err
	}

	wrongState := b
	wrongState.digest++
	assert.ErrorContains(t, check(wrongState), "offline run")

	lostPress := b
	pressed := b.given[9]
	pressed.input.Up, pressed.input.Down, pressed.input.Kick = !pressed.input.Up, !pressed.input.Down, !pressed.input.Kick
	lostPress.given = append(append(b.given[:10:10], pressed), b.given[10:]...)
	assert.ErrorContains(t, check(lostPress), "reached no frame")

	invented := b
	invented.given = b.given[:10]
	assert.ErrorContains(t, check(invented), "not given")
}

func TestInputFilesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"# frames 10\n2 8\n5 24\n",
		"\ufeff#  Frames 10\r\n\r\nframe,keys\r\n2,8\r\n  5\t24 # kick",
	} {
		s, gamepad, err := readScript(strings.NewReader(text))
		require.NoError(t, err)
		assert.False(t, gamepad)
		var held []int
		for frame := range 13 {
			held = append(held, s.at(frame)[0])
		}
		assert.Equal(t, []int{0, 0, 8, 8, 8, 24, 24, 24, 24, 24, 0, 0, 8}, held)
	}
}

func TestBadInputFilesNameTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"":                     "no inputs",
		"0 32":                 "0 to 31",
		"0 1 2":                "7 (gamepad)",
		"0 1\n1 0 0 0 0 0 0 0": "line 2",
		"5 1\n4 0":             "in order",
		"0 0 200 0 0 0 0 0":    "-128 to 127",
	} {
		_, _, err := readScript(strings.NewReader(text))
		assert.ErrorContains(t, err, cause, text)
	}

	keysFile, padFile := filepath.Join(t.TempDir(), "keys.txt"), filepath.Join(t.TempDir(), "pad.txt")
	require.NoError(t, os.WriteFile(keysFile, []byte("0 1\n"), 0o600))
	require.NoError(t, os.WriteFile(padFile, []byte("0 256 -80 80 0 0 0 140\n"), 0o600))
	_, err := LoadInputs(keysFile + ", " + padFile)
	assert.ErrorContains(t, err, "cannot share")
}
