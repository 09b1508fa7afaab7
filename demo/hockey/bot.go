package hockey

import (
	"math/rand/v2"

	"github.com/instep-netcode/instep/lockstep/fixed"
)

// Bot plays like a person with a mouse: it looks at the table a few times a
// second, points somewhere, and is not quite accurate. The zero value is ready.
//
// It is deterministic given its random numbers, so it can play from outside a
// match, as a peer's input, or inside Step, for an empty seat.
type Bot struct {
	Plan Input
	Wait uint8 `wire:"range=0..15"` // frames until it looks again
}

// Play returns the bot's input for a seat. Call it once a frame. It only reads w.
func (b *Bot) Play(w *World, seat int, rng *rand.Rand) Input {
	if seat >= len(w.Mallets) {
		return Input{}
	}
	if b.Wait > 0 {
		b.Wait--
		return b.Plan
	}
	b.Wait = uint8(9 + rng.IntN(7))
	place := w.home(seat)
	if w.Stage == Rally {
		// Turning the table lets both teams reason as the one that defends +X.
		turn := Side(Team(seat)) * fixed.One
		place = w.choosePlace(seat, turn, rng).Mul(turn)
	}
	b.Plan = PointAt(place)
	return b.Plan
}

func (w *World) choosePlace(seat int, turn fixed.Num, rng *rand.Rand) fixed.Vec {
	me := w.Mallets[seat].Pos.Mul(turn)
	puck := Disc{Pos: w.Puck.Pos.Mul(turn), Vel: w.Puck.Vel.Mul(turn)}
	soon := puck.after(8 * fixed.One)
	slow := puck.Vel.X.Abs() < 5*fixed.One/4 && puck.Vel.Y.Abs() < 2*fixed.One
	if soon.X > -PuckRadius && slow && w.nearest(seat) {
		return attack(me, soon, rng)
	}

	guard := w.home(seat).Mul(turn)
	if seat >= 2 {
		return fixed.Vec{X: guard.X, Y: (guard.Y + soon.Y) / 2}
	}
	guard.Y = soon.Y / 3
	if puck.Vel.X > fixed.Half && puck.Pos.X < guard.X {
		arrival := puck.after((guard.X - puck.Pos.X).Div(puck.Vel.X))
		guard.Y = (arrival.Y + spread(rng, 4).Mul(puck.Vel.Len()+fixed.One)).Clamp(-GoalHalf, GoalHalf)
	}
	return guard
}

// attack gets behind the puck, and then drives through it: at the goal, or now and then off a rail.
func attack(me, puck fixed.Vec, rng *rand.Rand) fixed.Vec {
	aim := fixed.Vec{X: -HalfLength, Y: spread(rng, 12)}
	if rng.IntN(4) == 0 {
		aim.Y += towards(puck.Y, 2*(HalfWidth-PuckRadius))
	}
	shot, toPuck := aim.Sub(puck).Unit(), puck.Sub(me)
	behind := puck.Sub(shot.Mul(reach + 4*fixed.One))
	_, cramped := railOverlap(behind, 0)
	switch lineUp := toPuck.Unit().Dot(shot); {
	case lineUp > 4*fixed.One/5, cramped > 0 && (lineUp > -fixed.Half || puck.Y.Abs() > GoalHalf+reach):
		contact := puck.Sub(shot.Mul(reach / 3))
		return contact.Add(contact.Sub(me).WithLen(reach))
	case lineUp < 0: // go round, so as not to knock it into our own goal
		return fixed.Vec{X: puck.X + reach/2, Y: puck.Y + towards(me.Y-puck.Y-puck.Y/4, reach+4*fixed.One)}
	}
	return behind
}

// nearest reports whether no team-mate is nearer to the puck.
func (w *World) nearest(seat int) bool {
	distance := func(seat int) fixed.Num { return w.Mallets[seat].Pos.Sub(w.Puck.Pos).LenSq() }
	for mate := Team(seat); mate < len(w.Mallets); mate += 2 {
		if distance(mate) < distance(seat) {
			return false
		}
	}
	return true
}

// after guesses where the puck will be in some frames, allowing for one bounce off a side rail.
func (d Disc) after(frames fixed.Num) fixed.Vec {
	const limit = HalfWidth - PuckRadius
	pos := d.Pos.Add(d.Vel.Mul(frames))
	if pos.Y.Abs() > limit {
		pos.Y = (towards(pos.Y, 2*limit) - pos.Y).Clamp(-limit, limit)
	}
	return pos
}

// spread returns a number within that many units of zero.
func spread(rng *rand.Rand, units int) fixed.Num {
	return fixed.Ratio(rng.IntN(32*units+1)-16*units, 16)
}
