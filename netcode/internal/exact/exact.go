// Package exact runs the go command so that float code gives the same bits on amd64,
// arm64, 386 and wasm.
//
// The recipe has two parts. A compiler setting stops it from fusing a product with a
// sum, and an overlay makes package math use its Go code in place of its assembly.
// Both are passed in the environment. So they leave a user's -gcflags alone, and they
// reach any go command that a test starts.
//
// Go promises neither part, so each toolchain is checked before its first use.
package exact

import (
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// noFusion is the compiler's setting for finding faults in fusion by bisection. The
// pattern selects no place to fuse (n), and asks for no report (q).
const noFusion = "fmahash=qn"

// Command returns the go command with the given arguments, set to build with exact
// floats. The files that it needs are kept in the folder cache, and slow steps are
// announced on log.
func Command(cache string, log io.Writer, args ...string) (*exec.Cmd, error) {
	line := parseCommandLine(args)
	tools, err := findToolchain(line.dir, log)
	if err != nil {
		return nil, err
	}
	if err := tools.leaveModuleCache(cache, log); err != nil {
		return nil, err
	}
	math, err := overlayMath(tools.GOROOT, cache)
	if err != nil {
		return nil, err
	}
	if err := checkOnce(tools, math, cache, log); err != nil {
		return nil, err
	}

	// The go command takes one overlay, so the user's own is merged with ours.
	merged := overlay{Replace: map[string]string{}}
	if path := line.overlayPath(tools.GOFLAGS); path != "" {
		own, err := readOverlay(path)
		if err != nil {
			return nil, err
		}
		maps.Copy(merged.Replace, own.Replace)
	}
	maps.Copy(merged.Replace, math.Replace)
	overlayFlag, err := merged.flag(cache)
	if err != nil {
		return nil, err
	}

	cmd := tools.command(line.args...)
	cmd.Env = append(cmd.Env,
		"GOFLAGS="+strings.TrimSpace(tools.GOFLAGS+" "+overlayFlag),
		"GOCOMPILEDEBUG="+withoutFusion(os.Getenv("GOCOMPILEDEBUG")))
	return cmd, nil
}

// withoutFusion puts our setting before the compiler's others, because it stops reading
// at one that it does not know, and says nothing.
func withoutFusion(settings string) string {
	others := slices.DeleteFunc(strings.Split(settings, ","), func(setting string) bool {
		return setting == "" || strings.HasPrefix(setting, "fmahash")
	})
	return strings.Join(append([]string{noFusion}, others...), ",")
}
