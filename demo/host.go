//go:build !js

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"time"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
)

// host holds a room open as its dedicated host, until it is interrupted.
func (c command) host(ctx context.Context, args []string) (err error) {
	var m matchFlags
	options := play.Options("Host")
	flags := flag.NewFlagSet("demo host", flag.ContinueOnError)
	m.register(flags, c.log)
	flags.Lookup("room").Usage = "make the room on the server at this `URL`, not on an embedded one"
	listen := flags.String("listen", loopback, "serve the page and the room at this `address`; :8080 serves a LAN")
	goals := flags.Int("goals", 7, "goals needed to win; 0 plays for ever")
	frame := flags.Int("frames", 0, "print the checksum of this `frame`")
	flags.IntVar(&options.Players, "players", 2, "players needed to start")
	flags.IntVar(&options.Seats, "seats", 0, "seats in all (default -players)")
	flags.StringVar(&options.Password, "password", "", "the room's password")
	flags.StringVar(&options.Secret, "secret", "", "any `text`: a restart with the same one reclaims the room")
	if _, err := c.parse(flags, args, ""); err != nil {
		return err
	}
	if *goals < 0 || *goals > 15 {
		return errors.New("-goals must be from 0 to 15")
	}
	if max(options.Players, options.Seats) > hockey.MaxSeats {
		return fmt.Errorf("-players and -seats may each be %d at most", hockey.MaxSeats)
	}
	options.Dedicated, options.Settings, options.Link = true, hockey.Rules{Goals: uint8(*goals)}, m.conditions

	if m.room == "" {
		server, err := c.serve(*listen)
		if err != nil {
			return err
		}
		defer server.close()
		m.room = server.url
	}
	if m.recordings != nil {
		file := m.recordings.next()
		defer func() { err = errors.Join(err, file.Close()) }()
		options.Record = file
	}
	match, err := netcode.Join(context.WithoutCancel(ctx), m.room, &hockey.World{}, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, match.Close()) }()
	return c.referee(ctx, match, *frame)
}

// referee runs the match, and prints its room, each result, and the checksum of a frame unless that is zero.
func (c command) referee(ctx context.Context, match *play.Match, frame int) error {
	var before netcode.Status
	for ctx.Err() == nil {
		events, err := match.Update()
		if err != nil {
			return err
		}
		status := match.Status()
		if status.Room.URL != before.Room.URL {
			fmt.Fprintln(c.out, "room", status.Room.URL)
		}
		for _, event := range events {
			if _, ok := event.Value.(lockstep.Ended); ok {
				_, world, _ := match.View() // A dedicated host predicts nothing.
				fmt.Fprintf(c.out, "round %d: %s\n", status.Round, verdict(world, status.Seats))
			} else if news := play.News(event.Value, before.Seats); news != "" {
				c.log.Printf("%q", news)
			}
		}
		if sum, ok := match.Checksum(frame); ok && frame > 0 {
			fmt.Fprintf(c.out, "host confirmed frame %d: checksum %016x\n", frame, sum)
			frame = 0
		}
		before = status
		time.Sleep(match.UntilDue())
	}
	return nil
}

func verdict(world *hockey.World, seats []lockstep.SeatStatus) string {
	winner, loser := world.Winner(), 1-world.Winner()
	name := func(team int) string { return play.TeamName(seats, len(world.Mallets), team) }
	return fmt.Sprintf("%s beat %s %d-%d", name(winner), name(loser), world.Score[winner], world.Score[loser])
}
