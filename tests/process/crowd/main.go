// Command crowd is a dedicated host, or many bots, for the tests of large matches.
// It logs what they wait for, and runs until it is killed or five minutes have passed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
)

var (
	room      = flag.String("room", "", "the room's `URL`")
	first     = flag.Int("first", 0, "the number of this process's first bot or room")
	count     = flag.Int("n", 1, "how many bots, or rooms to host")
	seats     = flag.Int("seats", 2, "the players needed to start")
	rate      = flag.Int("rate", 60, "frames a second")
	dedicated = flag.Bool("dedicated", false, "be a dedicated host")
	savePath  = flag.String("save", "", "a `file` that the host resumes from, and saves to whenever it reports")
)

// reportEvery is in seconds of play.
const reportEvery = 5

type keys struct{ Left, Right bool }

// world depends on every input that it has seen.
type world struct {
	X [lockstep.MaxSeats]int32
}

func (w *world) Step(f *lockstep.Frame[keys]) {
	for seat, k := range f.Inputs() {
		if k.Left {
			w.X[seat]--
		}
		if k.Right {
			w.X[seat] += 3
		}
	}
}

func main() {
	flag.Parse()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	var running sync.WaitGroup
	for number := *first; number < *first+*count; number++ {
		name := fmt.Sprint("bot", number)
		if *dedicated {
			name = fmt.Sprint("host", number)
		}
		running.Go(func() {
			// A guest does what a player would when its host has gone: it joins again.
			for ctx.Err() == nil {
				err := play(ctx, name)
				if !errors.Is(err, lockstep.ErrHostGone) {
					log.Printf("%s failed: %v", name, err)
					return
				}
				log.Printf("%s lost its host", name)
				time.Sleep(time.Second)
			}
		})
	}
	running.Wait()
}

func play(ctx context.Context, name string) error {
	opts := netcode.Options{Name: name, Secret: name, Players: *seats, FrameRate: *rate, Dedicated: *dedicated}
	opts.Resume, _ = os.ReadFile(*savePath) // there is none at first
	match, err := netcode.Join[world, keys](ctx, *room, &world{}, opts)
	if err != nil {
		return err
	}
	defer match.Close()
	inputs := make([]keys, 1)
	if *dedicated {
		inputs = nil
	}
	r := reporter{name: name, match: match, reported: -1}
	for {
		if len(inputs) > 0 && rand.N(*rate) < 3 { // three changes a second, as a player makes
			inputs[0] = keys{rand.N(2) == 0, rand.N(2) == 0}
		}
		if _, err := match.Update(inputs...); err != nil {
			return err
		}
		if err := r.report(); err != nil {
			return err
		}
		time.Sleep(match.UntilDue())
	}
}

// reporter logs a peer's room, and its checksum at every few seconds of play.
type reporter struct {
	name     string
	match    *netcode.Match[world, keys]
	entered  bool
	reported int // a frame
}

func (r *reporter) report() error {
	if !r.entered && r.match.Phase() != lockstep.Connecting {
		r.entered = true
		log.Printf("%s is in room %s", r.name, r.match.Status().Room.URL)
	}
	confirmed, _ := r.match.Confirmed()
	frame := confirmed - confirmed%(reportEvery**rate)
	sum, ok := r.match.Checksum(frame)
	if !ok || frame <= max(0, r.reported) {
		return nil
	}
	r.reported = frame
	if *savePath != "" {
		file, err := r.match.Save()
		if err = errors.Join(err, os.WriteFile(*savePath, file, 0o600)); err != nil {
			return err
		}
	}
	stats := r.match.Stats()
	log.Printf("%s frame %d: checksum %x, seats %v, path %v, desyncs %d, dropped %v", r.name, frame, sum, r.match.Status().Local, stats.Path, stats.Desyncs, stats.Dropped)
	return nil
}
