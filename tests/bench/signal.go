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
	RelayMicros   float64 `json:"cpu_us_per_datagram,omitempty"`
}

// signalCrowd is how many handshakes are under way at once in the crowded figure.
const signalCrowd = 32

// signalCommand measures instep-signal, and PeerJS if given, each as a process of its own.
func signalCommand(args []string) error {
	flags := flag.NewFlagSet("signal", flag.ContinueOnError)
	var load signalLoad
	flags.IntVar(&load.connections, "connections", 10_000, "idle connections to hold")
	flags.DurationVar(&load.hold, "hold", 10*time.Second, "how long to hold them before reading memory")
	flags.IntVar(&load.handshakes, "handshakes", 5000, "handshakes for each figure")
	flags.IntVar(&load.rounds, "rounds", 3, "turns for each server; the least times and the most memory count")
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

	// The servers take turns, so that a busy spell on the machine meets both.
	results := make([]signalFigures, len(subjects))
	for round := range load.rounds {
		for i, subject := range subjects {
			f, err := load.measure(subject)
			if err != nil {
				return fmt.Errorf("%s: %w", subject.name, err)
			}
			if round > 0 {
				f.merge(results[i])
			}
			results[i] = f
		}
	}
	return printSignalFigures(results, *asJSON)
}

// merge keeps the least times, since noise only adds, and the most memory.
func (f *signalFigures) merge(other signalFigures) {
	f.KiBEach = max(f.KiBEach, other.KiBEach)
	f.IdleCPU = min(f.IdleCPU, other.IdleCPU)
	f.SerialMicros = min(f.SerialMicros, other.SerialMicros)
	f.CrowdedMicros = min(f.CrowdedMicros, other.CrowdedMicros)
	f.RelayMicros = min(f.RelayMicros, other.RelayMicros)
}

func printSignalFigures(results []signalFigures, asJSON bool) (err error) {
	if asJSON {
		for _, f := range results {
			err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(f))
		}
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "server\tconnections\tKiB each\tidle CPU\tµs a handshake, 1 at a time\t%d at a time\tµs a datagram\n", signalCrowd)
	for _, f := range results {
		relay := "no relay"
		if f.RelayMicros > 0 {
			relay = fmt.Sprintf("%.1f", f.RelayMicros)
		}
		fmt.Fprintf(table, "%s\t%d\t%.1f\t%.1f%%\t%.0f\t%.0f\t%s\n", f.Server, f.Connections, f.KiBEach, f.IdleCPU, f.SerialMicros, f.CrowdedMicros, relay)
	}
	return table.Flush()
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

	var warmUp float64 // for a JIT compiler's sake
	for _, run := range []struct {
		width  int
		micros *float64
	}{{signalCrowd, &warmUp}, {signalCrowd, &f.CrowdedMicros}, {1, &f.SerialMicros}} {
		before := server.usage()
		if err := eachSignalJob(load.handshakes, run.width, handshake); err != nil {
			return f, err
		}
		*run.micros = float64((server.usage().cpu - before.cpu).Microseconds()) / float64(load.handshakes)
	}
	if subject.relays {
		if f.RelayMicros, err = measureRelay(ctx, server); err != nil {
			return f, err
		}
	}
	// The figures count only if the idle connections were there throughout.
	err = eachSignalJob(len(idle), signalCrowd, func(i int) error { return passSignal(ctx, idle[i][0], idle[i][1], "OFFER", signalCandidate) })
	return f, errors.Join(err, server.err)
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
