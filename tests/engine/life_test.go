package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/wire"
	"github.com/stretchr/testify/require"
)

func couch(names ...string) func(*config) {
	return func(cfg *config) {
		cfg.Local = nil
		for _, name := range names {
			cfg.Local = append(cfg.Local, lockstep.Player{Name: name})
		}
	}
}

func TestAMatchOfLocalPlayersStartsAtOnce(t *testing.T) {
	bothModes(t, 1, netsim.LAN, config{}, func(s *scene) {
		a := s.add(couch("left", "right"))
		a.hand, a.Inputs = nil, []pad{{Keys: left}, {Keys: right}}
		s.Run(0)
		s.Equal(lockstep.Running, a.Phase())
		s.Run(second)
		s.InDelta(60, a.Frame(), 1)
		s.Equal(a.Inputs, a.spy.runs[1].inputs, "there is no delay to hide")
		s.Zero(a.PacketsSent)
	})
}

func TestCouchPlayersShareAPeer(t *testing.T) {
	bothModes(t, 2, netsim.WiFi, config{Players: 4}, func(s *scene) {
		a, b := s.seat(couch("one")), s.seat(couch("two", "three", "four"))
		s.Equal([]int{1, 2, 3}, b.Status().Local)
		s.reach(60, a, b)
		b.hand, b.Inputs = nil, []pad{{Keys: fire}, {Keys: left}, {Keys: right}}
		s.NoError(b.Send(2, chat{"from four"}))
		s.agree(a, b)
		s.Equal(b.Inputs, a.spy.runs[a.Frame()-1].inputs[1:])
		s.Equal([]string{"from four"}, a.state().story(3))
	})
}

func TestASecondMatchInTheProcessStartsClean(t *testing.T) {
	var sums []uint64
	for range 2 {
		seeds(t, 1, netsim.WiFi, config{}, func(s *scene) {
			a, b := s.start2()
			s.NoError(a.Send(0, chat{"hello"}))
			s.agree(a, b)
			sums = append(sums, a.spy.runs[0].sum, b.state().Sum, uint64(a.BytesSent))
		})
	}
	require.Equal(t, sums[:3], sums[3:])
}

func TestAMatchIsMadeWhenNobodyCreatesOne(t *testing.T) {
	seeds(t, 5, netsim.Awful, config{Players: 3}, func(s *scene) {
		for range 3 {
			s.add(func(cfg *config) { cfg.Create = false })
		}
		s.agree(s.peers...)
	})
}

func TestTheCreatorsSettingsAndEachSeatsDetailsReachInit(t *testing.T) {
	seeds(t, 2, netsim.WiFi, config{}, func(s *scene) {
		wants := func(players int, place string, colour uint8) func(*config) {
			return func(cfg *config) {
				cfg.Players, cfg.Seats, cfg.Settings, cfg.Local[0].Details = players, players+1, rules{place}, costume{colour}
			}
		}
		a, b := s.seat(wants(2, "desert", 7)), s.seat(wants(5, "ice", 9))
		s.agree(a, b)
		c := s.seat(wants(1, "moon", 4))
		s.agree(a, b, c)
		for _, p := range s.peers {
			s.Equal("{desert} A:{7} B:{9} :<nil>", p.state().Setup)
			s.Equal(rules{"desert"}, p.Status().Settings)
			s.Equal(costume{4}, p.Status().Seats[2].Details)
		}
	})
}

func TestALobbyWaitsForAllToBeReadyAndTheHostToStart(t *testing.T) {
	bothModes(t, 2, netsim.WiFi, config{Players: 2, Seats: 4, Lobby: true}, func(s *scene) {
		a, b := s.seat(), s.seat()
		s.NoError(b.Send(0, chat{"hello"}))
		s.Run(2 * second)
		s.Equal([]lockstep.Command{{Seat: 1, Message: chat{"hello"}}}, heard[lockstep.Command](a))
		s.ErrorIs(a.Start(), lockstep.ErrNotReady)

		b.SetReady(true)
		s.Run(2 * second)
		s.True(a.Status().Seats[1].Ready)
		s.await(0, "nobody has started", in(lockstep.InLobby), a, b)
		s.Empty(a.spy.runs)
		s.ErrorIs(b.Start(), lockstep.ErrNotHost)

		s.NoError(a.Start())
		s.agree(a, b)
		s.Equal([]lockstep.Started{{Round: 1}}, heard[lockstep.Started](b))
	})
}

func TestAMatchEndsOnOneFrameAndARematchStartsAfresh(t *testing.T) {
	bothModes(t, 3, netsim.Awful, config{}, func(s *scene) {
		s.initial.Finish = true
		peers := s.start(3)
		first := peers[0].spy.runs[0].sum
		peers[2].hold(win)
		s.await(3*second, "the end", in(lockstep.Over), peers...)
		peers[2].hold(0)
		s.Run(second)
		for _, p := range peers {
			s.Equal([]lockstep.Ended{{Result: 2}}, heard[lockstep.Ended](p))
			s.Equal(2, p.Status().Result)
			s.Equal(peers[0].Frame(), p.Frame())
			s.Equal(peers[0].shown().Sum, p.shown().Sum)
		}

		peers[0].SetReady(true)
		peers[1].SetReady(true)
		s.Run(3 * second)
		s.await(0, "the rematch waits for all", in(lockstep.Over), peers...)
		peers[2].SetReady(true)
		s.await(3*second, "round 2", func(p *peer) bool { return p.Status().Round == 2 && p.Frame() < 30 && p.playing() }, peers...)
		s.Less(peers[0].shown().Board.NextShot, 6, "the state is fresh")
		s.await(3*second, "round 2 is confirmed", func(p *peer) bool { at, _ := p.Confirmed(); return at < 60 }, peers...)
		s.agree(peers...)
		s.NotEqual(first, peers[0].spy.runs[0].sum, "each round has its own seed")
	})
}

func TestAMispredictedEndIsNotReported(t *testing.T) {
	seeds(t, 2, netsim.LAN, config{Delay: lockstep.FixedDelay(0)}, func(s *scene) {
		s.initial.Finish = true
		a, b := s.start2()
		release := s.withhold(b, a)
		b.hold(win)
		s.Run(5 * frame)
		a.hold(win)
		s.Run(10 * frame)
		s.Empty(heard[lockstep.Ended](a))
		release()
		s.await(second, "the end", in(lockstep.Over), a, b)
		s.Equal([]lockstep.Ended{{Result: 1}}, heard[lockstep.Ended](a))
	})
}

func TestEachEventIsHeardOnceHoweverOftenItsFrameRuns(t *testing.T) {
	seeds(t, 3, netsim.Awful, config{}, func(s *scene) {
		a, b := s.start2()
		s.reach(1200, a, b)
		s.agreeWithOffline(a, b)
		var want []fired
		for seat, presses := range a.state().Board.Presses {
			for count := range int(presses) {
				want = append(want, fired{seat, count + 1})
			}
		}
		s.Greater(a.spy.reruns, 100)
		s.ElementsMatch(want, heard[fired](a))
		s.False(slices.ContainsFunc(a.Events, func(e lockstep.Event) bool { return e.Fate != lockstep.Heard }))
	})
}

// scored is emitted on frame 200 unless seat 1 is blocking.
type scored struct{}

type penalty struct{ Frames int }

func (p *penalty) Step(f *lockstep.Frame[pad]) {
	if p.Frames++; f.Number() == 200 && f.Inputs()[1].Keys == 0 {
		f.Emit(scored{})
	}
}

func TestAnEventIsConfirmedOrCancelled(t *testing.T) {
	for keys, verdict := range map[uint8]lockstep.Fate{0: lockstep.Confirmed, left: lockstep.Cancelled} {
		room := twoPeers[penalty](t, netsim.Far, config{Verdicts: true, Delay: lockstep.FixedDelay(0)})
		a, b := room.Peers[0], room.Peers[1]
		require.True(t, room.RunUntil(time.Minute, func() bool { return b.Frame() == 199 }))
		b.Inputs[0].Keys = keys
		room.Run(second)
		events := slices.DeleteFunc(a.Events, func(e lockstep.Event) bool { return e.Value != scored{} })
		require.Len(t, events, 2)
		heard := lockstep.Event{Frame: 200, Value: scored{}, Fate: lockstep.Heard, ID: events[0].ID}
		judged := heard
		judged.Fate = verdict
		require.Equal(t, []lockstep.Event{heard, judged}, events)
	}
}

func TestAMismatchedPeerIsRefusedAndToldWhy(t *testing.T) {
	for cause, differ := range map[string]func(*scene, *config){
		"game":     func(_ *scene, cfg *config) { cfg.Game = "chess" },
		"version":  func(_ *scene, cfg *config) { cfg.Version = "1.1" },
		"rate|30":  func(_ *scene, cfg *config) { cfg.FrameRate = 30 },
		"messages": func(_ *scene, cfg *config) { cfg.Messages = wire.NewRegistry(chat{}) },
		"state":    func(s *scene, _ *config) { s.initial.Gold = 1000 },
	} {
		t.Run(cause, func(t *testing.T) {
			seeds(t, 2, netsim.Awful, config{Seats: 3}, func(s *scene) {
				a, b := s.start2()
				differ(s, &s.config)
				c := s.add(func(cfg *config) { cfg.Game, cfg.Version = s.config.Game, s.config.Version })
				s.fails(c, 5*second, lockstep.ErrMismatch)
				s.Regexp("(?i)"+cause, c.Err.Error())
				s.agree(a, b)
				refusals := append(heard[lockstep.Refused](a), heard[lockstep.Refused](b)...)
				s.NotEmpty(refusals)
				s.LessOrEqual(len(refusals), 2, "once each")
				s.Equal(c.Config.Self, refusals[0].Peer)
				s.ErrorIs(refusals[0].Reason, lockstep.ErrMismatch)
			})
		})
	}
}

type (
	still[I any] struct{ Frames int }
	moving       struct{ Frames, Speed int }
	widePad      struct {
		Keys  uint8 `wire:"range=0..31"`
		Stick int8
	}
)

func (s *still[I]) Step(*lockstep.Frame[I]) { s.Frames++ }
func (m *moving) Step(*lockstep.Frame[pad]) { m.Frames++ }

// visit returns how an engine of other types fares at the door of a still[pad] match.
func visit[S, I any, G lockstep.Game[S, I]](t *testing.T, state G) error {
	host, err := lockstep.New(&still[pad]{}, config{Players: 2, Create: true, Self: 1, Logger: quiet})
	require.NoError(t, err)
	guest, err := lockstep.New[S, I](state, config{Players: 2, Self: 2, Logger: quiet})
	require.NoError(t, err)
	host.Connect(2)
	guest.Connect(1)
	for now := time.Duration(0); now < 2*second && err == nil; now += frame {
		_, err = guest.Update(now, *new(I))
		for _, d := range guest.Outgoing() {
			host.Receive(2, d.Data, now)
		}
		_, hostErr := host.Update(now, pad{})
		require.NoError(t, hostErr)
		for _, d := range host.Outgoing() {
			guest.Receive(1, d.Data, now)
		}
	}
	return err
}

func TestAPeerWithOtherTypesIsRefusedAndToldWhich(t *testing.T) {
	require.NoError(t, visit(t, &still[pad]{}))
	for cause, err := range map[string]error{"input": visit(t, &still[widePad]{}), "state": visit(t, &moving{})} {
		require.ErrorIs(t, err, lockstep.ErrMismatch)
		require.ErrorContains(t, err, cause)
	}
}

func TestABadInputFailsOnlyItsOwnTick(t *testing.T) {
	seeds(t, 1, netsim.LAN, config{}, func(s *scene) {
		a, b := s.start2()
		_, err := a.Update(a.Now(), pad{Keys: 16})
		s.ErrorContains(err, "Keys")
		_, err = a.Update(a.Now(), pad{}, pad{})
		s.Error(err, "two inputs for one seat")
		s.agreeWithOffline(a, b)
	})
}
