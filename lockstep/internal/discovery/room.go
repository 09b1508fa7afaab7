// Package discovery finds the match in a room, and decides which of two matches there must yield.
package discovery

import (
	"fmt"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// Self is what a peer tells its neighbours of itself.
type Self struct {
	Role        protocol.Role
	Incarnation int
	// Lineage is that of the last match of which it was a member, or 0.
	Lineage uint64
	Resumes bool // it could make the match, from a file or as a guest that has lost it

	// These are for a member.
	Roster *protocol.Roster
	Side   protocol.Side // without its Kinship
	Load   protocol.Load
	// WasGuest reports whether a peer has played in its match as a guest. It is nil if that has none.
	WasGuest func(protocol.PeerID) bool
	// WasAway says that it has lately been asleep or offline, so that others may have gone on without it.
	WasAway bool
}

func (s *Self) wasGuest(peer protocol.PeerID) bool { return s.WasGuest != nil && s.WasGuest(peer) }

// hasSeated reports whether a peer has had a seat in this member's match.
func (s *Self) hasSeated(peer protocol.PeerID) bool { return s.Roster.Knows(peer) || s.wasGuest(peer) }

// A Room is one peer's knowledge of its neighbours. Its times are uptimes.
type Room struct {
	post       *protocol.Post
	identity   protocol.Identity
	floats     protocol.Floats
	neighbours []*neighbour
	// A member that has invited another side stays where it is until then, so that two sides never swap.
	staysUntil time.Duration
	doubts     doubts

	// Members and Shape are those of this peer's match, if that has guests, by its feeder's word.
	Members []protocol.PeerID
	Shape   protocol.Shape
}

// NewRoom returns a room with no neighbours.
func NewRoom(post *protocol.Post, identity protocol.Identity, floats protocol.Floats) *Room {
	return &Room{post: post, identity: identity, floats: floats}
}

func (r *Room) find(peer protocol.PeerID) *neighbour {
	if i := slices.IndexFunc(r.neighbours, func(n *neighbour) bool { return n.peer == peer }); i >= 0 {
		return r.neighbours[i]
	}
	return nil
}

// meet returns nil if there is no room for another neighbour.
func (r *Room) meet(peer protocol.PeerID, now time.Duration) *neighbour {
	n := r.find(peer)
	if n == nil && len(r.neighbours) == protocol.MaxNeighbours {
		r.neighbours = slices.DeleteFunc(r.neighbours, func(n *neighbour) bool { return n.hasLeft })
	}
	if n == nil && len(r.neighbours) < protocol.MaxNeighbours {
		n = &neighbour{peer: peer, idleAt: now}
		r.neighbours = append(r.neighbours, n)
	}
	if n != nil {
		n.heardAt = now
	}
	return n
}

// Connect says that a peer is in the room.
func (r *Room) Connect(peer protocol.PeerID, now time.Duration) {
	if n := r.meet(peer, now); n != nil {
		n.connected = true
		n.hasLeft = false
	}
}

// Disconnect says that a peer has left it.
func (r *Room) Disconnect(peer protocol.PeerID) {
	if n := r.find(peer); n != nil {
		*n = neighbour{peer: peer, hasLeft: true, heardAt: n.heardAt}
	}
}

// Forget drops the neighbours that came by their own datagrams and have fallen silent, apart from the
// members of a roster, if one is given.
func (r *Room) Forget(members *protocol.Roster, now time.Duration) {
	r.neighbours = slices.DeleteFunc(r.neighbours, func(n *neighbour) bool {
		isLost := !n.connected && now-n.heardAt > protocol.NeighbourLife
		return isLost && !slices.Contains(r.Members, n.peer) && (members == nil || members.Member(n.peer) == nil)
	})
}

// Peers yields the neighbours that are not known to be spectators.
func (r *Room) Peers(yield func(protocol.PeerID) bool) {
	for _, n := range r.neighbours {
		if !n.isSpectator() && !n.hasLeft && !yield(n.peer) {
			return
		}
	}
}

// HasLeft reports whether the transport has said that the peer is gone.
func (r *Room) HasLeft(peer protocol.PeerID) bool {
	n := r.find(peer)
	return n == nil || n.hasLeft
}

// Allow reports whether a peer that is not a member may make one more request that needs a reply. So no
// stranger can fill this peer's uplink, or its time.
func (r *Room) Allow(peer protocol.PeerID, now time.Duration) bool {
	n := r.meet(peer, now)
	return n != nil && n.pay(now)
}

// FloatsDiffer reports whether a peer is known to compute with floats in another way than this one.
func (r *Room) FloatsDiffer(peer protocol.PeerID) bool {
	n := r.find(peer)
	return n != nil && n.probe != 0 && n.probe != r.floats.Probe
}

// Refuse reports whether this is the first time that the peer is turned away.
func (r *Room) Refuse(peer protocol.PeerID) bool {
	n := r.find(peer)
	if n == nil || n.refused {
		return false
	}
	n.refused = true
	return true
}

// Blame counts a failed feed against its feeder, so that the next search prefers another.
func (r *Room) Blame(feeder protocol.PeerID) {
	if n := r.find(feeder); n != nil {
		n.answer = nil
		n.failures++
	}
}

// sideFor returns this peer's side as a neighbour is to be told of it, or nil.
func (r *Room) sideFor(peer protocol.PeerID, self *Self) *protocol.Side {
	if self.Roster == nil {
		return nil
	}
	side := self.Side
	side.Kinship = protocol.Kinship(self.Lineage, r.post.Self, peer)
	return &side
}

// isKin reports whether the peer that gave this account has been a member of this peer's own match.
func (r *Room) isKin(peer protocol.PeerID, side *protocol.Side, self *Self) bool {
	if self.Roster == nil && slices.Contains(r.Members, peer) {
		return true // A guest has no lineage to go by.
	}
	return self.Lineage != 0 && side.Kinship == protocol.Kinship(self.Lineage, peer, r.post.Self)
}

func (r *Room) greet(n *neighbour, self *Self, every, now time.Duration) {
	if now < n.greetAt {
		return
	}
	n.greetAt = now + every
	r.post.Send(n.peer, &protocol.Hello{
		Identity: r.identity, Floats: r.floats, SentAt: uint32(now.Milliseconds()),
		Incarnation: self.Incarnation, Side: r.sideFor(n.peer, self),
	})
}

// compare returns why this peer cannot play with another, or nil.
func (r *Room) compare(peer protocol.PeerID, identity *protocol.Identity, floats protocol.Floats) error {
	where := fmt.Sprintf("at peer %d", peer)
	if err := r.identity.Compare(identity, where); err != nil {
		return err
	}
	const inexact = "%w: exact floats are required %s, and the build %s is not exact; make it with \"instep go build\""
	switch {
	case r.floats.NeedsExact && !floats.Exact:
		return fmt.Errorf(inexact, protocol.ErrMismatch, "here", where)
	case floats.NeedsExact && !r.floats.Exact:
		return fmt.Errorf(inexact, protocol.ErrMismatch, where, "here")
	}
	return nil
}

// OnHello answers a hello, and returns why its sender cannot play with this peer, if it cannot.
func (r *Room) OnHello(from protocol.PeerID, h *protocol.Hello, self *Self, now time.Duration) error {
	if n := r.meet(from, now); n != nil {
		n.probe = h.Floats.Probe
		if h.Side != nil {
			n.namedAt = max(now, 1)
		}
	}
	a := protocol.Answer{SentAt: h.SentAt, Role: self.Role, Floats: r.floats, Resumes: self.Resumes}
	if self.Role != protocol.Seeking && self.Role != protocol.Waiting {
		a.Members = r.Members
	}
	mismatch := r.compare(from, &h.Identity, h.Floats)
	switch {
	case mismatch != nil:
		a.Mismatch = &r.identity
	case self.Roster != nil:
		a.Side = r.sideFor(from, self)
		a.Load = self.Load
		if departure := self.Roster.Departure(from, h.Incarnation); departure != nil {
			a.Cut = &departure.Cut
		}
		if r.decideToInvite(from, h.Side, self, now) {
			a.Invites = h.Side.Match
		}
		// A stranger must not be able to keep this member from yielding to another side.
		if a.Invites != 0 && (!self.Side.Started || r.isKin(from, h.Side, self)) {
			r.staysUntil = now + protocol.InvitationLife
		}
	}
	r.post.Send(from, &a)
	return mismatch
}

// decideToInvite reports whether a neighbour's side must yield to this member's, and can do so now. A member
// that ranks its own side higher is in no standoff.
func (r *Room) decideToInvite(peer protocol.PeerID, other *protocol.Side, self *Self, now time.Duration) bool {
	if other == nil || other.Match == self.Side.Match {
		return false
	}
	isBetter, n := outranks(&self.Side, other, r.identity.FrameRate), r.find(peer)
	if n != nil && isBetter {
		n.standoffAt = 0
	}
	return !self.Side.Idle && self.Load.CanFeed && (isBetter || n != nil && n.isInStandoff(now))
}

// OnOtherVersion takes a datagram of another version of the protocol, and returns the mismatch.
func (r *Room) OnOtherVersion(from protocol.PeerID, v protocol.OtherVersion, now time.Duration) error {
	if !v.IsReply {
		r.post.SendVersion(from)
	}
	mismatch := fmt.Errorf("%w: Instep's protocol is version %d here and %d at peer %d; use the same release of the game",
		protocol.ErrMismatch, protocol.Version, v.Version, from)
	if n := r.meet(from, now); n != nil {
		n.mismatch = mismatch
		n.answer = &protocol.Answer{}
		n.askedAt = now
	}
	return mismatch
}

// OnAnswer keeps an answer to a recent hello.
func (r *Room) OnAnswer(from protocol.PeerID, a *protocol.Answer, now time.Duration) protocol.Drop {
	n := r.find(from)
	rtt := time.Duration(uint32(now.Milliseconds())-a.SentAt) * time.Millisecond
	switch {
	case n == nil:
		return protocol.Stranger
	case rtt > 2*protocol.AnswerLife || n.answer != nil && now-rtt < n.askedAt:
		return protocol.Stale
	}
	// A standoff counts only while the two sides hear each other.
	if now-n.askedAt > protocol.LongestStandoff {
		n.standoffAt = 0
	}
	n.answer = a
	n.askedAt = now - rtt
	n.rtt = rtt
	n.heardAt = now
	n.probe = a.Floats.Probe
	n.mismatch = nil
	if a.Role == protocol.Seeking || a.Role == protocol.Waiting {
		n.idleAt = now
	}
	if a.Role == protocol.Seeking || a.Role.IsSpectator() {
		r.doubts.settle(from)
	}
	if a.Mismatch != nil {
		n.mismatch = r.compare(from, a.Mismatch, a.Floats)
		a.Side = nil
	}
	for _, member := range a.Members {
		if named := r.find(member); named != nil {
			named.namedAt = max(now, 1)
		}
	}
	return protocol.Kept
}

// A Feeder is a member from which to enter a match.
type Feeder struct {
	Peer protocol.PeerID
	RTT  time.Duration
	Side protocol.Side
}

func (n *neighbour) feeder() *Feeder { return &Feeder{n.peer, n.rtt, *n.answer.Side} }

// Yields returns the feeder to whose match this member must move, now that the peer has answered, or nil.
func (r *Room) Yields(peer protocol.PeerID, self *Self, now time.Duration) *Feeder {
	n := r.find(peer)
	own, other := &self.Side, n.answer.Side
	if other == nil || other.Match == own.Match || self.Roster.Bans(peer) {
		// If a banned peer's side is the better, the two stay apart, as the host that kicked it has asked.
		n.standoffAt = 0
		return nil
	}
	if n.answer.Invites != own.Match || !r.heeds(n, self, now) {
		n.noteStandoff(now)
		return nil
	}
	// Each side's account is a little old, so both may invite. The one with the lower id then stays.
	if now < r.staysUntil && own.Match < other.Match {
		return nil
	}
	n.standoffAt = 0
	r.doubts.add(peer, true, now)
	return n.feeder()
}

// heeds reports whether a neighbour's invitation is to be believed. Anybody can claim to have a better
// match, so one that has started listens only to those who have had a seat in it.
func (r *Room) heeds(n *neighbour, self *Self, now time.Duration) bool {
	own, isAlone := &self.Side, len(self.Roster.Members) == 1
	switch {
	case own.Shape == protocol.Dedicated:
		return false
	case !own.Started || r.isKin(n.peer, n.answer.Side, self):
		return true
	case (own.Idle || self.WasAway || !isIntact(own)) && self.wasGuest(n.peer):
		// Guests may have made the match again without these members, or these may be such guests.
		return true
	case own.Provisional || own.Origin == protocol.Rebuilt:
		// The room's real match may have been out of reach when this one was made.
		return isAlone || r.doubts.has(n.peer) || self.Roster.Knows(n.peer) || r.doubts.isOpen(self.hasSeated, now)
	}
	// Newcomers may have made a match while this peer slept.
	return isAlone && own.Idle
}

// Watch is a member's lookout for another match in the room. It greets the neighbours that are neither
// members nor busy, and while its side is idle the members too.
func (r *Room) Watch(self *Self, isBusy func(protocol.PeerID) bool, now time.Duration) {
	if self.Side.Idle {
		for _, m := range self.Roster.Members {
			if m.Peer == r.post.Self {
				continue
			}
			if n := r.meet(m.Peer, now); n != nil {
				r.greet(n, self, protocol.GreetWhileIdle, now)
			}
		}
	}
	for _, n := range r.neighbours {
		if r.isOutsider(n, self.Roster) && !isBusy(n.peer) {
			r.greet(n, self, protocol.GreetOutsiders, now)
		}
	}
}

// HasOutsiders reports whether any neighbour could be in another match than the roster's.
func (r *Room) HasOutsiders(members *protocol.Roster) bool {
	return slices.ContainsFunc(r.neighbours, func(n *neighbour) bool { return r.isOutsider(n, members) })
}

func (r *Room) isOutsider(n *neighbour, members *protocol.Roster) bool {
	return n.mismatch == nil && !n.isSpectator() && members.Member(n.peer) == nil
}

// HasLooked reports whether a member that woke at some time has found that no match went on without it.
// Packets that waited while it slept prove nothing, so only answers to new hellos count.
func (r *Room) HasLooked(members *protocol.Roster, wokeAt, now time.Duration) bool {
	answered := func(n *neighbour) bool {
		return n != nil && n.answer != nil && n.askedAt >= wokeAt.Truncate(time.Millisecond)
	}
	for _, m := range members.Members {
		if m.Peer == r.post.Self {
			continue
		}
		n := r.find(m.Peer)
		if !answered(n) || n.answer.Side == nil || n.answer.Side.Match != members.Match || n.answer.Cut != nil {
			return false
		}
	}
	isUnheard := func(n *neighbour) bool { return r.isOutsider(n, members) && !answered(n) }
	return now-wokeAt > protocol.DesertedWait || !slices.ContainsFunc(r.neighbours, isUnheard)
}
