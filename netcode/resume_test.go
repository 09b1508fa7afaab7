//go:build !js

package netcode_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
	"github.com/instep-netcode/instep/netcode/internal/testnet"
	"github.com/instep-netcode/instep/signaling"
)

func TestAMatchSavedOnlineIsResumedOfflineWithAllItsPlayers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := new(hub).pair(t, netcode.Options{Seats: 3})
		agree(t, a, b)
		saved, err := b.Save()
		require.NoError(t, err)

		m, err := netcode.Offline(&world{}, options(netcode.Options{Resume: saved}))
		couch := play(t, m, err, 2)
		reach(t, time.Second, lockstep.Running, couch)
		assert.ElementsMatch(t, []int{0, 1}, couch.Status().Local)
		assert.Greater(t, couch.Frame(), 20)

		_, err = netcode.Offline(&world{}, options(netcode.Options{Resume: saved[:len(saved)-1]}))
		assert.Error(t, err)
	})
}

// savedMatch plays a match of two in a room of its own, and returns its file.
func (n *internet) savedMatch() []byte {
	ann := n.joinWith(serverURL+"OLD?create", &world{}, netcode.Options{})
	bo := n.joinWith(serverURL+"OLD", &world{}, netcode.Options{})
	agree(n.t, ann.player, bo.player)
	saved, err := ann.Save()
	require.NoError(n.t, err)
	return saved
}

func TestAMatchResumedWithAPasswordIsNeverInAnOpenRoom(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		locked := netcode.Options{Resume: n.savedMatch(), Password: "sesame"}
		n.joinWith(serverURL+"OPEN?create", &world{}, netcode.Options{})
		for _, path := range []string{"OPEN", "OPEN?create", "OPEN?create=false", "play/OPEN", "#OPEN"} {
			n.joinWith(serverURL+path, &world{}, locked).fails(signaling.ErrNotLocked)
		}

		maker := n.joinWith(serverURL+"SHUT", &world{}, locked)
		reach(t, 5*time.Second, lockstep.Running, maker.player)
		n.joinWith(serverURL+"SHUT", &world{}, netcode.Options{}).fails(signaling.ErrPassword)
		assert.Equal(t, "SHUT", n.joinWith(serverURL+"SHUT", &world{}, locked).code())
	})
}

func TestAResumedMatchTakesNoStrangersLobby(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		resuming := netcode.Options{Resume: n.savedMatch(), Quick: true}
		stranger := n.quick(netcode.Options{})
		for _, url := range []string{serverURL, serverURL + "?create", serverURL + "?lang=en"} {
			m, err := netcode.Join(t.Context(), url, &world{}, options(netcode.Options{Resume: resuming.Resume, Quick: true, DialContext: n.Host().DialContext}))
			if !assert.ErrorContains(t, err, "Quick", url) {
				require.NoError(t, m.Close())
			}
		}

		named := n.joinWith(serverURL+"AGAIN", &world{}, resuming)
		reach(t, 5*time.Second, lockstep.Running, named.player)
		assert.Equal(t, "AGAIN", named.code())

		host := n.quick(netcode.Options{Resume: resuming.Resume, Dedicated: true})
		reach(t, 5*time.Second, lockstep.Running, host.player)
		assert.True(t, host.Status().Room.Quick)
		assert.Equal(t, lockstep.InLobby, stranger.Phase())
	})
}

func TestAPagesStoredMatch(t *testing.T) {
	// store plays a match in a room of its own, and returns what each player's page would keep.
	store := func(t *testing.T, n *internet) (files [2][]byte) {
		ann, bo := n.joinWith(serverURL+"OLD?create", &world{}, netcode.Options{Secret: "ann"}), n.joinWith(serverURL+"OLD", &world{}, netcode.Options{Secret: "bo"})
		agree(t, ann.player, bo.player)
		return [2][]byte{ann.SaveForPage(), bo.SaveForPage()}
	}
	loadAt := func(t *testing.T, n *internet, url, secret, code string, stored []byte) *player {
		machine := n.Host()
		opts := options(netcode.Options{Secret: secret, Quick: url == serverURL, Net: machine, DialContext: machine.DialContext})
		m, err := netcode.JoinWithStored[world, keys](context.Background(), url, code, &world{}, opts, stored)
		return play(t, m, err, 1)
	}
	load := func(t *testing.T, n *internet, secret, code string, stored []byte) *player {
		return loadAt(t, n, roomURL, secret, code, stored)
	}
	t.Run("brings everybody back", func(t *testing.T) {
		online(t, func(t *testing.T, n *internet) {
			files := store(t, n)
			bo, ann := load(t, n, "bo", "", files[1]), load(t, n, "ann", "", files[0])
			reach(t, 5*time.Second, lockstep.Running, ann, bo)
			agree(t, ann, bo)
			assert.Equal(t, []int{0, 1}, append(ann.Status().Local, bo.Status().Local...))
		})
	})
	for name, spoil := range map[string]func([]byte) []byte{
		"is dropped if it is damaged":        func(file []byte) []byte { return file[1:] },
		"is dropped if the room has another": func(file []byte) []byte { return file },
	} {
		t.Run(name, func(t *testing.T) {
			online(t, func(t *testing.T, n *internet) {
				files := store(t, n)
				others, _ := n.match(2, netcode.Options{Seats: 3})
				agree(t, append(others, load(t, n, "ann", "", spoil(files[0])))...)
			})
		})
	}
	for _, url := range []string{serverURL + "ENDED", serverURL + "?lang=en#ENDED"} {
		t.Run("makes its room again at "+url, func(t *testing.T) {
			online(t, func(t *testing.T, n *internet) {
				files := store(t, n)
				bo, ann := loadAt(t, n, url, "bo", "", files[1]), loadAt(t, n, url, "ann", "", files[0])
				reach(t, 5*time.Second, lockstep.Running, ann, bo)
				assert.Equal(t, []int{0, 1}, append(ann.Status().Local, bo.Status().Local...))
				assert.Equal(t, "ENDED", ann.Status().Room.Code)
			})
		})
	}
	t.Run("comes back after a quick match", func(t *testing.T) {
		online(t, func(t *testing.T, n *internet) {
			ann, bo := n.quick(netcode.Options{Secret: "ann"}), n.quick(netcode.Options{Secret: "bo"})
			agree(t, ann.player, bo.player)
			code, frame := ann.code(), ann.Frame()
			time.Sleep(2 * time.Second)
			annsFile, bosFile := ann.SaveForPage(), bo.SaveForPage()
			ann.machine.CutTCP(true)
			bo.machine.CutTCP(true)
			n.Drop(testnet.All)

			bosPage, annsPage := loadAt(t, n, serverURL, "bo", code, bosFile), loadAt(t, n, serverURL, "ann", code, annsFile)
			reach(t, 30*time.Second, lockstep.Running, annsPage, bosPage)
			assert.Greater(t, annsPage.Frame(), frame)
			agree(t, annsPage, bosPage)
			assert.Equal(t, []int{0, 1}, append(annsPage.Status().Local, bosPage.Status().Local...))
		})
	})
	t.Run("is dropped in the lobby of another quick match", func(t *testing.T) {
		online(t, func(t *testing.T, n *internet) {
			files := store(t, n)
			other := n.joinWith(serverURL, &world{}, netcode.Options{Quick: true})
			agree(t, other.player, loadAt(t, n, serverURL, "ann", "GONE", files[0]))
		})
	})
}

func TestTheRoomCountsCouchPlayers(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		players, _ := n.match(2, netcode.Options{Seats: 3})
		change := func(local int, call func() error) {
			bo := players[1]
			require.NoError(t, call())
			bo.mu.Lock()
			bo.local = local
			bo.mu.Unlock()
			eventually(t, 3*time.Second, "new count", func() bool { return players[0].Status().Room.FreeSeats() == 2-local })
			agree(t, players...)
		}
		change(2, func() error { return players[1].AddPlayer(lockstep.Player{Name: "Cy\n"}) })
		assert.Equal(t, "Cy", players[0].Status().Seats[2].Name)
		change(1, func() error { return players[1].RemovePlayer(1) })
	})
}

func TestLobbyCallsReachEverybody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := new(hub).pair(t, netcode.Options{Lobby: true, Seats: 3})
		reach(t, time.Second, lockstep.InLobby, a, b)
		assert.ErrorIs(t, b.SetSettings(chat{"mine"}), lockstep.ErrNotHost)
		assert.ErrorIs(t, b.OpenSeat(0), lockstep.ErrNotHost)
		require.NoError(t, a.SetSettings(chat{"rink"}))
		require.NoError(t, b.SetPlayer(0, lockstep.Player{Name: " Bo "}))
		require.NoError(t, b.SetSeat(0, 2))
		require.NoError(t, b.SetDelay(lockstep.FixedDelay(4)))
		time.Sleep(2 * time.Second)
		assert.Equal(t, "Bo", a.Status().Seats[2].Name)
		assert.Equal(t, chat{"rink"}, b.Status().Settings)
		assert.Equal(t, 4, b.Stats().Delay)
	})
}

func TestACouchResumedOfflineKeepsItsPlayersInOrder(t *testing.T) {
	for name, local := range map[string][]lockstep.Player{
		"with names":   {{Name: "Ann"}, {Name: "Bo"}, {Name: "Cy"}},
		"one has none": {{Name: "Ann"}, {Name: "Bo"}, {}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m, err := netcode.Offline(&world{}, options(netcode.Options{Lobby: true, Seats: 4, Local: local}))
				before := play(t, m, err, 3)
				reach(t, time.Second, lockstep.InLobby, before)
				require.NoError(t, before.SetSeat(0, 3))
				require.NoError(t, before.Start())
				reach(t, time.Second, lockstep.Running, before)
				saved, err := before.Save()
				require.NoError(t, err)

				m, err = netcode.Offline(&world{}, options(netcode.Options{Resume: saved}))
				after := play(t, m, err, 3)
				reach(t, time.Second, lockstep.Running, after)
				assert.Equal(t, []int{3, 1, 2}, after.Status().Local)
				assert.Equal(t, "Ann", after.Status().Seats[3].Name)
			})
		})
	}
}
