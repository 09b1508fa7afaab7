package relay

import (
	"errors"
	"net"
	"net/netip"
	"syscall"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

// listener is the STUN and TURN socket of one family. It answers from the
// address that was asked. A plain socket on the wildcard address would let the
// routing table choose, and a client's NAT drops a reply from any other address.
//
// pion hands WriteTo the same net.Addr that ReadFrom returned, and ignores its
// Zone. So the Zone carries the control message that sets the reply's source.
type listener struct {
	*net.UDPConn
	family  family
	control [128]byte // for the one goroutine that reads
}

// listen opens the sockets for an address. The wildcard gets one for each
// family that this machine has, on the same port.
func listen(address netip.AddrPort) ([]*listener, error) {
	first, err := listenOn(address)
	if err != nil {
		return nil, err
	}
	if address.Addr() != wildcards[v4] {
		return []*listener{first}, nil
	}
	second, err := listenOn(netip.AddrPortFrom(wildcards[v6], addrPort(first.LocalAddr()).Port()))
	switch {
	case err == nil:
		return []*listener{first, second}, nil
	case !errors.Is(err, syscall.EADDRINUSE): // this machine has no IPv6
		return []*listener{first}, nil
	}
	first.Close()
	if address.Port() == 0 {
		return listen(address)
	}
	return nil, err
}

func listenOn(address netip.AddrPort) (*listener, error) {
	f := familyOf(address.Addr())
	conn, err := net.ListenUDP(networks[f], net.UDPAddrFromAddrPort(address))
	if err != nil {
		return nil, err
	}
	// These fail on Windows, where replies then leave as the routing table says.
	if f == v4 {
		_ = ipv4.NewPacketConn(conn).SetControlMessage(ipv4.FlagDst, true)
	} else {
		_ = ipv6.NewPacketConn(conn).SetControlMessage(ipv6.FlagDst|ipv6.FlagInterface, true)
	}
	return &listener{UDPConn: conn, family: f}, nil
}

func (l *listener) ReadFrom(packet []byte) (int, net.Addr, error) {
	for {
		n, controlSize, _, from, err := l.ReadMsgUDP(packet, l.control[:])
		if oversized(n, packet, err) {
			continue
		}
		if err != nil {
			return 0, nil, err
		}
		from.Zone = string(l.replyControl(l.control[:controlSize], from.IP))
		return n, from, nil
	}
}

// replyControl turns a packet's destination into its reply's source. It returns
// nil if the system did not say what the destination was.
func (l *listener) replyControl(received []byte, client net.IP) []byte {
	if l.family == v4 {
		var m ipv4.ControlMessage
		if m.Parse(received) != nil {
			return nil
		}
		return (&ipv4.ControlMessage{Src: m.Dst}).Marshal()
	}
	var m ipv6.ControlMessage
	if m.Parse(received) != nil {
		return nil
	}
	reply := ipv6.ControlMessage{Src: m.Dst}
	if client.IsLinkLocalUnicast() {
		reply.IfIndex = m.IfIndex
	}
	return reply.Marshal()
}

func (l *listener) WriteTo(packet []byte, to net.Addr) (int, error) {
	client, _ := to.(*net.UDPAddr)
	n, _, err := l.WriteMsgUDPAddrPort(packet, []byte(client.Zone), addrPort(client))
	return n, err
}

// errWindowsMessageSize is WSAEMSGSIZE, which package syscall does not name.
const errWindowsMessageSize = syscall.Errno(10040)

// oversized reports whether a read met a packet too long for its buffer. Other
// systems cut the packet short, but Windows returns an error, and pion stops
// reading a socket for good at its first error.
func oversized(n int, buffer []byte, err error) bool {
	return n == len(buffer) || errors.Is(err, errWindowsMessageSize)
}
