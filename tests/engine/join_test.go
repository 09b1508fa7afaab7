package engine_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
)

func TestALateJoinStallsNobody(t *testing.T) {
	for _, link := range []netsim.Conditions{netsim.WiFi, netsim.Far} {
		seeds(t, 5, link, config{Seats: 3}, func(s *scene) {
			s.initial.Bulk = s.noise(64 << 10)
			a, b := s.start2()
			s.smoothly(func() {
				c := s.add()
				s.await(5*second, "C plays", (*peer).playing, c)
				s.agree(a, b, c)
				s.Empty(heard[lockstep.Reset](c))
			}, a, b)
			s.Equal([]string{"joined as C"}, a.state().story(2))
			s.Equal([]lockstep.Joined{{Seat: 2, Player: lockstep.Player{Name: "C"}}}, heard[lockstep.Joined](b)[len(heard[lockstep.Joined](b))-1:])
		})
	}
}

func TestAMatchFillsToSixteenWhileItRuns(t *testing.T) {
	bothModes(t, 1, netsim.WiFi, config{Seats: 16}, func(s *scene) {
		s.start(1)
		for range 16 - 1 {
			s.add()
		}
		s.await(15*second, "all play", (*peer).playing, s.peers...)
		s.agree(s.peers...)
		s.Len(s.peers[0].state().Notes, 16-1)
		s.fails(s.add(), 5*second, lockstep.ErrFull)
	})
}

func TestTwoRaceForTheLastSeat(t *testing.T) {
	bothModes(t, 3, netsim.WiFi, config{Seats: 3}, func(s *scene) {
		a, b := s.start2()
		winner, loser := s.add(), s.add()
		s.Run(5 * second)
		if winner.Err != nil {
			winner, loser = loser, winner
		}
		s.fails(loser, 0, lockstep.ErrFull)
		s.agree(a, b, winner)
	})
}

func TestAClosedMatchAdmitsOnlySpectators(t *testing.T) {
	seeds(t, 2, netsim.WiFi, config{Seats: 3, Closed: true}, func(s *scene) {
		a, b := s.start2()
		s.fails(s.add(), 5*second, lockstep.ErrClosed)
		s.agree(a, b, s.add(spectator))

		s.ErrorIs(b.SetClosed(false), lockstep.ErrNotHost)
		s.NoError(a.SetClosed(false))
		s.await(2*second, "the door opens", func(p *peer) bool { return !p.Status().Closed }, a, b)
		s.agree(a, b, s.seat())
	})
}

func TestSpectatorsGoUnnoticed(t *testing.T) {
	for name, trouble := range map[string]func(*peer){
		"closes":        (*peer).Quit,
		"crashes":       (*peer).Crash,
		"stops reading": (*peer).Freeze,
		"hides":         (*peer).Hide,
	} {
		t.Run(name, func(t *testing.T) {
			bothModes(t, 1, netsim.LAN, config{Delay: lockstep.FixedDelay(2)}, func(s *scene) {
				a, b := s.start2()
				epoch := a.Status().Epoch
				s.smoothly(func() {
					watcher := s.add(spectator)
					s.agree(a, b, watcher)
					trouble(watcher)
					s.Run(time.Minute)
					if watcher.Resume(); !watcher.Gone() {
						s.agree(a, b, watcher)
					}
				}, a, b)
				s.Equal(epoch, a.Status().Epoch)
				s.Empty(a.state().Notes)
			})
		})
	}
}

func TestASpectatorArrivesBeforeThePlayers(t *testing.T) {
	bothModes(t, 2, netsim.WiFi, config{}, func(s *scene) {
		watcher := s.add(spectator)
		s.Run(time.Minute)
		a, b := s.start2()
		s.agree(a, b, watcher)
		s.True(watcher.Status().Spectating)
		s.Empty(watcher.Status().Local)
	})
}

func TestADelayedSpectatorStaysBehind(t *testing.T) {
	seeds(t, 2, netsim.WiFi, config{}, func(s *scene) {
		a, b := s.start2()
		s.Run(10 * second)
		watcher := s.add(spectator, func(cfg *config) { cfg.SpectatorDelay = 5 * second })
		s.Run(15 * second)
		for range 10 {
			s.Run(second)
			s.InDelta(330, a.Frame()-watcher.Frame(), 30)
		}
		s.agree(a, b, watcher)
	})
}

func TestThirtyTwoSpectatorsAreSpreadAndMove(t *testing.T) {
	seeds(t, 2, netsim.WiFi, config{}, func(s *scene) {
		players := s.start(4)
		s.smoothly(func() {
			for range lockstep.MaxSpectators {
				s.add(spectator)
				s.Run(time.Duration(s.rng.IntN(100)) * ms)
			}
			s.Run(3 * second)
			s.agree(s.peers...)
		}, players...)
		fed := 0
		for _, p := range players {
			s.InDelta(8, p.Status().Spectators, 4)
			fed += p.Status().Spectators
		}
		s.Equal(lockstep.MaxSpectators, fed)

		players[0].Quit()
		players[1].Crash()
		s.Run(5 * second)
		s.agree(s.peers[2:]...)
		for _, watcher := range s.peers[4:] {
			s.Contains([]lockstep.PeerID{3, 4}, watcher.Status().Feeder)
		}
	})
}

func TestASpectatorIsToldWhenThePlayersHaveGone(t *testing.T) {
	seeds(t, 2, netsim.WiFi, config{}, func(s *scene) {
		a, b := s.start2()
		watcher := s.add(spectator)
		s.agree(a, b, watcher)
		a.Quit()
		b.Quit()
		s.fails(watcher, time.Minute, lockstep.ErrAbandoned)
	})
}

func TestATenMegabyteSnapshot(t *testing.T) {
	const size = 10 << 20
	slow := config{Seats: 3, FrameRate: 10} // copying the state is most of this test's time
	t.Run("is paced, shows progress and survives its sender", func(t *testing.T) {
		seeds(t, 1, netsim.Broadband, slow, func(s *scene) {
			s.initial.Bulk = s.noise(size)
			s.config.Players = 2
			a, b := s.seat(), s.add()
			s.await(2*time.Minute, "the match starts", (*peer).playing, a, b)
			s.reach(10, a, b)
			c := s.add()
			a.Polls, b.Polls, c.Polls = true, true, true
			var progress []float64
			s.pausing(250*ms, func() {
				s.within(time.Minute, "half has come", func() bool {
					progress = append(progress, c.Status().Progress)
					return c.Status().Progress > 0.5
				})
			}, a, b)
			s.Equal(lockstep.Syncing, c.Phase())
			s.True(slices.IsSorted(progress))
			s.Greater(len(slices.Compact(progress)), 5)

			sender, other := a, b
			if c.Status().Feeder == b.Config.Self {
				sender, other = b, a
			}
			sender.Quit()
			s.await(2*time.Minute, "C plays", (*peer).playing, c)
			s.agree(other, c)
			s.True(bytes.Equal(s.initial.Bulk, c.state().Bulk))
		})
	})
	t.Run("is compressed when that helps", func(t *testing.T) {
		seeds(t, 1, netsim.Broadband, slow, func(s *scene) {
			s.initial.Bulk, s.config.Players = bytes.Repeat([]byte("grass grass rock"), size/16), 1
			a := s.seat()
			s.Run(second)
			b := s.add()
			s.await(5*second, "B plays", (*peer).playing, b)
			s.Less(a.BytesSent, size/50)
		})
	})
}

// D's log begins at its snapshot, after the frames of B that C still lacks.
func TestANewcomerForwardsNothingThatItNeverHeld(t *testing.T) {
	const forwarded = 4 // the first byte of such a packet
	seeds(t, 3, netsim.LAN, config{Seats: 4}, func(s *scene) {
		a, b, c := s.start3()
		b.hand = s.everyFrame(b)
		s.Cut(b.node, c.node)
		s.Filter = func(from, to *node, data []byte) bool { return from != a.node || to != c.node || data[0] != forwarded }
		s.Run(300 * ms)
		d := s.add()
		s.Run(900 * ms)
		s.Filter = nil
		s.Heal()
		s.await(5*second, "the newcomer plays", (*peer).playing, d)
		s.agree(a, b, c, d)
	})
}
