//go:build js || desktop

package screen

import (
	"math"
	"strconv"
	"time"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/demo/internal/paint"
	"github.com/instep-netcode/instep/demo/internal/play"
	"github.com/instep-netcode/instep/demo/internal/ui"
	"github.com/instep-netcode/instep/lockstep"
)

// drawScore fills the strip above the table: each team's name, and a lamp for each goal needed.
func (t *table) drawScore(world *hockey.World, seats []lockstep.SeatStatus) {
	const tallyHalf = 58
	centre := paint.Pt(t.area.Centre().X, headHeight/2+1)
	if t.dialog.Covers(paint.Pt(t.bounds.W/2, headHeight-10)) {
		return
	}
	drawTally(t.canvas, centre, 34, world.Score)
	for team, color := range ui.Teams {
		side := float64(hockey.Side(team))
		font := paint.Font{Size: 15, Weight: paint.Bold, Color: ui.White, Align: paint.Align(1 - team)}
		at := centre.Add(paint.Pt(side*tallyHalf, 0))
		if world.Rules.Goals > 0 {
			at.Y -= 7
		}
		t.canvas.Text(t.canvas.Shorten(play.TeamName(seats, len(world.Mallets), team), t.area.W/2-tallyHalf, font), at, font)
		for goal := range world.Rules.Goals {
			lamp := ui.Steel
			if goal < world.Score[team] {
				lamp = color
			}
			t.canvas.Circle(at.Add(paint.Pt(side*(4+12*float64(goal)), 18)), 3.5, paint.Style{Color: lamp})
		}
	}
}

func drawTally(c *paint.Canvas, centre paint.Point, size float64, score [2]uint8) {
	c.Fill(paint.Around(centre, size*0.24, size*0.08), 1, ui.Mist.Fade(0.6))
	for team, color := range ui.Teams {
		at := centre.Add(paint.Pt(float64(hockey.Side(team))*size*0.36, 0))
		if score[team] == 0 { // the font's zero has a slash
			at.X += float64(hockey.Side(team)) * size * 0.28
			c.Shape(paint.Around(at, size*0.36, size*0.65), paint.Style{Color: color, Round: size, Stroke: size * 0.135})
			continue
		}
		c.Text(strconv.Itoa(int(score[team])), at, paint.Font{Size: size, Weight: paint.Bold, Color: color, Align: paint.Align(1 - team)})
	}
}

// drawCalls shows the countdown, a goal or a foul. They are read from the
// state, so a goal that a rollback takes back leaves the screen with it.
func (t *table) drawCalls(world *hockey.World) {
	last := 1 - int(world.Holder)
	switch {
	case world.Paused:
		t.call(strconv.Itoa(t.count), 26, ui.White.Fade(2*t.fading(t.counted, play.Beat)))
	case world.Stage == hockey.Countdown:
		t.call(strconv.Itoa(min(int(world.Timer)/hockey.Beat+1, 3)), 26, ui.White.Fade(0.25+float64(world.Timer%hockey.Beat)/20))
	case world.Stage == hockey.Rally:
		t.call("GO", 26, ui.Gold.Fade(2*t.fading(t.served, 450*time.Millisecond)))
	case math.Abs(world.Puck.Pos.X.Float()) > halfLength:
		t.call("GOAL!", 22, ui.Teams[last].Mix(ui.White, 0.25))
	default:
		t.call("TOO SLOW", 14, ui.Teams[last].Mix(ui.White, 0.25))
	}
}

func (t *table) call(text string, size float64, color paint.Color) {
	if color.A == 0 {
		return
	}
	font, at := paint.Font{Size: size * t.zoom, Weight: paint.Display, Color: color, Align: paint.Centre}, t.area.Centre()
	shade := paint.Around(at, t.canvas.Width(text, font)+font.Size/2, font.Size)
	t.canvas.Shape(shade, paint.Style{Color: ui.Night.Fade(0.6 * float64(color.A)), Round: font.Size, Blur: font.Size})
	t.canvas.Text(text, at, font)
}

// drawNotice says something near the top of the table.
func (t *table) drawNotice(text string, color paint.Color) {
	font := paint.Font{Size: 14, Weight: paint.Bold, Color: color, Align: paint.Centre}
	lines := t.canvas.Wrap(text, t.area.W-60, font)
	box := paint.Around(paint.Pt(t.area.Centre().X, 0), t.canvas.Width(lines[0], font)+32, float64(len(lines))*20+12)
	box.Y = t.area.Y + t.area.H*0.1
	if t.upright() {
		box.Y = t.area.Y + t.area.H*0.22 // clear of the far mallet
	}
	t.canvas.Fill(box, 16, ui.Night.Fade(0.88))
	t.canvas.Shape(box, paint.Style{Color: color.Fade(0.4), Round: 16, Stroke: 1})
	for i, line := range lines {
		t.canvas.Text(line, paint.Pt(box.Centre().X, box.Y+16+20*float64(i)), font)
	}
}
