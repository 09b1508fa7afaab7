package main

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// timerSlack is how late the kernel may end this process's sleeps. Each accept
// and close sets Go's monitor thread napping 20 µs at a time, and at Linux's
// default of 50 µs those naps take an eighth of a handshake's CPU. Packets
// still wake the server at once.
const timerSlack = time.Millisecond

// relaxTimers sets timerSlack. A thread takes its slack from its maker, and the
// monitor is made before main, so the process starts over, with the same id.
// If it cannot, the server only costs more.
func relaxTimers() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if currentSlack() >= timerSlack {
		return
	}
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(timerSlack), 0, 0, 0)
	self, found := commandPath()
	var files syscall.Rlimit
	// The slack may not have taken, as on a real-time thread. Starting over would then never end.
	if currentSlack() == timerSlack && found && syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) == nil {
		_ = syscall.Exec(self, os.Args, os.Environ())
		_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &files) // Exec lowers it, even if it fails
	}
}

// commandPath returns the path by which this program was started, which names
// the process. There is none if, say, it was handed to a loader.
func commandPath() (path string, found bool) {
	path, _ = exec.LookPath(os.Args[0])
	named, _ := os.Stat(path)
	running, _ := os.Stat("/proc/self/exe")
	return path, os.SameFile(named, running) // false if either is missing
}

func currentSlack() time.Duration {
	nanoseconds, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0) // zero if it fails
	return time.Duration(nanoseconds)
}
