package lockstep_test

import (
	"strings"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/stretchr/testify/require"
)

func TestABadConfigNamesItsCause(t *testing.T) {
	for cause, cfg := range map[string]lockstep.Config{
		"FrameRate":      {FrameRate: 1000},
		"Players":        {Players: 129},
		"Seats":          {Players: 3, Seats: 2},
		"Window":         {Window: -1},
		"Delay":          {Delay: lockstep.FixedDelay(-1)},
		"Game":           {Game: strings.Repeat("x", 200)},
		"KeepSeat":       {KeepSeat: -time.Millisecond},
		"StateBudget":    {StateBudget: -1},
		"Checksum()":     {Unsaved: true},
		"Settings":       {Settings: note{}},
		"Local[1]":       {Local: []lockstep.Player{{}, {Name: strings.Repeat("x", 200)}}},
		"may take 256":   {Messages: notes, Local: []lockstep.Player{{Details: note{strings.Repeat("x", 300)}}}},
		"StepBudget":     {StepBudget: -1},
		"SpectatorDelay": {Spectate: true, SpectatorDelay: -time.Millisecond},
	} {
		_, err := lockstep.New(&Rope{}, cfg)
		require.ErrorContains(t, err, cause)
	}
	_, err := lockstep.New((*Rope)(nil), lockstep.Config{})
	require.ErrorContains(t, err, "nil")
}

func TestABadInputCostsOnlyItsOwnTick(t *testing.T) {
	engine, err := lockstep.New(&counter{}, lockstep.Config{Create: true})
	require.NoError(t, err)
	_, err = engine.Update(0, stick{X: 1})
	require.NoError(t, err)
	for range 2 {
		_, err = engine.Update(engine.Deadline(), stick{X: 101})
		require.ErrorContains(t, err, "X")
	}
	_, err = engine.Update(engine.Deadline())
	require.ErrorContains(t, err, "0 inputs for 1")
	_, err = engine.Update(engine.Deadline(), stick{X: 2})
	require.NoError(t, err)

	_, state, _ := engine.View(0)
	require.EqualValues(t, (((1*31+1)*31+1)*31+1)*31+2, state.Sum)
}

func TestANameStaysOneLineOfText(t *testing.T) {
	engine, err := lockstep.New(&Rope{}, lockstep.Config{Create: true, Local: []lockstep.Player{{Name: "a\x1b[2J\nb\u202e\xff"}}})
	require.NoError(t, err)
	_, err = engine.Update(0, Pull{})
	require.NoError(t, err)
	require.Equal(t, "a [2J b \ufffd", engine.Status().Seats[0].Name)
}
