// Package relay is the signaling server's STUN and TURN service: pion/turn,
// with the guards that a relay on the open internet needs.
package relay

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pion/logging"
	"github.com/pion/turn/v5"
	"golang.org/x/time/rate"
)

const (
	realm = "instep"
	// allocationsPerUser is for a member's 47 links, on two interfaces or
	// through an ICE restart.
	allocationsPerUser = 128
	// peersPerAllocation is many times one link's candidates. pion sets no bound.
	peersPerAllocation = 64
	// packetCost, in bytes, makes small packets pay for their headers and handling.
	packetCost = 200
)

// Config sets up a Server.
type Config struct {
	Address  string
	PublicIP netip.Addr // optional
	Ports    [2]uint16
	Allow    []netip.Prefix // special networks to relay to all the same
	STUNOnly bool

	Allocations, AllocationsPerAddress int
	Rate                               int // bytes a second for each user
}

// Stats are a Server's figures.
type Stats struct {
	Allocations                int
	Bytes, OverRate, Forbidden uint64
}

// Server answers STUN and TURN on one UDP port.
type Server struct {
	config Config
	addr   netip.AddrPort
	secret string
	turn   *turn.Server

	// Allocations are said to be on relayIP, and reach each other on localIP.
	relayIP, localIP netip.Addr
	machineIPs       []netip.Addr

	bytes, overRate, forbidden atomic.Uint64

	mu        sync.RWMutex
	ports     map[uint16]*allocation
	clients   map[netip.AddrPort]*allocation
	users     map[string]*user
	addresses map[netip.Prefix]int
}

type user struct {
	allocations int
	limiter     *rate.Limiter
}

// Listen starts a Server.
func Listen(config Config) (*Server, error) {
	conn, err := net.ListenPacket("udp", config.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen for STUN and TURN; choose another UDP address: %w", err)
	}
	s := &Server{
		config: config, addr: addrPort(conn.LocalAddr()), secret: rand.Text(),
		ports: map[uint16]*allocation{}, clients: map[netip.AddrPort]*allocation{},
		users: map[string]*user{}, addresses: map[netip.Prefix]int{},
	}
	if err = s.chooseAddresses(); err == nil {
		s.turn, err = turn.NewServer(s.turnConfig(conn))
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("cannot start STUN and TURN: %w", err)
	}
	return s, nil
}

func (s *Server) turnConfig(conn net.PacketConn) turn.ServerConfig {
	// pion's messages quote user names, and any stranger's packet can cause one.
	quiet := &logging.DefaultLoggerFactory{DefaultLogLevel: logging.LogLevelDisabled}
	return turn.ServerConfig{
		Realm:         realm,
		LoggerFactory: quiet,
		PacketConnConfigs: []turn.PacketConnConfig{{
			PacketConn:            conn,
			RelayAddressGenerator: newAllocator(s),
			PermissionHandler:     s.permit,
		}},
		StrictAddressFamily: s.relayIP.Is4(), // so that a client on IPv6 gets an IPv4 relay
		AuthHandler:         s.authenticate,
		QuotaHandler:        s.withinQuota,
		EventHandler: turn.EventHandler{
			OnAllocationCreated: func(from, _ net.Addr, _, _, _ string, relayed net.Addr, _ int) { s.assign(from, relayed) },
			OnPermissionCreated: func(from, _ net.Addr, _, _, _ string, _ net.Addr, peer net.IP) { s.notePeer(from, peer, true) },
			OnPermissionDeleted: func(from, _ net.Addr, _, _, _ string, _ net.Addr, peer net.IP) { s.notePeer(from, peer, false) },
		},
	}
}

// Addr returns the address listened on.
func (s *Server) Addr() netip.AddrPort { return s.addr }

// Secret returns the secret from which Credentials for this server are made.
func (s *Server) Secret() string { return s.secret }

// Close stops the server and ends its allocations.
func (s *Server) Close() error { return s.turn.Close() }

// Stats returns the server's figures.
func (s *Server) Stats() Stats {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return Stats{len(s.ports), s.bytes.Load(), s.overRate.Load(), s.forbidden.Load()}
}

func (s *Server) withinQuota(userID, _ string, from net.Addr) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	u := s.users[userID]
	return len(s.ports) < s.config.Allocations &&
		s.addresses[Subscriber(addrPort(from).Addr())] < s.config.AllocationsPerAddress &&
		(u == nil || u.allocations < allocationsPerUser)
}

// assign records whose a new allocation is.
func (s *Server) assign(from, relayed net.Addr) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.ports[addrPort(relayed).Port()]; a != nil {
		a.client = addrPort(from)
		s.clients[a.client] = a
		s.addresses[Subscriber(a.client.Addr())]++
	}
}

// notePeer follows pion's permissions, which it checks only after we have metered a packet.
func (s *Server) notePeer(from net.Addr, peer net.IP, permitted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.clients[addrPort(from)]; a != nil && permitted {
		a.peers[addr(peer)] = true
	} else if a != nil {
		delete(a.peers, addr(peer))
	}
}

// NewLimiter returns a limiter for Allow, with half a second's burst.
func NewLimiter(bytesPerSecond int) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(bytesPerSecond), max(bytesPerSecond/2, 4096))
}

// Allow reports whether a packet of this size is within the rate.
func Allow(limiter *rate.Limiter, size int) bool {
	return limiter.AllowN(time.Now(), size+packetCost)
}

func addrPort(a net.Addr) netip.AddrPort {
	udp, _ := a.(*net.UDPAddr)
	both := udp.AddrPort()
	return netip.AddrPortFrom(both.Addr().Unmap(), both.Port())
}

func addr(ip net.IP) netip.Addr {
	a, _ := netip.AddrFromSlice(ip)
	return a.Unmap()
}
