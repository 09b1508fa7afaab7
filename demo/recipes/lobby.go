package recipes

import (
	"slices"

	"github.com/instep-netcode/instep/lockstep"
)

// A Choice is a player's details: whom they play, and the level that they vote for.
type Choice struct {
	Character string
	Vote      int `wire:"range=0..7"`
}

// Choose is called when the player picks something.
func Choose(match *Match, name string, choice Choice) error {
	return match.SetPlayer(0, lockstep.Player{Name: name, Details: choice})
}

// CountVotes is called on every tick of the lobby. A tie goes to the lower number.
func CountVotes(match *Match) error {
	status := match.Status()
	votes := make([]int, 8)
	for _, seat := range status.Seats {
		if choice, ok := seat.Details.(Choice); ok {
			votes[choice.Vote]++
		}
	}
	winner := Level{Number: slices.Index(votes, slices.Max(votes))}
	if !status.Host || status.Settings == winner {
		return nil
	}
	return match.SetSettings(winner)
}
