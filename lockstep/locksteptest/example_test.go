package locksteptest_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
)

type Keys struct{ Pull bool }

// Rope is a tug of war.
type Rope struct{ Pulls [4]int }

func (r *Rope) Step(f *lockstep.Frame[Keys]) {
	for seat, keys := range f.Inputs() {
		if keys.Pull {
			r.Pulls[seat]++
		}
	}
}

// LeakyRope keeps part of its state in a package variable, which no rollback restores.
type LeakyRope struct{ Wind int }

var gusts int

func (r *LeakyRope) Step(f *lockstep.Frame[Keys]) {
	if f.Number() == 100 {
		gusts++
		r.Wind = gusts
	}
}

func ExampleAudit() {
	fmt.Println(locksteptest.Audit(&Rope{}, locksteptest.Options[Keys]{}))

	err := locksteptest.Audit(&LeakyRope{}, locksteptest.Options[Keys]{})
	if desync, ok := errors.AsType[lockstep.Desync](err); ok {
		fmt.Println(desync.Frame, desync.Field)
	}
	// Output:
	// <nil>
	// 100 Wind
}

func ExamplePlay() {
	rope, err := locksteptest.Play(func() *Rope { return &Rope{} }, locksteptest.Options[Keys]{
		Link:  netsim.Awful,
		Input: func(player, frame int) Keys { return Keys{Pull: player == 0} },
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rope.Pulls[0] > 3500, rope.Pulls[1])
	// Output: true 0
}

func ExampleRoom() {
	room := locksteptest.NewRoom[Rope, Keys](netsim.WiFi, 1)
	for i := range 3 {
		if _, err := room.Add(&Rope{}, lockstep.Config{Players: 3, Create: i == 0}); err != nil {
			log.Fatal(err)
		}
		room.Run(time.Second)
	}
	first, second := room.Peers[0], room.Peers[1]

	first.Crash()
	room.Run(2 * time.Second)

	status := second.Status()
	fmt.Println(status.Phase, status.Host, status.Seats[0].Presence == lockstep.Absent)
	// Output: running true true
}
