//go:build !js

package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A commandLine is the flags and operands of one of instep's commands.
type commandLine struct {
	*flag.FlagSet
	synopsis string
	// Parsing fills these in. The game's arguments are those after "--".
	operands, gameArgs []string
}

func newCommandLine(name, synopsis string) *commandLine {
	flags := flag.NewFlagSet(name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	return &commandLine{FlagSet: flags, synopsis: "instep " + name + " " + synopsis}
}

// parse reads flags on either side of the operands, of which there must be from least to most.
// For -h it writes the command's help, and returns flag.ErrHelp.
func (c *commandLine) parse(args []string, least, most int, help io.Writer) error {
	if end := slices.Index(args, "--"); end >= 0 {
		args, c.gameArgs = args[:end], args[end+1:]
	}
	for len(args) > 0 {
		err := c.Parse(args)
		if errors.Is(err, flag.ErrHelp) {
			fmt.Fprintf(help, "Usage: %s\n\n", c.synopsis)
			c.SetOutput(help)
			c.PrintDefaults()
			return err
		}
		if err != nil {
			return c.mistake(err.Error())
		}
		args = c.Args()
		if len(args) > 0 {
			c.operands = append(c.operands, args[0])
			args = args[1:]
		}
	}
	switch {
	case len(c.operands) < least:
		return c.mistake("an argument is missing")
	case len(c.operands) > most:
		return c.mistake(fmt.Sprintf("%q is more than it takes", strings.Join(c.operands[most:], " ")))
	}
	return nil
}

// A usageError is a mistake on the command line.
type usageError struct{ problem, synopsis string }

func (e usageError) Error() string { return e.problem + "\nUsage: " + e.synopsis }

func (c *commandLine) mistake(problem string) error { return usageError{problem, c.synopsis} }
