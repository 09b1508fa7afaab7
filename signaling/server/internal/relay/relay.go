// Package relay is the signaling server's STUN and TURN service: pion/turn,
// with the guards that a relay on the open internet needs.
//
// Only a member of a room may allocate, under its [Lease], and an allocation
// exchanges packets only with the other members of that room.
package relay

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pion/logging"
	"github.com/pion/turn/v5"
)

const (
	realm = "instep"
	// allocationsPerMember is for 64 links, over both families.
	allocationsPerMember = 128
	// peersPerAllocation exceeds the candidates that a link accepts. pion sets no bound.
	peersPerAllocation = 128
)

// Config sets up a Server.
type Config struct {
	Address   string
	PublicIPs []netip.Addr // at most one of each family
	Ports     [2]uint16
	Allow     []netip.Prefix // special networks in which members may be relayed to all the same

	Allocations, AllocationsPerAddress int
	Rate                               int // bytes a second for each member
	Budget                             *Budget
}

// Stats are a Server's figures.
type Stats struct {
	Allocations                int
	Bytes, OverRate, Forbidden uint64
}

// Server answers STUN and TURN on one UDP port.
type Server struct {
	config     Config
	addr       netip.AddrPort
	turn       *turn.Server
	homes      [2]home // by family
	machineIPs []netip.Addr

	bytes, overRate, forbidden atomic.Uint64

	mu          sync.RWMutex
	leases      map[string]*Lease
	rooms       map[string]*room
	allocations map[netip.AddrPort]*allocation // by announced address
	clients     map[netip.AddrPort]*allocation
	perAddress  map[netip.Prefix]int
}

// Listen starts a Server.
func Listen(config Config) (*Server, error) {
	s := &Server{
		config: config, leases: map[string]*Lease{}, rooms: map[string]*room{},
		allocations: map[netip.AddrPort]*allocation{}, clients: map[netip.AddrPort]*allocation{},
		perAddress: map[netip.Prefix]int{},
	}
	listeners, err := s.listen()
	if err != nil {
		return nil, fmt.Errorf("cannot listen for STUN and TURN; choose another UDP address: %w", err)
	}
	err = s.chooseHomes()
	if err == nil {
		s.turn, err = turn.NewServer(s.turnConfig(listeners))
	}
	if err != nil {
		for _, l := range listeners {
			l.Close()
		}
		return nil, fmt.Errorf("cannot start STUN and TURN: %w", err)
	}
	return s, nil
}

func (s *Server) listen() ([]*listener, error) {
	resolved, err := net.ResolveUDPAddr("udp", s.config.Address)
	if err != nil {
		return nil, err
	}
	ip := addr(resolved.IP).WithZone(resolved.Zone)
	if !ip.IsValid() || ip.IsUnspecified() {
		ip = wildcards[v4]
	}
	listeners, err := listen(netip.AddrPortFrom(ip, uint16(resolved.Port)))
	if err != nil {
		return nil, err
	}
	s.addr = addrPort(listeners[0].LocalAddr())
	return listeners, nil
}

// chooseHomes also proves that a relay port can be opened.
func (s *Server) chooseHomes() (err error) {
	s.machineIPs, err = machineAddresses()
	if err != nil {
		return err
	}
	for f := range s.homes {
		s.homes[f] = chooseHome(family(f), s.addr.Addr(), s.config.PublicIPs, s.machineIPs)
	}
	if s.homes == [2]home{} { // the machine has no network yet
		s.homes[v4] = home{loopbacks[v4], loopbacks[v4]}
	}
	tested := s.homes[v4]
	if !tested.announced.IsValid() {
		tested = s.homes[v6]
	}
	conn, err := s.bind(tested)
	if err != nil {
		return fmt.Errorf("choose other relay ports: %w", err)
	}
	return conn.Close()
}

func (s *Server) turnConfig(listeners []*listener) turn.ServerConfig {
	config := turn.ServerConfig{
		Realm: realm,
		// pion's messages quote user names, and any stranger's packet can cause one.
		LoggerFactory: &logging.DefaultLoggerFactory{DefaultLogLevel: logging.LogLevelDisabled},
		// A client that names no family gets IPv4 where there is any, even over
		// IPv6. Then two members' allocations can always reach each other.
		StrictAddressFamily: s.homes[v4].announced.IsValid(),
		AuthHandler:         s.authenticate,
		QuotaHandler:        s.withinQuota,
		EventHandler: turn.EventHandler{
			OnAllocationCreated: func(from, _ net.Addr, _, _, _ string, relayed net.Addr, _ int) { s.assign(from, relayed) },
			OnPermissionCreated: func(_, _ net.Addr, _, _, _ string, relayed net.Addr, peer net.IP) { s.notePeer(relayed, peer, true) },
			OnPermissionDeleted: func(_, _ net.Addr, _, _, _ string, relayed net.Addr, peer net.IP) { s.notePeer(relayed, peer, false) },
		},
	}
	for _, l := range listeners {
		config.PacketConnConfigs = append(config.PacketConnConfigs,
			turn.PacketConnConfig{PacketConn: l, RelayAddressGenerator: allocator{s}, PermissionHandler: s.permit})
	}
	return config
}

// Addr returns the address listened on.
func (s *Server) Addr() netip.AddrPort { return s.addr }

// Site returns where this server's allocations are.
func (s *Server) Site() Site {
	return Site{IPs: [2]netip.Addr{s.homes[v4].announced, s.homes[v6].announced}, Ports: s.config.Ports}
}

// PublicIPs returns the operator's public addresses. If there are any, it adds
// this machine's own public address of a family that they leave out.
func (s *Server) PublicIPs() (ips []netip.Addr) {
	if len(s.config.PublicIPs) == 0 {
		return nil
	}
	for _, h := range s.homes {
		if slices.Contains(s.config.PublicIPs, h.announced) || public(h.announced) {
			ips = append(ips, h.announced)
		}
	}
	return ips
}

// Close stops the server and ends its allocations.
func (s *Server) Close() error { return s.turn.Close() }

// Stats returns the server's figures.
func (s *Server) Stats() Stats {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return Stats{len(s.allocations), s.bytes.Load(), s.overRate.Load(), s.forbidden.Load()}
}

func (s *Server) authenticate(request *turn.RequestAttributes) (userID string, key []byte, ok bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	l := s.leases[request.Username]
	if l == nil {
		return "", nil, false
	}
	return l.name, turn.GenerateAuthKey(l.name, request.Realm, l.password), true
}

func (s *Server) withinQuota(userID, _ string, _ net.Addr) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.mayAllocate(s.leases[userID])
}

// mayAllocate counts by the address of the member's WebSocket, which unlike a
// UDP packet's cannot be forged. The caller holds the lock.
func (s *Server) mayAllocate(l *Lease) bool {
	if l == nil || len(l.allocations) >= l.quota {
		return false
	}
	return len(s.allocations) < s.config.Allocations && s.perAddress[l.share.address] < s.config.AllocationsPerAddress
}

// assign records which client a new allocation serves.
func (s *Server) assign(from, relayed net.Addr) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.allocations[addrPort(relayed)]; a != nil {
		a.client = addrPort(from)
		s.clients[a.client] = a
	}
}

// permit grants a permission for any address, and the allocation drops the
// packets that it may not relay. A refusal would hold up pion's client for
// seconds, once for each private address of the peer that it is linking to.
func (s *Server) permit(from net.Addr, peer net.IP) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	a := s.clients[addrPort(from)]
	return a != nil && (a.peers[addr(peer)] || len(a.peers) < peersPerAllocation)
}

// notePeer follows pion's permissions.
func (s *Server) notePeer(relayed net.Addr, peer net.IP, permitted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch a := s.allocations[addrPort(relayed)]; {
	case a == nil:
	case permitted:
		a.peers[addr(peer)] = true
	default:
		delete(a.peers, addr(peer))
	}
}

// foreign reports whether ip is another machine's, and in a network to relay to.
func (s *Server) foreign(ip netip.Addr) bool {
	if slices.Contains(s.machineIPs, ip) || ip == s.homes[familyOf(ip)].announced {
		return false
	}
	return public(ip) || Within(s.config.Allow, ip)
}
