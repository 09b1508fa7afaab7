//go:build js || desktop

package screen

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/demo/internal/paint"
	"github.com/instep-netcode/instep/demo/internal/sound"
	"github.com/instep-netcode/instep/demo/internal/ui"
)

// effects are what events leave on the table. They live outside the game's
// state, in real time, so a rollback neither repeats nor erases them.
type effects struct {
	sparks  []spark
	trail   []mark
	struck  [hockey.MaxSeats]time.Time
	scored  [2]time.Time
	bounce  mark
	served  time.Time // when the countdown said go
	counted time.Time // when it last said a number
	count   int
}

type spark struct {
	mark
	velocity paint.Point // units a second, at first
	life     time.Duration
	color    paint.Color
}

type mark struct {
	place paint.Point
	at    time.Time
}

const (
	maxSparks = 400
	trailLife = 160 * time.Millisecond
)

// hear turns one of the table's events into sound and sparks.
func (t *table) hear(event any, world *hockey.World) {
	puck, force := point(world.Puck.Pos), min(world.Puck.Vel.Len().Float()/3, 1)
	play := func(s sound.Sound, volume float64) {
		if !t.quiet {
			t.sound(s, volume)
		}
	}
	switch e := event.(type) {
	case hockey.Count:
		if e.Left > 0 {
			play(sound.Count, 0.7)
			t.counted, t.count = t.now, e.Left
		} else {
			play(sound.Go, 0.7)
			t.served = t.now
		}
	case hockey.Hit:
		play(sound.Hit, 0.3+0.7*force)
		t.struck[e.Seat] = t.now
		if e.Seat < len(world.Mallets) {
			mallet := point(world.Mallets[e.Seat].Pos)
			rim := puck.Sub(mallet).Mul(malletRadius / max(puck.Sub(mallet).Len(), malletRadius))
			t.burst(mallet.Add(rim), int(4+14*force), 30+50*force, ui.Teams[hockey.Team(e.Seat)])
		}
	case hockey.Bounce:
		play(sound.Bounce, 0.2+0.6*force)
		t.bounce = mark{nearestRail(puck), t.now}
		t.burst(t.bounce.place, int(2+8*force), 20+30*force, ui.Gold)
	case hockey.Goal:
		play(sound.Goal, 1)
		t.scored[e.Team] = t.now
		mouth := paint.Pt(-float64(hockey.Side(e.Team))*halfLength, min(max(puck.Y, -goalHalf), goalHalf))
		t.burst(mouth, 90, 170, ui.Teams[e.Team])
		t.burst(mouth, 40, 110, ui.Gold)
	case hockey.Foul:
		play(sound.Foul, 0.6)
	}
}

func nearestRail(p paint.Point) paint.Point {
	x, y := halfLength-hockey.CornerRadius.Float(), halfWidth-hockey.CornerRadius.Float()
	inner := paint.Pt(min(max(p.X, -x), x), min(max(p.Y, -y), y))
	if out := p.Sub(inner); out.Len() > 0 {
		return inner.Add(out.Mul(hockey.CornerRadius.Float() / out.Len()))
	}
	return paint.Pt(p.X, math.Copysign(halfWidth, p.Y))
}

func (t *table) burst(from paint.Point, count int, speed float64, color paint.Color) {
	for range min(count, maxSparks-len(t.sparks)) {
		t.sparks = append(t.sparks, spark{
			mark:     mark{from, t.now},
			velocity: paint.Pt(math.Sincos(rand.Float64() * 2 * math.Pi)).Mul(speed * (0.25 + 0.75*rand.Float64())),
			life:     time.Duration((200 + 3*speed) * (0.6 + 0.6*rand.Float64()) * float64(time.Millisecond)),
			color:    color.Mix(ui.White, rand.Float64()*0.5),
		})
	}
}

// fading falls from one to zero over the span that began then.
func (t *table) fading(since time.Time, span time.Duration) float64 {
	return max(1-t.now.Sub(since).Seconds()/span.Seconds(), 0)
}

func (t *table) drawSparks() {
	t.sparks = slices.DeleteFunc(t.sparks, func(s spark) bool { return t.fading(s.at, s.life) == 0 })
	for _, s := range t.sparks {
		left := t.fading(s.at, s.life)
		head := s.place.Add(s.velocity.Mul(s.life.Seconds() * (1 - left*left) / 2)) // slowing to a stop
		t.line(head.Sub(s.velocity.Mul(0.03*left)), head, 0.25+0.45*left, paint.Style{Color: s.color.Glow(1.5 * left)})
	}
}

func (t *table) drawTrail(puck paint.Point, opacity float64) {
	t.trail = slices.DeleteFunc(t.trail, func(m mark) bool { return t.fading(m.at, trailLife) == 0 || m.place.Sub(puck).Len() > teleport })
	t.trail = append(t.trail, mark{puck, t.now})
	// Evenly spaced puffs make the trail look the same at any refresh rate.
	const spacing = 0.8
	along := spacing
	for i := len(t.trail) - 1; i > 0; i-- {
		from, to := t.trail[i], t.trail[i-1]
		way := to.place.Sub(from.place)
		for ; along < way.Len(); along += spacing {
			share := along / way.Len()
			left := (1-share)*t.fading(from.at, trailLife) + share*t.fading(to.at, trailLife)
			t.circle(from.place.Add(way.Mul(share)), puckRadius*(0.3+0.6*left), paint.Style{Color: ui.Gold.Glow(0.07 * left * opacity), Blur: 1.5})
		}
		along -= way.Len()
	}
}

func (t *table) drawFlashes() {
	if left := t.fading(t.bounce.at, 300*time.Millisecond); left > 0 {
		t.circle(t.bounce.place, 5, paint.Style{Color: ui.Gold.Glow(0.4 * left), Blur: 10})
	}
	for team, at := range t.scored {
		if left := t.fading(at, 900*time.Millisecond); left > 0 {
			goal := paint.Pt(-float64(hockey.Side(team))*halfLength, 0)
			t.circle(goal, 30, paint.Style{Color: ui.Teams[team].Glow(0.55 * left * left), Blur: 60})
			t.circle(goal, 70*(1-left*left), paint.Style{Color: ui.Teams[team].Glow(left), Stroke: 1.5 * left, Blur: 1})
		}
	}
}
