package netcode_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/lockstep/replay"
	"github.com/instep-netcode/instep/netcode"
)

// These tests run in a bubble of virtual time, which also fails if a goroutine is left over.

// hub is a perfect network.
type hub struct {
	mu      sync.Mutex
	inboxes map[lockstep.PeerID]netcode.Inbox
	ports   lockstep.PeerID
}

type port struct {
	*hub
	self lockstep.PeerID
}

func (p port) Run(ctx context.Context, in netcode.Inbox) error {
	p.mu.Lock()
	for id, other := range p.inboxes {
		other.Connect(p.self)
		in.Connect(id)
	}
	p.inboxes[p.self] = in
	p.mu.Unlock()
	in.Enter(p.self, p.self == 1)
	<-ctx.Done()
	return nil
}

func (p port) Send(to lockstep.PeerID, data []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inboxes[to].Receive(p.self, data)
}

func (h *hub) port() port {
	if h.ports++; h.ports == 1 {
		h.inboxes = map[lockstep.PeerID]netcode.Inbox{}
	}
	return port{h, h.ports}
}

func (h *hub) play(t *testing.T, w *world, opts netcode.Options) *player {
	m, err := netcode.Over(context.Background(), h.port(), w, options(opts))
	return play(t, m, err, len(opts.Local))
}

func (h *hub) pair(t *testing.T, opts netcode.Options) (a, b *player) {
	return h.play(t, &world{}, opts), h.play(t, &world{}, opts)
}

func TestCouchPlayStartsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, err := netcode.Offline(&world{}, options(netcode.Options{Players: 2}))
		require.NoError(t, err)
		for range 60 {
			_, err := m.Update(keys{}, keys{Right: true})
			require.NoError(t, err)
			require.Equal(t, lockstep.Running, m.Phase())
			time.Sleep(m.UntilDue())
		}
		_, w, _ := m.View()
		assert.Zero(t, w.Presses[0])
		assert.InDelta(t, 60, w.Presses[1], 2)
		assert.Equal(t, []int{0, 1}, m.Status().Local)
		assert.ErrorIs(t, m.SetPublic(true), netcode.ErrNotInRoom)

		time.Sleep(time.Minute)
		_, err = m.Update(keys{}, keys{})
		require.NoError(t, err)
		assert.Less(t, m.Frame(), 120, "a lone peer pauses")

		require.NoError(t, m.Close())
		require.NoError(t, m.Close())
		_, err = m.Update(keys{}, keys{})
		assert.ErrorIs(t, err, lockstep.ErrLeft)
		assert.ErrorIs(t, m.Send(chat{}), lockstep.ErrLeft)
		assert.Equal(t, lockstep.Closed, m.Status().Phase)
	})
}

type leaky struct{ Wake chan int }

func (*leaky) Step(*lockstep.Frame[keys]) {}

func TestBadOptionsAreRefusedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := netcode.Join(t.Context(), "ws://server.test/", &leaky{}, netcode.Options{})
		assert.ErrorContains(t, err, "Wake")
		for field, opts := range map[string]netcode.Options{
			"Players":   {Players: 3, Local: make([]lockstep.Player, 2)},
			"spectate":  {Spectate: true},
			"FrameRate": {FrameRate: -1},
			"Seats":     {Seats: lockstep.MaxSeats + 1},
		} {
			_, err := netcode.Offline(&world{}, opts)
			assert.ErrorContains(t, err, field)
		}
	})
}

func TestLobbyCommandsEndAndRematch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := new(hub).pair(t, netcode.Options{Lobby: true})
		reach(t, time.Second, lockstep.InLobby, a, b)
		time.Sleep(time.Second)
		assert.ErrorIs(t, a.Start(), lockstep.ErrNotReady)
		assert.ErrorIs(t, b.Start(), lockstep.ErrNotHost)
		b.SetReady(true)
		eventually(t, time.Second, "start", func() bool { return a.Start() == nil })
		agree(t, a, b)

		require.NoError(t, b.Send(chat{"end"}))
		reach(t, time.Second, lockstep.Over, a, b)
		for _, p := range []*player{a, b} {
			assert.Equal(t, []chat{{"end"}}, heard[chat](p))
			assert.Equal(t, 1, p.Status().Result)
			p.Rematch()
		}
		eventually(t, time.Second, "rematch", func() bool { return a.Start() == nil })
		agree(t, a, b)
		assert.Equal(t, 2, b.Status().Round)
	})
}

func TestMatchGoesOnWhileTheGameIsNotCalling(t *testing.T) {
	for name, classic := range map[string]bool{"rollback": false, "classic": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a, b := new(hub).pair(t, netcode.Options{Classic: classic})
				agree(t, a, b)
				b.freeze(true)
				time.Sleep(time.Second)
				ran, stepped := a.Frame(), b.Stats().Frames
				time.Sleep(10 * time.Second)
				assert.InDelta(t, 600, a.Frame()-ran, 20)
				assert.Equal(t, stepped, b.Stats().Frames, "only Update calls Step")
				assert.Equal(t, lockstep.Absent, a.Status().Seats[1].Presence)

				b.freeze(false)
				time.Sleep(time.Second)
				assert.InDelta(t, a.Frame(), b.Frame(), 3)
				assert.Equal(t, lockstep.Playing, a.Status().Seats[1].Presence)
				agree(t, a, b)
			})
		})
	}
}

func TestSlowGameIsKeptAliveToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := new(hub)
		opts := netcode.Options{FrameRate: 1, Players: 3}
		a, b := h.pair(t, opts)
		c := h.play(t, &world{}, opts)
		reach(t, 30*time.Second, lockstep.Running, a, b, c)
		epoch := a.Status().Epoch
		c.freeze(true)
		time.Sleep(30 * time.Second)
		assert.Equal(t, lockstep.Absent, a.Status().Seats[c.Status().Local[0]].Presence)
		assert.Equal(t, epoch, a.Status().Epoch, "no change of roster")
	})
}

func TestSimulatedLinkChangesWhileRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := new(hub)
		a, b := h.play(t, &world{}, netcode.Options{Link: netsim.Conditions{Base: 90 * time.Millisecond}}), h.play(t, &world{}, netcode.Options{})
		for _, next := range []struct {
			rtt  float64
			link netsim.Conditions
		}{{0.180, netsim.Conditions{Base: 10 * time.Millisecond, Back: &netsim.Conditions{Base: 50 * time.Millisecond}}}, {0.060, netsim.Conditions{}}, {0, netsim.Awful}} {
			time.Sleep(20 * time.Second)
			assert.InDelta(t, next.rtt, b.Stats().Peers[0].RTT.Seconds(), 0.01)
			a.SetLink(next.link)
		}
		time.Sleep(10 * time.Second)
		agree(t, a, b)
		assert.Positive(t, b.Stats().Peers[0].Loss)
	})
}

func TestHeavyStepDegradesGently(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := new(hub)
		a := h.play(t, &world{}, netcode.Options{Link: netsim.WiFi, Players: 1, Seats: 2})
		m, err := netcode.Over(t.Context(), h.port(), &world{Faults: &faults{cost: 2 * time.Millisecond}}, options(netcode.Options{}))
		require.NoError(t, err)
		defer m.Close()
		var longest time.Duration
		for tick := range 1800 {
			began := time.Now()
			_, err := m.Update(keys{Right: tick/7%2 == 0})
			require.NoError(t, err)
			longest = max(longest, time.Since(began))
			if time.Sleep(m.UntilDue()); tick == 600 {
				time.Sleep(3 * time.Second)
			}
		}
		assert.LessOrEqual(t, longest, frame)
		assert.Less(t, m.Stats().Window, 8)
		assert.InDelta(t, a.Frame(), m.Frame(), 15, "it has caught up")
		assert.Greater(t, m.Frame(), 1700)
	})
}

func TestAnEmulatorThatSkipsItsPictureOnRerunsKeepsItsSpeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := new(hub)
		var running sync.WaitGroup
		for _, link := range []netsim.Conditions{{}, {Base: 70 * time.Millisecond}} {
			emulator := &world{Faults: &faults{cost: 500 * time.Microsecond, drawing: 4500 * time.Microsecond}}
			opts := netcode.Options{Link: link, Window: 8, Delay: lockstep.FixedDelay(0)}
			m, err := netcode.Over(t.Context(), h.port(), emulator, options(opts))
			require.NoError(t, err)
			defer m.Close()
			playFor := func(d time.Duration) (frames int) {
				first := m.Frame()
				for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(m.UntilDue()) {
					_, err := m.Update(keys{Right: m.Frame()/7%2 == 0})
					assert.NoError(t, err)
				}
				return m.Frame() - first
			}
			running.Go(func() {
				playFor(5 * time.Second)
				assert.InDelta(t, 600, playFor(10*time.Second), 2)
				assert.Equal(t, 8, m.Stats().Window)
				playFor(time.Second)
			})
		}
		running.Wait()
	})
}

func TestTickAllocatesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := new(hub)
		var matches [2]*match
		for i := range matches {
			var err error
			matches[i], err = netcode.Over(t.Context(), h.port(), &world{}, options(netcode.Options{}))
			require.NoError(t, err)
			defer matches[i].Close()
		}
		ticks := 0
		tick := func() {
			ticks++
			for _, m := range matches {
				if _, err := m.Update(keys{Right: ticks/13%2 == 0}); err != nil {
					t.Fatal(err)
				}
				m.View()
			}
			time.Sleep(frame)
		}
		for range 6000 {
			tick()
		}
		assert.Zero(t, testing.AllocsPerRun(300, func() {
			for range 10 { // so that what only some ticks do is not rounded away
				tick()
			}
		}))
		assert.Greater(t, matches[1].Frame(), 8900)
	})
}

func TestRecordingPlaysBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var file bytes.Buffer
		h := new(hub)
		a, b := h.play(t, &world{}, netcode.Options{}), h.play(t, &world{}, netcode.Options{Record: &file})
		time.Sleep(7 * time.Second)
		require.NoError(t, b.Send(chat{"end"}))
		reach(t, time.Second, lockstep.Over, a, b)
		require.NoError(t, b.Close())
		a.freeze(true)
		synctest.Wait()

		player, err := replay.Open(file.Bytes(), &world{}, lockstep.Config{Messages: messages})
		require.NoError(t, err)
		require.NoError(t, player.Verify())
		_, played, _ := a.View()
		_, replayed, _ := player.View()
		assert.Equal(t, played, replayed)
	})
}

// slowDisk takes a second over each write.
type slowDisk struct{ bytes.Buffer }

func (d *slowDisk) Write(data []byte) (int, error) {
	time.Sleep(time.Second)
	return d.Buffer.Write(data)
}

func TestUpdateDoesNotWaitForTheRecording(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var file slowDisk
		m, err := netcode.Offline(&world{}, options(netcode.Options{Record: &file}))
		require.NoError(t, err)
		for range 400 {
			began := time.Now()
			_, err := m.Update(keys{Right: true})
			require.NoError(t, err)
			require.Zero(t, time.Since(began))
			time.Sleep(frame)
		}
		require.NoError(t, m.Close())
		player, err := replay.Open(file.Bytes(), &world{}, lockstep.Config{Messages: messages})
		require.NoError(t, err)
		require.NoError(t, player.Verify())
		_, replayed, _ := player.View()
		assert.Greater(t, replayed.Presses[0], int32(390))
	})
}

func TestCloseReportsARecordingThatFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		require.NoError(t, r.Close())
		m, err := netcode.Offline(&world{}, options(netcode.Options{Record: w}))
		require.NoError(t, err)
		var reported []error
		for range 720 {
			if _, err := m.Update(keys{}); err != nil {
				reported = append(reported, err)
			}
			time.Sleep(frame)
		}
		require.Len(t, reported, 1)
		assert.ErrorIs(t, reported[0], io.ErrClosedPipe)
		assert.Greater(t, m.Frame(), 715, "the match goes on")
		assert.ErrorIs(t, m.Close(), io.ErrClosedPipe)
	})
}

// runFunc is a transport that sends nothing.
type runFunc func(context.Context, netcode.Inbox) error

func (run runFunc) Run(ctx context.Context, in netcode.Inbox) error { return run(ctx, in) }
func (runFunc) Send(lockstep.PeerID, []byte)                        {}

func TestTransportFailureEndsTheMatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unplugged := errors.New("unplugged")
		m, err := netcode.Over(t.Context(), runFunc(func(_ context.Context, in netcode.Inbox) error {
			in.Enter(1, true)
			in.Receive(2, make([]byte, lockstep.MaxDatagram+1))
			in.Receive(2, []byte{0xff, 0xff})
			time.Sleep(time.Second)
			return unplugged
		}), &world{}, options(netcode.Options{Players: 1}))
		p := play(t, m, err, 1)
		p.fails(unplugged)
		assert.Equal(t, 1, p.Stats().Dropped["datagram too long"])
		assert.Len(t, p.Stats().Dropped, 2)
	})
}

func TestInboxIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, err := netcode.Over(t.Context(), runFunc(func(ctx context.Context, in netcode.Inbox) error {
			for range 5000 { // nothing is taken out before Enter
				in.Receive(2, []byte{1})
			}
			<-ctx.Done()
			return nil
		}), &world{}, options(netcode.Options{}))
		require.NoError(t, err)
		synctest.Wait()
		assert.Equal(t, 5000-4096, m.Stats().Dropped["inbox full"])
		assert.Equal(t, lockstep.Connecting, m.Phase())
		prev, next, _ := m.View()
		assert.True(t, prev != nil && next != nil)
		require.NoError(t, m.Close())
	})
}

func TestEndOfContextIsACleanLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := new(hub)
		ctx, cancel := context.WithCancel(t.Context())
		a := h.play(t, &world{}, netcode.Options{})
		m, err := netcode.Over(ctx, h.port(), &world{}, options(netcode.Options{}))
		b := play(t, m, err, 1)
		agree(t, a, b)
		require.NoError(t, b.Send(chat{"bye"}))
		cancel()
		time.Sleep(time.Second)
		assert.Equal(t, lockstep.Closed, b.Phase())
		assert.Equal(t, []chat{{"bye"}}, heard[chat](a))
		assert.Equal(t, []lockstep.Left{{Seat: 1}}, heard[lockstep.Left](a))
	})
}
