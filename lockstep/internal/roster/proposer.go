package roster

import (
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/exchange"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

// A proposal is this peer's ballot. Members are known in it by their first seats.
type proposal struct {
	ballot  Ballot
	leavers []Leaver
	// The voters are fixed when the ballot opens: shrinking them later could let two majorities miss each other.
	voters             stream.Seats
	promises           [stream.MaxSeats]*Message
	promised, accepted stream.Seats
	offer              *Vote
	openedAt, sentAt   time.Duration
}

func (p *proposal) isMajority(of stream.Seats) bool { return (of & p.voters).Len() > p.voters.Len()/2 }

func lead(m Member) stream.Seats { return stream.Seat(m.Seats.First()) }

func (n *Node) retry() time.Duration {
	return min(n.peer.RoundTrip()/2+20*time.Millisecond, 120*time.Millisecond)
}

func (n *Node) patience() time.Duration { return 2*n.peer.RoundTrip() + 500*time.Millisecond }

func (n *Node) randomWait() time.Duration {
	return time.Duration(n.random.Uint64() % uint64(n.patience()))
}

// Busy reports whether Tick has anything to do besides watching for silent members and lapsed seats.
func (n *Node) Busy() bool {
	return n.Frozen() || len(n.goodbyes)+len(n.applicants) > 0 || n.kicked != 0 || n.movingDoor
}

// Tick opens, repeats and gives up ballots.
func (n *Node) Tick(now time.Duration) {
	n.now = now
	n.applicants = slices.DeleteFunc(n.applicants, func(a applicant) bool { return now-a.heardAt > applicationLife })
	if p := n.proposal; p != nil && p.voters == n.voters() && (p.offer != nil || sameLeavers(p.leavers, n.leavers())) {
		n.advance()
		return
	}
	if n.Frozen() && now >= n.pokeAt {
		n.pokeAt = now + 2*n.retry()
		for _, m := range n.Roster.Members {
			if m != n.self && n.inTouch(m.Peer) {
				n.Poke(m.Peer)
			}
		}
	}
	if n.shouldOpen() && n.Quorate() {
		n.open()
	}
}

func (n *Node) shouldOpen() bool {
	switch {
	case n.proposal != nil:
		return true // who leaves has changed
	case n.now < n.restUntil:
		return false
	case n.Frozen():
		return n.now >= n.stepInAt || n.Host() == n.self.Peer && !n.inTouch(exchange.Peer(n.promised))
	}
	return n.Host() == n.self.Peer && n.wantsChange()
}

func sameLeavers(a, b []Leaver) bool {
	return slices.EqualFunc(a, b, func(a, b Leaver) bool { return a.Peer == b.Peer && a.Move == b.Move })
}

func (n *Node) open() {
	n.highest = (n.highest>>32+1)<<32 | Ballot(n.self.Peer)
	n.proposal = &proposal{ballot: n.highest, leavers: n.leavers(), voters: n.voters(), openedAt: n.now}
	n.broadcast()
}

// broadcast sends the current step to every voter that has not yet agreed to it.
func (n *Node) broadcast() {
	p := n.proposal
	p.sentAt = n.now
	message := Message{Kind: Prepare, Ballot: p.ballot, Leavers: p.leavers}
	if p.offer != nil {
		message = Message{Kind: Offer, Vote: *p.offer}
	}
	for _, m := range n.Roster.Members {
		done := p.accepted&lead(m) != 0
		if promise := p.promises[m.Seats.First()]; message.Kind == Prepare {
			done = promise != nil && !promise.Objects
		}
		// This peer's own answer comes at once, and may have ended the ballot.
		if n.proposal == p && p.voters&lead(m) != 0 && !done {
			n.send(m.Peer, &message)
		}
	}
}

func (n *Node) onAnswer(sender Member, m *Message) exchange.Drop {
	p := n.proposal
	switch {
	case p == nil || m.Ballot < p.ballot:
		return exchange.Stale
	case m.Ballot > p.ballot:
		n.proposal, n.restUntil = nil, n.now+n.randomWait()
		n.stepInAt = n.now + n.patience() + n.randomWait()
		return exchange.Kept
	case m.Kind == Accepted:
		p.accepted |= lead(sender)
	case m.Kind == Promise && p.offer == nil:
		fits := func(t stream.Segment, l Leaver) bool { return t.Seats == n.Roster.Member(l.Peer).Seats }
		if !slices.EqualFunc(m.Tails, p.leavers, fits) || !n.mergeTails(m.Tails) || m.Horizon > n.log.Horizon(n.self.Seats)+stream.MaxLead {
			return exchange.Malformed
		}
		p.promises[sender.Seats.First()], p.promised = m, p.promised|lead(sender)
	}
	n.advance()
	return exchange.Kept
}

func (n *Node) advance() {
	p := n.proposal
	switch {
	case p.offer != nil && p.isMajority(p.accepted):
		n.decide(p.offer.Change)
	case p.offer == nil && p.isMajority(p.promised) && n.choose(p):
		n.broadcast()
	case n.now-p.sentAt >= n.retry():
		n.broadcast()
	}
}

// choose sets the proposal's offer if it can.
func (n *Node) choose(p *proposal) bool {
	var prior Vote
	for _, g := range n.goodbyes {
		if g.vote.Ballot > prior.Ballot {
			prior = g.vote
		}
	}
	var stayers []*Message
	unanimous := true
	for _, m := range n.Roster.Members {
		promise := p.promises[m.Seats.First()]
		if promise != nil && promise.Vote.Ballot > prior.Ballot {
			prior = promise.Vote
		}
		if !slices.ContainsFunc(p.leavers, func(l Leaver) bool { return l.Peer == m.Peer }) {
			stayers, unanimous = append(stayers, promise), unanimous && promise != nil && !promise.Objects
		}
	}
	switch {
	case prior.Ballot != 0:
		p.offer = &Vote{p.ballot, prior.Change}
	case unanimous:
		p.offer = &Vote{p.ballot, n.compose(p.leavers, stayers)}
	case n.now-p.openedAt > n.patience():
		// An unchanged roster cuts nothing, so a majority is enough to end the freeze.
		p.offer, n.restUntil = &Vote{Ballot: p.ballot}, n.now+n.patience()/2
	}
	return p.offer != nil
}

// compose makes the change that this peer wants, given every stayer's promise, or nil if it wants none.
func (n *Node) compose(leavers []Leaver, stayers []*Message) *Change {
	change := &Change{Next: n.Roster.successor()}
	for i, l := range leavers {
		member := *n.Roster.Member(l.Peer)
		// No stayer has confirmed more of a stream than it holds, so none takes a frame back.
		least, cut := stream.Never, 0
		for _, promise := range stayers {
			least = min(least, promise.Tails[i].To)
			cut = max(cut, promise.Tails[i].To)
		}
		change.Tails = append(change.Tails, n.log.Segment(member.Seats, least, cut))
		change.unseat(member, cut, l.Move)
	}
	// No stayer has confirmed past its own horizon either.
	frame, common := 0, stream.Never
	for _, promise := range stayers {
		frame, common = max(frame, promise.Horizon), min(common, promise.Complete)
	}
	n.grantWishes(change, frame, common)
	if len(change.Edits) == 0 && change.Next.Door == n.Roster.Door {
		return nil
	}
	return change
}

func (n *Node) decide(change *Change) {
	old := n.Roster
	epoch := old.Epoch + 1
	latest := n.latest
	if change != nil {
		latest = change
	}
	news := &Message{Kind: Decided, Stamp: exchange.Stamp{Match: old.Match, Epoch: epoch}, Vote: Vote{Change: latest}}
	for _, m := range old.Members {
		if m != n.self {
			n.peer.Send(m.Peer, news)
		}
	}
	if !n.adopt(change, epoch) {
		n.proposal = nil
	}
}
