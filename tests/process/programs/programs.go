// Package programs builds Instep's commands and runs them as a user would, for
// the tests that need real processes.
package programs

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Patience is how long anything may take, on however loaded a machine.
const Patience = 90 * time.Second

const top = "../.."

// Build compiles the command in a folder such as "demo", and returns its path.
// The test must be two folders below the top of the project.
func Build(t *testing.T, command string) string {
	// Walking the sources makes go test forget a cached result when one of them changes.
	require.NoError(t, filepath.WalkDir(top, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	}))
	binary := filepath.Join(t.TempDir(), path.Base(command))
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	build := exec.Command("go", "build", "-o", binary, ".")
	build.Dir = filepath.Join(top, command) // so that its own module's requirements apply
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}

// RunTogether runs subtests all at once, however few the processors. Matches mostly wait.
func RunTogether(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

// A Process is a running command, which is killed when the test ends.
type Process struct {
	t        *testing.T
	cmd      *exec.Cmd
	out, log buffer
	exited   chan struct{}
}

type buffer struct {
	mu   sync.Mutex
	text []byte
}

func (b *buffer) Write(text []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text = append(b.text, text...)
	return len(text), nil
}

func (b *buffer) bytes() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text
}

// Start runs a command. If the test fails, it shows what the command logged.
func Start(t *testing.T, command ...string) *Process {
	p := &Process{t: t, cmd: exec.Command(command[0], command[1:]...), exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = &p.out, &p.log
	p.cmd.WaitDelay = time.Second // its children may hold the pipes open
	require.NoError(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // Results reads the exit status
		close(p.exited)
	}()
	t.Cleanup(func() {
		if p.Kill(); t.Failed() {
			t.Logf("%v:\n%s%s", command, p.log.bytes(), p.out.bytes())
		}
	})
	return p
}

// Kill ends the process as kill -9 does.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have exited
	<-p.exited
}

// Log returns what the process has logged so far.
func (p *Process) Log() string { return string(p.log.bytes()) }

// Await waits for the log to match a pattern, and returns the last group of the match.
func (p *Process) Await(pattern string) string {
	p.t.Helper()
	expression := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(Patience); ; time.Sleep(10 * time.Millisecond) {
		select {
		case <-p.exited:
			deadline = time.Time{}
		default:
		}
		if groups := expression.FindSubmatch(p.log.bytes()); groups != nil {
			return string(groups[len(groups)-1])
		}
		require.True(p.t, time.Now().Before(deadline), "%v did not log %q", p.cmd.Args, pattern)
	}
}

// Result is a line of "demo bots -json".
type Result struct {
	Seat, Frame    int
	Checksum, Path string
}

// Results waits for "demo bots -json" to succeed, and returns its lines.
func (p *Process) Results() (results []Result) {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		require.FailNow(p.t, "still running", "%v", p.cmd.Args)
	}
	require.True(p.t, p.cmd.ProcessState.Success(), "%v: %v", p.cmd.Args, p.cmd.ProcessState)
	for line := range bytes.Lines(p.out.bytes()) {
		var result Result
		require.NoError(p.t, json.Unmarshal(line, &result), "%s", line)
		results = append(results, result)
	}
	return results
}

// Agree requires that the bots reach that frame by that path, in those seats, with one checksum.
func Agree(t *testing.T, frame int, path string, seats []int, bots ...*Process) {
	t.Helper()
	var results, want []Result
	for _, bot := range bots {
		results = append(results, bot.Results()...)
	}
	require.NotEmpty(t, results)
	require.NotEmpty(t, results[0].Checksum)
	for _, seat := range seats {
		want = append(want, Result{seat, frame, results[0].Checksum, path})
	}
	assert.ElementsMatch(t, want, results)
}
