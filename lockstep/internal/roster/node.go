// Package roster decides who is a member, and who has which seat from which frame. Each change is one
// instance of Paxos, joined to a flush of the streams that it ends.
package roster

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

// A Node is one member's part in deciding rosters. It is both an acceptor and, in turn, a proposer.
type Node struct {
	view
	pending pending
	latest  *protocol.Change // the last decision that changed anything
	adopted bool             // a new epoch, since TakeAdopted
	random  rand.PCG

	// As an acceptor, in this epoch. A promise freezes the member until a decision.
	promised protocol.BallotNumber
	vote     protocol.Vote
	pokeAt   time.Duration // when to ask whether the decision was lost on its way
	stepInAt time.Duration // when to stop waiting for the proposer

	// As a proposer.
	highest   protocol.BallotNumber // seen in this epoch
	proposal  *proposal
	restUntil time.Duration
}

// Create starts a match on a log with no actions, with the applicant as its only member. The first roster of
// a resumed match keeps the seats of all its players.
func Create(cfg Config, first protocol.Roster, a *protocol.Application) *Node {
	d, frame, every := draft{protocol.Change{Next: first}}, cfg.Log.First(), cfg.Log.Every()
	vacancies := first.Vacancies(a.Owner, every, false)
	seats := vacancies.Fill(len(a.Players), every)
	vacancies.Own = first.Taken()
	d.take(first.Taken().Without(seats), protocol.Owner{}, frame, protocol.Suspend)
	d.admit(a, seats, vacancies, protocol.Join, frame)
	apply(&d.Change, cfg.Log, frame)
	return newNode(cfg, &d.Change, a.Peer)
}

// Enter returns the node of an applicant whose log is complete up to some frame, or nil if the
// admission does not fit it.
func Enter(cfg Config, admission *protocol.Admission, a *protocol.Application) *Node {
	log := cfg.Log
	next, confirmed := &admission.Change.Next, log.Complete()
	self := next.Member(a.Peer)
	switch {
	case self == nil || self.Incarnation != a.Incarnation || self.Seats.IsEmpty() != (len(a.Players) == 0):
		return nil
	case confirmed > self.Start+1 || self.Start > confirmed+protocol.MaxLead:
		return nil
	case admission.Epoch < next.Epoch || !next.Valid(log.Every()):
		return nil
	}
	if !log.Merge(stream.FromLog, admission.Streams...) {
		return nil
	}
	log.SetHorizon(log.Every().Without(next.Seated()), protocol.Never)
	n := newNode(cfg, &admission.Change, a.Peer)
	n.Roster.Epoch = admission.Epoch
	n.confirmed = confirmed
	return n
}

func newNode(cfg Config, latest *protocol.Change, self protocol.PeerID) *Node {
	return &Node{
		view:   view{Roster: latest.Next, cfg: cfg, self: *latest.Next.Member(self)},
		latest: latest,
		random: *rand.NewPCG(latest.Next.Match, uint64(self)),
	}
}

// Admission is for a new member that holds the log up to the frame.
func (n *Node) Admission(holds int) protocol.Admission {
	log := n.cfg.Log
	a := protocol.Admission{Epoch: n.Roster.Epoch, Change: *n.latest}
	for seat := range log.Streams {
		to := log.Streams[seat].Horizon
		if to == protocol.Never {
			to = max(holds, log.Streams[seat].Last()+1)
		}
		a.Streams = append(a.Streams, log.Segment(protocol.Seat(seat), holds, to))
	}
	return a
}

// TakeAdopted reports whether the epoch has risen since the last call. Any method that takes a message
// or the time may raise it, and so may ContinueAlone.
func (n *Node) TakeAdopted() bool {
	adopted := n.adopted
	n.adopted = false
	return adopted
}

// Changed returns the epoch that the latest change began. Later ones have the same roster.
func (n *Node) Changed() int { return n.latest.Next.Epoch }

// Frozen reports whether a ballot is under way, during which nothing is confirmed.
func (n *Node) Frozen() bool { return n.promised != 0 }

// Confirm returns the frame before which this member's log will not change while it is one.
func (n *Node) Confirm() int {
	if !n.Frozen() {
		n.confirmed = max(n.confirmed, n.cfg.Log.Complete())
	}
	return n.confirmed
}

// HasQuorum reports whether enough voters are in touch to decide anything.
func (n *Node) HasQuorum() bool {
	var present protocol.Members
	for _, m := range n.Roster.Members {
		if n.inTouch(m.Peer) {
			present = present.With(m.ID)
		}
	}
	return isMajority(present, n.pending.voters(&n.view))
}

// Busy reports whether Tick has anything to do besides watching for silent members and lapsed seats.
func (n *Node) Busy() bool { return n.Frozen() || len(n.goodbyes) > 0 || !n.pending.isEmpty() }

// Apply takes an application whose claim its feeder has checked. Unless it is a withdrawal, its incarnation must
// not be in the roster.
func (n *Node) Apply(a *protocol.Application, now time.Duration) protocol.Outcome {
	n.now = now
	outcome := n.pending.apply(&n.view, a)
	n.pending.noteWithdrawals(&n.view)
	return outcome
}

// Kick asks for the holder of a seat to be removed and banned.
func (n *Node) Kick(seat int) { n.pending.kicked.Add(protocol.Seat(seat)) }

// Offer asks for kept seats to be opened to any newcomer.
func (n *Node) Offer(seats protocol.Seats) { n.pending.offered.Add(seats) }

// Lapse says which kept seats have been waited for long enough, although the match has stood still.
func (n *Node) Lapse(seats protocol.Seats) { n.pending.overdue = seats }

// Resize takes a member's request for other seats.
func (n *Node) Resize(from protocol.PeerID, r *protocol.Resize, now time.Duration) {
	n.pending.resize(from, r, now)
}

// HasKickedTheSilent reports whether this member has kicked every other that is out of touch. It then has
// no reason to wait for them.
func (n *Node) HasKickedTheSilent() bool {
	isAwaited := func(m protocol.Member) bool {
		return !n.inTouch(m.Peer) && !n.Gone(m.Peer) && !n.pending.kicked.Overlaps(m.Seats)
	}
	return !n.pending.kicked.IsEmpty() && !slices.ContainsFunc(n.Roster.Members, isAwaited)
}

// SetPolicy asks for another join policy. A ballot that is under way may be about to change it too.
func (n *Node) SetPolicy(policy protocol.JoinPolicy) {
	n.pending.policy = policy
	n.pending.setsPolicy = policy != n.Roster.Policy || n.Frozen()
}

// ContinueAlone makes this peer the only member of a new match, which keeps everybody else's seats.
func (n *Node) ContinueAlone(match uint64) {
	d := newDraft(&n.Roster)
	d.Next.Match = match
	d.Next.Origin = max(d.Next.Origin, protocol.Continued)
	for _, m := range n.Roster.Members {
		move := protocol.Split
		if n.pending.kicked.Overlaps(m.Seats) {
			move = protocol.Kick
		} else if n.Gone(m.Peer) || !n.Started {
			move = protocol.Leave
		}
		if !m.Is(n.self) {
			d.remove(m, n.cfg.Log.Horizon(m.Seats), move)
		}
	}
	n.pending.applicants = nil
	n.adopt(&d.Change, d.Next.Epoch)
}

// Goodbye returns this peer's last word to a member that holds its streams up to the frame. It must
// take no further part in ballots.
func (n *Node) Goodbye(holds int) *protocol.Ballot {
	goodbye := &protocol.Ballot{Step: protocol.Goodbye, Number: n.promised, Vote: n.vote}
	for seat := range n.self.Seats.All {
		goodbye.Tails = append(goodbye.Tails, n.cfg.Log.Segment(protocol.Seat(seat), holds, n.horizon()))
	}
	return n.stamp(goodbye)
}

// Poke finds out whether a member knows a later roster, or needs this one.
func (n *Node) Poke(peer protocol.PeerID) { n.send(peer, &protocol.Ballot{Step: protocol.Poke}) }

// Inform sends the latest decision to a peer whose message shows that it lags, and reports whether it did.
func (n *Node) Inform(peer protocol.PeerID, m *protocol.Ballot) bool {
	if m.Match != n.Roster.Match || m.Epoch >= n.Roster.Epoch || m.Step == protocol.Decided {
		return false
	}
	n.Announce(peer)
	return true
}

// Announce sends the latest decision to a peer. It holds the lineage, so a stranger is sent nothing.
func (n *Node) Announce(peer protocol.PeerID) {
	if !n.Roster.Knows(peer) {
		return
	}
	n.send(peer, &protocol.Ballot{Step: protocol.Decided, Vote: protocol.Vote{Change: n.latest}})
}

func (n *Node) stamp(m *protocol.Ballot) *protocol.Ballot {
	m.Stamp = n.Roster.Stamp
	m.Incarnation = n.self.Incarnation
	return m
}

func (n *Node) send(to protocol.PeerID, m *protocol.Ballot) {
	if to == n.self.Peer {
		n.Receive(to, n.stamp(m), n.now)
	} else {
		n.cfg.Post.Send(to, n.stamp(m))
	}
}

// adopt moves to a later epoch, by a change if the roster differs.
func (n *Node) adopt(change *protocol.Change, epoch int) bool {
	if change != nil && change.Next.Epoch > n.Roster.Epoch {
		if self := protocol.Find(change.Next.Members, n.self.Is); self != nil {
			// Every change needs the promise of each member that stays, so this one has missed none.
			isNext := change.Next.Epoch == n.Roster.Epoch+1 && self.Seats.IsEmpty() == n.self.Seats.IsEmpty()
			if !isNext || !apply(change, n.cfg.Log, n.confirmed) {
				return false
			}
			n.self = *self
		}
		n.Roster = change.Next
		n.latest = change
		n.pending.kicked.Remove(vacated(change))
	}
	n.Roster.Epoch = epoch
	n.promised, n.vote = 0, protocol.Vote{}
	n.highest, n.proposal = 0, nil
	n.goodbyes = slices.DeleteFunc(n.goodbyes, func(g goodbye) bool { return !slices.ContainsFunc(n.Roster.Members, g.member.Is) })
	for i := range n.goodbyes {
		n.goodbyes[i].vote = protocol.Vote{}
	}
	n.levelLeavers()
	n.pending.noteWithdrawals(&n.view)
	n.pending.settle(&n.Roster)
	n.adopted = true
	return true
}

// Receive takes a message from any peer.
func (n *Node) Receive(from protocol.PeerID, m *protocol.Ballot, now time.Duration) protocol.Drop {
	n.now = now
	if m.Match != n.Roster.Match || !n.IsMember() {
		return protocol.Stale
	}
	if m.Step == protocol.Decided {
		return n.onDecided(from, m)
	}
	sender := n.Roster.Member(from)
	if sender != nil && sender.Incarnation != m.Incarnation {
		sender = nil
	}
	switch {
	case m.Epoch > n.Roster.Epoch:
		n.Poke(from)
		return protocol.Stale
	case m.Step == protocol.Goodbye:
		return n.onGoodbye(from, sender, m)
	case n.Inform(from, m):
		return protocol.Stale
	case sender == nil:
		return protocol.Stranger
	}
	n.highest = max(n.highest, m.Number, m.Vote.Number)
	switch m.Step {
	case protocol.Prepare:
		return n.onPrepare(from, m)
	case protocol.Offer:
		return n.onOffer(from, m)
	case protocol.Promise, protocol.Accepted, protocol.Outbid:
		return n.onAnswer(sender.ID, m)
	}
	return protocol.Kept
}

func (n *Node) onDecided(from protocol.PeerID, m *protocol.Ballot) protocol.Drop {
	change := m.Vote.Change
	switch {
	case m.Epoch <= n.Roster.Epoch:
		return protocol.Stale
	case change == nil || change.Next.Match != m.Match || change.Next.Epoch > m.Epoch:
		return protocol.Malformed
	case !change.Next.Valid(n.cfg.Log.Every()):
		return protocol.Malformed
	case !n.believes(from, &change.Next):
		return protocol.Stranger
	}
	if !n.adopt(change, m.Epoch) {
		return protocol.Malformed
	}
	return protocol.Kept
}

// believes reports whether a peer may tell this member of a later roster. Any member may. So may a peer
// that has joined since, if it knows the lineage and this member is waiting for news: for the decision
// that admitted it, or for word of its own suspension.
func (n *Node) believes(from protocol.PeerID, next *protocol.Roster) bool {
	if next.Lineage != n.Roster.Lineage {
		return false
	}
	return n.Roster.Member(from) != nil || next.Member(from) != nil && (n.Frozen() || !n.HasQuorum())
}

// onGoodbye takes the sender out of the count. Its vote stands in for its answer to every later ballot.
func (n *Node) onGoodbye(from protocol.PeerID, sender *protocol.Member, m *protocol.Ballot) protocol.Drop {
	if sender != nil && !n.Gone(from) {
		// The sender may have left before it heard of a change to its seats.
		tails := slices.DeleteFunc(slices.Clone(m.Tails), func(t protocol.Segment) bool { return !t.Seats.Within(sender.Seats) })
		if len(tails) == 0 && !sender.Seats.IsEmpty() || !n.mergeTails(tails) {
			return protocol.Malformed
		}
		g := goodbye{member: *sender}
		if len(tails) > 0 {
			g.horizon = tails[0].To
		}
		if m.Epoch == n.Roster.Epoch {
			g.vote = m.Vote
			n.highest = max(n.highest, m.Number, m.Vote.Number)
		}
		n.goodbyes = append(n.goodbyes, g)
		n.levelLeavers()
	}
	n.send(from, &protocol.Ballot{Step: protocol.Farewell})
	return protocol.Kept
}

// levelLeavers completes any stream that was given to a member too late for it to write, so that the
// cut of its others loses none of its goodbye.
func (n *Node) levelLeavers() {
	for _, g := range n.goodbyes {
		if m := n.Roster.Member(g.member.Peer); n.IsMember() {
			n.cfg.Log.RaiseHorizon(m.Added, g.horizon)
		}
	}
}

func (n *Node) mergeTails(tails []protocol.Segment) bool {
	for _, t := range tails {
		limit := n.horizon() + protocol.MaxLead
		if t.Seats.Overlaps(n.self.Seats) {
			limit = n.horizon()
		}
		if t.To > limit && !t.Seats.IsEmpty() {
			return false
		}
	}
	return n.cfg.Log.Merge(stream.FromOwner, tails...)
}

// promise freezes this member under the ballot, unless it has promised a higher one.
func (n *Node) promise(to protocol.PeerID, number protocol.BallotNumber) bool {
	if number < n.promised || number == 0 {
		n.send(to, &protocol.Ballot{Step: protocol.Outbid, Number: n.promised})
		return false
	}
	if number > n.promised {
		n.promised = number
		n.pokeAt = n.now + 2*n.retry()
		n.stepInAt = n.now + 2*n.patience() + n.randomWait()
	}
	return true
}

func (n *Node) onPrepare(from protocol.PeerID, m *protocol.Ballot) protocol.Drop {
	log := n.cfg.Log
	answer := &protocol.Ballot{Step: protocol.Promise, Number: m.Number, Horizon: n.horizon(), Complete: log.Complete(), Vote: n.vote}
	for _, l := range m.Leavers {
		member := n.Roster.Member(l.Peer)
		if member == nil {
			return protocol.Malformed
		}
		answer.Objects = answer.Objects || l.Suspected && n.inTouch(l.Peer)
		answer.Tails = append(answer.Tails, log.Segment(member.Seats, l.Held, log.Horizon(member.Seats)))
	}
	// The proposer may have missed a goodbye, and its sender's promise would never come.
	for _, g := range n.goodbyes {
		answer.Leavers = append(answer.Leavers, protocol.Leaver{Peer: g.member.Peer, Move: protocol.Leave})
	}
	if n.promise(from, m.Number) {
		n.send(from, answer)
	}
	return protocol.Kept
}

func (n *Node) onOffer(from protocol.PeerID, m *protocol.Ballot) protocol.Drop {
	next := protocol.Stamp{Match: m.Match, Epoch: m.Epoch + 1}
	if c := m.Vote.Change; c != nil && (c.Next.Stamp != next || !c.Next.Valid(n.cfg.Log.Every())) {
		return protocol.Malformed
	}
	if n.promise(from, m.Vote.Number) {
		n.vote = m.Vote
		n.send(from, &protocol.Ballot{Step: protocol.Accepted, Number: m.Vote.Number})
	}
	return protocol.Kept
}

// retry returns the time between sendings of a step.
func (n *Node) retry() time.Duration {
	return min(n.cfg.Links.RoundTrip()/2+protocol.ShortestRetry, protocol.LongestRetry)
}

func (n *Node) patience() time.Duration { return 2*n.cfg.Links.RoundTrip() + protocol.BallotPatience }

// randomWait keeps two members that both want to propose from outbidding each other for ever.
func (n *Node) randomWait() time.Duration {
	return time.Duration(n.random.Uint64() % uint64(n.patience()))
}

// Tick opens, repeats and gives up ballots.
func (n *Node) Tick(now time.Duration) {
	n.now = now
	n.pending.expire(now)
	if p := n.proposal; p != nil && p.fits(n.pending.voters(&n.view), n.pending.leavers(&n.view)) {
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
	if n.shouldOpen() && n.HasQuorum() {
		n.highest = n.highest.Next(n.self.Peer)
		n.proposal = &proposal{number: n.highest, leavers: n.pending.leavers(&n.view), voters: n.pending.voters(&n.view), openedAt: now}
		n.broadcast()
	}
}

func (n *Node) shouldOpen() bool {
	isProposer := n.Proposer() == n.self.Peer
	switch {
	case n.proposal != nil:
		return true // Its leavers or voters have changed.
	case n.now < n.restUntil:
		return false
	case n.Frozen():
		return n.now >= n.stepInAt || isProposer && !n.inTouch(n.promised.Proposer())
	}
	// A proposer that has missed a goodbye would wait for its sender.
	isAwaited := func(g goodbye) bool { return n.cfg.Links.Suspects(g.member.Peer) && n.cfg.Links.Awaits(g.member.Peer) }
	return isProposer && n.pending.wantsChange(&n.view) || n.now >= n.stepInAt && slices.ContainsFunc(n.goodbyes, isAwaited)
}

// broadcast sends the current step to every voter that has not yet agreed to it.
func (n *Node) broadcast() {
	p := n.proposal
	p.sentAt = n.now
	message := p.message()
	for _, m := range n.Roster.Members {
		// This member's own answer comes at once, and may have ended the ballot.
		if n.proposal == p && p.awaits(m.ID, message.Step) {
			n.send(m.Peer, message)
		}
	}
}

func (n *Node) onAnswer(sender protocol.MemberID, m *protocol.Ballot) protocol.Drop {
	p := n.proposal
	switch {
	case p == nil || m.Number < p.number:
		return protocol.Stale
	case m.Number > p.number:
		n.proposal = nil
		n.restUntil = n.now + n.randomWait()
		n.stepInAt = n.now + n.patience() + n.randomWait()
		return protocol.Kept
	case m.Step == protocol.Accepted:
		p.accepted = p.accepted.With(sender)
	case m.Step == protocol.Promise && p.offer == nil:
		fits := func(t protocol.Segment, l protocol.Leaver) bool { return t.Seats == n.Roster.Member(l.Peer).Seats }
		if !slices.EqualFunc(m.Tails, p.leavers, fits) || !n.mergeTails(m.Tails) || m.Horizon > n.horizon()+protocol.MaxLead {
			return protocol.Malformed
		}
		n.pending.noteLeavers(&n.Roster, m.Leavers)
		p.promises[sender] = m
		p.promised = p.promised.With(sender)
	}
	n.advance()
	return protocol.Kept
}

func (n *Node) advance() {
	p := n.proposal
	if p.offer != nil && isMajority(p.accepted, p.voters) {
		n.decide(p.offer.Change)
		return
	}
	isNew := false
	if p.offer == nil && isMajority(p.promised, p.voters) {
		p.offer = n.choose(p)
		isNew = p.offer != nil
	}
	if isNew || n.now-p.sentAt >= n.retry() {
		n.broadcast()
	}
}

// choose returns what to offer once a majority has promised, or nil to wait for more promises.
func (n *Node) choose(p *proposal) *protocol.Vote {
	prior := p.priorVote(&n.view)
	stayers, unanimous := p.stayers(&n.Roster)
	switch {
	case prior.Number != 0:
		return &protocol.Vote{Number: p.number, Change: prior.Change}
	case unanimous:
		change := p.compose(&n.view, &n.pending, stayers)
		// No applicant could be seated after all. Each ballot freezes the members, so the next must wait.
		if change == nil {
			n.pending.restUntil = n.now + n.patience()
		}
		return &protocol.Vote{Number: p.number, Change: change}
	case n.now-p.openedAt > n.patience():
		// An unchanged roster cuts nothing, so a majority is enough to end the freeze.
		n.restUntil = n.now + n.patience()/2
		return &protocol.Vote{Number: p.number}
	}
	return nil
}

func (n *Node) decide(change *protocol.Change) {
	next := protocol.Stamp{Match: n.Roster.Match, Epoch: n.Roster.Epoch + 1}
	news := &protocol.Ballot{Step: protocol.Decided, Stamp: next, Vote: protocol.Vote{Change: cmp.Or(change, n.latest)}}
	for _, m := range n.Roster.Members {
		if m != n.self {
			n.cfg.Post.Send(m.Peer, news)
		}
	}
	if !n.adopt(change, next.Epoch) {
		n.proposal = nil
	}
}
