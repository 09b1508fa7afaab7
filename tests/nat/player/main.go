// Command player is the smallest game, native and in a browser. It logs how its
// match is going. Its argument is a query:
//
//	room=URL            the room to join
//	players=N, seats=N  as in netcode.Options, like the next four
//	classic, relay, spectate, link=SPEC
//	ballast=N           the state holds this many random bytes
//	frames=N            close the match at this frame
//	tap                 log all that the server sends
package main

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/netcode"
	"github.com/instep-netcode/instep/signaling"
)

const maxSeats = 4

type world struct {
	Mix     uint64
	Size    int32
	Ballast []byte
	Played  [maxSeats]bool
	// Lapses counts the frames for which a seat that had played was absent.
	Lapses int32
}

func (w *world) Step(f *lockstep.Frame[bool]) {
	for len(w.Ballast) < int(w.Size) {
		w.Ballast = append(w.Ballast, byte(f.Rand().Uint32()))
	}
	for seat, pressed := range f.Inputs() {
		w.Mix *= 31
		if pressed {
			w.Mix++
		}
		if f.Presence(seat) == lockstep.Playing {
			w.Played[seat] = true
		} else if w.Played[seat] {
			w.Lapses++
		}
	}
}

type match = netcode.Match[world, bool]

func main() {
	log.SetFlags(0)
	query, err := url.ParseQuery(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	number := func(name string) int {
		n, _ := strconv.Atoi(query.Get(name)) // zero is the default
		return n
	}
	opts := netcode.Options{
		Players: number("players"), Seats: number("seats"),
		Classic: query.Has("classic"), RelayOnly: query.Has("relay"), Spectate: query.Has("spectate"),
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	if query.Has("tap") {
		opts.DialContext = dialTapped
	}
	if query.Has("link") {
		opts.Link, err = netsim.Parse(query.Get("link"))
		if err != nil {
			log.Fatal(err)
		}
	}
	m, err := netcode.Join(context.Background(), query.Get("room"), &world{Size: int32(number("ballast"))}, opts)
	if err != nil {
		log.Fatal(err)
	}
	play(m, number("frames"))
	began := time.Now()
	m.Close()
	log.Printf("closed ms=%d;", time.Since(began).Milliseconds())
}

// play returns once it has reported that frame, or never if that is zero.
func play(m *match, frames int) {
	r := reporter{match: m, began: time.Now()}
	for frames == 0 || r.frame < frames {
		_, err := m.Update(m.Frame()/20%2 == 0)
		if errors.Is(err, signaling.ErrRoomGone) {
			log.Fatal("failed=room gone;")
		}
		if err != nil {
			log.Fatal(err)
		}
		r.report()
		nextTick(m.UntilDue())
	}
}

// reporter logs what has changed, and a line for each second of confirmed play.
type reporter struct {
	match      *match
	began      time.Time
	code, room string
	percent    int
	seated     bool
	frame      int // the last that was reported
}

func (r *reporter) report() {
	status := r.match.Status()
	if status.Room.Code != r.code {
		r.code = status.Room.Code
		log.Printf("entered=%s;", r.code)
	}
	if room := describe(status.Room); room != r.room {
		r.room = room
		log.Printf("room=%s;", room)
	}
	if percent := int(status.Progress*20) * 5; percent != r.percent {
		r.percent = percent
		log.Printf("downloaded=%d%% ms=%d;", percent, time.Since(r.began).Milliseconds())
	}
	if !r.seated && len(status.Local) > 0 {
		r.seated = true
		log.Printf("seated ms=%d;", time.Since(r.began).Milliseconds())
	}
	for r.frame+60 <= status.Confirmed {
		r.frame += 60
		r.reportFrame(status)
	}
}

func (r *reporter) reportFrame(status netcode.Status) {
	sum, ok := r.match.Checksum(r.frame)
	if !ok { // it was played before this peer came
		return
	}
	absent := 0
	for _, seat := range status.Seats {
		if seat.Presence == lockstep.Absent {
			absent++
		}
	}
	_, confirmed := r.match.Confirmed()
	stats := r.match.Stats()
	log.Printf("frame=%d sum=%016x seats=%v path=%v absent=%d lapses=%d stalls=%d confirmed=%d;",
		r.frame, sum, status.Local, stats.Path, absent, confirmed.Lapses, stats.Stalls, status.Confirmed)
}

func describe(room netcode.Room) string {
	switch {
	case errors.Is(room.Err, signaling.ErrRoomGone):
		return "gone"
	case room.Connected:
		return "connected"
	}
	return "away"
}

func dialTapped(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return tapped{conn}, nil
}

type tapped struct{ net.Conn }

func (t tapped) Read(data []byte) (int, error) {
	n, err := t.Conn.Read(data)
	log.Printf("heard %q", data[:n])
	return n, err
}
