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
	} {
		var stdout, stderr bytes.Buffer
		assert.Equal(t, c.status, run(c.args, &stdout, &stderr), c.args)
		assert.Contains(t, stdout.String(), c.stdout)
		assert.Contains(t, stderr.String(), c.stderr)
	}
}
