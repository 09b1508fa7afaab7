package gateway

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// A Roll gathers the members' word of who is playing, in a match that waits for everybody. It cannot go by
// the log, since no frames are confirmed while the match waits.
type Roll struct {
	trustsUntil, saidAt time.Duration
	excusedUntil        time.Duration
	heard               [protocol.MaxMembers]attendance
}

type attendance struct {
	protocol.Attendance
	at time.Duration
}

// NewRoll returns the roll of a peer that has just joined other members, and has yet to hear from them.
func NewRoll(now time.Duration) Roll { return Roll{trustsUntil: now + protocol.JoinGrace} }

// Hear takes another member's word.
func (r *Roll) Hear(from protocol.MemberID, word protocol.Attendance, now time.Duration) {
	r.heard[from] = attendance{word, now}
}

// Excuse lets the match move on for a moment, so that the host's decision about a missing player can be confirmed.
func (r *Roll) Excuse(now time.Duration) {
	r.excusedUntil = now + protocol.SuspectAfter
}

// Own returns this member's word, given what it knows of its guests, and whether it is time to tell the others.
func (r *Roll) Own(guests protocol.Attendance, now time.Duration) (word protocol.Attendance, isDue bool) {
	word = guests
	if now < r.excusedUntil {
		word.Seats = protocol.FirstSeats(protocol.MaxSeats)
	}
	isDue = now-r.saidAt >= protocol.AttendanceEvery
	if isDue {
		r.saidAt = now
	}
	return word, isDue
}

// Gather adds what the other members have lately said to this one's word.
func (r *Roll) Gather(own protocol.Attendance, now time.Duration) protocol.Attendance {
	if now < r.trustsUntil {
		own.Seats = protocol.FirstSeats(protocol.MaxSeats)
	}
	for _, word := range r.heard {
		if now-word.at < protocol.SuspectAfter {
			own.Seats.Add(word.Seats)
			own.Replaced.Add(word.Replaced)
		}
	}
	return own
}
