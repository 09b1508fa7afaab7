//go:build js || desktop

package screen

import (
	"context"
	"encoding/base64"
	"fmt"
	"path"
	"strings"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
)

const (
	goalsToWin = 7
	frameRate  = play.FrameRate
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
	options.Record = &g.tape
	if a.Record != nil {
		g.tape.Copy = a.Record()
	}
	var err error
	if options.Link, err = conditions(a.Link); err == nil {
		// The match must outlive an interrupt for long enough to say goodbye.
		g.session.Match, err = open(context.WithoutCancel(a.ctx), g, options)
	}
	if err != nil {
		a.fail(err)
		return
	}
	a.show(g)
}

func (a *App) practise() {
	a.start(func(ctx context.Context, g *game, options netcode.Options) (match *play.Match, err error) {
		options.Resume, g.unseen, a.Shared = savedMatch(a.Visit), a.Saved != "", false
		match, g.session.Bot, err = play.Practice(ctx, options)
		return match, err
	})
}

func (a *App) shareKeyboard() {
	a.start(func(_ context.Context, g *game, options netcode.Options) (*play.Match, error) {
		g.controls = make([]controls, 2)
		options.Resume, g.unseen, a.Shared = savedMatch(a.Visit), a.Saved != "", true
		options.Name, options.Local = "", []lockstep.Player{{Name: play.TeamNames[0]}, {Name: play.TeamNames[1]}}
		return netcode.Offline(&hockey.World{}, options)
	})
}

// online enters a room. Whoever makes it sets its size: a single starts by
// itself, and a double gathers in a lobby.
func (a *App) online(url string, adjust func(*netcode.Options)) {
	a.start(func(ctx context.Context, g *game, options netcode.Options) (*play.Match, error) {
		g.session.Online = true
		options.Players, options.Lobby, options.Password = a.seats(), a.Doubles, a.Password
		options.Details = fmt.Sprintf("%d v %[1]d, first to %d", a.seats()/2, goalsToWin)
		adjust(&options)
		g.session.Quick = options.Quick
		return netcode.Join(ctx, url, &hockey.World{}, options)
	})
}

func (a *App) createRoom(public bool) {
	a.Watch, a.again = false, func() { a.createRoom(public) }
	if a.Server == "" {
		a.fail(play.ErrNoServer)
		return
	}
	a.online(a.Server, func(options *netcode.Options) { options.Public = public })
}

func (a *App) quickMatch() {
	a.Watch, a.again = false, a.quickMatch
	a.online(a.Server, func(options *netcode.Options) { options.Quick, options.Public, options.Lobby = true, true, false })
}

// join enters the visit's room.
func (a *App) join() {
	a.again = a.join
	url, err := play.RoomURL(a.Server, a.Room)
	if err != nil {
		a.fail(err)
		return
	}
	closed := a.closedVisit()
	if closed.Secret != "" {
		a.Name, a.Doubles = closed.Name, closed.Doubles
	}
	a.online(url, func(options *netcode.Options) {
		options.Spectate, options.Secret, options.Resume = a.Watch, closed.Secret, savedMatch(closed)
	})
}

// closedVisit returns the visit of a closed tab whose seat in the room this one should take, if any.
// A tab that was reloaded has a secret of its own, which netcode finds by itself.
func (a *App) closedVisit() Visit {
	if a.Closed == nil || a.Watch || a.Secret != "" {
		return Visit{}
	}
	code := func(room string) string {
		url, _ := play.RoomURL(a.Server, room) // a closed tab's room is a good link, so a bad one matches none
		return path.Base(url)
	}
	for _, visit := range a.Closed() {
		if code(visit.Room) == code(a.Room) {
			return visit
		}
	}
	return Visit{}
}

// savedMatch returns the visit's match as a file, or nil.
func savedMatch(visit Visit) []byte {
	file, err := base64.StdEncoding.DecodeString(visit.Saved)
	if err != nil || len(file) == 0 {
		return nil
	}
	return file
}
