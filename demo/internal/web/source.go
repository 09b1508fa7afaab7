package web

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
)

const command = "github.com/instep-netcode/instep/demo"

// findSource returns a folder in which the demo builds: the one that this
// program was compiled from, or else work, made to require the same version.
func findSource(work string) (string, error) {
	_, file, _, _ := runtime.Caller(0)
	if _, err := os.Stat(file); err == nil && filepath.IsAbs(file) {
		return filepath.Dir(file), nil
	}
	if dir, err := goTool(".", "list", "-f", "{{.Dir}}", command); err == nil && dir != "" {
		return ".", nil
	}
	info, ok := debug.ReadBuildInfo()
	if !ok || !strings.HasPrefix(info.Main.Version, "v") || strings.HasSuffix(info.Main.Version, "+dirty") {
		return "", errors.New("the browser game's source is not here: run the demo in its checkout, or use a release archive")
	}
	if _, err := goTool(work, "mod", "init", "page"); err != nil {
		return "", err
	}
	_, err := goTool(work, "get", command+"@"+info.Main.Version)
	return work, err
}

func goTool(dir string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOOS=js", "GOARCH=wasm", "CGO_ENABLED=0")
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("building the browser game needs Go on the PATH: install it, or use a release archive")
	} else if err != nil {
		return "", fmt.Errorf("building the browser game: go %s: %w\n%s", args[0], err, &complaints)
	}
	return strings.TrimSpace(string(out)), nil
}
