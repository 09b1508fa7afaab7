//go:build !js

package rtc

import (
	"context"
	"net"
	"net/netip"
	"time"

	"github.com/pion/transport/v5"
	"github.com/pion/transport/v5/stdnet"
)

const (
	// dialTimeout is for a TURN server over TCP or TLS.
	dialTimeout = 10 * time.Second
	// socketBuffer holds what arrives of a download while the reader waits for
	// a processor. The system may grant less.
	socketBuffer = 1 << 20
)

// systemNet is the operating system's network, as one connection uses it.
type systemNet struct {
	stdnet.Net
	closing context.Context // ends when the connection begins to close
}

// Interfaces lists them afresh each time. pion's own lists them once, so an ICE
// restart would never find a new address.
func (*systemNet) Interfaces() ([]*transport.Interface, error) {
	now, err := stdnet.NewNet()
	if err != nil {
		return nil, err
	}
	return now.Interfaces()
}

func (n *systemNet) ListenUDP(network string, address *net.UDPAddr) (transport.UDPConn, error) {
	socket, err := n.Net.ListenUDP(network, address)
	if err != nil {
		return nil, err
	}
	_ = socket.SetReadBuffer(socketBuffer) // a smaller one only loses more of a burst
	return socket, nil
}

// ListenPacket opens pion's sockets to TURN servers over UDP.
func (n *systemNet) ListenPacket(network, address string) (net.PacketConn, error) {
	socket, err := net.ListenPacket(network, address)
	if err != nil {
		return nil, err
	}
	return turnSocket{socket}, nil
}

// DialTCP opens pion's streams to TURN servers. pion waits for it when it
// closes, and the system takes two minutes to give up on a port that drops packets.
func (n *systemNet) DialTCP(network string, _, server *net.TCPAddr) (transport.TCPConn, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	stream, err := dialer.DialContext(n.closing, network, server.String())
	if err != nil {
		return nil, err
	}
	tcp, _ := stream.(*net.TCPConn)
	return turnStream{tcp}, nil
}

// pion asks a TURN server for a relayed address in the family of its socket's
// LocalAddr. A peer with only IPv6 would then have no address in common with one
// that has only IPv4. These report IPv4, for which pion names no family, so that
// it takes the server's default as a browser does.
type (
	turnSocket struct{ net.PacketConn }
	turnStream struct{ *net.TCPConn }
)

func (s turnSocket) LocalAddr() net.Addr {
	return &net.UDPAddr{IP: net.IPv4zero, Port: portOf(s.PacketConn.LocalAddr())}
}

func (s turnStream) LocalAddr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4zero, Port: portOf(s.TCPConn.LocalAddr())}
}

func portOf(address net.Addr) int {
	both, _ := netip.ParseAddrPort(address.String()) // an open socket's always parses
	return int(both.Port())
}
