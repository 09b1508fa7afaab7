//go:build js || desktop

package screen

import (
	"slices"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/demo/internal/paint"
	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/demo/internal/ui"
)

// panel dresses the session's prompt with its pictures and fields.
func (g *game) panel() ui.Panel {
	prompt := g.session.Prompt()
	if g.typing {
		return g.chatBox()
	} else if prompt.Name == "" {
		return ui.Panel{}
	}
	p, title := ui.Panel{Name: prompt.Name, Back: g.action(prompt.Back)}, ui.Title(prompt.Title)
	if prompt.Name == play.Result {
		title.Font.Color = ui.Teams[g.session.Winner]
	}
	p.Add(title)
	switch {
	case prompt.Name == play.Connecting:
		p.Add(ui.Picture{Height: 24, Draw: g.drawBusy})
	case prompt.Name == play.Result:
		_, world, _ := g.session.Match.View()
		score := world.Score
		p.Add(ui.Picture{Height: 64, Draw: func(box paint.Rect) { drawTally(g.canvas, box.Centre(), 56, score) }})
	case prompt.Name == play.Pause && !g.session.Online:
		p.Add(ui.Note(controlsHint(len(g.controls), g.upright())))
	}
	if prompt.Invitation {
		p.Width = 480
		g.invite.addTo(&p, g.App)
	}
	if prompt.Seats {
		g.addSeats(&p)
	}
	addNotes(&p, prompt)
	g.addChoices(&p, prompt, g.action)
	return p
}

// action returns what a choice does, or nil for none.
func (g *game) action(action play.Action) func() {
	switch action {
	case play.None:
		return nil
	case play.Leave:
		return g.toMenu
	case play.NewRoom:
		return g.newRoom
	}
	return func() { g.report(g.session.Do(action)) }
}

func addNotes(p *ui.Panel, prompt play.Prompt) {
	for _, note := range prompt.Notes {
		p.Add(ui.Note(note))
	}
}

func (a *App) addChoices(p *ui.Panel, prompt play.Prompt, action func(play.Action) func()) {
	var row ui.Row
	for _, choice := range prompt.Choices {
		if choice.Action == play.ToggleSound {
			row = append(row, a.soundButton())
		} else {
			row = append(row, ui.Button{Label: choice.Label, Primary: choice.Primary, Do: action(choice.Action)})
		}
	}
	p.Add(row...)
}

// drawBusy slides a puck to and fro between two mallets.
func (g *game) drawBusy(box paint.Rect) {
	swing := float64(g.now.UnixMilli()%1200)/300 - 2
	g.canvas.Circle(box.Centre().Add(paint.Pt(46*(max(swing, -swing)-1), 0)), 6, paint.Style{Color: ui.Gold})
	for team, x := range []float64{-62, 62} {
		g.canvas.Circle(box.Centre().Add(paint.Pt(x, 0)), 8, paint.Style{Color: ui.Teams[team], Stroke: 4})
	}
}

// addSeats lists the seats, a team to a column, under the player's own choices.
func (g *game) addSeats(p *ui.Panel) {
	if g.session.CanChoose() {
		name := g.nameField()
		name.Label = ""
		p.Add(name, ui.Button{Label: "Change sides", Small: true, Do: func() { g.report(g.session.ChangeSides()) }})
	}
	var widgets []ui.Widget
	for seat, card := range g.session.Cards() {
		button := ui.Button{Label: card.Name, Detail: card.Detail, Chosen: card.Marked, Small: true, Dot: ui.Teams[hockey.Team(seat)]}
		if card.Open {
			button.Dot = button.Dot.Fade(0.3)
		}
		if card.Pressable {
			button.Do = func() { g.report(g.session.PressSeat(seat)) }
		}
		widgets = append(widgets, button)
	}
	for pair := range slices.Chunk(widgets, 2) {
		p.Add(pair...)
	}
}

func (g *game) chatBox() ui.Panel {
	g.chat = play.FitChat(g.chat)
	p := ui.Panel{Name: "chat", Width: 520, Low: true, Back: func() { g.typing, g.chat = false, "" }}
	p.Add(ui.Field{Hint: "Say something, then Enter", Text: &g.chat, Limit: hockey.MaxChat, Submit: func() {
		if chat, ok := play.Say(g.chat); ok {
			g.report(g.session.Match.Send(chat))
		}
		p.Back()
	}})
	return p
}
