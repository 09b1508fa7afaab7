package relay

import (
	"crypto/rand"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/time/rate"
)

// Member says whose a lease is.
type Member struct {
	// Room is the same for those who may reach each other.
	Room string
	// Name is unique on the server. It crosses the network in the clear, as TURN's user name.
	Name string
	// Address is the one from which the member's WebSocket came.
	Address netip.Addr
	// Weight multiplies the member's rate and its number of allocations. Zero is 1.
	Weight int
	// Guest means that it may reach only the members that are not guests.
	Guest bool
}

// A Lease is a member's right to allocations. Its credentials work for exactly
// as long as it lasts, and its allocations end with it.
type Lease struct {
	server   *Server
	name     string
	password string
	room     *room
	guest    bool
	quota    int // of allocations
	limiter  *rate.Limiter

	// The server's lock guards the rest.
	share       Share
	holders     int       // more than one while a new socket replaces an old one
	ends        time.Time // once it has no holder
	allocations map[*allocation]bool
}

// room lists what its members' allocations may reach.
type room struct {
	name   string
	leases []*Lease
	sites  []Site // of the other instances that its members use
}

// Lease returns the member's lease, which is new unless the member has resumed.
// Each call needs one Release.
func (s *Server) Lease(m Member) *Lease {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.leases[m.Name]
	if l == nil {
		if s.rooms[m.Room] == nil {
			s.rooms[m.Room] = &room{name: m.Room}
		}
		weight := max(1, m.Weight)
		l = &Lease{
			server: s, name: m.Name, password: rand.Text(), room: s.rooms[m.Room], guest: m.Guest,
			quota: weight * allocationsPerMember, limiter: NewLimiter(weight * s.config.Rate), allocations: map[*allocation]bool{},
		}
		l.room.leases = append(l.room.leases, l)
		s.leases[m.Name] = l
	}
	l.share = s.config.Budget.Share(m.Address)
	l.holders++
	return l
}

// Credentials returns TURN's user name and password.
func (l *Lease) Credentials() (username, password string) { return l.name, l.password }

// Release ends the lease after a while, unless its member resumes.
func (l *Lease) Release(after time.Duration) {
	l.server.mu.Lock()
	defer l.server.mu.Unlock()
	l.holders--
	l.ends = time.Now().Add(after)
}

// Meet lets the lease's room reach the allocations of another instance, which
// one of its members uses.
func (l *Lease) Meet(site Site) {
	l.server.mu.Lock()
	defer l.server.mu.Unlock()
	if !slices.Contains(l.room.sites, site) {
		l.room.sites = append(l.room.sites, site)
	}
}

// Sweep ends the leases whose time has come, and their allocations.
func (s *Server) Sweep(now time.Time) {
	for _, a := range s.endLeases(now) {
		a.Close() // pion forgets an allocation when it can no longer read from it
	}
}

func (s *Server) endLeases(now time.Time) (orphans []*allocation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, l := range s.leases {
		if l.holders > 0 || now.Before(l.ends) {
			continue
		}
		delete(s.leases, name)
		l.room.leases = slices.DeleteFunc(l.room.leases, func(other *Lease) bool { return other == l })
		if len(l.room.leases) == 0 {
			delete(s.rooms, l.room.name)
		}
		for a := range l.allocations {
			orphans = append(orphans, a)
		}
	}
	return orphans
}

// talksTo reports whether packets may pass between two leases.
func (l *Lease) talksTo(other *Lease) bool {
	return other != l && other.room == l.room && (!l.guest || !other.guest)
}

// reaches reports whether the lease may exchange packets with an address that
// is not an allocation on this server: another member's own address, or an
// allocation on another instance. The caller holds the server's lock.
func (l *Lease) reaches(peer netip.AddrPort) bool {
	if slices.ContainsFunc(l.room.sites, func(site Site) bool { return site.contains(peer) }) {
		return true
	}
	// One machine's IPv6 addresses differ from socket to socket, within its /64.
	isThere := func(other *Lease) bool { return l.talksTo(other) && other.share.address.Contains(peer.Addr()) }
	return slices.ContainsFunc(l.room.leases, isThere) && l.server.foreign(peer.Addr())
}
