package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
)

func awaitedSeats(p *peer) (seats []int) {
	for seat, status := range p.Status().Seats {
		if status.Awaited {
			seats = append(seats, seat)
		}
	}
	return seats
}

func TestAMatchWaitsForEverybody(t *testing.T) {
	for name, absence := range map[string]func(*scene, *peer){
		"hidden":  func(_ *scene, p *peer) { p.Hide() },
		"loading": func(_ *scene, p *peer) { p.Freeze() },
		"cut off": func(s *scene, p *peer) { s.Partition(p.node) },
	} {
		for _, size := range []struct{ players, away int }{{2, 1}, {4, 3}, {4, 0}} {
			if testing.Short() && size.players > 2 {
				continue
			}
			t.Run(name, func(t *testing.T) {
				everyShape(t, 1, netsim.WiFi, config{WaitForAll: true}, func(s *scene) {
					players := s.start(size.players)
					s.Run(3 * second)
					away := players[size.away]
					others := slices.Delete(slices.Clone(players), size.away, size.away+1)
					match, before := away.Status().Match, away.Frame()
					absence(s, away)
					s.Run(20 * second)
					for _, p := range others {
						s.Equal(lockstep.Waiting, p.Phase())
						s.Equal([]int{size.away}, awaitedSeats(p), "peer %d", p.Config.Self)
						s.Less(p.Status().Confirmed, before+90)
					}
					away.Resume()
					s.Heal()
					s.agree(players...)
					s.Equal(match, away.Status().Match)
					s.Empty(heard[lockstep.Reset](away))
					s.Empty(others[0].state().story(size.away))
				})
			})
		}
	}
}

func TestAWaitingMatchTakesARestartedPlayerBack(t *testing.T) {
	eachPlayer(t, 4, func(t *testing.T, crasher int) {
		everyShape(t, 2, netsim.WiFi, config{WaitForAll: true}, func(s *scene) {
			players := s.start(4)
			other := players[(crasher+1)%4]
			s.Run(3 * second)
			players[crasher].Crash()
			before := other.Frame()
			s.Run(10 * second)
			again := s.seat(secretOf(players[crasher]))
			s.await(3*second, "it plays", (*peer).playing, again)
			s.Equal(crasher, again.seat())
			s.Less(again.Frame(), before+240)
			s.agree(other, again)
		})
	})
}

// eachPlayer runs a test for each of so many players, since among gateways only some of them are members.
func eachPlayer(t *testing.T, count int, test func(t *testing.T, player int)) {
	if testing.Short() {
		count = 1
	}
	for player := range count {
		t.Run(fmt.Sprint("player=", player), func(t *testing.T) { test(t, player) })
	}
}

func TestAPlayerWhoQuitsDuringAWaitIsNotAwaited(t *testing.T) {
	eachPlayer(t, 4, func(t *testing.T, quitter int) {
		everyShape(t, 2, netsim.Broadband, config{WaitForAll: true}, func(s *scene) {
			players := s.start(5)
			s.Run(3 * second)
			players[4].Hide()
			s.Run(3 * second)
			s.NoError(players[quitter].Send(0, chat{"bye"}))
			players[quitter].Quit()
			s.Run(5 * second)
			players[4].Resume()
			rest := slices.Delete(players, quitter, quitter+1)
			goal := rest[0].Frame() + 120
			s.await(5*second, "play goes on", func(p *peer) bool { return p.Frame() > goal }, rest...)
			s.agree(rest...)
			s.Equal([]string{"bye", "left"}, rest[0].state().story(quitter))
		})
	})
}

func TestACouchPlayerEndsTheWaitForAnOpenedSeat(t *testing.T) {
	everyShape(t, 2, netsim.Broadband, config{WaitForAll: true}, func(s *scene) {
		first := s.start(2)[0]
		host := s.host()
		file, frame := s.saveAndQuit(host)
		host = s.resume(file, host)
		couch := host
		if s.server != nil {
			couch = s.add(secretOf(first))
		}
		s.Run(2 * second)
		s.NoError(host.OpenSeat(1))
		s.Run(3 * second)
		s.NoError(couch.addPlayer("heir"))
		s.within(5*second, "play goes on", func() bool { return couch.Frame() > frame+180 })
		s.Equal([]int{0, 1}, couch.Status().Local)
	})
}

func TestALeaverGoesAndTheHostKicksDuringAWait(t *testing.T) {
	skipIfShort(t)
	withGuests(t, 1, netsim.Broadband, config{WaitForAll: true}, func(s *scene) {
		players := s.start(5)
		s.Run(3 * second)
		players[3].Freeze()
		s.Run(3 * second)
		players[4].Quit()
		s.Run(3 * second)
		players[3].Resume()
		s.await(2*second, "play goes on", in(lockstep.Running), players[:4]...)
		s.Run(2 * second)
		s.Equal(lockstep.Running, players[0].Phase())

		players[3].Crash()
		s.Run(3 * second)
		s.ErrorIs(s.host().End("forfeit"), lockstep.ErrNotReady)
		s.NoError(s.host().Kick(3))
		s.Run(3 * second)
		s.NoError(s.host().End("forfeit"))
		s.await(3*second, "the round ends", in(lockstep.Over), players[:3]...)
	})
}

func TestTheWaitEndsWithKeepSeat(t *testing.T) {
	everyShape(t, 2, netsim.Broadband, config{WaitForAll: true, KeepSeat: 10 * second}, func(s *scene) {
		players := s.start(5)
		s.Run(3 * second)
		players[4].Crash()
		players[3].Hide()
		before := players[0].Frame()
		s.Run(9 * second)
		s.Less(players[0].Status().Confirmed, before+90)
		s.Run(5 * second)
		s.agree(players[:3]...)
		s.Greater(players[0].Frame(), before+180)
		s.Equal([]string{"absent"}, players[0].state().story(3))
		s.Contains(players[0].state().story(4), "left")
	})
}

func TestAResumedMatchWaitsForItsPlayers(t *testing.T) {
	everyShape(t, 2, netsim.Broadband, config{WaitForAll: true}, func(s *scene) {
		players := s.start(3)
		host := s.host()
		file, frame := s.saveAndQuit(host)
		s.config.WaitForAll = false // The file says so.
		again := []*peer{s.add(secretOf(host), func(cfg *config) {
			cfg.Resume, cfg.Create = file, true
			if s.server != nil {
				cfg.Dedicated, cfg.Local = true, nil
			}
		})}
		if s.server != nil {
			again = append(again, s.add(secretOf(players[0])))
		}
		again = append(again, s.add(secretOf(players[1])))
		s.Run(70 * time.Second)
		s.Equal([]int{2}, awaitedSeats(again[0]))
		s.Less(again[0].Status().Confirmed, frame+30)
		again = append(again, s.add(secretOf(players[2])))
		s.reach(frame+120, again...)
		s.agree(again...)
	})
}

// KeepSeat ends any wait in the end, so this requires the wait to end as soon as nobody is missing.
func TestAWaitEndsOnceEverybodyIsBackOrGone(t *testing.T) {
	everyShape(t, 60, netsim.Broadband, config{WaitForAll: true, Seats: 9}, func(s *scene) {
		players := s.start(4 + s.rng.IntN(4))
		s.Run(3 * second)
		var crashed *peer // only one, so that the rest keep a majority
		// A guest says goodbye only to its gateway, so a goodbye and a crash together can leave it awaited.
		hasGateways := s.config.Seats > 16
		mayCrash, mayQuit := true, true
		for range 5 {
			i := s.rng.IntN(len(players))
			p := players[i]
			deed := s.rng.IntN(6)
			s.t.Logf("%v: deed %d of peer %d, epoch %d", s.Now(), deed, p.Config.Self, p.Status().Epoch)
			switch {
			case deed == 0:
				p.Hide()
			case deed == 1:
				p.Freeze()
			case deed == 2 && mayCrash:
				p.Crash()
				crashed = p
				mayCrash, mayQuit = false, !hasGateways
				players = slices.Delete(players, i, i+1)
			case deed == 3 && len(players) > 3 && mayQuit:
				p.Resume()
				s.Run(second)
				p.Quit()
				mayCrash = mayCrash && !hasGateways
				players = slices.Delete(players, i, i+1)
			case deed == 4 && len(p.Inputs) == 1:
				_ = p.addPlayer("friend") // The match may be full.
			default:
				p.Resume()
			}
			s.Run(time.Duration(s.rng.IntN(3000)) * ms)
		}
		if crashed != nil {
			players = append(players, s.add(secretOf(crashed), func(cfg *config) { cfg.Local = make([]lockstep.Player, len(crashed.Inputs)) }))
		}
		for _, p := range players {
			s.Run(time.Duration(s.rng.IntN(1000)) * ms)
			p.Resume()
		}
		goal := players[0].Frame() + 240
		s.await(25*second, "play goes on", func(p *peer) bool { return p.playing() && p.Frame() > goal }, players...)
		s.agree(players...)
	})
}
