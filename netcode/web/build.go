package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/instep-netcode/instep/netcode/internal/exact"
)

// A Game says what to build.
type Game struct {
	Page
	// Dir is the folder in which the go command runs, and Package is the main package as
	// seen from there. Both default to ".".
	Dir, Package string
	// Tags are build tags, separated by commas.
	Tags string
	// Quick packs the game fast and not small, for serving it from this machine.
	Quick bool
	// Work is a folder that keeps the compiled game, so that building it again unchanged
	// links nothing. If it is empty, a temporary one is used.
	Work string
	// Log is told of slow steps that happen once. It may be nil.
	Log io.Writer
}

// Build compiles the game with the go command on the PATH. If the game does not
// compile, the error holds the compiler's messages.
func Build(ctx context.Context, game Game) (Site, error) {
	if game.Work == "" {
		work, err := os.MkdirTemp("", "instep-web-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(work)
		game.Work = work
	}
	wasm, err := game.compile(ctx)
	if err != nil {
		return nil, err
	}
	runtime, err := game.runtime(ctx)
	if err != nil {
		return nil, err
	}
	packed, err := game.pack(wasm)
	if err != nil {
		return nil, err
	}
	page, err := game.render()
	if err != nil {
		return nil, err
	}
	return Site{pageFile: page, runtimeFile: runtime, gameFile: packed}, nil
}

func (g Game) compile(ctx context.Context) ([]byte, error) {
	output, err := filepath.Abs(filepath.Join(g.Work, "game.wasm"))
	if err != nil {
		return nil, err
	}
	args := []string{"-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-buildmode=exe", "-o", output}
	if g.Tags != "" {
		args = append(args, "-tags", g.Tags)
	}
	if _, err := g.runGo(ctx, "build", append(args, cmp.Or(g.Package, "."))...); err != nil {
		return nil, err
	}
	return os.ReadFile(output)
}

// runtime returns the script that goes with the toolchain that compiled the game.
func (g Game) runtime(ctx context.Context) ([]byte, error) {
	root, err := g.runGo(ctx, "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(root, "lib", "wasm", runtimeFile))
}

func (g Game) pack(wasm []byte) ([]byte, error) {
	level := gzip.BestCompression
	if g.Quick {
		level = gzip.BestSpeed
	}
	var packed bytes.Buffer
	packer, err := gzip.NewWriterLevel(&packed, level)
	if err != nil {
		return nil, err
	}
	_, err = packer.Write(wasm)
	err = errors.Join(err, packer.Close())
	return packed.Bytes(), err
}

// runGo runs the go command for the browser, with exact floats, and returns its output.
func (g Game) runGo(ctx context.Context, verb string, args ...string) (string, error) {
	cache, err := exact.UserCache()
	if err != nil {
		return "", err
	}
	var output, complaints bytes.Buffer
	log := io.MultiWriter(cmp.Or(g.Log, io.Discard), &complaints)
	cmd, err := exact.Command(cache, log, append([]string{verb, "-C", cmp.Or(g.Dir, ".")}, args...)...)
	if errors.As(err, new(*exec.ExitError)) {
		return "", buildError(err, complaints.String())
	}
	if err != nil {
		return "", err
	}
	complaints.Reset()
	cmd.Env = append(cmd.Env, "GOOS=js", "GOARCH=wasm", "CGO_ENABLED=0")
	cmd.Stdout, cmd.Stderr = &output, &complaints
	if err := cmd.Start(); err != nil {
		return "", err
	}
	stop := context.AfterFunc(ctx, func() {
		// An interrupt lets go remove its temporary files, but Windows cannot send one.
		if cmd.Process.Signal(os.Interrupt) != nil {
			_ = cmd.Process.Kill() // It fails only if the command has ended.
		}
	})
	defer stop()
	err = cmd.Wait()
	if ctx.Err() != nil {
		return "", fmt.Errorf("the build was interrupted: %w", ctx.Err())
	}
	if err != nil {
		return "", buildError(err, complaints.String())
	}
	return strings.TrimSpace(output.String()), nil
}

// buildError gives what the go command said in place of its exit status, unless it said nothing.
func buildError(exit error, complaints string) error {
	return fmt.Errorf("the game does not build:\n%s", cmp.Or(strings.TrimSpace(complaints), exit.Error()))
}
