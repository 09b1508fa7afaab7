package protocol

import "github.com/instep-netcode/instep/wire"

// KindControl is the first byte of a control datagram. The others belong to package exchange.
const KindControl = 6

// A Sender takes the control messages that a part has decided to send. It does not keep them.
type Sender interface {
	Send(to PeerID, m wire.Message)
}
