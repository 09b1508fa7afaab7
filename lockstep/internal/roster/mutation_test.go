package roster

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Each safety rule is taken out in turn, and the tests of this package must then fail.
func TestRemovingAnySafetyRuleFailsATest(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the package again for each rule")
	}
	for name, m := range map[string]struct{ file, right, wrong string }{
		"half is a majority":                 {"proposal.go", "Len() > voters.Len()", "Len() >= voters.Len()"},
		"every replaced member is excused":   {"pending.go", "case !excused && p.isReplaced", "case (!excused || true) && p.isReplaced"},
		"a goodbye's vote is ignored":        {"proposal.go", "consider(g.vote)", "_ = g"},
		"a promise's vote is ignored":        {"proposal.go", "consider(p.promises[id].Vote)", "_ = id"},
		"the cut is the least held":          {"proposal.go", "cut = max(cut, promise.Tails[i].To)", "cut = least"},
		"a leaver's own promise is ignored":  {"proposal.go", "cut = max(cut, own.Tails[i].To)", "_ = own"},
		"a majority of stayers may cut":      {"proposal.go", "return nil, false", "continue"},
		"objections are ignored":             {"proposal.go", "promise == nil || promise.Objects", "promise == nil"},
		"newcomers start at any frame":       {"proposal.go", "frame = max(frame, promise.Horizon)", "frame = v.horizon()"},
		"a newcomer's log may begin late":    {"pending.go", " && a.First <= common", ""},
		"a lower ballot is accepted":         {"node.go", "number < n.promised || number == 0", "number == 0"},
		"a frozen member confirms":           {"node.go", "if !n.Frozen() {\n\t\tn.confirmed", "{\n\t\tn.confirmed"},
		"the voters of a ballot shrink":      {"node.go", "isMajority(p.accepted, p.voters)", "isMajority(p.accepted, n.pending.voters(&n.view))"},
		"a stranger's decision is believed":  {"node.go", "case !n.believes(from, &change.Next):", "case false:"},
		"a stranger is told the last change": {"node.go", "if !n.Roster.Knows(peer) {", "if false {"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			original, err := filepath.Abs(m.file)
			require.NoError(t, err)
			source, err := os.ReadFile(original)
			require.NoError(t, err)
			require.Equal(t, 1, strings.Count(string(source), m.right), "the rule has moved: update this test")

			mutant, overlay := filepath.Join(t.TempDir(), m.file), filepath.Join(t.TempDir(), "overlay.json")
			require.NoError(t, os.WriteFile(mutant, []byte(strings.Replace(string(source), m.right, m.wrong, 1)), 0o600))
			mapping, err := json.Marshal(map[string]map[string]string{"Replace": {original: mutant}})
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(overlay, mapping, 0o600))

			output, err := exec.Command("go", "test", "-overlay", overlay, "-vet=off", "-short", ".").CombinedOutput()
			require.Error(t, err, "the tests pass without the rule")
			require.Contains(t, string(output), "--- FAIL", "the mutant must build")
		})
	}
}
