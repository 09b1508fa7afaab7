//go:build linux

// Package browser plays the demo in Chromium and Firefox, as a person would.
//
// The tests run in a network namespace of their own, so that nothing they send
// can leave the machine. They need chromium, firefox-esr and ip on the PATH, an
// X display such as xvfb-run's, and either root or unprivileged user namespaces.
package browser

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// demoVariable names the built demo, and tells a process that it is inside the namespace.
const demoVariable = "INSTEP_TEST_DEMO"

const lanIP = "10.9.0.1"

func TestMain(m *testing.M) {
	if os.Getenv(demoVariable) == "" {
		if err := runIsolated(); err != nil {
			log.Fatal(err)
		}
		return
	}
	if addresses, err := net.InterfaceAddrs(); err != nil || len(addresses) > 0 {
		log.Fatalf("this is not a new network namespace; unset %s", demoVariable)
	}
	// Chromium gathers no candidates without a route, so it gets one that leads nowhere.
	for _, command := range []string{
		"link set lo up", "link add lan type veth peer name nowhere", "addr add " + lanIP + "/24 dev lan",
		"link set lan up", "link set nowhere up", "route add default dev lan",
	} {
		if err := run(exec.Command("ip", strings.Fields(command)...)); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}

// runIsolated builds the demo while modules can still be fetched, and starts the tests again in a new namespace.
func runIsolated() error {
	dir, err := os.MkdirTemp("", "instep-browser-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	demo := filepath.Join(dir, "demo")
	fetch := exec.Command("go", "list", "-C", "../..", "-deps", "-f", `{{""}}`, "./demo")
	fetch.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm")
	tests := exec.Command(os.Args[0], os.Args[1:]...)
	tests.Env = append(os.Environ(), demoVariable+"="+demo)
	tests.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() != 0 {
		tests.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		tests.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		tests.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	for _, command := range []*exec.Cmd{exec.Command("go", "build", "-C", "../..", "-o", demo, "./demo"), fetch, tests} {
		if err := run(command); err != nil {
			return err
		}
	}
	return nil
}

func run(command *exec.Cmd) error {
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s: %w", command, err)
	}
	return nil
}

// process is a running demo command.
type process struct {
	*exec.Cmd
	t     testing.TB
	lines *bufio.Scanner
}

func demo(t testing.TB, args ...string) process {
	command := exec.CommandContext(t.Context(), os.Getenv(demoVariable), args...)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	var commentary bytes.Buffer
	command.Stderr = &commentary
	out, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		_ = command.Wait() // it has been killed, if it was still running
		if t.Failed() {
			t.Logf("demo %v:\n%s", args, &commentary)
		}
	})
	return process{command, t, bufio.NewScanner(out)}
}

func (p process) line() string {
	require.True(p.t, p.lines.Scan(), "the demo ended without printing")
	return p.lines.Text()
}

// serve starts the demo's server, and returns the URL that it prints.
func serve(t testing.TB, args ...string) string {
	return demo(t, append(args, "-open=false")...).line()
}

type botResult struct {
	Seat, Frame    int
	Checksum, Path string
}

func (p process) result() (r botResult) {
	require.NoError(p.t, json.Unmarshal([]byte(p.line()), &r))
	return r
}
