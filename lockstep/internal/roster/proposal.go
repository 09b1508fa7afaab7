package roster

import (
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// A proposal is a ballot that this member has opened, with the answers so far.
type proposal struct {
	number  protocol.BallotNumber
	leavers []protocol.Leaver
	// The voters are fixed when the ballot opens: shrinking them later could let two majorities miss each other.
	voters             protocol.Members
	promises           [protocol.MaxMembers]*protocol.Ballot
	promised, accepted protocol.Members
	offer              *protocol.Vote
	openedAt, sentAt   time.Duration
}

// isMajority reports whether some members are more than half of the voters.
func isMajority(some, voters protocol.Members) bool { return 2*(some&voters).Len() > voters.Len() }

// message returns the current step.
func (p *proposal) message() *protocol.Ballot {
	if p.offer != nil {
		return &protocol.Ballot{Step: protocol.Offer, Vote: *p.offer}
	}
	return &protocol.Ballot{Step: protocol.Prepare, Number: p.number, Leavers: p.leavers}
}

// awaits reports whether the member is a voter that has not yet agreed to the step.
func (p *proposal) awaits(id protocol.MemberID, step protocol.Step) bool {
	if !p.voters.Has(id) {
		return false
	}
	if step == protocol.Offer {
		return !p.accepted.Has(id)
	}
	return p.promises[id] == nil || p.promises[id].Objects
}

// fits reports whether the proposal is still the one that its member would open.
func (p *proposal) fits(voters protocol.Members, leavers []protocol.Leaver) bool {
	same := func(a, b protocol.Leaver) bool { return a.Peer == b.Peer && a.Move == b.Move }
	return p.voters == voters && (p.offer != nil || slices.EqualFunc(p.leavers, leavers, same))
}

// priorVote returns the vote under the highest ballot that any promise or goodbye reports. An earlier
// ballot may have decided that value, so no other may be offered.
func (p *proposal) priorVote(v *view) (prior protocol.Vote) {
	consider := func(vote protocol.Vote) {
		if vote.Number > prior.Number {
			prior = vote
		}
	}
	for _, g := range v.goodbyes {
		consider(g.vote)
	}
	for id := range p.promised.All {
		consider(p.promises[id].Vote)
	}
	return prior
}

// stayers returns the promises of the members that are not leavers. They are unanimous only if each
// has promised, and none objects.
func (p *proposal) stayers(r *protocol.Roster) (promises []*protocol.Ballot, unanimous bool) {
	for _, m := range r.Members {
		if slices.ContainsFunc(p.leavers, func(l protocol.Leaver) bool { return l.Peer == m.Peer }) {
			continue
		}
		promise := p.promises[m.ID]
		if promise == nil || promise.Objects {
			return nil, false
		}
		promises = append(promises, promise)
	}
	return promises, true
}

// compose makes the change that this member wants, given every stayer's promise, or nil if it wants none.
func (p *proposal) compose(v *view, wanted *pending, stayers []*protocol.Ballot) *protocol.Change {
	d := newDraft(&v.Roster)
	for i, l := range p.leavers {
		member := *v.Roster.Member(l.Peer)
		// No stayer has confirmed more of a stream than it holds, so none takes a frame back.
		least, cut := protocol.Never, 0
		for _, promise := range stayers {
			least = min(least, promise.Tails[i].To)
			cut = max(cut, promise.Tails[i].To)
		}
		// A leaver may already count its acknowledged frames as final, so the cut is never below what it reported.
		if own := p.promises[member.ID]; own != nil {
			cut = max(cut, own.Tails[i].To)
		}
		d.Tails = append(d.Tails, v.cfg.Log.Segment(member.Seats, least, cut))
		d.remove(member, cut, l.Move)
	}
	// No stayer has confirmed past its own horizon either, so newcomers start after all of those.
	frame, common := 0, protocol.Never
	for _, promise := range stayers {
		frame = max(frame, promise.Horizon)
		common = min(common, promise.Complete)
	}
	wanted.grant(v, d, frame, common)
	if !d.differsFrom(&v.Roster) {
		return nil
	}
	return &d.Change
}
