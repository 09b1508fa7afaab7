//go:build !js

package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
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
	connections, handshakes int
	hold                    time.Duration
}

// signalFigures are one server's results.
type signalFigures struct {
	Server      string        `json:"server"`
	Connections int           `json:"connections"`
	KiBEach     float64       `json:"kib_per_connection"`
	IdleCPU     float64       `json:"idle_cpu_percent"`
	Serial      handshakeCost `json:"cpu_us_per_handshake_serial"`
	Crowded     handshakeCost `json:"cpu_us_per_handshake_crowded"`
	RelayMicros float64       `json:"cpu_us_per_datagram,omitempty"`
	Joins       []joinCost    `json:"joins,omitempty"`
}

// handshakeCost is the server's CPU in microseconds. Gross includes what the idle
// connections cost meanwhile, which grows when a busy machine slows the run.
type handshakeCost struct {
	Gross float64 `json:"gross"`
	Net   float64 `json:"net"`
}

func (c handshakeCost) String() string { return fmt.Sprintf("%.0f (%.0f)", c.Gross, c.Net) }

// signalCrowd is how many handshakes are under way at once in the crowded figure.
const signalCrowd = 32

// signalCommand measures instep-signal, and PeerJS if given, each as a process of its own.
func signalCommand(args []string) error {
	flags := flag.NewFlagSet("signal", flag.ContinueOnError)
	var load signalLoad
	flags.IntVar(&load.connections, "connections", 10_000, "idle connections to hold")
	flags.DurationVar(&load.hold, "hold", 10*time.Second, "how long to hold them before reading memory")
	flags.IntVar(&load.handshakes, "handshakes", 5000, "handshakes for each figure")
	binary := flags.String("server", "", "`path` of instep-signal (default: build it)")
	peerJS := flags.String("peerjs", "", "`path` of the peerjs command, from npm's package \"peer\", to measure too")
	asJSON := flags.Bool("json", false, "print a JSON line for each server")
	holder := flags.String("holder", "", "used by the benchmark itself: hold idle connections to `SERVER@ADDRESS`")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if min(load.connections/2, load.handshakes) < 1 || load.hold <= 0 {
		return errors.New("signal: give at least 2 connections, 1 handshake, and some time to hold")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Minute)
	defer cancel()
	if *holder != "" {
		return holdIdle(ctx, *holder, load.connections)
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

	results, err := load.measure(ctx, subjects)
	if err != nil {
		return err
	}
	return printSignalFigures(results, *asJSON)
}

func printSignalFigures(results []signalFigures, asJSON bool) (err error) {
	if asJSON {
		for _, f := range results {
			err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(f))
		}
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "server\tconnections\tKiB each\tidle CPU\tµs a handshake (net of idle), 1 at a time\t%d at a time\tµs a datagram\n", signalCrowd)
	for _, f := range results {
		relay := "no relay"
		if f.RelayMicros > 0 {
			relay = fmt.Sprintf("%.1f", f.RelayMicros)
		}
		fmt.Fprintf(table, "%s\t%d\t%.1f\t%.1f%%\t%v\t%v\t%s\n", f.Server, f.Connections, f.KiBEach, f.IdleCPU, f.Serial, f.Crowded, relay)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintln(table, "\nmembers\tbytes sent for the last join\tfor each member")
	for _, join := range results[0].Joins {
		fmt.Fprintf(table, "%d\t%d\t%d\n", join.Members, join.Bytes, join.Bytes/int64(join.Members))
	}
	return table.Flush()
}

func (load signalLoad) measure(ctx context.Context, subjects []signalSubject) (_ []signalFigures, err error) {
	results, servers := make([]signalFigures, len(subjects)), make([]*signalProcess, len(subjects))
	for i, subject := range subjects {
		if servers[i], err = startSignalProcess(subject.command); err != nil {
			return nil, fmt.Errorf("%s: %w", subject.name, err)
		}
		server, connections := servers[i], load.connections/2*2
		defer server.stop()
		empty := server.usage()
		release, failed := startHolder(ctx, subject, server.address, connections)
		if failed != nil {
			return nil, failed
		}
		defer func() { err = errors.Join(err, release(), server.err) }()
		time.Sleep(load.hold)
		held := server.usage()
		results[i] = signalFigures{
			Server: subject.name, Connections: connections,
			KiBEach: float64(held.residentKiB-empty.residentKiB) / float64(connections),
		}
		// This warms up a JIT compiler.
		if err := shakeHands(ctx, subject, server.address, load.handshakes, signalCrowd); err != nil {
			return nil, err
		}
	}

	if err := load.takeTurns(ctx, subjects, servers, results); err != nil {
		return nil, err
	}
	results[0].RelayMicros, err = measureRelay(ctx, servers[0]) // only ours has one
	if err != nil {
		return nil, err
	}
	results[0].Joins, err = measureFill(ctx, servers[0])
	return results, err
}

// takeTurns times handshakes in short turns, so that a busy spell on the machine
// meets every server. Between its turns a server shows what its idle connections cost.
func (load signalLoad) takeTurns(ctx context.Context, subjects []signalSubject, servers []*signalProcess, results []signalFigures) error {
	const turns, rest = 10, 500 * time.Millisecond
	n := max(1, load.handshakes/turns)
	spent := make([]struct{ start, serial, crowded processUsage }, len(servers))
	for i, server := range servers {
		spent[i].start = server.usage()
	}
	for range turns {
		for i, server := range servers {
			for width, total := range map[int]*processUsage{1: &spent[i].serial, signalCrowd: &spent[i].crowded} {
				before := server.usage()
				if err := shakeHands(ctx, subjects[i], server.address, n, width); err != nil {
					return err
				}
				*total = total.plus(server.usage().minus(before))
			}
		}
		time.Sleep(rest)
	}
	for i, s := range spent {
		idle := servers[i].usage().minus(s.start).minus(s.serial).minus(s.crowded)
		share := idle.cpu.Seconds() / idle.wall.Seconds()
		cost := func(u processUsage) handshakeCost {
			micros := 1e6 / float64(n*turns)
			return handshakeCost{u.cpu.Seconds() * micros, (u.cpu.Seconds() - share*u.wall.Seconds()) * micros}
		}
		results[i].IdleCPU, results[i].Serial, results[i].Crowded = 100*share, cost(s.serial), cost(s.crowded)
	}
	return nil
}

func shakeHands(ctx context.Context, subject signalSubject, address string, n, width int) error {
	return eachSignalJob(n, width, func(int) error {
		pair, err := subject.connect(ctx, address)
		defer closeSignalPair(pair)
		if err != nil {
			return fmt.Errorf("%s: %w", subject.name, err)
		}
		return signalHandshake(ctx, pair)
	})
}

// Both servers carry the same JSON, shaped as a browser gives it.
var (
	signalDescription = `{"type":"offer","sdp":"` + strings.Repeat(`a=a-line-of-the-offer\r\n`, 19) + `"}` // 500 bytes
	signalCandidate   = `{"candidate":"candidate:842163049 1 udp 1677729535 192.0.2.10 50123 typ srflx raddr 10.0.0.2 rport 50123",` +
		`"sdpMid":"0","sdpMLineIndex":0,"usernameFragment":"EsAw"}`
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
