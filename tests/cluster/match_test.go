package cluster_test

import (
	"context"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
)

type keys struct{ Down bool }

// world depends on every input that it has seen.
type world struct{ Mix uint64 }

func (w *world) Step(f *lockstep.Frame[keys]) {
	for seat, k := range f.Inputs() {
		if w.Mix = w.Mix*31 + uint64(seat); k.Down {
			w.Mix++
		}
	}
}

type match = netcode.Match[world, keys]

// play joins a match over real WebRTC, and presses keys until the test ends.
func (c *cluster) play(dial dialer, suspensions *atomic.Int32) *match {
	m, err := netcode.Join(c.Context(), serverURL+"rink?create", &world{}, netcode.Options{Players: 3, Seats: 4, DialContext: dial})
	require.NoError(c, err)
	var running sync.WaitGroup
	running.Go(func() {
		for tick := 0; ; tick++ {
			events, err := m.Update(keys{Down: tick/13%2 == 0})
			if c.Context().Err() != nil || !assert.NoError(c, err) {
				return
			}
			for _, event := range events {
				switch event.Value.(type) {
				case lockstep.Left:
					c.Errorf("a player lost its seat: %+v", event.Value)
				case lockstep.Suspended:
					suspensions.Add(1)
				}
			}
			time.Sleep(time.Second / 60)
		}
	})
	c.Cleanup(func() {
		running.Wait()
		m.Close()
	})
	eventually(c.T, "the player is in the room", func() bool { return m.Status().Room.Connected })
	return m
}

// agree waits until all are seated on direct links and have confirmed a frame
// yet to come, and compares their checksums of it.
func (c *cluster) agree(players ...*match) {
	c.Helper()
	eventually(c.T, "all play on direct links", func() bool {
		return !slices.ContainsFunc(players, func(m *match) bool {
			stats := m.Stats()
			return m.Phase() != lockstep.Running || len(stats.Peers) != len(players)-1 || stats.Path != netcode.Direct
		})
	})
	frame := (players[0].Frame()/60 + 2) * 60
	sums := map[uint64]bool{}
	for _, m := range players {
		eventually(c.T, "the frame is confirmed", func() bool {
			sum, confirmed := m.Checksum(frame)
			if confirmed {
				sums[sum] = true
			}
			return confirmed
		})
	}
	assert.Len(c, sums, 1)
}

func TestMatchOutlivesAnInstanceAndANATSNode(t *testing.T) {
	c := startCluster(t)
	// The first player cannot redial until the match has been seen to do without.
	var cutOff atomic.Bool
	var suspensions atomic.Int32 // which a loaded machine can cause
	balanced := c.via(0, 1)
	players := []*match{
		c.play(func(ctx context.Context, network, address string) (net.Conn, error) {
			if cutOff.Load() {
				return nil, syscall.ECONNREFUSED
			}
			return balanced(ctx, network, address)
		}, &suspensions),
		c.play(c.via(1), &suspensions), c.play(c.via(2), &suspensions),
	}
	c.agree(players...)
	require.Equal(t, 3, c.instances[0].metric(t, "members"), "the room lives on the instance to be killed")
	before := players[0].Status()

	cutOff.Store(true)
	c.instances[0].signal(t, syscall.SIGKILL)
	c.nodes[0].signal(t, syscall.SIGKILL)
	c.agree(players...)
	require.False(t, players[0].Status().Room.Connected)
	cutOff.Store(false)
	eventually(t, "the room is whole again", func() bool {
		room := players[0].Status().Room
		return room.Connected && len(room.Members) == 3 && !room.Members[1].Away && !room.Members[2].Away
	})
	c.agree(players...)
	for _, m := range players {
		assert.Equal(t, before.Match, m.Status().Match, "the match has not split")
	}

	players = append(players, c.play(c.via(2), &suspensions))
	c.agree(players...)
	assert.Equal(t, before.Match, players[3].Status().Match)
	assert.Equal(t, []int{3}, players[3].Status().Local)
	for _, m := range players {
		assert.Zero(t, m.Stats().Desyncs)
	}
	// The epoch is no count of changes: a ballot that changes nothing also takes one.
	t.Logf("the first player stalled for %d frames, and %d suspensions were heard of", players[0].Stats().Stalls, suspensions.Load())
}
