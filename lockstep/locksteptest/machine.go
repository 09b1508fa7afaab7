package locksteptest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"
)

// A Machine is a kind of computer, for [AcrossMachines].
type Machine string

// Linux can run all of these, given Node.js and qemu-user. Other systems can run Wasm,
// and the processors that they support themselves.
const (
	AMD64   Machine = "amd64"
	AMD64v3 Machine = "amd64v3" // with the instructions that fuse a product and a sum
	I386    Machine = "386"
	ARM64   Machine = "arm64"
	Wasm    Machine = "wasm"
)

// A target says how to build for a machine, and which emulator runs it on Linux.
type target struct{ os, arch, level, qemu string }

var targets = map[Machine]target{
	AMD64:   {runtime.GOOS, "amd64", "v1", "qemu-x86_64"},
	AMD64v3: {runtime.GOOS, "amd64", "v3", "qemu-x86_64"},
	I386:    {runtime.GOOS, "386", "", "qemu-i386"},
	ARM64:   {runtime.GOOS, "arm64", "", "qemu-aarch64"},
	Wasm:    {"js", "wasm", "", ""},
}

// runTest builds the tests of the current directory in the folder work, and runs the
// test t on this machine, with one more environment variable.
func (m Machine) runTest(t *testing.T, work, variable string) (output []byte, err error) {
	ctx := t.Context()
	target, known := targets[m]
	if !known {
		return nil, fmt.Errorf("there is no machine %q", m)
	}
	launcher, err := target.launcher(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w; or give AcrossMachines a list of machines without %s", err, m)
	}
	binary := filepath.Join(work, "test.exe")
	build := exec.CommandContext(ctx, "go", "test", "-c", "-vet=off", "-tags="+buildTags(), "-o", binary)
	build.Env = append(os.Environ(), "GOOS="+target.os, "GOARCH="+target.arch, "GOAMD64="+target.level, "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building this package for %s, without cgo: %w\n%s", m, err, output)
	}

	words := slices.Concat(launcher, []string{binary, "-test.run=" + onlyTest(t.Name())})
	// A test that times out cannot stop its children, so this one is told when to stop itself.
	if deadline, ok := t.Deadline(); ok {
		words = append(words, "-test.timeout="+time.Until(deadline).String())
	}
	test := exec.CommandContext(ctx, words[0], words[1:]...)
	test.Env = []string{variable}
	// Go's wasm loader has little room for the environment.
	if m != Wasm {
		test.Env = append(os.Environ(), variable)
	}
	output, err = test.CombinedOutput()
	if err != nil {
		return output, fmt.Errorf("on %s: %w\n%s", m, err, bytes.TrimSpace(output))
	}
	return output, nil
}

// launcher returns the words that go before a program for this target, to run it here.
func (t target) launcher(ctx context.Context) ([]string, error) {
	switch {
	case t.arch == "wasm":
		return nodeLauncher(ctx)
	case t.arch == runtime.GOARCH, t.arch == "386" && runtime.GOARCH == "amd64", runtime.GOOS != "linux":
		return nil, nil
	}
	qemu, err := exec.LookPath(t.qemu)
	if err != nil {
		return nil, fmt.Errorf("%w: install qemu-user", err)
	}
	return []string{qemu}, nil
}

func nodeLauncher(ctx context.Context) ([]string, error) {
	node, err := exec.LookPath("node")
	if err != nil {
		return nil, fmt.Errorf("%w: install Node.js", err)
	}
	root, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("finding Go's wasm loader: %w", err)
	}
	loader := filepath.Join(string(bytes.TrimSpace(root)), "lib", "wasm", "wasm_exec_node.js")
	return []string{node, "--stack-size=8192", loader}, nil
}

// buildTags returns the tags with which the running test was built.
func buildTags() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "-tags" {
				return setting.Value
			}
		}
	}
	return ""
}

// onlyTest returns the pattern for -run that selects one subtest.
func onlyTest(name string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
}
