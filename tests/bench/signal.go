package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"text/tabwriter"
	"time"
)

// signalLoad is the size of the signaling benchmark.
type signalLoad struct {
	connections, handshakes, rounds int
	hold                            time.Duration
}

// signalFigures are one server's results.
type signalFigures struct {
	Server        string  `json:"server"`
	Connections   int     `json:"connections"`
	KiBEach       float64 `json:"kib_per_connection"`
	IdleCPU       float64 `json:"idle_cpu_percent"`
	SerialMicros  float64 `json:"cpu_us_per_handshake_serial"`
	CrowdedMicros float64 `json:"cpu_us_per_handshake_crowded"`
}

// signalCrowd is how many handshakes are under way at once in the crowded figure.
const signalCrowd = 32

// signalCommand measures instep-signal, and PeerJS if given, each as a process of its own.
func signalCommand(args []string) error {
	flags := flag.NewFlagSet("signal", flag.ContinueOnError)
	var load signalLoad
	flags.IntVar(&load.connections, "connections", 10_000, "idle connections to hold")
	flags.DurationVar(&load.hold, "hold", 20*time.Second, "how long to hold them before reading memory")
	flags.IntVar(&load.handshakes, "handshakes", 2000, "handshakes a round")
	flags.IntVar(&load.rounds, "rounds", 3, "rounds, of which the best counts")
	binary := flags.String("server", "", "`path` of instep-signal (default: build it)")
	peerJS := flags.String("peerjs", "", "`path` of the peerjs command, from npm's package \"peer\", to measure too")
	asJSON := flags.Bool("json", false, "print a JSON line for each server")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if min(load.connections/2, load.handshakes, load.rounds) < 1 || load.hold <= 0 {
		return errors.New("signal: give at least 2 connections, 1 handshake, 1 round, and some time to hold")
	}
	if *binary == "" {
		dir, err := os.MkdirTemp("", "instep-bench")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		*binary = filepath.Join(dir, "instep-signal")
		if out, err := exec.Command("go", "build", "-o", *binary, "github.com/instep-netcode/instep/signaling/cmd/instep-signal").CombinedOutput(); err != nil {
			return fmt.Errorf("building instep-signal: %w\n%s", err, out)
		}
	}
	subjects := []signalSubject{instepSubject(*binary)}
	if *peerJS != "" {
		subjects = append(subjects, peerJSSubject(*peerJS))
	}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	if !*asJSON {
		fmt.Fprintf(table, "server\tconnections\tKiB each\tidle CPU\tµs a handshake, 1 at a time\t%d at a time\n", signalCrowd)
	}
	for _, subject := range subjects {
		f, err := load.measure(subject)
		if err != nil {
			return fmt.Errorf("%s: %w", subject.name, err)
		}
		if !*asJSON {
			fmt.Fprintf(table, "%s\t%d\t%.1f\t%.1f%%\t%.0f\t%.0f\n", f.Server, f.Connections, f.KiBEach, f.IdleCPU, f.SerialMicros, f.CrowdedMicros)
		} else if err := json.NewEncoder(os.Stdout).Encode(f); err != nil {
			return err
		}
	}
	return nil
}

func (load signalLoad) measure(subject signalSubject) (f signalFigures, err error) {
	server, err := startSignalProcess(subject.command)
	if err != nil {
		return f, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Minute)
	defer cancel()
	idle := make([][2]signalPeer, load.connections/2)
	defer func() {
		for _, pair := range idle {
			closeSignalPair(pair)
		}
		server.stop()
	}()
	connect := func() ([2]signalPeer, error) { return subject.connect(ctx, server.address) }
	handshake := func(int) error {
		pair, err := connect()
		defer closeSignalPair(pair)
		if err != nil {
			return err
		}
		return signalHandshake(ctx, pair)
	}

	f.Server, f.Connections = subject.name, 2*len(idle)
	empty := server.usage()
	if err := eachSignalJob(len(idle), signalCrowd, func(i int) (err error) { idle[i], err = connect(); return err }); err != nil {
		return f, err
	}
	filled := server.usage()
	time.Sleep(load.hold)
	held := server.usage()
	f.KiBEach = float64(held.residentKiB-empty.residentKiB) / float64(f.Connections)
	f.IdleCPU = 100 * (held.cpu - filled.cpu).Seconds() / load.hold.Seconds()

	f.SerialMicros, f.CrowdedMicros = math.Inf(1), math.Inf(1)
	for range load.rounds {
		for width, best := range map[int]*float64{1: &f.SerialMicros, signalCrowd: &f.CrowdedMicros} {
			before := server.usage()
			if err := eachSignalJob(load.handshakes, width, handshake); err != nil {
				return f, err
			}
			*best = min(*best, float64((server.usage().cpu-before.cpu).Microseconds())/float64(load.handshakes))
		}
	}
	// The figures count only if the idle connections were there throughout.
	err = eachSignalJob(len(idle), signalCrowd, func(i int) error { return passSignal(ctx, idle[i][0], idle[i][1], "OFFER", signalCandidate) })
	return f, errors.Join(err, server.err)
}

var (
	signalDescription = strings.Repeat("a=sdp-line", 50)
	signalCandidate   = "candidate:842163049 1 udp 1677729535 192.0.2.10 50123 typ srflx raddr 10.0.0.2 rport 50123"
)

// signalHandshake passes an offer, an answer and four candidates each way.
// Candidates trickle, so neither server gains by writing several at once.
func signalHandshake(ctx context.Context, pair [2]signalPeer) error {
	a, b := pair[0], pair[1]
	err := errors.Join(passSignal(ctx, a, b, "OFFER", signalDescription), passSignal(ctx, b, a, "ANSWER", signalDescription))
	for range 4 {
		err = errors.Join(err, passSignal(ctx, a, b, "CANDIDATE", signalCandidate), passSignal(ctx, b, a, "CANDIDATE", signalCandidate))
	}
	return err
}

func passSignal(ctx context.Context, from, to signalPeer, kind, text string) error {
	if err := from.send(ctx, kind, text); err != nil {
		return err
	}
	got, err := to.receive(ctx)
	if err == nil && got != text {
		err = fmt.Errorf("sent %q, but %q arrived", text, got)
	}
	return err
}

func closeSignalPair(pair [2]signalPeer) {
	for _, peer := range pair {
		if peer != nil {
			peer.Close()
		}
	}
}

// eachSignalJob does jobs 0 to n-1, width at a time, and stops at an error.
func eachSignalJob(n, width int, job func(int) error) error {
	var next atomic.Int64
	var failure atomic.Pointer[error]
	var wg sync.WaitGroup
	for range width {
		wg.Go(func() {
			for i := int(next.Add(1)) - 1; i < n && failure.Load() == nil; i = int(next.Add(1)) - 1 {
				if err := job(i); err != nil {
					failure.CompareAndSwap(nil, &err)
				}
			}
		})
	}
	wg.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}
