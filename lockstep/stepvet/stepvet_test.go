package stepvet_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/instep-netcode/instep/lockstep/stepvet"
)

func TestReportsBrokenCodeOnly(t *testing.T) {
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	analysistest.Run(t, root, stepvet.Analyzer, "./lockstep/stepvet/testdata/broken", "./lockstep/stepvet/testdata/sound")
}

func TestCommand(t *testing.T) {
	tool := filepath.Join(t.TempDir(), "stepvet.exe")
	out, err := exec.Command("go", "build", "-o", tool, "../cmd/stepvet").CombinedOutput()
	require.NoError(t, err, "%s", out)

	t.Run("go vet follows calls through two packages", func(t *testing.T) {
		out, err := exec.Command("go", "vet", "-vettool="+tool, "./testdata/broken").CombinedOutput()
		assert.Error(t, err)
		assert.Contains(t, string(out), "broken.World.Step -> library.Seed -> inner.Stamp")

		out, err = exec.Command("go", "vet", "-vettool="+tool, "./testdata/sound").CombinedOutput()
		assert.NoError(t, err, "%s", out)
	})

	t.Run("reports what the compiler fuses", func(t *testing.T) {
		compile := exec.Command("go", "tool", "compile", "-S", "-p=fusion", "-o", filepath.Join(t.TempDir(), "o"), "testdata/fusion/fusion.go")
		compile.Env = append(os.Environ(), "GOOS=linux", "GOARCH=arm64")
		assembly, err := compile.Output()
		require.NoError(t, err)
		fused := map[string]bool{}
		for _, function := range strings.Split("\n"+string(assembly), "\nfusion.") {
			name := regexp.MustCompile(`^[A-Z]\w+ `).FindString(function)
			if name != "" && regexp.MustCompile(`\tFN?M(ADD|SUB)`).MatchString(function) {
				fused[strings.TrimSpace(name)] = true
			}
		}
		require.NotEmpty(t, fused)

		out, _ := exec.Command(tool, "-also", `fusion\.[A-Z]\w+$`, "./testdata/fusion").CombinedOutput()
		reported := map[string]bool{}
		for _, found := range regexp.MustCompile(`fused float: .* \(fusion\.(\w+)`).FindAllSubmatch(out, -1) {
			reported[string(found[1])] = true
		}
		assert.Equal(t, slices.Sorted(maps.Keys(fused)), slices.Sorted(maps.Keys(reported)))
	})
}
