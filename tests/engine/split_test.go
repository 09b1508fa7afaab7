package engine_test

import (
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
)

func sameMatch(peers ...*peer) func(*peer) bool {
	return func(p *peer) bool { return p.playing() && p.Status().Match == peers[0].Status().Match }
}

func TestThoseWhoSleptYieldToOneWhoPlayedOn(t *testing.T) {
	for name, c := range map[string]struct {
		players int
		sleep   time.Duration
		offline time.Duration // the sleepers' network takes this long to come back
	}{
		"one of two, briefly":               {2, 17 * second, 0},
		"one of two, past its seat":         {2, 3 * time.Minute, 0},
		"a majority, briefly":               {3, 18 * second, 0},
		"a majority whose network is slow":  {4, 18 * second, 8 * second},
		"a majority that plays on, cut off": {3, time.Minute, 30 * second},
	} {
		t.Run(name, func(t *testing.T) {
			seeds(t, 4, netsim.WiFi, config{FrameRate: 20}, func(s *scene) {
				peers := s.start(c.players)
				s.rng.Shuffle(len(peers), func(i, j int) { peers[i], peers[j] = peers[j], peers[i] })
				awake := peers[0]
				for _, p := range peers[1:] {
					p.Freeze()
				}
				s.Run(c.sleep)
				s.Partition(awake.node)
				for _, p := range peers[1:] {
					p.Resume()
				}
				s.Run(c.offline)
				s.Heal()
				s.await(10*second, "all play one match", sameMatch(awake), peers...)
				s.Empty(heard[lockstep.Reset](awake))
				s.agree(peers...)
			})
		})
	}
}

func TestASleeperWhoseSeatHasGoneIsToldWhy(t *testing.T) {
	seeds(t, 2, netsim.WiFi, config{FrameRate: 20, Closed: true, KeepSeat: 10 * second}, func(s *scene) {
		a, b := s.start2()
		a.Freeze()
		s.Run(time.Minute)
		a.Resume()
		s.fails(a, 5*second, lockstep.ErrClosed)
		s.Empty(heard[lockstep.Reset](b))
	})
}

func TestPeersThatAllSleptPlayOnAtOnce(t *testing.T) {
	seeds(t, 2, netsim.WiFi, config{}, func(s *scene) {
		peers := s.start(3)
		for _, p := range peers {
			p.Freeze()
		}
		s.Run(8 * time.Hour)
		from, _ := peers[0].Confirmed()
		for _, p := range peers {
			p.Resume()
		}
		s.within(1500*ms, "frames are confirmed", func() bool { at, _ := peers[0].Confirmed(); return at > from+30 })
		s.agreeWithOffline(peers...)
	})
}

func TestOfTwoPlayersOnlyTheOneOnlineGoesOn(t *testing.T) {
	seeds(t, 4, netsim.Broadband, config{FrameRate: 20}, func(s *scene) {
		peers := s.start(2)
		first := s.rng.IntN(2)
		online, unplugged := peers[first], peers[1-first]
		s.Partition(unplugged.node)
		s.Run(4 * second)
		unplugged.SetServerReachable(false)
		stalledAt := unplugged.Frame()
		s.Run(time.Minute)
		s.True(unplugged.Status().Offline)
		s.False(online.Status().Offline)
		s.Equal(stalledAt, unplugged.Frame())
		s.Greater(online.Frame(), stalledAt+40*20)

		s.Heal()
		unplugged.SetServerReachable(true)
		s.await(3*second, "both play one match", sameMatch(online), peers...)
		s.Empty(heard[lockstep.Reset](online))
	})
}

func TestTwoLobbiesBecomeOne(t *testing.T) {
	for _, each := range []int{1, 2} {
		seeds(t, 3, netsim.Broadband, config{Players: 2 * each}, func(s *scene) {
			s.Filter = func(from, to *node, _ []byte) bool { return int(from.Config.Self-1)/each == int(to.Config.Self-1)/each }
			for i := range 2 * each {
				s.seat(func(cfg *config) { cfg.Create = i%each == 0 })
			}
			s.Filter = nil
			s.await(5*second, "all play one match", sameMatch(s.peers...), s.peers...)
		})
	}
}

func TestAnotherMatchCannotLureOneThatHasStarted(t *testing.T) {
	seeds(t, 2, netsim.Broadband, config{}, func(s *scene) {
		a, b := s.start2()
		s.Filter = func(from, to *node, _ []byte) bool { return from.Config.Self > 2 == (to.Config.Self > 2) }
		s.config.Players = 3
		for i := range 3 {
			s.seat(func(cfg *config) { cfg.Create = i == 0 })
		}
		s.Filter = nil
		s.smoothly(func() { s.Run(10 * second) }, a, b)
		s.agreeWithOffline(a, b)
	})
}

func TestKickingTheSilentOneOfTwoTakesNoWait(t *testing.T) {
	for _, after := range []time.Duration{0, 3 * second} {
		seeds(t, 2, netsim.Broadband, config{}, func(s *scene) {
			host, gone := s.start2()
			gone.Freeze()
			s.Run(after)
			s.NoError(host.Kick(gone.seat()))
			s.within(second, "the seat is free", func() bool { return len(heard[lockstep.Left](host)) == 1 })
			s.False(host.Status().Contested)
			gone.Resume()
			s.fails(gone, 5*second, lockstep.ErrKicked)
			s.agree(host)
		})
	}
}

func TestAJoinCancelledAtAnyMomentLeavesNoGhost(t *testing.T) {
	for wait := time.Duration(0); wait < 400*ms; wait += 20 * ms {
		seeds(t, 1, netsim.Broadband, config{Players: 2}, func(s *scene) {
			host := s.seat()
			guest := s.add()
			s.Run(wait)
			wasSeated := len(guest.Status().Local) > 0
			guest.Quit()
			s.Run(second)
			s.Equal(lockstep.Empty, host.Status().Seats[1].Presence, "after %v", wait)
			s.True(wasSeated || host.Phase() == lockstep.InLobby, "after %v", wait)
			s.agree(host, s.seat())
		})
	}
}

func TestClosingOnTheWayBackGivesUpTheKeptSeat(t *testing.T) {
	seeds(t, 2, netsim.Broadband, config{}, func(s *scene) {
		a, _, c := s.start3()
		s.Partition(c.node)
		s.Run(2 * second)
		s.Heal()
		s.await(2*second, "it has lost its seat", func(p *peer) bool { return len(p.Status().Local) == 0 }, c)
		c.Quit()
		s.within(second, "the seat is free", func() bool { return len(heard[lockstep.Left](a)) == 1 })
	})
}

func TestSpectatorsWhoComeWithThePlayersAreSpread(t *testing.T) {
	seeds(t, 2, netsim.Broadband, config{Players: 4, FrameRate: 20}, func(s *scene) {
		players := []*peer{s.add(), s.add(), s.add(), s.add()}
		for range lockstep.MaxSpectators {
			s.add(spectator)
		}
		s.Run(6 * second)
		total := 0
		for _, p := range players {
			s.LessOrEqual(p.Status().Spectators, 14)
			total += p.Status().Spectators
		}
		s.Equal(lockstep.MaxSpectators, total)
		watcher := s.peers[len(s.peers)-1]
		s.Equal(players[0].Config.Self, watcher.Status().Seats[0].Holder)
		s.Empty(heard[lockstep.Reset](watcher))
	})
}

func TestASlowMachineThatJoinsLateSlowsTheMatchInstead(t *testing.T) {
	seeds(t, 2, netsim.Broadband, config{Seats: 3}, func(s *scene) {
		s.initial.Bulk = s.noise(100 << 10)
		a, _ := s.start2()
		slow := s.add(func(cfg *config) { cfg.StepBudget = 2 })
		slow.TickRate = 25
		s.await(10*second, "it plays", (*peer).playing, slow)
		s.Run(20 * second)
		s.Less(a.Frame()-slow.Frame(), 70)
		s.Empty(heard[lockstep.Reset](slow))
	})
}

func TestAPathThatDropsLargeDatagramsIsNamed(t *testing.T) {
	seeds(t, 1, netsim.Broadband, config{Seats: 3, FrameRate: 10}, func(s *scene) {
		s.initial.Bulk = s.noise(50 << 10)
		s.start2()
		s.Filter = func(_, _ *node, data []byte) bool { return len(data) < 400 }
		s.fails(s.add(), 2*time.Minute, lockstep.ErrNoAnswer)
	})
}

func TestADelayedSpectatorSeesNothingEarlyWhenThePlayersLeave(t *testing.T) {
	seeds(t, 1, netsim.Broadband, config{FrameRate: 10}, func(s *scene) {
		a, b := s.start2()
		watcher := s.add(spectator, func(cfg *config) { cfg.SpectatorDelay = time.Minute })
		s.Run(2 * second)
		a.Quit()
		b.Quit()
		s.Run(50 * second)
		s.Zero(watcher.Frame())
		s.fails(watcher, time.Minute, lockstep.ErrAbandoned)
		s.Positive(watcher.Frame())
	})
}

func TestSayingUnreadyEarlyDoesNotHoldUpAMatchWithNoLobby(t *testing.T) {
	seeds(t, 1, netsim.Broadband, config{Players: 2}, func(s *scene) {
		host, guest := s.seat(), s.add()
		guest.SetReady(false)
		s.await(2*second, "the round starts", in(lockstep.Running), host, guest)
	})
}
