//go:build !js

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// startHolder has a process of its own hold idle connections to a server, since
// one process may not be allowed the sockets for two. It returns once they are
// open. The release fails unless all have lasted.
func startHolder(ctx context.Context, subject signalSubject, address string, connections int) (release func() error, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	holder := exec.CommandContext(ctx, self, "signal", "-holder", subject.name+"@"+address, "-connections", fmt.Sprint(connections))
	holder.Stderr = os.Stderr
	stdin, err := holder.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := holder.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := holder.Start(); err != nil {
		return nil, err
	}
	release = func() error {
		stdin.Close()
		if err := holder.Wait(); err != nil {
			return fmt.Errorf("holding %d connections to %s: %w", connections, subject.name, err)
		}
		return nil
	}
	if _, err := stdout.Read(make([]byte, 1)); err != nil {
		return nil, release() // it has failed, and said why
	}
	return release, nil
}

// holdIdle is that process. It prints a line when it is ready, and holds on until its input ends.
func holdIdle(ctx context.Context, target string, connections int) error {
	name, address, _ := strings.Cut(target, "@")
	subject, idle := instepSubject(""), make([][2]signalPeer, connections/2)
	if name != subject.name {
		subject = peerJSSubject("")
	}
	err := eachSignalJob(len(idle), signalCrowd, func(i int) (err error) {
		idle[i], err = subject.connect(ctx, address)
		return err
	})
	if err != nil {
		return err
	}
	fmt.Println()
	_, _ = io.Copy(io.Discard, os.Stdin) // however it ends
	return eachSignalJob(len(idle), signalCrowd, func(i int) error {
		return passSignal(ctx, idle[i][0], idle[i][1], "CANDIDATE", signalCandidate)
	})
}
