//go:build !js

package rtc

import (
	"encoding/binary"
	"net"
	"sync"
	"time"

	"github.com/pion/stun/v4"
	"github.com/pion/transport/v5"
)

// checkAgainAfter is the least time after which RFC 8445 lets an unanswered check be repeated.
const checkAgainAfter = 500 * time.Millisecond

// pacedNet gives sockets that do not repeat ICE's checks too soon. pion checks every pair of addresses
// five times a second, and again at each new candidate, and has no setting for it. That fills a thin uplink
// for seconds, so that the match stalls, and a relayed pair can win over a direct one.
type pacedNet struct{ Net }

func (n pacedNet) ListenUDP(network string, address *net.UDPAddr) (transport.UDPConn, error) {
	socket, err := n.Net.ListenUDP(network, address)
	if err != nil {
		return nil, err
	}
	return &pacedSocket{UDPConn: socket, unanswered: map[string]time.Time{}}, nil
}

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
