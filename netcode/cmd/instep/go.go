//go:build !js

package main

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/instep-netcode/instep/netcode/internal/exact"
)

// runGo runs the go command with exact floats.
func runGo(args []string, stdout, stderr io.Writer) error {
	// Catching signals from the start lets the preparation remove its temporary files.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)

	cache, err := exact.UserCache()
	if err != nil {
		return err
	}
	cmd, err := exact.Command(cache, stderr, args...)
	if len(signals) > 0 {
		return errors.New("interrupted")
	}
	if err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, stdout, stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			return err
		case received := <-signals:
			// This fails only if go has ended, or on Windows, whose console has told it already.
			_ = cmd.Process.Signal(received)
		}
	}
}
