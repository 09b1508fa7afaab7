package relay

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"

	"github.com/pion/turn/v5"
)

// bindTries bounds the search for a port that no other program holds.
const bindTries = 200

var (
	errNoTCP       = errors.New("TCP is not relayed")
	errWrongFamily = errors.New("the relay has no address of that family")
	errNoLease     = errors.New("the member has left, or has all the allocations that it may")
	errNoPort      = errors.New("every relay port is taken")
)

// allocator opens the relayed ports, for UDP only.
type allocator struct{ server *Server }

func (allocator) Validate() error { return nil }

func (allocator) AllocateListener(turn.AllocateListenerConfig) (net.Listener, net.Addr, error) {
	return nil, nil, errNoTCP
}

func (allocator) AllocateConn(turn.AllocateConnConfig) (net.Conn, error) { return nil, errNoTCP }

// AllocatePacketConn ignores a requested port. Those are for RTP's pairs, and could fall outside the range.
func (r allocator) AllocatePacketConn(config turn.AllocateListenerConfig) (net.PacketConn, net.Addr, error) {
	s := r.server
	home := s.homes[slices.Index(networks[:], config.Network)]
	if !home.announced.IsValid() {
		return nil, nil, errWrongFamily
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	lease := s.leases[config.UserID]
	if !s.mayAllocate(lease) {
		return nil, nil, errNoLease
	}
	conn, err := s.bind(home)
	if err != nil {
		return nil, nil, err
	}
	a := &allocation{
		PacketConn: conn, lease: lease, home: home, payer: lease.share.address,
		announced: netip.AddrPortFrom(home.announced, addrPort(conn.LocalAddr()).Port()),
		peers:     map[netip.Addr]bool{},
	}
	lease.allocations[a] = true
	s.allocations[a.announced] = a
	s.perAddress[a.payer]++
	return a, net.UDPAddrFromAddrPort(a.announced), nil
}

// bind opens a free port of the range. The caller holds the server's lock.
func (s *Server) bind(home home) (*net.UDPConn, error) {
	first, count := int(s.config.Ports[0]), int(s.config.Ports[1]-s.config.Ports[0])+1
	start, tries, problem := rand.N(count), 0, errNoPort
	for i := 0; i < count && tries < bindTries; i++ {
		port := uint16(first + (start+i)%count)
		if s.allocations[netip.AddrPortFrom(home.announced, port)] != nil {
			continue
		}
		conn, err := net.ListenUDP(networks[familyOf(home.bound)], net.UDPAddrFromAddrPort(netip.AddrPortFrom(home.bound, port)))
		if err == nil {
			return conn, nil
		}
		problem = err
		tries++
	}
	return nil, fmt.Errorf("no port from %d to %d can be opened: %w", s.config.Ports[0], s.config.Ports[1], problem)
}

// allocation is a relayed port that filters and meters its packets.
type allocation struct {
	net.PacketConn
	lease     *Lease
	home      home
	announced netip.AddrPort
	payer     netip.Prefix // whose quota it counts against
	closed    sync.Once

	// The server's lock guards these.
	client netip.AddrPort
	peers  map[netip.Addr]bool // that the client has asked permission for
}

// local returns the address on which this home's allocations reach each other.
// They do so directly, since a NAT in front may not turn packets round.
func (h home) local() netip.Addr {
	if h.bound.IsUnspecified() {
		return loopbacks[familyOf(h.bound)]
	}
	return h.bound
}

// linked reports whether packets may pass between the allocation and a peer,
// and whether that peer is another allocation on this server. The caller holds
// the server's lock.
func (a *allocation) linked(peer netip.AddrPort) (allowed, here bool) {
	other := a.lease.server.allocations[peer]
	if other == nil {
		return a.lease.reaches(peer), false
	}
	return a.lease.talksTo(other.lease), true
}

// route returns where to send a packet for peer, and whether to send it.
func (a *allocation) route(peer netip.AddrPort, size int) (netip.AddrPort, bool) {
	s := a.lease.server
	s.mu.RLock()
	defer s.mu.RUnlock()
	allowed, here := a.linked(peer)
	if here {
		peer = netip.AddrPortFrom(a.home.local(), peer.Port())
	}
	return peer, a.meter(allowed, size)
}

// admit undoes route for the source of a packet, and reports whether to pass it on.
func (a *allocation) admit(from netip.AddrPort, size int) (netip.AddrPort, bool) {
	s := a.lease.server
	s.mu.RLock()
	defer s.mu.RUnlock()
	sibling := netip.AddrPortFrom(a.home.announced, from.Port())
	if from.Addr() == a.home.local() && s.allocations[sibling] != nil {
		from = sibling
	}
	allowed, _ := a.linked(from)
	// pion checks the permission too, but only after the packet has used up the member's rate.
	return from, a.meter(allowed && a.peers[from.Addr()], size)
}

// meter counts a packet, and reports whether it passes. The caller holds the server's lock.
func (a *allocation) meter(allowed bool, size int) bool {
	s := a.lease.server
	switch {
	case !allowed:
		s.forbidden.Add(1)
	case !Allow(a.lease.limiter, size) || !a.lease.share.Allow(size):
		s.overRate.Add(1)
	default:
		s.bytes.Add(uint64(size))
		return true
	}
	return false
}

func (a *allocation) WriteTo(packet []byte, peer net.Addr) (int, error) {
	to, passes := a.route(addrPort(peer), len(packet))
	if !passes {
		return len(packet), nil
	}
	return a.PacketConn.WriteTo(packet, net.UDPAddrFromAddrPort(to))
}

func (a *allocation) ReadFrom(packet []byte) (int, net.Addr, error) {
	for {
		n, sender, err := a.PacketConn.ReadFrom(packet)
		if oversized(n, packet, err) {
			continue
		}
		if err != nil {
			return 0, nil, err
		}
		from, passes := a.admit(addrPort(sender), n)
		if passes {
			return n, net.UDPAddrFromAddrPort(from), nil
		}
	}
}

// Close may be called twice: when the lease ends, and then by pion.
func (a *allocation) Close() (err error) {
	a.closed.Do(func() {
		s := a.lease.server
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.allocations, a.announced)
		delete(a.lease.allocations, a)
		if s.clients[a.client] == a {
			delete(s.clients, a.client)
		}
		s.perAddress[a.payer]--
		if s.perAddress[a.payer] == 0 {
			delete(s.perAddress, a.payer)
		}
		err = a.PacketConn.Close()
	})
	return err
}
