package recipes

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
)

var running = Keys{Run: true}

func TestPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newParty[PausableRace](t, 2, netcode.Options{})
		require.NoError(t, p.matches[1].Send(Pause{On: true}))
		p.play(time.Second, running)
		paused := p.state(0)
		p.play(time.Second, running)
		assert.Equal(t, paused, p.state(1))

		require.NoError(t, p.matches[0].Send(Pause{}))
		p.play(time.Second, running)
		assert.InDelta(t, paused.Race.Distance[0]+60, p.state(1).Race.Distance[0], 10)
	})
}

func TestSpeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newParty[PacedRace](t, 2, netcode.Options{})
		for _, quarters := range []int{1, 8} {
			require.NoError(t, p.matches[1].Send(Speed{quarters}))
			p.play(time.Second/2, running)
			before := p.state(0).Race.Distance[0]
			p.play(time.Second, running)
			assert.InDelta(t, 15*quarters, p.state(0).Race.Distance[0]-before, 4)
		}
		assert.Error(t, p.matches[0].Send(Speed{Quarters: 17}))
	})
}

func TestABotTakesOverALeaver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newParty[RaceWithBots](t, 3, netcode.Options{})
		leaver := p.matches[2]
		seat := leaver.Status().Local[0]
		assert.Zero(t, p.state(0))
		require.NoError(t, leaver.Close())
		p.matches = p.matches[:2]
		p.play(10*time.Second, Keys{})
		assert.Equal(t, seat, p.matches[0].Status().Result)
		assert.Equal(t, p.state(0), p.state(1))
	})
}

func TestTheNextLevelWaitsForTheSlowestLoader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newParty[Race](t, 2, netcode.Options{Settings: Level{1}})
		slowest := 1
		p.onTick = func(match *Match) {
			require.NoError(t, NextLevel(match, func(l Level) bool { return match != p.matches[1] || l.Number <= slowest }))
		}
		for slowest < 3 {
			p.play(8*time.Second, running)
			require.Equal(t, lockstep.Over, p.matches[0].Phase())
			slowest++
			p.play(time.Second, Keys{})
			for _, match := range p.matches {
				assert.Equal(t, lockstep.Running, match.Phase())
				assert.Equal(t, Level{slowest}, match.Status().Settings)
			}
		}
	})
}

func TestAVoteChoosesTheLevel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newParty[Race](t, 3, netcode.Options{Lobby: true})
		p.onTick = func(match *Match) { require.NoError(t, CountVotes(match)) }
		host, last := p.matches[0], p.matches[2]
		last.SetReady(true)
		p.play(time.Second/2, Keys{})
		for i, vote := range []int{2, 5, 5} {
			require.NoError(t, Choose(p.matches[i], "runner", Choice{"hare", vote}))
		}
		p.play(time.Second, Keys{})
		assert.Equal(t, Level{5}, last.Status().Settings)
		assert.Equal(t, Choice{"hare", 2}, last.Status().Seats[0].Details)
		assert.False(t, host.Status().Seats[last.Status().Local[0]].Ready, "a new level needs a new yes")

		for _, match := range p.matches {
			match.SetReady(true)
		}
		p.play(time.Second/2, Keys{})
		p.onTick = func(*Match) {}
		require.NoError(t, host.Start())
		p.play(time.Second/2, Keys{})
		assert.ErrorIs(t, Choose(last, "runner", Choice{}), lockstep.ErrInRound)
	})
}
