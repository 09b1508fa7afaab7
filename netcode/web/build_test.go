//go:build !js

package web

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThePageKeepsTextAsText(t *testing.T) {
	const attack = `"</script><img src=x>`
	page, err := Page{Title: attack, Server: attack, Args: []string{attack}}.render()
	require.NoError(t, err)
	assert.NotContains(t, string(page), "<img")
	assert.Equal(t, 4, strings.Count(string(page), "img src"))
}

func TestBuildSaysWhyItFails(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds for the browser")
	}
	build := func(ctx context.Context, source string) error {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module game\n"), 0o644))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "game.go"), []byte(source), 0o644))
		_, err := Build(ctx, Game{Dir: dir})
		return err
	}
	assert.ErrorContains(t, build(t.Context(), "package main\nfunc main() { jump() }"), "game.go:2:15: undefined: jump")
	assert.ErrorContains(t, build(t.Context(), "package rules"), "main package")

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, build(cancelled, "package main\nfunc main() {}"), context.Canceled)
}

func TestBuildsUseTheOverlayForExactFloats(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the go command")
	}
	flags, err := Game{}.runGo(t.Context(), "env", "GOFLAGS")
	require.NoError(t, err)
	assert.Contains(t, flags, "-overlay=")
}
