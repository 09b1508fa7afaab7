package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep/netsim"
)

func TestAnyTickRateRunsSixtyFramesASecond(t *testing.T) {
	bothModes(t, 2, netsim.Broadband, config{}, func(s *scene) {
		a, b := s.start2()
		a.TickRate, b.TickRate = 45, 144
		s.Run(10 * second)
		fromA, fromB := a.Frame(), b.Frame()
		s.Run(30 * second)
		s.InDelta(1800, a.Frame()-fromA, 4)
		s.InDelta(1800, b.Frame()-fromB, 4)
		s.agreeWithOffline(a, b)
	})
}

func TestAKeyDownForOneTickIsOnePress(t *testing.T) {
	for _, tickRate := range []int{20, 240} {
		bothModes(t, 1, netsim.Broadband, config{Players: 2}, func(s *scene) {
			a, b := s.seat(), s.seat()
			a.hold(0)
			s.reach(60, a, b)
			ticks := 0
			a.TickRate, a.hand = tickRate, func(pad) pad {
				if ticks++; ticks%13 == 0 && ticks <= 13*20 {
					return pad{Keys: fire}
				}
				return pad{}
			}
			s.Run(15 * second)
			s.agree(a, b)
			s.EqualValues(20, b.state().Board.Presses[0])
		})
	}
}

// lead returns how many frames one peer is ahead of another.
func lead(a, b *peer) float64 {
	return float64(a.frame-b.frame) - float64(a.movedAt-b.movedAt)/float64(frame)
}

func TestClocksAreTogetherAgainAfterAHiccup(t *testing.T) {
	bothModes(t, 3, netsim.Broadband, config{}, func(s *scene) {
		a, b := s.start2()
		b.Freeze()
		s.Run(500 * ms)
		b.Resume()
		s.Run(5 * second)
		for range 10 {
			s.InDelta(0, lead(a, b), 0.5)
			s.Run(200 * ms)
		}
		s.agreeWithOffline(a, b)
	})
}

func TestPeersUseDifferentDelays(t *testing.T) {
	bothModes(t, 2, netsim.WiFi, config{Players: 3}, func(s *scene) {
		a, b, c := s.seat(delayOf(0)), s.seat(delayOf(7)), s.seat()
		s.reach(600, a, b, c)
		s.Equal([]int{0, 7}, []int{a.Stats().Delay, b.Stats().Delay})
		s.agreeWithOffline(a, b, c)
	})
}

func TestTheDelayChangesMidPress(t *testing.T) {
	bothModes(t, 2, netsim.LAN, config{}, func(s *scene) {
		a, b := s.start2()
		a.hand = s.restless(3)
		var delays []int
		for _, link := range []netsim.Conditions{netsim.LAN, netsim.Far, netsim.LAN} {
			s.SetLink(a.node, b.node, link)
			s.Run(40 * second)
			delays = append(delays, a.Stats().Delay)
		}
		s.Greater(delays[1], max(delays[0], delays[2]), "delays %v", delays)
		s.agreeWithOffline(a, b)
	})
}

func TestAutomaticDelay(t *testing.T) {
	t.Run("classic finds the least that runs at full speed", func(t *testing.T) {
		seeds(t, 2, netsim.LAN, config{Classic: true}, func(s *scene) {
			a, b := s.start2()
			for _, trip := range []time.Duration{90 * ms, 20 * ms, 200 * ms, 55 * ms} {
				s.SetLink(a.node, b.node, netsim.Conditions{Base: trip, Jitter: 2 * ms})
				s.Run(40 * second)
				from := a.Frame()
				s.Run(10 * second)
				s.InDelta(600, a.Frame()-from, 2, "trip %v", trip)
				s.LessOrEqual(a.Stats().Delay, int(trip/frame)+2, "trip %v", trip)
			}
		})
	})
	t.Run("rollback keeps to three frames", func(t *testing.T) {
		seeds(t, 2, netsim.Awful, config{}, func(s *scene) {
			a, _ := s.start2()
			var delays []int
			for range 60 {
				s.Run(second)
				delays = append(delays, a.Stats().Delay)
			}
			s.LessOrEqual(slices.Max(delays), 3)
			s.LessOrEqual(len(slices.Compact(delays)), 4, "it changes rarely")
		})
	})
}
