// This game needs no screen. A test can make it desync, by setting badTick in its window.
package main

import (
	"context"
	"flag"
	"log"
	"syscall/js"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
)

type Keys struct{ Up bool }

type World struct {
	Ticks, Ups int
	Motto      string
}

func (w *World) Step(f *lockstep.Frame[Keys]) {
	w.Ticks++
	for _, keys := range f.Inputs() {
		if keys.Up {
			w.Ups++
		}
	}
	if js.Global().Get("badTick").Equal(js.ValueOf(w.Ticks)) {
		w.Motto = "<b>odd</b>"
	}
}

func main() {
	room := flag.String("room", "", "the room's URL")
	flag.Parse()
	js.Global().Set("room", *room)
	match, err := netcode.Join(context.Background(), *room, &World{Motto: "even"}, netcode.Options{Game: "counter", Players: 2, Seats: 3, FrameRate: 30})
	for err == nil {
		_, err = match.Update(Keys{Up: match.Frame()/5%2 == 0})
		_, world, _ := match.View()
		js.Global().Set("ticks", world.Ticks)
		time.Sleep(time.Second / 30)
	}
	log.Fatal(err)
}
