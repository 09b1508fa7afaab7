//go:build !js

package netcode_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
	"github.com/instep-netcode/instep/signaling"
	"github.com/instep-netcode/instep/signaling/server"
)

func (n *internet) quick(opts netcode.Options) member {
	opts.Quick = true
	return n.joinWith(serverURL, &world{}, opts)
}

func (m member) code() string { return m.Status().Room.Code }

func TestQuickMatchWaitsAgainWhenAVisitorGoes(t *testing.T) {
	for name, visit := range map[string]func(*internet){
		"it cancels":      func(n *internet) { require.NoError(n.t, n.quick(netcode.Options{}).Close()) },
		"it is different": func(n *internet) { n.quick(netcode.Options{FrameRate: 30}).fails(lockstep.ErrMismatch) },
	} {
		t.Run(name, func(t *testing.T) {
			online(t, func(t *testing.T, n *internet) {
				waiter := n.quick(netcode.Options{Lobby: true})
				for range 2 {
					visit(n)
					time.Sleep(2 * time.Second)
				}
				assert.Equal(t, waiter.code(), n.quick(netcode.Options{}).code())
			})
		})
	}
}

func TestQuickMatchPairsEachVersion(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		old, fresh := n.quick(netcode.Options{Version: "1"}), n.quick(netcode.Options{Version: "2"})
		time.Sleep(3 * time.Second)
		agree(t, fresh.player, n.quick(netcode.Options{Version: "2"}).player)
		agree(t, old.player, n.quick(netcode.Options{Version: "1"}).player)
	})
}

func TestQuickMatchSendsNobodyIntoAMatchThatSomebodyQuit(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		ann, bo := n.quick(netcode.Options{}), n.quick(netcode.Options{})
		agree(t, ann.player, bo.player)
		require.NoError(t, bo.Close())
		time.Sleep(3 * time.Second)
		assert.NotEqual(t, ann.code(), n.quick(netcode.Options{}).code())
	})
}

func TestTwoWhoWaitApartAreBroughtTogether(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		ann := n.quick(netcode.Options{})
		ann.machine.CutTCP(true)
		time.Sleep(time.Millisecond) // the server must notice first
		bo := n.quick(netcode.Options{})
		require.NotEqual(t, ann.code(), bo.code())
		ann.machine.CutTCP(false)
		reach(t, 5*time.Second, lockstep.Running, ann.player, bo.player)
		agree(t, ann.player, bo.player)
		take(t, 2*time.Second, netcode.Direct, ann.player, bo.player)
		assert.Equal(t, ann.Status().Room.URL, bo.Status().Room.URL)
	})
}

func TestTwoLobbiesOfTwoMerge(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		opts := netcode.Options{Players: 4}
		ann, bo := n.quick(opts), n.quick(opts)
		require.NoError(t, ann.SetClosed(true))
		time.Sleep(time.Second)
		cy, di := n.quick(opts), n.quick(opts)
		require.NotEqual(t, ann.code(), cy.code())
		require.NoError(t, ann.SetClosed(false))
		players := []*player{ann.player, bo.player, cy.player, di.player}
		reach(t, 10*time.Second, lockstep.Running, players...)
		agree(t, players...)
		time.Sleep(time.Second)
		for _, p := range players {
			status := p.Status()
			assert.Equal(t, status.Host, status.Seats[status.Local[0]].Peer == lockstep.PeerID(status.Room.Host), "the room knows the host")
		}
	})
}

func TestAKickedPlayerCannotComeBack(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		players, _ := n.match(2, netcode.Options{})
		require.NoError(t, players[0].Kick(1))
		players[1].fails(lockstep.ErrKicked)
		for _, spectate := range []bool{false, true} {
			again := n.join(netcode.Options{Secret: players[1].Secret(), Spectate: spectate})
			again.fails(lockstep.ErrKicked)
			again.fails(signaling.ErrKicked)
		}
		agree(t, players[0], n.join(netcode.Options{}).player)
	})
}

// byCredential takes a credential for the identity, and keeps rooms across a restart.
var byCredential = server.Config{
	Secret:   "sixteen letters!",
	Identify: func(_ *http.Request, a server.Applicant) (string, error) { return a.Credential, nil },
}

var shapes = map[string]netcode.Options{
	"a mesh":           {Seats: 4},
	"guests":           {Seats: 20},
	"a dedicated host": hosting,
}

func TestKickRemovesEveryPeerOfAnIdentity(t *testing.T) {
	for name, opts := range shapes {
		t.Run(name, func(t *testing.T) {
			online(t, func(t *testing.T, n *internet) {
				n.restartServerWith(byCredential)
				host, ann := n.join(opts), n.join(netcode.Options{Credential: "ann"})
				bo, twin := n.join(netcode.Options{Credential: "bo"}), n.join(netcode.Options{Credential: "bo"})
				agree(t, host.player, ann.player, bo.player, twin.player)
				take(t, 5*time.Second, netcode.Direct, twin.player)
				twin.machine.CutTCP(true) // so that only the match can tell it

				require.NoError(t, host.Kick(seatsOf(bo)[0]))
				bo.fails(lockstep.ErrKicked)
				eventually(t, 5*time.Second, "empty seats", func() bool { return !slices.Contains(identities(ann.player), "bo") })
				agree(t, host.player, ann.player)
			})
		})
	}
}

func TestKickingAKeptSeatBansAnIdentityThatTheServerHasForgotten(t *testing.T) {
	for name, opts := range shapes {
		for when, absence := range map[string]time.Duration{"it had left the room": 30 * time.Second, "it was still listed": 0} {
			t.Run(name+" "+when, func(t *testing.T) {
				online(t, func(t *testing.T, n *internet) {
					n.restartServerWith(byCredential)
					host, ann := n.join(opts), n.join(netcode.Options{Credential: "ann"})
					bo := n.join(netcode.Options{Credential: "bo"})
					agree(t, host.player, ann.player, bo.player)
					seat := seatsOf(bo)[0]
					n.unplug(bo.machine)
					time.Sleep(absence)
					n.restartServerWith(byCredential)
					time.Sleep(5 * time.Second)

					require.NoError(t, host.Kick(seat))
					for range 2 {
						time.Sleep(5 * time.Second)
						n.join(netcode.Options{Credential: "bo", Spectate: true}).fails(signaling.ErrKicked)
						n.restartServerWith(byCredential)
					}
					agree(t, host.player, ann.player)
				})
			})
		}
	}
}

func TestKickSparesAnonymousPeersAndTheHostsOwnAccount(t *testing.T) {
	for _, credential := range []string{"", "ann"} {
		online(t, func(t *testing.T, n *internet) {
			n.restartServerWith(byCredential)
			players, _ := n.match(3, netcode.Options{Credential: credential})
			require.NoError(t, players[0].Kick(2))
			players[2].fails(lockstep.ErrKicked)
			time.Sleep(5 * time.Second)
			agree(t, players[:2]...)
		})
	}
}

func TestAPlayerKickedWhileCutOffCannotComeBack(t *testing.T) {
	slow(t)
	online(t, func(t *testing.T, n *internet) {
		players, machines := n.match(3, netcode.Options{})
		n.unplug(machines[2])
		time.Sleep(30 * time.Second)
		require.Len(t, players[0].Status().Room.Members, 2)
		require.NoError(t, players[0].Kick(2))
		n.Drop(nil)
		machines[2].CutTCP(false)
		players[2].fails(lockstep.ErrKicked)
		n.join(netcode.Options{Secret: players[2].Secret()}).fails(lockstep.ErrKicked)
		agree(t, players[:2]...)
	})
}

func TestTheRoomFollowsTheMatchsHost(t *testing.T) {
	slow(t)
	online(t, func(t *testing.T, n *internet) {
		players, machines := n.match(3, netcode.Options{})
		next := players[1]
		n.unplug(machines[0])
		eventually(t, 5*time.Second, "new host", func() bool { return next.Status().Host })
		require.NoError(t, next.SetDetails("asked before the room knew"))
		eventually(t, 20*time.Second, "details", func() bool { return players[2].Status().Room.Details != "" })

		n.Drop(nil)
		machines[0].CutTCP(false)
		eventually(t, 10*time.Second, "return", func() bool { return len(heard[lockstep.Returned](next)) == 1 })
		require.NoError(t, next.Close())
		eventually(t, 3*time.Second, "third host", func() bool { return players[2].Status().Host })
		require.NoError(t, players[2].SetPublic(true))
		eventually(t, time.Second, "public room", func() bool { return players[0].Status().Room.Public })
	})
}

func identities(p *player) (seen []string) {
	for _, seat := range p.Status().Seats {
		seen = append(seen, seat.Identity)
	}
	return seen
}

func TestEveryPeerSeesWhoSitsWhere(t *testing.T) {
	slow(t)
	online(t, func(t *testing.T, n *internet) {
		n.restartServerWith(server.Config{Identify: func(_ *http.Request, a server.Applicant) (string, error) {
			return "account of " + a.Credential, nil
		}})
		ann := n.join(netcode.Options{Credential: "Ann", Players: 4, Seats: 5})
		couch := n.join(netcode.Options{Credential: "Bo", Local: []lockstep.Player{{Name: "Ann"}, {Name: "account of Ann"}}})
		cy := n.join(netcode.Options{Credential: "Cy"})
		watcher := n.join(netcode.Options{Spectate: true})
		agree(t, ann.player, couch.player, cy.player, watcher.player)
		want := []string{"account of Ann", "account of Bo", "account of Bo", "account of Cy", ""}
		for _, p := range []member{ann, couch, cy, watcher} {
			assert.Equal(t, want, identities(p.player))
		}

		cy.machine.CutTCP(true)
		time.Sleep(20 * time.Second)
		assert.Equal(t, want, identities(ann.player), "Cy has left the room, but plays on")
		n.unplug(cy.machine)
		time.Sleep(30 * time.Second)
		assert.Equal(t, want, identities(watcher.player), "Cy's seat is kept")
		require.NoError(t, couch.Close())
		time.Sleep(time.Second)
		assert.Equal(t, []string{"account of Ann", "", "", "account of Cy", ""}, identities(ann.player))
	})
}
