package discovery

import (
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// doubts are the players that were silent or still searching when this peer chose its match, and those for
// whose match it once set out. Each may turn out to have a better one.
type doubts struct{ list []doubt }

type doubt struct {
	peer protocol.PeerID
	// Until then the player may be in a match of its own, which newcomers can join and take over.
	openUntil time.Duration
}

func (d *doubts) find(peer protocol.PeerID) *doubt {
	return protocol.Find(d.list, func(old doubt) bool { return old.peer == peer })
}

// add notes a player, and whether it may have had a match already.
func (d *doubts) add(peer protocol.PeerID, mayHaveMatch bool, now time.Duration) {
	if !d.has(peer) {
		d.list = protocol.Remember(d.list, doubt{peer: peer}, protocol.MaxNeighbours)
	}
	if mayHaveMatch {
		d.find(peer).openUntil = now + protocol.DoubtLife
	}
}

// settle takes a player's word that it has no match.
func (d *doubts) settle(peer protocol.PeerID) {
	if old := d.find(peer); old != nil {
		old.openUntil = 0
	}
}

func (d *doubts) has(peer protocol.PeerID) bool { return d.find(peer) != nil }

// isOpen reports whether a player that has had no seat here may still have a match elsewhere.
func (d *doubts) isOpen(hasSeated func(protocol.PeerID) bool, now time.Duration) bool {
	return slices.ContainsFunc(d.list, func(old doubt) bool { return now < old.openUntil && !hasSeated(old.peer) })
}
