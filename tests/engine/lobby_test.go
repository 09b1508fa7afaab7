package engine_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/lockstep/replay"
)

// gather seats so many players in a lobby.
func (s *scene) gather(players int) (seated []*peer) {
	if s.config.Dedicated {
		s.serve()
	}
	for range players {
		seated = append(seated, s.seat())
	}
	s.Run(second)
	return seated
}

// begin starts the next round of a match with a lobby.
func (s *scene) begin(players ...*peer) {
	s.t.Helper()
	round := s.host().Status().Round
	for _, p := range players {
		p.SetReady(true)
	}
	s.within(5*second, "the host may start", func() bool { return s.host().Start() == nil })
	s.await(10*second, "the round starts", func(p *peer) bool { return p.Status().Round > round && p.Status().Confirmed > 0 }, players...)
}

func names(p *peer) string {
	var text string
	for _, seat := range p.Status().Seats[:5] {
		text += seat.Name + ","
	}
	return text
}

func TestTheHostChangesTheSettings(t *testing.T) {
	everyShape(t, 3, netsim.WiFi, config{Lobby: true, Seats: 5, Settings: rules{"desert"}}, func(s *scene) {
		players := s.gather(4)
		host, last := s.host(), players[3]
		s.ErrorIs(last.SetSettings(rules{"mine"}), lockstep.ErrNotHost)
		s.ErrorIs(host.SetSettings(rules{strings.Repeat("x", 64<<10)}), lockstep.ErrTooLarge)
		s.Error(host.SetSettings(struct{}{}))

		players[1].SetReady(true)
		s.Run(second)
		s.NoError(host.SetSettings(rules{"ice"}))
		s.Run(20 * ms)
		last.SetReady(true) // for the desert, which is all that it has seen
		s.Run(second)
		for _, p := range players {
			s.Equal(rules{"ice"}, p.Status().Settings)
			s.False(slices.ContainsFunc(p.Status().Seats, func(seat lockstep.SeatStatus) bool { return seat.Ready }))
		}

		// A large one travels in parts, and the start waits behind it.
		large := rules{strings.Repeat("y", 20_000)}
		s.await(20*second, "all have it, however often it is set", func(p *peer) bool {
			return host.SetSettings(large) == nil && p.Status().Settings == large
		}, players...)
		for _, name := range []string{"jungle", "moon", "jungle"} {
			s.NoError(host.SetSettings(rules{name}))
			s.Run(2 * frame)
		}
		s.Run(second)
		s.begin(players...)
		s.ErrorIs(host.SetSettings(rules{"late"}), lockstep.ErrInRound)
		late := s.seat()
		s.agree(append(players, late)...)
		s.Equal(rules{"jungle"}, late.Status().Settings)
		s.True(strings.HasPrefix(late.state().Setup, "{jungle}"), late.state().Setup)
	})
}

func TestWithdrawnReadinessStaysWithdrawn(t *testing.T) {
	everyShape(t, 1, netsim.Broadband, config{Lobby: true, Seats: 5}, func(s *scene) {
		players := s.gather(3)
		eager := s.add()
		eager.SetReady(true)
		for _, p := range players {
			p.SetReady(true)
		}
		s.Run(2 * second)
		s.True(s.host().Status().Seats[3].Ready)
		s.NoError(s.host().SetSettings(rules{"new"}))
		s.ErrorIs(s.host().Start(), lockstep.ErrNotReady)
		s.Run(second)
		s.NoError(eager.addPlayer("friend"))
		s.Run(2 * second)
		s.False(s.host().Status().Seats[3].Ready)
	})
}

func TestPlayersChooseNamesAndSeats(t *testing.T) {
	everyShape(t, 3, netsim.WiFi, config{Lobby: true, Seats: 5}, func(s *scene) {
		players := s.gather(4)
		a, b, c, d := players[0], players[1], players[2], players[3]
		s.Error(a.SetSeat(0, 99))
		s.Error(a.SetSeat(1, 0))
		s.ErrorIs(a.SetPlayer(0, lockstep.Player{Name: strings.Repeat("n", 129)}), lockstep.ErrTooLarge)

		s.NoError(a.SetSeat(0, 4))
		s.NoError(d.SetSeat(0, 1))
		s.NoError(c.SetPlayer(0, lockstep.Player{Name: "Cy", Details: costume{7}}))
		s.Run(second)
		s.Equal(",B,Cy,D,A,", names(b))
		s.Equal(1, b.Status().Seats[3].Wants)
		s.NoError(b.SetSeat(0, 3))
		s.Run(second)
		s.Equal(",D,Cy,B,A,", names(c))
		s.Equal([]int{4, 3, 2, 1}, []int{a.seat(), b.seat(), c.seat(), d.seat()})
		s.Equal(d.Config.Self, a.Status().Seats[1].Holder)

		// The round starts with the last choice, however close behind it the readiness comes.
		s.NoError(d.SetPlayer(0, lockstep.Player{Name: "Di"}))
		s.begin(players...)
		s.Contains(a.state().Setup, " :<nil> Di:<nil> Cy:{7} B:<nil> A:<nil>")
		s.ErrorIs(a.SetSeat(0, 0), lockstep.ErrInRound)
		s.ErrorIs(a.SetPlayer(0, lockstep.Player{}), lockstep.ErrInRound)
		s.NoError(d.Send(0, chat{"hello"}))
		s.agreeWithOffline(players...)
		s.Equal([]string{"hello"}, b.state().story(1))

		late := s.seat()
		s.Equal(0, late.seat())
		s.NoError(s.host().Kick(3))
		s.fails(b, 3*second, lockstep.ErrKicked)
		s.agree(a, c, d, late)
		s.Equal([]string{"kicked"}, late.state().story(3))
	})
}

func TestChoicesBetweenRoundsReachSpectatorsAndReplays(t *testing.T) {
	everyShape(t, 2, netsim.Broadband, config{Lobby: true, Seats: 5, Settings: rules{"one"}}, func(s *scene) {
		players := s.gather(3)
		var file bytes.Buffer
		recorded := s.seat(func(cfg *config) { cfg.Recorder = replay.NewRecorder(&file) })
		players = append(players, recorded)
		s.ErrorIs(s.host().End(nil), lockstep.ErrNotReady)
		s.begin(players...)
		s.Run(second)
		s.ErrorIs(recorded.End("mine"), lockstep.ErrNotHost)
		s.NoError(s.host().End("time"))
		s.await(3*second, "the round ends", in(lockstep.Over), players...)
		s.Equal([]lockstep.Ended{{Result: "time"}}, heard[lockstep.Ended](recorded))

		s.NoError(s.host().SetSettings(rules{"two"}))
		s.NoError(recorded.SetSeat(0, 4))
		s.Run(second)
		watcher := s.add(spectator)
		s.await(3*second, "it watches", in(lockstep.Over), watcher)
		s.Equal(rules{"two"}, watcher.Status().Settings)
		s.begin(players...)
		s.agree(append(players, watcher)...)
		s.Equal("A,B,C,,D,", names(watcher))
		setup := recorded.state().Setup
		s.True(strings.HasPrefix(setup, "{two}"), setup)

		recorded.Quit()
		s.Run(2 * second)
		player, err := replay.Open[world, pad](file.Bytes(), &world{Spy: &spy{runs: map[int]run{}}}, s.config)
		s.NoError(err)
		s.NoError(player.Seek(player.Frames()))
		_, end, _ := player.View()
		s.Equal(setup, end.Setup)
	})
}

func TestTheDelayChangesWithoutLosingAPress(t *testing.T) {
	scenario := func(s *scene) {
		players := s.start(4)
		for _, frames := range []int{20, 0, 7, 1} {
			for _, p := range players {
				s.NoError(p.SetDelay(lockstep.FixedDelay(frames)))
				s.Equal(frames, p.Stats().Delay)
			}
			s.Run(2 * second)
		}
		s.Error(players[0].SetDelay(lockstep.FixedDelay(121)))
		s.Equal(1, players[0].Stats().Delay)
		for _, p := range players {
			s.NoError(p.SetDelay(lockstep.Delay{}))
		}
		s.agreeWithOffline(players...)
	}
	everyShape(t, 2, netsim.WiFi, config{}, scenario)
	t.Run("classic", func(t *testing.T) { everyShape(t, 1, netsim.WiFi, config{Classic: true}, scenario) })
}

func (p *peer) addPlayer(name string) error {
	err := p.AddPlayer(lockstep.Player{Name: name})
	if err == nil {
		p.Inputs = append(p.Inputs, pad{Keys: fire})
	}
	return err
}

func TestCouchPlayersComeAndGo(t *testing.T) {
	everyShape(t, 4, netsim.WiFi, config{Seats: 6}, func(s *scene) {
		players := s.start(4)
		a, d := players[0], players[3]
		s.Error(d.RemovePlayer(0))
		s.smoothly(func() {
			s.NoError(d.addPlayer("Dee"))
			s.ErrorIs(d.RemovePlayer(0), lockstep.ErrNotReady, "another may take the seat that Dee wants")
			s.NoError(d.Send(1, chat{"hi"}))
			s.within(3*second, "the second player sits", func() bool { return len(d.Status().Local) == 2 })
			s.NoError(a.addPlayer("Ay"))
			s.Run(2 * second)
		}, players...)
		s.Equal([]int{3, 4}, d.Status().Local)
		s.EqualValues(1, a.state().Board.Presses[4])
		if len(a.Status().Seats) == 6 {
			s.ErrorIs(d.addPlayer("no room"), lockstep.ErrFull)
		}

		// The first leaves, and the second takes its place among the inputs.
		s.NoError(d.Send(0, chat{"bye"}))
		s.NoError(d.RemovePlayer(0))
		d.Inputs, d.hand = []pad{{Keys: left}}, nil
		s.Run(2 * second)
		s.Equal([]int{4}, d.Status().Local)
		s.agree(players...)
		s.Equal([]string{"bye", "left"}, a.state().story(3))
		s.Equal([]string{"joined as Dee", "hi"}, a.state().story(4))
		s.Equal(left, a.spy.runs[a.Frame()-1].inputs[4].Keys)
		s.NotContains(a.state().story(0), "absent")

		late := s.seat()
		s.Equal(3, late.seat())
		s.agree(append(players, late)...)
	})
}
