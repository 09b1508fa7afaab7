// Package rules is the part of the game that every player's machine must agree on.
package rules

import (
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/fixed"
)

// Input is what one player is holding.
type Input struct {
	X, Y int8 `wire:"range=-1..1"`
}

// World is everything that changes.
type World struct {
	Players [2]fixed.Vec
	Scores  [2]int
	Coin    fixed.Vec
}

// Scored is an event, for the screen.
type Scored struct{ Seat int }

// Init runs before frame 0.
func (w *World) Init(lockstep.Setup) {
	w.Players = [2]fixed.Vec{fixed.V(100, 120), fixed.V(220, 120)}
	w.Coin = fixed.V(160, 120)
}

// Step runs one frame.
func (w *World) Step(f *lockstep.Frame[Input]) {
	for seat, in := range f.Inputs() {
		p := &w.Players[seat]
		p.X = (p.X + fixed.Int(2*int(in.X))).Clamp(0, 320*fixed.One)
		p.Y = (p.Y + fixed.Int(2*int(in.Y))).Clamp(0, 240*fixed.One)
		if p.Sub(w.Coin).Len() < 14*fixed.One {
			w.Scores[seat]++
			w.Coin = fixed.V(f.Rand().IntN(320), f.Rand().IntN(240))
			f.Emit(Scored{Seat: seat})
		}
	}
}
