package relay

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
)

// special lists the IANA special-purpose blocks. For IPv6, only those within
// 2000::/3 are needed; outside it are loopback, NAT64, ULA, multicast and more.
var special = prefixes(
	"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12",
	"192.0.0.0/24", "192.0.2.0/24", "192.31.196.0/24", "192.52.193.0/24", "192.88.99.0/24", "192.168.0.0/16",
	"192.175.48.0/24", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3",
	"168.63.129.16/32", // not IANA's: Azure's host services
	"::/3", "4000::/2", "8000::/1",
	"2001::/23", "2001:db8::/32", "2002::/16", "2620:4f:8000::/48", "3fff::/20",
)

func prefixes(texts ...string) (list []netip.Prefix) {
	for _, text := range texts {
		list = append(list, netip.MustParsePrefix(text))
	}
	return list
}

// Within reports whether ip is in one of the networks.
func Within(networks []netip.Prefix, ip netip.Addr) bool {
	ip = ip.Unmap().WithZone("")
	return slices.ContainsFunc(networks, func(p netip.Prefix) bool { return p.Contains(ip) })
}

func public(ip netip.Addr) bool { return ip.IsValid() && !Within(special, ip) }

// Subscriber returns what counts as one address for limits: an IPv4 address,
// or an IPv6 /64, since one customer has the whole of that.
func Subscriber(ip netip.Addr) netip.Prefix {
	ip = ip.Unmap()
	prefix, _ := ip.Prefix(min(64, ip.BitLen()))
	return prefix
}

func (s *Server) chooseAddresses() error {
	interfaces, err := net.InterfaceAddrs()
	if err != nil {
		return err
	}
	var publicIP, privateIP netip.Addr
	for _, address := range interfaces {
		prefix, _ := netip.ParsePrefix(address.String())
		ip := prefix.Addr()
		s.machineIPs = append(s.machineIPs, ip)
		if ip.Is4() && public(ip) {
			publicIP = cmp.Or(publicIP, ip)
		} else if ip.Is4() && ip.IsGlobalUnicast() {
			privateIP = cmp.Or(privateIP, ip)
		}
	}
	if !s.addr.Addr().IsUnspecified() {
		s.localIP = s.addr.Addr()
	}
	loopback := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	s.relayIP = cmp.Or(s.config.PublicIP.Unmap(), s.localIP, publicIP, privateIP, loopback)
	if s.relayIP.Is6() {
		loopback = netip.IPv6Loopback()
	}
	s.localIP = cmp.Or(s.localIP, loopback)
	return nil
}

// foreign reports whether ip is another machine's, and one to relay to.
func (s *Server) foreign(ip netip.Addr) bool {
	return ip != s.relayIP && !slices.Contains(s.machineIPs, ip) && (public(ip) || Within(s.config.Allow, ip))
}

// permit decides TURN permissions. They name no port, so this machine's own
// address passes here and is narrowed by route.
func (s *Server) permit(from net.Addr, peer net.IP) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	a, ip := s.clients[addrPort(from)], addr(peer)
	ok := a != nil && (a.peers[ip] || len(a.peers) < peersPerAllocation) && (ip == s.relayIP || s.foreign(ip))
	if !ok {
		s.forbidden.Add(1)
	}
	return ok
}

// route returns where to send a packet for peer. On this machine only other
// allocations can be reached, and directly: a NAT in front may not turn packets round.
func (s *Server) route(peer netip.AddrPort) (netip.AddrPort, bool) {
	if peer.Addr() == s.relayIP {
		return netip.AddrPortFrom(s.localIP, peer.Port()), s.allocated(peer.Port())
	}
	return peer, s.foreign(peer.Addr())
}

// origin undoes route for the source of a packet that has arrived.
func (s *Server) origin(from netip.AddrPort) (netip.AddrPort, bool) {
	if from.Addr() == s.localIP {
		return netip.AddrPortFrom(s.relayIP, from.Port()), s.allocated(from.Port())
	}
	return from, s.foreign(from.Addr())
}

func (s *Server) allocated(port uint16) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.ports[port] != nil
}
