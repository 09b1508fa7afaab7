package recipes

import "github.com/instep-netcode/instep/lockstep"

// A RaceWithBots has a bot in each seat that nobody is playing.
type RaceWithBots struct{ Race Race }

// Step gives the bots' inputs in place of the missing players'.
func (g *RaceWithBots) Step(f *lockstep.Frame[Keys]) {
	var inputs [4]Keys
	seats := copy(inputs[:], f.Inputs())
	for seat := range seats {
		if f.Presence(seat) != lockstep.Playing {
			inputs[seat] = Keys{Run: f.Rand().IntN(4) > 0}
		}
	}
	g.Race.Advance(f, inputs[:seats])
}
