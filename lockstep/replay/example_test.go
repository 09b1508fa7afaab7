package replay_test

import (
	"bytes"
	"fmt"
	"log"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/replay"
)

type Odometer struct{ Distance int }

func (o *Odometer) Step(f *lockstep.Frame[uint8]) { o.Distance += int(f.Inputs()[0]) }

func Example() {
	// Record. With package netcode, this is Options.Record.
	var file bytes.Buffer
	engine, err := lockstep.New(&Odometer{}, lockstep.Config{Game: "drive", Create: true, Recorder: replay.NewRecorder(&file)})
	if err != nil {
		log.Fatal(err)
	}
	for now := time.Duration(0); engine.Frame() < 600; now = engine.Deadline() {
		if _, err := engine.Update(now, 2); err != nil {
			log.Fatal(err)
		}
	}
	engine.Leave()

	// Play one second of it, from the middle, at double speed.
	player, err := replay.Open(file.Bytes(), &Odometer{}, lockstep.Config{Game: "drive"})
	if err != nil {
		log.Fatal(err)
	}
	if err := player.Seek(300); err != nil {
		log.Fatal(err)
	}
	_, state, _ := player.View()
	from := state.Distance
	player.SetSpeed(2)
	if _, err := player.Update(time.Second); err != nil {
		log.Fatal(err)
	}
	_, state, _ = player.View()
	fmt.Println("frame", player.Frame(), "of", player.Frames(), "after", state.Distance-from, "more metres")
	// Output: frame 420 of 600 after 240 more metres
}
