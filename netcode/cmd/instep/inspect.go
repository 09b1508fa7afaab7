//go:build !js

package main

import (
	"bufio"
	"errors"
	"io"

	"github.com/instep-netcode/instep/netcode/cmd/instep/internal/inspect"
)

// runInspect prints one of Instep's files.
func runInspect(args []string, stdout io.Writer) error {
	line := newCommandLine("inspect", "[-json] FILE")
	asJSON := line.Bool("json", false, "print everything: a replay as JSON lines, and any other file as one JSON value")
	if err := line.parse(args, 1, 1, stdout); err != nil {
		return err
	}
	file, err := inspect.Open(line.operands[0])
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(stdout, 64<<10)
	if *asJSON {
		err = file.WriteJSON(out)
	} else {
		err = inspect.WriteSummary(out, file)
	}
	return errors.Join(err, out.Flush())
}
