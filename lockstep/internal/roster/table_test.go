package roster

import (
	"slices"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
	"github.com/stretchr/testify/require"
)

// A table is some members, whose messages a test delivers by hand. Peer n has seat n-1, and every
// stream has reached frame 100.
type table struct {
	*require.Assertions
	nodes   map[protocol.PeerID]*Node
	silent  map[[2]protocol.PeerID]bool // the first suspects the second
	letters []letter                    // sent, and not yet delivered or lost
	now     time.Duration
}

type letter struct {
	from, to protocol.PeerID
	ballot   protocol.Ballot
}

const (
	tableSeats = 8
	lineage    = 77
)

// A chair is one member's links and post.
type chair struct {
	*table
	self protocol.PeerID
}

func (chair) Awaits(protocol.PeerID) bool          { return false }
func (c chair) Suspects(peer protocol.PeerID) bool { return c.silent[[2]protocol.PeerID{c.self, peer}] }
func (c chair) RoundTrip() time.Duration           { return 50 * time.Millisecond }

func (c chair) Send(to protocol.PeerID, m wire.Message) {
	c.letters = append(c.letters, letter{c.self, to, *m.(*protocol.Ballot)})
}

func ownerOf(peer protocol.PeerID) protocol.Owner {
	return protocol.Owner{Claim: protocol.Claim{byte(peer)}}
}

func newTable(t *testing.T, members protocol.PeerID) *table {
	tb := &table{Assertions: require.New(t), nodes: map[protocol.PeerID]*Node{}, silent: map[[2]protocol.PeerID]bool{}}
	first := protocol.Roster{Stamp: protocol.Stamp{Match: 1, Epoch: 1}, Lineage: lineage}
	for peer := protocol.PeerID(1); peer <= members; peer++ {
		// Ids run against seats, since nothing may depend on their being alike.
		first.Members = append(first.Members, protocol.Member{Peer: peer, ID: protocol.MemberID(16 - peer), Seats: protocol.Seat(int(peer) - 1), Owner: ownerOf(peer)})
	}
	for _, m := range first.Members {
		tb.sit(m.Peer, first)
	}
	return tb
}

func (tb *table) sit(peer protocol.PeerID, r protocol.Roster) {
	log := stream.NewLog(stream.NewLayout(nil, func([]byte) bool { return true }))
	log.Reset(protocol.Base{Inputs: make([][]byte, tableSeats)})
	log.SetHorizon(log.Every(), protocol.Never)
	log.SetHorizon(r.Seated(), 100)
	c := chair{tb, peer}
	n := newNode(Config{Post: c, Links: c, Log: log, FrameRate: 60, KeepSeat: 600}, &protocol.Change{Next: r}, peer)
	n.Started = true
	tb.nodes[peer] = n
}

// split has every member on one side suspect every member on the other, and loses what passes between them.
func (tb *table) split(side ...protocol.PeerID) {
	for a := range tb.nodes {
		for b := range tb.nodes {
			if slices.Contains(side, a) != slices.Contains(side, b) {
				tb.silent[[2]protocol.PeerID{a, b}] = true
			}
		}
	}
}

// holds sets how much of the owner's stream a member has.
func (tb *table) holds(peer, owner protocol.PeerID, frame int) {
	tb.nodes[peer].cfg.Log.SetHorizon(protocol.Seat(int(owner)-1), frame)
}

func (tb *table) tick(peers ...protocol.PeerID) {
	tb.now += 100 * time.Millisecond
	for _, peer := range peers {
		tb.nodes[peer].Tick(tb.now)
	}
}

// deliver hands over the letters of one step that are for the given peers, and loses the rest of that step.
func (tb *table) deliver(step protocol.Step, to ...protocol.PeerID) {
	letters := tb.letters
	tb.letters = slices.DeleteFunc(slices.Clone(letters), func(l letter) bool { return l.ballot.Step == step })
	for _, l := range letters {
		if l.ballot.Step == step && slices.Contains(to, l.to) {
			tb.nodes[l.to].Receive(l.from, &l.ballot, tb.now)
		}
	}
}

// run lets the given members talk among themselves for three seconds, and nobody else.
func (tb *table) run(peers ...protocol.PeerID) {
	tb.letters = nil
	for range 30 {
		tb.tick(peers...)
		for len(tb.letters) > 0 {
			tb.deliver(tb.letters[0].ballot.Step, peers...)
		}
	}
}

// apply has a member hear an application for one seat, from a peer with the holder's claim.
func (tb *table) apply(at, peer, holder protocol.PeerID, change func(*protocol.Application)) protocol.Outcome {
	a := protocol.Application{Peer: peer, Owner: ownerOf(holder), Players: [][]byte{{0}}, Holds: 90}
	if change != nil {
		change(&a)
	}
	return tb.nodes[at].Apply(&a, tb.now)
}

func ready(a *protocol.Application) { a.Ready = true }

// members returns who is in a member's roster.
func (tb *table) members(at protocol.PeerID) (peers []int) {
	for _, m := range tb.nodes[at].Roster.Members {
		peers = append(peers, int(m.Peer))
	}
	return peers
}
