package roster

import (
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

// Links tells a node how its links to the other members are doing.
type Links interface {
	// Suspects reports whether a member has been out of touch for too long.
	Suspects(protocol.PeerID) bool
	// Awaits reports whether a suspected member is still to be waited for.
	Awaits(protocol.PeerID) bool
	// RoundTrip returns the longest round trip to a member that is in touch.
	RoundTrip() time.Duration
}

// Config is what a node works with.
type Config struct {
	Post      protocol.Sender
	Links     Links
	Log       *stream.Log
	FrameRate int
	KeepSeat  int // frames
	// WaitForAll says that no frame should run without a player who is about to have a seat.
	WaitForAll bool
}

// A view is the match as one member sees it at one moment.
type view struct {
	Roster protocol.Roster
	// Started is for the node's owner to set, once a round has begun. From then on, the seats of a
	// silent member are kept for it.
	Started bool

	cfg       Config
	self      protocol.Member
	now       time.Duration
	confirmed int
	goodbyes  []goodbye
}

// A goodbye is a member that has left but is still in the roster, with the vote that it last cast.
type goodbye struct {
	member  protocol.Member
	vote    protocol.Vote
	horizon int // of its streams
}

// Self returns this peer as a member.
func (v *view) Self() protocol.Member { return v.self }

// IsMember reports whether this peer is still in the roster. If not, the node's work is over.
func (v *view) IsMember() bool { return slices.ContainsFunc(v.Roster.Members, v.self.Is) }

// Gone reports whether a member has said goodbye.
func (v *view) Gone(peer protocol.PeerID) bool {
	return slices.ContainsFunc(v.goodbyes, func(g goodbye) bool { return g.member.Peer == peer })
}

func (v *view) inTouch(peer protocol.PeerID) bool {
	return peer == v.self.Peer || !v.Gone(peer) && !v.cfg.Links.Suspects(peer)
}

// Proposer returns the member that opens ballots: of those in touch, the one that joined first.
func (v *view) Proposer() protocol.PeerID {
	return protocol.Find(v.Roster.Members, func(m protocol.Member) bool { return v.inTouch(m.Peer) }).Peer
}

// horizon returns a frame that this member has not confirmed past. One with no seat has no streams, so
// that is as far as it holds the others'.
func (v *view) horizon() int {
	if v.self.Seats.IsEmpty() {
		return v.cfg.Log.Complete()
	}
	return v.cfg.Log.Horizon(v.self.Seats)
}

func (v *view) frames(d time.Duration) int {
	return int(d * time.Duration(v.cfg.FrameRate) / time.Second)
}
