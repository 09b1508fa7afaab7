package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestStartsOverOnceWithRelaxedTimers(t *testing.T) {
	if os.Getenv("RELAX") != "" {
		fmt.Println(os.Getpid(), currentSlack(), os.Args[2:])
		relaxTimers()
		fmt.Println("serving")
		return
	}
	runtime.LockOSThread() // the child takes this thread's slack, and the thread ends with the test
	require.NoError(t, unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(50*time.Microsecond), 0, 0, 0))
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name(), "two words")
	child.Env = append(os.Environ(), "RELAX=1")
	out, err := child.Output()
	require.NoError(t, err)
	assert.Regexp(t, fmt.Sprintf(`^%[1]d 50µs \[two words]\n%[1]d 1ms \[two words]\nserving\n`, child.Process.Pid), string(out))
}
