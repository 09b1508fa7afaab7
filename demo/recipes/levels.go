package recipes

import "github.com/instep-netcode/instep/lockstep"

// A Level is the settings of a round.
type Level struct{ Number int }

// NextLevel is called on every tick. It calls loaded, which must not block, to ask for a level.
func NextLevel(match *Match, loaded func(Level) bool) error {
	status := match.Status()
	if status.Phase != lockstep.Over {
		return nil
	}
	next := Level{Number: status.Round + 1}
	if status.Host && status.Settings != next {
		return match.SetSettings(next)
	}
	match.SetReady(status.Settings == next && loaded(next))
	return nil
}
