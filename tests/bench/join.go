//go:build !js

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/netcode"
	"github.com/instep-netcode/instep/signaling/server"
	"github.com/instep-netcode/instep/wire"
)

// ballast is a state of any size, of which one byte in Sparse is random.
type ballast struct{ Bytes []byte }

type ballastSettings struct{ Size, Sparse int }

func (b *ballast) Init(setup lockstep.Setup) {
	settings := setup.Settings.(ballastSettings)
	b.Bytes = make([]byte, settings.Size)
	for i := 0; i < len(b.Bytes); i += settings.Sparse {
		b.Bytes[i] = byte(setup.Rand.Uint32())
	}
}

func (b *ballast) Step(f *lockstep.Frame[bool]) { b.Bytes[f.Number()%len(b.Bytes)]++ }

func joinCommand(args []string) error {
	flags := flag.NewFlagSet("join", flag.ExitOnError)
	spec := flags.String("link", "broadband", "the link of each peer while it joins, on top of loopback")
	if err := parseFlags(flags, args); err != nil {
		return err
	}
	link, err := netsim.Parse(*spec)
	if err != nil {
		return err
	}
	fmt.Println("state bytes  random  second player  late player  longest Update at the host  host's stalls")
	for _, settings := range []ballastSettings{{64, 1}, {64 << 10, 1}, {1 << 20, 1}, {10 << 20, 100}, {10 << 20, 1}} {
		if err := timeJoins(settings, link); err != nil {
			return err
		}
	}
	return nil
}

// timeJoins times netcode.Join to the first frame, for the player who completes a match and for a late one.
func timeJoins(settings ballastSettings, link netsim.Conditions) error {
	rooms, err := server.New(server.Config{})
	if err != nil {
		return err
	}
	web := httptest.NewServer(rooms)
	defer web.Close()
	defer rooms.Close()
	ctx, fail := context.WithCancelCause(context.Background())
	defer fail(nil)
	defer time.AfterFunc(3*time.Minute, func() { fail(errors.New("waited 3 minutes for a join")) }).Stop()

	// join returns once the player is seated in the phase.
	join := func(link netsim.Conditions, phase lockstep.Phase, longest *atomic.Int64) (*netcode.Match[ballast, bool], time.Duration) {
		began := time.Now()
		m, err := netcode.Join(ctx, web.URL+"/BENCH?create", &ballast{}, netcode.Options{
			Players: 2, Seats: 3, Messages: wire.NewRegistry(ballastSettings{}), Settings: settings, Link: link,
		})
		if err != nil {
			fail(err)
			return nil, 0
		}
		go func() {
			for ctx.Err() == nil {
				before := time.Now()
				if _, err := m.Update(false); err != nil {
					fail(err)
				}
				longest.Store(max(longest.Load(), int64(time.Since(before))))
				time.Sleep(m.UntilDue())
			}
		}()
		for ctx.Err() == nil && m.Phase() != phase {
			time.Sleep(time.Millisecond)
		}
		return m, time.Since(began).Round(time.Millisecond)
	}
	var atHost, elsewhere atomic.Int64
	host, _ := join(netsim.Conditions{}, lockstep.InLobby, &atHost)
	other, second := join(link, lockstep.Running, &elsewhere)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// Either player may feed the late one, so the link must lie between it and each of them only once.
	other.SetLink(netsim.Conditions{})
	time.Sleep(2 * time.Second)
	atHost.Store(0)
	stalls := host.Stats().Stalls
	_, late := join(link, lockstep.Running, &elsewhere)
	if time.Sleep(time.Second); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	fmt.Printf("%11d  %5d%%  %13v  %11v  %26v  %13d\n", settings.Size, 100/settings.Sparse, second, late,
		time.Duration(atHost.Load()).Round(100*time.Microsecond), host.Stats().Stalls-stalls)
	return nil
}
