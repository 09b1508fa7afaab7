package engine_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A blob is a game whose state is large and never changes, so that tests of moving it are quick.
type blob struct {
	Frames int
	Data   []byte
}

func (b *blob) Step(*lockstep.Frame[bool]) { b.Frames++ }

type blobPeer = locksteptest.Peer[blob, bool]

// A blobRoom is a match with a random state, whose players press a key about five times a second.
type blobRoom struct {
	*locksteptest.Room[blob, bool]
	t      *testing.T
	data   []byte
	config config
	uplink netsim.Bottleneck
}

func newBlobRoom(t *testing.T, link netsim.Conditions, seed uint64, size int, cfg config, uplink netsim.Bottleneck) *blobRoom {
	r := &blobRoom{locksteptest.NewRoom[blob, bool](link, seed), t, make([]byte, size), cfg, uplink}
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(r.data)
	r.BeforeUpdate = func(p *blobPeer) { p.Inputs[0] = (p.Frame()+5*int(p.Config.Self))/13%2 == 0 }
	for range cfg.Players {
		r.add()
	}
	r.Run(5 * second)
	return r
}

func (r *blobRoom) add() *blobPeer {
	cfg := r.config
	cfg.Create = len(r.Peers) == 0
	cfg.Secret = cmp.Or(cfg.Secret, lockstep.Secret{byte(1 + len(r.Peers))})
	p, err := r.Add(&blob{Data: r.data}, cfg)
	require.NoError(r.t, err)
	p.Uplink = r.uplink
	p.Polls = true
	return p
}

// until runs the room until the peer is playing, and returns how long that took.
func (r *blobRoom) until(p *blobPeer, limit time.Duration) time.Duration {
	began := r.Now()
	require.True(r.t, r.RunUntil(limit, func() bool {
		if p.Phase() != lockstep.Running {
			return false
		}
		status := p.Status()
		return status.Seats[status.Local[0]].Presence == lockstep.Playing
	}), "%v after %v: %v", p.Phase(), limit, p.Err)
	return r.Now() - began
}

func (r *blobRoom) bytesSent() (total int) {
	for _, p := range r.Peers {
		total += p.BytesSent
	}
	return total
}

func count[E, S, I any](p *locksteptest.Peer[S, I]) (n int) {
	for _, event := range p.Events {
		if _, ok := event.Value.(E); ok && event.Fate == lockstep.Heard {
			n++
		}
	}
	return n
}

// ipBytes returns what a peer has put on its uplink, with WebRTC's headers and acknowledgements.
func ipBytes(p *blobPeer) (total int) {
	for _, link := range p.Stats().Peers {
		total += link.BytesSent + link.PacketsSent*netsim.IPBytes(0) + link.PacketsReceived*netsim.AckIPBytes
	}
	return total
}

func TestALateJoinTakesOnlyWhatAThinUplinkCanSpare(t *testing.T) {
	const size = 200 << 10
	for _, kbit := range []int{128, 256, 512, 2000} {
		for _, queue := range []time.Duration{200 * ms, second} {
			for seed := range uint64(3) {
				t.Run(fmt.Sprintf("%dkbit/%v/seed=%d", kbit, queue, seed), func(t *testing.T) {
					r := newBlobRoom(t, netsim.Broadband, seed, size, config{Players: 3, Seats: 4}, netsim.Bottleneck{Rate: kbit * 1000, Queue: queue})
					players := slices.Clone(r.Peers)
					used, sent := ipBytes(players[0]), r.bytesSent()
					r.Run(10 * second)
					spare := float64(kbit*1000/8 - (ipBytes(players[0])-used)/10)
					inputs := float64(r.bytesSent()-sent) / 10
					sent = r.bytesSent()
					stalls := players[0].Stats().Stalls

					late := r.add()
					var waits []time.Duration
					r.AfterUpdate = func(p *blobPeer, _ []lockstep.Event) {
						if p == late && late.Phase() == lockstep.Syncing {
							waits = append(waits, max(players[0].Uplink.Wait(r.Now()), players[1].Uplink.Wait(r.Now()), players[2].Uplink.Wait(r.Now())))
						}
					}
					took := r.until(late, 2*time.Minute)
					slices.Sort(waits)
					wait, offered := waits[len(waits)*95/100], float64(r.bytesSent()-sent)-inputs*took.Seconds()
					limit := 1.3*size/spare + 2
					t.Logf("%.1f s of %.1f allowed; inputs wait %v at the 95th percentile; %.0f KB offered", took.Seconds(), limit, wait.Round(ms), offered/1024)
					assert.LessOrEqual(t, took.Seconds(), limit)
					assert.LessOrEqual(t, wait, 60*ms)
					assert.LessOrEqual(t, offered, 1.3*size)
					assert.Equal(t, stalls, players[0].Stats().Stalls)
					for _, p := range players {
						assert.Zero(t, count[lockstep.Suspended](p))
					}
				})
			}
		}
	}
}

func TestALargeStateFillsAGoodLink(t *testing.T) {
	for _, c := range []struct {
		name  string
		link  netsim.Conditions
		size  int
		limit time.Duration
	}{
		{"broadband", netsim.Broadband, 10 << 20, 4 * second},
		{"wifi", netsim.WiFi, 2 << 20, 5 * second},
		{"far", netsim.Far, 2 << 20, 5 * second},
		{"awful", netsim.Awful, 1 << 20, 18 * second},
	} {
		for seed := range uint64(3) {
			t.Run(fmt.Sprint(c.name, "/seed=", seed), func(t *testing.T) {
				r := newBlobRoom(t, c.link, seed, c.size, config{Players: 1, Seats: 2, FrameRate: 10}, netsim.Bottleneck{Rate: 50_000_000})
				took := r.until(r.add(), time.Minute)
				t.Logf("%v, for %d KB sent", took.Round(ms), r.bytesSent()>>10)
				assert.LessOrEqual(t, took, c.limit)
				assert.Less(t, r.bytesSent(), c.size*14/10)
			})
		}
	}
}

func TestASmallStateTakesFewRoundTrips(t *testing.T) {
	var took []time.Duration
	for seed := range uint64(9) {
		r := newBlobRoom(t, netsim.Broadband, seed, 64<<10, config{Players: 1, Seats: 2, FrameRate: 10}, netsim.Bottleneck{Rate: 50_000_000})
		took = append(took, r.until(r.add(), time.Minute))
	}
	// A lost datagram costs more than a round trip, so it is the median that tells.
	slices.Sort(took)
	require.LessOrEqual(t, took[len(took)/2], 600*ms)
}

func TestASnapshotResumes(t *testing.T) {
	const size = 400 << 10
	for name, mishap := range map[string]func(r *blobRoom, late, feeder *blobPeer){
		"after an outage": func(r *blobRoom, late, _ *blobPeer) {
			r.Partition(late)
			r.Run(8 * second)
			r.Heal()
		},
		"from another member": func(_ *blobRoom, _, feeder *blobPeer) { feeder.Crash() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newBlobRoom(t, netsim.Broadband, 1, size, config{Players: 3, Seats: 4}, netsim.Bottleneck{Rate: 512_000})
			late := r.add()
			require.True(t, r.RunUntil(time.Minute, func() bool { return late.Status().Progress > 0.7 }))
			mishap(r, late, r.Peers[late.Status().Feeder-1])
			r.until(late, time.Minute)
			require.Less(t, r.bytesSent(), size*13/10)
		})
	}
}

func TestAPlayerBackFromAShortOutageFetchesOnlyTheLog(t *testing.T) {
	if testing.Short() {
		t.Skip("it plays with a state of 10 MB")
	}
	for seed := range uint64(5) {
		r := newBlobRoom(t, netsim.Far, seed, 10<<20, config{Players: 3, Closed: true, FrameRate: 20}, netsim.Bottleneck{})
		p := r.Peers[2]
		r.Partition(p)
		r.Run(1200 * ms)
		r.Heal()
		sent, healed := r.bytesSent(), r.Now()
		require.True(t, r.RunUntil(5*second, func() bool { return count[lockstep.Reset](p) == 1 }), "seed %d", seed)
		r.until(p, time.Minute)
		t.Logf("seed %d: back after %v", seed, (r.Now() - healed).Round(ms))
		assert.LessOrEqual(t, r.Now()-healed, 2*second, "seed %d", seed)
		assert.Less(t, r.bytesSent()-sent, 50<<10, "seed %d", seed)
		if testing.Short() {
			break
		}
	}
}

func TestASeatIsKeptWhileItsOwnerDownloads(t *testing.T) {
	r := newBlobRoom(t, netsim.Broadband, 1, 300<<10, config{Players: 3, Closed: true, KeepSeat: 3 * second}, netsim.Bottleneck{Rate: 256_000})
	old := r.Peers[2]
	old.Crash()
	r.Run(second)
	r.config.Secret = old.Config.Secret
	require.Greater(t, r.until(r.add(), time.Minute), 3*r.config.KeepSeat)
	require.Zero(t, count[lockstep.Left](r.Peers[0]))
}

func TestAnOverloadedMatchSaysSoAndRecovers(t *testing.T) {
	for _, classic := range []bool{false, true} {
		seeds(t, 3, netsim.Broadband, config{Classic: classic}, func(s *scene) {
			peers := s.start(4)
			for _, p := range peers {
				p.hand = s.everyFrame(p)
			}
			// An input on every frame, to three peers, needs over twice this.
			thin := peers[1]
			thin.Uplink = netsim.Bottleneck{Rate: 96_000, Queue: second}
			s.within(5*second, "the status says why", func() bool { return thin.Status().Congested })
			from := thin.Frame()
			s.Run(40 * second)
			s.t.Logf("%d frames a second", (thin.Frame()-from)/40)
			s.Greater(thin.Frame()-from, 40*15)

			thin.Uplink = netsim.Bottleneck{}
			s.Run(8 * second)
			from = thin.Frame()
			s.Run(5 * second)
			s.GreaterOrEqual(thin.Frame()-from, 295)
			for _, p := range peers {
				s.False(p.Status().Congested)
				s.Empty(heard[lockstep.Suspended](p))
			}
			s.agree(peers...)
		})
	}
}

func TestCommandsAreRefusedByTheirBytes(t *testing.T) {
	seeds(t, 1, netsim.Far, config{}, func(s *scene) {
		a, _ := s.start2()
		long, taken := chat{string(make([]byte, 10_000))}, 0
		for a.Send(0, long) == nil {
			taken++
		}
		s.Equal(6, taken)
		s.ErrorIs(a.Send(0, long), lockstep.ErrBusy)
		s.within(30*second, "there is room again", func() bool { return a.Send(0, long) == nil })
	})
}

type hugePad struct {
	X    int16
	Rest [249]int16
}

type wideGame struct{ X int16 }

func (g *wideGame) Step(f *lockstep.Frame[hugePad]) { g.X = f.Inputs()[0].X }

func TestAWideInputRunsAtFullSpeed(t *testing.T) {
	r := locksteptest.NewRoom[wideGame, hugePad](netsim.Far, 1)
	r.BeforeUpdate = func(p *locksteptest.Peer[wideGame, hugePad]) { p.Inputs[0].X++ }
	for i := range 2 {
		_, err := r.Add(&wideGame{}, config{Players: 2, Create: i == 0})
		require.NoError(t, err)
	}
	r.Run(3 * second)
	a := r.Peers[0]
	from := a.Frame()
	r.Run(5 * second)
	require.GreaterOrEqual(t, a.Frame()-from, 299)
	require.Less(t, a.BytesSent/a.PacketsSent, 100)
}
