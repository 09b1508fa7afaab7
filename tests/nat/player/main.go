// Command player is the smallest game, native and in a browser. It logs how its
// match is going. Its argument is a query: room=URL, and classic, relay or seats=N.
package main

import (
	"context"
	"log"
	"net/url"
	"os"
	"strconv"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
)

type world struct{ Mix uint64 }

func (w *world) Step(f *lockstep.Frame[bool]) {
	for _, pressed := range f.Inputs() {
		if w.Mix *= 31; pressed {
			w.Mix++
		}
	}
}

func main() {
	log.SetFlags(0)
	query, err := url.ParseQuery(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	seats, _ := strconv.Atoi(query.Get("seats")) // or the default
	match, err := netcode.Join(context.Background(), query.Get("room"), &world{}, netcode.Options{
		Seats: seats, Classic: query.Has("classic"), RelayOnly: query.Has("relay"),
	})
	if err != nil {
		log.Fatal(err)
	}
	for code, reported := "", 0; ; nextTick(match.UntilDue()) {
		if _, err := match.Update(match.Frame()/20%2 == 0); err != nil {
			log.Fatal(err)
		}
		status := match.Status()
		if status.Room.Code != code {
			code = status.Room.Code
			log.Printf("entered=%s;", code)
		}
		second := status.Confirmed / 60 * 60
		sum, ok := match.Checksum(second)
		if !ok || second <= reported {
			continue
		}
		reported = second
		absent := 0
		for _, seat := range status.Seats {
			if seat.Presence == lockstep.Absent {
				absent++
			}
		}
		log.Printf("frame=%d sum=%016x seats=%v path=%v absent=%d;", second, sum, status.Local, match.Stats().Path, absent)
	}
}
