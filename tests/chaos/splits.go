package chaos

import (
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep"
)

// mostLost is how much more than another a side may have played, and still yield to it for its numbers.
// It is the engine's decisive lead, with room for the age of an answer.
const mostLost = 15 * time.Second

// A tenancy is the match in which a peer has a seat, or zero.
type tenancy struct {
	match         uint64
	since, seenAt time.Duration
	isMember      bool
}

// watchSeat notes whether a peer has a seat, and checks the side that it moves to.
func (r *run[R]) watchSeat(p *process[R]) {
	// Status is too dear to ask for on every tick, and a peer with a seat is in neither of these phases.
	phase := p.Phase()
	isSeeking := phase == lockstep.Connecting || phase == lockstep.Syncing
	if p.Config.Spectate || isSeeking == (p.seat.match == 0) && r.room.Now()-p.seat.seenAt < 500*ms {
		return
	}
	status, old := p.Status(), p.seat
	p.seat.seenAt = r.room.Now()
	switch {
	case !hasSeat(&status) && !status.Host:
		p.seat.match = 0
	case old.match == 0:
		p.seat = tenancy{match: status.Match, since: r.room.Now(), seenAt: r.room.Now()}
	default:
		p.seat.match = status.Match
	}
	p.seat.isMember = isMember(&status)
	if old.isMember && !p.seat.isMember && status.Feeder != 0 {
		r.checkYield(p, r.processes[status.Feeder-1])
	}
}

// checkYield requires that a peer which leaves its side for the feeder's loses little play by it.
func (r *run[R]) checkYield(p, feeder *process[R]) {
	match := feeder.Status().Match
	// Frames compare only within one round, a kicked peer must yield, and a hidden tab does not show its frame.
	if match == p.Status().Match || r.hasRounds || r.resumed != nil || r.kicked || feeder.hidden || feeder.last.round != p.last.round {
		return
	}
	r.tally["yields"]++
	if lost := p.last.frame - feeder.Frame(); lost > int(mostLost.Seconds())*r.config.FrameRate {
		r.violate(Rewound, "peer %d, at frame %d, yields to peer %d, at %d", p.Config.Self, p.last.frame, feeder.Config.Self, feeder.Frame())
	}
}

// isSplitFrom reports whether the room has another match that should have become one with this. Two stay
// apart only if a host has kicked every player of one of them.
func (r *run[R]) isSplitFrom(match uint64) bool {
	hasUnkicked := func(match uint64) bool {
		return slices.ContainsFunc(r.live(), func(p *process[R]) bool { return p.seat.match == match && !p.wasKicked })
	}
	return hasUnkicked(match) && slices.ContainsFunc(r.live(), func(p *process[R]) bool {
		return p.seat.match != 0 && p.seat.match != match && hasUnkicked(p.seat.match)
	})
}
