//go:build js || desktop

package screen

import (
	"encoding/base64"
	"slices"
	"time"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/demo/internal/paint"
	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/demo/internal/sound"
	"github.com/instep-netcode/instep/demo/internal/ui"
	"github.com/instep-netcode/instep/lockstep"
)

// game shows a session, and gives it the player's input.
type game struct {
	*App
	session  play.Session
	controls []controls // one for each local player
	grips    play.Grips
	tape     play.Tape

	table   *table
	news    news
	network network
	invite  invite

	unseen      bool // the player has looked away, and the game has not yet been paused for that
	copyStopped bool // the player has been told that the recording's file stopped
	nextSave    time.Time
	linkChanged time.Time
	typing      bool
	chat        string
}

// saveEvery is the most play that a reload loses of a match that nobody else has.
const saveEvery = time.Second / 2

func newGame(a *App) *game {
	return &game{App: a, controls: make([]controls, 1), table: newTable(a)}
}

func (g *game) update() {
	s := &g.session
	g.unseen = g.unseen || g.input.Hidden
	if g.unseen && s.Begun && (s.Online || s.Round > 0) {
		g.unseen = false
		g.report(s.Hide())
	}
	g.grips.Follow(g.table.fingers(), len(g.controls))
	inputs := make([]hockey.Input, len(g.controls))
	if g.dialog.Name() == "" {
		for player := range inputs {
			inputs[player] = g.controls[player].read(g.App, g.table, &g.grips, player, len(inputs))
		}
	}
	before := s.Status
	events, err := s.Update(g.now, inputs...)
	if err != nil {
		g.fail(err)
		return
	}
	for _, event := range events {
		g.hear(event, before.Seats)
	}
	if s.Room.URL != before.Room.URL && s.Room.URL != "" {
		g.invite = newInvite(s.Room.Code, play.Invitation(g.Page, s.Room.URL, s.Room.Code))
		g.Room, g.again = g.invite.link, g.join
	}
	if g.tape.CopyStopped() && !g.copyStopped {
		g.copyStopped = true
		g.news.add(g.now, "The recording's file has stopped. Replay last game will still have it all.", ui.Gold)
	}
	g.report(s.Rename(g.Name))
	g.updateVisit()
	g.network.sample(g.now, s.Match)
}

// updateVisit notes what a reload or a new tab needs to come back to this match.
func (g *game) updateVisit() {
	s := &g.session
	if !s.HasSeat() || g.now.Before(g.nextSave) {
		return
	}
	g.nextSave, g.Doubles, g.Saved = g.now.Add(saveEvery), len(s.Seats) > 2, ""
	if s.Online {
		g.Secret = s.Match.Secret()
	}
	if s.Round > 0 && (!s.Online || play.Seated(s.Seats) == 1) {
		file, _ := s.Match.Save() // a match that cannot be saved is not kept
		g.Saved = base64.StdEncoding.EncodeToString(file)
	}
}

func (g *game) hear(event lockstep.Event, seats []lockstep.SeatStatus) {
	s := &g.session
	_, world, _ := s.Match.View()
	if s.Frame-event.Frame < frameRate/2 { // catching up after an absence is no time for fireworks
		g.table.hear(event.Value, world)
	}
	switch e := event.Value.(type) {
	case lockstep.Joined:
		if !s.Online || slices.Contains(s.Local, e.Seat) {
			return
		}
	case lockstep.Returned:
		if !s.Online || slices.Contains(s.Local, e.Seat) {
			return
		}
	case lockstep.Command:
		if e.Message == (hockey.Pause{On: true}) && s.Online {
			g.news.add(g.now, play.SeatName(seats, e.Seat)+" paused the game", ui.Mist)
		}
	case lockstep.Ended:
		if team, alone := s.PlayedFor(); alone && e.Result != team {
			g.sound(sound.Lose, 1)
		} else {
			g.sound(sound.Win, 1)
		}
	}
	g.news.hear(g.App, event.Value, seats)
}

// team returns the one whose end of an upright table is nearest.
func (g *game) team() int {
	if !g.session.HasSeat() {
		return 0
	}
	return hockey.Team(g.session.Local[0])
}

func (g *game) report(err error) {
	if err != nil {
		g.news.add(g.now, play.Detail(err), ui.Gold)
	}
}

func (g *game) bar() ui.Row {
	s := &g.session
	if !s.Begun {
		return nil
	}
	button := func(label string, do func(), keys ...ebiten.Key) ui.Button {
		return ui.Button{Label: label, Do: do, Keys: keys, Small: true}
	}
	pause := button("Menu", nil, ebiten.KeyEscape, ebiten.KeyP)
	if s.HasSeat() {
		pause.Label = "Pause"
	}
	switch g.dialog.Name() {
	case "":
		pause.Do = func() { g.report(s.OpenMenu()) }
	case play.Pause:
		pause.Do = g.action(play.Resume)
	}
	row := ui.Row{pause}
	if s.Online && s.HasSeat() {
		row = append(row, button("Chat", func() { g.typing = !g.typing }, ebiten.KeyT))
	}
	if s.Online || s.Bot != nil {
		graphs := button("Network", func() { g.network.shown = !g.network.shown }, ebiten.KeyN)
		link := button("Link: "+linkName(g.Link), g.nextLink, ebiten.KeyL)
		graphs.Chosen, link.Chosen = g.network.shown, g.Link != ""
		row = append(row, graphs, link)
	}
	return row
}

func (g *game) draw() {
	s := &g.session
	area, graphs := g.field(), paint.Rect{}
	if g.network.shown {
		area, graphs = g.network.split(area, g.upright())
	}
	prev, next, t := s.Match.View()
	g.table.place(area, g.team())
	g.table.draw(prev, next, t, s.Status.Status)
	if s.Round > 0 {
		g.table.drawScore(next, s.Roster)
		if g.dialog.Name() == "" {
			g.table.drawCalls(next)
		}
	}
	if g.network.shown {
		g.network.draw(g.canvas, graphs, g.upright())
	}
}

// notice returns the one thing most worth saying over the table, if any.
func (g *game) notice() (string, paint.Color) {
	s := &g.session
	_, world, _ := s.Match.View()
	switch {
	case s.Notice() != "":
		return s.Notice(), ui.Gold
	case g.dialog.Name() != "" || s.Round == 0:
	case g.now.Sub(g.linkChanged) < 3*time.Second:
		return describeLink(g.Link), ui.Green
	case !s.HasSeat() && g.Watch:
		return "Watching", ui.Mist
	case !s.HasSeat():
		return "Taking a seat…", ui.Mist
	case world.Stage == hockey.Countdown && world.Score == [2]uint8{}:
		return controlsHint(len(g.controls), g.upright()), ui.White
	}
	return "", paint.Color{}
}

// overlay draws the words over the table. A panel says any trouble itself.
func (g *game) overlay() {
	if text, color := g.notice(); text != "" && (g.typing || g.dialog.Name() == "") {
		g.table.drawNotice(text, color)
	}
	area := g.field()
	if g.typing {
		area.H -= 66
	}
	g.news.draw(g.App, area, g.typing)
}

// close says goodbye in the background, since that takes a round trip.
func (g *game) close() {
	if g.session.Round > 0 {
		g.lastGame.Store(nil)
	}
	g.closing.Go(func() {
		// There is no screen left to tell of an error.
		if bot := g.session.Bot; bot != nil {
			g.closing.Go(func() { _ = bot.Close() })
		}
		_ = g.session.Match.Close()
		if data, _ := g.tape.Finish(); len(data) > 0 {
			g.lastGame.Store(&data)
		}
	})
}
