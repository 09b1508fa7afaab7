package discovery

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// A neighbour is any peer that this one may be able to reach.
type neighbour struct {
	peer      protocol.PeerID
	connected bool          // by the transport's word, rather than by its own datagrams
	hasLeft   bool          // likewise; it is remembered, so that a late datagram does not bring it back
	heardAt   time.Duration // in any way
	idleAt    time.Duration // when it was met, or last said that it has no match

	greetAt    time.Duration
	namedAt    time.Duration // when another last named it as a member, or 0
	isSought   bool          // the present search counts on its answer
	soughtAt   time.Duration // since when
	standoffAt time.Duration // since when this peer has neither moved to its side nor outranked it, or 0

	answer   *protocol.Answer
	askedAt  time.Duration // when the hello was sent that it answers
	rtt      time.Duration
	probe    uint32 // of its floats, or 0
	mismatch error
	refused  bool // the game has been told
	failures int  // as this peer's feeder

	// Each request moves this later by protocol.RequestCost. Requests are refused while it is too far ahead.
	busyUntil time.Duration
}

// fresh returns the neighbour's answer if that still holds, or nil.
func (n *neighbour) fresh(now time.Duration) *protocol.Answer {
	if n.answer == nil || now-n.askedAt > protocol.AnswerLife+n.rtt {
		return nil
	}
	return n.answer
}

// isMute reports whether it has had time to answer the present search, and has not.
func (n *neighbour) isMute(now time.Duration) bool {
	return n.isSought && n.fresh(now) == nil && now-n.soughtAt > protocol.AnswerLife
}

// noteStandoff follows an answer from another side, on which this peer has not moved. A side that could not
// take it in just now is waited for.
func (n *neighbour) noteStandoff(now time.Duration) {
	if n.answer.Side.Idle || !n.answer.Load.CanFeed {
		n.standoffAt = 0
	} else if n.standoffAt == 0 {
		n.standoffAt = now
	}
}

// isInStandoff reports whether neither side is going to move by rank. Either this peer cannot believe the
// neighbour's invitation, or there is none, since each side ranks the other higher.
func (n *neighbour) isInStandoff(now time.Duration) bool {
	return n.standoffAt != 0 && n.fresh(now) != nil && n.askedAt-n.standoffAt > protocol.LongestStandoff
}

func (n *neighbour) isSpectator() bool { return n.answer != nil && n.answer.Role.IsSpectator() }

// pay reports whether the neighbour may make one more request now.
func (n *neighbour) pay(now time.Duration) bool {
	if n.busyUntil-now > protocol.RequestBurst*protocol.RequestCost {
		return false
	}
	n.busyUntil = max(n.busyUntil, now) + protocol.RequestCost
	return true
}
