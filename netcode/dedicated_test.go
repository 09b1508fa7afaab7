//go:build !js

package netcode_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
	"github.com/instep-netcode/instep/signaling"
	"github.com/instep-netcode/instep/signaling/server"
)

var hosting = netcode.Options{Dedicated: true, Secret: "the host's", Seats: 4}

func seatsOf(p member) []int { return p.Status().Local }

func TestGuestsLinkToTheirDedicatedHostAlone(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		host := n.join(hosting)
		ann, bo := n.join(netcode.Options{}), n.join(netcode.Options{})
		watcher := n.join(netcode.Options{Spectate: true})
		agree(t, host.player, ann.player, bo.player, watcher.player)
		take(t, 3*time.Second, netcode.Direct, host.player, ann.player, bo.player)
		assert.True(t, knows(ann, host))
		assert.False(t, knows(ann, bo) || knows(bo, ann) || knows(watcher, ann))
		assert.Empty(t, seatsOf(host))
		assert.ErrorIs(t, ann.End(nil), lockstep.ErrNotHost)

		require.NoError(t, host.End(chat{"time"}))
		reach(t, 2*time.Second, lockstep.Over, host.player, ann.player, bo.player)
		assert.Equal(t, chat{"time"}, ann.Status().Result)
		require.NoError(t, host.Kick(seatsOf(bo)[0]))
		bo.fails(lockstep.ErrKicked)
		require.NoError(t, host.Close())
		ann.fails(lockstep.ErrHostGone)
		watcher.fails(lockstep.ErrHostGone)
		n.join(netcode.Options{}).fails(lockstep.ErrHostGone)
	})
}

func TestWhatCannotBeDedicated(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		for _, opts := range []netcode.Options{{Dedicated: true, Spectate: true}, {Dedicated: true, Local: make([]lockstep.Player, 1)}} {
			_, err := netcode.Join(context.Background(), roomURL, &world{}, opts)
			assert.ErrorContains(t, err, "Dedicated")
		}
		n.join(netcode.Options{})
		n.join(hosting).fails(signaling.ErrDenied)
	})
}

func TestARestartedDedicatedHostGivesSeatsBackByIdentity(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		n.restartServerWith(server.Config{Identify: func(_ *http.Request, a server.Applicant) (string, error) { return a.Credential, nil }})
		host := n.join(hosting)
		ann, bo := n.join(netcode.Options{Credential: "ann"}), n.join(netcode.Options{Credential: "bo"})
		agree(t, host.player, ann.player, bo.player)
		saved, err := host.Save()
		require.NoError(t, err)
		n.unplug(host.machine)

		host = n.join(netcode.Options{Dedicated: true, Secret: hosting.Secret, Resume: saved})
		ann.fails(lockstep.ErrHostGone)
		bo.fails(signaling.ErrHostGone)
		bo, ann = n.join(netcode.Options{Credential: "bo"}), n.join(netcode.Options{Credential: "ann"})
		agree(t, host.player, ann.player, bo.player)
		assert.Equal(t, []int{0, 1}, append(seatsOf(ann), seatsOf(bo)...))
		assert.Equal(t, "bo", host.Status().Seats[1].Identity)
		assert.Equal(t, 4, host.Status().Room.Players, "the room is as large as the saved match")
	})
}

func TestADedicatedHostOutlastsItsServer(t *testing.T) {
	slow(t)
	for name, config := range map[string]server.Config{"with its secret": {Secret: "sixteen letters!"}, "without": {}} {
		t.Run(name, func(t *testing.T) {
			online(t, func(t *testing.T, n *internet) {
				n.restartServerWith(config)
				host := n.join(hosting)
				ann, bo := n.join(netcode.Options{}), n.join(netcode.Options{})
				take(t, 3*time.Second, netcode.Direct, ann.player, bo.player)
				host.machine.CutTCP(true)
				time.Sleep(30 * time.Second)
				agree(t, host.player, ann.player, bo.player)

				host.machine.CutTCP(false)
				n.restartServerWith(config)
				time.Sleep(10 * time.Second)
				late := n.joinWith(serverURL+"RINK", &world{}, netcode.Options{})
				agree(t, host.player, ann.player, bo.player, late.player)
			})
		})
	}
}

func TestAnEmptyDedicatedRoomRestsAndIsMatchedAgain(t *testing.T) {
	slow(t)
	online(t, func(t *testing.T, n *internet) {
		host := n.quick(netcode.Options{Dedicated: true})
		for range 2 {
			time.Sleep(10 * time.Minute)
			eventually(t, time.Second, "long rest", func() bool { return host.UntilDue() > 10*frame })
			ann, bo := n.quick(netcode.Options{}), n.quick(netcode.Options{})
			agree(t, host.player, ann.player, bo.player)
			assert.Equal(t, host.code(), bo.code())
			require.NoError(t, ann.Close())
			require.NoError(t, bo.Close())
		}
	})
}

func TestQuickMatchHearsAtOnceThatAnEmptyDedicatedRoomIsClosed(t *testing.T) {
	online(t, func(t *testing.T, n *internet) {
		host := n.quick(netcode.Options{Dedicated: true})
		for i := range 21 {
			// The call falls at another point between two Updates each time.
			time.Sleep(7*time.Second + time.Duration(i)*frame)
			closed, nextUpdate := i%2 == 0, host.UntilDue()
			require.NoError(t, host.SetClosed(closed))
			eventually(t, nextUpdate+3*frame, "change of the room", func() bool { return host.Status().Room.Waiting != closed })
		}
		assert.NotEqual(t, host.code(), n.quick(netcode.Options{}).code())
	})
}
