package lockstep

import (
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
)

// A follower is a peer with no seat that has the game's state, and is sent the confirmed log: a spectator.
type follower struct{}

func (p *peer) becomeFollower() { p.state = &follower{} }

func (*follower) receive(p *peer, from PeerID, message wire.Message) protocol.Drop {
	return p.receiveWithoutSeat(from, message)
}

func (*follower) update(p *peer) error { return p.follow() }

func (*follower) tick(p *peer) {
	if !p.tickFeed() {
		return
	}
	p.room.Forget(nil, p.time.Up)
	p.replica.Trim(protocol.Never)
	// A game that has left too much unrun has lost its state, and needs a snapshot.
	if !p.replica.IsCurrent() {
		p.endFeed()
	}
}
