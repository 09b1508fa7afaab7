//go:build !js && !desktop

package main

import (
	"bufio"
	"context"
	"io"
	"log"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBotsAgreeWithADedicatedHost(t *testing.T) {
	if testing.Short() {
		t.Skip("it plays in real time")
	}
	file := filepath.Join(t.TempDir(), "host.replay")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	printed, out := io.Pipe()
	defer printed.Close()
	ended := make(chan error, 1)
	go func() {
		ended <- command{out, log.New(io.Discard, "", 0)}.run(ctx, []string{"host", "-players", "3", "-frames", "120", "-record", file})
		out.Close()
	}()
	lines := make(chan string, 16)
	go func() {
		for scanner := bufio.NewScanner(printed); scanner.Scan(); {
			lines <- scanner.Text()
		}
		close(lines)
	}()

	room, ok := strings.CutPrefix(<-lines, "room ")
	require.True(t, ok)
	results, err := demo(t, "bots", "-n", "3", "-frames", "120", "-room", room)
	require.NoError(t, err)
	checksum, ok := strings.CutPrefix(<-lines, "host confirmed frame 120: ")
	require.True(t, ok)
	assert.Equal(t, 3, strings.Count(results, checksum), results)

	assert.Empty(t, ended, "the host outlasts its players")
	interrupt()
	require.NoError(t, <-ended)
	_, err = demo(t, "replay", "-verify", file)
	assert.NoError(t, err)
}
