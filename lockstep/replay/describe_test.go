package replay_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/lockstep/replay"
)

func asJSON(t *testing.T, v any) string {
	text, err := json.Marshal(v)
	require.NoError(t, err)
	return string(text)
}

func TestDescribeAgreesWithPlaying(t *testing.T) {
	for _, name := range []string{"market-v2.replay", "market-late-v2.replay"} {
		info, err := replay.Describe(kept(t, name))
		require.NoError(t, err)
		p, err := replay.Open(kept(t, name), &Market{}, marketConfig)
		require.NoError(t, err)
		assert.Equal(t, p.Frames(), info.Frames)
		assert.Equal(t, time.Duration(p.Frames())*time.Second/20, info.Duration().Round(time.Millisecond))
		assert.Equal(t, "market", info.Game)
		assert.JSONEq(t, `{"Prices": {"Rope": 0, "Shop": "corner"}}`, asJSON(t, info.Settings))

		require.Len(t, info.Players, 3)
		for i, name := range []string{"Ann", "Bob", "Cyd"} {
			assert.Equal(t, name, info.Players[i].Name)
			assert.JSONEq(t, `{"Hat": {"Colour": "red"}}`, asJSON(t, info.Players[i].Details))
		}

		require.Len(t, info.Rounds, 2)
		first, second := info.Rounds[0], info.Rounds[1]
		assert.JSONEq(t, `{"Closing": {"Richest": 2}}`, asJSON(t, first.Result))
		assert.Equal(t, replay.Round{Number: 2, From: second.From, To: info.Frames}, second)
		for frame, want := range map[int]lockstep.Phase{
			first.To - 1: lockstep.Running, first.To: lockstep.Over, second.From - 1: lockstep.Over, second.From: lockstep.Running,
		} {
			require.NoError(t, p.Seek(frame))
			assert.Equal(t, want, p.Status().Phase, "frame %d", frame)
		}
	}
}

func TestAFileOfVersion1HasASummaryAndNoEntries(t *testing.T) {
	file := kept(t, "market-v1.replay")
	info, err := replay.Describe(file)
	require.NoError(t, err)
	assert.Equal(t, []any{1, "market", 869, "Ann"}, []any{info.Format, info.Game, info.Frames, info.Players[0].Name})
	var errs []error
	for _, err := range replay.Entries(file) {
		errs = append(errs, err)
	}
	assert.Equal(t, []error{replay.ErrNoSchema}, errs)
}

func TestTheRoundsOfVersion1ClaimOnlyWhatPlayingShows(t *testing.T) {
	for _, name := range []string{"market-v1.replay", "market-late-v1.replay"} {
		info, err := replay.Describe(kept(t, name))
		require.NoError(t, err)
		p, err := replay.Open(kept(t, name), &Market{}, marketConfig)
		require.NoError(t, err)
		require.NotEmpty(t, info.Rounds)
		for _, round := range info.Rounds {
			assert.True(t, round.EndUnknown)
			for _, frame := range []int{round.From, round.To} {
				require.NoError(t, p.Seek(frame))
				assert.Equal(t, []any{round.Number, lockstep.Running}, []any{p.Status().Round, p.Status().Phase}, "%s, frame %d", name, frame)
			}
		}
	}
}

func TestEntriesHoldTheWholeMatch(t *testing.T) {
	var story []string
	byKind, frame := map[string][]any{}, 0
	for e, err := range replay.Entries(kept(t, "v2.replay")) {
		require.NoError(t, err)
		require.GreaterOrEqual(t, e.Frame, frame)
		frame = e.Frame
		byKind[e.Kind] = append(byKind[e.Kind], e.Value)
		if e.Kind != "input" && e.Kind != "state" && e.Kind != "suspended" && e.Kind != "returned" && e.Kind != "left" {
			story = append(story, e.Kind)
		}
	}
	assert.Equal(t, []string{"joined", "joined", "start", "command", "joined", "reset", "command", "end", "start"}, story)
	assert.JSONEq(t, `[{"Say": {"Text": "hello"}}, {"Stop": {}}]`, asJSON(t, byKind["command"]))
	assert.Greater(t, len(byKind["input"]), 300)
	assert.Contains(t, byKind["input"][0], "Kick")
	assert.Equal(t, map[string]any{"Frame": int64(1800), "Mix": seen(t, open(t, kept(t, "v2.replay")), 1800).Mix}, byKind["state"][1])

	for range replay.Entries(kept(t, "v2.replay")) {
		break // The sequence must stop when it is told to.
	}
}

func TestKeyframesComeAsOftenAsAskedAndRepeatNoSettings(t *testing.T) {
	noise := make([]byte, 400)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	settings := Say{fmt.Sprintf("%x", noise)}
	for interval, want := range map[time.Duration]int{0: 2, 2 * time.Second: 18, -1: 1, 1 << 62: 1} {
		tab, file := newTable(t, netsim.LAN), new(bytes.Buffer)
		recorder := replay.NewRecorder(file)
		recorder.SetKeyframeInterval(interval)
		first := tab.add(&Tally{}, func(cfg *lockstep.Config) { cfg.Recorder, cfg.Settings = recorder, settings })
		tab.add(&Tally{}, nil)
		tab.Run(35 * time.Second)
		tab.finish(first)

		states := 0
		for e, err := range replay.Entries(file.Bytes()) {
			require.NoError(t, err)
			if e.Kind == "state" {
				states++
			}
		}
		assert.Equal(t, want, states, interval)
		assert.Less(t, file.Len(), 2300+150*states, interval)
		p := open(t, file.Bytes())
		require.NoError(t, p.Verify())
		require.NoError(t, p.Seek(2000))
		assert.Equal(t, settings, p.Status().Settings)
	}
}
