package screen

import (
	"fmt"
	"maps"

	"github.com/instep-netcode/instep/demo/internal/host"
	"github.com/instep-netcode/instep/demo/internal/paint"
)

// Report describes the screen, for the browser's console and for tests, which cannot read a canvas.
type Report struct {
	Scene, Panel string
	Buttons      map[string]paint.Point // in CSS pixels

	Phase, Path, Invitation, Notice string
	Round, Frame, Confirmed         int
	Rollbacks, Desyncs              int
	Local                           []int
	Names, News                     []string
	Mallets                         []paint.Point // on the table
	Score                           [2]uint8
	Paused                          bool
}

// Report describes the screen as last drawn.
func (a *App) Report() Report {
	r := Report{Scene: "menu", Panel: a.dialog.Name(), Buttons: a.toolbar.Buttons()}
	maps.Copy(r.Buttons, a.dialog.Buttons())
	for label, at := range r.Buttons {
		r.Buttons[label] = at.Mul(a.canvas.Scale / host.Density())
	}
	switch s := a.scene.(type) {
	case *viewer:
		r.Scene, r.Frame, r.Paused = "replay", s.replay.Frame(), s.replay.Paused()
	case *game:
		// The match is asked afresh, because a hidden tab has no ticks.
		status, stats := s.match.Status(), s.match.Stats()
		_, world, _ := s.match.View()
		r.Scene, r.Phase, r.Path, r.Invitation = "match", status.Phase.String(), stats.Path.String(), s.invite.link
		r.Notice, _ = s.notice()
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
		if sum, ok := g.match.Checksum(frame); ok {
			return fmt.Sprintf("%016x", sum)
		}
	}
	return ""
}
