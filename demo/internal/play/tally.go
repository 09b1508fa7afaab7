package play

import (
	"fmt"
	"slices"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
)

// tally watches the score, to explain a change that the player did not see happen.
type tally struct {
	round      int
	score      [2]uint8 // as last shown in play
	outOfTouch bool     // since then
}

// follow is called on every tick. It returns the explanation, if one is due.
func (t *tally) follow(status netcode.Status, score [2]uint8, events []lockstep.Event) string {
	t.outOfTouch = t.outOfTouch || status.Offline || slices.ContainsFunc(events, func(event lockstep.Event) bool {
		returned, isReturn := event.Value.(lockstep.Returned)
		return event.Value == lockstep.Reset{} || isReturn && slices.Contains(status.Local, returned.Seat)
	})
	if status.Offline || status.Phase != lockstep.Running && status.Phase != lockstep.Over {
		return ""
	}
	before := *t
	// A peer that is back first catches up, and has no seat to play until it has.
	behind := len(status.Local) > 0 && status.Seats[status.Local[0]].Presence == lockstep.Absent
	*t = tally{round: status.Round, score: score, outOfTouch: behind}
	switch {
	case before.round != status.Round || before.score == score:
		return ""
	case before.outOfTouch || behind:
		return fmt.Sprintf("You were out of touch, and the match went on without you. The score is %d:%d, not %d:%d.",
			score[0], score[1], before.score[0], before.score[1])
	case score[0] < before.score[0] || score[1] < before.score[1]:
		return "No goal: a move that arrived late had stopped it."
	}
	return ""
}
