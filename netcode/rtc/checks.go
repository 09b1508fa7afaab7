//go:build !js

package rtc

import (
	"context"
	"encoding/binary"
	"net"
	"sync"
	"time"

	"github.com/pion/stun/v4"
	"github.com/pion/transport/v5"
)

const (
	// checkAgainAfter is the least time after which RFC 8445 lets an unanswered check be repeated.
	checkAgainAfter = 500 * time.Millisecond
	// directHeadStart is how long direct pairs are checked alone. Relayed pairs cost more traffic than they do,
	// and pion takes none in the first two seconds anyway.
	directHeadStart = time.Second
)

// pacedNet spreads out ICE's checks. pion checks every pair of addresses five times a second, and again at
// each new candidate, and has no setting for it. That fills a thin uplink for seconds, so that the match
// stalls, and a relayed pair can win over a direct one.
type pacedNet struct {
	Net
	relayOnly bool
	closing   context.Context // ends when the connection begins to close
}

// ListenPacket opens pion's sockets to TURN servers over UDP.
func (n pacedNet) ListenPacket(network, address string) (net.PacketConn, error) {
	if err := n.awaitHeadStart(); err != nil {
		return nil, err
	}
	return n.Net.ListenPacket(network, address)
}

// DialTCP opens pion's streams to TURN servers.
func (n pacedNet) DialTCP(network string, local, server *net.TCPAddr) (transport.TCPConn, error) {
	if err := n.awaitHeadStart(); err != nil {
		return nil, err
	}
	return n.Net.DialTCP(network, local, server)
}

func (n pacedNet) awaitHeadStart() error {
	if n.relayOnly {
		return nil
	}
	select {
	case <-time.After(directHeadStart):
		return nil
	case <-n.closing.Done():
		return n.closing.Err()
	}
}

// ListenUDP opens pion's sockets for direct pairs.
func (n pacedNet) ListenUDP(network string, address *net.UDPAddr) (transport.UDPConn, error) {
	socket, err := n.Net.ListenUDP(network, address)
	if err != nil {
		return nil, err
	}
	return &pacedSocket{UDPConn: socket, unanswered: map[string]time.Time{}}, nil
}

// A pacedSocket drops a check that repeats an unanswered one too soon.
type pacedSocket struct {
	transport.UDPConn
	mu         sync.Mutex
	unanswered map[string]time.Time // when each address was last checked, unless it has been heard since
}

func (s *pacedSocket) WriteTo(packet []byte, to net.Addr) (int, error) {
	isCheck := stun.IsMessage(packet) && binary.BigEndian.Uint16(packet) == stun.BindingRequest.Value()
	if isCheck && !s.takeTurn(to.String()) {
		return len(packet), nil
	}
	return s.UDPConn.WriteTo(packet, to)
}

// takeTurn reports whether a check may go to the address now, and notes it if so.
func (s *pacedSocket) takeTurn(address string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.unanswered[address]) < checkAgainAfter {
		return false
	}
	s.unanswered[address] = time.Now()
	return true
}

// ReadFrom lets the next check to an address that is heard go at once, so that a pair that works is not delayed.
func (s *pacedSocket) ReadFrom(buffer []byte) (int, net.Addr, error) {
	n, from, err := s.UDPConn.ReadFrom(buffer)
	if err == nil && stun.IsMessage(buffer[:n]) {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.unanswered, from.String())
	}
	return n, from, err
}
