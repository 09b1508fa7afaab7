//go:build !js

package netcode_test

import (
	"context"
	"errors"
	"net"
	"net/http"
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

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/netcode"
	"github.com/instep-netcode/instep/netcode/internal/testnet"
	"github.com/instep-netcode/instep/signaling"
	"github.com/instep-netcode/instep/signaling/server"
)

const (
	serverURL = "ws://server.test/"
	roomURL   = serverURL + "RINK?create"
)

// internet has a real signaling server and real WebRTC, in virtual time.
type internet struct {
	*testnet.Net
	t        *testing.T
	server   atomic.Pointer[server.Server]
	stop     func()
	uploaded atomic.Int64 // bytes to the server
}

func online(t *testing.T, test func(*testing.T, *internet)) {
	synctest.Test(t, func(t *testing.T) {
		n := &internet{Net: testnet.New(t), t: t}
		n.restartServer()
		web := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { n.server.Load().ServeHTTP(w, r) })}
		go func() { _ = web.Serve(n.Net) }()
		n.stop = sync.OnceFunc(func() {
			web.Close()
			n.server.Load().Close()
		})
		t.Cleanup(n.stop)
		test(t, n)
	})
}

// restartServer loses every room for good.
func (n *internet) restartServer() { n.restartServerWith(server.Config{}) }

func (n *internet) restartServerWith(config server.Config) {
	fresh, err := server.New(config)
	require.NoError(n.t, err)
	if old := n.server.Swap(fresh); old != nil {
		old.Close()
	}
}

// addRelay restarts the server with a TURN server to offer, and returns that one's IP.
func (n *internet) addRelay() string {
	const secret = "shared with the relay"
	relay := n.TURN(turn.LongTermTURNRESTAuthHandler(secret, nil))
	n.restartServerWith(server.Config{ExternalICE: []string{"turn:" + relay + ":3478"}, ExternalSecret: secret})
	return relay
}

type member struct {
	*player
	machine  *testnet.Host
	received *transcript // from the server
}

// knows reports whether the server has passed other's address on to m.
func knows(m, other member) bool { return strings.Contains(m.received.String(), other.machine.IP+" ") }

type countedConn struct {
	net.Conn
	written  *atomic.Int64
	received *transcript
}

type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func (c countedConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	c.received.mu.Lock()
	defer c.received.mu.Unlock()
	c.received.text.Write(data[:n])
	return n, err
}

func (c countedConn) Write(data []byte) (int, error) {
	c.written.Add(int64(len(data)))
	return c.Conn.Write(data)
}

func (n *internet) joinWith(url string, w *world, opts netcode.Options) member {
	machine, received := n.Host(), &transcript{}
	opts.Net = machine
	opts.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := machine.DialContext(ctx, network, address)
		return countedConn{conn, &n.uploaded, received}, err
	}
	m, err := netcode.Join(context.Background(), url, w, options(opts))
	local := len(opts.Local)
	if opts.Dedicated {
		local = -1
	}
	p := play(n.t, m, err, local)
	time.Sleep(200 * time.Millisecond) // so that seats go in this order
	return member{p, machine, received}
}

func (n *internet) join(opts netcode.Options) member { return n.joinWith(roomURL, &world{}, opts) }

// match returns that many players, running on direct links.
func (n *internet) match(count int, opts netcode.Options) (players []*player, machines []*testnet.Host) {
	opts.Players = count
	for range count {
		m := n.join(opts)
		players, machines = append(players, m.player), append(machines, m.machine)
	}
	take(n.t, 2*time.Second, netcode.Direct, players...)
	agree(n.t, players...)
	return players, machines
}

// unplug cuts a machine off from everything.
func (n *internet) unplug(machine *testnet.Host) {
	machine.CutTCP(true)
	n.Drop(func(from, to string) bool { return from == machine.IP || to == machine.IP })
}

// take waits until each player's worst path is that one.
func take(t *testing.T, within time.Duration, path netcode.Path, players ...*player) {
	t.Helper()
	eventually(t, within, path.String()+" path", func() bool {
		return !slices.ContainsFunc(players, func(p *player) bool { s := p.Stats(); return len(s.Peers) == 0 || s.Path != path })
	})
}

func stalls(players []*player) (total int) {
	for _, p := range players {
		total += p.Stats().Stalls
	}
	return total
}

func TestDirectLinksSpareTheServer(t *testing.T) {
	slow(t)
	online(t, func(t *testing.T, n *internet) {
		players, _ := n.match(4, netcode.Options{})
		time.Sleep(2 * time.Second)
		before := n.uploaded.Load()
		time.Sleep(10 * time.Second)
		assert.Less(t, n.uploaded.Load()-before, int64(200), "heartbeats alone")
		agree(t, players...)
		assert.Len(t, players[0].Stats().Peers, 3)
	})
}

func TestMatchMovesFromTheServerToABetterPath(t *testing.T) {
	slow(t)
	online(t, func(t *testing.T, n *internet) {
		n.Drop(testnet.All)
		a, b := n.join(netcode.Options{}).player, n.join(netcode.Options{}).player
		reach(t, 100*time.Millisecond, lockstep.Running, a, b)
		time.Sleep(30 * time.Second)
		take(t, 0, netcode.Server, a, b)
		agree(t, a, b)
		n.Drop(nil)
		take(t, 17*time.Second, netcode.Direct, a, b)
		agree(t, a, b)
	})
}

func TestServerStandsInForALinkThatDies(t *testing.T) {
	slow(t)
	for name, oneWay := range map[string]bool{"both ways": false, "one way": true} {
		t.Run(name, func(t *testing.T) {
			online(t, func(t *testing.T, n *internet) {
				players, machines := n.match(2, netcode.Options{})
				before := stalls(players)
				n.Drop(func(from, _ string) bool { return from == machines[0].IP || !oneWay })
				take(t, time.Second, netcode.Server, players[1])
				time.Sleep(5 * time.Second)
				agree(t, players...)
				n.Drop(nil)
				take(t, 17*time.Second, netcode.Direct, players...)
				assert.Equal(t, before, stalls(players))
			})
		})
	}
}

func TestChangeOfAddress(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		players, machines := n.match(3, netcode.Options{})
		before := stalls(players)
		machines[1].Move()
		take(t, 2*time.Second, netcode.Server, players[1])
		take(t, 4*time.Second, netcode.Direct, players...)
		n.stop()
		agree(t, players...)
		assert.Equal(t, before, stalls(players))
		assert.Empty(t, heard[lockstep.Suspended](players[0]))
	})
}

func TestMatchOutlivesItsServer(t *testing.T) {
	slow(t)
	for name, lose := range map[string]func(*internet){"stopped": func(n *internet) { n.stop() }, "restarted": (*internet).restartServer} {
		t.Run(name, func(t *testing.T) {
			online(t, func(t *testing.T, n *internet) {
				players, machines := n.match(3, netcode.Options{})
				lose(n)
				time.Sleep(25 * time.Second)
				room := players[0].Status().Room
				assert.False(t, room.Connected)
				assert.Equal(t, name == "restarted", errors.Is(room.Err, signaling.ErrRoomGone), "%v", room.Err)
				take(t, 0, netcode.Direct, players...)

				n.Drop(testnet.Between(machines[0], machines[1]))
				take(t, 3*time.Second, netcode.Peer, players[:2]...)
				time.Sleep(30 * time.Second)
				agree(t, players...)
				assert.Empty(t, heard[lockstep.Suspended](players[2]))
			})
		})
	}
}

func TestLinkOutlivesAMembersPlaceInTheRoom(t *testing.T) {
	slow(t)
	online(t, func(t *testing.T, n *internet) {
		players, machines := n.match(2, netcode.Options{})
		for _, members := range []int{1, 2} {
			machines[1].CutTCP(members == 1)
			time.Sleep(30 * time.Second)
			assert.Len(t, players[0].Status().Room.Members, members)
			take(t, 0, netcode.Direct, players...)
			agree(t, players...)
		}
	})
}

func TestWaitingInARoomThatIsLostEnds(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		waiting, playing := n.join(netcode.Options{}), n.joinWith(serverURL, &world{}, netcode.Options{Players: 1})
		n.restartServer()
		waiting.fails(signaling.ErrRoomGone)
		time.Sleep(5 * time.Second)
		agree(t, playing.player)
	})
}

func TestSleeperReturnsToItsSeat(t *testing.T) {
	slow(t)
	online(t, func(t *testing.T, n *internet) {
		players, machines := n.match(3, netcode.Options{})
		before := stalls(players[1:])
		n.unplug(machines[0])
		time.Sleep(40 * time.Second)
		assert.Equal(t, []lockstep.Suspended{{Seat: 0}}, heard[lockstep.Suspended](players[1]))
		n.Drop(nil)
		machines[0].CutTCP(false)
		eventually(t, 5*time.Second, "return", func() bool { return len(heard[lockstep.Returned](players[1])) == 1 })
		take(t, 5*time.Second, netcode.Direct, players...)
		agree(t, players...)
		assert.Equal(t, []int{0}, players[0].Status().Local)
		assert.Equal(t, before, stalls(players[1:]))
	})
}

func TestSecretReturnsToItsSeat(t *testing.T) {
	for name, count := range map[string]int{"of two": 2, "of three": 3} {
		t.Run(name, func(t *testing.T) {
			online(t, func(t *testing.T, n *internet) {
				players, machines := n.match(count, netcode.Options{})
				n.unplug(machines[0])
				time.Sleep(2 * time.Second)
				n.join(netcode.Options{}).fails(lockstep.ErrFull)
				players[0] = n.join(netcode.Options{Secret: " " + players[0].Secret() + "\r\n"}).player
				agree(t, players...)
				assert.Equal(t, []int{0}, players[0].Status().Local)
			})
		})
	}
}

func TestSecretDisplacesItsEarlierHolder(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		players, _ := n.match(2, netcode.Options{})
		again := n.join(netcode.Options{Secret: players[1].Secret()})
		players[1].fails(signaling.ErrReplaced)
		agree(t, players[0], again.player)
		assert.Equal(t, []int{1}, again.Status().Local)
		assert.Len(t, again.Status().Room.Members, 2)
	})
}

func TestLateJoinKickAndClosing(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		players, _ := n.match(2, netcode.Options{Seats: 3})
		late := n.join(netcode.Options{Name: "Late"})
		agree(t, append(players, late.player)...)
		assert.Equal(t, "Late", players[0].Status().Seats[2].Name)

		assert.ErrorIs(t, players[1].Kick(2), lockstep.ErrNotHost)
		require.NoError(t, players[0].Kick(2))
		late.fails(lockstep.ErrKicked)
		eventually(t, 3*time.Second, "free place", func() bool { return len(players[0].Status().Room.Members) == 2 })

		require.NoError(t, players[0].SetClosed(true))
		time.Sleep(time.Second)
		n.join(netcode.Options{}).fails(lockstep.ErrClosed)
		agree(t, append(players, n.join(netcode.Options{Spectate: true}).player)...)
	})
}

func TestSpectatorsComeAtAnyTimeAndDoNotLink(t *testing.T) {
	slow(t)
	online(t, func(t *testing.T, n *internet) {
		tooEarly := n.join(netcode.Options{Spectate: true})
		tooEarly.fails(signaling.ErrNoRoom)
		assert.ErrorContains(t, tooEarly.Status().Err, "Dedicated")
		a := n.join(netcode.Options{Players: 2, Seats: 3})
		early := n.join(netcode.Options{Spectate: true})
		time.Sleep(20 * time.Second)
		b := n.join(netcode.Options{})
		time.Sleep(5 * time.Second)
		n.Drop(func(from, to string) bool {
			assert.False(t, from == early.machine.IP && to != a.machine.IP && to != b.machine.IP, "two spectators spoke")
			return false
		})
		late := n.join(netcode.Options{Spectate: true, SpectatorDelay: 2 * time.Second})
		agree(t, a.player, b.player, early.player, late.player)
		time.Sleep(5 * time.Second)
		assert.InDelta(t, 130, a.Frame()-late.Frame(), 25)
		require.NoError(t, a.Close())
		agree(t, b.player, early.player, late.player)
	})
}

func TestRelayOnlyWithoutTURNSendsNoUDP(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		n.Drop(func(from, to string) bool { return assert.Fail(t, "a packet went direct", "%s to %s", from, to) })
		a, b := n.join(netcode.Options{RelayOnly: true}).player, n.join(netcode.Options{}).player
		time.Sleep(10 * time.Second)
		agree(t, a, b)
		take(t, 0, netcode.Server, a, b)
	})
}

func TestDesyncIsNamedAndHealed(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		a, b := n.join(netcode.Options{}).player, n.joinWith(roomURL, &world{Faults: &faults{desyncAt: 200}}, netcode.Options{}).player
		take(t, 2*time.Second, netcode.Direct, a, b)
		n.stop() // so that all of it crosses WebRTC
		eventually(t, 5*time.Second, "desync", func() bool { return len(heard[lockstep.Desync](b)) > 0 })
		assert.Equal(t, []lockstep.Desync{{Frame: 210, Seat: 0, Field: "Said", Here: "100", There: "0", Local: true}}, heard[lockstep.Desync](b))
		eventually(t, 2*time.Second, "healing", func() bool { return len(heard[lockstep.Reset](b)) > 0 && b.Phase() == lockstep.Running })
		agree(t, a, b)
		assert.Empty(t, heard[lockstep.Reset](a))
	})
}

func TestRefusalsNameTheirCause(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		host := n.join(netcode.Options{Password: "sesame", Version: "1"})
		n.joinWith("ftp://server.test/", &world{}, netcode.Options{}).fails(signaling.ErrBadURL)
		n.joinWith(serverURL+"NOWHERE", &world{}, netcode.Options{}).fails(signaling.ErrNoRoom)
		n.joinWith(serverURL+"RINK", &world{}, netcode.Options{Game: "chess"}).fails(signaling.ErrNoRoom)
		n.join(netcode.Options{Version: "1"}).fails(signaling.ErrPassword)
		n.join(netcode.Options{Password: "sesame", Version: "2"}).fails(lockstep.ErrMismatch)
		agree(t, host.player, n.join(netcode.Options{Password: "sesame", Version: "1"}).player)
		n.join(netcode.Options{Password: "sesame", Version: "1"}).fails(signaling.ErrFull)
		n.stop()
		n.join(netcode.Options{}).fails(signaling.ErrUnreachable)
	})
}

func TestPublicListAndInvitation(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		list := func() []signaling.Listing {
			time.Sleep(time.Second)
			rooms, err := netcode.List(t.Context(), serverURL, netcode.Options{DialContext: n.Host().DialContext})
			require.NoError(t, err)
			return rooms
		}
		host := n.joinWith(serverURL, &world{}, netcode.Options{Name: "Ann", Public: true, Details: "rink", Players: 3})
		room := host.Status().Room
		assert.Equal(t, serverURL+room.Code, room.URL)
		assert.Equal(t, []signaling.Listing{{Code: room.Code, Host: "Ann", Players: 1, Capacity: 3, Details: "rink"}}, list())
		require.NoError(t, host.SetDetails("pond"))
		assert.Equal(t, "pond", list()[0].Details)

		couch := n.joinWith(strings.ToLower(room.URL), &world{}, netcode.Options{Local: []lockstep.Player{{Name: "Bo"}, {Name: "Cy"}}})
		agree(t, host.player, couch.player)
		assert.Equal(t, []int{1, 2}, couch.Status().Local)
		require.NoError(t, host.SetPublic(false))
		assert.Empty(t, list())
	})
}

func TestQuickMatchPairsPlayers(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		var players []*player
		for range 4 {
			players = append(players, n.joinWith(serverURL, &world{}, netcode.Options{Quick: true}).player)
		}
		agree(t, players[:2]...)
		agree(t, players[2:]...)
		assert.NotEqual(t, players[0].Status().Room.Code, players[2].Status().Room.Code)
	})
}

func TestQuickMatchSendsNobodyToAClosedMatch(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		opts := netcode.Options{Quick: true, Public: true, Seats: 4, Closed: true}
		for range 2 {
			a, b := n.joinWith(serverURL, &world{}, opts), n.joinWith(serverURL, &world{}, opts)
			agree(t, a.player, b.player)
			assert.True(t, a.Status().Room.Public, "spectators can still find it")
		}
	})
}

func TestOnlyTheHostChangesTheRoom(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		players, _ := n.match(2, netcode.Options{})
		guest := players[1]
		assert.ErrorIs(t, guest.SetPublic(true), lockstep.ErrNotHost)
		assert.ErrorIs(t, guest.SetDetails("mine"), lockstep.ErrNotHost)
		require.NoError(t, players[0].Close())
		eventually(t, time.Second, "new host", func() bool { return guest.Status().Host })
		require.NoError(t, guest.SetPublic(true))
		eventually(t, time.Second, "public room", func() bool { return guest.Status().Room.Public })
	})
}

func TestNamesAreOneLine(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		a := n.join(netcode.Options{Name: " Ann\r\n", Players: 3})
		b := n.join(netcode.Options{Local: []lockstep.Player{{Name: "Bo\x1b[2J"}, {Name: "C\xff\u202ey"}}})
		agree(t, a.player, b.player)
		for seat, name := range []string{"Ann", "Bo [2J", "C\uFFFD y"} {
			assert.Equal(t, name, a.Status().Seats[seat].Name)
		}
	})
}

func TestMatchMovesFromTURNToDirect(t *testing.T) {
	slow(t)
	online(t, func(t *testing.T, n *internet) {
		relay := n.addRelay()
		n.Drop(func(from, to string) bool { return from != relay && to != relay })
		players := []*player{n.join(netcode.Options{}).player, n.join(netcode.Options{}).player}
		take(t, 5*time.Second, netcode.TURN, players...)
		before := stalls(players)

		time.Sleep(30 * time.Second) // the first look finds nothing better
		take(t, 0, netcode.TURN, players...)
		n.Drop(nil)
		take(t, time.Minute, netcode.Direct, players...)
		agree(t, players...)
		assert.Equal(t, before, stalls(players))
	})
}

func TestSpectatorAndPlayersLearnNoAddressOfEachOther(t *testing.T) {
	for name, path := range map[string]netcode.Path{"with TURN": netcode.TURN, "without": netcode.Server} {
		t.Run(name, func(t *testing.T) {
			online(t, func(t *testing.T, n *internet) {
				relay := ""
				if path == netcode.TURN {
					relay = n.addRelay()
				}
				ann := n.join(netcode.Options{})
				watcher := n.join(netcode.Options{Spectate: true})
				bo := n.join(netcode.Options{}) // so that the spectator both makes an offer and gets one
				n.Drop(func(from, to string) bool {
					if from == watcher.machine.IP || to == watcher.machine.IP {
						assert.Contains(t, []string{from, to}, relay)
					}
					return false
				})
				time.Sleep(30 * time.Second) // past the first look for a direct path
				agree(t, ann.player, bo.player, watcher.player)
				take(t, 0, path, watcher.player)
				take(t, 0, netcode.Direct, ann.player, bo.player)

				require.True(t, knows(ann, bo))
				for _, p := range []member{ann, bo} {
					assert.False(t, knows(watcher, p))
					assert.False(t, knows(p, watcher))
				}
			})
		})
	}
}

func TestMatchThroughTheServerMeetsARestart(t *testing.T) {
	for name, secret := range map[string]string{"with its secret": "the same after a restart", "without": ""} {
		t.Run(name, func(t *testing.T) {
			online(t, func(t *testing.T, n *internet) {
				n.restartServerWith(server.Config{Secret: secret})
				n.Drop(testnet.All)
				players := []*player{n.join(netcode.Options{}).player, n.join(netcode.Options{}).player, n.join(netcode.Options{Spectate: true}).player}
				agree(t, players...)
				n.restartServerWith(server.Config{Secret: secret})
				time.Sleep(6 * time.Second)
				if secret != "" {
					agree(t, players...)
					assert.NoError(t, players[0].Status().Room.Err)
					return
				}
				for _, p := range players {
					assert.Equal(t, lockstep.Failed, p.Phase(), "nobody plays on alone")
					p.fails(signaling.ErrRoomGone)
					assert.ErrorIs(t, p.Status().Room.Err, signaling.ErrRoomGone)
				}
			})
		})
	}
}

func TestAStrangerWhoCanGetNoSeatLearnsNoAddress(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		opts := netcode.Options{Public: true, Closed: true, Seats: 3}
		ann, bo := n.join(opts), n.join(opts)
		agree(t, ann.player, bo.player)
		n.Drop(func(from, to string) bool {
			assert.False(t, from == ann.machine.IP && to != bo.machine.IP, "a packet went to %s", to)
			return false
		})
		stranger := n.join(netcode.Options{})
		stranger.fails(lockstep.ErrClosed)
		assert.False(t, knows(stranger, ann) || knows(stranger, bo))

		n.Drop(nil)
		reloaded := n.join(netcode.Options{Secret: bo.Secret()})
		take(t, 3*time.Second, netcode.Direct, ann.player, reloaded.player)
	})
}

// slow marks a test that -short leaves out, because it plays a long match on real WebRTC.
func slow(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow")
	}
}

func TestOnlyThePlayerWhoIsStillPluggedInPlaysOn(t *testing.T) {
	slow(t)
	for unplugged := range 2 {
		online(t, func(t *testing.T, n *internet) {
			players, machines := n.match(2, netcode.Options{})
			cutOff, other := players[unplugged], players[1-unplugged]
			n.unplug(machines[unplugged])
			time.Sleep(30 * time.Second)
			assert.Equal(t, []lockstep.Phase{lockstep.Waiting, lockstep.Running}, []lockstep.Phase{cutOff.Phase(), other.Phase()})
			assert.Equal(t, []bool{true, false}, []bool{cutOff.Status().Offline, other.Status().Offline})

			n.Drop(nil)
			machines[unplugged].CutTCP(false)
			eventually(t, 10*time.Second, "return", func() bool { return len(heard[lockstep.Returned](other)) == 1 })
			agree(t, players...)
			assert.Empty(t, heard[lockstep.Reset](other))
			assert.False(t, cutOff.Status().Offline)
		})
	}
}

func TestAFullUplinkSendsNoMoreCopiesThroughTheServer(t *testing.T) {
	slow(t)
	online(t, func(t *testing.T, n *internet) {
		players, _ := n.match(3, netcode.Options{})
		players[0].SetLink(netsim.Conditions{Rate: 24_000, Queue: time.Second})
		before, congested := n.uploaded.Load(), false
		for range 200 {
			time.Sleep(100 * time.Millisecond)
			congested = congested || players[0].Status().Congested
		}
		require.True(t, congested)
		assert.Less(t, n.uploaded.Load()-before, int64(2000), "bytes to the server in 20 s, from all three")
	})
}
