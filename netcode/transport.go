package netcode

import (
	"context"

	"github.com/instep-netcode/instep/lockstep"
)

// A Transport carries a match's datagrams, of up to [lockstep.MaxDatagram]
// bytes. It may lose, repeat and reorder them, but must not alter them, and
// must know truly who sent each.
type Transport interface {
	// Run tells in what happens until ctx ends, which is after the match's
	// goodbyes. It is called once, on a goroutine of its own. If it returns
	// sooner, the match fails with its error.
	Run(ctx context.Context, in Inbox) error
	// Send is called between the transport's Enter and the end of Run's ctx, by
	// one goroutine at a time. It must not block, or keep data.
	Send(to lockstep.PeerID, data []byte)
}

// An Inbox is where a [Transport] reports. Its methods are safe for concurrent
// use, and never block.
type Inbox interface {
	// Enter says once who this peer is, and whether it makes the match. If no
	// peer does, the one with the lowest id will. The match waits for this call.
	Enter(self lockstep.PeerID, create bool)
	// Connect says that a peer can be sent to, and Disconnect that it has gone.
	Connect(lockstep.PeerID)
	Disconnect(lockstep.PeerID)
	// Receive copies a datagram and notes the time, so call it without delay.
	Receive(from lockstep.PeerID, data []byte)
}

// nowhere is the transport of an offline match.
type nowhere struct{}

func (nowhere) Send(lockstep.PeerID, []byte) {}

func (nowhere) Run(ctx context.Context, _ Inbox) error {
	<-ctx.Done()
	return nil
}
