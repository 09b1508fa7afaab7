//go:build !js

package rtc

import (
	"bytes"
	"cmp"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pion/turn/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/netcode/internal/testnet"
)

// end is one end of a link under test.
type end struct {
	*Link
	host   *testnet.Host
	uplink Net // if set, it stands in front of the host
	other  *end
	ready  chan struct{}

	relayOnly bool

	mu       sync.Mutex
	route    func(signal) []signal // what is delivered in place of a signal
	signaled []signal
	received [][]byte
	troubles []error
}

func newEnds(network *testnet.Net) (offerer, answerer *end) {
	offerer = &end{host: network.Host(), ready: make(chan struct{})}
	answerer = &end{host: network.Host(), ready: offerer.ready, other: offerer}
	offerer.other = answerer
	return offerer, answerer
}

// open opens both ends, the receiver as offerer.
func (e *end) open(t *testing.T, cfg Config) {
	for _, side := range []*end{e, e.other} {
		cfg := cfg
		cfg.Offerer, cfg.Signal, cfg.RelayOnly = side == e, side.signal, cfg.RelayOnly || side.relayOnly
		if !cfg.Loopback {
			cfg.Net = cmp.Or[Net](side.uplink, side.host)
		}
		cfg.Receive = func(data []byte) { side.locked(func() { side.received = append(side.received, bytes.Clone(data)) }) }
		cfg.Trouble = func(err error) { side.locked(func() { side.troubles = append(side.troubles, err) }) }
		side.Link = Open(cfg)
		t.Cleanup(side.Close)
	}
	close(e.ready)
}

func (e *end) locked(f func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	f()
}

func (e *end) signal(data []byte) {
	<-e.ready
	s, _ := decodeSignal(data, e.other.cfg.Offerer)
	e.locked(func() {
		e.signaled = append(e.signaled, s)
		delivered := []signal{s}
		if e.route != nil {
			delivered = e.route(s)
		}
		for _, s := range delivered {
			e.other.Handle(s.encode())
		}
	})
}

func (e *end) sent(k kind) (signals []signal) {
	e.locked(func() {
		signals = slices.DeleteFunc(slices.Clone(e.signaled), func(s signal) bool { return s.Kind != k })
	})
	return signals
}

func (e *end) heard(data []byte) (yes bool) {
	e.locked(func() {
		yes = slices.ContainsFunc(e.received, func(got []byte) bool { return bytes.Equal(got, data) })
	})
	return yes
}

// works waits until both ends are in that state, and a datagram crosses each way.
func (e *end) works(t *testing.T, state State, within time.Duration) {
	t.Helper()
	require.Eventually(t, func() bool { return e.State() == state && e.other.State() == state }, within, 10*time.Millisecond)
	data := bytes.Repeat([]byte{byte(number())}, MaxDatagram)
	for _, side := range []*end{e, e.other} {
		side.other.locked(func() { side.other.received = nil })
		require.True(t, side.Send(data))
		require.Eventually(t, func() bool { return side.other.heard(data) }, within, time.Millisecond)
	}
}

func virtual(t *testing.T, test func(t *testing.T, network *testnet.Net, a, b *end)) {
	synctest.Test(t, func(t *testing.T) {
		network := testnet.New(t)
		a, b := newEnds(network)
		test(t, network, a, b)
	})
}

func TestLoopbackOffersNoOtherAddress(t *testing.T) {
	a := &end{ready: make(chan struct{})}
	a.other = &end{ready: a.ready, other: a}
	a.open(t, Config{Loopback: true, Servers: func() []Server {
		t.Error("a loopback link asked for servers")
		return nil
	}})
	a.works(t, Direct, time.Minute)
	candidates := append(a.sent(candidate), a.other.sent(candidate)...) // one end's are enough to connect
	require.NotEmpty(t, candidates)
	for _, s := range candidates {
		assert.True(t, net.ParseIP(strings.Fields(s.Text)[4]).IsLoopback(), s.Text)
	}
	assert.False(t, onThisMachine(net.ParseIP("203.0.113.9")))
}

func TestDatagramSizes(t *testing.T) {
	virtual(t, func(t *testing.T, _ *testnet.Net, a, _ *end) {
		a.open(t, Config{})
		assert.False(t, a.Send([]byte{1}), "before the link is up")
		a.works(t, Direct, time.Second)
		assert.False(t, a.Send(nil))
		assert.False(t, a.Send(make([]byte, MaxDatagram+1)))
	})
}

func TestCandidatesWaitForTheirDescription(t *testing.T) {
	virtual(t, func(t *testing.T, _ *testnet.Net, a, b *end) {
		for _, side := range []*end{a, b} {
			var held []signal
			side.route = func(s signal) []signal {
				held = append(held, s)
				if len(held) < 2 { // a description and one candidate
					return nil
				}
				slices.SortFunc(held, func(x, _ signal) int { return map[bool]int{true: -1, false: 1}[x.Kind == candidate] })
				return held
			}
		}
		a.open(t, Config{})
		a.works(t, Direct, time.Second)
		assert.Empty(t, b.sent(offer), "one offerer a pair")
	})
}

func TestLostSignalsAreMadeGood(t *testing.T) {
	for _, lost := range []kind{offer, answer, candidate} {
		t.Run(string(lost), func(t *testing.T) {
			virtual(t, func(t *testing.T, _ *testnet.Net, a, b *end) {
				start := time.Now()
				a.route = func(s signal) []signal {
					if s.Kind == lost && time.Since(start) < time.Second {
						return nil
					}
					return []signal{s}
				}
				b.route = a.route
				a.open(t, Config{})
				a.works(t, Direct, firstPatience+time.Second)
				assert.Len(t, a.sent(offer), 2)
			})
		})
	}
}

func TestStaleAnswerIsIgnored(t *testing.T) {
	virtual(t, func(t *testing.T, _ *testnet.Net, a, b *end) {
		var stale []signal
		b.route = func(s signal) []signal {
			switch {
			case s.Kind != answer:
				return []signal{s}
			case stale == nil:
				stale = []signal{s}
				return nil
			}
			return append(stale, s, s)
		}
		a.open(t, Config{})
		a.works(t, Direct, firstPatience+time.Second)
		a.locked(func() { assert.Empty(t, a.troubles) })
	})
}

func TestNewAddressRestartsICE(t *testing.T) {
	for name, mover := range map[string]int{"offerer": 0, "answerer": 1} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T, _ *testnet.Net, a, b *end) {
				a.open(t, Config{})
				a.works(t, Direct, time.Second)
				[]*end{a, b}[mover].host.Move()
				require.Eventually(t, func() bool { return len(a.sent(offer)) == 2 }, 4*time.Second, time.Millisecond)
				a.works(t, Direct, time.Second)
				offers := a.sent(offer)
				assert.Equal(t, offers[0].Connection, offers[1].Connection, "a restart keeps the connection")
			})
		})
	}
}

func TestOutageWithoutSignaling(t *testing.T) {
	for _, outage := range []time.Duration{200 * time.Millisecond, 3500 * time.Millisecond, 8 * time.Second} {
		t.Run(outage.String(), func(t *testing.T) {
			virtual(t, func(t *testing.T, network *testnet.Net, a, b *end) {
				a.open(t, Config{})
				a.works(t, Direct, time.Second)
				a.locked(func() { a.route = func(signal) []signal { return nil } })
				network.Drop(testnet.All)
				for range outage / (16 * time.Millisecond) {
					a.Send([]byte("old"))
					time.Sleep(16 * time.Millisecond)
				}
				network.Drop(nil)
				a.Send([]byte("fresh"))
				time.Sleep(testnet.Delay + time.Millisecond)
				assert.True(t, b.heard([]byte("fresh")), "held back")
				a.works(t, Direct, 2*time.Second)
				assert.Len(t, a.sent(offer), 1)
			})
		})
	}
}

func TestLinkComesUpWhenUDPDoes(t *testing.T) {
	virtual(t, func(t *testing.T, network *testnet.Net, a, _ *end) {
		a.open(t, Config{})
		a.works(t, Direct, time.Second)
		network.Drop(testnet.All)
		time.Sleep(time.Minute)
		require.Equal(t, Down, a.State())
		network.Drop(nil)
		a.works(t, Direct, lastPatience+time.Second)
	})
}

func connections(offers []signal) int {
	ids := map[uint32]bool{}
	for _, s := range offers {
		ids[s.Connection] = true
	}
	return len(ids)
}

func TestLinkThatCannotBeMadeKeepsItsConnectionAndBacksOff(t *testing.T) {
	virtual(t, func(t *testing.T, network *testnet.Net, a, b *end) {
		network.Drop(testnet.All)
		a.open(t, Config{})
		time.Sleep(10 * time.Second)
		first := b.conn.Load()
		time.Sleep(10 * time.Minute)
		assert.LessOrEqual(t, len(a.sent(offer)), 15)
		network.Drop(nil)
		a.works(t, Direct, lastPatience+time.Second)
		assert.Equal(t, 1, connections(a.sent(offer)))
		assert.Same(t, first, b.conn.Load())
	})
}

// A forged fingerprint stands for a firewall that passes ICE and stops DTLS.
func TestHandshakesThatFailCostFewConnections(t *testing.T) {
	virtual(t, func(t *testing.T, _ *testnet.Net, a, b *end) {
		fingerprint := regexp.MustCompile(`sha-256 ..:..:..`)
		b.route = func(s signal) []signal {
			s.Text = fingerprint.ReplaceAllString(s.Text, "sha-256 00:00:00")
			return []signal{s}
		}
		a.open(t, Config{})
		time.Sleep(time.Hour)
		require.Equal(t, Down, a.State())
		assert.LessOrEqual(t, connections(a.sent(offer)), 15)
		b.locked(func() { b.route = nil })
		a.Renew()
		b.Renew()
		a.works(t, Direct, 4*firstPatience)
	})
}

// stuckResolver is a network whose name server does not answer.
type stuckResolver struct{ Net }

func (stuckResolver) ResolveTCPAddr(string, string) (*net.TCPAddr, error) {
	time.Sleep(30 * time.Second)
	return nil, os.ErrDeadlineExceeded
}

func TestCloseDoesNotWaitForTheNetwork(t *testing.T) {
	virtual(t, func(t *testing.T, _ *testnet.Net, a, _ *end) {
		link := Open(Config{Offerer: true, Net: stuckResolver{a.host}, Signal: func([]byte) {}, Servers: func() []Server {
			return []Server{{URLs: []string{"turns:relay.test:443"}, Username: "user", Credential: "password"}}
		}})
		time.Sleep(time.Second)
		began := time.Now()
		link.Close()
		assert.Less(t, time.Since(began), 3*time.Second)
	})
}

func TestSteadyTrafficStartsNoChatter(t *testing.T) {
	virtual(t, func(t *testing.T, network *testnet.Net, a, b *end) {
		a.open(t, Config{})
		a.works(t, Direct, time.Second)
		var packets atomic.Int32
		network.Drop(func(_, _ string) bool { return packets.Add(1) < 0 })
		const each = 300
		for range each {
			a.Send([]byte("abc"))
			b.Send([]byte("abc"))
			time.Sleep(time.Second / 60)
		}
		assert.Less(t, int(packets.Load()), 2*each*17/10, "a message, half a SACK, and ICE's keepalives")
	})
}

func startTURN(t *testing.T, network *testnet.Net) func() []Server {
	ip := network.TURN(func(r *turn.RequestAttributes) (string, []byte, bool) {
		return r.Username, turn.GenerateAuthKey(r.Username, r.Realm, "password"), true
	})
	return func() []Server {
		return []Server{{URLs: []string{"turn:" + ip + ":3478"}, Username: "user", Credential: "password"}}
	}
}

func TestRelayUntilThereIsABetterPath(t *testing.T) {
	virtual(t, func(t *testing.T, network *testnet.Net, a, b *end) {
		servers := startTURN(t, network)
		network.Drop(testnet.Between(a.host, b.host))
		a.open(t, Config{Servers: servers})
		a.works(t, Relayed, firstPatience)
		network.Drop(nil)
		a.Renew()
		a.works(t, Direct, time.Second)
	})
}

func TestRelayedLinkLooksAroundEverLessOften(t *testing.T) {
	virtual(t, func(t *testing.T, network *testnet.Net, a, b *end) {
		servers := startTURN(t, network)
		network.Drop(testnet.Between(a.host, b.host))
		a.open(t, Config{Servers: servers})
		time.Sleep(150 * time.Second)
		a.works(t, Relayed, time.Second)
		assert.Len(t, a.sent(offer), 4, "the first, and after 20, 40 and 80 seconds more")
		network.Drop(nil)
		time.Sleep(10 * time.Minute)
		a.works(t, Direct, time.Second)
		assert.Len(t, a.sent(offer), 5, "a direct link is left alone")
	})
}

func TestRelayOnlyAtEitherEndLooksForNothing(t *testing.T) {
	for name, offerer := range map[string]bool{"offerer": true, "answerer": false} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T, network *testnet.Net, a, b *end) {
				a.relayOnly, b.relayOnly = offerer, !offerer
				a.open(t, Config{Servers: startTURN(t, network)})
				time.Sleep(time.Minute)
				a.works(t, Relayed, time.Second)
				assert.Len(t, a.sent(offer), 1)
			})
		})
	}
}

func TestRelayOnlyHidesAddresses(t *testing.T) {
	virtual(t, func(t *testing.T, network *testnet.Net, a, b *end) {
		servers := startTURN(t, network)
		network.Drop(func(from, to string) bool {
			assert.False(t, testnet.Between(a.host, b.host)(from, to), "a packet went direct")
			return false
		})
		a.open(t, Config{Servers: servers, RelayOnly: true})
		a.works(t, Relayed, firstPatience)
		a.Renew()
		time.Sleep(time.Second)
		a.works(t, Relayed, firstPatience)
		for _, side := range []*end{a, b} {
			for _, s := range slices.Concat(side.sent(offer), side.sent(answer), side.sent(candidate)) {
				assert.NotContains(t, s.Text, side.host.IP)
			}
		}
	})
}

func TestBadSignalsAreCountedAndHarmless(t *testing.T) {
	virtual(t, func(t *testing.T, _ *testnet.Net, a, b *end) {
		a.open(t, Config{})
		a.works(t, Direct, time.Second)
		bad := []string{
			``, `[]`, `{"kind":"candidate"}`, `{"kind":"dance","attempt":1}`, `{"kind":"answer","attempt":1}`, strings.Repeat(" ", maxSignal+1),
			string(signal{Kind: candidate, Attempt: a.sent(offer)[0].Attempt, Text: "nonsense"}.encode()),
			`{"kind":"offer","attempt":1,"connection":1,"text":"nonsense"}`,
		}
		for _, text := range bad {
			b.Handle([]byte(text))
		}
		time.Sleep(time.Second)
		b.locked(func() {
			assert.Len(t, b.troubles, len(bad))
			for _, err := range b.troubles {
				assert.ErrorIs(t, err, ErrSignal)
			}
		})
		a.works(t, Direct, firstPatience+time.Second)
	})
}

func TestOverlongMessageCostsOneConnection(t *testing.T) {
	virtual(t, func(t *testing.T, _ *testnet.Net, a, _ *end) {
		a.open(t, Config{})
		a.works(t, Direct, time.Second)
		require.True(t, a.conn.Load().write(make([]byte, 5000)))
		time.Sleep(time.Second)
		a.works(t, Direct, 2*firstPatience)
	})
}

func FuzzSignal(f *testing.F) {
	f.Add([]byte(`{"kind":"offer","attempt":1,"connection":2,"text":"v=0 raddr 10.0.0.1 rport 5"}`), false)
	f.Add([]byte(`{"kind":"report","attempt":7}`), true)
	f.Fuzz(func(t *testing.T, data []byte, offerer bool) {
		s, err := decodeSignal(data, offerer)
		if err != nil {
			require.ErrorIs(t, err, ErrSignal)
			return
		}
		require.NotZero(t, s.Attempt)
		require.False(t, offerer && s.Kind == offer || !offerer && s.Kind == answer)
	})
}
