package engine_test

import (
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
	everyShape(t, 2, netsim.WiFi, config{WaitForAll: true}, func(s *scene) {
		players := s.start(4)
		s.Run(3 * second)
		players[3].Crash()
		before := players[0].Frame()
		s.Run(10 * second)
		again := s.seat(secretOf(players[3]))
		s.await(3*second, "it plays", (*peer).playing, again)
		s.Less(again.Frame(), before+240)
		s.agree(players[0], again)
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
