package screen

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/instep-netcode/instep/demo/internal/host"
	"github.com/instep-netcode/instep/demo/internal/paint"
)

// Report describes the screen, for the browser's console and for tests, which cannot read a canvas.
type Report struct {
	Scene, Panel string
	Focus        string
	// These are in CSS pixels.
	Buttons     map[string]paint.Point
	LeastButton float64 // the height of the lowest
	Card, Table paint.Rect

	Phase, Path, Invitation, Notice string
	Round, Frame, Confirmed         int
	Rollbacks, Desyncs              int
	Local                           []int
	Names, News, Notes              []string
	Mallets                         []paint.Point // on the table
	Score                           [2]uint8
	Paused, QRCode                  bool
}

// Report describes the screen as last drawn.
func (a *App) Report() Report {
	r := Report{Scene: "menu", Panel: a.dialog.Name(), Focus: a.dialog.Focus(), Buttons: map[string]paint.Point{}}
	inPixels := func(box paint.Rect) paint.Rect {
		k := a.canvas.Scale / host.Density()
		return paint.Box(k*box.X, k*box.Y, k*box.W, k*box.H)
	}
	r.Card = inPixels(a.dialog.Card())
	buttons := a.toolbar.Buttons()
	maps.Copy(buttons, a.dialog.Buttons())
	for label, box := range buttons {
		box = inPixels(box)
		r.Buttons[label], r.LeastButton = box.Centre(), min(cmp.Or(r.LeastButton, box.H), box.H)
	}
	switch s := a.scene.(type) {
	case *viewer:
		r.Scene, r.Frame, r.Paused = "replay", s.replay.Frame(), s.replay.Paused()
		r.Notice = s.replay.Caption()
	case *game:
		// The match is asked afresh, because a hidden tab has no ticks.
		status, stats := s.session.Match.Status(), s.session.Match.Stats()
		_, world, _ := s.session.Match.View()
		r.Scene, r.Phase, r.Path, r.Invitation = "match", status.Phase.String(), stats.Path.String(), s.invite.link
		r.Notice, _ = s.notice()
		r.Notes, r.QRCode = s.session.Prompt().Notes, s.invite.squares != nil
		r.Table = inPixels(s.table.rect(paint.Point{}, 2*halfLength, 2*halfWidth))
		r.Round, r.Frame, r.Confirmed, r.Local = status.Round, status.Frame, status.Confirmed, status.Local
		r.Rollbacks, r.Desyncs, r.Score, r.Paused = stats.Rollbacks, stats.Desyncs, world.Score, world.Paused
		for _, seat := range status.Seats {
			r.Names = append(r.Names, seat.Name)
		}
		for _, item := range s.news {
			r.News = append(r.News, item.text)
		}
		for _, mallet := range world.Mallets {
			r.Mallets = append(r.Mallets, point(mallet.Pos))
		}
	}
	return r
}

// Checksum returns that of a recent confirmed frame, as the bots print it, or nothing.
func (a *App) Checksum(frame int) string {
	if g, ok := a.scene.(*game); ok {
		if sum, ok := g.session.Match.Checksum(frame); ok {
			return fmt.Sprintf("%016x", sum)
		}
	}
	return ""
}
