//go:build !js

package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"sync"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
	"github.com/instep-netcode/instep/signaling/server"
	"github.com/instep-netcode/instep/tests/bench/workload"
)

type webrtcFigures struct {
	Bytes      float64            `json:"ip_bytes_per_s"` // each way
	Packets    float64            `json:"ip_packets_per_s"`
	Payload    float64            `json:"bytes_per_s"`
	Messages   float64            `json:"messages_per_s"`
	RoundTrips float64            `json:"setup_round_trips"`
	Recovery   map[string]float64 `json:"recovery_ms"` // the worst, by length of outage
}

var webrtcOutages = []time.Duration{
	200 * time.Millisecond, 500 * time.Millisecond, time.Second, 2 * time.Second, 3500 * time.Millisecond, 5 * time.Second, 8 * time.Second,
}

func webrtcCommand(args []string) error {
	flags := flag.NewFlagSet("webrtc", flag.ExitOnError)
	paths := flags.String("inputs", "", "two files of key presses with a comma between; the default is generated")
	frames := flags.Int("frames", 10800, "frames over which to count bytes, in real time")
	rtt := flags.Duration("rtt", 50*time.Millisecond, "the match's round trip; set-up is measured at 100ms")
	rounds := flags.Int("rounds", 5, "how many times to make each outage, and to set a link up")
	asJSON := flags.Bool("json", false, "print one line of JSON")
	if err := parseFlags(flags, args); err != nil {
		return err
	}
	if *frames < 1 || *rounds < 1 || *rtt < 0 {
		return errors.New("-frames and -rounds must be 1 or more, and -rtt must not be negative")
	}
	inputs, err := workload.LoadInputs(*paths)
	if err != nil {
		return err
	}

	// The three measurements mostly wait, so they share their time.
	var f webrtcFigures
	var errs [3]error
	var measuring sync.WaitGroup
	measuring.Go(func() { f.RoundTrips, errs[0] = measureSetup(*rounds) })
	measuring.Go(func() { errs[1] = playOnWebRTC(*rtt, inputs, func(d *duel) error { return d.count(&f, *frames) }) })
	measuring.Go(func() { errs[2] = playOnWebRTC(*rtt, inputs, func(d *duel) error { return d.interrupt(&f, *rounds) }) })
	measuring.Wait()
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	if *asJSON {
		return json.NewEncoder(os.Stdout).Encode(f)
	}
	fmt.Printf("each way: %.0f IP bytes/s in %.1f packets/s, for %.0f bytes/s in %.1f messages/s\n", f.Bytes, f.Packets, f.Payload, f.Messages)
	fmt.Printf("offer to first message: %.2f round trips (median of %d)\n", f.RoundTrips, *rounds)
	for _, outage := range webrtcOutages {
		fmt.Printf("fresh input after an outage of %v: %.0f ms (worst of %d)\n", outage, f.Recovery[outage.String()], *rounds)
	}
	return nil
}

// tally is a 64-byte state that depends on every input.
type tally struct{ Cells [8]uint64 }

type fiveKeys struct{ Up, Down, Left, Right, Kick bool }

func (t *tally) Step(f *lockstep.Frame[fiveKeys]) {
	for seat, keys := range f.Inputs() {
		if t.Cells[seat] *= 31; keys != f.Previous()[seat] {
			t.Cells[seat]++
		}
	}
}

// duel is a match of two on a direct link, with no server to fall back on.
type duel struct {
	wan     *wan
	matches [2]*netcode.Match[tally, fiveKeys]
	ctx     context.Context // ends with the first error of either peer
}

func playOnWebRTC(rtt time.Duration, inputs workload.Inputs, measure func(*duel) error) error {
	network, err := newWAN(rtt)
	if err != nil {
		return err
	}
	defer network.close()
	rooms, err := server.New(server.Config{})
	if err != nil {
		return err
	}
	web := httptest.NewServer(rooms)
	stopServer := sync.OnceFunc(func() { rooms.Close(); web.Close() })
	defer stopServer()

	ctx, fail := context.WithCancelCause(context.Background())
	defer fail(nil)
	d := &duel{wan: network, ctx: ctx}
	for i := range d.matches {
		press, err := inputs.Keys(i, 1)
		if err != nil {
			return err
		}
		host, err := addHost(network.Router, fmt.Sprint("203.0.113.", i+1))
		if err != nil {
			return err
		}
		m, err := netcode.Join(ctx, web.URL+"/BENCH?create", &tally{}, netcode.Options{Delay: lockstep.FixedDelay(2), Net: host})
		if err != nil {
			return err
		}
		defer m.Close()
		d.matches[i] = m
		go func() { fail(playKeys(m, press)) }()
	}
	if err := d.await("a direct link", func(m *netcode.Match[tally, fiveKeys], _ int) bool {
		stats := m.Stats()
		return m.Phase() == lockstep.Running && len(stats.Peers) == 1 && stats.Path == netcode.Direct
	}); err != nil {
		return err
	}
	stopServer()
	time.Sleep(2 * time.Second)
	return measure(d)
}

func playKeys(m *netcode.Match[tally, fiveKeys], press func(frame int) uint8) error {
	for {
		bits := press(m.Frame())
		events, err := m.Update(fiveKeys{bits&1 != 0, bits&2 != 0, bits&4 != 0, bits&8 != 0, bits&16 != 0})
		if err != nil {
			return err
		}
		for _, event := range events {
			if desync, ok := event.Value.(lockstep.Desync); ok {
				return desync
			}
		}
		time.Sleep(m.UntilDue())
	}
}

// await returns when done holds for both peers.
func (d *duel) await(what string, done func(m *netcode.Match[tally, fiveKeys], peer int) bool) error {
	deadline := time.Now().Add(30 * time.Second)
	for !done(d.matches[0], 0) || !done(d.matches[1], 1) {
		if time.Sleep(time.Millisecond); time.Now().After(deadline) {
			return fmt.Errorf("waited 30 s for %s", what)
		}
		if d.ctx.Err() != nil {
			return context.Cause(d.ctx)
		}
	}
	return nil
}

func (d *duel) count(f *webrtcFigures, frames int) error {
	totals := func() (sums [4]int) {
		sums[0], sums[1] = int(d.wan.bytes.Load()), int(d.wan.packets.Load())
		for _, m := range d.matches {
			for _, peer := range m.Stats().Peers {
				sums[2], sums[3] = sums[2]+peer.BytesSent, sums[3]+peer.PacketsSent
			}
		}
		return sums
	}
	began, before, last := time.Now(), totals(), d.matches[0].Frame()+frames
	time.Sleep(time.Duration(frames) * time.Second / 60)
	if err := d.await("the last frame", func(m *netcode.Match[tally, fiveKeys], _ int) bool { return m.Frame() >= last }); err != nil {
		return err
	}
	after, seconds := totals(), time.Since(began).Seconds()
	for i, figure := range []*float64{&f.Bytes, &f.Packets, &f.Payload, &f.Messages} {
		*figure = float64(after[i]-before[i]) / 2 / seconds
	}
	return nil
}

// interrupt times how long after an outage each peer takes to confirm all that the other had run by its end.
func (d *duel) interrupt(f *webrtcFigures, rounds int) error {
	f.Recovery = map[string]float64{}
	for range rounds {
		for _, outage := range webrtcOutages {
			d.wan.fail(outage)
			ended, ran := time.Now(), [2]int{d.matches[0].Frame(), d.matches[1].Frame()}
			if err := d.await("recovery", func(m *netcode.Match[tally, fiveKeys], peer int) bool { return m.Status().Confirmed >= ran[1-peer] }); err != nil {
				return err
			}
			f.Recovery[outage.String()] = max(f.Recovery[outage.String()], time.Since(ended).Seconds()*1000)
			time.Sleep(2 * time.Second)
		}
	}
	return nil
}
