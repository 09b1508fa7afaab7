package engine_test

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/stretchr/testify/require"
)

func TestConfirmedStatesEqualAnOfflineRun(t *testing.T) {
	link := netsim.Conditions{Base: 30 * ms, Jitter: 70 * ms, Loss: 0.1, Duplicate: 0.1}
	for _, players := range []int{2, 4} {
		t.Run(fmt.Sprint(players, " players"), func(t *testing.T) {
			bothModes(t, 3, link, config{}, func(s *scene) {
				peers := s.start(players)
				s.reach(1200, peers...)
				s.agreeWithOffline(peers...)
				for _, p := range peers {
					s.Equal(s.config.Classic, p.spy.reruns == 0, "only rollback runs a frame again")
				}
			})
		})
	}
}

func TestACorrectionIsAppliedWhileTheWindowIsFull(t *testing.T) {
	seeds(t, 3, netsim.LAN, config{Window: 16, Delay: lockstep.FixedDelay(0)}, func(s *scene) {
		a, b, c := s.start3()
		b.hold(0)
		s.Run(second)
		c.Freeze()
		s.Run(8 * frame)
		release := s.withhold(b, a)
		b.hold(fire)
		s.Run(12 * frame)
		stuck := a.Frame()
		s.False(a.shown().Board.Firing[1])

		release()
		s.Run(2 * frame)
		s.Equal(stuck, a.Frame())
		s.True(a.shown().Board.Firing[1])
		c.Resume()
		s.agree(a, b, c)
	})
}

func TestACorrectionIsAppliedWhileTheClockHoldsBack(t *testing.T) {
	seeds(t, 3, netsim.LAN, config{Delay: lockstep.FixedDelay(0)}, func(s *scene) {
		a, b := s.start2()
		b.hold(0)
		s.Run(second)
		release := s.withhold(b, a)
		b.hold(fire)
		s.Run(100 * ms)
		a.TickRate = 1000
		before := a.Frame()
		s.within(2*frame, "a frame has just run", func() bool { return a.Frame() > before })
		s.False(a.shown().Board.Firing[1])

		release()
		s.Run(2 * ms)
		s.Equal(before+1, a.Frame())
		s.True(a.shown().Board.Firing[1])
	})
}

func TestARollbackOfTheWholeWindow(t *testing.T) {
	for _, window := range []int{1, 2, 8, 60} {
		seeds(t, 1, netsim.LAN, config{Window: window, Delay: lockstep.FixedDelay(0)}, func(s *scene) {
			a, b := s.start2()
			b.hand = s.everyFrame(b)
			s.Run(second)
			release := s.withhold(b, a)
			s.Run(time.Duration(window+10) * frame)
			s.Equal(window, a.Frame()-a.Status().Confirmed)

			before := a.Stats().Rollbacks
			release()
			s.within(2*frame, "a rollback", func() bool { return a.Stats().Rollbacks > before })
			s.Equal(window, a.Stats().LastRollback)
			s.agreeWithOffline(a, b)
		})
	}
}

func TestThreePlayersChangeInputEveryFrameUnderHeavyLoss(t *testing.T) {
	bothModes(t, 3, netsim.Conditions{Base: 100 * ms, Loss: 0.25}, config{}, func(s *scene) {
		peers := s.start(3)
		for _, p := range peers {
			p.hand = s.everyFrame(p)
		}
		s.reach(1200, peers...)
		s.agreeWithOffline(peers...)
	})
}

func TestInputsAreSentWhileTheirAcksAreInFlight(t *testing.T) {
	slowBack := netsim.Conditions{Base: 5 * ms, Loss: 0.1, Back: &netsim.Conditions{Base: 150 * ms, Jitter: 150 * ms, Loss: 0.3}}
	seeds(t, 3, slowBack, config{}, func(s *scene) {
		a, b := s.start2()
		a.hand = s.everyFrame(a)
		s.reach(900, a, b)
		s.agreeWithOffline(a, b)
		for at := range 900 {
			s.Equal(a.spy.runs[at].inputs, b.spy.runs[at].inputs, "frame %d", at)
		}
	})
}

func TestPlayResumesAfterEveryPeerHasStalled(t *testing.T) {
	for _, players := range []int{2, 3} {
		bothModes(t, 2, netsim.Broadband, config{}, func(s *scene) {
			peers := s.start(players)
			for _, p := range peers {
				s.Partition(p.node)
			}
			s.Run(4 * second)
			for _, p := range peers {
				s.Greater(s.Now()-p.movedAt, second)
			}
			s.Heal()
			s.await(second, "play resumes", func(p *peer) bool { return s.Now()-p.movedAt < frame }, peers...)
			s.agree(peers...)
		})
	}
}

// A letter is an input of which few fit in a packet.
type letter struct {
	Number uint16
	Text   [25]uint64
}

type mailbox struct {
	Numbers [2]uint16
	Skipped bool
	Hash    uint64
}

func (m *mailbox) Step(f *lockstep.Frame[letter]) {
	for seat, in := range f.Inputs() {
		m.Skipped = m.Skipped || in.Number-m.Numbers[seat] > 1
		m.Numbers[seat] = in.Number
		for _, word := range in.Text {
			m.Hash = mix(m.Hash, word)
		}
	}
}

func TestABacklogOfLargeInputsGoesOldestFirst(t *testing.T) {
	room := locksteptest.NewRoom[mailbox, letter](netsim.Conditions{Base: 150 * ms, Jitter: 20 * ms, Loss: 0.1}, 1)
	for i := range 2 {
		_, err := room.Add(&mailbox{}, config{Players: 2, Create: i == 0, ChecksumEvery: 10, Delay: lockstep.FixedDelay(2)})
		require.NoError(t, err)
	}
	fullest := 0
	room.Filter = func(_, _ *locksteptest.Peer[mailbox, letter], data []byte) bool {
		fullest = max(fullest, len(data))
		return true
	}
	var frames [3]int
	room.BeforeUpdate = func(p *locksteptest.Peer[mailbox, letter]) {
		if in := &p.Inputs[0]; p.Frame() > frames[p.Config.Self] {
			frames[p.Config.Self], in.Number = p.Frame(), in.Number+1
			for i := range in.Text {
				in.Text[i] = mix(in.Text[i], uint64(i))
			}
		}
	}
	require.True(t, room.RunUntil(2*time.Minute, func() bool { return min(frames[1], frames[2]) > 700 }), "frames %v", frames[1:])
	require.Greater(t, fullest, lockstep.MaxDatagram-300)
	for _, p := range room.Peers {
		_, state := p.Confirmed()
		require.False(t, state.Skipped)
		require.Greater(t, min(state.Numbers[0], state.Numbers[1]), uint16(300))
		want, _ := room.Peers[0].Checksum(600)
		got, taken := p.Checksum(600)
		require.True(t, taken)
		require.Equal(t, want, got)
	}
}

func TestFourHundredCommandsInOneTick(t *testing.T) {
	bothModes(t, 2, netsim.WiFi, config{}, func(s *scene) {
		a, b, c := s.start3()
		var sent []string
		for i := range 400 {
			sent = append(sent, "move unit "+strconv.Itoa(i))
			s.NoError(b.Send(0, chat{sent[i]}))
		}
		s.Run(5 * second)
		s.agree(a, b, c)
		s.Equal(sent, a.state().story(1))
		s.Len(a.state().Notes, 400, "nobody was dropped")
	})
}

func TestCommandsPastTheLimitsAreRefusedToTheSender(t *testing.T) {
	seeds(t, 1, netsim.WiFi, config{}, func(s *scene) {
		a, b := s.start2()
		s.ErrorIs(b.Send(0, chat{string(make([]byte, 17<<10))}), lockstep.ErrTooLarge)
		s.Error(b.Send(0, fired{}), "an unregistered type")
		s.Error(b.Send(1, chat{}), "no such local seat")
		sent := []string{string(s.noise(16000))}
		s.NoError(b.Send(0, chat{sent[0]}))
		for len(sent) < 1024 {
			sent = append(sent, strconv.Itoa(len(sent)))
			s.NoError(b.Send(0, chat{sent[len(sent)-1]}))
		}
		s.ErrorIs(b.Send(0, chat{"one too many"}), lockstep.ErrBusy)
		s.Run(10 * second)
		s.agree(a, b)
		s.True(slices.Equal(sent, a.state().story(1)))
	})
}

func TestCommandsOfOneFrameComeInSeatOrder(t *testing.T) {
	seeds(t, 2, netsim.WiFi, config{Delay: lockstep.FixedDelay(2)}, func(s *scene) {
		peers := s.start(3)
		for _, p := range peers {
			p.hand = func(held pad) pad { s.NoError(p.Send(0, chat{"hello"})); return held }
		}
		s.Run(second)
		s.agree(peers...)
		notes := peers[2].state().Notes
		s.Greater(len(notes), 300)
		s.True(slices.IsSortedFunc(notes, func(a, b note) int { return (a.Frame-b.Frame)*16 + a.Seat - b.Seat }))
	})
}

func TestChecksumsOnEveryFrameRaiseNoFalseAlarm(t *testing.T) {
	seeds(t, 2, netsim.Conditions{Base: 150 * ms, Jitter: 10 * ms, Loss: 0.02}, config{ChecksumEvery: 1}, func(s *scene) {
		a, b := s.start2()
		a.hand, b.hand = s.everyFrame(a), s.everyFrame(b)
		s.reach(1000, a, b)
		for at := 900; at < 1000; at++ {
			here, taken := a.Checksum(at)
			there, _ := b.Checksum(at)
			s.True(taken, "frame %d", at)
			s.Equal(here, there)
		}
		s.Greater(a.Stats().Rollbacks, 500)
		s.Zero(a.Stats().Desyncs + b.Stats().Desyncs)
	})
}

func TestARollbackCrossesTheCreationOfAnEntity(t *testing.T) {
	seeds(t, 2, netsim.LAN, config{Delay: lockstep.FixedDelay(0)}, func(s *scene) {
		a, b := s.start2()
		a.hold(0)
		b.hold(0)
		s.Run(second)
		next := a.shown().Board.NextShot + 1
		release := s.withhold(b, a)
		b.hold(fire)
		s.Run(3 * frame)
		a.hold(fire)
		s.Run(2 * frame)
		s.Len(a.shown().Board.Shots, 1)
		s.Equal(next, a.shown().Board.Shots[0].ID, "A's shot is predicted to be the next")

		release()
		s.Run(frame)
		shots := a.shown().Board.Shots
		s.Len(shots, 2)
		s.Equal([]int{next, next + 1}, []int{shots[0].ID, shots[1].ID})
		s.agreeWithOffline(a, b)
	})
}

func TestVeryLatePacketsAreHarmless(t *testing.T) {
	for _, late := range []time.Duration{13 * second, 40 * second, 256 * frame, 1024 * frame, 4096 * frame} {
		seeds(t, 1, netsim.Broadband, config{}, func(s *scene) {
			type packet struct {
				at       time.Duration
				from, to *node
				data     []byte
			}
			var copies []packet
			s.Filter = func(from, to *node, data []byte) bool {
				copies = append(copies, packet{s.Now(), from, to, bytes.Clone(data)})
				return true
			}
			a, b := s.start2()
			s.Run(second)
			s.Filter = nil
			s.smoothly(func() {
				for _, p := range copies {
					s.Run(max(0, p.at+late-s.Now()))
					p.to.Receive(p.from.Config.Self, p.data, p.to.Now())
				}
				s.Run(2 * second)
			}, a, b)
			s.InDelta(0, lead(a, b), 0.5)
			s.Less(a.Stats().Peers[0].RTT, 80*ms)
			s.agreeWithOffline(a, b)
		})
	}
}

func TestMalformedPacketsAreCountedAndDropped(t *testing.T) {
	seeds(t, 3, netsim.Broadband, config{}, func(s *scene) {
		a, b := s.start2()
		dropped := func() (total int) {
			for _, count := range a.Stats().Dropped {
				total += count
			}
			return total
		}
		before := dropped()
		s.smoothly(func() {
			for size := range 2000 {
				a.Receive(99, s.noise(size%1300), a.Now())
				s.Run(ms)
			}
			a.Receive(b.Config.Self, nil, a.Now())
			a.Receive(b.Config.Self, s.noise(1<<20), a.Now())
		}, a, b)
		s.GreaterOrEqual(dropped()-before, 2002)
		s.agreeWithOffline(a, b)
	})
}

// A member may corrupt the match, as it may forge its own inputs, but no bytes may crash or hang a peer.
func TestDamagedPacketsOfAMemberCrashNothing(t *testing.T) {
	bothModes(t, 15, netsim.Broadband, config{Seats: 4}, func(s *scene) {
		s.desyncs, s.initial.Bulk = true, s.noise(3000)
		s.start(3)
		damaged := 0
		s.Filter = func(_, _ *node, data []byte) bool {
			if s.rng.IntN(8) == 0 {
				data[s.rng.IntN(len(data))] ^= 1 << s.rng.IntN(8)
				damaged++
			}
			return true
		}
		s.NotPanics(func() {
			s.add()
			s.add(spectator)
			s.Run(3 * second)
			s.peers[0].Quit()
			s.Run(5 * second)
		})
		s.Greater(damaged, 10)
	})
}

func TestTwoPlayersWhoCannotReachEachOtherPlayThroughAThird(t *testing.T) {
	seeds(t, 3, netsim.Broadband, config{}, func(s *scene) {
		a, b, c := s.start3()
		s.Cut(a.node, b.node)
		s.Cut(b.node, a.node)
		s.smoothly(func() { s.Run(10 * second) }, a, b, c)
		via := func() lockstep.PeerID {
			stats := a.Stats().Peers
			return stats[slices.IndexFunc(stats, func(p lockstep.PeerStats) bool { return p.Peer == b.Config.Self })].Via
		}
		s.Equal(c.Config.Self, via())
		s.agree(a, b, c)

		s.Heal()
		s.within(3*second, "the direct link is used again", func() bool { return via() == 0 })
		s.agreeWithOffline(a, b, c)
	})
}

func TestAPlayerWhoNeverReachesTheHostJoinsThroughAThird(t *testing.T) {
	bothModes(t, 2, netsim.Broadband, config{Seats: 3}, func(s *scene) {
		a, b := s.start2()
		c := s.add()
		s.Cut(a.node, c.node)
		s.Cut(c.node, a.node)
		s.await(10*second, "C plays", (*peer).playing, c)
		s.Run(3 * second)
		s.agree(a, b, c)
		s.Equal([]string{"joined as C"}, a.state().story(2))
	})
}
