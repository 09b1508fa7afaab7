package hockey

import "github.com/instep-netcode/instep/lockstep/fixed"

// The table's measures. Its centre is the origin, and team 0 defends the goal at -X.
const (
	HalfLength   = 80 * fixed.One
	HalfWidth    = 45 * fixed.One
	CornerRadius = 14 * fixed.One
	GoalHalf     = 17 * fixed.One // half of a goal's mouth
	PuckRadius   = 7 * fixed.Half
	MalletRadius = 11 * fixed.Half
)

// Speeds are in units a frame.
const (
	puckSpeed    = 7 * fixed.Half
	pointerSpeed = 7 * fixed.Half
	keySpeed     = 7 * fixed.One / 4
	pointerAccel = 5 * fixed.One / 4
	keyAccel     = fixed.One / 3

	glide        = 995 * fixed.One / 1000 // speed that the puck keeps each frame
	railBounce   = 88 * fixed.One / 100
	malletBounce = 70 * fixed.One / 100
	audible      = fixed.One / 4 // softer contacts are pushes, not knocks

	// A puck and a mallet close by at most half the puck's radius in one substep,
	// so nothing can pass through anything.
	substeps = 4
	reach    = PuckRadius + MalletRadius
)

// Disc is the puck or a mallet.
type Disc struct {
	Pos fixed.Vec `wire:"range=-100..100"`
	Vel fixed.Vec `wire:"range=-4..4"`
}

// knocks is what the puck struck in one frame.
type knocks struct {
	rail    bool
	mallets uint16 // a bit for each seat
}

// slide moves every disc through one frame.
func (w *World) slide(puckInPlay bool) (k knocks) {
	for range substeps {
		for seat := range w.Mallets {
			m := &w.Mallets[seat]
			m.advance()
			for other := range seat {
				w.separate(seat, other)
			}
		}
		for seat := range w.Mallets {
			w.Mallets[seat].confine(Team(seat))
		}
		if puckInPlay {
			w.slidePuck(&k)
		}
	}
	if puckInPlay {
		w.Puck.Vel = w.Puck.Vel.Mul(glide)
	}
	return k
}

func (w *World) slidePuck(k *knocks) {
	puck := &w.Puck
	puck.advance()
	for seat := range w.Mallets {
		m := &w.Mallets[seat]
		if out, depth := overlap(m.Pos, puck.Pos, reach); depth > 0 {
			puck.Pos = puck.Pos.Add(out.Mul(depth))
			if puck.rebound(out, m.Vel, malletBounce) > audible {
				k.mallets |= 1 << seat
			}
		}
	}
	if puck.meetRail() > audible {
		k.rail = true
	}
	// The rail has the last word, so a mallet that squeezes the puck gives way.
	for seat := range w.Mallets {
		m := &w.Mallets[seat]
		if out, depth := overlap(puck.Pos, m.Pos, reach); depth > 0 {
			m.Pos = m.Pos.Add(out.Mul(depth))
			m.confine(Team(seat))
		}
	}
}

func (w *World) separate(a, b int) {
	first, second := &w.Mallets[a], &w.Mallets[b]
	if out, depth := overlap(first.Pos, second.Pos, 2*MalletRadius); depth > 0 {
		push := out.Mul(depth / 2)
		first.Pos, second.Pos = first.Pos.Sub(push), second.Pos.Add(push)
	}
}

// overlap returns the direction from a to b, and how far inside that distance b is.
func overlap(a, b fixed.Vec, distance fixed.Num) (out fixed.Vec, depth fixed.Num) {
	apart := b.Sub(a)
	switch {
	case apart.X.Abs() >= distance || apart.Y.Abs() >= distance:
		return fixed.Vec{}, 0
	case apart == fixed.Vec{}:
		return fixed.V(0, 1), distance
	}
	return apart.Unit(), distance - apart.Len()
}

func (d *Disc) advance() {
	d.Pos = d.Pos.Add(fixed.Vec{X: d.Vel.X / substeps, Y: d.Vel.Y / substeps})
}

// rebound bounces the puck off a moving surface, and returns the speed of the impact.
func (d *Disc) rebound(out, surfaceVel fixed.Vec, bounce fixed.Num) fixed.Num {
	impact := surfaceVel.Sub(d.Vel).Dot(out)
	if impact > 0 {
		d.Vel = d.Vel.Add(out.Mul(impact.Mul(fixed.One + bounce))).Limit(puckSpeed)
	}
	return impact
}

// meetRail keeps the puck on the table or in a goal's mouth, and returns the speed of any impact.
func (d *Disc) meetRail() fixed.Num {
	out, depth := railOverlap(d.Pos, PuckRadius)
	if d.Pos.Y.Abs() < GoalHalf {
		post := fixed.Vec{X: towards(d.Pos.X, max(HalfLength, d.Pos.X.Abs())), Y: towards(d.Pos.Y, GoalHalf)}
		out, depth = overlap(post, d.Pos, PuckRadius)
	}
	if depth <= 0 {
		return 0
	}
	d.Pos = d.Pos.Add(out.Mul(depth))
	return d.rebound(out, fixed.Vec{}, railBounce)
}

// confine keeps a mallet in its team's half.
func (d *Disc) confine(team int) {
	if out, depth := railOverlap(d.Pos, MalletRadius); depth > 0 {
		d.Pos = d.Pos.Add(out.Mul(depth))
		d.Vel = d.Vel.Sub(out.Mul(min(d.Vel.Dot(out), 0)))
	}
	if side := Side(team); d.Pos.X*side < MalletRadius {
		d.Pos.X, d.Vel.X = MalletRadius*side, 0
	}
}

// railOverlap returns the way back onto the table, and how far a disc reaches into the rail.
func railOverlap(pos fixed.Vec, radius fixed.Num) (out fixed.Vec, depth fixed.Num) {
	const x, y = HalfLength - CornerRadius, HalfWidth - CornerRadius
	inward := fixed.Vec{X: pos.X.Clamp(-x, x), Y: pos.Y.Clamp(-y, y)}.Sub(pos)
	if depth = inward.Len() + radius - CornerRadius; depth <= 0 {
		return fixed.Vec{}, 0
	}
	return inward.Unit(), depth
}

// towards returns size with the sign of n.
func towards(n, size fixed.Num) fixed.Num {
	if n < 0 {
		return -size
	}
	return size
}
