package nat

import (
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/pion/logging"
	"github.com/pion/turn/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/signaling"
	"github.com/instep-netcode/instep/tests/process/programs"
)

const metricsAddress = "127.0.0.1:9090"

// metric needs the server's -metrics to be metricsAddress.
func (n *internet) metric(name string) int {
	client := http.Client{Transport: &http.Transport{DialContext: n.dial, DisableKeepAlives: true}}
	response, err := client.Get("http://" + metricsAddress + "/metrics")
	require.NoError(n.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(n.t, err)
	return number(n.t, string(regexp.MustCompile(`\ninstep_` + regexp.QuoteMeta(name) + ` (\d+)`).FindSubmatch(text)[1]))
}

// turnUser is a member that uses TURN by hand, and so can outstay its welcome.
type turnUser struct {
	*signaling.Client
	t       *testing.T
	relayed net.PacketConn
	turn    *turn.Client
}

func (h home) turnUser(roomURL, network string) turnUser {
	member, err := signaling.Dial(h.t.Context(), roomURL, signaling.Options{DialContext: h.dial})
	require.NoError(h.t, err)
	h.t.Cleanup(func() { member.Close() })
	parsed, err := url.Parse(roomURL)
	require.NoError(h.t, err)
	ice := member.ICEServers()[1]
	client, err := turn.NewClient(&turn.ClientConfig{
		TURNServerAddr: parsed.Host, Conn: h.socket(network, ":0"),
		Username: ice.Username, Password: ice.Credential, LoggerFactory: &logging.DefaultLoggerFactory{},
	})
	require.NoError(h.t, err)
	require.NoError(h.t, client.Listen())
	h.t.Cleanup(client.Close)
	relayed, err := client.Allocate()
	require.NoError(h.t, err)
	h.t.Cleanup(func() { relayed.Close() })
	return turnUser{member, h.t, relayed, client}
}

func (u turnUser) send(to net.Addr) {
	_, err := u.relayed.WriteTo([]byte("hello"), to)
	require.NoError(u.t, err)
}

// reaches requires a packet to arrive, from the address that the relay announced.
func (u turnUser) reaches(to net.PacketConn) {
	u.t.Helper()
	u.send(to.LocalAddr())
	require.NoError(u.t, to.SetReadDeadline(time.Now().Add(programs.Patience)))
	_, from, err := to.ReadFrom(make([]byte, 100))
	require.NoError(u.t, err)
	assert.Equal(u.t, u.relayed.LocalAddr().String(), from.String())
}

// startCoturn serves UDP and TCP on the internet's second address.
func (n *internet) startCoturn(secret string) {
	dir := n.t.TempDir()
	n.start("turnserver", "-n", "--listening-ip", secondIP, "--relay-ip", secondIP, "--use-auth-secret", "--static-auth-secret", secret,
		"--realm", "instep.test", "--no-tls", "--no-dtls", "--no-cli", "--no-tcp-relay", "--log-file", "stdout",
		"--pidfile", filepath.Join(dir, "pid"), "--db", filepath.Join(dir, "db"))
	eventually(n.t, "coturn", func() bool {
		conn, err := n.dial(n.t.Context(), "tcp", secondIP+":3478")
		return err == nil && conn.Close() == nil
	})
}

func TestRelay(t *testing.T) {
	signal, player := programs.Build(t, "signaling/cmd/instep-signal"), programs.Build(t, "tests/nat/player")
	scenes := map[string]func(*testing.T){}

	for path, kind := range map[string]nat{"direct": easy, "turn": hard} {
		scenes["a server with two addresses/"+path] = func(t *testing.T) {
			n := newInternet(t, signal)
			a := n.home(kind).enter(player, query)
			b := n.home(kind).enter(player, "room=ws://"+secondIP+":8080/RINK")
			agree(t, b, "", onPath(path), a)
		}
	}

	scenes["a floating address that arrives after the start"] = func(t *testing.T) {
		const floating = "11.0.0.3"
		n := newInternet(t, signal, "-public-ip", floating)
		n.ip("addr add %s/32 dev lo", floating)
		a, b := n.home(hard).enter(player, query), n.home(hard).enter(player, query)
		agree(t, b, "", onPath("turn"), a)
	}

	for name, flags := range map[string][]string{
		"by the dialed address": nil, "with -public-ip": {"-public-ip", serverIP},
	} {
		scenes["IPv6 alone against IPv4 alone/"+name] = func(t *testing.T) {
			n := newInternet(t, signal, flags...)
			a, b := n.home(hard).enter(player, query), n.homeIPv6().enter(player, queryIPv6)
			agree(t, b, "", onPath("turn"), a)
		}
	}

	scenes["IPv6 alone at both ends"] = func(t *testing.T) {
		n := newInternet(t, signal)
		a, b := n.homeIPv6().enter(player, queryIPv6), n.homeIPv6().enter(player, queryIPv6)
		agree(t, b, "", onPath("direct"), a)
	}

	scenes["an IPv6 allocation for a client that asks for one"] = func(t *testing.T) {
		n := newInternet(t, signal)
		a, b := n.homeIPv6().turnUser(roomIPv6, "udp6"), n.homeIPv6().turnUser(roomIPv6, "udp6")
		assert.Equal(t, serverIPv6, netip.MustParseAddrPort(a.relayed.LocalAddr().String()).Addr().String())
		require.NoError(t, b.turn.CreatePermission(a.relayed.LocalAddr()))
		a.reaches(b.relayed)
	}

	scenes["peers with several private addresses"] = func(t *testing.T) {
		n := newInternet(t, signal, "-metrics", metricsAddress)
		refused := n.count("output", "udp sport 8080 @th,64,16 0x0118") // STUN's CreatePermission error
		escaped := n.count("output", "ip daddr { 10.0.0.0/8, 100.64.0.0/10, 172.16.0.0/12, 192.168.0.0/16 }")
		var players []*programs.Process
		for i := range 2 {
			h := n.home(hard)
			for _, subnet := range []string{"172.17.0", "172.18.0", "10.8.0", "100.64.0"} {
				h.ip("addr add %s.%d/32 dev wan", subnet, i+1)
			}
			players = append(players, h.enter(player, query))
		}
		agree(t, players[1], "", onPath("turn"), players[0])
		t.Log("on TURN by frame", players[1].Await(`frame=(\d+) .* path=turn`))
		assert.Zero(t, refused(), "each refusal holds up the link")
		assert.Zero(t, escaped())
		assert.NotZero(t, n.metric(`dropped_total{reason="turn_forbidden"}`))
	}

	scenes["only members are reached, and only while they stay"] = func(t *testing.T) {
		n := newInternet(t, signal, "-metrics", metricsAddress)
		here, there, bystander := n.home(easy), n.home(easy), n.home(easy)
		a, b := here.turnUser(room, "udp4"), there.turnUser(room, "udp4")
		require.NoError(t, b.turn.CreatePermission(a.relayed.LocalAddr()))
		a.reaches(b.relayed)
		there.router.nft("delete table ip router") // so that it is a host on the internet
		a.reaches(there.router.socket("udp4", there.outer+".2:7000"))

		disturbed := n.count("output", "ip daddr %s.2 meta l4proto udp", bystander.outer)
		a.send(&net.UDPAddr{IP: net.ParseIP(bystander.outer + ".2"), Port: 7000})
		eventually(t, "the packet to be dropped", func() bool { return n.metric(`dropped_total{reason="turn_forbidden"}`) == 1 })
		assert.Zero(t, disturbed())

		require.Equal(t, 2, n.metric("turn_allocations"))
		a.Close()
		eventually(t, "the allocation to end", func() bool { return n.metric("turn_allocations") == 1 })
	}

	scenes["the allocations of killed players end"] = func(t *testing.T) {
		n := newInternet(t, signal, "-metrics", metricsAddress)
		a, b := n.home(hard).enter(player, query), n.home(hard).enter(player, query)
		agree(t, b, "", onPath("turn"), a)
		a.Kill()
		b.Kill()
		require.NotZero(t, n.metric("turn_allocations"))
		eventually(t, "the allocations to end", func() bool { return n.metric("turn_allocations") == 0 })
	}

	const secret = "coturn's static secret"
	for transport, kind := range map[string]nat{"udp": hard, "tcp": blocked} {
		scenes["coturn over "+transport] = func(t *testing.T) {
			n := newInternet(t, signal, "-ice", "turn:"+secondIP+":3478?transport="+transport, "-ice-secret", secret)
			n.startCoturn(secret)
			a, b := n.home(kind).enter(player, query), n.home(kind).enter(player, query)
			agree(t, b, "", onPath("turn"), a)
		}
	}

	scenes["a turns port that drops packets"] = func(t *testing.T) {
		n := newInternet(t, signal, "-ice", "turn:"+secondIP+":3478,turns:"+secondIP+":443", "-ice-secret", secret)
		n.startCoturn(secret)
		knocks := n.count("input", "tcp dport 443")
		n.nft("table inet hole { chain c { type filter hook input priority 0; tcp dport 443 drop; }; }")
		stayer := n.home(hard).enter(player, query+"&seats=3")
		leaver := n.home(hard).enter(player, query+"&frames=120")
		assert.Less(t, number(t, leaver.Await(`closed ms=(\d+)`)), 6000)
		assert.NotZero(t, knocks())
		agree(t, n.home(hard).enter(player, query), "", onPath("turn"), stayer)
	}
	programs.RunTogether(t, scenes)
}
