//go:build !js

package exact

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests compile no standard library. tests/portable/run tries the whole recipe.

func TestParseCommandLine(t *testing.T) {
	for _, c := range []struct{ given, kept, dir, overlay string }{
		{given: "build -o game .", kept: "build -o game ."},
		{given: "build -overlay o.json -v .", kept: "build -v .", overlay: "o.json"},
		{given: "test ./... --overlay=o.json", kept: "test ./...", overlay: "o.json"},
		{given: "test . -args -overlay=x -C y", kept: "test . -args -overlay=x -C y"},
		{given: "run -tags a -overlay=o.json . -overlay=x -C y", kept: "run -tags a . -overlay=x -C y", overlay: "o.json"},
		{given: "tool stepvet -overlay x", kept: "tool stepvet -overlay x"},
		{given: "-C game run . -C y", kept: "-C game run . -C y", dir: "game"},
		{given: "build -C=game", kept: "build -C=game", dir: "game"},
		{given: "build -overlay", kept: "build -overlay"},
	} {
		want := commandLine{args: strings.Fields(c.kept), dir: c.dir, overlay: c.overlay}
		assert.Equal(t, want, parseCommandLine(strings.Fields(c.given)), c.given)
	}
}

func TestOverlayPath(t *testing.T) {
	assert.Empty(t, commandLine{}.overlayPath("-trimpath"))
	assert.Equal(t, "my o.json", commandLine{}.overlayPath(`-overlay=first "-overlay=my o.json" -v`))
	assert.Equal(t, filepath.Join("game", "o.json"), commandLine{dir: "game", overlay: "o.json"}.overlayPath("-overlay=other"))
}

func TestTheOverlayFlagSurvivesASpace(t *testing.T) {
	ours := overlay{Replace: map[string]string{"a.go": "b.go"}}
	flag, err := ours.flag(filepath.Join(t.TempDir(), "My Caches"))
	require.NoError(t, err)
	read, err := readOverlay(commandLine{}.overlayPath(flag))
	require.NoError(t, err)
	assert.Equal(t, ours, read)
}

func TestWithoutFusion(t *testing.T) {
	assert.Equal(t, "fmahash=qn", withoutFusion(""))
	assert.Equal(t, "fmahash=qn", withoutFusion("fmahash=qn"))
	assert.Equal(t, "fmahash=qn,unknown=1", withoutFusion("unknown=1,fmahash=y"))
}

func writeFolder(t *testing.T, dir string, files map[string]string) string {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	require.NoError(t, os.CopyFS(dir, tree))
	return dir
}

func TestOverlayMath(t *testing.T) {
	root := writeFolder(t, t.TempDir(), map[string]string{
		"src/math/asm.go":        "const haveArchExp = true\nconst haveArchFloor = true\n",
		"src/math/noasm.go":      "const haveArchExp = false\n",
		"src/math/exp_arm64.s":   "TEXT ·archExp(SB),$0\nTEXT ·archFloor(SB),$0\n",
		"src/math/sin_amd64.s":   "TEXT ·Sin(SB),$0\n",
		"src/math/cos_s390x.s":   "TEXT ·cosAsm(SB),$0\n",
		"src/math/big/a_amd64.s": "TEXT ·addVV(SB),$0\n",
	})
	math, err := overlayMath(root, t.TempDir())
	require.NoError(t, err)
	require.Len(t, math.Replace, 1)
	edited, err := os.ReadFile(math.Replace[filepath.Join(root, "src", "math", "asm.go")])
	require.NoError(t, err)
	assert.Equal(t, "const haveArchExp = false\nconst haveArchFloor = true\n", string(edited))
	assert.Equal(t, []string{"Sin"}, math.missed)

	cache := t.TempDir()
	for range 2 {
		err = checkOnce(&toolchain{GOVERSION: "go9"}, math, cache, io.Discard)
		assert.ErrorIs(t, err, ErrToolchain)
		assert.ErrorContains(t, err, "go9 cannot build with exact floats: package math has assembly that cannot be switched off: Sin")
	}
}

func TestTheCheckSeesARecipeThatFails(t *testing.T) {
	tools, err := findToolchain("", io.Discard)
	require.NoError(t, err)
	with := func(settings string) checker { return checker{tools: tools, work: t.TempDir(), settings: settings} }

	assert.NoError(t, with(noFusion).checkFusion())
	assert.ErrorContains(t, with("withdrawn=1").checkFusion(), "still fuses", "the compiler ignores a setting that it does not know")
	if runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64" {
		_, err = with("").checkResults()
		assert.ErrorContains(t, err, "gives other bits")
	}
}

func TestADownloadedToolchainIsCopied(t *testing.T) {
	modules, cache := t.TempDir(), t.TempDir()
	downloaded := writeFolder(t, filepath.Join(modules, "golang.org", "toolchain@v1"), map[string]string{"VERSION": "go9"})
	var commands sync.WaitGroup
	for range 4 {
		commands.Go(func() {
			tools := toolchain{GOROOT: downloaded, GOMODCACHE: modules}
			assert.NoError(t, tools.leaveModuleCache(cache, io.Discard))
			assert.Equal(t, filepath.Join(cache, "toolchain@v1"), tools.GOROOT)
			assert.FileExists(t, filepath.Join(tools.GOROOT, "VERSION"))
		})
	}
	commands.Wait()

	installed := toolchain{GOROOT: modules + "-beside", GOMODCACHE: modules}
	require.NoError(t, installed.leaveModuleCache(cache, io.Discard))
	assert.Equal(t, modules+"-beside", installed.GOROOT)
}

func TestAFailedCreationLeavesNothing(t *testing.T) {
	cache, failure := t.TempDir(), errors.New("the disk is full")
	assert.ErrorIs(t, createOnce(filepath.Join(cache, "half"), func(path string) error {
		return errors.Join(os.WriteFile(path, nil, 0o666), failure)
	}), failure)
	left, err := os.ReadDir(cache)
	require.NoError(t, err)
	assert.Empty(t, left)
}
