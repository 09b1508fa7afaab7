package recipes

import "github.com/instep-netcode/instep/lockstep"

// Speed is a command that sets the pace, in quarters of the normal one.
type Speed struct {
	Quarters int `wire:"range=1..16"`
}

// A PacedRace plays from a quarter of a turn to four turns a frame.
type PacedRace struct {
	Race           Race
	Quarters, Owed int
}

// Init begins at the normal pace.
func (g *PacedRace) Init(lockstep.Setup) { g.Quarters = 4 }

// Step plays the turns that are due.
func (g *PacedRace) Step(f *lockstep.Frame[Keys]) {
	for _, command := range f.Commands() {
		if speed, ok := command.Message.(Speed); ok {
			g.Quarters = speed.Quarters
		}
	}
	for g.Owed += g.Quarters; g.Owed >= 4 && !g.Race.IsWon(); g.Owed -= 4 {
		g.Race.Advance(f, f.Inputs())
	}
}
