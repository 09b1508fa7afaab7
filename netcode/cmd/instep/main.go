//go:build !js

// Instep is the command for developers of games that use Instep.
//
// Usage:
//
//	instep dev [flags] [GAME] [-- ARGS]
//	instep web [flags] GAME FOLDER [-- ARGS]
//	instep inspect [-json] FILE
//	instep go build|run|test ARGS
//
// See docs/tools.md for the first three, and docs/determinism.md for the last.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
)

const usage = `Instep is the command for developers of games that use Instep.

Usage:

	instep dev [flags] [GAME] [-- ARGS]        play a game against itself in the browser
	instep web [flags] GAME FOLDER [-- ARGS]   write the browser game, for a static host
	instep inspect [-json] FILE                print a replay, a saved match or a file from wire.Save
	instep go build|run|test ARGS              run the go command with exact floats

GAME is a main package, such as ./mygame. ARGS go to the game, and {room} in them
becomes the URL of a room. Add -h to dev, web or inspect to list its flags.

With exact floats, float code gives the same bits on amd64, arm64, 386 and wasm.
Both dev and web build so. Any other go command, such as install, works too.
`

func main() { os.Exit(run(context.Background(), os.Args[1:], os.Stdout, os.Stderr)) }

// run returns the exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	if len(args) == 0 {
		fmt.Fprint(stderr, usage)
		return 2
	}
	var err error
	switch args[0] {
	case "dev":
		err = runDev(ctx, args[1:], stdout, stderr)
	case "web":
		err = runWeb(ctx, args[1:], stdout, stderr)
	case "inspect":
		err = runInspect(args[1:], stdout)
	case "go":
		err = runGo(args[1:], stdout, stderr)
	case "help", "-h", "-help", "--help":
		fmt.Fprint(stdout, usage)
	default:
		fmt.Fprintf(stderr, "instep: unknown command %q\n\n%s", args[0], usage)
		return 2
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		// The program has said what went wrong. One that a signal ended has no status.
		return max(exit.ExitCode(), 1)
	}
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return 0
	}
	fmt.Fprintln(stderr, "instep:", err)
	if errors.As(err, new(usageError)) {
		return 2
	}
	return 1
}
