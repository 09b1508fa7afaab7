package stepvet_test

import (
	"fmt"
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
	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/analysistest"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"

	"github.com/instep-netcode/instep/lockstep/stepvet"
)

// setFlags gives the analyzer these flags, and no others.
func setFlags(t *testing.T, flags ...string) {
	require.NoError(t, stepvet.Analyzer.Flags.Parse(append([]string{"-each=false", "-exact=false", "-skip="}, flags...)))
}

func TestReportsBrokenCodeOnly(t *testing.T) {
	if testing.Short() {
		t.Skip("it analyses the standard library too")
	}
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	setFlags(t, "-each")
	const testdata = "./lockstep/stepvet/testdata/"
	analysistest.Run(t, root, stepvet.Analyzer, testdata+"broken", testdata+"sound", testdata+"comments")
}

func TestAGameWithALibraryInAnotherModule(t *testing.T) {
	if testing.Short() {
		t.Skip("it loads two modules and their imports")
	}
	env := append(os.Environ(), "GOWORK="+filepath.Join(t.TempDir(), "go.work"))
	join := exec.Command("go", "work", "init", "../..", "testdata/physics")
	join.Env = env
	out, err := join.CombinedOutput()
	require.NoError(t, err, "%s", out)
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadAllSyntax | packages.NeedModule, Env: env}, "./testdata/game/...")
	require.NoError(t, err)

	var messages string
	causes := func(flags ...string) (found []string) {
		setFlags(t, flags...)
		graph, err := checker.Analyze([]*analysis.Analyzer{stepvet.Analyzer}, loaded, nil)
		require.NoError(t, err)
		for _, action := range graph.Roots {
			require.NoError(t, action.Err)
			for _, d := range action.Diagnostics {
				at := action.Package.Fset.Position(d.Pos)
				found = append(found, fmt.Sprintf("%s:%d %s", filepath.Base(at.Filename), at.Line, d.Category))
				messages += d.Message + "\n"
			}
		}
		return found
	}

	// The game's own Step reaches the pin. The spring is reported where the launcher adds it.
	const pin, spring = "game.go:13 clock", "main.go:11 randomness"
	assert.ElementsMatch(t, []string{pin, spring, "game.go:13 fused float", "game.go:13 inexact math"}, causes())
	assert.Contains(t, messages, "\n\tand 2 more in example.com/physics:\n\t\tuses time.Now: physics.go:36\n\t\tuses time.Sleep: physics.go:37\n")
	assert.ElementsMatch(t, []string{pin, spring}, causes("-exact"))
	assert.ElementsMatch(t, []string{pin, pin, pin, spring}, causes("-exact", "-each"))
	assert.ElementsMatch(t, []string{spring, "game.go:13 inexact math"}, causes("-skip=Clock, fused-float"))
	assert.ErrorContains(t, stepvet.Analyzer.Flags.Set("skip", "clocks"), `no cause is called "clocks"; the causes are: map order, clock,`)
}

func TestCommand(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the command")
	}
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

		out, _ := exec.Command(tool, "-each", "-exact=false", "-also", `fusion\.[A-Z]\w+$`, "./testdata/fusion").CombinedOutput()
		reported := map[string]bool{}
		for _, found := range regexp.MustCompile(`fused float: .* \(fusion\.(\w+)`).FindAllSubmatch(out, -1) {
			reported[string(found[1])] = true
		}
		assert.Equal(t, slices.Sorted(maps.Keys(fused)), slices.Sorted(maps.Keys(reported)))
	})
}
