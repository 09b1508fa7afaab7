package recipes

import (
	"context"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
)

// A Platform is the part of a service such as Steam that a match needs. Its lobby numbers
// the members from 1, and gives one who comes back a new number.
type Platform interface {
	Self() (member lockstep.PeerID, madeLobby bool)
	SendUnreliable(to lockstep.PeerID, data []byte) // copies data, and does not block
	Next(ctx context.Context) (Notice, error)       // waits, until ctx ends
}

// A Notice says that a member is here, has gone, or has sent Data.
type Notice struct {
	Member     lockstep.PeerID
	Here, Gone bool
	Data       []byte
}

// A PlatformTransport is what netcode.Over takes.
type PlatformTransport struct{ Platform }

// Send passes a datagram to the platform.
func (t PlatformTransport) Send(to lockstep.PeerID, data []byte) { t.SendUnreliable(to, data) }

// Run passes the platform's notices to the match.
func (t PlatformTransport) Run(ctx context.Context, in netcode.Inbox) error {
	in.Enter(t.Self())
	for {
		notice, err := t.Next(ctx)
		switch {
		case err != nil:
			return err
		case notice.Here:
			in.Connect(notice.Member)
		case notice.Gone:
			in.Disconnect(notice.Member)
		default:
			in.Receive(notice.Member, notice.Data)
		}
	}
}
