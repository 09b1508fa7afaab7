package main

import (
	"testing"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/wire"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// charge has every army meet in the middle.
func charge(players, frames int, seed uint64) locksteptest.Options[NoInput] {
	return locksteptest.Options[NoInput]{
		Config: lockstep.Config{Messages: messages, Classic: true, FrameRate: 20, Players: players, Seats: seats},
		Frames: frames,
		Seed:   seed,
		Command: func(_, frame int) wire.Message {
			if frame > 0 {
				return nil
			}
			return March{Opposite: Tile{width - 1, height - 1}, To: Tile{width / 2, height / 2}}
		},
	}
}

func newWorld() *World { return &World{} }

func TestEveryFrameCanBeRunAgain(t *testing.T) {
	require.NoError(t, locksteptest.Audit(newWorld(), charge(2, 300, 1)))
}

func TestFourArmiesFightOneBattle(t *testing.T) {
	world, err := locksteptest.Play(newWorld, charge(4, 600, 1))
	require.NoError(t, err)
	assert.Less(t, len(world.Units), unitCount*3/4)
}

func TestTheSeedMakesTheMap(t *testing.T) {
	first, err := locksteptest.Play(newWorld, charge(2, 20, 1))
	require.NoError(t, err)
	second, err := locksteptest.Play(newWorld, charge(2, 20, 2))
	require.NoError(t, err)
	assert.False(t, first.Rock == second.Rock)
}

func TestTheSettingsChooseTheMap(t *testing.T) {
	rocks := func(settings Map) (count int) {
		opts := charge(2, 20, 1)
		opts.Config.Settings = settings
		world, err := locksteptest.Play(newWorld, opts)
		require.NoError(t, err)
		for i := range width * height {
			if world.Rock[i/width][i%width] {
				count++
			}
		}
		return count
	}
	assert.Less(t, 10*rocks(Map{1}), rocks(Map{2}))
}

func TestAlliesDoNotFight(t *testing.T) {
	opts := charge(2, 300, 1)
	opts.Config.Local = []lockstep.Player{{Details: Team{3}}, {Details: Team{3}}}
	world, err := locksteptest.Play(newWorld, opts)
	require.NoError(t, err)
	assert.Len(t, world.Units, unitCount)
}
