package engine_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/stretchr/testify/require"
)

var quiet = slog.New(slog.DiscardHandler)

// twoPeers starts a match of some other game than the scenes'.
func twoPeers[S any, G lockstep.Game[S, pad]](t *testing.T, link netsim.Conditions, cfg config) *locksteptest.Room[S, pad] {
	room := locksteptest.NewRoom[S, pad, G](link, 1)
	for i := range 2 {
		cfg.Players, cfg.Create = 2, i == 0
		_, err := room.Add(new(S), cfg)
		require.NoError(t, err)
	}
	return room
}

// cheatOn gives a peer some gold on one frame, however often that runs.
func cheatOn(frame int) func(*world, int) {
	return func(w *world, running int) {
		if running == frame {
			w.Gold += 25
		}
	}
}

func TestADesyncIsNamedAndHealed(t *testing.T) {
	for _, c := range []struct{ players, culprit, odd int }{{3, 2, 2}, {3, 0, 0}, {2, 1, 1}, {2, 0, 1}} {
		t.Run(fmt.Sprintf("seat %d of %d", c.culprit, c.players), func(t *testing.T) {
			bothModes(t, 3, netsim.WiFi, config{}, func(s *scene) {
				var log strings.Builder
				s.config.Logger = slog.New(slog.NewTextHandler(&log, nil))
				s.desyncs, s.initial.Bulk = true, s.noise(64<<10)
				peers := s.start(c.players)
				odd, at := peers[c.odd], peers[0].Frame()+30+s.rng.IntN(30)
				peers[c.culprit].spy.spoil = cheatOn(at)
				s.reach(at, odd)
				s.within(1250*ms, "the desync is noticed", func() bool { return odd.Stats().Desyncs > 0 })
				s.within(2*second, "the odd one plays again", func() bool { return len(heard[lockstep.Reset](odd)) > 0 && odd.playing() })
				peers[c.culprit].spy.spoil = nil
				s.Run(3 * second)
				s.agree(peers...)

				reports := heard[lockstep.Desync](odd)
				s.Len(reports, 1)
				report, here, there := reports[0], "25", "0"
				if c.odd != c.culprit {
					here, there = there, here
				}
				s.True(report.Local)
				s.InDelta(at+16, report.Frame, 15)
				s.Equal(fmt.Sprintf("frame %d: Gold is %s here, %s at seat %d", report.Frame, here, there, report.Seat), report.Error())
				s.Contains(log.String(), "Gold")
				s.Equal(c.odd, odd.seat())
				for _, p := range peers {
					s.Equal(p == odd, len(heard[lockstep.Reset](p)) > 0, "only the odd one is reset")
				}
			})
		})
	}
}

func TestADesyncOfASpectatorIsHealed(t *testing.T) {
	seeds(t, 2, netsim.WiFi, config{}, func(s *scene) {
		s.desyncs = true
		a, b := s.start2()
		watcher := s.add(spectator)
		s.agree(a, b, watcher)
		watcher.spy.spoil = cheatOn(watcher.Frame() + 10)
		s.smoothly(func() { s.Run(4 * second) }, a, b)
		s.Len(heard[lockstep.Desync](watcher), 1)
		s.agree(a, b, watcher)
		s.Zero(watcher.state().Gold)
	})
}

func TestADesyncThatKeepsComingBackIsAnError(t *testing.T) {
	for _, players := range []int{2, 3} {
		bothModes(t, 2, netsim.WiFi, config{}, func(s *scene) {
			s.desyncs = true
			peers := s.start(players)
			odd := peers[players-1]
			odd.spy.spoil = func(w *world, _ int) { w.Gold++ }
			s.fails(odd, time.Minute, lockstep.ErrDesync)
			s.ErrorContains(odd.Err, "Gold")
			s.agree(peers[:players-1]...)
		})
	}
}

// A machine cannot be saved, and so has a checksum of its own.
type machine struct {
	next  func() uint64
	total uint64
	fault uint64
}

func (m *machine) Step(f *lockstep.Frame[pad]) {
	if m.next == nil {
		var counter uint64
		m.next = func() uint64 { counter++; return counter }
	}
	for _, in := range f.Inputs() {
		m.total = mix(m.total, uint64(in.Keys)+m.next()+m.fault)
	}
}

func (m *machine) Checksum() uint64 { return m.total }

func TestAStateThatCannotBeSaved(t *testing.T) {
	room := twoPeers[machine](t, netsim.WiFi, config{Unsaved: true, Seats: 3})
	a, b := room.Peers[0], room.Peers[1]
	room.BeforeUpdate = func(p *locksteptest.Peer[machine, pad]) { p.Inputs[0].Keys = uint8(p.Frame() / 7 % 16) }
	require.True(t, room.RunUntil(time.Minute, func() bool { return min(a.Frame(), b.Frame()) > 610 }))
	here, taken := a.Checksum(600)
	there, _ := b.Checksum(600)
	require.True(t, taken)
	require.Equal(t, here, there)
	require.Zero(t, a.Stats().Rollbacks+a.Stats().SavedBytes)

	late, err := room.Add(&machine{}, config{Unsaved: true})
	require.NoError(t, err)
	room.Run(5 * second)
	require.NoError(t, late.Err)
	require.Equal(t, lockstep.Running, late.Phase())

	_, live, _ := b.View(b.Now())
	live.fault = 1
	room.Run(3 * second)
	require.ErrorIs(t, b.Err, lockstep.ErrDesync)
}

func TestSavedStatesKeepToTheirBudget(t *testing.T) {
	const size, budget = 1 << 20, 8 << 20
	seeds(t, 1, netsim.Far, config{StateBudget: budget}, func(s *scene) {
		s.initial.Bulk = make([]byte, size)
		a, b := s.start2()
		release := s.withhold(b, a)
		s.Run(900 * ms)
		release()
		for range 20 {
			s.Run(100 * ms)
			s.LessOrEqual(a.Stats().SavedBytes, budget)
		}
		s.GreaterOrEqual(a.Stats().SavedBytes, 2*size)
		s.agreeWithOffline(a, b)
	})
}

func TestAHeavyGameKeepsToItsStepBudget(t *testing.T) {
	const budget = 8 // of 2 ms each
	seeds(t, 3, netsim.WiFi, config{}, func(s *scene) {
		a, b := s.start2()
		a.SetStepBudget(budget)
		s.Run(second)
		s.Less(a.Stats().Window, budget)
		steps, most := a.Steps(), 0
		s.AfterUpdate = func(n *node, events []lockstep.Event) {
			s.note(n, events)
			steps, most = a.Steps(), max(most, a.Steps()-steps)
		}
		for _, p := range []*peer{a, b, a, b} {
			p.Freeze()
			s.Run(400 * ms)
			p.Resume()
			s.Run(6 * second)
		}
		s.LessOrEqual(most, budget)
		s.InDelta(a.Frame(), b.Frame(), 3, "the match has caught up")
		s.agreeWithOffline(a, b)
	})
}
