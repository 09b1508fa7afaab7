//go:build !js

package relay

import (
	"fmt"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/pion/logging"
	"github.com/pion/stun/v4"
	"github.com/pion/turn/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const patience = 20 * time.Second

func listen(t *testing.T, change func(*Config)) *Server {
	config := Config{Address: "127.0.0.1:0", Ports: [2]uint16{49152, 65535}, Allocations: 1000, AllocationsPerAddress: 1000, Rate: 1 << 20}
	if change != nil {
		change(&config)
	}
	s, err := Listen(config)
	require.NoError(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func socket(t *testing.T) net.PacketConn {
	conn, err := net.ListenPacket("udp4", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func clientWith(t *testing.T, s *Server, username, password string) *turn.Client {
	client, err := turn.NewClient(&turn.ClientConfig{
		STUNServerAddr: s.Addr().String(), TURNServerAddr: s.Addr().String(), Conn: socket(t),
		Username: username, Password: password, LoggerFactory: &logging.DefaultLoggerFactory{},
	})
	require.NoError(t, err)
	require.NoError(t, client.Listen())
	t.Cleanup(client.Close)
	return client
}

func clientFor(t *testing.T, s *Server, user string) *turn.Client {
	username, password := Credentials(s.Secret(), user, time.Hour)
	return clientWith(t, s, username, password)
}

func allocate(t *testing.T, client *turn.Client) net.PacketConn {
	conn, err := client.Allocate()
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func linked(t *testing.T, s *Server) (a, b net.PacketConn) {
	first, second := clientFor(t, s, "a"), clientFor(t, s, "b")
	a, b = allocate(t, first), allocate(t, second)
	require.NoError(t, second.CreatePermission(a.LocalAddr()))
	return a, b
}

func TestSTUNNeedsNoCredentials(t *testing.T) {
	s := listen(t, func(c *Config) { c.STUNOnly = true })
	mapped, err := clientWith(t, s, "", "").SendBindingRequest()
	require.NoError(t, err)
	assert.Equal(t, "127.0.0.1", addrPort(mapped).Addr().String())
	_, err = clientFor(t, s, "a").Allocate()
	assert.Error(t, err)
}

func TestAllocationsReachEachOther(t *testing.T) {
	// The second stands for a NAT's outer address, which this machine does not have.
	for _, ip := range []string{"127.0.0.1", "127.0.0.2"} {
		a, b := linked(t, listen(t, func(c *Config) { c.PublicIP = netip.MustParseAddr(ip) }))
		assert.Equal(t, ip, addrPort(a.LocalAddr()).Addr().String())
		_, err := a.WriteTo([]byte("hello"), b.LocalAddr())
		require.NoError(t, err)
		require.NoError(t, b.SetReadDeadline(time.Now().Add(patience)))
		packet := make([]byte, 100)
		n, from, err := b.ReadFrom(packet)
		require.NoError(t, err)
		assert.Equal(t, "hello", string(packet[:n]))
		assert.Equal(t, a.LocalAddr().String(), from.String())
	}
}

func TestOtherPortsOfThisMachineAreOutOfReach(t *testing.T) {
	s, service := listen(t, nil), socket(t)
	a := allocate(t, clientFor(t, s, "a"))
	_, err := a.WriteTo([]byte("let me in"), service.LocalAddr())
	require.NoError(t, err)
	_, err = service.WriteTo([]byte("nor this way"), a.LocalAddr())
	require.NoError(t, err)
	require.Eventually(t, func() bool { return s.Stats().Forbidden == 2 }, patience, time.Millisecond)
	assert.Zero(t, s.Stats().Bytes)
}

// The filter is tested as a function, so no packet goes to these addresses.
func TestAddressFilter(t *testing.T) {
	client := &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1}
	a := &allocation{peers: map[netip.Addr]bool{}}
	s := &Server{
		config:     Config{Allow: prefixes("192.168.7.0/24")},
		machineIPs: []netip.Addr{netip.MustParseAddr("11.0.0.2"), netip.MustParseAddr("192.168.7.1")},
		clients:    map[netip.AddrPort]*allocation{addrPort(client): a},
	}
	check := func(want bool, ips ...string) {
		for _, ip := range ips {
			assert.Equal(t, want, s.permit(client, net.ParseIP(ip)), ip)
			_, routed := s.route(addrPort(&net.UDPAddr{IP: net.ParseIP(ip), Port: 80}))
			assert.Equal(t, want, routed, ip)
		}
	}
	check(true, "11.0.0.1", "100.128.0.0", "172.32.0.0", "223.255.255.255", "::ffff:11.0.0.1", "2a00::1", "192.168.7.9")
	check(false, "0.0.0.0", "10.1.2.3", "100.64.0.1", "127.9.9.9", "169.254.0.1", "172.31.255.255", "192.0.0.8", "192.168.8.1",
		"198.19.0.1", "203.0.113.1", "224.0.0.251", "240.0.0.1", "255.255.255.255", "11.0.0.2", "192.168.7.1",
		"::", "::1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "64:ff9b:1::1", "100::1", "2001::1", "2001:db8::1",
		"2002:a00:1::1", "fc00::1", "fd00::1", "fe80::1", "fec0::1", "ff02::1")

	for i := range peersPerAllocation {
		s.notePeer(client, net.IPv4(12, 0, 0, byte(i)), true)
	}
	assert.False(t, s.permit(client, net.IPv4(13, 0, 0, 1)), "one too many")
	assert.True(t, s.permit(client, net.IPv4(12, 0, 0, 1)), "a refresh")
}

func TestCredentials(t *testing.T) {
	s := listen(t, nil)
	expired, itsPassword := Credentials(s.Secret(), "a", -time.Minute)
	forged, otherPassword := Credentials("another secret", "a", time.Hour)
	for username, password := range map[string]string{expired: itsPassword, forged: otherPassword, "a": "b"} {
		_, err := clientWith(t, s, username, password).Allocate()
		assert.Error(t, err, username)
	}
	ancient, _ := Credentials(s.Secret(), "a", -25*time.Hour)
	for _, method := range []stun.Method{stun.MethodRefresh, stun.MethodCreatePermission, stun.MethodChannelBind} {
		_, _, ok := s.authenticate(&turn.RequestAttributes{Username: expired, Method: method})
		assert.True(t, ok, "a link in use outlives its credentials")
		_, _, ok = s.authenticate(&turn.RequestAttributes{Username: ancient, Method: method})
		assert.False(t, ok)
	}
}

func TestTCPIsNotRelayed(t *testing.T) {
	_, err := clientFor(t, listen(t, nil), "a").AllocateTCP()
	assert.Error(t, err)
}

func TestAllocationQuotas(t *testing.T) {
	for name, c := range map[string]struct {
		most   int
		change func(*Config)
	}{
		"user":    {allocationsPerUser, nil},
		"address": {3, func(c *Config) { c.AllocationsPerAddress = 3 }},
		"server":  {3, func(c *Config) { c.Allocations = 3 }},
	} {
		t.Run(name, func(t *testing.T) {
			s := listen(t, c.change)
			next := func(i int) *turn.Client {
				if name == "user" {
					i = 0
				}
				return clientFor(t, s, fmt.Sprint(i))
			}
			var last net.PacketConn
			for i := range c.most {
				last = allocate(t, next(i))
			}
			_, err := next(-1).Allocate()
			require.Error(t, err)
			last.Close()
			require.Eventually(t, func() bool { return s.Stats().Allocations < c.most }, patience, time.Millisecond)
			allocate(t, next(-1))
		})
	}
}

func TestBandwidthQuota(t *testing.T) {
	s := listen(t, func(c *Config) { c.Rate = 1 }) // so only the burst of 4 KB passes
	a, b := linked(t, s)
	for range 10 {
		_, err := a.WriteTo(make([]byte, 1000), b.LocalAddr())
		require.NoError(t, err)
	}
	require.Eventually(t, func() bool { return s.Stats().OverRate == 7 }, patience, time.Millisecond)
}
