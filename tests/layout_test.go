// Package tests holds what crosses packages.
package tests

import (
	"go/build"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/instep-netcode/instep/"

// parts gives each part of the project the other parts that it may import. A
// folder belongs to the longest part that holds it.
var parts = map[string][]string{
	"wire":                  {},
	"lockstep/fixed":        {},
	"lockstep/netsim":       {},
	"lockstep":              {"wire"},
	"lockstep/replay":       engine,
	"lockstep/locksteptest": engine,
	"lockstep/cmd":          engine,
	"signaling":             {},
	"signaling/server":      {"signaling"},
	"signaling/cmd":         {"signaling", "signaling/server"},
	"netcode/rtc":           {},
	"netcode":               append([]string{"signaling", "netcode/rtc"}, engine...),
	"netcode/lan":           {"lockstep", "netcode", "signaling", "signaling/server"},
	"netcode/web":           {"netcode"},
	"netcode/cmd":           append([]string{"signaling", "signaling/server", "netcode", "netcode/web"}, engine...),
	"demo":                  append([]string{"netcode/web", "signaling", "signaling/server", "netcode", "netcode/lan", "netcode/rtc"}, engine...),
}

var engine = []string{"wire", "lockstep", "lockstep/fixed", "lockstep/netsim", "lockstep/replay", "lockstep/locksteptest"}

func partOf(dir string) string {
	for ; dir != "."; dir = path.Dir(dir) {
		if _, ok := parts[dir]; ok {
			return dir
		}
	}
	return ""
}

type source struct {
	path    string
	imports []string
}

// sources lists the root module's Go files, for every platform and build tag.
func sources(t *testing.T) []source {
	var found []source
	root := os.DirFS("..")
	require.NoError(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.IsDir() {
			if _, err := fs.Stat(root, name+"/go.mod"); err == nil || entry.Name() == "testdata" || name[0] == '.' {
				return fs.SkipDir
			}
		}
		if path.Ext(name) != ".go" {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		s := source{path: name}
		for _, spec := range file.Imports {
			s.imports = append(s.imports, strings.Trim(spec.Path.Value, `"`))
		}
		found = append(found, s)
		return nil
	}))
	require.NotEmpty(t, found)
	return found
}

func (s source) isTest() bool {
	return strings.HasSuffix(s.path, "_test.go") || strings.HasPrefix(s.path, "tests/")
}

func TestPartsImportOnlyWhatTheyMay(t *testing.T) {
	for _, s := range slices.DeleteFunc(sources(t), source.isTest) {
		part := partOf(path.Dir(s.path))
		for _, imported := range s.imports {
			if dir, ours := strings.CutPrefix(imported, module); ours {
				allowed := part != "" && partOf(dir) == part || slices.Contains(parts[part], partOf(dir))
				assert.True(t, allowed, "%s may not import %s", s.path, dir)
			}
		}
	}
}

func TestTheEngineHasNoSocketsOrThreads(t *testing.T) {
	for _, s := range slices.DeleteFunc(sources(t), source.isTest) {
		if partOf(path.Dir(s.path)) == "lockstep" {
			for _, outside := range []string{"net", "os", "syscall", "context", "crypto/rand", "math/rand"} {
				assert.NotContains(t, s.imports, outside, s.path)
			}
		}
	}
}

func TestEbitenStaysBehindItsBuildTags(t *testing.T) {
	for _, s := range sources(t) {
		for _, imported := range s.imports {
			if strings.HasPrefix(imported, "github.com/hajimehoshi/ebiten") {
				plain, err := build.Default.MatchFile(path.Split("../" + s.path))
				require.NoError(t, err)
				assert.False(t, plain, "%s imports Ebiten, so it needs //go:build js || desktop", s.path)
			}
		}
	}
}

func TestTheRootModuleReplacesNothing(t *testing.T) {
	mod, err := os.ReadFile("../go.mod")
	require.NoError(t, err)
	assert.NotContains(t, string(mod), "=>")
}

func TestOnlyPackageLANBringsTheServerIntoAGame(t *testing.T) {
	for pkg, want := range map[string]bool{"netcode": false, "netcode/lan": true} {
		deps, err := exec.Command("go", "list", "-deps", module+pkg).Output()
		require.NoError(t, err)
		assert.Equal(t, want, strings.Contains(string(deps), module+"signaling/server"), pkg)
	}
}
