package discovery

import (
	"cmp"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// outranks reports whether side b must yield to side a. Exactly one of two sides outranks the other.
func outranks(a, b *protocol.Side, frameRate int) bool {
	isSplit, lead := a.Salt == b.Salt, leadOf(a, b)
	leadsBy := func(margin time.Duration) int {
		frames := int(margin.Seconds()) * frameRate
		return prefer(lead > frames, -lead > frames)
	}
	return cmp.Or(
		prefer(a.Shape == protocol.Dedicated, b.Shape == protocol.Dedicated),
		prefer(a.Started, b.Started),
		// A side that is idle, and not ahead, has confirmed no play since the split.
		prefer(b.Idle && !a.Idle && lead >= 0, a.Idle && !b.Idle && lead <= 0),
		// A side that is far behind has slept or stood still, even if it is playing again by now.
		leadsBy(protocol.DecisiveLead),
		// Members that have kept their majority do not take a guest's word, so the guests' side must yield to theirs.
		prefer(isSplit && isIntact(a) && b.Origin == protocol.Rebuilt, isSplit && isIntact(b) && a.Origin == protocol.Rebuilt),
		prefer(!a.Provisional, !b.Provisional),
		cmp.Compare(a.Size, b.Size),
		// Accounts are of different moments, so a lead of under a second means nothing.
		leadsBy(time.Second),
		cmp.Compare(b.Match, a.Match),
	) > 0
}

// leadOf returns how many frames more side a has played than side b, or 0 if they are of different matches.
func leadOf(a, b *protocol.Side) int {
	switch {
	case a.Salt != b.Salt:
		return 0
	case a.Round == b.Round:
		// The log runs on in a lobby too, so each may have begun the round on a frame of its own.
		return (a.Frame - a.Start) - (b.Frame - b.Start)
	}
	return a.Frame - b.Frame
}

func isIntact(s *protocol.Side) bool { return s.Origin == protocol.Made && s.Size > 1 }

// prefer is positive if only the first holds, and negative if only the second does.
func prefer(first, second bool) int {
	switch {
	case first == second:
		return 0
	case first:
		return 1
	}
	return -1
}
