package recipes

import (
	"cmp"
	"errors"
	"slices"

	"github.com/instep-netcode/instep/lockstep"
)

// A Standing is how a round ended for one verified player.
type Standing struct {
	Identity    string
	Won, Stayed bool
}

// A Referee remembers who has had each seat, since a player who quits leaves it empty.
type Referee struct{ identities [4]string }

// Follow is called by a dedicated host after each Update. It returns the standings when a round ends,
// unless one player had two seats, and so could win against themself.
func (r *Referee) Follow(match *Match, events []lockstep.Event) (standings []Standing) {
	seats := match.Status().Seats
	for _, event := range events {
		switch event := event.Value.(type) {
		case lockstep.Started:
			clear(r.identities[:])
		case lockstep.Ended:
			for i, seat := range seats {
				if r.identities[i] != "" {
					standings = append(standings, Standing{r.identities[i], event.Result == i, seat.Presence == lockstep.Playing})
				}
			}
		}
	}
	for i, seat := range seats {
		r.identities[i] = cmp.Or(r.identities[i], seat.Identity)
	}
	for i, standing := range standings {
		if slices.ContainsFunc(standings[:i], func(other Standing) bool { return other.Identity == standing.Identity }) {
			return nil
		}
	}
	return standings
}

// ErrUnranked means that the room is a player's, whose result nobody will report.
var ErrUnranked = errors.New("no ranked host is free; try again in a moment")

// CheckRanked is called by a player after each Update. After an error, close the match.
func CheckRanked(match *Match) error {
	room := match.Status().Room
	if room.Code != "" && !room.Dedicated {
		return ErrUnranked
	}
	return nil
}
