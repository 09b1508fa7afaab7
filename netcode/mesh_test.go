//go:build !js

package netcode

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode/internal/testnet"
	"github.com/instep-netcode/instep/signaling/server"
)

// bareMesh is a mesh with a test in place of the engine.
type bareMesh struct {
	*mesh
	id lockstep.PeerID

	mu        sync.Mutex
	connected map[lockstep.PeerID]bool
	received  int
}

func (b *bareMesh) Enter(lockstep.PeerID, bool)     {}
func (b *bareMesh) Connect(peer lockstep.PeerID)    { b.locked(func() { b.connected[peer] = true }) }
func (b *bareMesh) Disconnect(peer lockstep.PeerID) { b.locked(func() { delete(b.connected, peer) }) }
func (b *bareMesh) Receive(lockstep.PeerID, []byte) { b.locked(func() { b.received++ }) }

func (b *bareMesh) locked(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f()
}

func (b *bareMesh) peers() (peers []lockstep.PeerID) {
	b.locked(func() { peers = slices.Sorted(maps.Keys(b.connected)) })
	return peers
}

// withMeshes runs a test with a server, and a function by which a mesh enters its one room.
func withMeshes(t *testing.T, test func(t *testing.T, network *testnet.Net, enter func(Options) *bareMesh)) {
	synctest.Test(t, func(t *testing.T) {
		network := testnet.New(t)
		rooms, err := server.New(server.Config{})
		require.NoError(t, err)
		defer rooms.Close()
		web := &http.Server{Handler: rooms}
		defer web.Close()
		go func() { _ = web.Serve(network) }()
		var running sync.WaitGroup
		defer running.Wait()
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		test(t, network, func(opts Options) *bareMesh {
			machine := network.Host()
			opts.Net, opts.DialContext, opts.Secret = machine, machine.DialContext, machine.IP
			b := &bareMesh{mesh: newMesh(place{URL: "ws://server.test/RINK?create"}, opts.withDefaults(1)), connected: map[lockstep.PeerID]bool{}}
			running.Go(func() { assert.NoError(t, b.Run(ctx, b)) })
			synctest.Wait()
			b.id = lockstep.PeerID(b.client().ID())
			return b
		})
	})
}

func TestALargeRoomLinksOnlyPeersThatBothWantIt(t *testing.T) {
	withMeshes(t, func(t *testing.T, network *testnet.Net, enter func(Options) *bareMesh) {
		var packets atomic.Int64
		network.Drop(func(_, _ string) bool { packets.Add(1); return false })
		a, b := enter(Options{Seats: 17}), enter(Options{})
		talk := func(seconds int, aWants, bWants bool) (linked bool) {
			var before, after int
			b.locked(func() { before = b.received })
			for range 4 * seconds {
				a.followPartners(map[lockstep.PeerID]bool{b.id: aWants})
				b.followPartners(map[lockstep.PeerID]bool{a.id: bWants})
				a.Send(b.id, []byte{1})
				b.Send(a.id, []byte{1})
				time.Sleep(tendEvery)
			}
			b.locked(func() { after = b.received })
			assert.GreaterOrEqual(t, after-before, 4*seconds-3, "datagrams arrive with or without a link")
			return a.route(b.id).isUp() || b.route(a.id).isUp()
		}
		assert.False(t, talk(7, true, false))
		assert.False(t, talk(7, false, false))
		assert.False(t, talk(7, false, true))
		assert.Zero(t, packets.Load())
		for _, aStops := range []bool{true, false} {
			assert.True(t, talk(2, true, true))
			assert.True(t, talk(3, false, false), "a short pause keeps the link")
			assert.True(t, talk(1, true, true))
			assert.False(t, talk(10, !aStops, aStops))
		}
	})
}

func TestFewLargeDatagramsAreSentBothWays(t *testing.T) {
	withMeshes(t, func(t *testing.T, _ *testnet.Net, enter func(Options) *bareMesh) {
		a, b := enter(Options{}), enter(Options{})
		time.Sleep(2 * time.Second)
		require.True(t, a.route(b.id).isUp())
		const burst = 10
		arrivals := func(size int) (n int) {
			b.locked(func() { b.received = 0 })
			for range burst {
				a.Send(b.id, make([]byte, size))
			}
			time.Sleep(2 * doubtAfter)
			b.locked(func() { n = b.received })
			return n
		}
		require.Equal(t, burst, arrivals(1))
		// Nothing has come back on the link, so it is now in doubt.
		assert.Equal(t, 2*burst, arrivals(largestCopied+1), "the server is not known to carry anything")
		for size, want := range map[int]int{largestCopied: 2 * burst, largestCopied + 1: burst + 1} {
			require.NoError(t, b.client().Relay(a.client().ID(), []byte{linkHeard, 1}))
			time.Sleep(doubtAfter)
			assert.Equal(t, want, arrivals(size), "%d bytes", size)
		}
	})
}

func TestALinkIsUsedAgainThoughEveryDatagramIsLarge(t *testing.T) {
	withMeshes(t, func(t *testing.T, network *testnet.Net, enter func(Options) *bareMesh) {
		a, b := enter(Options{}), enter(Options{})
		talk := func(d time.Duration) Path {
			for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
				a.Send(b.id, make([]byte, largestCopied+1))
				b.Send(a.id, make([]byte, largestCopied+1))
			}
			return a.route(b.id).currentPath()
		}
		require.Equal(t, Direct, talk(2*time.Second))
		network.Drop(testnet.All)
		require.Equal(t, Server, talk(time.Second))
		network.Drop(nil)
		assert.Equal(t, Direct, talk(time.Second))
	})
}

func TestGuestsAreConnectedOnlyToTheirDedicatedHost(t *testing.T) {
	withMeshes(t, func(t *testing.T, _ *testnet.Net, enter func(Options) *bareMesh) {
		host := enter(Options{Dedicated: true})
		guests := []*bareMesh{enter(Options{}), enter(Options{Spectate: true}), enter(Options{})}
		for _, guest := range guests {
			assert.Equal(t, []lockstep.PeerID{host.id}, guest.peers())
			assert.Contains(t, host.peers(), guest.id)
		}
	})
}
