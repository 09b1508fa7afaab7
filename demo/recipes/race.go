// Package recipes is the code of docs/recipes.md, around a small game. Copy what you need.
package recipes

import (
	"slices"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
	"github.com/instep-netcode/instep/wire"
)

const finish = 300

var messages = wire.NewRegistry(Pause{}, Speed{}, Level{}, Choice{})

// A Match is one of the race.
type Match = netcode.Match[Race, Keys]

// Keys are a runner's input.
type Keys struct{ Run bool }

// A Race is won by the first seat to reach the finish.
type Race struct{ Distance [4]int }

// Step advances the race by one turn.
func (r *Race) Step(f *lockstep.Frame[Keys]) { r.Advance(f, f.Inputs()) }

// Advance plays one turn with those inputs.
func (r *Race) Advance(f *lockstep.Frame[Keys], inputs []Keys) {
	for seat, keys := range inputs {
		if keys.Run {
			r.Distance[seat]++
		}
		if r.Distance[seat] == finish {
			f.End(seat)
			return
		}
	}
}

// IsWon reports whether a runner has reached the finish.
func (r *Race) IsWon() bool { return slices.Contains(r.Distance[:], finish) }
