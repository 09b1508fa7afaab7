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
	// parting is a guest's, with the peers to tell until one has acknowledged it.
	parting  *protocol.SeatRequest
	gateways []PeerID

	since, sayAt time.Duration
	done         bool
	asked        bool // by the game, rather than by a failure
}

func (p *peer) becomeLeaving() {
	l := &leaving{member: p.member(), since: p.time.Up, sayAt: p.time.Up}
	p.state = l
	if p.guest != nil {
		l.parting = p.guest.leave(p)
	}
	switch m := l.member; {
	case m != nil:
		m.Leave()
		m.uploads.EndLive(p.replica.Confirmed-p.cfg.FrameRate, m.source(p))
		l.unaware = slices.Clone(m.Exchange.Links)
	case p.guest != nil:
		l.isAwaited = p.download.Feeder() != 0
		l.gateways = p.room.Members
		if l.isAwaited {
			l.gateways = []PeerID{p.guest.Gateway()}
		}
		if p.guest.hasApplied {
			l.withdrawal = p.candidate.Withdrawal()
		}
	default:
		p.reportLost(p.scheduler.Cut(p.candidate.CutIn(nil)))
		l.withdrawal = p.candidate.Withdrawal()
		l.isAwaited = p.download.Feeder() != 0
		l.done = l.withdrawal == nil
	}
	p.reportLost(p.scheduler.Abandon())
	p.replica.Flush()
	p.download.Close()
	l.tick(p)
}

func (l *leaving) update(*peer) error { return nil }

func (l *leaving) receive(p *peer, from PeerID, message wire.Message) protocol.Drop {
	switch message := message.(type) {
	case protocol.JoinReply:
		if message.Outcome == protocol.Withdrawn && message.ToGuest == (l.parting != nil) {
			l.isAwaited = false
		}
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
	if m == nil && l.parting != nil {
		p.guest.sendUp(p)
		l.done = !isEarly && !l.isAwaited || waited > protocol.LongestGoodbye
		if l.done {
			p.reportLost(p.scheduler.Cut(p.guest.Cut(nil)))
		}
		return
	}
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
	if l.parting == nil {
		for other := range p.room.Peers {
			p.post.Send(other, l.withdrawal)
		}
		return
	}
	for _, gateway := range l.gateways {
		p.post.Send(gateway, l.parting)
	}
	for _, member := range p.room.Members {
		if l.withdrawal != nil {
			p.post.Send(member, l.withdrawal)
		}
	}
}
