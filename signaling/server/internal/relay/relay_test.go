//go:build !js

package relay

import (
	"fmt"
	"net"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pion/logging"
	"github.com/pion/turn/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const patience = 20 * time.Second

var ip = netip.MustParseAddr

func start(t *testing.T, change func(*Config)) *Server {
	config := Config{
		Address: "127.0.0.1:0", Ports: [2]uint16{49152, 65535}, Allocations: 1000, AllocationsPerAddress: 1000,
		Rate: 1 << 20, Budget: NewBudget(1<<30, 1<<30),
	}
	if change != nil {
		change(&config)
	}
	s, err := Listen(config)
	require.NoError(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func socket(t *testing.T, host netip.Addr) net.PacketConn {
	conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(host, 0)))
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func clientWith(t *testing.T, s *Server, username, password string) *turn.Client {
	client, err := turn.NewClient(&turn.ClientConfig{
		STUNServerAddr: s.Addr().String(), TURNServerAddr: s.Addr().String(), Conn: socket(t, s.Addr().Addr()),
		Username: username, Password: password, LoggerFactory: &logging.DefaultLoggerFactory{},
	})
	require.NoError(t, err)
	require.NoError(t, client.Listen())
	t.Cleanup(client.Close)
	return client
}

func clientOf(t *testing.T, l *Lease) *turn.Client {
	return clientWith(t, l.server, l.name, l.password)
}

func enter(s *Server, room, name string) *Lease {
	return s.Lease(Member{Room: room, Name: name, Address: loopbacks[v4]})
}

func allocate(t *testing.T, client *turn.Client) net.PacketConn {
	conn, err := client.Allocate()
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// link returns an allocation for each lease, of which the second expects the first.
func link(t *testing.T, first, second *Lease) (a, b net.PacketConn) {
	receiver := clientOf(t, second)
	a, b = allocate(t, clientOf(t, first)), allocate(t, receiver)
	require.NoError(t, receiver.CreatePermission(a.LocalAddr()))
	return a, b
}

func send(t *testing.T, from, to net.PacketConn, data []byte) {
	_, err := from.WriteTo(data, to.LocalAddr())
	require.NoError(t, err)
}

func requireDelivery(t *testing.T, from, to net.PacketConn) {
	t.Helper()
	send(t, from, to, []byte("hello"))
	require.NoError(t, to.SetReadDeadline(time.Now().Add(patience)))
	packet := make([]byte, 100)
	n, sender, err := to.ReadFrom(packet)
	require.NoError(t, err)
	assert.Equal(t, "hello", string(packet[:n]))
	assert.Equal(t, from.LocalAddr().String(), sender.String())
}

func awaitForbidden(t *testing.T, s *Server, packets uint64) {
	t.Helper()
	require.Eventually(t, func() bool { return s.Stats().Forbidden == packets }, patience, time.Millisecond)
	assert.Zero(t, s.Stats().Bytes)
}

func TestSTUNNeedsNoCredentials(t *testing.T) {
	mapped, err := clientWith(t, start(t, nil), "", "").SendBindingRequest()
	require.NoError(t, err)
	assert.Equal(t, loopbacks[v4], addrPort(mapped).Addr())
}

func TestMembersOfARoomReachEachOther(t *testing.T) {
	// The second stands for a NAT's outer address, which this machine does not have.
	for _, outer := range []netip.Addr{ip("127.0.0.1"), ip("127.0.0.2")} {
		s := start(t, func(c *Config) { c.PublicIPs = []netip.Addr{outer} })
		a, b := link(t, enter(s, "rink", "a"), enter(s, "rink", "b"))
		assert.Equal(t, outer, addrPort(a.LocalAddr()).Addr())
		requireDelivery(t, a, b)
	}
}

func TestNobodyElseIsReached(t *testing.T) {
	s := start(t, nil)
	member, service := enter(s, "rink", "a"), socket(t, loopbacks[v4])
	a, stranger := link(t, member, enter(s, "pool", "b"))
	send(t, a, stranger, []byte("another room"))
	send(t, a, allocate(t, clientOf(t, member)), []byte("itself"))
	send(t, a, service, []byte("another port of this machine"))
	send(t, service, a, []byte("nor this way"))
	awaitForbidden(t, s, 4)
}

func TestMembersOnTwoInstancesReachEachOtherOnceTheyHaveMet(t *testing.T) {
	here, there := start(t, nil), start(t, nil)
	first, second := enter(here, "rink", "a"), enter(there, "rink", "b")
	a, b := link(t, first, second)
	send(t, a, b, []byte("too early"))
	awaitForbidden(t, here, 1)
	first.Meet(there.Site())
	second.Meet(here.Site())
	requireDelivery(t, a, b)
}

// The filter is tested as a function, so no packet goes to these addresses.
func TestAddressFilter(t *testing.T) {
	s := start(t, func(c *Config) { c.Allow = prefixes("192.168.7.0/24") })
	s.machineIPs = []netip.Addr{ip("11.0.0.2"), ip("192.168.7.1")}
	check := func(want bool, addresses ...string) {
		for _, address := range addresses {
			peer := netip.AddrPortFrom(ip(address).Unmap(), 80)
			l := s.Lease(Member{Room: address, Name: "a" + address, Address: ip(address)})
			assert.False(t, l.reaches(peer), "no other member is at %s", address)
			s.Lease(Member{Room: address, Name: "b" + address, Address: ip(address)})
			assert.Equal(t, want, l.reaches(peer), address)
			assert.False(t, l.reaches(netip.MustParseAddrPort("12.0.0.1:80")))
		}
	}
	check(true, "11.0.0.1", "100.128.0.0", "172.32.0.0", "223.255.255.255", "::ffff:11.0.0.1", "2a00::1", "192.168.7.9")
	check(false, "0.0.0.0", "10.1.2.3", "100.64.0.1", "127.9.9.9", "169.254.0.1", "172.31.255.255", "192.0.0.8", "192.168.8.1",
		"198.19.0.1", "203.0.113.1", "224.0.0.251", "240.0.0.1", "255.255.255.255", "11.0.0.2", "192.168.7.1",
		"::", "::1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "64:ff9b:1::1", "100::1", "2001::1", "2001:db8::1",
		"2002:a00:1::1", "fc00::1", "fd00::1", "fe80::1", "fec0::1", "ff02::1")

	l := enter(s, "rink", "a")
	l.Meet(Site{IPs: [2]netip.Addr{v4: ip("13.0.0.1")}, Ports: [2]uint16{50000, 50009}})
	for peer, want := range map[string]bool{"13.0.0.1:50009": true, "13.0.0.1:50010": false, "13.0.0.1:53": false, "13.0.0.2:50000": false} {
		assert.Equal(t, want, l.reaches(netip.MustParseAddrPort(peer)), peer)
	}
}

// A permission sends nothing to the address that it names.
func TestPermissionsAreGrantedUpToALimit(t *testing.T) {
	client := clientOf(t, enter(start(t, nil), "rink", "a"))
	allocate(t, client)
	permit := func(i int) error {
		return client.CreatePermission(&net.UDPAddr{IP: net.IPv4(127, 0, 1, byte(i)), Port: 9})
	}
	for i := range peersPerAllocation {
		require.NoError(t, permit(i))
	}
	assert.Error(t, permit(peersPerAllocation))
	assert.NoError(t, permit(0), "a refresh")
}

func TestAllocationsEndWithTheirLease(t *testing.T) {
	s := start(t, nil)
	leaver := enter(s, "rink", "a")
	a, b := link(t, leaver, enter(s, "rink", "b"))
	_, err := clientWith(t, s, leaver.name, "guess").Allocate()
	require.Error(t, err)

	leaver.Release(time.Hour)
	s.Sweep(time.Now())
	require.Same(t, leaver, enter(s, "rink", "a"), "it has resumed in time")
	s.Sweep(time.Now().Add(48 * time.Hour))
	requireDelivery(t, a, b)

	leaver.Release(time.Second)
	s.Sweep(time.Now().Add(time.Second))
	assert.Equal(t, 1, s.Stats().Allocations)
	require.Eventually(t, func() bool { return s.turn.AllocationCount() == 1 }, patience, time.Millisecond)
	_, err = clientOf(t, leaver).Allocate()
	require.Error(t, err)

	s.leases["b"].Release(0)
	s.Sweep(time.Now())
	s.mu.Lock()
	defer s.mu.Unlock()
	assert.Zero(t, len(s.leases)+len(s.rooms)+len(s.allocations)+len(s.clients)+len(s.perAddress))
}

func TestTCPIsNotRelayed(t *testing.T) {
	_, err := clientOf(t, enter(start(t, nil), "rink", "a")).AllocateTCP()
	assert.Error(t, err)
}

func TestAllocationQuotas(t *testing.T) {
	for name, c := range map[string]struct {
		most   int
		change func(*Config)
	}{
		"member":  {allocationsPerMember, nil},
		"address": {3, func(c *Config) { c.AllocationsPerAddress = 3 }},
		"server":  {3, func(c *Config) { c.Allocations = 3 }},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, c.change)
			next := func(i int) *turn.Client {
				if name == "member" {
					i = 0
				}
				return clientOf(t, enter(s, "rink", fmt.Sprint(i)))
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

func TestRates(t *testing.T) {
	// At a byte a second only the burst of 4 KB passes.
	for name, change := range map[string]func(*Config){
		"member":  func(c *Config) { c.Rate = 1 },
		"address": func(c *Config) { c.Budget = NewBudget(1, 1<<30) },
		"server":  func(c *Config) { c.Budget = NewBudget(1<<30, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, change)
			a, b := link(t, enter(s, "rink", "a"), enter(s, "rink", "b"))
			for range 10 {
				send(t, a, b, make([]byte, 1000))
			}
			require.Eventually(t, func() bool { return s.Stats().OverRate >= 7 }, patience, time.Millisecond)
			assert.NotZero(t, s.Stats().Bytes)
		})
	}
}

func TestBulkDataDoesNotStarveInputs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const total = 1 << 20
		budget := NewBudget(total, total)
		heavy, light := budget.Share(ip("192.0.2.1")), budget.Share(ip("192.0.2.2"))
		passed := 0
		for range 600 {
			for heavy.Allow(1000) {
				passed += 1000 + packetCost
			}
			for heavy.Allow(0) {
				passed += packetCost
			}
			require.True(t, light.Allow(40))
			time.Sleep(time.Second / 60)
		}
		assert.InEpsilon(t, 10*total, passed, 0.05)
		budget.Sweep(time.Now())
		assert.NotEmpty(t, budget.addresses, "leaving and coming back must not pay an address's debt")
		budget.Sweep(time.Now().Add(time.Second))
		assert.Empty(t, budget.addresses)
	})
}

func TestTakenRelayPortsStopTheStart(t *testing.T) {
	taken := addrPort(socket(t, loopbacks[v4]).LocalAddr()).Port()
	_, err := Listen(Config{Address: "127.0.0.1:0", Ports: [2]uint16{taken, taken}})
	assert.ErrorContains(t, err, "relay ports")
}

func TestChooseHome(t *testing.T) {
	machine := []netip.Addr{ip("127.0.0.1"), ip("10.0.0.5"), ip("11.0.0.1"), ip("11.0.0.2"), ip("fe80::1"), ip("2a00::1")}
	all, none := wildcards[v4], []netip.Addr(nil)
	at := func(address string) home { return home{ip(address), ip(address)} }
	for name, c := range map[string]struct {
		listen netip.Addr
		given  []netip.Addr
		want   [2]home
	}{
		"its own public addresses": {all, none, [2]home{at("11.0.0.1"), at("2a00::1")}},
		"the second of two":        {all, []netip.Addr{ip("11.0.0.2")}, [2]home{at("11.0.0.2"), at("2a00::1")}},
		"behind a NAT":             {all, []netip.Addr{ip("12.0.0.1")}, [2]home{{ip("12.0.0.1"), all}, at("2a00::1")}},
		"one address":              {ip("10.0.0.5"), none, [2]home{v4: at("10.0.0.5")}},
		"IPv6 alone":               {ip("2a00::1"), none, [2]home{v6: at("2a00::1")}},
	} {
		assert.Equal(t, c.want, [2]home{chooseHome(v4, c.listen, c.given, machine), chooseHome(v6, c.listen, c.given, machine)}, name)
	}
}

// windowsSocket fails its first read as Windows does when a packet is too long.
type windowsSocket struct {
	net.PacketConn
	reads int
}

func (w *windowsSocket) ReadFrom([]byte) (int, net.Addr, error) {
	w.reads++
	if w.reads == 1 {
		return 0, nil, &net.OpError{Op: "read", Err: errWindowsMessageSize}
	}
	return 0, nil, net.ErrClosed
}

func TestOversizedPacketsAreSkipped(t *testing.T) {
	_, _, err := (&allocation{PacketConn: &windowsSocket{}}).ReadFrom(make([]byte, 1600))
	require.ErrorIs(t, err, net.ErrClosed)

	s := start(t, nil)
	_, err = socket(t, loopbacks[v4]).WriteTo(make([]byte, 5000), net.UDPAddrFromAddrPort(s.Addr()))
	require.NoError(t, err)
	_, err = clientWith(t, s, "", "").SendBindingRequest()
	assert.NoError(t, err)
}
