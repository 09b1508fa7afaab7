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

// A family is IPv4 or IPv6.
type family int

const (
	v4 family = iota
	v6
)

var (
	networks  = [...]string{v4: "udp4", v6: "udp6"}
	wildcards = [...]netip.Addr{v4: netip.IPv4Unspecified(), v6: netip.IPv6Unspecified()}
	loopbacks = [...]netip.Addr{v4: netip.AddrFrom4([4]byte{127, 0, 0, 1}), v6: netip.IPv6Loopback()}
)

func familyOf(ip netip.Addr) family {
	if ip.Unmap().Is4() {
		return v4
	}
	return v6
}

// A home is where the allocations of one family live. It is zero if this
// machine cannot relay in that family.
type home struct {
	announced netip.Addr // what clients are told
	bound     netip.Addr // differs from announced behind a NAT, and may then be the wildcard
}

// chooseHome prefers the operator's public address, then the address listened
// on, then a public address of this machine, and then a private one.
func chooseHome(f family, listen netip.Addr, publicIPs, machineIPs []netip.Addr) home {
	first := func(ips []netip.Addr, wanted func(netip.Addr) bool) netip.Addr {
		for _, ip := range ips {
			if familyOf(ip) == f && wanted(ip) {
				return ip
			}
		}
		return netip.Addr{}
	}
	given := first(publicIPs, netip.Addr.IsValid)
	var listening netip.Addr
	if !listen.IsUnspecified() && familyOf(listen) == f {
		listening = listen
	}
	switch {
	case slices.Contains(machineIPs, given):
		return home{given, given}
	case given.IsValid():
		return home{given, cmp.Or(listening, wildcards[f])}
	case !listen.IsUnspecified():
		return home{listening, listening}
	}
	own := cmp.Or(first(machineIPs, public), first(machineIPs, netip.Addr.IsGlobalUnicast))
	return home{own, own}
}

func machineAddresses() ([]netip.Addr, error) {
	addresses, err := net.InterfaceAddrs()
	var ips []netip.Addr
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok {
			ips = append(ips, addr(network.IP))
		}
	}
	return ips, err
}

// A Site is where the allocations of one server can be reached.
type Site struct {
	IPs   [2]netip.Addr `json:"ips"` // IPv4 and IPv6, either of which may be zero
	Ports [2]uint16     `json:"ports"`
}

func (s Site) contains(peer netip.AddrPort) bool {
	return s.IPs[familyOf(peer.Addr())] == peer.Addr() && s.Ports[0] <= peer.Port() && peer.Port() <= s.Ports[1]
}

func addrPort(a net.Addr) netip.AddrPort {
	udp, _ := a.(*net.UDPAddr)
	both := udp.AddrPort()
	return netip.AddrPortFrom(both.Addr().Unmap().WithZone(""), both.Port())
}

func addr(ip net.IP) netip.Addr {
	a, _ := netip.AddrFromSlice(ip)
	return a.Unmap()
}
