//go:build js || desktop

package screen

import (
	"fmt"
	"slices"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/instep-netcode/instep/demo/internal/host"
	"github.com/instep-netcode/instep/demo/internal/paint"
	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/demo/internal/ui"
	"github.com/instep-netcode/instep/lockstep"
)

const scrubHeight = ui.Target

var speeds = []float64{1, 2, 4, 0.25, 0.5}

// viewer plays a recording.
type viewer struct {
	*App
	replay    *play.Viewing
	status    lockstep.Status
	table     *table
	news      news
	scrubbing bool
}

func (a *App) view(data []byte) {
	replay, err := play.View(data)
	if err != nil {
		a.fail(err)
		return
	}
	v := &viewer{App: a, replay: replay, table: newTable(a)}
	if replay.Truncated() {
		v.news.add(a.now, "This recording was cut off. It plays up to the cut.", ui.Gold)
	}
	a.forgetMatch()
	a.show(v)
	if a.RememberReplay != nil {
		a.RememberReplay(data)
	}
}

func (v *viewer) update() {
	v.scrub()
	if !v.scrubbing {
		events, err := v.replay.Update(v.elapsed)
		if err != nil {
			v.fail(err)
			return
		}
		_, world, _ := v.replay.View()
		for _, event := range events {
			v.table.hear(event.Value, world)
			v.news.hear(v.App, event.Value, v.status.Seats)
		}
	}
	v.status = v.replay.Status()
	v.status.Local = nil // nobody on the table is "you"
}

// track is the line of the scrub bar.
func (v *viewer) track() paint.Rect {
	width := min(v.bounds.W-116, 620)
	return paint.Around(paint.Pt(v.bounds.W/2, v.bounds.H-footHeight-scrubHeight/2), width, 5)
}

// scrub follows a tap on the bar, or a drag that began on it.
func (v *viewer) scrub() {
	var pointers []paint.Point
	for _, touch := range host.Touches(v.canvas.Scale) {
		pointers = append(pointers, touch.Place)
	}
	if ebiten.IsMouseButtonPressed(ebiten.MouseButtonLeft) {
		pointers = append(pointers, v.input.Cursor)
	}
	pointers = append(pointers, v.input.Taps...)
	track := v.track()
	v.scrubbing = len(pointers) > 0 && (v.scrubbing || track.Grow((scrubHeight-track.H)/2).Has(pointers[0]))
	if v.scrubbing {
		v.seek(int((pointers[0].X - track.X) / track.W * float64(v.replay.Frames())))
	}
}

func (v *viewer) seek(frame int) {
	if frame = min(max(frame, 0), v.replay.Frames()); frame == v.replay.Frame() {
		return
	}
	v.table.jumped()
	if err := v.replay.Seek(frame); err != nil {
		v.fail(err)
	}
}

func (v *viewer) panel() ui.Panel { return ui.Panel{} }

func (v *viewer) bar() ui.Row {
	button := func(label string, key ebiten.Key, do func()) ui.Button {
		return ui.Button{Label: label, Keys: []ebiten.Key{key}, Do: do, Small: true}
	}
	r := v.replay
	toggle := button("Pause", ebiten.KeySpace, func() { r.SetPaused(!r.Paused()) })
	if r.Frame() == r.Frames() {
		toggle.Label, toggle.Do = "Again", func() { v.seek(0); r.SetPaused(false) }
	} else if r.Paused() {
		toggle.Label = "Play"
	}
	toggle.Keys = append(toggle.Keys, ebiten.KeyEnter)
	return ui.Row{
		button("Menu", ebiten.KeyEscape, v.toMenu),
		button("−5 s", ebiten.KeyArrowLeft, func() { v.seek(r.Frame() - 5*frameRate) }),
		toggle,
		button("+5 s", ebiten.KeyArrowRight, func() { v.seek(r.Frame() + 5*frameRate) }),
		button(fmt.Sprintf("%g×", r.Speed()), ebiten.KeyS, func() { r.SetSpeed(speeds[(slices.Index(speeds, r.Speed())+1)%len(speeds)]) }),
	}
}

func (v *viewer) area() paint.Rect {
	area := v.field()
	area.H -= scrubHeight
	return area
}

func (v *viewer) draw() {
	prev, next, t := v.replay.View()
	v.table.place(v.area(), 0)
	v.table.draw(prev, next, t, v.status)
	v.table.drawScore(next, v.replay.Seats())
	v.table.drawCalls(next)
	if caption := v.replay.Caption(); caption != "" {
		v.table.drawNotice(caption, ui.White)
	}

	track := v.track()
	played, y := track, track.Centre().Y
	played.W *= float64(v.replay.Frame()) / float64(max(v.replay.Frames(), 1))
	v.canvas.Fill(track, 3, ui.Steel)
	v.canvas.Fill(played, 3, ui.Gold)
	for _, frame := range v.replay.Rounds {
		x := track.X + track.W*float64(frame)/float64(max(v.replay.Frames(), 1))
		v.canvas.Fill(paint.Around(paint.Pt(x, y), 3, 18), 1, ui.Mist)
	}
	v.canvas.Circle(paint.Pt(played.X+played.W, y), 8, paint.Style{Color: ui.White})
	v.canvas.Text(clock(v.replay.Frame()), paint.Pt(track.X-14, y), paint.Font{Size: 13, Color: ui.White, Align: paint.Right})
	v.canvas.Text(clock(v.replay.Frames()), paint.Pt(track.X+track.W+14, y), paint.Font{Size: 13, Color: ui.Mist})
}

func clock(frames int) string {
	return fmt.Sprintf("%d:%02d", frames/frameRate/60, frames/frameRate%60)
}

func (v *viewer) overlay() { v.news.draw(v.App, v.area(), false) }

func (v *viewer) close() {
	if v.RememberReplay != nil {
		v.RememberReplay(nil)
	}
}
