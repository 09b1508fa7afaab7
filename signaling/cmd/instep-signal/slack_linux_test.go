package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestStartsOverOnceWithRelaxedTimers(t *testing.T) {
	if os.Getenv("RELAX") != "" {
		name, _ := os.ReadFile("/proc/self/comm")
		fmt.Printf("%d %v %q %s", os.Getpid(), currentSlack(), os.Args[2:], name)
		relaxTimers()
		return
	}
	runtime.LockOSThread() // the child takes this thread's slack, and the thread ends with the test
	require.NoError(t, unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(50*time.Microsecond), 0, 0, 0))
	self, err := os.Executable()
	require.NoError(t, err)
	link := filepath.Join(t.TempDir(), "linked")
	require.NoError(t, os.Symlink(self, link))

	for startedAs, slacks := range map[string][]string{link: {"50µs", "1ms"}, "/bin/false": {"50µs"}, "no such command": {"50µs"}} {
		child := exec.CommandContext(t.Context(), link, "-test.run="+t.Name(), "two words")
		child.Args[0], child.Env = startedAs, append(os.Environ(), "RELAX=1")
		out, err := child.Output()
		require.NoError(t, err, startedAs)
		var want string
		for _, slack := range slacks {
			want += fmt.Sprintf("%d %s [\"two words\"] linked\n", child.Process.Pid, slack)
		}
		starts, _, _ := strings.Cut(string(out), "PASS")
		assert.Equal(t, want, starts, startedAs)
	}
}
