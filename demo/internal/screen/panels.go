//go:build js || desktop

package screen

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/demo/internal/paint"
	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/demo/internal/ui"
	"github.com/instep-netcode/instep/lockstep"
)

// celebration is how long the winning goal has the screen to itself.
const celebration = 1200 * time.Millisecond

func (g *game) panel() ui.Panel {
	_, world, _ := g.match.View()
	switch phase := g.status.Phase; {
	case !g.online && g.status.Round == 0:
		return ui.Panel{} // it starts in a moment
	case !g.begun:
		return g.connecting()
	case g.typing:
		return g.chatBox()
	case g.status.Round == 0:
		return g.lobby()
	case phase == lockstep.Over && g.now.Sub(g.phaseSince) > celebration:
		return g.result(world)
	case phase != lockstep.Over && (g.menuOpen || world.Paused):
		return g.pause(world)
	}
	return ui.Panel{}
}

func (g *game) leaveButton() ui.Button { return ui.Button{Label: "Leave", Do: g.toMenu} }

func (g *game) connecting() ui.Panel {
	p, step := ui.Panel{Name: "connecting", Back: g.toMenu}, "Reaching the server…"
	if g.status.Phase == lockstep.Syncing {
		step = g.trouble
	} else if g.status.Room.Code != "" {
		step = "In room " + g.status.Room.Code + ". Waiting for its players to answer…"
	}
	p.Add(ui.Title("Connecting"))
	p.Add(ui.Picture{Height: 24, Draw: g.drawBusy})
	p.Add(ui.Note(step))
	p.Add(ui.Button{Label: "Cancel", Do: p.Back})
	return p
}

// drawBusy slides a puck to and fro between two mallets.
func (g *game) drawBusy(box paint.Rect) {
	swing := float64(g.now.UnixMilli()%1200)/300 - 2
	g.canvas.Circle(box.Centre().Add(paint.Pt(46*(max(swing, -swing)-1), 0)), 6, paint.Style{Color: ui.Gold})
	for team, x := range []float64{-62, 62} {
		g.canvas.Circle(box.Centre().Add(paint.Pt(x, 0)), 8, paint.Style{Color: ui.Teams[team], Stroke: 4})
	}
}

func (g *game) lobby() ui.Panel {
	p, title := ui.Panel{Name: "lobby", Width: 480, Back: g.toMenu}, "Invite a friend"
	switch {
	case g.quick:
		title = "Looking for players…"
	case !g.seated():
		title = "Waiting for the players"
	case g.status.Lobby:
		title = "Gather your teams"
	}
	p.Add(ui.Title(title))
	g.invite.addTo(&p, g.App)
	g.addSeats(&p)

	full := play.Seated(g.status.Seats) == len(g.status.Seats)
	switch {
	case g.status.Host:
		start := ui.Button{Label: "Start with bots", Primary: full}
		if full {
			start.Label = "Start"
		}
		if !g.status.Lobby || len(g.unready()) == 0 {
			start.Do = func() { g.report(g.match.Start()) }
		}
		p.Add(g.leaveButton(), start)
	case g.seated() && g.status.Lobby:
		ready := g.status.Seats[g.status.Local[0]].Ready
		toggle := ui.Button{Label: "Ready", Primary: !ready, Do: func() { g.match.SetReady(!ready) }}
		if ready {
			toggle.Label = "Not ready"
		}
		p.Add(g.leaveButton(), toggle)
	default:
		p.Add(g.leaveButton())
	}
	return p
}

// unready names the other players who are not ready.
func (g *game) unready() (names []string) {
	for seat, s := range g.status.Seats {
		if s.Presence != lockstep.Empty && !s.Ready && !s.Local {
			names = append(names, play.SeatName(g.status.Seats, seat))
		}
	}
	return names
}

// addSeats lists the first four seats, a team to a column. The host can remove a player.
func (g *game) addSeats(p *ui.Panel) {
	var widgets []ui.Widget
	for seat, s := range g.status.Seats[:min(len(g.status.Seats), 4)] {
		card := ui.Button{Label: play.SeatName(g.status.Seats, seat), Small: true, Dot: ui.Teams[hockey.Team(seat)]}
		switch {
		case s.Presence == lockstep.Empty:
			card.Label, card.Dot = "Open seat", card.Dot.Fade(0.3)
		case s.Presence == lockstep.Absent:
			card.Detail = "away"
		case s.Ready && g.status.Lobby && g.status.Round == 0:
			card.Detail = "ready"
		case s.Local:
			card.Detail = "you"
		case s.Host:
			card.Detail = "host"
		}
		if g.status.Host && !s.Local && s.Presence != lockstep.Empty {
			card.Do = func() { g.accused = seat }
			if g.accused == seat {
				card.Detail, card.Chosen = "remove?", true
				card.Do = func() { g.accused = nobody; g.report(g.match.Kick(seat)) }
			}
		}
		widgets = append(widgets, card)
	}
	for pair := range slices.Chunk(widgets, 2) {
		p.Add(pair...)
	}
}

func (g *game) pause(world *hockey.World) ui.Panel {
	p, title := ui.Panel{Name: "pause", Back: func() { g.setMenu(false) }}, "Paused"
	if !g.seated() && !world.Paused {
		title = "Watching"
	}
	p.Add(ui.Title(title))
	if g.online {
		p.Width = 480
		g.invite.addTo(&p, g.App)
		g.addSeats(&p)
	} else {
		p.Add(ui.Note(controlsHint(len(g.controls), g.upright())))
	}
	resume := ui.Button{Label: "Resume", Primary: true, Do: p.Back}
	if !g.seated() && world.Paused {
		resume.Do = nil
	}
	p.Add(g.leaveButton(), g.soundButton(), resume)
	return p
}

func (g *game) result(world *hockey.World) ui.Panel {
	p, winner := ui.Panel{Name: "result", Back: g.toMenu}, world.Winner()
	title := ui.Title(play.TeamNames[winner] + " wins")
	if len(g.status.Local) == 1 && winner == g.team() {
		title.Text = "You win!"
	} else if len(world.Mallets) == 2 {
		title.Text = play.SeatName(g.status.Seats, winner) + " wins"
	}
	title.Font.Color, title.Font.Size = ui.Teams[winner], 32
	p.Add(title)
	p.Add(ui.Picture{Height: 64, Draw: func(box paint.Rect) { drawTally(g.canvas, box.Centre(), 56, world.Score) }})
	if g.status.Contested {
		p.Add(ui.Note("The players lost touch in this match, so the other side may have seen another result."))
	}
	if !g.seated() {
		p.Add(ui.Note("Stay to watch the rematch."))
		p.Add(g.leaveButton())
		return p
	}
	rematch, note := ui.Button{Label: "Rematch", Primary: true, Do: g.match.Rematch}, fmt.Sprint("First to ", world.Rules.Goals)
	if waiting := g.unready(); g.status.Seats[g.status.Local[0]].Ready {
		rematch.Do, note = nil, "Waiting for "+strings.Join(waiting, " and ")+"…"
	} else if g.online && len(waiting) == 0 && play.Seated(g.status.Seats) > 1 {
		note = "The other side wants a rematch."
	}
	p.Add(ui.Note(note))
	p.Add(g.leaveButton(), rematch)
	return p
}

func (g *game) chatBox() ui.Panel {
	p := ui.Panel{Name: "chat", Width: 520, Low: true, Back: func() { g.typing, g.chat = false, "" }}
	p.Add(ui.Field{Hint: "Say something, then Enter", Text: &g.chat, Limit: hockey.MaxChat, Submit: func() {
		if chat, ok := play.Say(g.chat); ok {
			g.report(g.match.Send(chat))
		}
		p.Back()
	}})
	return p
}
