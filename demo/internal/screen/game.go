//go:build js || desktop

package screen

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"time"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/demo/internal/paint"
	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/demo/internal/sound"
	"github.com/instep-netcode/instep/demo/internal/ui"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
)

// game is a match, from connecting to the last rematch.
type game struct {
	*App
	match         *play.Match
	bot           *play.Autopilot // the other peer, in practice
	online, quick bool
	controls      []controls // one for each local player
	status        netcode.Status
	recording     bytes.Buffer   // the match's until it is closed
	file          io.WriteCloser // where else it is recorded, if anywhere

	table   *table
	news    news
	network network
	invite  invite

	begun            bool      // this peer has seen the lobby or the table
	phaseSince       time.Time // when the phase last changed
	trouble          string
	linkChanged      time.Time
	troubleSince     time.Time
	menuOpen, typing bool
	chat             string
	accused          int // the seat that a second tap will remove
}

const (
	nobody = -1
	hitch  = 300 * time.Millisecond // shorter trouble passes unannounced
)

func newGame(a *App) *game {
	return &game{App: a, controls: make([]controls, 1), table: newTable(a), phaseSince: a.now, accused: nobody}
}

func (g *game) update() {
	if g.bot != nil {
		if _, err := g.bot.Tick(); err != nil {
			g.fail(err)
			return
		}
	}
	inputs := make([]hockey.Input, len(g.controls))
	if g.dialog.Name() == "" {
		for player := range inputs {
			inputs[player] = g.controls[player].read(g.App, g.table, player, len(inputs))
		}
	}
	events, err := g.match.Update(inputs...)

	before := g.status
	g.status = g.match.Status()
	if g.status.Phase == lockstep.Failed {
		g.fail(cmp.Or(g.status.Err, err))
		return
	} else if err != nil {
		g.news.add(g.now, err.Error(), ui.Gold)
	}
	for _, event := range events {
		g.hear(event, before.Seats)
	}
	g.follow(before)
	play.StartRematch(g.match, g.status)
	g.network.sample(g.now, g.match)
}

// follow keeps up with changes of status.
func (g *game) follow(before netcode.Status) {
	if g.status.Phase != before.Phase {
		g.phaseSince = g.now
	}
	g.begun = g.begun || g.status.Phase != lockstep.Connecting && g.status.Phase != lockstep.Syncing
	if trouble := play.Trouble(g.status); trouble != g.trouble {
		if g.trouble == "" {
			g.troubleSince = g.now
		}
		g.trouble = trouble
	}
	if room := g.status.Room; room.URL != before.Room.URL && room.URL != "" {
		g.invite = newInvite(room.Code, play.Invitation(g.Page, room.URL, room.Code))
		g.Room = g.invite.link
	}
}

func (g *game) hear(event lockstep.Event, seats []lockstep.SeatStatus) {
	_, world, _ := g.match.View()
	if g.status.Frame-event.Frame < frameRate/2 { // catching up after an absence is no time for fireworks
		g.table.hear(event.Value, world)
	}
	if joined, ok := event.Value.(lockstep.Joined); !ok || g.online && !slices.Contains(g.status.Local, joined.Seat) {
		g.news.hear(g.App, event.Value, seats)
	}
	switch e := event.Value.(type) {
	case lockstep.Started:
		g.menuOpen = false
	case lockstep.Command:
		if e.Message == (hockey.Pause{On: false}) {
			g.menuOpen = false
		} else if _, ok := e.Message.(hockey.Pause); ok && g.online {
			g.news.add(g.now, play.SeatName(seats, e.Seat)+" paused the game", ui.Mist)
		}
	case lockstep.Ended:
		if len(g.status.Local) == 1 && e.Result != g.team() {
			g.sound(sound.Lose, 1)
		} else {
			g.sound(sound.Win, 1)
		}
	}
}

// team returns the one whose end of an upright table is nearest.
func (g *game) team() int {
	if len(g.status.Local) == 0 {
		return 0
	}
	return hockey.Team(g.status.Local[0])
}

func (g *game) seated() bool { return len(g.status.Local) > 0 }

func (g *game) report(err error) {
	if err != nil {
		_, detail := play.Explain(err)
		g.news.add(g.now, detail, ui.Gold)
	}
}

// setMenu opens or closes the menu, which for a player also pauses the game for everybody.
func (g *game) setMenu(open bool) {
	g.menuOpen, g.accused = open, nobody
	if g.seated() && (g.status.Phase == lockstep.Running || g.status.Phase == lockstep.Waiting) {
		g.report(g.match.Send(hockey.Pause{On: open}))
	}
}

func (g *game) bar() ui.Row {
	if !g.begun {
		return nil
	}
	button := func(label string, do func(), keys ...ebiten.Key) ui.Button {
		return ui.Button{Label: label, Do: do, Keys: keys, Small: true}
	}
	pause := button("Menu", nil, ebiten.KeyEscape, ebiten.KeyP)
	if g.seated() {
		pause.Label = "Pause"
	}
	if name := g.dialog.Name(); name == "" || name == "pause" {
		pause.Do = func() { g.setMenu(name == "") }
	}
	row := ui.Row{pause}
	if g.online && g.seated() {
		row = append(row, button("Chat", func() { g.typing = !g.typing }, ebiten.KeyT))
	}
	if g.online || g.bot != nil {
		graphs := button("Network", func() { g.network.shown = !g.network.shown }, ebiten.KeyN)
		link := button("Link: "+linkName(g.Link), g.nextLink, ebiten.KeyL)
		graphs.Chosen, link.Chosen = g.network.shown, g.Link != ""
		row = append(row, graphs, link)
	}
	return row
}

func (g *game) draw() {
	area, graphs := g.field(), paint.Rect{}
	if g.network.shown {
		area, graphs = g.network.split(area, g.upright())
	}
	prev, next, t := g.match.View()
	g.table.place(area, g.team())
	g.table.draw(prev, next, t, g.status.Status)
	if g.status.Round > 0 {
		g.table.drawScore(next, g.status.Seats)
		if g.dialog.Name() == "" {
			g.table.drawCalls(next)
		}
	}
	if g.network.shown {
		g.network.draw(g.canvas, graphs)
	}

}

// notice returns the one thing most worth saying over the table, if any.
func (g *game) notice() (string, paint.Color) {
	_, world, _ := g.match.View()
	switch {
	case g.begun && g.trouble != "" && g.now.Sub(g.troubleSince) > hitch:
		return g.trouble, ui.Gold
	case g.dialog.Name() != "" || g.status.Round == 0:
	case g.now.Sub(g.linkChanged) < 3*time.Second:
		return describeLink(g.Link), ui.Green
	case !g.seated() && g.Watch:
		return "Watching", ui.Mist
	case !g.seated():
		return "Taking a seat…", ui.Mist
	case world.Stage == hockey.Countdown && world.Score == [2]uint8{}:
		return controlsHint(len(g.controls), g.upright()), ui.White
	}
	return "", paint.Color{}
}

// overlay keeps words readable while a panel dims the table.
func (g *game) overlay() {
	if text, color := g.notice(); text != "" {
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
	if g.status.Round > 0 {
		g.lastGame.Store(nil)
	}
	g.closing.Go(func() {
		if g.bot != nil {
			g.closing.Go(func() { _ = g.bot.Close() })
		}
		_ = g.match.Close() // there is no screen left to tell
		if g.file != nil {
			_ = g.file.Close()
		}
		if data := slices.Clip(g.recording.Bytes()); len(data) > 0 {
			g.lastGame.Store(&data)
		}
	})
}
