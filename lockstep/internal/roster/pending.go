package roster

import (
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// pending holds the changes that have been asked of one member, and not yet decided.
type pending struct {
	applicants []applicant
	resizes    []resize
	left       []protocol.Member // those whose goodbyes only others have heard, so they still count as voters
	kicked     protocol.Seats
	offered    protocol.Seats
	overdue    protocol.Seats // kept ones that a waiting match has waited for long enough
	policy     protocol.JoinPolicy
	setsPolicy bool
	restUntil  time.Duration // before which no applicant is reason enough for a ballot
}

type applicant struct {
	protocol.Application
	firstAt, heardAt time.Duration
}

type resize struct {
	protocol.Resize
	peer    protocol.PeerID
	heardAt time.Duration
}

// member returns the member that has asked, unless its seats have changed since.
func (r *resize) member(roster *protocol.Roster) *protocol.Member {
	m := roster.Member(r.peer)
	if m == nil || m.Incarnation != r.Incarnation || m.Revision != r.Revision {
		return nil
	}
	return m
}

func (p *pending) isEmpty() bool {
	return len(p.applicants)+len(p.resizes) == 0 && p.kicked.With(p.offered).IsEmpty() && !p.setsPolicy
}

func (p *pending) resize(from protocol.PeerID, r *protocol.Resize, now time.Duration) {
	p.resizes = slices.DeleteFunc(p.resizes, func(old resize) bool { return old.peer == from })
	p.resizes = append(p.resizes, resize{*r, from, now})
}

// apply takes an application from a peer whose incarnation is not in the roster.
func (p *pending) apply(v *view, a *protocol.Application) protocol.Outcome {
	isTooLong := func(player []byte) bool { return len(player) >= protocol.MaxAction }
	if len(a.Players) == 0 || slices.ContainsFunc(a.Players, isTooLong) {
		return protocol.Full
	}
	known := protocol.Find(p.applicants, func(other applicant) bool { return other.Peer == a.Peer })
	switch {
	case known != nil && known.Withdrawn:
		return protocol.Withdrawn
	case known != nil && known.Incarnation > a.Incarnation:
		return protocol.Pending
	case known == nil && len(p.applicants) == protocol.MaxApplicants:
		return protocol.Full
	case known == nil:
		p.applicants = append(p.applicants, applicant{firstAt: v.now})
		known = &p.applicants[len(p.applicants)-1]
	}
	known.Application = *a
	known.heardAt = v.now
	if a.Withdrawn {
		return protocol.Withdrawn
	}
	if known.awaitsOwnSeat(v, &v.Roster) {
		return protocol.Pending
	}
	_, outcome := place(&v.Roster, a, v.Roster.Vacancies(a.Owner, v.cfg.Log.Every(), v.Started))
	if outcome != protocol.Full {
		return outcome
	}
	// A member may have just died, and it takes a moment for anybody to notice.
	waited := v.now - known.firstAt
	if waited < protocol.SuspectedBy || waited < 2*protocol.VacancyWait && p.expectsVacancy(v) {
		return protocol.Pending
	}
	return protocol.Full
}

// expectsVacancy reports whether a seat is about to come free.
func (p *pending) expectsVacancy(v *view) bool {
	soon := v.frames(protocol.VacancyWait)
	freesSeat := func(l protocol.Leaver) bool { return l.Move != protocol.Suspend || v.cfg.KeepSeat <= soon }
	lapsesSoon := func(k protocol.KeptSeats) bool { return k.Since+v.cfg.KeepSeat-v.confirmed <= soon }
	return slices.ContainsFunc(p.leavers(v), freesSeat) || slices.ContainsFunc(v.Roster.Kept, lapsesSoon)
}

// expire forgets the applicants that have stopped asking.
func (p *pending) expire(now time.Duration) {
	p.resizes = slices.DeleteFunc(p.resizes, func(r resize) bool { return now-r.heardAt > protocol.ApplyEvery })
	p.applicants = slices.DeleteFunc(p.applicants, func(a applicant) bool {
		if a.Withdrawn {
			return now-a.heardAt > protocol.WithdrawalLife
		}
		// One that is ready asks often, and a seat given to one that has died would stall the match.
		if a.Ready {
			return now-a.heardAt > protocol.ApplyEvery
		}
		return now-a.heardAt > protocol.ApplicationLife
	})
}

// noteWithdrawals counts a member as gone if it withdrew before it heard of its seat. It has cast no vote.
func (p *pending) noteWithdrawals(v *view) {
	for _, a := range p.applicants {
		m := v.Roster.Member(a.Peer)
		if a.Withdrawn && m != nil && m.Incarnation == a.Incarnation && !v.Gone(m.Peer) {
			v.goodbyes = append(v.goodbyes, goodbye{member: *m})
		}
	}
}

func (p *pending) noteLeavers(r *protocol.Roster, leavers []protocol.Leaver) {
	for _, l := range leavers {
		if m := r.Member(l.Peer); m != nil && !slices.ContainsFunc(p.left, m.Is) {
			p.left = append(p.left, *m)
		}
	}
}

// settle forgets what the roster has granted.
func (p *pending) settle(r *protocol.Roster) {
	p.applicants = slices.DeleteFunc(p.applicants, func(a applicant) bool {
		m := r.Member(a.Peer)
		return m != nil && m.Incarnation >= a.Incarnation && !a.Withdrawn
	})
	p.resizes = slices.DeleteFunc(p.resizes, func(asked resize) bool { return asked.member(r) == nil })
	p.left = slices.DeleteFunc(p.left, func(m protocol.Member) bool { return !slices.ContainsFunc(r.Members, m.Is) })
	p.offered = p.offered.Among(r.Taken()).Without(r.Seated()).Without(r.Offered)
	p.overdue = p.overdue.Among(r.Taken()).Without(r.Seated())
	p.setsPolicy = p.setsPolicy && p.policy != r.Policy
}

// awaitsOwnSeat reports whether the applicant's earlier self must leave the roster first.
func (a *applicant) awaitsOwnSeat(v *view, r *protocol.Roster) bool {
	return slices.ContainsFunc(r.Members, func(m protocol.Member) bool {
		mayBeDead := v.now-a.firstAt < protocol.TwinWait || !v.inTouch(m.Peer)
		return m.Peer == a.Peer || m.Matches(a.Owner) && mayBeDead
	})
}

// isReplaced reports whether the member has come back as an applicant, which stands for its goodbye.
func (p *pending) isReplaced(v *view, m protocol.Member) bool {
	return m != v.self && slices.ContainsFunc(p.applicants, func(a applicant) bool {
		if a.Peer == m.Peer {
			return a.Claim == m.Claim && a.Incarnation > m.Incarnation
		}
		return a.Matches(m.Owner) && !v.inTouch(m.Peer)
	})
}

// voters returns the members that count toward a majority.
//
// A member that has restarted has lost its vote. Any two majorities still overlap if one such member is
// left out of the count, but not if two are.
func (p *pending) voters(v *view) (voters protocol.Members) {
	excused := false
	for _, m := range v.Roster.Members {
		switch {
		case v.Gone(m.Peer):
		case !excused && p.isReplaced(v, m):
			excused = true
		default:
			voters = voters.With(m.ID)
		}
	}
	return voters
}

// leavers returns the members that the next change should remove.
func (p *pending) leavers(v *view) (leavers []protocol.Leaver) {
	for _, m := range v.Roster.Members {
		l := protocol.Leaver{Peer: m.Peer, Move: protocol.Suspend, Held: v.cfg.Log.Horizon(m.Seats)}
		if !v.Started {
			l.Move = protocol.Leave
		}
		switch {
		case m == v.self:
			continue
		case p.kicked.Overlaps(m.Seats):
			l.Move = protocol.Kick
		case v.Gone(m.Peer) || slices.ContainsFunc(p.left, m.Is) && !v.inTouch(m.Peer):
			l.Move = protocol.Leave
		case p.isReplaced(v, m):
			l.Move = protocol.Suspend
		case v.cfg.Links.Suspects(m.Peer) && !v.cfg.Links.Awaits(m.Peer):
			l.Suspected = true
		default:
			continue
		}
		leavers = append(leavers, l)
	}
	return leavers
}

// wantsChange reports whether a ballot would change anything.
func (p *pending) wantsChange(v *view) bool {
	if p.setsPolicy || !p.offered.IsEmpty() || len(p.leavers(v)) > 0 {
		return true
	}
	hasLapsed := func(k protocol.KeptSeats) bool { return p.hasLapsed(v, k) }
	if (len(p.applicants)+len(p.resizes) == 0 || v.now < p.restUntil) && !slices.ContainsFunc(v.Roster.Kept, hasLapsed) {
		return false
	}
	trial := newDraft(&v.Roster)
	p.grant(v, trial, v.horizon(), v.cfg.Log.Complete())
	return trial.differsFrom(&v.Roster)
}

// hasLapsed reports whether kept seats are to be freed. They wait for an owner who is on the way in,
// however long its snapshot takes.
func (p *pending) hasLapsed(v *view, k protocol.KeptSeats) bool {
	isEntering := func(a applicant) bool { return a.Matches(k.Owner) && !a.Withdrawn }
	hasWithdrawn := func(a applicant) bool { return a.Claim == k.Claim && a.Withdrawn }
	switch {
	case p.kicked.Overlaps(k.Seats):
		return true
	case k.Owner == protocol.Owner{}: // The player had been kicked by the time that a resumed match was saved.
		return true
	case slices.ContainsFunc(p.applicants, isEntering):
		return false
	}
	isSaved := k.Peer == 0 // by a match that has been resumed
	isOld := v.confirmed-k.Since > v.cfg.KeepSeat || p.overdue.Overlaps(k.Seats)
	return slices.ContainsFunc(p.applicants, hasWithdrawn) || isOld || !v.Started && !isSaved
}

// grant adds all but the leavers to a draft, on or after the frame. Every stayer holds the log up to
// the common frame.
func (p *pending) grant(v *view, d *draft, frame, common int) {
	next := &d.Next
	if p.setsPolicy {
		next.Policy = p.policy
	}
	frame = max(frame, next.Floor)
	for _, k := range v.Roster.Kept {
		if p.kicked.Overlaps(k.Seats) {
			d.release(k, frame, protocol.Kick)
		} else if p.hasLapsed(v, k) {
			d.release(k, frame, protocol.Leave)
		}
	}
	next.Offered.Add(p.offered.Among(next.Taken()).Without(next.Seated()))
	for _, r := range p.resizes {
		if m := r.member(next); m != nil && r.Holds <= common && !r.Drop.IsEmpty() && r.Drop.Within(m.Seats) && r.Drop != m.Seats {
			d.drop(m, r.Drop, frame)
		}
	}
	frame = max(frame+p.headStart(v), next.Floor)
	for _, r := range p.resizes {
		if m := r.member(next); m != nil && r.Holds <= common && len(r.Add) > 0 {
			d.grow(m, r.Add, next.Vacancies(m.Owner, v.cfg.Log.Every(), v.Started), frame)
		}
	}
	for i := range p.applicants {
		a := &p.applicants[i]
		if !a.canStart(frame, common) || a.awaitsOwnSeat(v, next) {
			continue
		}
		vacancies := next.Vacancies(a.Owner, v.cfg.Log.Every(), v.Started)
		if seats, outcome := place(next, &a.Application, vacancies); outcome == protocol.Pending {
			d.admit(&a.Application, seats, vacancies, protocol.Admit, frame)
		}
	}
}

// headStart returns how far ahead newcomers' streams must start, for them to hear of their seats before
// anybody has to wait.
func (p *pending) headStart(v *view) int {
	if v.cfg.WaitForAll {
		return 0
	}
	roundTrip := v.cfg.Links.RoundTrip()
	for _, a := range p.applicants {
		if a.Ready {
			roundTrip = max(roundTrip, a.RTT.Duration())
		}
	}
	return v.frames(min(2*roundTrip, protocol.LongestHeadStart))
}

// canStart reports whether the applicant's log fits a start on the frame. A member may be asked for any
// action that another lacks, so that log must reach back to the common frame.
func (a *applicant) canStart(frame, common int) bool {
	isCurrent := a.Holds <= frame && frame-a.Holds <= protocol.MaxLead/2
	return a.Ready && !a.Withdrawn && a.First <= common && isCurrent
}
