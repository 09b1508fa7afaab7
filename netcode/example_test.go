//go:build !js

package netcode_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
	"github.com/instep-netcode/instep/signaling/server"
)

// Race is a whole game: the first to hold the key for ten frames wins.
type Race struct{ Distance [2]int }

type Pedal struct{ Down bool }

func (r *Race) Step(f *lockstep.Frame[Pedal]) {
	for seat, pedal := range f.Inputs() {
		if pedal.Down {
			r.Distance[seat]++
		}
		if r.Distance[seat] == 10 {
			f.End(seat)
		}
	}
}

// Two players meet in a room. Each would be a program of its own, and the
// server would be instep-signal.
func ExampleJoin() {
	rooms, err := server.New(server.Config{})
	if err != nil {
		log.Fatal(err)
	}
	web := httptest.NewServer(rooms)
	defer web.Close()
	defer rooms.Close()

	var players sync.WaitGroup
	play := func(name string, input Pedal) {
		match, err := netcode.Join(context.Background(), web.URL+"/TRACK?create", &Race{}, netcode.Options{Game: "race", Name: name})
		if err != nil {
			log.Fatal(err)
		}
		defer match.Close()
		for match.Phase() != lockstep.Over {
			if _, err := match.Update(input); err != nil {
				log.Fatal(err)
			}
			time.Sleep(match.UntilDue())
		}
		status := match.Status()
		fmt.Println(name, "won:", status.Result == status.Local[0])
	}
	players.Go(func() { play("Hare", Pedal{Down: false}) })
	players.Go(func() { play("Tortoise", Pedal{Down: true}) })
	players.Wait()
	// Unordered output:
	// Hare won: false
	// Tortoise won: true
}

// Two players share a keyboard.
func ExampleOffline() {
	match, err := netcode.Offline(&Race{}, netcode.Options{Players: 2})
	if err != nil {
		log.Fatal(err)
	}
	defer match.Close()
	for match.Phase() != lockstep.Over {
		if _, err := match.Update(Pedal{}, Pedal{Down: true}); err != nil {
			log.Fatal(err)
		}
		time.Sleep(match.UntilDue())
	}
	_, race, _ := match.View()
	fmt.Println(race.Distance)
	// Output: [0 10]
}
