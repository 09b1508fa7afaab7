package engine_test

import (
	"bytes"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/wire"
	"github.com/stretchr/testify/require"
)

func secretOf(p *peer) func(*config) {
	return func(cfg *config) { cfg.Secret = p.Config.Secret }
}

// saveAndQuit returns the match as one peer saves it, and the frame saved.
func (s *scene) saveAndQuit(saver *peer) (file []byte, frame int) {
	file, err := saver.Save()
	s.NoError(err)
	info, err := lockstep.DescribeSave(file)
	s.NoError(err)
	s.InDelta(saver.Frame(), info.Frame, 120)
	for _, p := range s.peers {
		p.Quit()
	}
	s.Run(3 * second)
	return file, info.Frame
}

// resume makes the match again, with the secret of the peer that was its host.
func (s *scene) resume(file []byte, host *peer) *peer {
	change := func(cfg *config) { cfg.Resume, cfg.Secret, cfg.Create = file, host.Config.Secret, true }
	if s.server != nil {
		return s.serve(change)
	}
	return s.seat(change)
}

func TestAMatchIsSavedAndResumed(t *testing.T) {
	everyShape(t, 3, netsim.WiFi, config{Seats: 4, Closed: true, Settings: rules{"isles"}}, func(s *scene) {
		players := s.start(4)
		s.NoError(players[2].Send(0, chat{"before"}))
		s.Run(2 * second)
		host := s.host()
		file, frame := s.saveAndQuit(players[3])

		s.config.Settings = rules{"ignored"}
		again := s.resume(file, host)
		returned := []*peer{s.seat(secretOf(players[3])), s.seat(secretOf(players[1]))}
		s.Equal([]int{3, 1}, []int{returned[0].seat(), returned[1].seat()})
		s.fails(s.add(), 5*second, lockstep.ErrClosed)

		s.ErrorIs(returned[0].OpenSeat(2), lockstep.ErrNotHost)
		s.Error(again.OpenSeat(3))
		s.NoError(again.OpenSeat(2))
		s.Run(second)
		heir := s.seat(func(cfg *config) { cfg.Local[0].Name = "heir" })
		s.agree(append(returned, heir, again)...)
		s.Equal("heir", returned[0].Status().Seats[2].Name)
		s.Equal([]string{"before", "absent", "back"}, heir.state().story(2))
		s.Equal(rules{"isles"}, heir.Status().Settings)
		s.Equal(frame, slices.Min(slices.Collect(maps.Keys(again.spy.runs))), "it goes on from the frame saved")
		s.Equal(players[3].state().Setup, heir.state().Setup)
		s.fails(s.add(secretOf(players[2])), 5*second, lockstep.ErrClosed)
	})
}

func TestAPlayerWhoQuitsJustBeforeASaveKeepsTheSeatThatItShows(t *testing.T) {
	shown := 0
	everyShape(t, 6, netsim.Broadband, config{Seats: 3, Closed: true}, func(s *scene) {
		players := s.start(3)
		s.Run(time.Duration(s.rng.IntN(1000)) * ms)
		host := s.host()
		players[2].Quit()
		s.within(5*second, "the host hears of it", func() bool { return len(heard[lockstep.Left](host)) > 0 })
		file, _ := s.saveAndQuit(host)
		info, err := lockstep.DescribeSave(file)
		s.NoError(err)

		s.resume(file, host)
		s.fails(s.add(), 5*second, lockstep.ErrClosed)
		if slices.Contains(info.Names, "C") {
			shown++
			s.Equal(2, s.seat(secretOf(players[2])).seat())
		}
	})
	require.Positive(t, shown, "no save was of a frame before the leave")
}

func TestAResumedMatchDoesNotWaitForAPlayerKickedJustBeforeTheSave(t *testing.T) {
	everyShape(t, 6, netsim.Broadband, config{Seats: 4, WaitForAll: true}, func(s *scene) {
		players := s.start(3)
		s.Run(time.Duration(s.rng.IntN(1000)) * ms)
		host := s.host()
		s.NoError(host.Kick(2))
		s.within(5*second, "the host hears of it", func() bool { return len(heard[lockstep.Left](host)) > 0 })
		file, frame := s.saveAndQuit(host)

		s.resume(file, host)
		if s.server != nil {
			s.add(secretOf(players[0]))
		}
		back := s.add(secretOf(players[1]))
		s.within(8*second, "play goes on", func() bool { return back.Frame() > frame+180 })
		s.Equal(lockstep.Empty, back.Status().Seats[2].Presence)
		s.fails(s.add(secretOf(players[2])), 5*second, lockstep.ErrKicked)
	})
}

func TestASpectatorsSaveKeepsTheSeatsAndTheMatchClosed(t *testing.T) {
	everyShape(t, 2, netsim.Broadband, config{Seats: 4, Closed: true}, func(s *scene) {
		players := s.start(3)
		watcher := s.add(spectator)
		s.Run(3 * second)
		s.True(watcher.Status().Closed)
		file, _ := s.saveAndQuit(watcher)

		s.resume(file, players[1])
		s.fails(s.add(), 5*second, lockstep.ErrClosed)
		s.Equal(2, s.seat(secretOf(players[2])).seat())
		s.Equal(0, s.seat(secretOf(players[0])).seat())
	})
}

// addAs adds a player with a new secret, whose identity the room has verified.
func (s *scene) addAs(identity string) *peer {
	p := s.add()
	for _, other := range s.peers {
		other.SetIdentity(p.Config.Self, identity)
	}
	return p
}

func TestAnIdentityGetsItsSeatBack(t *testing.T) {
	everyShape(t, 2, netsim.Broadband, config{Seats: 5}, func(s *scene) {
		players := s.start(3)
		s.await(5*second, "it plays", (*peer).playing, s.addAs("account 7"))
		s.Run(2 * second)
		host := s.host()
		file, _ := s.saveAndQuit(players[1])

		again := s.resume(file, host)
		back := s.addAs("account 7")
		s.await(5*second, "it plays", (*peer).playing, back)
		s.Equal(3, back.seat())
		s.Equal(4, s.seat().seat())
		s.agree(again, back)
	})
}

func TestAKickBarsTheIdentityOfASeatThatIsKeptAfterAResume(t *testing.T) {
	everyShape(t, 1, netsim.Broadband, config{Seats: 5}, func(s *scene) {
		s.start(3)
		s.await(5*second, "it plays", (*peer).playing, s.addAs("account 7"))
		s.Run(2 * second)
		host := s.host()
		file, _ := s.saveAndQuit(host)

		again := s.resume(file, host)
		s.Run(second)
		s.NoError(again.Kick(3))
		s.Run(2 * second)
		s.fails(s.addAs("account 7"), 5*second, lockstep.ErrKicked)
		s.Equal(3, s.seat().seat())
	})
}

func TestAKickSparesTheIdentityOfAPlayerWhoStays(t *testing.T) {
	everyShape(t, 1, netsim.Broadband, config{Seats: 5}, func(s *scene) {
		s.start(3)
		stays := s.addAs("account 7")
		s.await(5*second, "it plays", (*peer).playing, stays)
		kicked := s.addAs("account 7")
		s.await(10*second, "it plays", (*peer).playing, kicked)
		s.Run(second)
		s.NoError(s.host().Kick(kicked.seat()))
		s.fails(kicked, 5*second, lockstep.ErrKicked)

		stays.Crash()
		back := s.addAs("account 7")
		s.await(10*second, "it plays", (*peer).playing, back)
		s.Equal(3, back.seat())
	})
}

func TestASavedLobbyKeepsItsSeatsAndCouchPlayersKeepTheirs(t *testing.T) {
	everyShape(t, 1, netsim.Broadband, config{Lobby: true, Seats: 8}, func(s *scene) {
		players := s.gather(2)
		couch := players[1]
		s.NoError(couch.addPlayer("friend"))
		s.Run(second)
		s.NoError(couch.SetSeat(1, 7))
		s.Run(2 * second)
		host := s.host()
		file, _ := s.saveAndQuit(host)
		s.resume(file, host)
		s.Run(10 * second)
		back := s.seat(secretOf(couch), func(cfg *config) { cfg.Local = []lockstep.Player{{Name: "friend"}, {Name: "B"}} })
		s.Equal([]int{7, 1}, back.Status().Local)
	})
}

func TestAResumedGraphCanBeEnteredWhileItWaits(t *testing.T) {
	room := locksteptest.NewRoom[tallyGraph, int8](netsim.Broadband, 1)
	pair := func(file []byte) (a, b *locksteptest.Peer[tallyGraph, int8]) {
		a, err := room.Add(&tallyGraph{}, config{Players: 2, WaitForAll: true, Secret: lockstep.Secret{1}, Create: true, Resume: file})
		require.NoError(t, err)
		b, err = room.Add(&tallyGraph{}, config{Secret: lockstep.Secret{2}})
		require.NoError(t, err)
		room.Run(4 * second)
		require.NoError(t, b.Err)
		return a, b
	}
	a, b := pair(nil)
	file, err := a.Save()
	require.NoError(t, err)
	a.Crash()
	b.Crash()
	_, back := pair(file)
	require.Greater(t, back.Frame(), a.Frame()+120)
}

func TestPeersThatAllResumeMakeOneMatch(t *testing.T) {
	seeds(t, 4, netsim.WiFi, config{}, func(s *scene) {
		players := s.start(3)
		second, err := players[2].Save()
		s.NoError(err)
		first, _ := s.saveAndQuit(players[1])
		var again []*peer
		for i, file := range [][]byte{nil, first, second} {
			again = append(again, s.add(secretOf(players[i]), func(cfg *config) { cfg.Resume = file }))
		}
		s.await(5*time.Second, "all play", (*peer).playing, again...)
		s.agree(again...)
		s.Greater(again[0].Frame(), 180)
		s.Equal([]int{0, 1, 2}, []int{again[0].seat(), again[1].seat(), again[2].seat()})

		for _, p := range again {
			p.Quit()
		}
		s.Run(3 * time.Second)
		s.start(2)
		s.fails(s.add(func(cfg *config) { cfg.Resume = first }), 3*time.Second, lockstep.ErrMismatch)
	})
}

type (
	tally struct {
		Sum   int16
		Owner string
	}
	// editedTally is a later version of tally.
	editedTally struct {
		Added int
		Name  string `wire:"was=Owner"`
		Sum   int64
	}
	shrunkTally struct{ Sum int16 }
	// A tallyGraph cannot be encoded.
	tallyGraph struct{ add func(int16) int16 }
)

func (s *tally) Init(setup lockstep.Setup)    { s.Owner = setup.Seats[0].Name }
func (s *tally) Step(f *lockstep.Frame[int8]) { s.Sum += int16(f.Inputs()[0]) }

func (s *editedTally) Init(lockstep.Setup)          { s.Added = 9 }
func (s *editedTally) Step(f *lockstep.Frame[int8]) { s.Sum += int64(f.Inputs()[0]) }

func (*shrunkTally) Step(*lockstep.Frame[int8]) {}

func (s *tallyGraph) Init(lockstep.Setup) {
	var sum int16
	s.add = func(n int16) int16 { sum += n; return sum }
}
func (s *tallyGraph) Step(f *lockstep.Frame[int8]) { s.add(int16(f.Inputs()[0])) }
func (s *tallyGraph) Checksum() uint64             { return uint64(s.add(0)) }

// playOffline gives the input 1 until the round's frame is reached.
func playOffline[S any, G lockstep.Game[S, int8]](t *testing.T, state G, cfg config, until int) *lockstep.Engine[S, int8] {
	cfg.Create = true
	e, err := lockstep.New[S, int8](state, cfg)
	require.NoError(t, err)
	for now := time.Duration(0); now == 0 || e.Frame() < until || e.Phase() != lockstep.Running; now += frame {
		_, err := e.Update(now, 1)
		require.NoError(t, err)
		require.Less(t, now, time.Minute)
	}
	return e
}

func TestASaveOutlivesHarmlessEdits(t *testing.T) {
	cfg := config{Game: "tally", Version: "1", Messages: wire.NewRegistry(rules{}), Settings: rules{"old"}, Local: []lockstep.Player{{Name: "A"}}}
	first := playOffline(t, &tally{}, cfg, 100)
	file, err := first.Save()
	require.NoError(t, err)
	info, err := lockstep.DescribeSave(file)
	require.NoError(t, err)
	require.Equal(t, lockstep.SaveInfo{Game: "tally", Version: "1", Round: 1, Frame: 100, Seats: 1, Names: []string{"A"}, Own: 1}, info)

	state := &editedTally{}
	again := playOffline(t, state, config{Game: "tally", Version: "2", Messages: messages, Resume: file, Seed: 5}, 150)
	require.Equal(t, editedTally{Added: 9, Name: "A", Sum: 150}, *state)
	require.Equal(t, rules{"old"}, again.Status().Settings)

	cfg.Resume = file
	_, err = lockstep.New[shrunkTally, int8](&shrunkTally{}, cfg)
	require.ErrorIs(t, err, lockstep.ErrMismatch)
	require.ErrorContains(t, err, "Owner")
	_, err = lockstep.New[tally, int8](&tally{}, config{Game: "other", Resume: file})
	require.ErrorIs(t, err, lockstep.ErrMismatch)
	for i := range file {
		damaged := bytes.Clone(file)
		damaged[i] ^= 4
		for _, cfg.Resume = range [][]byte{damaged, file[:i]} {
			_, err = lockstep.New[tally, int8](&tally{}, cfg)
			require.ErrorIs(t, err, lockstep.ErrBadSave)
		}
	}
}

func TestAStateWithNoSnapshotIsSavedAsItsInputs(t *testing.T) {
	cfg := config{Version: "1", Unsaved: true, StepBudget: 50}
	for frames := 1000; frames <= 2000; frames += 500 {
		state := &tallyGraph{}
		e := playOffline(t, state, cfg, frames)
		require.EqualValues(t, frames, state.Checksum())
		var err error
		cfg.Resume, err = e.Save()
		require.NoError(t, err)
	}
	cfg.Version = "2"
	_, err := lockstep.New[tallyGraph, int8](&tallyGraph{}, cfg)
	require.ErrorIs(t, err, lockstep.ErrMismatch)
}
