// Package testnet is an internet inside the process, for tests in virtual time.
package testnet

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pion/logging"
	"github.com/pion/transport/v5"
	"github.com/pion/transport/v5/vnet"
	"github.com/pion/turn/v5"
	"github.com/stretchr/testify/require"
)

// Delay is the time that a UDP packet takes.
const Delay = 25 * time.Millisecond

// Net carries UDP between hosts, and is the [net.Listener] of one TCP server.
type Net struct {
	t        *testing.T
	router   *vnet.Router
	accepted chan net.Conn
	closed   chan struct{}
	close    func()

	mu    sync.Mutex
	hosts int
	drop  func(from, to string) bool
}

// New returns a network that ends with the test.
func New(t *testing.T) *Net {
	router, err := vnet.NewRouter(&vnet.RouterConfig{CIDR: "203.0.113.0/24", MinDelay: Delay, LoggerFactory: logging.NewDefaultLoggerFactory()})
	require.NoError(t, err)
	n := &Net{t: t, router: router, accepted: make(chan net.Conn), closed: make(chan struct{})}
	n.close = sync.OnceFunc(func() { close(n.closed) })
	router.AddChunkFilter(n.pass)
	require.NoError(t, router.Start())
	t.Cleanup(func() {
		require.NoError(t, router.Stop())
		time.Sleep(time.Minute) // pion's goroutines outlast their connections by a timer or two
	})
	return n
}

// Host is a machine on the network.
type Host struct {
	*vnet.Net
	IP      string
	network *Net

	mu      sync.Mutex
	streams []net.Conn
	cut     bool
}

// Host adds a machine.
func (n *Net) Host() *Host {
	h := &Host{network: n, IP: n.nextIP()}
	var err error
	h.Net, err = vnet.NewNet(&vnet.NetConfig{StaticIPs: []string{h.IP}})
	require.NoError(n.t, err)
	require.NoError(n.t, n.router.AddNet(h.Net))
	return h
}

// TURN adds a machine with a TURN server on port 3478, and returns its IP.
func (n *Net) TURN(authenticate turn.AuthHandler) string {
	host := n.Host()
	socket, err := host.ListenPacket("udp4", host.IP+":3478")
	require.NoError(n.t, err)
	server, err := turn.NewServer(turn.ServerConfig{
		Realm:       "test",
		AuthHandler: authenticate,
		PacketConnConfigs: []turn.PacketConnConfig{{
			PacketConn:            socket,
			RelayAddressGenerator: &turn.RelayAddressGeneratorStatic{RelayAddress: net.ParseIP(host.IP), Address: host.IP, Net: host.Net},
		}},
	})
	require.NoError(n.t, err)
	n.t.Cleanup(func() { server.Close() })
	return host.IP
}

func (n *Net) nextIP() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.hosts++
	return fmt.Sprint("203.0.113.", n.hosts)
}

// Move gives the host a new address in place of its old one, and breaks its streams.
func (h *Host) Move() {
	require.NoError(h.network.t, h.RemoveAddress("eth0", net.ParseIP(h.IP)))
	h.IP = h.network.nextIP()
	require.NoError(h.network.t, h.AddAddress("eth0", &net.IPNet{IP: net.ParseIP(h.IP), Mask: net.CIDRMask(24, 32)}))
	h.CutTCP(false)
}

// Drop loses each UDP packet for which drop, given two IPs, says so. Nil loses none.
func (n *Net) Drop(drop func(from, to string) bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.drop = drop
}

// All is the rule for Drop that blocks UDP.
func All(_, _ string) bool { return true }

// Between is the rule for Drop that parts two hosts.
func Between(a, b *Host) func(from, to string) bool {
	return func(from, to string) bool { return from == a.IP && to == b.IP || from == b.IP && to == a.IP }
}

func (n *Net) pass(packet vnet.Chunk) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	from, _, _ := strings.Cut(packet.SourceAddr().String(), ":")
	to, _, _ := strings.Cut(packet.DestinationAddr().String(), ":")
	return n.drop == nil || !n.drop(from, to)
}

// ListenUDP gives each packet that arrives an instant of its own. If both ends
// of a link close in the same one, pion waits for a timer while it holds a
// lock, and virtual time stands still.
func (h *Host) ListenUDP(network string, address *net.UDPAddr) (transport.UDPConn, error) {
	socket, err := h.Net.ListenUDP(network, address)
	if err != nil {
		return nil, err
	}
	return unevenSocket{socket}, nil
}

type unevenSocket struct{ transport.UDPConn }

func (s unevenSocket) ReadFrom(buffer []byte) (int, net.Addr, error) {
	n, from, err := s.UDPConn.ReadFrom(buffer)
	if err == nil {
		time.Sleep(1 + rand.N(time.Microsecond))
	}
	return n, from, err
}

// DialContext opens a stream to the listener, whatever the address.
func (h *Host) DialContext(ctx context.Context, _, _ string) (net.Conn, error) {
	near, far := net.Pipe()
	h.mu.Lock()
	h.streams = append(h.streams, near)
	cut := h.cut
	h.mu.Unlock()
	if cut {
		return nil, net.ErrClosed
	}
	select {
	case h.network.accepted <- far:
		return near, nil
	case <-h.network.closed:
		return nil, net.ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// CutTCP breaks the host's streams, and says whether new ones are refused too.
func (h *Host) CutTCP(refuse bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, stream := range h.streams {
		stream.Close()
	}
	h.streams, h.cut = nil, refuse
}

// Accept implements net.Listener.
func (n *Net) Accept() (net.Conn, error) {
	select {
	case stream := <-n.accepted:
		return stream, nil
	case <-n.closed:
		return nil, net.ErrClosed
	}
}

// Close implements net.Listener.
func (n *Net) Close() error {
	n.close()
	return nil
}

// Addr implements net.Listener.
func (n *Net) Addr() net.Addr { return &net.TCPAddr{} }
