//go:build !js

package lan_test

import (
	"context"
	"net"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
	"github.com/instep-netcode/instep/netcode/lan"
	"github.com/instep-netcode/instep/signaling"
)

type counter struct{ Presses int }

func (c *counter) Step(f *lockstep.Frame[bool]) {
	for _, pressed := range f.Inputs() {
		if pressed {
			c.Presses++
		}
	}
}

type match = netcode.Match[counter, bool]

// playUntil allows a minute for what takes a moment on an idle machine.
func playUntil(t *testing.T, what string, done func() bool, matches ...*match) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited in vain for %s", what)
		for _, m := range matches {
			_, _ = m.Update(true) // the statuses have the errors
		}
	}
}

// create returns the match, and the address that its player tells the others.
func create(t *testing.T, ctx context.Context, address string, opts netcode.Options) (*match, string) {
	m, err := lan.Create(ctx, address, &counter{}, opts)
	require.NoError(t, err)
	t.Cleanup(func() { m.Close() })
	playUntil(t, "the room", func() bool { return m.Phase() == lockstep.InLobby }, m)
	link, err := url.Parse(m.Status().Room.URL)
	require.NoError(t, err)
	return m, link.Host
}

func join(t *testing.T, typed string, opts netcode.Options) *match {
	m, err := netcode.Join(context.Background(), typed, &counter{}, opts)
	require.NoError(t, err)
	t.Cleanup(func() { m.Close() })
	return m
}

func TestPlayersWhoTypeTheAddressPlayAndOutliveTheRoom(t *testing.T) {
	ann, address := create(t, t.Context(), " 127.0.0.1:0\n", netcode.Options{Players: 3, Password: "pizza"})
	stranger := join(t, address, netcode.Options{})
	playUntil(t, "a refusal", func() bool { return stranger.Phase() == lockstep.Failed }, ann)
	assert.ErrorIs(t, stranger.Status().Err, signaling.ErrPassword)

	bo, cy := join(t, " "+address+" ", netcode.Options{Password: "pizza"}), join(t, ann.Status().Room.URL, netcode.Options{Password: "pizza"})
	linked := func() bool { return cy.Frame() > 0 && len(cy.Stats().Peers) == 2 && cy.Stats().Path == netcode.Direct }
	playUntil(t, "direct links", linked, ann, bo, cy)

	require.NoError(t, ann.Close())
	playUntil(t, "word of the room's end", func() bool { return bo.Status().Room.Err != nil }, bo, cy)
	assert.ErrorIs(t, bo.Status().Room.Err, signaling.ErrRoomGone)
	frame := cy.Status().Confirmed
	playUntil(t, "more play", func() bool { return cy.Status().Confirmed > frame+10 }, bo, cy)
}

func TestThePortIsFreeAgainHoweverTheMatchEnds(t *testing.T) {
	first, address := create(t, t.Context(), "127.0.0.1:0", netcode.Options{})
	_, err := lan.Create(t.Context(), address, &counter{}, netcode.Options{})
	assert.ErrorAs(t, err, new(*net.OpError))
	require.NoError(t, first.Close())

	_, err = lan.Create(t.Context(), address, &counter{}, netcode.Options{FrameRate: -1})
	require.ErrorContains(t, err, "FrameRate")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	cancelled, err := lan.Create(ctx, address, &counter{}, netcode.Options{})
	require.NoError(t, err)
	require.NoError(t, cancelled.Close())

	create(t, t.Context(), address, netcode.Options{})
}

func TestNobodyElseCanMakeARoomThere(t *testing.T) {
	_, address := create(t, t.Context(), "127.0.0.1:0", netcode.Options{})
	_, err := signaling.Dial(t.Context(), address+"/MINE?create", signaling.Options{})
	assert.ErrorIs(t, err, signaling.ErrUnavailable)
	_, err = signaling.Dial(t.Context(), address, signaling.Options{Game: "another"})
	assert.ErrorIs(t, err, signaling.ErrNoRoom)
}
