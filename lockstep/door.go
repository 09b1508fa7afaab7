package lockstep

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

const (
	maxNeighbours = 128
	answerLife    = 1500 * time.Millisecond
)

// A hello asks a neighbour whether it has a match.
type hello struct {
	Identity    protocol.Identity
	SentAt      uint32 // the sender's uptime in milliseconds, for the answer to repeat
	Claim       protocol.Claim
	Incarnation int `wire:"range=0..1048575"` // its current or latest
}

// A role is what a neighbour is doing.
type role uint8

const (
	seeking  role = iota // a player with no match
	waiting              // a spectator with no match
	watching             // a spectator that is being fed
	entering             // a player that is being fed
	seated
)

type answer struct {
	SentAt   uint32
	Role     role               `wire:"range=0..4"`
	Mismatch *protocol.Identity // the answerer's, if it differs
	Match    *matchInfo
}

// matchInfo is a seated peer's account of its match.
type matchInfo struct {
	protocol.Stamp
	Lineage    uint64
	Generation int `wire:"varint"`
	Started    bool
	Size       uint8 // members
	Feeds      uint8 // this peer's load
	Spectators uint8 // that this peer feeds
	CanFeed    bool
	Keeps      bool // seats for the asker's claim
	Cut        *int `wire:"varint"` // where the asker's incarnation ended, if it did so in this match
}

// compare orders matches, best first: a started one, the larger side, and the older.
func (m *matchInfo) compare(other *matchInfo) int {
	if m.Match == other.Match {
		return 0
	}
	if m.Started != other.Started {
		if m.Started {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(other.Size, m.Size), cmp.Compare(m.Generation, other.Generation), cmp.Compare(m.Match, other.Match))
}

// A neighbour is any peer that this one may be able to reach.
type neighbour struct {
	peer      PeerID
	connected bool          // by the caller's word, rather than by its own datagrams
	idleAt    time.Duration // when it was met, or last said that it has no match
	heardAt   time.Duration
	greetAt   time.Duration

	answer   *answer
	askedAt  time.Duration // when the hello was sent that it answers
	rtt      time.Duration
	mismatch error
	refused  bool // the game has been told
	failures int  // as this peer's feeder

	joining  [2]reassembly
	reported int // the last frame of which it reported a desync
}

// A door is this peer's view of the room.
type door struct {
	neighbours []*neighbour
	match      uint64 // the last that this peer entered, or tried to
	started    bool   // that match is known to have

	searchedFrom time.Duration
	foundAt      time.Duration // when the search first saw a match, or 0
	deserted     time.Duration // since when nobody in the room has had one, or 0
}

func (d *door) find(peer PeerID) *neighbour {
	if i := slices.IndexFunc(d.neighbours, func(n *neighbour) bool { return n.peer == peer }); i >= 0 {
		return d.neighbours[i]
	}
	return nil
}

// meet returns nil if there is no room for another neighbour.
func (d *door) meet(peer PeerID, now time.Duration) *neighbour {
	n := d.find(peer)
	if n == nil && len(d.neighbours) < maxNeighbours {
		n = &neighbour{peer: peer, idleAt: now, reported: -1}
		d.neighbours = append(d.neighbours, n)
	}
	if n != nil {
		n.heardAt = now
	}
	return n
}

func (d *door) startSearch(now time.Duration) {
	d.searchedFrom, d.foundAt, d.deserted = now, 0, 0
	for _, n := range d.neighbours {
		n.greetAt = min(n.greetAt, now)
	}
}

// fresh returns the neighbour's answer if that still holds, or nil.
func (n *neighbour) fresh(now time.Duration) *answer {
	if n.answer == nil || now-n.askedAt > answerLife+n.rtt {
		return nil
	}
	return n.answer
}

// Connect says that a peer is in the room. A peer's own hello introduces it too.
func (e *Engine[S, I]) Connect(peer PeerID) {
	if peer == 0 || peer == e.cfg.Self {
		return
	}
	if n := e.door.meet(peer, e.uptime); n != nil {
		n.connected = true
	}
}

// Disconnect says that a peer has left the room. A seated one is still judged by its packets alone.
func (e *Engine[S, I]) Disconnect(peer PeerID) {
	e.door.neighbours = slices.DeleteFunc(e.door.neighbours, func(n *neighbour) bool { return n.peer == peer })
}

func (e *Engine[S, I]) greet(n *neighbour, every time.Duration) {
	if e.uptime < n.greetAt {
		return
	}
	n.greetAt = e.uptime + every
	incarnation := e.application.Incarnation
	e.sendControl(n.peer, &hello{e.sim.Identity, uint32(e.uptime.Milliseconds()), e.claim(), incarnation})
}

func (e *Engine[S, I]) onHello(from PeerID, h *hello) protocol.Drop {
	n := e.door.meet(from, e.uptime)
	if n == nil {
		return protocol.Overflow
	}
	a := answer{SentAt: h.SentAt, Role: e.role()}
	if err := e.sim.Identity.Compare(&h.Identity, atPeer(from)); err != nil {
		a.Mismatch = &e.sim.Identity
		e.refuse(n, err)
	} else if e.node != nil {
		a.Match = e.matchInfo()
		a.Match.Keeps = e.node.Roster.Keeps(h.Claim) != nil
		if departure := e.node.Roster.Departure(from, h.Incarnation); departure != nil {
			a.Match.Cut = &departure.Cut
			e.node.Announce(from)
		}
	}
	e.sendControl(from, &a)
	return protocol.Kept
}

func atPeer(peer PeerID) string { return fmt.Sprintf("at peer %d", peer) }

func (e *Engine[S, I]) role() role {
	switch fed := e.intake.feeder != 0; {
	case e.node != nil:
		return seated
	case fed && e.cfg.Spectate:
		return watching
	case fed:
		return entering
	case e.cfg.Spectate:
		return waiting
	}
	return seeking
}

func (e *Engine[S, I]) matchInfo() *matchInfo {
	r := &e.node.Roster
	load := len(e.feeds)
	// An old snapshot would make the newcomer run, and hear, all that has happened since.
	if e.intake.void || e.confirmed-e.sim.Head() > 2*e.cfg.FrameRate+protocol.MaxDelay {
		load += maxFeeds
	}
	return &matchInfo{
		Stamp: r.Stamp, Lineage: r.Lineage, Generation: r.Generation, Started: e.started(), Size: uint8(len(r.Members)),
		Feeds: uint8(load), Spectators: uint8(e.spectators()), CanFeed: e.canFeed(),
	}
}

func (e *Engine[S, I]) refuse(n *neighbour, reason error) {
	if !n.refused && e.node != nil && !e.sim.IsCrowded() {
		n.refused = true
		e.sim.Tell(Refused{Peer: n.peer, Reason: reason})
		e.cfg.Logger.Warn("refused a peer", "peer", n.peer, "reason", reason)
	}
}

func (e *Engine[S, I]) onOtherProtocol(from PeerID, version int) protocol.Drop {
	n := e.door.meet(from, e.uptime)
	if n == nil {
		return protocol.Overflow
	}
	n.mismatch = fmt.Errorf("%w: Instep's protocol is version %d here and %d %s; use the same release of the game",
		ErrMismatch, protocolVersion, version, atPeer(from))
	n.answer, n.askedAt = &answer{}, e.uptime
	e.refuse(n, n.mismatch)
	return protocol.Stranger
}

func (e *Engine[S, I]) onAnswer(from PeerID, a *answer) protocol.Drop {
	n := e.door.find(from)
	rtt := time.Duration(uint32(e.uptime.Milliseconds())-a.SentAt) * time.Millisecond
	switch {
	case n == nil:
		return protocol.Stranger
	case rtt > 2*answerLife || n.answer != nil && e.uptime-rtt < n.askedAt:
		return protocol.Stale
	}
	n.answer, n.askedAt, n.rtt, n.heardAt, n.mismatch = a, e.uptime-rtt, rtt, e.uptime, nil
	if a.Role == seeking || a.Role == waiting {
		n.idleAt = e.uptime
	}
	if a.Mismatch != nil {
		n.mismatch, a.Match = e.sim.Identity.Compare(a.Mismatch, atPeer(from)), nil
	}
	if e.node != nil && a.Match != nil {
		e.consider(n, a.Match)
	}
	return protocol.Kept
}

// consider takes another seated peer's account while this one is seated too.
func (e *Engine[S, I]) consider(n *neighbour, other *matchInfo) {
	own := e.matchInfo()
	if other.Match == own.Match {
		if other.Epoch > own.Epoch {
			e.node.Poke(n.peer)
		}
		return
	}
	// Two lobbies in a room become one, and the sides of a match that has split come together again.
	keepsSeat := other.Lineage == own.Lineage && other.Keeps
	better := other.compare(own) < 0 && (!own.Started || keepsSeat && own.Generation > 0)
	// A side that still lists a peer that has gone on alone has had no majority for as long as that one waited.
	stranded := !e.member.quorate && (e.route(n.peer) != 0 || e.uptime-e.member.quorateAt > patience-secessionStagger)
	if moves := better || stranded && keepsSeat; !moves || !other.CanFeed {
		return
	}
	cut := 0
	if other.Cut != nil {
		cut = *other.Cut
	}
	e.sayGoodbye(e.exchange.Links)
	e.stand(cut)
	e.door.match, e.door.started = other.Match, other.Started
	e.follow(n.peer, n.rtt)
}

func (e *Engine[S, I]) attendDoor() {
	const forgetAfter, whileLost, whileInDoubt = 10 * time.Second, 200 * time.Millisecond, time.Second
	d := &e.door
	d.neighbours = slices.DeleteFunc(d.neighbours, func(n *neighbour) bool {
		return !n.connected && e.uptime-n.heardAt > forgetAfter && e.route(n.peer) == 0
	})
	switch {
	case e.leaving != nil:
	case e.node == nil:
		if e.intake.feeder == 0 {
			e.search()
		}
	case !e.member.quorate:
		for _, link := range e.exchange.Links {
			if n := d.meet(link.Peer, e.uptime); n != nil {
				e.greet(n, whileLost)
			}
		}
		e.greetOutsiders(whileInDoubt)
	case !e.started() || e.node.Roster.Generation > 0:
		e.greetOutsiders(whileInDoubt)
	}
}

// greetOutsiders looks for another match in the room.
func (e *Engine[S, I]) greetOutsiders(every time.Duration) {
	for _, n := range e.door.neighbours {
		isSpectator := n.answer != nil && (n.answer.Role == waiting || n.answer.Role == watching)
		if e.route(n.peer) == 0 && e.feedOf(n.peer) == nil && n.mismatch == nil && !isSpectator {
			e.greet(n, every)
		}
	}
}
