package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/stretchr/testify/require"
)

func searches(cfg *config) { cfg.Create = false }

func isGuest(p *peer) bool { return !isMember(p) }

// requireUndisturbed runs the scene, and requires that the players go on in their match with no reset.
func (s *scene) requireUndisturbed(d time.Duration, players ...*peer) {
	for _, p := range players {
		before, resets := p.Status(), len(heard[lockstep.Reset](p))
		defer func() {
			require.NoError(s.t, p.Err)
			require.Equal(s.t, before.Match, p.Status().Match)
			require.Greater(s.t, p.Frame(), before.Frame)
			require.Len(s.t, heard[lockstep.Reset](p), resets)
		}()
	}
	s.Run(d)
}

// addOutsider has a peer start a match of its own, out of the others' reach, and then meet them.
func (s *scene) addOutsider() {
	last := lockstep.PeerID(len(s.peers))
	s.Filter = func(from, to *node, _ []byte) bool { return from.Config.Self > last == (to.Config.Self > last) }
	s.seat(func(cfg *config) {
		cfg.Create = true
		cfg.Players = 1
	})
	s.Run(2 * second)
	s.Filter = nil
}

func TestAnOutsiderCannotLureAProvisionalMatchThatOthersHaveLeft(t *testing.T) {
	seeds(t, 2, netsim.Broadband, config{Players: 2, Seats: 2, FrameRate: 20}, func(s *scene) {
		all := []*peer{s.add(searches), s.add(searches), s.add(searches)}
		watcher := s.add(spectator)
		s.Run(10 * second)
		watcher.Quit()
		refused := filter(all, func(p *peer) bool { return p.Err != nil })
		require.Len(s.t, refused, 1)
		refused[0].Quit()
		s.addOutsider()
		s.requireUndisturbed(20*second, filter(all, func(p *peer) bool { return p != refused[0] })...)
	})
}

func TestAnOutsiderCannotLureARebuiltMatch(t *testing.T) {
	seeds(t, 2, netsim.Broadband, config{Seats: 17, FrameRate: 20}, func(s *scene) {
		all, watcher := s.start(7), s.add(spectator)
		s.Run(10 * second)
		guests := filter(all, isGuest)
		for _, m := range filter(all, isMember) {
			m.Crash()
		}
		s.Run(20 * second)
		watcher.Quit()
		s.addOutsider()
		s.requireUndisturbed(20*second, guests...)
	})
}

func TestGuestsThatPlayedOnAreNotRewoundToMembersThatWereOffline(t *testing.T) {
	seeds(t, 3, netsim.Broadband, config{Seats: 17, FrameRate: 20}, func(s *scene) {
		all := s.start(7)
		s.Run(10 * second)
		members, guests := filter(all, isMember), filter(all, isGuest)
		setOnline := func(isOnline bool) {
			s.Filter = func(from, to *node, _ []byte) bool {
				return isOnline || !slices.ContainsFunc(members, func(m *peer) bool { return m.node == from || m.node == to })
			}
			for _, m := range members {
				m.SetServerReachable(isOnline)
			}
		}
		setOnline(false)
		s.Run(90 * second)
		setOnline(true)
		s.requireUndisturbed(12*second, guests...)
		require.Equal(s.t, guests[0].Status().Match, members[0].Status().Match)
	})
}

func TestNewcomersAreNotRewoundToALoneSleeperWhoseNetworkIsLate(t *testing.T) {
	seeds(t, 2, netsim.Broadband, config{Seats: 4, FrameRate: 20}, func(s *scene) {
		sleeper := s.start(1)[0]
		sleeper.Freeze()
		a, b := s.add(), s.add()
		s.Run(time.Minute)
		s.Partition(sleeper.node)
		sleeper.Resume()
		s.Run(5 * second)
		s.Heal()
		s.requireUndisturbed(15*second, a, b)
		require.Equal(s.t, a.Status().Match, sleeper.Status().Match)
	})
}
