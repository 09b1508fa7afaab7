package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
)

func TestAPlayerVanishesWhileOthersHoldDifferentAmounts(t *testing.T) {
	for _, better := range []int{0, 1} {
		bothModes(t, 3, netsim.Broadband, config{}, func(s *scene) {
			a, b, c := s.start3()
			watcher := s.add(spectator)
			s.Cut(b.node, watcher.node)
			s.Cut(c.node, watcher.node)
			s.agree(a, watcher)
			s.Equal(a.Config.Self, watcher.Status().Feeder)

			c.hand = s.everyFrame(c)
			s.Cut(c.node, s.peers[1-better].node)
			s.Run(150 * ms)
			c.Freeze()
			s.Run(3 * second)
			s.agree(a, b, watcher)
			for _, p := range []*peer{a, b, watcher} {
				s.Equal([]string{"absent"}, p.state().story(2))
				s.Equal(a.state().Notes, p.state().Notes)
				s.Empty(heard[lockstep.Reset](p))
				s.False(s.config.Classic && p.spy.reruns > 0, "classic lockstep never rolls back")
			}
		})
	}
}

func TestAPlayerIsRemovedBeforeFrameZero(t *testing.T) {
	for name, remove := range map[string]func(s *scene, host, p *peer){
		"quits":     func(_ *scene, _, p *peer) { p.Quit() },
		"vanishes":  func(_ *scene, _, p *peer) { p.Freeze() },
		"is kicked": func(s *scene, host, p *peer) { s.NoError(host.Kick(p.seat())) },
	} {
		t.Run(name, func(t *testing.T) {
			bothModes(t, 2, netsim.WiFi, config{Players: 3, Lobby: true}, func(s *scene) {
				a, b, c := s.seat(), s.seat(), s.seat()
				s.Run(second)
				remove(s, a, c)
				a.SetReady(true)
				b.SetReady(true)
				s.within(5*second, "the host may start", func() bool { return a.Start() == nil })
				s.agree(a, b)
				s.Equal("<nil> A:<nil> B:<nil> :<nil>", b.state().Setup)
				s.Empty(b.state().Notes)
			})
		})
	}
}

func TestTheHostDiesHalfwayThroughARosterChange(t *testing.T) {
	for after := time.Duration(0); after <= 200*ms; after += 20 * ms {
		t.Run(after.String(), func(t *testing.T) {
			bothModes(t, 1, netsim.Broadband, config{Seats: 5}, func(s *scene) {
				p := s.start(5)
				p[4].Quit()
				s.Run(after)
				// Its last words reach only some.
				s.Cut(p[0].node, p[1].node)
				s.Run(10 * ms)
				p[0].Crash()
				s.Run(3 * second)
				s.agree(p[1:4]...)
				s.True(p[1].Status().Host)
				s.Equal([]string{"left"}, p[2].state().story(4))
				s.Equal([]string{"absent"}, p[2].state().story(0))
			})
		})
	}
}

func TestAPeerThatIsDeafOrMuteIsSuspended(t *testing.T) {
	for victim, role := range []string{"host", "guest"} {
		for _, trouble := range []string{"deaf", "mute"} {
			t.Run(trouble+" "+role, func(t *testing.T) {
				bothModes(t, 2, netsim.Broadband, config{}, func(s *scene) {
					peers := s.start(3)
					rest := slices.Delete(slices.Clone(peers), victim, victim+1)
					for _, p := range rest {
						if trouble == "deaf" {
							s.Cut(p.node, peers[victim].node)
						} else {
							s.Cut(peers[victim].node, p.node)
						}
					}
					s.Run(2 * second)
					s.smoothly(func() { s.Run(5 * second) }, rest...)
					s.agree(rest...)
					s.Equal([]string{"absent"}, rest[0].state().story(victim))

					s.Heal()
					s.Run(3 * second)
					s.agree(peers...)
					s.Equal([]string{"absent", "back"}, rest[0].state().story(victim))
				})
			})
		}
	}
}

// B takes over from a silent A, who wakes with a kick of its own to propose and cannot reach B.
func TestTwoHostsReachOneDecision(t *testing.T) {
	for silence := 400 * ms; silence <= 700*ms; silence += 25 * ms {
		t.Run(silence.String(), func(t *testing.T) {
			bothModes(t, 1, netsim.Broadband, config{}, func(s *scene) {
				p := s.start(5)
				s.Cut(p[0].node, p[1].node)
				s.Cut(p[1].node, p[0].node)
				p[0].Freeze()
				s.Run(silence)
				s.NoError(p[0].Kick(4))
				p[0].Resume()
				s.Run(5 * second)
				s.agree(p[:4]...)
				hosts := slices.DeleteFunc(slices.Clone(p[:4]), func(p *peer) bool { return !p.Status().Host })
				s.Len(hosts, 1)
				s.LessOrEqual(len(p[2].state().story(4)), 1)
				s.Equal(p[2].Status().Epoch, p[3].Status().Epoch)
			})
		})
	}
}

func TestALaptopSleepsAndComesBackToItsSeat(t *testing.T) {
	for _, players := range []int{2, 3} {
		for _, clockStops := range []bool{false, true} {
			t.Run(fmt.Sprint(players, " players, clock stops ", clockStops), func(t *testing.T) {
				bothModes(t, 2, netsim.WiFi, config{}, func(s *scene) {
					peers := s.start(players)
					laptop := peers[1]
					laptop.Freeze()
					s.Partition(laptop.node)
					s.Run(20 * second)
					if clockStops {
						laptop.Clock.Offset -= 19 * second
					}
					s.Heal()
					laptop.Resume()
					s.Run(5 * second)
					s.agree(peers...)
					s.True(laptop.playing())
					s.Equal(1, laptop.seat())
					s.Equal([]string{"absent", "back"}, peers[0].state().story(1))
				})
			})
		}
	}
}

func TestTwoOfFourQuitAtOnce(t *testing.T) {
	for _, quitters := range [][2]int{{0, 1}, {0, 3}, {2, 3}} {
		seeds(t, 3, netsim.WiFi, config{}, func(s *scene) {
			peers := s.start(4)
			x, y := peers[quitters[0]], peers[quitters[1]]
			rest := slices.DeleteFunc(peers, func(p *peer) bool { return p == x || p == y })
			s.smoothly(func() {
				x.Quit()
				y.Quit()
				s.await(2100*ms, "both have closed", (*peer).Gone, x, y)
				s.Run(2 * second)
				s.agree(rest...)
			}, rest...)
			for _, seat := range quitters {
				s.Equal([]string{"left"}, rest[0].state().story(seat))
			}
		})
	}
}

func TestTheWinnerClosesOnTheWinningFrame(t *testing.T) {
	for _, players := range []int{2, 3} {
		for _, sign := range []string{"the frame shown", "the Ended event"} {
			t.Run(fmt.Sprint(players, " players, on ", sign), func(t *testing.T) {
				bothModes(t, 3, netsim.Awful, config{}, func(s *scene) {
					s.initial.Finish = true
					peers := s.start(players)
					winner := peers[0]
					winner.hold(win)
					s.within(5*second, "the win", func() bool {
						if sign == "the Ended event" {
							return len(heard[lockstep.Ended](winner)) > 0
						}
						last := winner.spy.runs[winner.Frame()-1].inputs
						return last[0].Keys == win
					})
					winner.Quit()
					s.await(5*second, "the game is over", in(lockstep.Over), peers[1:]...)
					s.Run(3 * second)
					for _, p := range peers[1:] {
						s.Equal([]lockstep.Ended{{Result: 0}}, heard[lockstep.Ended](p))
					}
				})
			})
		}
	}
}

func TestAPeerThatNeverAnswersIsNamed(t *testing.T) {
	seeds(t, 1, netsim.LAN, config{Players: 2}, func(s *scene) {
		s.add().Freeze()
		b := s.add()
		s.fails(b, time.Minute, lockstep.ErrNoAnswer)
		s.Regexp(`\b1\b`, b.Err.Error())
	})
}

func TestAPlayerHidesTheTab(t *testing.T) {
	for _, hidden := range []time.Duration{3 * second, 3 * time.Minute} {
		bothModes(t, 1, netsim.Broadband, config{}, func(s *scene) {
			a, b := s.start2()
			a.hold(left)
			s.Run(10 * second)
			steps, from := a.Steps(), b.Frame()
			a.Hide()
			s.Run(hidden)
			s.InEpsilon(float64(hidden/frame), b.Frame()-from, 0.02, "the other plays on")
			s.Equal(steps, a.Steps(), "a hidden game is not called")
			s.Equal(pad{}, b.spy.runs[b.Frame()-1].inputs[0])

			a.Resume()
			s.Run(2 * second)
			s.InDelta(b.Frame(), a.Frame(), 3)
			s.agree(a, b)
			s.Equal([]string{"absent", "back"}, b.state().story(0))
			s.Equal(pad{Keys: left}, b.spy.runs[b.Frame()-1].inputs[0])
		})
	}
}

func TestTenPlayersAllSendABurst(t *testing.T) {
	seeds(t, 1, netsim.Broadband, config{}, func(s *scene) {
		peers := s.start(10)
		s.smoothly(func() {
			for _, p := range peers {
				p.hand = s.everyFrame(p)
				for range 100 {
					s.NoError(p.Send(0, chat{"everybody to the north gate, and bring the catapults"}))
				}
			}
			s.Run(2 * second)
			s.agree(peers...)
		}, peers...)
		s.Len(peers[0].state().Notes, 1000)
	})
}

func TestASilentPlayerCostsTheOthersNothingAndReturns(t *testing.T) {
	for victim, role := range []string{"host", "guest"} {
		t.Run(role, func(t *testing.T) {
			seeds(t, 10, netsim.WiFi, config{}, func(s *scene) {
				s.initial.Bulk = s.noise(64 << 10)
				peers := s.start(3)
				silent, rest := peers[victim], slices.Delete(slices.Clone(peers), victim, victim+1)
				stalls := rest[0].Stats().Stalls + rest[1].Stats().Stalls
				s.smoothly(func() {
					s.Partition(silent.node)
					s.Run(5 * second)
					s.Equal([]lockstep.Suspended{{Seat: victim}}, heard[lockstep.Suspended](rest[0]))
					s.Equal(lockstep.Waiting, silent.Phase())
					s.Heal()
					s.within(2*second, "the player is back", func() bool { return silent.playing() && len(heard[lockstep.Reset](silent)) > 0 })
					s.agree(peers...)
				}, rest...)
				s.Equal(stalls, rest[0].Stats().Stalls+rest[1].Stats().Stalls)
				s.Equal(victim, silent.seat())
				s.Equal([]lockstep.Returned{{Seat: victim}}, heard[lockstep.Returned](rest[0]))
			})
		})
	}
}

func TestTwoPlayersWaitAndResumeWithNothingLost(t *testing.T) {
	bothModes(t, 5, netsim.Broadband, config{}, func(s *scene) {
		a, b := s.start2()
		s.Partition(b.node)
		s.NoError(b.Send(0, chat{"are you there?"}))
		s.Run(5 * second)
		for _, p := range []*peer{a, b} {
			status := p.Status()
			s.Equal(lockstep.Waiting, status.Phase)
			s.Equal([]bool{p == b, p == a}, []bool{status.Seats[0].Awaited, status.Seats[1].Awaited})
		}
		healed := s.Now()
		s.Heal()
		s.await(250*ms, "play resumes", func(p *peer) bool { return p.movedAt > healed }, a, b)
		s.agreeWithOffline(a, b)
		s.Equal([]string{"are you there?"}, a.state().story(1))
		s.Empty(heard[lockstep.Reset](a))
		s.Empty(heard[lockstep.Reset](b))
	})
}

func TestEachSideOfALongSplitGoesOnAlone(t *testing.T) {
	bothModes(t, 2, netsim.WiFi, config{}, func(s *scene) {
		s.initial.Finish = true
		a, b := s.start2()
		match := a.Status().Match
		s.Partition(b.node)
		s.Run(14 * second)
		s.Equal(match, a.Status().Match)
		s.await(20*second, "both play", func(p *peer) bool { return p.Status().Match != match && p.playing() }, a, b)
		s.NotEqual(a.Status().Match, b.Status().Match)
		b.hold(win)
		s.await(2*second, "the end", in(lockstep.Over), b)
		s.Equal([]lockstep.Ended{{Result: 1, Contested: true}}, heard[lockstep.Ended](b))
	})
}

func TestCommandsLostToACutAreReported(t *testing.T) {
	bothModes(t, 2, netsim.WiFi, config{}, func(s *scene) {
		a, b, c := s.start3()
		s.NoError(c.Send(0, chat{"heard"}))
		s.Run(second)
		s.Partition(c.node)
		s.NoError(c.Send(0, chat{"unheard"}))
		s.Run(3 * second)
		s.Heal()
		s.Run(3 * second)
		s.agree(a, b, c)
		if lost := heard[lockstep.CommandLost](c); len(lost) > 0 || !s.config.Classic {
			s.Equal([]lockstep.CommandLost{{Message: chat{"unheard"}}}, lost)
			s.Equal([]string{"heard", "absent", "back"}, a.state().story(2))
		} else {
			// A stalled peer had no frame to put it on, and still holds it.
			s.ElementsMatch([]string{"heard", "absent", "back", "unheard"}, a.state().story(2))
		}
	})
}

func TestARestartedProcessReturnsWithItsSecret(t *testing.T) {
	for _, players := range []int{2, 3} {
		for victim, role := range []string{"host", "guest"} {
			t.Run(fmt.Sprint(role, " of ", players), func(t *testing.T) {
				bothModes(t, 2, netsim.WiFi, config{Closed: true}, func(s *scene) {
					peers := s.start(players)
					secret := peers[victim].Config.Secret
					peers[victim].Crash()
					s.Run(200 * ms)
					peers[victim] = s.add(func(cfg *config) { cfg.Secret = secret })
					s.await(4*second, "the player is back", (*peer).playing, peers[victim])
					s.Equal(victim, peers[victim].seat())
					s.agree(peers...)
					s.Equal([]string{"absent", "back"}, peers[1-victim].state().story(victim))
				})
			})
		}
	}
}

func TestAKeptSeatIsForItsHolderUntilItLapses(t *testing.T) {
	bothModes(t, 1, netsim.WiFi, config{KeepSeat: 20 * second}, func(s *scene) {
		a, b, c := s.start3()
		c.Crash()
		s.Run(2 * second)
		s.fails(s.add(), 5*second, lockstep.ErrFull)
		s.Run(12 * second)
		e := s.add()
		s.Run(2 * second)
		s.Equal(lockstep.Syncing, e.Phase(), "a newcomer waits for a seat that is about to lapse")
		s.await(6*second, "it has the seat", (*peer).playing, e)
		s.agree(a, b, e)
		s.Equal([]string{"absent", "left", "joined as E"}, a.state().story(2))
	})
}

func TestAKickLandsOnOneFrameAndBans(t *testing.T) {
	for _, players := range []int{2, 3} {
		bothModes(t, 2, netsim.WiFi, config{}, func(s *scene) {
			peers := s.start(players)
			host, pest := peers[0], peers[players-1]
			s.ErrorIs(pest.Kick(0), lockstep.ErrNotHost)
			s.Error(host.Kick(7), "no such seat")
			s.NoError(host.Kick(players - 1))
			s.fails(pest, 2*second, lockstep.ErrKicked)
			s.agree(peers[:players-1]...)
			s.Equal([]string{"kicked"}, host.state().story(players-1))

			pest.Quit()
			s.fails(s.add(func(cfg *config) { cfg.Secret = pest.Config.Secret }), 5*second, lockstep.ErrKicked)
		})
	}
}
