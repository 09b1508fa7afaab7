package lockstep

import (
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/exchange"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
)

// leaving is a peer that takes no more part in the match, but repeats its goodbye until it has been heard.
type leaving struct {
	member  *member          // nil if it was not one
	unaware []*exchange.Link // the members that have not acknowledged a member's goodbye
	// withdrawal is for a player on its way in, so that no seat is given to it or kept for it.
	withdrawal *protocol.JoinRequest
	isAwaited  bool // it had a feeder, and no member has acknowledged the withdrawal

	since, sayAt time.Duration
	done         bool
	asked        bool // by the game, rather than by a failure
}

func (p *peer) becomeLeaving() {
	l := &leaving{member: p.member(), since: p.time.Up, sayAt: p.time.Up}
	if m := l.member; m != nil {
		m.Leave()
		l.unaware = slices.Clone(m.Exchange.Links)
	} else {
		p.reportLost(p.scheduler.Cut(p.candidate.CutIn(nil)))
		l.withdrawal = p.candidate.Withdrawal()
		l.isAwaited = p.download.Feeder() != 0
		l.done = l.withdrawal == nil
	}
	p.reportLost(p.scheduler.Abandon())
	p.replica.Flush()
	p.download.Close()
	p.state = l
	l.tick(p)
}

func (l *leaving) update(*peer) error { return nil }

func (l *leaving) receive(p *peer, from PeerID, message wire.Message) protocol.Drop {
	switch message := message.(type) {
	case protocol.JoinReply:
		l.isAwaited = l.isAwaited && message.Outcome != protocol.Withdrawn
		return protocol.Kept
	case protocol.Receipt, protocol.Dismissal:
		if l.member != nil {
			return l.member.receiveFromReader(p, from, message)
		}
	case protocol.Ballot:
		if l.member != nil && message.Match == l.member.Roster.Match {
			l.onBallot(p, from, &message)
			return protocol.Kept
		}
	}
	return protocol.Stale
}

func (l *leaving) onBallot(p *peer, from PeerID, b *protocol.Ballot) {
	l.member.Inform(from, b)
	if b.Step == protocol.Goodbye {
		p.post.Send(from, &protocol.Ballot{Step: protocol.Farewell, Stamp: b.Stamp})
	}
	if b.Step == protocol.Goodbye || b.Step == protocol.Farewell {
		l.unaware = slices.DeleteFunc(l.unaware, func(link *exchange.Link) bool { return link.Peer == from })
	}
}

func (l *leaving) tick(p *peer) {
	if l.done {
		return
	}
	if p.time.Up >= l.sayAt {
		l.sayAt = p.time.Up + protocol.GoodbyeEvery
		l.say(p)
	}
	waited := p.time.Up - l.since
	// A peer that may be out of reach gets a few tries, and is not waited for.
	isEarly := waited < 4*protocol.GoodbyeEvery
	m := l.member
	if m == nil {
		// One that has failed says it once, since it has been refused or is out of reach.
		l.done = p.err != nil || !isEarly && !l.isAwaited || waited > protocol.LongestGoodbye
		return
	}
	m.feed(p, false)
	isAwaited := func(link *exchange.Link) bool {
		wasInTouch := link.Silence(p.time.Now)-waited < protocol.SuspectAfter
		return !m.Gone(link.Peer) && (wasInTouch || isEarly)
	}
	isHeard := !slices.ContainsFunc(l.unaware, isAwaited) && m.uploads.IsFlushed(m.source(p))
	l.done = isHeard || waited > protocol.LongestGoodbye
	if l.done {
		m.uploads.DismissAll(protocol.TryAnother)
	}
}

func (l *leaving) say(p *peer) {
	if l.member != nil {
		l.member.SayGoodbye(l.unaware)
		return
	}
	for other := range p.room.Peers {
		p.post.Send(other, l.withdrawal)
	}
}
