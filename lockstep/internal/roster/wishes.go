package roster

import (
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/exchange"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

const (
	applicationLife = time.Second
	maxApplicants   = 64
	// An applicant that shows a seated member's secret waits this long for that member to fall silent.
	// If it does not, the secret was copied, as a browser does with a duplicated tab.
	twinWait = 2 * time.Second
	// An applicant to a full match waits for a seat that will be free within this time. It first
	// waits to see whether a member has just died.
	vacancyWait = 10 * time.Second
	// maxPlayer is the size of an encoded player.
	maxPlayer = stream.MaxData - 1
)

type applicant struct {
	Application
	claim            Claim
	firstAt, heardAt time.Duration
}

// Apply takes an application from a peer whose tenure is not in the roster.
func (n *Node) Apply(a *Application, now time.Duration) Verdict {
	n.now = now
	if len(a.Players) == 0 || slices.ContainsFunc(a.Players, func(p []byte) bool { return len(p) > maxPlayer }) {
		return Full
	}
	known := find(n.applicants, func(other applicant) bool { return other.Peer == a.Peer })
	switch {
	case known != nil && known.Tenure > a.Tenure:
		return Pending
	case known == nil && len(n.applicants) == maxApplicants:
		return Full
	case known == nil:
		n.applicants = append(n.applicants, applicant{firstAt: now})
		known = &n.applicants[len(n.applicants)-1]
	}
	known.Application, known.claim, known.heardAt = *a, ClaimOf(a.Secret), now
	if n.awaitsOwnSeat(known, &n.Roster) {
		return Pending
	}
	_, verdict := n.Roster.place(a, n.log.Every(), n.peer.Started())
	waited := now - known.firstAt
	if verdict == Full && (waited < exchange.SuspectedBy || waited < 2*vacancyWait && n.expectsVacancy()) {
		return Pending
	}
	return verdict
}

// expectsVacancy reports whether a seat is about to come free.
func (n *Node) expectsVacancy() bool {
	soon := int(vacancyWait/time.Second) * n.rules.FrameRate
	return slices.ContainsFunc(n.leavers(), func(l Leaver) bool { return l.Move != Suspend || n.rules.KeepSeat <= soon }) ||
		slices.ContainsFunc(n.Roster.Kept, func(k Kept) bool { return k.Since+n.rules.KeepSeat-n.confirmed <= soon })
}

// Kick asks for the holder of a seat to be removed and banned.
func (n *Node) Kick(seat int) { n.kicked |= stream.Seat(seat) }

// SetDoor asks for the door to be moved.
func (n *Node) SetDoor(door Door) { n.door, n.movingDoor = door, door != n.Roster.Door || n.Frozen() }

// awaitsOwnSeat reports whether the applicant's earlier self must leave the roster first.
func (n *Node) awaitsOwnSeat(a *applicant, r *Roster) bool {
	return slices.ContainsFunc(r.Members, func(m Member) bool {
		return m.Peer == a.Peer || m.Claim == a.claim && (n.now-a.firstAt < twinWait || !n.inTouch(m.Peer))
	})
}

// replaced reports whether the member has come back as an applicant, which stands for its goodbye.
func (n *Node) replaced(m Member) bool {
	return m != n.self && slices.ContainsFunc(n.applicants, func(a applicant) bool {
		return a.claim == m.Claim && (a.Peer == m.Peer && a.Tenure > m.Tenure || a.Peer != m.Peer && !n.inTouch(m.Peer))
	})
}

// voters returns the first seats of the members that count toward a majority.
//
// A replaced member has forgotten its vote. Any two majorities still meet if one such member is left
// out of the count, but not if two are.
func (n *Node) voters() (voters stream.Seats) {
	excused := false
	for _, m := range n.Roster.Members {
		switch {
		case n.Gone(m.Peer):
		case !excused && n.replaced(m):
			excused = true
		default:
			voters |= lead(m)
		}
	}
	return voters
}

func (n *Node) leavers() (leavers []Leaver) {
	for _, m := range n.Roster.Members {
		l := Leaver{Peer: m.Peer, Move: Suspend, Held: n.log.Horizon(m.Seats)}
		if !n.peer.Started() {
			l.Move = Leave
		}
		switch {
		case m == n.self:
			continue
		case n.kicked&m.Seats != 0:
			l.Move = Kick
		case n.Gone(m.Peer):
			l.Move = Leave
		case n.replaced(m):
			l.Move = Suspend
		case n.peer.Suspects(m.Peer):
			l.Suspected = true
		default:
			continue
		}
		leavers = append(leavers, l)
	}
	return leavers
}

func (n *Node) wantsChange() bool {
	if n.movingDoor || len(n.leavers()) > 0 {
		return true
	}
	if len(n.applicants) == 0 && !slices.ContainsFunc(n.Roster.Kept, n.lapsed) {
		return false
	}
	trial := &Change{Next: n.Roster.successor()}
	n.grantWishes(trial, n.log.Horizon(n.self.Seats), n.log.Complete())
	return len(trial.Edits) > 0
}

func (n *Node) lapsed(k Kept) bool {
	return n.kicked&k.Seats != 0 || n.confirmed-k.Since > n.rules.KeepSeat || !n.peer.Started()
}

// grantWishes adds all but the leavers to a change, on or after the frame. Every stayer holds the log up
// to the common frame.
func (n *Node) grantWishes(change *Change, frame, common int) {
	next := &change.Next
	if n.movingDoor {
		next.Door = n.door
	}
	frame = max(frame, next.Floor)
	for _, k := range n.Roster.Kept {
		if n.kicked&k.Seats != 0 {
			change.release(k, frame, Kick)
		} else if n.lapsed(k) {
			change.release(k, frame, Leave)
		}
	}
	// A newcomer's streams start late enough for it to hear of them before anybody has to wait.
	const longestHeadStart = 500 * time.Millisecond
	roundTrip := n.peer.RoundTrip()
	for _, a := range n.applicants {
		roundTrip = max(roundTrip, a.RTT.duration())
	}
	headStart := int(min(2*roundTrip, longestHeadStart) * time.Duration(n.rules.FrameRate) / time.Second)
	frame = max(frame+headStart, next.Floor)
	for i := range n.applicants {
		a := &n.applicants[i]
		// A member may be asked for any action that another lacks, so its log must reach back that far.
		if !a.Ready || a.First > common || frame-a.Holds > stream.MaxLead/2 || a.Holds > frame || n.awaitsOwnSeat(a, next) {
			continue
		}
		if seats, _ := next.place(&a.Application, n.log.Every(), n.peer.Started()); seats != 0 {
			change.seat(&a.Application, seats, frame)
		}
	}
}

// Outline returns the roster as the exchange sees it: this peer, and the others.
func (n *Node) Outline() (self exchange.Member, others []exchange.Member) {
	for _, m := range n.Roster.Members {
		// Everybody has this peer's streams up to their start.
		outline := exchange.Member{Peer: m.Peer, Tenure: m.Tenure, Seats: m.Seats, Holds: max(m.Holds, n.self.Start+1), Trip: m.RTT.duration()}
		if m == n.self {
			self = outline
		} else {
			others = append(others, outline)
		}
	}
	return self, others
}
