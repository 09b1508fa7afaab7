package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/stretchr/testify/require"
)

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it plays a large match")
	}
}

func isMember(p *peer) bool { return p.Status().Epoch > 0 || p.Status().Host }

func filter(peers []*peer, keep func(*peer) bool) []*peer {
	return slices.DeleteFunc(slices.Clone(peers), func(p *peer) bool { return !keep(p) })
}

// crowd has so many players come at once, and lets the match settle.
func (s *scene) crowd(players int) []*peer {
	s.config.Players = players
	if s.config.Dedicated {
		s.serve()
	}
	first := len(s.peers)
	for range players {
		s.add()
	}
	crowd := slices.Clone(s.peers[first:])
	s.reach(600, crowd...)
	return crowd
}

func TestGuestsPressesArriveOnceAndInOrder(t *testing.T) {
	for _, classic := range []bool{false, true} {
		for name, link := range map[string]netsim.Conditions{"wifi": netsim.WiFi, "awful": netsim.Awful} {
			if testing.Short() && (classic || name != "wifi") {
				continue
			}
			t.Run(fmt.Sprint(name, " classic=", classic), func(t *testing.T) {
				withGuests(t, 1, link, config{Classic: classic}, func(s *scene) {
					players := s.start(5)
					var said []string
					for i := range 20 {
						said = append(said, strings.Repeat(fmt.Sprint(i), 1+i*i))
						s.NoError(players[4].Send(0, chat{said[i]}))
					}
					s.Run(8 * second)
					s.agreeWithOffline(players...)
					s.Equal(said, players[0].state().story(4))
				})
			})
		}
	}
}

func TestAMatchPicksItsMembersAndSpreadsItsGuests(t *testing.T) {
	skipIfShort(t)
	seeds(t, 2, netsim.Broadband, config{Seats: 48}, func(s *scene) {
		crowd := s.crowd(48)
		s.Run(5 * second)
		members := filter(crowd, isMember)
		s.Len(members, 4)
		for _, m := range members {
			s.InDelta(11, len(filter(crowd, func(p *peer) bool { return p.Status().Feeder == m.Config.Self })), 6)
		}
		// Nobody but its gateway hears from a guest.
		s.Filter = func(from, to *node, _ []byte) bool {
			feeder := from.Status().Feeder
			s.True(feeder == 0 || feeder == to.Config.Self)
			return true
		}
		s.Run(second)
		s.Filter = nil
		s.agreeWithOffline(crowd...)
		s.Empty(crowd[0].state().Notes, "nobody was absent while the guests moved")
	})
}

func TestGuestsOutliveAnyMember(t *testing.T) {
	skipIfShort(t)
	seeds(t, 6, netsim.Broadband, config{Seats: 20}, func(s *scene) {
		crowd := s.crowd(20)
		for _, victim := range []func() *peer{func() *peer { return crowd[0] }, func() *peer { return filter(crowd, isMember)[1] }} {
			dead := victim()
			orphans := filter(crowd, func(p *peer) bool { return p.Status().Feeder == dead.Config.Self })
			s.NotEmpty(orphans)
			crowd = filter(crowd, func(p *peer) bool { return p != dead })
			dead.Freeze()
			diedOn, word := dead.Frame(), fmt.Sprint("after ", dead.Config.Self)
			for _, p := range orphans {
				s.NoError(p.Send(0, chat{word}))
			}
			s.await(2*second, "its guests play again", func(p *peer) bool {
				return p.playing() && p.Status().Confirmed > diedOn && slices.Contains(p.state().story(p.seat()), word)
			}, orphans...)
			s.Run(5 * second)
			s.Contains([]int{3, 4}, len(filter(crowd, isMember)), "two may promote at once")
			s.agree(crowd...)
			for _, p := range orphans {
				s.Equal(1, strings.Count(strings.Join(crowd[0].state().story(p.seat()), "|")+"|", word+"|"))
				s.Empty(heard[lockstep.CommandLost](p))
			}
		}
	})
}

func TestGuestsOutliveAllTheMembers(t *testing.T) {
	skipIfShort(t)
	for name, c := range map[string]struct {
		befall func(*peer)
		within time.Duration
	}{"killed": {(*peer).Crash, 6 * second}, "asleep": {(*peer).Freeze, 18 * second}} {
		t.Run(name, func(t *testing.T) {
			seeds(t, 2, netsim.Broadband, config{Seats: 40}, func(s *scene) {
				crowd := s.crowd(40)
				// As if they shared a process with the peers that came first.
				gone := filter(crowd, func(p *peer) bool { return isMember(p) || p.Config.Self <= 10 })
				rest := filter(crowd, func(p *peer) bool { return !slices.Contains(gone, p) })
				for _, p := range gone {
					c.befall(p)
				}
				goneOn := rest[0].Frame()
				s.await(c.within, "the guests play on", func(p *peer) bool { return p.playing() && p.Status().Confirmed > goneOn+30 }, rest...)
				s.Run(10 * second)
				s.agree(rest...)
				s.True(rest[0].Status().Contested)

				reached := rest[0].Frame()
				woken := filter(gone, func(p *peer) bool { return !p.Gone() })
				for _, p := range woken {
					p.Resume()
				}
				s.Run(5 * second)
				s.Greater(rest[0].Frame(), reached+240, "those who played on are not rewound")
				s.await(5*second, "the sleepers are back", (*peer).playing, woken...)
				s.agree(append(rest, woken...)...)
			})
		})
	}
}

func TestAHiddenOrCongestedMemberMakesWay(t *testing.T) {
	skipIfShort(t)
	for name, strain := range map[string]func(*peer){
		"hidden":    (*peer).Hide,
		"congested": func(p *peer) { p.Uplink = netsim.Bottleneck{Rate: 200_000, Queue: 400 * ms} },
	} {
		t.Run(name, func(t *testing.T) {
			seeds(t, 3, netsim.Broadband, config{Seats: 30}, func(s *scene) {
				crowd := s.crowd(30)
				strained := filter(crowd, isMember)[1]
				strain(strained)
				s.Run(30 * second)
				s.False(isMember(strained))
				s.Len(filter(crowd, isMember), 3)
				strained.Resume()
				s.await(3*second, "all play", (*peer).playing, crowd...)
				s.Run(second)
				s.smoothly(func() { s.Run(5 * second) }, crowd...)
				s.agree(crowd...)
			})
		})
	}
}

func TestOneGuestsTroubleCostsTheOthersNothing(t *testing.T) {
	skipIfShort(t)
	link := func(c netsim.Conditions) func(*scene, *peer) {
		return func(s *scene, p *peer) {
			for _, other := range s.peers[:len(s.peers)-1] {
				s.SetLink(other.node, p.node, c)
			}
		}
	}
	for name, trouble := range map[string]func(*scene, *peer){
		"slow":   link(netsim.Conditions{Base: 750 * ms}),
		"lossy":  link(netsim.Conditions{Base: 25 * ms, Loss: 0.7}),
		"hidden": func(_ *scene, p *peer) { p.Hide() },
		"asleep": func(_ *scene, p *peer) { p.Freeze() },
		"flood": func(_ *scene, p *peer) {
			p.hand = func(held pad) pad {
				_ = p.Send(0, chat{strings.Repeat("x", 900)}) // It is soon busy.
				return held
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			withGuests(t, 2, netsim.Broadband, config{Classic: name == "slow"}, func(s *scene) {
				players := s.start(6)
				s.Run(5 * second)
				troubled := players[5]
				trouble(s, troubled)
				s.pausing(4*frame, func() { s.Run(20 * second) }, players[:5]...)
				link(netsim.Broadband)(s, troubled)
				troubled.hand = nil
				troubled.Resume()
				s.await(10*second, "it plays again", (*peer).playing, troubled)
				s.agree(players...)
			})
		})
	}
}

func TestAGuestIsTheOneThatHeals(t *testing.T) {
	seeds(t, 1, netsim.Broadband, config{Dedicated: true}, func(s *scene) {
		s.desyncs = true
		players := s.start(3)
		at := s.server.Frame() + 60
		for _, p := range players {
			p.spy.spoil = func(w *world, frame int) {
				if frame == at && len(heard[lockstep.Desync](p)) == 0 {
					w.Gold = 1000
				}
			}
		}
		s.Run(4 * second)
		s.agree(append(players, s.server)...)
		s.Empty(heard[lockstep.Desync](s.server))
		for _, p := range players {
			s.Zero(p.state().Gold)
			s.Len(heard[lockstep.Desync](p), 1)
			s.Equal("Gold", heard[lockstep.Desync](p)[0].Field)
		}
	})
}

func TestADedicatedHostOutlastsItsGuests(t *testing.T) {
	seeds(t, 1, netsim.Broadband, config{Dedicated: true, Seats: 4}, func(s *scene) {
		a, b := s.start2()
		// One that unplugs is merely absent, and plays no match of its own.
		s.Partition(b.node)
		confirmed := b.Status().Confirmed
		s.Run(25 * second)
		s.Less(b.Status().Confirmed, confirmed+10)
		s.Heal()
		s.await(3*second, "it is back", (*peer).playing, b)
		s.agree(a, b, s.server)

		s.NoError(a.Send(0, chat{"bye"}))
		a.Quit()
		b.Quit()
		s.Run(5 * second)
		s.Equal([]string{"bye", "left"}, s.server.state().story(0))
		steps, ticks := s.server.Steps(), s.server.spy.tick
		s.Run(time.Minute)
		s.Equal(steps, s.server.Steps(), "an empty room stands still")
		s.LessOrEqual(s.server.spy.tick-ticks, 241)

		c := s.seat()
		s.agree(c, s.server)
		s.server.Crash()
		s.fails(c, 8*second, lockstep.ErrHostGone)
	})
}

func TestADedicatedHostHoldsSpectatorsBack(t *testing.T) {
	skipIfShort(t)
	seeds(t, 2, netsim.Broadband, config{Closed: true, Seats: 3, Players: 2}, func(s *scene) {
		host := s.serve(func(cfg *config) { cfg.SpectatorDelay = 10 * second })
		s.start2()
		early := s.add(spectator)
		s.Run(30 * second)
		late := s.add(spectator)
		s.AfterUpdate = func(n *node, _ []lockstep.Event) {
			s.True(!n.Config.Spectate || n.Frame() <= max(0, host.Frame()-600))
		}
		s.Run(5 * second)
		s.InDelta(host.Frame()-600, early.Frame(), 60)
		s.InDelta(host.Frame()-600, late.Frame(), 60)

		// Asking to play is no way round it.
		peeker := s.add()
		s.fails(peeker, 3*second, lockstep.ErrClosed)
		s.Zero(peeker.Frame())
	})
}

func TestOnlyAPlayerOrADedicatedHostMakesAMatch(t *testing.T) {
	for _, cfg := range []config{
		{Create: true, Spectate: true}, {Dedicated: true}, {Create: true, Dedicated: true, Local: make([]lockstep.Player, 1)},
	} {
		_, err := lockstep.New[tally, int8](&tally{}, cfg)
		require.ErrorContains(t, err, "Dedicated")
	}
}
