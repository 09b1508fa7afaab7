package recipes

import "github.com/instep-netcode/instep/lockstep"

// Pause is a command that stops the game for everybody, or lets it go on.
type Pause struct{ On bool }

// A PausableRace stands still while it is paused.
type PausableRace struct {
	Race   Race
	Paused bool
}

// Step plays a turn unless the race is paused.
func (g *PausableRace) Step(f *lockstep.Frame[Keys]) {
	for _, command := range f.Commands() {
		if pause, ok := command.Message.(Pause); ok {
			g.Paused = pause.On
		}
	}
	if !g.Paused {
		g.Race.Advance(f, f.Inputs())
	}
}
