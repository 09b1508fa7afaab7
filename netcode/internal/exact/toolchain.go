package exact

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// A toolchain is what "go env" says of the Go release that a folder's module selects.
type toolchain struct {
	GOROOT, GOVERSION, GOMODCACHE, GOFLAGS, GOHOSTOS, GOHOSTARCH string
}

// findToolchain has the go command download the toolchain, if the module asks for one.
func findToolchain(dir string, log io.Writer) (*toolchain, error) {
	cmd := exec.Command("go", "env", "-json", "GOROOT", "GOVERSION", "GOMODCACHE", "GOFLAGS", "GOHOSTOS", "GOHOSTARCH")
	cmd.Dir, cmd.Stderr = dir, log
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("install Go from https://go.dev/dl, and put it on the PATH: %w", err)
	}
	if err != nil {
		return nil, err
	}
	var found toolchain
	if err := json.Unmarshal(out, &found); err != nil {
		return nil, fmt.Errorf("reading the output of go env: %w", err)
	}
	return &found, nil
}

// leaveModuleCache changes a downloaded toolchain for a copy in the folder cache,
// because an overlay may not replace a file in the module cache.
func (t *toolchain) leaveModuleCache(cache string, log io.Writer) error {
	inside, err := filepath.Rel(t.GOMODCACHE, t.GOROOT)
	if err != nil || !filepath.IsLocal(inside) {
		return nil // Rel fails for paths on different drives.
	}
	// The folder's name holds the release and the platform.
	copied := filepath.Join(cache, filepath.Base(t.GOROOT))
	err = createOnce(copied, func(path string) error {
		fmt.Fprintf(log, "instep: copying %s out of the module cache, once, to %s\n", t.GOVERSION, copied)
		return os.CopyFS(path, os.DirFS(t.GOROOT))
	})
	if err != nil {
		return fmt.Errorf("copying %s: %w", t.GOVERSION, err)
	}
	t.GOROOT = copied
	return nil
}

// command returns this toolchain's go command. It may not switch to another toolchain,
// which the overlay would miss.
func (t *toolchain) command(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(t.GOROOT, "bin", "go"), args...)
	cmd.Env = append(os.Environ(), "GOROOT="+t.GOROOT, "GOTOOLCHAIN=local")
	return cmd
}
