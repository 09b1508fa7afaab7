package gateway

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// A Roll gathers the members' word of who is playing, in a match that waits for everybody. It cannot go by
// the log, since no frames are confirmed while the match waits.
type Roll struct {
	trustsUntil, saidAt time.Duration
	heard               [protocol.MaxMembers]attendance
	excused             attendance
}

type attendance struct {
	seats protocol.Seats
	at    time.Duration
}

// NewRoll returns the roll of a peer that has just joined other members, and has yet to hear from them.
func NewRoll(now time.Duration) Roll { return Roll{trustsUntil: now + protocol.JoinGrace} }

// Hear takes another member's word.
func (r *Roll) Hear(from protocol.MemberID, seats protocol.Seats, now time.Duration) {
	r.heard[from] = attendance{seats, now}
}

// Excuse lets the match move on for a moment, so that the host's decision about a missing player can be confirmed.
func (r *Roll) Excuse(now time.Duration) {
	r.excused = attendance{protocol.FirstSeats(protocol.MaxSeats), now}
}

// Own returns this member's word, given its guests' seats, and whether it is time to tell the others.
func (r *Roll) Own(seats protocol.Seats, now time.Duration) (_ protocol.Seats, isDue bool) {
	if now-r.excused.at < protocol.SuspectAfter {
		seats.Add(r.excused.seats)
	}
	isDue = now-r.saidAt >= protocol.AttendanceEvery
	if isDue {
		r.saidAt = now
	}
	return seats, isDue
}

// Present returns the seats that any member has lately vouched for.
func (r *Roll) Present(own protocol.Seats, now time.Duration) protocol.Seats {
	if now < r.trustsUntil {
		return protocol.FirstSeats(protocol.MaxSeats)
	}
	for _, word := range r.heard {
		if now-word.at < protocol.SuspectAfter {
			own.Add(word.seats)
		}
	}
	return own
}
