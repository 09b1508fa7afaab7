package roster

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/exchange"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

// A Ballot orders proposals: a round, then the proposer. Zero is none.
type Ballot uint64

// Kind is a message's step in a ballot.
type Kind uint8

// The kinds of message.
const (
	Poke     Kind = iota // "this is my epoch": whoever knows a later one answers Decided
	Prepare              // Ballot, Leavers
	Promise              // Ballot, own Horizon, the log's Complete, Tails, Objects, and any Vote
	Offer                // Vote
	Accepted             // Ballot
	Outbid               // Ballot: the higher one promised
	Decided              // Vote.Change: the latest that changed anything
	Goodbye              // Ballot promised, Tails of its own streams, and any Vote
	Farewell             // acknowledges a goodbye
)

// A Leaver is a member that a ballot means to unseat.
type Leaver struct {
	Peer      exchange.Peer
	Move      Move `wire:"range=0..5"`
	Suspected bool // voters must agree that it is out of touch
	Held      int  `wire:"range=0..1073741823"` // by the proposer
}

// A Vote is a value under a ballot. With no Change, the value is an unchanged roster.
type Vote struct {
	Ballot Ballot
	Change *Change
}

// A Message passes between members.
type Message struct {
	Kind Kind `wire:"range=0..8"`
	exchange.Stamp
	Tenure            int `wire:"range=0..1048575"` // the sender's
	Ballot            Ballot
	Leavers           []Leaver         `wire:"maxlen=16"`
	Horizon, Complete int              `wire:"range=0..1073741823"`
	Tails             []stream.Segment `wire:"maxlen=16"`
	Objects           bool
	Vote              Vote
}

// A Peer is what a node needs of the peer that runs it.
type Peer interface {
	Send(to exchange.Peer, m *Message)
	// Suspects reports whether a member has been out of touch for too long.
	Suspects(exchange.Peer) bool
	// RoundTrip returns the longest round trip to a member.
	RoundTrip() time.Duration
	// Started reports whether a game has begun, after which a silent player's seat is kept.
	Started() bool
	// Reseated is called with each new roster, whether or not this peer is in it.
	Reseated(*Roster)
}

// Rules are the roster's limits, in frames.
type Rules struct{ FrameRate, KeepSeat int }

// A Node is one member's part in deciding rosters.
type Node struct {
	Roster Roster
	latest *Change // the last decision that changed anything

	peer      Peer
	log       *stream.Log
	rules     Rules
	self      Member
	random    rand.PCG
	confirmed int
	now       time.Duration

	// As an acceptor, in this epoch. A promise freezes the peer until a decision.
	promised         Ballot
	vote             Vote
	pokeAt, stepInAt time.Duration
	highest          Ballot // seen
	proposal         *proposal
	restUntil        time.Duration
	goodbyes         []goodbye
	applicants       []applicant
	kicked           stream.Seats
	door             Door // as wished
	movingDoor       bool
}

type goodbye struct {
	member Member
	vote   Vote
}

// Found starts a match with one member on an empty log.
func Found(peer Peer, log *stream.Log, rules Rules, first Roster, a *Application) *Node {
	change := &Change{Next: first}
	change.seat(a, first.free(log.Every(), len(a.Players)), 0)
	change.apply(log, 0)
	return newNode(peer, log, rules, change, a.Peer)
}

// A Welcome tells an applicant that it is seated, and brings its log up to date.
type Welcome struct {
	Epoch   int `wire:"varint"`
	Change  Change
	Streams []stream.Segment `wire:"maxlen=16"`
}

// Welcome is for a member that holds the log up to the frame.
func (n *Node) Welcome(holds int) Welcome {
	w := Welcome{Epoch: n.Roster.Epoch, Change: *n.latest}
	for seat := range n.log.Streams {
		s := &n.log.Streams[seat]
		to := s.Horizon
		if to == stream.Never {
			to = max(holds, s.Last()+1)
		}
		w.Streams = append(w.Streams, n.log.Segment(stream.Seat(seat), holds, to))
	}
	return w
}

// Enter returns the node of an applicant whose log is complete up to some frame, or nil if the welcome
// does not fit it.
func Enter(peer Peer, log *stream.Log, rules Rules, w *Welcome, a *Application) *Node {
	next, confirmed := &w.Change.Next, log.Complete()
	self := next.Member(a.Peer)
	if self == nil || self.Tenure != a.Tenure || self.Seats.Len() != len(a.Players) || confirmed > self.Start+1 ||
		self.Start > confirmed+stream.MaxLead || w.Epoch < next.Epoch || !next.valid(log.Every()) ||
		!log.Merge(stream.FromLog, w.Streams...) {
		return nil
	}
	log.SetHorizon(log.Every()&^next.Seated(), stream.Never)
	n := newNode(peer, log, rules, &w.Change, a.Peer)
	n.Roster.Epoch, n.confirmed = w.Epoch, confirmed
	return n
}

func newNode(peer Peer, log *stream.Log, rules Rules, latest *Change, self exchange.Peer) *Node {
	return &Node{
		Roster: latest.Next, latest: latest, peer: peer, log: log, rules: rules,
		self: *latest.Next.Member(self), random: *rand.NewPCG(latest.Next.Match, uint64(self)),
	}
}

// Self returns this peer as a member.
func (n *Node) Self() Member { return n.self }

// Seated reports whether this peer is still in the roster. If not, the node's work is over.
func (n *Node) Seated() bool { return slices.Contains(n.Roster.Members, n.self) }

// Frozen reports whether a ballot is under way, during which nothing is confirmed.
func (n *Node) Frozen() bool { return n.promised != 0 }

// Confirm returns the frame before which the log is final.
func (n *Node) Confirm() int {
	if !n.Frozen() {
		n.confirmed = max(n.confirmed, n.log.Complete())
	}
	return n.confirmed
}

// Gone reports whether a member has said goodbye.
func (n *Node) Gone(peer exchange.Peer) bool {
	return slices.ContainsFunc(n.goodbyes, func(g goodbye) bool { return g.member.Peer == peer })
}

func (n *Node) inTouch(peer exchange.Peer) bool {
	return peer == n.self.Peer || !n.Gone(peer) && !n.peer.Suspects(peer)
}

// Host returns the longest-seated member that is in touch.
func (n *Node) Host() exchange.Peer {
	return find(n.Roster.Members, func(m Member) bool { return n.inTouch(m.Peer) }).Peer
}

// Quorate reports whether enough voters are in touch to decide anything.
func (n *Node) Quorate() bool {
	voters, present := n.voters(), 0
	for _, m := range n.Roster.Members {
		if voters&m.Seats != 0 && n.inTouch(m.Peer) {
			present++
		}
	}
	return present > voters.Len()/2
}

// Secede makes this peer the only member of a new match, which keeps everybody else's seats.
func (n *Node) Secede(match uint64) {
	change := &Change{Next: n.Roster.successor()}
	change.Next.Match = match
	change.Next.Generation++
	for _, m := range n.Roster.Members {
		move := Split
		if n.Gone(m.Peer) || !n.peer.Started() {
			move = Leave
		}
		if m.Peer != n.self.Peer {
			change.unseat(m, n.log.Horizon(m.Seats), move)
		}
	}
	n.applicants = nil
	n.adopt(change, change.Next.Epoch)
}

// Goodbye returns this peer's last word to a member that holds its streams up to the frame. It must
// take no further part in ballots.
func (n *Node) Goodbye(holds int) *Message {
	tail := n.log.Segment(n.self.Seats, holds, n.log.Horizon(n.self.Seats))
	return n.stamp(&Message{Kind: Goodbye, Ballot: n.promised, Vote: n.vote, Tails: []stream.Segment{tail}})
}

// Poke finds out whether a member knows a later roster, or needs this one.
func (n *Node) Poke(peer exchange.Peer) { n.send(peer, &Message{Kind: Poke}) }

// Inform sends the latest decision to a peer whose message shows that it lags, and reports whether it did.
func (n *Node) Inform(peer exchange.Peer, m *Message) bool {
	if m.Match != n.Roster.Match || m.Epoch >= n.Roster.Epoch || m.Kind == Decided {
		return false
	}
	n.Announce(peer)
	return true
}

// Announce sends the latest decision to a peer.
func (n *Node) Announce(peer exchange.Peer) {
	n.send(peer, &Message{Kind: Decided, Vote: Vote{Change: n.latest}})
}

// Changed returns the epoch that the latest change began. Later ones have the same roster.
func (n *Node) Changed() int { return n.latest.Next.Epoch }

func (n *Node) stamp(m *Message) *Message {
	m.Stamp, m.Tenure = n.Roster.Stamp, n.self.Tenure
	return m
}

func (n *Node) send(to exchange.Peer, m *Message) {
	if to == n.self.Peer {
		n.Receive(to, n.stamp(m), n.now)
	} else {
		n.peer.Send(to, n.stamp(m))
	}
}

// adopt moves to a later epoch, by a change if the roster differs.
func (n *Node) adopt(change *Change, epoch int) bool {
	if change != nil && change.Next.Epoch > n.Roster.Epoch {
		// A member answers every ballot that changes anything, so one that stays has missed none.
		stays := slices.Contains(change.Next.Members, n.self)
		if stays && (change.Next.Epoch != n.Roster.Epoch+1 || !change.apply(n.log, n.confirmed)) {
			return false
		}
		n.Roster, n.latest = change.Next, change
		n.kicked &^= change.vacated()
	}
	n.Roster.Epoch = epoch
	n.promised, n.vote, n.highest, n.proposal = 0, Vote{}, 0, nil
	n.goodbyes = slices.DeleteFunc(n.goodbyes, func(g goodbye) bool { return !slices.Contains(n.Roster.Members, g.member) })
	for i := range n.goodbyes {
		n.goodbyes[i].vote = Vote{}
	}
	n.applicants = slices.DeleteFunc(n.applicants, func(a applicant) bool {
		m := n.Roster.Member(a.Peer)
		return m != nil && m.Tenure >= a.Tenure
	})
	n.movingDoor = n.movingDoor && n.door != n.Roster.Door
	n.peer.Reseated(&n.Roster)
	return true
}

// vacated returns the seats that the change frees.
func (c *Change) vacated() (seats stream.Seats) {
	for _, e := range c.Edits {
		if e.Move == Leave || e.Move == Kick {
			seats |= stream.Seat(e.Seat)
		}
	}
	return seats
}
