package cluster_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/signaling"
)

type options = signaling.Options

func (c *cluster) join(url string, opts options, instances ...int) *signaling.Client {
	c.Helper()
	opts.DialContext = c.via(instances...)
	client, err := signaling.Dial(c.Context(), url, opts)
	require.NoError(c, err)
	c.Cleanup(func() { client.Close() })
	return client
}

// crowd dials n times at once, spread over the instances.
func (c *cluster) crowd(n int, url string, opts options) []*signaling.Client {
	clients, errs := make([]*signaling.Client, n), make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		opts := opts
		opts.DialContext = c.via(i % 3)
		wg.Go(func() { clients[i], errs[i] = signaling.Dial(c.Context(), url, opts) })
	}
	wg.Wait()
	for i, client := range clients {
		require.NoError(c, errs[i])
		c.Cleanup(func() { client.Close() })
	}
	return clients
}

// trio is a room that lives on instance 0, with a member on each instance.
func (c *cluster) trio(opts options) []*signaling.Client {
	first := c.join(serverURL, opts, 0, 1)
	members := []*signaling.Client{first, c.join(first.URL(), opts, 1, 2), c.join(first.URL(), opts, 2, 1)}
	c.together(members...)
	require.Equal(c, 3, c.instances[0].metric(c.T, "members"))
	return members
}

// together waits until these, and no others, are present in one room, and can signal each other.
func (c *cluster) together(members ...*signaling.Client) {
	c.Helper()
	members = slices.SortedFunc(slices.Values(members), func(a, b *signaling.Client) int { return cmp.Compare(a.ID(), b.ID()) })
	for i, to := range members {
		from, text := members[(i+1)%len(members)], time.Now().String()
		eventually(c.T, fmt.Sprint("member ", i, " has everyone and hears the next"), func() (heard bool) {
			require.NoError(c, from.Signal(to.ID(), []byte(text)))
			for len(to.Events()) > 0 {
				heard = string((<-to.Events()).Data) == text || heard
			}
			return heard && slices.EqualFunc(to.Room().Members, members, func(m signaling.Member, client *signaling.Client) bool {
				return m.ID == client.ID() && !m.Away
			})
		})
	}
}

func (c *cluster) list(instance int) []signaling.Listing {
	rooms, err := signaling.List(c.Context(), serverURL, options{DialContext: c.via(instance)})
	require.NoError(c, err)
	return rooms
}

func TestTheLargestRoomSpansInstancesAndOutlastsItsOwn(t *testing.T) {
	c := startCluster(t)
	hosting := options{Dedicated: true, Key: "the host's", Players: 128}
	host := c.join(serverURL, hosting, 0, 1)
	var guests []*signaling.Client
	for i := range 128 + 256 {
		guests = append(guests, c.join(host.URL(), options{Spectator: i >= 128}, 1+i%2))
	}
	for _, client := range append(guests, host) {
		go func() {
			for range client.Events() {
			}
		}()
	}
	reachAll := func() {
		for _, guest := range guests {
			text := time.Now().String()
			eventually(t, "a guest hears its host", func() (heard bool) {
				require.NoError(t, host.Relay(guest.ID(), []byte(text)))
				time.Sleep(time.Millisecond)
				for len(guest.Datagrams()) > 0 {
					heard = string((<-guest.Datagrams()).Data) == text || heard
				}
				return heard
			})
		}
	}
	reachAll()
	c.instances[0].signal(t, syscall.SIGKILL)
	eventually(t, "the host has resumed", func() bool { return host.Stats().Resumes > 0 })
	reachAll()

	restarted := c.join(serverURL, hosting, 2)
	assert.Equal(t, host.URL(), restarted.URL())
	for _, guest := range guests {
		eventually(t, "a guest is told", func() bool { return guest.Err() != nil })
		require.ErrorIs(t, guest.Err(), signaling.ErrHostGone)
	}
}

func TestInstancesShareRooms(t *testing.T) {
	c := startCluster(t)
	members := c.trio(options{Public: true, Password: "x", Players: 3})
	require.NoError(t, members[1].Relay(members[2].ID(), []byte("by way of two others")))
	assert.Equal(t, "by way of two others", string((<-members[2].Datagrams()).Data))
	require.NoError(t, members[0].SetDetails("rink"))
	for instance := range c.instances {
		eventually(t, "the list has the details", func() bool { return c.list(instance)[0].Details == "rink" })
	}

	refusal := func(url, password string) error {
		_, err := signaling.Dial(t.Context(), url, options{Password: password, DialContext: c.via(2)})
		return err
	}
	assert.ErrorIs(t, refusal(members[0].URL(), ""), signaling.ErrPassword)
	assert.ErrorIs(t, refusal(members[0].URL(), "x"), signaling.ErrFull)
	for _, member := range members {
		member.Close()
	}
	eventually(t, "the room has ended", func() bool { return c.instances[0].metric(t, "rooms") == 0 })
	assert.ErrorIs(t, refusal(members[0].URL(), "x"), signaling.ErrNoRoom)
}

func TestOneCreatorAcrossInstances(t *testing.T) {
	c := startCluster(t)
	for round := range 40 {
		ids := map[signaling.MemberID]bool{}
		for _, client := range c.crowd(9, fmt.Sprint(serverURL, round, "?create"), options{}) {
			ids[client.ID()] = true
		}
		require.Len(t, ids, 9, "a second room would have a second creator, with the same id")
	}
}

func TestQuickMatchAcrossInstances(t *testing.T) {
	c := startCluster(t)
	rooms := map[string]int{}
	for _, client := range c.crowd(120, serverURL, options{Quick: true, Players: 4}) {
		rooms[client.URL()]++
	}
	assert.Len(t, rooms, 30)
}

// The room's instance fails, with its NATS node. A frozen one is like a machine
// without power: its sockets look alive.
func TestRoomsOutliveTheirInstance(t *testing.T) {
	t.Parallel()
	for name, failure := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "frozen": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			c := startCluster(t)
			opts := options{Public: true, Details: "rink", Password: "x"}
			members := c.trio(opts)
			waiting := c.join(serverURL, options{Quick: true}, 0, 2)
			alone := c.join(serverURL, options{}, 0, 1)

			failed := time.Now()
			c.instances[0].signal(t, failure)
			c.nodes[0].signal(t, failure)
			// These come before the rooms are rebuilt, and must neither miss them nor make others.
			late := c.join(members[0].URL()+"?create", opts, 2)
			guest := c.join(alone.URL(), options{}, 2)
			c.together(append(members, late)...)
			c.together(alone, guest)
			t.Logf("the rooms were whole again after %.1f s", time.Since(failed).Seconds())

			eventually(t, "the list is rebuilt", func() bool { rooms := c.list(2); return len(rooms) == 1 && rooms[0].Players == 4 })
			assert.Equal(t, "rink", late.Room().Details)
			eventually(t, "the waiting player is back", func() bool { return waiting.Stats().Resumes > 0 })
			c.together(waiting, c.join(serverURL, options{Quick: true}, 1))
		})
	}
}

func TestRoomsOutliveANATSNode(t *testing.T) {
	c := startCluster(t)
	members := c.trio(options{})
	c.nodes[0].signal(t, syscall.SIGKILL)
	c.instances[0].await(t, "(reconnected) to NATS")
	c.together(append(members, c.join(members[0].URL(), options{}, 2))...)
}

// While an instance is paused its room is rebuilt elsewhere, so then there are two.
func TestTwinRoomsMerge(t *testing.T) {
	c := startCluster(t)
	members := c.trio(options{})
	c.instances[0].signal(t, syscall.SIGSTOP)
	members = append(members, c.join(members[0].URL(), options{}, 1))
	c.instances[0].signal(t, syscall.SIGCONT)
	c.together(append(members, c.join(members[0].URL(), options{}, 0))...)
	eventually(t, "there is one room", func() bool {
		return c.instances[0].metric(t, "rooms")+c.instances[1].metric(t, "rooms")+c.instances[2].metric(t, "rooms") == 1
	})
}

func TestRoomsOutliveAllOfNATSPausing(t *testing.T) {
	c := startCluster(t)
	members := c.trio(options{})
	for _, node := range c.nodes {
		node.signal(t, syscall.SIGSTOP)
	}
	for _, instance := range c.instances {
		instance.await(t, "(fallen silent)")
		eventually(t, "it reports ill health", func() bool { text, _ := instance.get("/healthz"); return text == "not connected to NATS\n" })
	}
	for _, node := range c.nodes {
		node.signal(t, syscall.SIGCONT)
	}
	c.together(members...)
	c.together(append(members, c.join(members[0].URL(), options{}, 2))...)
}

// No instance that saw the room made is left, and none was given a secret.
func TestRollingRestart(t *testing.T) {
	c := startCluster(t)
	c.instances = append(c.instances, c.startInstance(c.nodes[0]))
	ann := c.join(serverURL, options{}, 0, 1, 2, 3)
	bo := c.join(ann.URL(), options{}, 2, 3)
	for _, old := range c.instances[:3] {
		old.signal(t, syscall.SIGTERM)
		require.NoError(t, old.Wait())
		c.together(ann, bo)
	}
	assert.Equal(t, 2, c.instances[3].metric(t, "members"))
}

// An operator changes NATS's password by mistake, and then changes it back.
func TestAnInstanceOutlastsRefusedCredentials(t *testing.T) {
	t.Parallel()
	config := filepath.Join(t.TempDir(), "nats.conf")
	setPassword := func(password string) {
		require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, "authorization { user: instep, password: %s }", password), 0o600))
	}
	setPassword("right")
	node := start(t, "nats-server", "-a", "127.0.0.1", "-p", "-1", "-c", config)
	node.address = "instep:right@" + node.await(t, `client connections on (\S+)\n`)
	c := &cluster{T: t}
	instance := c.startInstance(node)

	setPassword("wrong")
	node.signal(t, syscall.SIGHUP)
	node.await(t, `(?s)(authentication error.*){4}`)
	health, healthy := "", false
	eventually(t, "it answers", func() bool { health, healthy = instance.get("/healthz"); return health != "" })
	assert.False(t, healthy)
	assert.Contains(t, health, "refuses this instance's credentials")

	setPassword("right")
	node.signal(t, syscall.SIGHUP)
	eventually(t, "it is healthy again", func() bool { _, healthy := instance.get("/healthz"); return healthy })
}

func TestWaitingRoomsMergeAcrossInstances(t *testing.T) {
	c := startCluster(t)
	ann := c.join(serverURL, options{Quick: true}, 0)
	require.NoError(t, ann.SetWaiting(false))
	eventually(t, "Ann's room has stopped waiting", func() bool { return !ann.Room().Waiting })
	bo := c.join(serverURL, options{Quick: true}, 1)
	require.NotEqual(t, ann.URL(), bo.URL())
	require.NoError(t, bo.SetMergeable(true))
	require.NoError(t, ann.SetWaiting(true))
	c.together(ann, bo)

	require.NoError(t, ann.Kick(bo.ID()))
	eventually(t, "Bo is out", func() bool { return bo.Err() != nil })
	assert.ErrorIs(t, bo.Err(), signaling.ErrKicked)
}
