// Duel plays a float game between two processes, which may be different builds, and prints
// how it ends. They take turns over a pipe, in virtual time.
//
//	duel [-exact] [-selfish] GUEST [ARGS]   creates the match, and starts the guest's program
//	duel [-exact] [-selfish]                is the guest
package main

import (
	"encoding/gob"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"time"

	"github.com/instep-netcode/instep/lockstep"
)

var (
	exact   = flag.Bool("exact", false, "set ExactFloats")
	selfish = flag.Bool("selfish", false, "desync for a reason other than arithmetic")
)

type World struct{ X, Sum float64 }

func (w *World) Step(*lockstep.Frame[bool]) {
	w.X = math.Mod(math.Exp(w.X+1)*7, 3)
	if *selfish {
		w.Sum++
	}
}

const host, guest lockstep.PeerID = 1, 2

func main() {
	log.SetFlags(0)
	flag.Parse()
	if flag.NArg() == 0 {
		log.Print("guest: ", play(guest, host, gob.NewEncoder(os.Stdout), gob.NewDecoder(os.Stdin)))
		return
	}
	cmd := exec.Command(flag.Arg(0), flag.Args()[1:]...)
	cmd.Stderr = os.Stderr
	to, errTo := cmd.StdinPipe()
	from, errFrom := cmd.StdoutPipe()
	if err := errors.Join(errTo, errFrom, cmd.Start()); err != nil {
		log.Fatal(err)
	}
	outcome := play(host, guest, gob.NewEncoder(to), gob.NewDecoder(from))
	if err := errors.Join(to.Close(), cmd.Wait()); err != nil {
		log.Fatal(err)
	}
	log.Print("host: ", outcome)
}

// play lasts ten seconds whatever happens, so that both sides see the end of the story.
func play(self, other lockstep.PeerID, out *gob.Encoder, in *gob.Decoder) string {
	engine, err := lockstep.New(&World{}, lockstep.Config{
		Self: self, Create: self == host, Players: 2, Seed: uint64(self), ExactFloats: *exact, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return describe(err)
	}
	engine.Connect(other)
	var first error
	for now := time.Duration(0); now < 10*time.Second; now += time.Second / 60 {
		events, err := engine.Update(now, false)
		for _, event := range events {
			if desync, ok := event.Value.(lockstep.Desync); ok && first == nil {
				first = desync
			}
		}
		if first == nil {
			first = err
		}
		var received []lockstep.Datagram
		if err := errors.Join(out.Encode(engine.Outgoing()), in.Decode(&received)); err != nil {
			return "alone"
		}
		for _, datagram := range received {
			engine.Receive(other, datagram.Data, now)
		}
	}
	if first != nil {
		return describe(first)
	}
	frame, _ := engine.Confirmed()
	if frame <= 0 {
		return "not started"
	}
	return fmt.Sprint("confirmed ", frame, " frames")
}

func describe(err error) string {
	desync, isDesync := errors.AsType[lockstep.Desync](err)
	switch {
	case isDesync:
		return fmt.Sprintf("Desync, Arithmetic %t: %v", desync.Arithmetic, err)
	case errors.Is(err, lockstep.ErrInexact):
		return fmt.Sprint("ErrInexact: ", err)
	case errors.Is(err, lockstep.ErrMismatch):
		return fmt.Sprint("ErrMismatch: ", err)
	default:
		return err.Error()
	}
}
