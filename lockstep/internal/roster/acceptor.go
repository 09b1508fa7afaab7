package roster

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/exchange"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

// Receive takes a message from any peer.
func (n *Node) Receive(from exchange.Peer, m *Message, now time.Duration) exchange.Drop {
	n.now = now
	if m.Match != n.Roster.Match || !n.Seated() {
		return exchange.Stale
	}
	if m.Kind == Decided {
		return n.onDecided(m)
	}
	sender := n.Roster.Member(from)
	if sender != nil && sender.Tenure != m.Tenure {
		sender = nil
	}
	switch {
	case m.Epoch > n.Roster.Epoch:
		n.Poke(from)
		return exchange.Stale
	case m.Kind == Goodbye:
		return n.onGoodbye(from, sender, m)
	case n.Inform(from, m):
		return exchange.Stale
	case sender == nil:
		return exchange.Stranger
	}
	n.highest = max(n.highest, m.Ballot, m.Vote.Ballot)
	switch m.Kind {
	case Prepare:
		return n.onPrepare(from, m)
	case Offer:
		return n.onOffer(from, m)
	case Promise, Accepted, Outbid:
		return n.onAnswer(*sender, m)
	}
	return exchange.Kept
}

func (n *Node) onDecided(m *Message) exchange.Drop {
	switch change := m.Vote.Change; {
	case m.Epoch <= n.Roster.Epoch:
		return exchange.Stale
	case change == nil || change.Next.Match != m.Match || change.Next.Epoch > m.Epoch || !n.adopt(change, m.Epoch):
		return exchange.Malformed
	}
	return exchange.Kept
}

// onGoodbye takes the sender out of the count. Its vote stands in for its answer to every later ballot.
func (n *Node) onGoodbye(from exchange.Peer, sender *Member, m *Message) exchange.Drop {
	if sender != nil && !n.Gone(from) {
		if len(m.Tails) != 1 || m.Tails[0].Seats != sender.Seats || !n.mergeTails(m.Tails) {
			return exchange.Malformed
		}
		g := goodbye{member: *sender}
		if m.Epoch == n.Roster.Epoch {
			g.vote, n.highest = m.Vote, max(n.highest, m.Ballot, m.Vote.Ballot)
		}
		n.goodbyes = append(n.goodbyes, g)
	}
	n.send(from, &Message{Kind: Farewell})
	return exchange.Kept
}

func (n *Node) mergeTails(tails []stream.Segment) bool {
	for _, t := range tails {
		if t.Seats&n.self.Seats != 0 && t.To > n.log.Horizon(n.self.Seats) || t.To > n.log.Horizon(n.self.Seats)+stream.MaxLead {
			return false
		}
	}
	return n.log.Merge(stream.FromOwner, tails...)
}

// promise freezes this peer under the ballot, unless it has promised a higher one.
func (n *Node) promise(to exchange.Peer, ballot Ballot) bool {
	if ballot < n.promised || ballot == 0 {
		n.send(to, &Message{Kind: Outbid, Ballot: n.promised})
		return false
	}
	if ballot > n.promised {
		n.promised, n.pokeAt, n.stepInAt = ballot, n.now+2*n.retry(), n.now+n.patience()*2+n.randomWait()
	}
	return true
}

func (n *Node) onPrepare(from exchange.Peer, m *Message) exchange.Drop {
	answer := &Message{Kind: Promise, Ballot: m.Ballot, Horizon: n.log.Horizon(n.self.Seats), Complete: n.log.Complete(), Vote: n.vote}
	for _, l := range m.Leavers {
		member := n.Roster.Member(l.Peer)
		if member == nil {
			return exchange.Malformed
		}
		answer.Objects = answer.Objects || l.Suspected && n.inTouch(l.Peer)
		answer.Tails = append(answer.Tails, n.log.Segment(member.Seats, l.Held, n.log.Horizon(member.Seats)))
	}
	if n.promise(from, m.Ballot) {
		n.send(from, answer)
	}
	return exchange.Kept
}

func (n *Node) onOffer(from exchange.Peer, m *Message) exchange.Drop {
	if c := m.Vote.Change; c != nil && (c.Next.Stamp != exchange.Stamp{Match: m.Match, Epoch: m.Epoch + 1} || !c.Next.valid(n.log.Every())) {
		return exchange.Malformed
	}
	if n.promise(from, m.Vote.Ballot) {
		n.vote = m.Vote
		n.send(from, &Message{Kind: Accepted, Ballot: m.Vote.Ballot})
	}
	return exchange.Kept
}
