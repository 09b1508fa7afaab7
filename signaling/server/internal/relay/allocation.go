package relay

import (
	"errors"
	"net"
	"net/netip"
	"sync"

	"github.com/pion/turn/v5"
)

var (
	errNoTCP       = errors.New("TCP is not relayed")
	errWrongFamily = errors.New("the relay has no address of that family")
)

// allocator opens the relayed ports, for UDP only.
type allocator struct {
	turn.RelayAddressGeneratorPortRange
	server *Server
}

func newAllocator(s *Server) *allocator {
	bind := s.addr.Addr()
	if bind.IsUnspecified() && s.relayIP.Is4() {
		bind = netip.IPv4Unspecified()
	}
	return &allocator{turn.RelayAddressGeneratorPortRange{
		RelayAddress: s.relayIP.AsSlice(), Address: bind.String(),
		MinPort: s.config.Ports[0], MaxPort: s.config.Ports[1], MaxRetries: 200,
	}, s}
}

func (*allocator) AllocateListener(turn.AllocateListenerConfig) (net.Listener, net.Addr, error) {
	return nil, nil, errNoTCP
}

func (*allocator) AllocateConn(turn.AllocateConnConfig) (net.Conn, error) { return nil, errNoTCP }

func (a *allocator) AllocatePacketConn(config turn.AllocateListenerConfig) (net.PacketConn, net.Addr, error) {
	s := a.server
	if (config.Network == "udp4") != s.relayIP.Is4() {
		return nil, nil, errWrongFamily
	}
	config.RequestedPort = 0 // RTP's port pairs, which could fall outside the range
	conn, addr, err := a.RelayAddressGeneratorPortRange.AllocatePacketConn(config)
	if err != nil {
		return nil, nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users[config.UserID] == nil {
		s.users[config.UserID] = &user{limiter: NewLimiter(s.config.Rate)}
	}
	c := &allocation{PacketConn: conn, server: s, userID: config.UserID, user: s.users[config.UserID], port: addrPort(addr).Port()}
	c.user.allocations++
	c.peers = map[netip.Addr]bool{}
	s.ports[c.port] = c
	return c, addr, nil
}

// allocation is a relayed port that filters and meters its packets.
type allocation struct {
	net.PacketConn
	server *Server
	userID string
	user   *user
	port   uint16
	closed sync.Once

	// The server's lock guards these.
	client netip.AddrPort
	peers  map[netip.Addr]bool
}

// expects keeps a stranger's packets from using up the user's rate.
func (c *allocation) expects(peer netip.Addr) bool {
	c.server.mu.RLock()
	defer c.server.mu.RUnlock()
	return c.peers[peer]
}

func (c *allocation) passes(allowed bool, size int) bool {
	switch {
	case !allowed:
		c.server.forbidden.Add(1)
	case !Allow(c.user.limiter, size):
		c.server.overRate.Add(1)
	default:
		c.server.bytes.Add(uint64(size))
		return true
	}
	return false
}

func (c *allocation) WriteTo(packet []byte, peer net.Addr) (int, error) {
	to, allowed := c.server.route(addrPort(peer))
	if !c.passes(allowed, len(packet)) {
		return len(packet), nil
	}
	return c.PacketConn.WriteTo(packet, net.UDPAddrFromAddrPort(to))
}

func (c *allocation) ReadFrom(packet []byte) (int, net.Addr, error) {
	for {
		n, sender, err := c.PacketConn.ReadFrom(packet)
		if err != nil {
			return n, sender, err
		}
		if from, allowed := c.server.origin(addrPort(sender)); c.passes(allowed && c.expects(from.Addr()), n) {
			return n, net.UDPAddrFromAddrPort(from), nil
		}
	}
}

func (c *allocation) Close() error {
	c.closed.Do(func() {
		s := c.server
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.ports, c.port)
		if s.clients[c.client] == c {
			delete(s.clients, c.client)
		}
		subscriber := Subscriber(c.client.Addr())
		if s.addresses[subscriber]--; s.addresses[subscriber] <= 0 {
			delete(s.addresses, subscriber)
		}
		if c.user.allocations--; c.user.allocations == 0 {
			delete(s.users, c.userID)
		}
	})
	return c.PacketConn.Close()
}
