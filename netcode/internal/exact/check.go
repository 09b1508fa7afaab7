package exact

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// ErrToolchain means that the recipe does not work on this release of Go.
var ErrToolchain = errors.New("cannot build with exact floats")

//go:embed sample/main.go
var sample []byte

// checkOnce checks the recipe on a toolchain, and remembers a success.
func checkOnce(tools *toolchain, math mathOverlay, cache string, log io.Writer) error {
	overlayFlag, err := math.flag(cache)
	if err != nil {
		return err
	}
	key := fmt.Appendln(nil, tools.GOVERSION, overlayFlag, math.missed, noFusion, string(sample))
	record := cachePath(cache, key, "checked.txt")
	err = createOnce(record, func(path string) error {
		fmt.Fprintf(log, "instep: checking, once, that %s builds with exact floats\n", tools.GOVERSION)
		c := checker{tools: tools, work: filepath.Dir(path), settings: noFusion, overlayFlag: overlayFlag}
		changed, err := c.check(math.missed)
		if err != nil {
			// The cause is not wrapped, so that a check's exit status is not taken for the user's command's.
			return fmt.Errorf("%s %w: %s\nNothing was built. Update instep, or choose a release of Go that it knows, as with GOTOOLCHAIN=%s",
				tools.GOVERSION, ErrToolchain, err.Error(), knownRelease)
		}
		return os.WriteFile(path, []byte(strings.Join(changed, ", ")), 0o666)
	})
	if err != nil {
		return err
	}
	changed, err := os.ReadFile(record)
	if len(changed) > 0 {
		fmt.Fprintf(log, "instep: %s differs from %s in %s. If your game uses those, build every copy with one release of Go.\n",
			tools.GOVERSION, knownRelease, changed)
	}
	return err
}

// knownRelease gives the sample's digests. tests/portable/run downloads and tries it.
const knownRelease = "go1.26.7"

// A checker tries a recipe on a toolchain.
type checker struct {
	tools       *toolchain
	work        string // a temporary folder
	settings    string // for the compiler
	overlayFlag string
}

// check fails if builds may differ by machine. Otherwise it returns the operations
// whose algorithms this release of Go has changed, alike for all machines.
func (c checker) check(missedAssembly []string) (changed []string, err error) {
	if len(missedAssembly) > 0 {
		return nil, fmt.Errorf("package math has assembly that cannot be switched off: %s", strings.Join(missedAssembly, ", "))
	}
	if err := c.checkFusion(); err != nil {
		return nil, err
	}
	return c.checkResults()
}

const multiplyAdd = `package p

func F(a, b, c float64) float64 { return a*b + c }
func G(a, b, c float32) float32 { return c - a*b }
`

var fusedInstruction = regexp.MustCompile(`\tV?FN?M(ADD|SUB)`)

// checkFusion reads the compiler's output for the machines that fuse, which this one
// may not be able to run.
func (c checker) checkFusion() error {
	if err := os.WriteFile(filepath.Join(c.work, "fusion.go"), []byte(multiplyAdd), 0o666); err != nil {
		return err
	}
	for _, arch := range []string{"arm64", "amd64"} {
		machine := []string{"GOOS=linux", "GOARCH=" + arch, "GOAMD64=v3"}
		assembly, err := c.run(machine, "tool", "compile", "-S", "-p=p", "-o", "fusion.o", "fusion.go")
		if err != nil {
			return fmt.Errorf("its compiler fails with the setting %s: %w", c.settings, err)
		}
		if !bytes.Contains(assembly, []byte("MUL")) || fusedInstruction.Match(assembly) {
			return fmt.Errorf("its compiler still fuses a product with a sum on %s", arch)
		}
	}
	return nil
}

// cured are the sample's operations that the recipe acts on directly.
var cured = []string{"float64", "float32", "math.Exp", "math.Exp2", "math.Log", "math.Hypot"}

// checkResults runs the sample program on this machine.
func (c checker) checkResults() (changed []string, err error) {
	if err := os.WriteFile(filepath.Join(c.work, "sample.go"), sample, 0o666); err != nil {
		return nil, err
	}
	machine := []string{"GOOS=" + c.tools.GOHOSTOS, "GOARCH=" + c.tools.GOHOSTARCH, "GOAMD64=v1"}
	report, err := c.run(machine, "run", "sample.go")
	if err != nil {
		return nil, fmt.Errorf("a sample of float code does not run: %w", err)
	}
	for _, line := range difference.FindAllStringSubmatch(string(report), -1) {
		operation := line[1]
		if slices.Contains(cured, operation) {
			return nil, fmt.Errorf("%s gives other bits than in an exact build", operation)
		}
		changed = append(changed, operation)
	}
	return changed, nil
}

// difference matches a line of the sample's output.
var difference = regexp.MustCompile(`(?m)^(.+) differs: `)

// run runs the go command with the recipe, and with none of the user's flags or modules.
func (c checker) run(machine []string, args ...string) ([]byte, error) {
	cmd := c.tools.command(args...)
	cmd.Dir = c.work
	cmd.Env = append(cmd.Env, machine...)
	cmd.Env = append(cmd.Env, "GOCOMPILEDEBUG="+c.settings, "GOFLAGS="+c.overlayFlag, "GO111MODULE=off", "CGO_ENABLED=0")
	out, err := cmd.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, bytes.TrimSpace(out))
	}
	return out, nil
}
