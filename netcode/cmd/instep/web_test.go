//go:build !js

package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/netcode/cmd/instep/internal/dev"
)

// hook is the name by which a game finds the controls of instep dev.
const hook = "instepPanel"

func TestAServerIsNamedAsPeopleTypeIt(t *testing.T) {
	for typed, want := range map[string]string{
		"wss://example.com":            "wss://example.com/",
		" wss://example.com/rooms/ ":   "wss://example.com/rooms/",
		"wss://example.com/?region=eu": "wss://example.com/?region=eu",
		"example.com":                  "wss://example.com/",
	} {
		server, err := serverURL(typed)
		require.NoError(t, err)
		assert.Equal(t, want, server)
	}
}

func TestOnlyTheDevTagCompilesTheControlsIn(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the go command")
	}
	hasHook := func(goos, goarch, tags string) bool {
		list := exec.Command("go", "list", "-tags", tags, "-f", `{{join .GoFiles " "}}`, "../..")
		list.Env = append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch)
		names, err := list.Output()
		require.NoError(t, err)
		for name := range strings.FieldsSeq(string(names)) {
			source, err := os.ReadFile("../../" + name)
			require.NoError(t, err)
			if bytes.Contains(source, []byte(hook)) {
				return true
			}
		}
		return false
	}
	assert.True(t, hasHook("js", "wasm", dev.Tag))
	assert.False(t, hasHook("js", "wasm", ""))
	assert.False(t, hasHook("linux", "amd64", ""))
}

func TestWebWritesAGameWithoutTheControls(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds for the browser")
	}
	folder := filepath.Join(t.TempDir(), "new", "site")
	args := []string{"web", "-server", "wss://example.com", "./testdata/game", folder, "--", "-room={room}"}
	require.Zero(t, run(t.Context(), args, io.Discard, t.Output()))
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(folder, name))
		require.NoError(t, err)
		return data
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(read("game.wasm.gzip")))
	require.NoError(t, err)
	wasm, err := io.ReadAll(unpacker)
	require.NoError(t, err)
	assert.True(t, bytes.Contains(wasm, []byte("sessionStorage")), "the names that netcode uses can be found in the game")
	for _, file := range [][]byte{wasm, read("index.html"), read("wasm_exec.js")} {
		assert.False(t, bytes.Contains(file, []byte(hook)))
	}
	assert.Contains(t, string(read("index.html")), `content="wss://example.com/"`)
	assert.Contains(t, string(read("index.html")), `["-room={room}"]`)
}
