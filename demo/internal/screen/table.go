//go:build js || desktop

package screen

import (
	"math"
	"slices"
	"time"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/demo/internal/paint"
	"github.com/instep-netcode/instep/demo/internal/ui"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/fixed"
	"github.com/instep-netcode/instep/netcode/ease"
)

// The table's measures, for drawing.
var (
	halfLength   = hockey.HalfLength.Float()
	halfWidth    = hockey.HalfWidth.Float()
	goalHalf     = hockey.GoalHalf.Float()
	puckRadius   = hockey.PuckRadius.Float()
	malletRadius = hockey.MalletRadius.Float()
)

const (
	rail     = 3.5 // width
	teleport = 40  // a move this long is a serve, not a correction
)

// table draws a world, live or replayed.
type table struct {
	*App
	quiet bool
	framing

	puck    ease.Point[[2]float64]
	mallets [hockey.MaxSeats]ease.Point[[2]float64]
	effects
}

// framing is where the table lies on the screen.
type framing struct {
	area  paint.Rect
	zoom  float64     // screen units to one of the table's
	along paint.Point // the way of the table's +X on the screen
}

// backdrop is the empty table, redrawn only when its framing changes.
type backdrop struct {
	image *ebiten.Image
	framing
}

func newTable(a *App) *table {
	t := &table{App: a, framing: framing{zoom: 1, along: paint.Pt(1, 0)}}
	t.puck.Snap = teleport
	return t
}

// place fits the table in the area. If that stands it upright, the team's own goal is at the foot.
func (t *table) place(area paint.Rect, team int) {
	long, short := area.W, area.H
	t.area, t.along = area, paint.Pt(1, 0)
	if t.upright() {
		long, short, t.along = short, long, paint.Pt(0, float64(hockey.Side(team)))
	}
	t.zoom = min(long/(2*(halfLength+rail+1)), short/(2*(halfWidth+rail+1)))
}

func (f framing) toScreen(p paint.Point) paint.Point {
	return f.area.Centre().Add(paint.Pt(p.X*f.along.X-p.Y*f.along.Y, p.X*f.along.Y+p.Y*f.along.X).Mul(f.zoom))
}

func (f framing) toTable(p paint.Point) paint.Point {
	return f.unturn(p.Sub(f.area.Centre())).Mul(1 / f.zoom)
}

// unturn returns the direction on the table of one on the screen.
func (f framing) unturn(p paint.Point) paint.Point {
	return paint.Pt(p.X*f.along.X+p.Y*f.along.Y, p.Y*f.along.X-p.X*f.along.Y)
}

// rect returns the box on the screen of one on the table.
func (f framing) rect(centre paint.Point, length, width float64) paint.Rect {
	size := f.unturn(paint.Pt(length, width)).Mul(f.zoom)
	return paint.Around(f.toScreen(centre), math.Abs(size.X), math.Abs(size.Y))
}

func point(v fixed.Vec) paint.Point { return paint.Pt(v.Floats()) }

// circle, line and box draw in the table's units.

func (t *table) zoomed(s paint.Style) paint.Style {
	return paint.Style{Color: s.Color, Round: s.Round * t.zoom, Stroke: s.Stroke * t.zoom, Blur: s.Blur * t.zoom}
}

func (t *table) circle(at paint.Point, radius float64, s paint.Style) {
	t.canvas.Circle(t.toScreen(at), radius*t.zoom, t.zoomed(s))
}

func (t *table) line(from, to paint.Point, width float64, s paint.Style) {
	t.canvas.Line(t.toScreen(from), t.toScreen(to), width*t.zoom, t.zoomed(s))
}

func (t *table) box(centre paint.Point, length, width float64, s paint.Style) {
	t.canvas.Shape(t.rect(centre, length, width), t.zoomed(s))
}

// draw covers the whole screen with the table, at the fraction blend of the way from prev to next.
func (t *table) draw(prev, next *hockey.World, blend float64, status lockstep.Status) {
	t.drawBackdrop()
	if len(prev.Mallets) != len(next.Mallets) || prev.Stage == hockey.Dead && next.Stage != hockey.Dead {
		prev = next
		t.puck.Reset()
	}
	follow := func(p *ease.Point[[2]float64], from, to hockey.Disc) paint.Point {
		a, b := point(from.Pos), point(to.Pos)
		at := p.At(t.now, status.Frame, [2]float64{a.X, a.Y}, [2]float64{b.X, b.Y}, blend)
		return paint.Pt(at[0], at[1])
	}
	t.drawFlashes()
	if len(next.Mallets) > 0 {
		t.drawPuck(follow(&t.puck, prev.Puck, next.Puck), next)
	}
	for seat, mallet := range next.Mallets {
		at := follow(&t.mallets[seat], prev.Mallets[seat].Disc, mallet.Disc)
		away := seat < len(status.Seats) && status.Seats[seat].Presence == lockstep.Absent
		mine := slices.Contains(status.Local, seat) && len(status.Local) == 1
		t.drawMallet(at, seat, away, mine)
		if mine && next.Stage == hockey.Countdown {
			label := paint.Font{Size: 13, Weight: paint.Bold, Color: ui.White, Align: paint.Centre}
			t.canvas.Text("YOU", t.toScreen(at).Sub(paint.Pt(0, malletRadius*t.zoom+13)), label)
		}
	}
	t.drawSparks()
}

// jumped forgets where things were, after a seek.
func (t *table) jumped() {
	t.puck.Reset()
	clear(t.mallets[:])
	t.effects = effects{}
}

func (t *table) drawBackdrop() {
	screen, b := t.canvas.Target, &t.backdrop
	if b.image == nil || b.image.Bounds() != screen.Bounds() {
		*b = backdrop{image: ebiten.NewImage(screen.Bounds().Dx(), screen.Bounds().Dy())}
	}
	if b.framing != t.framing {
		b.framing, t.canvas.Target = t.framing, b.image
		t.drawEmpty()
		t.canvas.Target = screen
	}
	screen.DrawImage(b.image, &ebiten.DrawImageOptions{Blend: ebiten.BlendCopy})
}

func (t *table) drawEmpty() {
	var centre paint.Point
	corner, marking := hockey.CornerRadius.Float(), paint.Hex(0x34477f)
	outline := func(grow float64, s paint.Style) {
		s.Round = corner + grow
		t.box(centre, 2*(halfLength+grow), 2*(halfWidth+grow), s)
	}
	t.canvas.Target.Fill(ui.Night)
	outline(0, paint.Style{Color: paint.Hex(0x0e1834)})
	whole := t.canvas.Target
	t.canvas.Clip(t.rect(centre, 2*halfLength, 2*halfWidth))
	for team, color := range ui.Teams {
		side := float64(hockey.Side(team))
		t.circle(paint.Pt(side*56, 0), 36, paint.Style{Color: color.Glow(0.11), Blur: 72})
		t.circle(paint.Pt(side*halfLength, 0), goalHalf+5, paint.Style{Color: color.Fade(0.5), Stroke: 0.5})
		t.line(paint.Pt(side*30, -halfWidth), paint.Pt(side*30, halfWidth), 0.3, paint.Style{Color: marking.Fade(0.6)})
	}
	t.canvas.Target = whole
	outline(rail+2, paint.Style{Color: ui.Night, Stroke: 6}) // trims the light from the corners
	for x := -halfLength + 5; x < halfLength; x += 5 {
		for y := -halfWidth + 5; y < halfWidth; y += 5 {
			if math.Abs(x)+math.Abs(y) < halfLength+halfWidth-10 {
				t.circle(paint.Pt(x, y), 0.22, paint.Style{Color: marking.Fade(0.75)})
			}
		}
	}
	t.line(paint.Pt(0, -halfWidth), paint.Pt(0, halfWidth), 0.6, paint.Style{Color: marking})
	t.circle(centre, 14, paint.Style{Color: marking, Stroke: 0.6})
	t.circle(centre, 1.4, paint.Style{Color: marking})
	outline(rail/2, paint.Style{Color: paint.Hex(0x1b2750), Stroke: rail})

	// Each half of the rail is lit in its team's colour.
	for team, color := range ui.Teams {
		t.canvas.Clip(t.rect(paint.Pt(float64(hockey.Side(team))*halfLength, 0), 2*halfLength, 4*halfWidth))
		outline(0.5, paint.Style{Color: color.Glow(0.3), Stroke: 3.5, Blur: 6})
		outline(0.4, paint.Style{Color: color.Mix(ui.White, 0.15), Stroke: 0.8})
		t.canvas.Target = whole
	}
	for team, color := range ui.Teams {
		x := float64(hockey.Side(team)) * (halfLength + rail/2)
		t.box(paint.Pt(x, 0), rail+0.3, 2*goalHalf, paint.Style{Color: paint.Hex(0x02040a)})
		for _, y := range []float64{-goalHalf - 0.7, goalHalf + 0.7} {
			t.box(paint.Pt(x, y), rail+0.6, 1.4, paint.Style{Color: color.Mix(ui.White, 0.6), Round: 0.7})
		}
	}
}

func (t *table) drawPuck(at paint.Point, world *hockey.World) {
	// It fades as it drops into a goal, and a fouled one dims until it is served.
	opacity := min(1+(halfLength-math.Abs(at.X))/puckRadius, 1)
	if world.Stage == hockey.Dead {
		opacity *= 0.35
	}
	t.drawTrail(at, opacity)
	t.circle(at, puckRadius+1, paint.Style{Color: ui.Gold.Glow(0.35 * opacity), Blur: 7})
	t.circle(at, puckRadius, paint.Style{Color: ui.Gold.Fade(opacity)})
	t.circle(at, puckRadius*0.62, paint.Style{Color: paint.Hex(0xd99a1e).Fade(opacity), Stroke: 0.5})
	if left := int(world.Timer)/frameRate + 1; world.Stage == hockey.Rally && left <= 3 && !t.quiet {
		t.canvas.Text(string(rune('0'+left)), t.toScreen(at), paint.Font{Size: 5 * t.zoom, Weight: paint.Bold, Color: ui.Night, Align: paint.Centre})
	}
}

func (t *table) drawMallet(at paint.Point, seat int, away, mine bool) {
	color := ui.Teams[hockey.Team(seat)]
	if away {
		color = color.Mix(ui.Steel, 0.7)
	}
	flash := t.fading(t.struck[seat], 200*time.Millisecond)
	knob := color.Mix(ui.White, 0.2)
	if mine {
		knob = ui.White
	}
	t.circle(at, malletRadius+0.5+2*flash, paint.Style{Color: color.Glow(0.3 + 0.4*flash), Blur: 8})
	t.circle(at, malletRadius, paint.Style{Color: color.Mix(ui.White, 0.7*flash)})
	t.circle(at, malletRadius-1.3, paint.Style{Color: color.Mix(ui.Night, 0.68)})
	t.circle(at, 2.3, paint.Style{Color: knob})
}
