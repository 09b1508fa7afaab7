package mesh

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// A Witness is what a peer knows of the room's server, which tells it whether it is the one cut off. The
// zero value is for a peer that has no such server.
type Witness struct {
	lost      bool
	changedAt time.Duration // uptime
}

// Set says whether the server can be reached now.
func (w *Witness) Set(reachable bool, now time.Duration) {
	if w.lost == reachable {
		*w = Witness{!reachable, now}
	}
}

// IsLost reports whether the server was reached once, and cannot be now.
func (w *Witness) IsLost() bool { return w.lost }

// A quorum decides how long a member without a majority waits before it continues alone. Its times are uptimes.
type quorum struct {
	has     bool
	hadAt   time.Duration
	offline bool
}

// note takes whether there is a majority now, and whether any other member is in touch at all.
func (q *quorum) note(has, hearsAnybody bool, w *Witness, now time.Duration) {
	// A peer that comes back online needs time to find the others, however long it has waited so far.
	if has || q.offline && !w.lost {
		q.hadAt = now
	}
	q.has = has
	// A server that was already down says nothing of whose link has failed.
	lostTogether := w.lost && w.changedAt > q.hadAt-protocol.SameMoment
	q.offline = !has && !hearsAnybody && lostTogether
}

// isOverdue reports whether the member has waited long enough. One that is offline lets the others be the
// side that plays on, for as long as they keep its seat.
func (q *quorum) isOverdue(patience, keepSeat, now time.Duration) bool {
	if q.offline {
		patience = max(patience, keepSeat)
	}
	return !q.has && now-q.hadAt > patience
}
