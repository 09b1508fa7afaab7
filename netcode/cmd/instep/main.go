// Instep is the command for developers of games that use Instep.
//
// Usage:
//
//	instep go build|run|test ARGS
//
// That runs the go command so that float code gives the same bits on amd64, arm64, 386
// and wasm. Any other go command, such as install or tool, works too. See
// docs/determinism.md.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
)

const usage = `Instep is the command for developers of games that use Instep.

Usage:

	instep go build|run|test ARGS

That runs the go command, or any other such as install or tool, so that float
code gives the same bits on amd64, arm64, 386 and wasm.
`

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

// run returns the exit status.
func run(args []string, stdout, stderr io.Writer) int {
	if len(args) == 0 {
		fmt.Fprint(stderr, usage)
		return 2
	}
	var err error
	switch args[0] {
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
	if err != nil {
		fmt.Fprintln(stderr, "instep:", err)
		return 1
	}
	return 0
}
