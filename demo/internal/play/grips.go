package play

import (
	"slices"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/lockstep/fixed"
)

// A Finger is on the screen, at a place in the table's units.
type Finger struct {
	ID    int
	Place fixed.Vec
}

// Grips says which finger steers which mallet. A finger keeps the mallet that it
// began with, and one that began off the table steers nothing until it is lifted.
type Grips struct{ grips []grip }

type grip struct {
	Finger
	player int // or nobody
}

const (
	nobody = -1
	rim    = 4 * fixed.One // a finger on the rail is still on the table
)

// Follow is told of the fingers on every tick, and of how many players share the screen.
func (g *Grips) Follow(fingers []Finger, players int) {
	g.grips = slices.DeleteFunc(g.grips, func(held grip) bool {
		return !slices.ContainsFunc(fingers, func(f Finger) bool { return f.ID == held.ID })
	})
	for _, finger := range fingers {
		if i := slices.IndexFunc(g.grips, func(held grip) bool { return held.ID == finger.ID }); i >= 0 {
			g.grips[i].Finger = finger
		} else {
			g.grips = append(g.grips, grip{finger, owner(finger.Place, players)})
		}
	}
}

func owner(place fixed.Vec, players int) int {
	switch {
	case place.X.Abs() > hockey.HalfLength+rim || place.Y.Abs() > hockey.HalfWidth+rim:
		return nobody
	case players > 1 && place.X > 0:
		return 1
	}
	return 0
}

// Place returns where a player's finger is. Of several, the first that came down counts.
func (g *Grips) Place(player int) (fixed.Vec, bool) {
	for _, held := range g.grips {
		if held.player == player {
			return held.Place, true
		}
	}
	return fixed.Vec{}, false
}
