package roster

import (
	"cmp"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// A Candidate is a peer's standing with the roster from one incarnation to the next.
type Candidate struct {
	protocol.Application
	// Lineage is that of the last match of which it was a member, or 0.
	Lineage uint64

	secret [16]byte
	salt   uint64
	key    *protocol.Key   // nil until it has a match to apply to
	proof  *protocol.Proof // nil until it does apply
	// The last incarnation that was a member, and where its streams seemed to end.
	last struct {
		match            uint64
		incarnation, cut int
	}
}

// Identify says who the candidate is.
func (c *Candidate) Identify(peer protocol.PeerID, secret [16]byte) {
	c.Peer = peer
	c.secret = secret
}

// Aim prepares the application for a match with the salt, at a round trip's distance.
func (c *Candidate) Aim(salt uint64, rtt time.Duration) {
	c.RTT = protocol.ToMilliseconds(rtt)
	c.Ready = false
	if c.key == nil || salt != c.salt {
		c.salt = salt
		c.key = protocol.NewKey(c.secret, salt)
		c.Claim = c.key.Claim()
		c.proof = nil
	}
}

// Request returns the message that applies to a match.
func (c *Candidate) Request(match uint64) *protocol.JoinRequest {
	if c.proof == nil {
		c.proof = c.key.Prove(c.Peer)
	}
	return &protocol.JoinRequest{Match: match, Application: c.Application, Proof: c.proof}
}

// Withdrawal returns the message that gives up its seats, or nil if it has never asked for any.
func (c *Candidate) Withdrawal() *protocol.JoinRequest {
	if c.key == nil {
		return nil
	}
	r := c.Request(0)
	r.Application.Withdrawn = true
	return r
}

// Salt returns that of the match at which it is aimed.
func (c *Candidate) Salt() uint64 { return c.salt }

// NewMatchID never repeats, since a peer has a new incarnation whenever it returns to a match.
func (c *Candidate) NewMatchID(from uint64) uint64 {
	return protocol.Scramble(from ^ protocol.Scramble(uint64(c.Peer)<<32|uint64(c.Incarnation)))
}

// End says that the incarnation is no longer a member of the match, which has cut its streams at the frame.
func (c *Candidate) End(match uint64, cut int) {
	c.last.match = match
	c.last.incarnation = c.Incarnation
	c.last.cut = cut
	c.Incarnation++
}

// CutIn returns where each earlier incarnation's streams end in a roster's log. The sides of a split cut
// a stream differently, so that is not known until one of them admits this peer. A peer that leaves
// before then passes nil, for the last match that it knew.
func (c *Candidate) CutIn(r *protocol.Roster) func(incarnation int) int {
	r = cmp.Or(r, &protocol.Roster{Stamp: protocol.Stamp{Match: c.last.match}})
	return func(incarnation int) int {
		switch departure := r.Departure(c.Peer, incarnation); {
		case departure != nil:
			return departure.Cut
		case r.Match != c.last.match:
			return 0
		case incarnation == c.last.incarnation:
			return c.last.cut
		}
		return protocol.Never
	}
}
