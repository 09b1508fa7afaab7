package lockstep_test

import (
	"fmt"
	"log"
	"time"

	"github.com/instep-netcode/instep/lockstep"
)

type Pull struct{ Hard bool }

// A tug of war: the first to move the rope 30 steps wins.
type Rope struct {
	At int `wire:"range=-30..30"`
}

func (r *Rope) Step(f *lockstep.Frame[Pull]) {
	for seat, pull := range f.Inputs() {
		if pull.Hard {
			r.At += 2*seat - 1
		}
	}
	if r.At == -30 || r.At == 30 {
		f.End((r.At + 30) / 60)
	}
}

// Two engines play a match. A game would send the datagrams over its network, and read a real clock.
func Example() {
	engines := map[lockstep.PeerID]*lockstep.Engine[Rope, Pull]{}
	for _, self := range []lockstep.PeerID{1, 2} {
		engine, err := lockstep.New(&Rope{}, lockstep.Config{Game: "rope", Players: 2, Self: self, Create: self == 1})
		if err != nil {
			log.Fatal(err)
		}
		engine.Connect(3 - self)
		engines[self] = engine
	}

	for now := time.Duration(0); now < 2*time.Second; now += time.Second / 60 {
		for _, self := range []lockstep.PeerID{1, 2} {
			events, err := engines[self].Update(now, Pull{Hard: self == 2})
			if err != nil {
				log.Fatal(err)
			}
			for _, event := range events {
				if end, ok := event.Value.(lockstep.Ended); ok {
					fmt.Printf("peer %d: seat %v wins\n", self, end.Result)
				}
			}
			for _, datagram := range engines[self].Outgoing() {
				engines[datagram.To].Receive(self, datagram.Data, now)
			}
		}
	}
	// Unordered output:
	// peer 1: seat 1 wins
	// peer 2: seat 1 wins
}

// With every player local, an engine needs no network.
func ExampleNew_couch() {
	engine, err := lockstep.New(&Rope{}, lockstep.Config{Create: true, Local: []lockstep.Player{{Name: "left"}, {Name: "right"}}})
	if err != nil {
		log.Fatal(err)
	}
	var now time.Duration
	for range 10 {
		if _, err := engine.Update(now, Pull{Hard: true}, Pull{}); err != nil {
			log.Fatal(err)
		}
		now = engine.Deadline()
	}
	_, rope, _ := engine.View(now)
	fmt.Println(engine.Frame(), rope.At)
	// Output: 10 -10
}
