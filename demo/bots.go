//go:build !js

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
)

// linger is how long the bots play on after the last frame. It lets peers in other
// processes confirm that frame on the same links, and lets a late desync be noticed.
const linger = 1500 * time.Millisecond

// troupe is the bots of one process.
type troupe struct {
	command
	matchFlags
	n, players, seats, frames int
	secret                    string
	json                      bool

	mu       sync.Mutex
	finished int
	leaveAt  time.Time // set once all have finished
}

// result is a bot's line.
type result struct {
	Seat     int          `json:"seat"`
	Frame    int          `json:"frame"`
	Checksum string       `json:"checksum"`
	Path     netcode.Path `json:"path"`
}

func (c command) bots(ctx context.Context, args []string) error {
	t := &troupe{command: c}
	if err := t.configure(args); err != nil {
		return err
	}
	if t.room == "" {
		server, err := c.serve(loopback)
		if err != nil {
			return err
		}
		defer server.close()
		t.room = server.url
	} else if url, err := play.RoomURL("", t.room); err == nil {
		t.room = url // otherwise Join has the better complaint
	}

	// The first bot finds or makes the room, and the rest follow it in.
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return t.run(ctx, 0, t.room, func(url string) {
			c.log.Print("room ", url)
			for i := 1; i < t.n; i++ {
				group.Go(func() error { return t.run(ctx, i, url, func(string) {}) })
			}
		})
	})
	return group.Wait()
}

func (t *troupe) configure(args []string) error {
	flags := flag.NewFlagSet("demo bots", flag.ContinueOnError)
	t.register(flags, t.log)
	flags.IntVar(&t.n, "n", 2, "bots in this process")
	flags.IntVar(&t.players, "players", 0, "players needed to start (default -n)")
	flags.IntVar(&t.seats, "seats", 0, "seats in all (default -players)")
	flags.IntVar(&t.frames, "frames", 600, "report and stop once this `frame` is confirmed")
	flags.BoolVar(&t.json, "json", false, "print each bot's result as a line of JSON")
	flags.StringVar(&t.password, "password", "", "the room's password")
	flags.StringVar(&t.secret, "secret", "", "any `text`: a restart with the same one returns to the same seats")
	if _, err := t.parse(flags, args, ""); err != nil {
		return err
	}
	t.players = cmp.Or(t.players, t.n)
	t.seats = cmp.Or(t.seats, t.players)
	switch {
	case min(t.n, t.players, t.seats) < 1 || max(t.n, t.players, t.seats) > hockey.MaxSeats:
		return fmt.Errorf("-n, -players and -seats must each be from 1 to %d", hockey.MaxSeats)
	case t.players > t.seats:
		return fmt.Errorf("%d players do not fit in %d seats; raise -seats", t.players, t.seats)
	case t.n > t.seats && t.room == "":
		return fmt.Errorf("%d bots do not fit in %d seats; raise -seats", t.n, t.seats)
	case t.frames < 1:
		return errors.New("-frames must be at least 1")
	}
	return nil
}

// run is the life of one bot. It calls entered once it is in the room.
func (t *troupe) run(ctx context.Context, i int, url string, entered func(url string)) (err error) {
	options := play.Options(fmt.Sprint(play.BotName, " ", i+1))
	options.Players, options.Seats, options.Password, options.Link = t.players, t.seats, t.password, t.conditions
	if options.Secret = t.secret; t.secret != "" && t.n > 1 {
		options.Secret = fmt.Sprint(t.secret, i)
	}
	if t.secret == "" {
		options.KeepSeat = 3 * time.Second // a killed bot cannot return, so let a new one have its seat
	}
	if i == 0 && t.recordings != nil {
		file := t.recordings.next()
		defer func() { err = errors.Join(err, file.Close()) }()
		options.Record = file
	}
	match, err := netcode.Join(context.WithoutCancel(ctx), url, &hockey.World{}, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, match.Close()) }()

	b := bot{troupe: t, Autopilot: play.NewAutopilot(match), name: options.Name, entered: entered}
	for !t.over() {
		if ctx.Err() != nil {
			return b.interrupted()
		}
		if err := b.tick(); err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
		time.Sleep(match.UntilDue())
	}
	return b.desync
}

func (t *troupe) finish(r result) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.finished++; t.finished == t.n {
		t.leaveAt = time.Now().Add(linger)
	}
	if t.json {
		return json.NewEncoder(t.out).Encode(r)
	}
	_, err := fmt.Fprintf(t.out, "seat %d confirmed frame %d: checksum %s, path %v\n", r.Seat, r.Frame, r.Checksum, r.Path)
	return err
}

func (t *troupe) over() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.leaveAt.IsZero() && time.Now().After(t.leaveAt)
}

// bot is one peer's progress toward the last frame.
type bot struct {
	troupe *troupe
	*play.Autopilot
	name         string
	entered      func(url string) // nil once called
	seats        []lockstep.SeatStatus
	seated, done bool
	desync       error // the first seen. The match heals, so the bot plays on and fails at the end
}

func (b *bot) tick() error {
	events, err := b.Tick()
	if err != nil {
		return err
	}
	for _, event := range events {
		if desync, ok := event.Value.(lockstep.Desync); ok && b.desync == nil {
			b.desync = fmt.Errorf("%s: desync: %w", b.name, desync)
		}
		if news := play.News(event.Value, b.seats); news != "" && b.seated && !b.done {
			b.troupe.log.Printf("%s hears %q", b.name, news)
		}
	}

	status, last := b.Status(), b.troupe.frames
	b.seats = status.Seats
	if b.entered != nil && status.Room.URL != "" {
		b.entered(status.Room.URL)
		b.entered = nil
	}
	if b.done || len(status.Local) == 0 || status.Round == 0 {
		return nil
	}
	if !b.seated && status.Phase == lockstep.Running {
		b.seated = true
		b.troupe.log.Printf("%s is seated in seat %d at frame %d", b.name, status.Local[0], status.Frame)
	}
	if sum, ok := b.Checksum(last); ok {
		b.done = true
		return b.troupe.finish(result{status.Local[0], last, fmt.Sprintf("%016x", sum), b.Stats().Path})
	}
	if status.Confirmed > last+60 {
		return fmt.Errorf("the match is at frame %d, and this bot was not in it at frame %d; raise -frames", status.Confirmed, last)
	}
	return nil
}

func (b *bot) interrupted() error {
	if b.done {
		return b.desync
	}
	return fmt.Errorf("%s: interrupted at frame %d of %d", b.name, b.Frame(), b.troupe.frames)
}
