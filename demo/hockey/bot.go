package hockey

import (
	"math/rand/v2"

	"github.com/instep-netcode/instep/lockstep/fixed"
)

// Bot plays like a person: it looks at the table a few times a second, heads
// somewhere at the keys' speed, and is not quite accurate. The zero value is ready.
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
	b.Plan.Aim = Glide
	return b.Plan
}

func (w *World) choosePlace(seat int, turn fixed.Num, rng *rand.Rand) fixed.Vec {
	me := w.Mallets[seat].Pos.Mul(turn)
	puck := Disc{Pos: w.Puck.Pos.Mul(turn), Vel: w.Puck.Vel.Mul(turn)}
	soon := puck.after(8 * fixed.One)
	slow := puck.Vel.X.Abs() < 5*fixed.One/4 && puck.Vel.Y.Abs() < 2*fixed.One
	if soon.X > -PuckRadius && slow && w.nearest(seat) {
		return skirt(me, attack(me, soon, rng), puck.after(4*fixed.One))
	}

	guard := w.home(seat).Mul(turn)
	if seat >= 2 {
		return fixed.Vec{X: guard.X, Y: (guard.Y + soon.Y) / 2}
	}
	guard.Y = soon.Y / 3
	if puck.Vel.X > fixed.Half && puck.Pos.X < guard.X {
		arrival := puck.after((guard.X - puck.Pos.X).Div(puck.Vel.X))
		guard.Y = (arrival.Y + spread(rng, 6).Mul(puck.Vel.Len()+fixed.One)).Clamp(-GoalHalf, GoalHalf)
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
	if cramped > 0 || toPuck.Unit().Dot(shot) > 4*fixed.One/5 {
		contact := puck.Sub(shot.Mul(reach / 3))
		return contact.Add(contact.Sub(me).WithLen(reach))
	}
	return behind
}

// skirt returns a place beside the puck, if going straight to the given one would knock it toward our own goal.
func skirt(me, place, puck fixed.Vec) fixed.Vec {
	way, toPuck := place.Sub(me).Unit(), puck.Sub(me)
	inTheWay := way.Dot(toPuck) > 0 && way.Cross(toPuck).Abs() < reach+fixed.One
	cornered := puck.X > HalfLength-CornerRadius && puck.Y.Abs() > GoalHalf+PuckRadius
	if !inTheWay || toPuck.X < fixed.One || cornered {
		return place
	}
	side := me.Y - puck.Y
	if puck.Y.Abs() > HalfWidth-2*reach { // no room between it and the rail
		side = -puck.Y
	}
	return fixed.Vec{X: puck.X + MalletRadius/2, Y: puck.Y + towards(side, reach+6*fixed.One)}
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
