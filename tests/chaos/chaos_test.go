package chaos

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestQuickSet(t *testing.T) {
	tally, violations := Sweep(1, 400, runtime.GOMAXPROCS(0))
	for _, v := range violations {
		t.Errorf("%v\nreplay: go run ./tests/bench chaos -from %d -v", v, v.Seed)
	}
	for _, f := range faults[narrow]() {
		assert.Positive(t, tally["fault: "+f.name], f.name)
	}
	for _, outcome := range []string{"resets", "ambushes sprung", "ends", "yields", "events confirmed", "commands lost", "frames compared", "players at the end",
		"guests at the end", "lobby choices", "couch players come", "couch players gone", "seats opened", "saves", "resumed states compared"} {
		assert.Positive(t, tally[outcome], outcome)
	}
}

// Each of these tells a story that fewer than one seed in 5,000 does.
func TestRareStories(t *testing.T) {
	for story, seed := range map[string]uint64{
		"the last to answer gives up its feed just in time":        160,
		"slow machines wake far behind the match":                  38695,
		"the first feed from the better match fails":               44596,
		"jitter passes for a queue in a feed":                      30840,
		"a guest's commands are lost on the third side of a split": 60504,
		"a gateway forgets a frozen guest's actions":               104641,
		"a couch player joins as the round is predicted to start":  143442,
		"a slow machine gains on the match too slowly":             178335,
		"a member is promoted in its sleep":                        222971,
		"each side ranks the other higher":                         223233,
		"a side is only just behind an unrelated match":            368504,
	} {
		_, violation := Run(seed, nil)
		assert.Nil(t, violation, story)
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := range uint64(20) {
		var first, second strings.Builder
		traced, _ := Run(seed, &first)
		_, _ = Run(seed, &second)
		require.Equal(t, first.String(), second.String(), "seed %d", seed)
		silent, _ := Run(seed, nil)
		require.Equal(t, traced, silent, "seed %d: tracing must not change the run", seed)
	}
}

// The engine is built again with a leaver's stream cut at the least that a stayer holds, not the most.
func TestABrokenCutRuleIsCaught(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the engine again")
	}
	const right, wrong = "cut = max(cut, promise.Tails[i].To)", "cut = least"
	original, err := filepath.Abs("../../lockstep/internal/roster/proposal.go")
	require.NoError(t, err)
	source, err := os.ReadFile(original)
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(source), right), "the cut rule has moved: update this test")

	mutant, overlay := filepath.Join(t.TempDir(), "proposal.go"), filepath.Join(t.TempDir(), "overlay.json")
	require.NoError(t, os.WriteFile(mutant, []byte(strings.Replace(string(source), right, wrong, 1)), 0o600))
	mapping, err := json.Marshal(map[string]map[string]string{"Replace": {original: mutant}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(overlay, mapping, 0o600))

	output, err := exec.Command("go", "test", "-overlay", overlay, "-vet=off", "-run", "^TestQuickSet$", ".").CombinedOutput()
	require.Error(t, err, "the quick set passed with a broken cut rule")
	require.Contains(t, string(output), "replay: go run", "it must fail for a violation")
}
