// Package rtc is one WebRTC link that carries datagrams, native and in the
// browser. Datagrams may be lost, repeated or reordered, and an old one never
// holds back a new one.
//
// Each end calls [Open] and carries the other's signals to [Link.Handle], in
// order, by any route. Signals may be lost. From then on the link looks after
// itself: it restarts ICE when set-up stalls or the path dies, at pauses that
// grow to a minute, and while it is relayed looks now and then for a direct path.
// Most games use it through package netcode.
package rtc

import (
	"errors"

	"github.com/pion/transport/v5"
)

// MaxDatagram is the longest datagram, in bytes.
const MaxDatagram = 1200

// ErrSignal marks a signal that was dropped as malformed or out of place.
var ErrSignal = errors.New("rtc: bad signal")

// Net is a stand-in for the operating system's network, such as pion's vnet.
type Net = transport.Net

// Server is a STUN or TURN server.
type Server struct {
	URLs       []string
	Username   string
	Credential string
}

// Config describes one end of a link. Its functions are called from the link's
// own goroutines, and must not block.
type Config struct {
	// Offerer must be set at exactly one end.
	Offerer bool
	// Signal sends data to the other end's Handle.
	Signal func(data []byte)
	// Receive takes a datagram the moment that it arrives. It must not keep data.
	Receive func(data []byte)

	// Servers, if set, is asked before each attempt, since credentials expire.
	Servers func() []Server
	// Changed, if set, hears each new state.
	Changed func(State)
	// Trouble, if set, hears of dropped signals and failed attempts. The link carries on.
	Trouble func(error)

	// RelayOnly uses only TURN, and tells the other end no address but the relay's.
	RelayOnly bool
	// Loopback keeps every packet on this machine: it uses loopback addresses
	// alone, and no servers. Browsers choose their own addresses, and ignore it.
	Loopback bool
	// Net, if set, supplies the UDP sockets. Browsers ignore it.
	Net Net
}

// State says whether a link works, and by which path.
type State uint32

const (
	// Down is a link that is being set up, or has heard nothing for some seconds.
	Down State = iota
	// Direct is a link from peer to peer.
	Direct
	// Relayed is a link through a TURN server.
	Relayed
)

func (s State) String() string { return [...]string{"down", "direct", "relayed"}[s] }
