//go:build js || desktop

package screen

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
)

const (
	goalsToWin = 7
	frameRate  = 60
)

func (a *App) seats() int {
	if a.Doubles {
		return 4
	}
	return 2
}

// start shows the match that open makes from the options common to every way of playing.
func (a *App) start(open func(ctx context.Context, g *game, options netcode.Options) (*play.Match, error)) {
	g := newGame(a)
	options := play.Options(strings.TrimSpace(a.Name))
	options.Seats, options.Settings = a.seats(), hockey.Rules{Goals: goalsToWin}
	options.Record = &g.recording
	if a.Record != nil {
		g.file = a.Record()
		options.Record = io.MultiWriter(&g.recording, g.file)
	}
	var err error
	if options.Link, err = conditions(a.Link); err == nil {
		// The match must outlive an interrupt for long enough to say goodbye.
		g.match, err = open(context.WithoutCancel(a.ctx), g, options)
	}
	if err != nil {
		a.fail(err)
		return
	}
	a.show(g)
}

func (a *App) practise() {
	a.start(func(ctx context.Context, g *game, options netcode.Options) (match *play.Match, err error) {
		match, g.bot, err = play.Practice(ctx, options)
		return match, err
	})
}

func (a *App) shareKeyboard() {
	a.start(func(_ context.Context, g *game, options netcode.Options) (*play.Match, error) {
		g.controls = make([]controls, 2)
		options.Name, options.Local = "", []lockstep.Player{{Name: play.TeamNames[0]}, {Name: play.TeamNames[1]}}
		return netcode.Offline(&hockey.World{}, options)
	})
}

// online enters a room. Whoever makes it sets its size: a single starts by
// itself, and a double gathers in a lobby.
func (a *App) online(url string, adjust func(*netcode.Options)) {
	a.start(func(ctx context.Context, g *game, options netcode.Options) (*play.Match, error) {
		g.online = true
		options.Players, options.Lobby, options.Password = a.seats(), a.Doubles, a.Password
		options.Details = fmt.Sprintf("%d v %[1]d, first to %d", a.seats()/2, goalsToWin)
		adjust(&options)
		g.quick = options.Quick
		return netcode.Join(ctx, url, &hockey.World{}, options)
	})
}

func (a *App) createRoom(public bool) {
	a.Watch = false
	a.online(a.Server, func(options *netcode.Options) { options.Public = public })
}

func (a *App) quickMatch() {
	a.Watch = false
	a.online(a.Server, func(options *netcode.Options) { options.Quick, options.Public, options.Lobby = true, true, false })
}

// join enters the visit's room.
func (a *App) join() {
	url, err := play.RoomURL(a.Server, a.Room)
	if err != nil {
		a.fail(err)
		return
	}
	a.online(url, func(options *netcode.Options) { options.Spectate = a.Watch })
}
