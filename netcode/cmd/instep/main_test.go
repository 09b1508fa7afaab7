//go:build !js

package main

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMistakesAreExplained(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for _, c := range []struct {
		args           []string
		status         int
		stdout, stderr string
	}{
		{args: nil, status: 2, stderr: "instep go build"},
		{args: []string{"-h"}, status: 0, stdout: "instep go build"},
		{args: []string{"build"}, status: 2, stderr: `unknown command "build"`},
		{args: []string{"go", "build"}, status: 1, stderr: "install Go"},
		{args: []string{"dev", "-h"}, status: 0, stdout: "-players"},
		{args: []string{"dev", ".", "-room", "{room}"}, status: 2, stderr: "[-- ARGS]"},
		{args: []string{"dev", ".", "-players", "0"}, status: 2, stderr: "from 1 to 16"},
		{args: []string{"dev", "./nowhere"}, status: 1, stderr: "there is no folder ./nowhere"},
		{args: []string{"dev", "-port", "70000"}, status: 1, stderr: "a free port"},
		{args: []string{"web", "."}, status: 2, stderr: "GAME FOLDER"},
		{args: []string{"web", ".", "site"}, status: 1, stderr: "install Go"},
		{args: []string{"web", ".", "site", "-server", "example.com"}, status: 2, stderr: "-- -room {room}"},
		{args: []string{"web", ".", "site", "-server", "ftp://example.com", "--", "{room}"}, status: 1, stderr: "-server: "},
		{args: []string{"inspect"}, status: 2, stderr: "[-json] FILE"},
		{args: []string{"inspect", "a", "b"}, status: 2, stderr: `"b" is more`},
		{args: []string{"inspect", "main.go", "-json"}, status: 1, stderr: "main.go: this is not a replay"},
		{args: []string{"inspect", "../../../wire/testdata/v2.wire"}, status: 0, stdout: "format 2"},
	} {
		var stdout, stderr bytes.Buffer
		assert.Equal(t, c.status, run(t.Context(), c.args, &stdout, &stderr), c.args)
		assert.Contains(t, stdout.String(), c.stdout)
		assert.Contains(t, stderr.String(), c.stderr)
	}
}
