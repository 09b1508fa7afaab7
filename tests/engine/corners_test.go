package engine_test

import (
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/wire"
	"github.com/stretchr/testify/require"
)

// A race ends when it has gone 305 steps. Boost moves it once, on one peer only.
type race struct {
	Distance int
	Boost    *boost `wire:"-"`
}

type boost struct{ frame, by int }

func (r *race) Step(f *lockstep.Frame[bool]) {
	if r.Distance++; r.Boost != nil && r.Boost.frame == f.Number() {
		r.Distance, r.Boost.by = r.Distance+r.Boost.by, 0
	}
	if r.Distance >= 305 {
		f.End(f.Number())
	}
}

func pair[S, I any, G lockstep.Game[S, I]](t *testing.T, link netsim.Conditions, seed uint64, cfg config, states ...*S) *locksteptest.Room[S, I] {
	room := locksteptest.NewRoom[S, I, G](link, seed)
	for i, state := range states {
		cfg.Players, cfg.Create = len(states), i == 0
		_, err := room.Add(state, cfg)
		require.NoError(t, err)
	}
	return room
}

func valuesOf[E any](events []lockstep.Event) (values []E) {
	for _, event := range events {
		if value, ok := event.Value.(E); ok {
			values = append(values, value)
		}
	}
	return values
}

func TestADesyncAtTheFinishLeavesOneResult(t *testing.T) {
	for name, b := range map[string]boost{"ends far too soon": {125, 1000}, "ends a little early": {301, 2}, "misses the end": {295, -1000}} {
		t.Run(name, func(t *testing.T) {
			room := pair[race, bool](t, netsim.Broadband, 1, config{Classic: true}, &race{}, &race{Boost: &b})
			room.Run(10 * second)
			for _, p := range room.Peers {
				require.Equal(t, []lockstep.Ended{{Result: 304}}, valuesOf[lockstep.Ended](p.Events))
				require.Len(t, valuesOf[lockstep.Desync](p.Events), 1)
				p.SetReady(true)
			}
			room.Run(second)
			require.Equal(t, 2, room.Peers[1].Status().Round)
		})
	}
}

// A mine keeps what Init is given, and digs into it.
type mine struct {
	Tiles []uint8
	Props []int `wire:"-"`
}

type layout struct{ Tiles []uint8 }

func (m *mine) Init(setup lockstep.Setup) {
	m.Tiles, m.Props = setup.Settings.(layout).Tiles, append(m.Props, 1)
}

// Restored panics if it comes before Init.
func (m *mine) Restored() { _ = m.Props[0] }

func (m *mine) Step(f *lockstep.Frame[bool]) {
	if m.Tiles[0] += uint8(len(m.Props)); f.Number() == 9 {
		f.End(int(m.Tiles[0]))
	}
}

func TestEachRoundStartsFromFreshSettingsAndState(t *testing.T) {
	cfg := config{Messages: wire.NewRegistry(layout{}), Settings: layout{[]uint8{5}}}
	room := pair[mine, bool](t, netsim.Far, 1, cfg, &mine{}, &mine{})
	room.BeforeUpdate = func(p *locksteptest.Peer[mine, bool]) {
		p.Inputs[0] = room.Now()/(50*ms)%2 == 0 // so that rollbacks cross each start
		p.SetReady(true)
	}
	room.Run(10 * second)
	for _, p := range room.Peers {
		ends := valuesOf[lockstep.Ended](p.Events)
		require.Greater(t, len(ends), 3)
		for _, end := range ends {
			require.Equal(t, 15, end.Result)
		}
	}
}

type pointer struct {
	X     uint16
	Click bool
	Tool  string
}

type canvas struct{ X, Clicks int }

func (c *canvas) Step(f *lockstep.Frame[pointer]) {
	if c.X = int(f.Inputs()[0].X); f.Inputs()[0].Click && !f.Previous()[0].Click {
		c.Clicks++
	}
}

func TestAFastPointerNeitherLagsNorLosesClicks(t *testing.T) {
	room := pair[canvas, pointer](t, netsim.LAN, 1, config{}, &canvas{})
	p, tick := room.Peers[0], 0
	p.TickRate = 240
	room.BeforeUpdate = func(*locksteptest.Peer[canvas, pointer]) {
		tick++
		p.Inputs[0] = pointer{uint16(tick / 2), tick%48 == 24, "pen"}
	}
	room.Run(10 * second)
	_, shown, _ := p.View(p.Now())
	require.Equal(t, 50, shown.Clicks)
	require.InDelta(t, p.Inputs[0].X, shown.X, 8, "at most four frames behind")
}

func TestAHostHiddenSinceTheLobbyKnowsThatTheMatchHasStarted(t *testing.T) {
	seeds(t, 2, netsim.Broadband, config{Players: 3, Seats: 4, Closed: true}, func(s *scene) {
		s.add().Hide() // before its first Update
		b, c := s.seat(), s.seat()
		s.reach(120, b, c)
		s.fails(s.add(), 5*second, lockstep.ErrClosed)
		s.Partition(c.node)
		s.Run(2 * second)
		s.Heal()
		s.Run(2 * second)
		s.agree(b, c)
		s.Equal([]string{"absent", "back"}, b.state().story(c.seat()))
	})
}

func TestANewcomerIsNotFedByAHiddenPeer(t *testing.T) {
	seeds(t, 4, netsim.LAN, config{Seats: 3}, func(s *scene) {
		a, _ := s.start2()
		a.Hide()
		s.Run(20 * second)
		s.Less(s.seat().Steps(), 120)
	})
}

func TestSayingReadyOnEveryTickDoesNotUndoAStart(t *testing.T) {
	seeds(t, 1, netsim.Broadband, config{Players: 2, Lobby: true}, func(s *scene) {
		a, b := s.seat(), s.seat()
		s.BeforeUpdate = func(p *node) { p.SetReady(p == b.node) }
		s.Run(second)
		s.NoError(a.Start())
		s.await(second, "the round starts", in(lockstep.Running), a, b)
	})
}

func TestTheDoorEndsAsLastAsked(t *testing.T) {
	seeds(t, 1, netsim.Broadband, config{}, func(s *scene) {
		a, _ := s.start2()
		for gap := time.Duration(0); gap < 150*ms; gap += 20 * ms {
			s.NoError(a.SetClosed(true))
			s.Run(gap)
			s.NoError(a.SetClosed(false))
			s.Run(second)
			s.False(a.Status().Closed, "reopened after %v", gap)
		}
	})
}

func TestADelayedSpectatorSeesNothingEarly(t *testing.T) {
	seeds(t, 1, netsim.Broadband, config{}, func(s *scene) {
		a, _ := s.start2()
		s.Run(5 * second)
		watcher := s.add(spectator, func(cfg *config) { cfg.SpectatorDelay = 3 * second })
		s.await(5*second, "it shows a frame", func(p *peer) bool { return p.Frame() > 0 }, watcher)
		s.GreaterOrEqual(a.Frame()-watcher.Frame(), 3*60-2)
	})
}

func TestASpectatorTellsTwoLobbiesWithTheSameActionsApart(t *testing.T) {
	seeds(t, 1, netsim.LAN, config{Players: 2}, func(s *scene) {
		founder := func(cfg *config) { cfg.Create, cfg.Local = true, nil }
		first, watcher := s.add(founder), s.add(spectator)
		s.Run(500 * ms)
		first.Crash()
		second := s.add(founder)
		s.Run(2500 * ms)
		s.agree(second, s.seat(), watcher)
	})
}

func TestReadinessForAnEndThatWasTakenBackCanBeGivenAgain(t *testing.T) {
	for winner := range 2 { // one of the two is on the side that yields
		seeds(t, 1, netsim.LAN, config{}, func(s *scene) {
			s.initial.Finish = true
			peers := s.start(2)
			finish := func(p *peer, waitFor ...*peer) {
				p.hold(win)
				s.await(2*second, "the round ends", in(lockstep.Over), waitFor...)
				p.hold(0)
				for _, p := range waitFor {
					p.SetReady(true)
				}
			}
			s.Partition(peers[0].node)
			s.Run(17 * second)
			finish(peers[winner], peers[winner])
			s.Heal()
			s.Run(4 * second)
			finish(peers[winner], peers...)
			s.await(2*second, "the rematch starts", func(p *peer) bool { return p.Status().Round == 2 }, peers...)
		})
	}
}
