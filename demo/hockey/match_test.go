package hockey_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/fixed"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
	"github.com/instep-netcode/instep/wire"
)

func ExampleWorld_Play() {
	rng := rand.New(rand.NewPCG(1, 2))
	var world hockey.World
	var bots [2]hockey.Bot
	world.Lay(2, hockey.Rules{Goals: 7}, rng)
	for world.Stage != hockey.Won {
		world.Play(func(seat int) hockey.Input { return bots[seat].Play(&world, seat, rng) }, func(any) {})
	}
	fmt.Println("the winner has", world.Score[world.Winner()])
	// Output: the winner has 7
}

func packedSize(t *testing.T, value any) int {
	data, err := wire.Marshal(value)
	require.NoError(t, err)
	return len(data)
}

func TestPackedSizes(t *testing.T) {
	corner := hockey.PointAt(fixed.V(1000, -1000))
	assert.Equal(t, 3, packedSize(t, &corner))
	for seats, size := range map[int]int{2: 45, 4: 73} {
		var world hockey.World
		world.Lay(seats, hockey.Rules{Goals: 7}, rand.New(rand.NewPCG(1, 2)))
		assert.Equal(t, size, packedSize(t, &world), "%d seats", seats)
	}
}

// antics plays random inputs, with pauses and chat, on a table that may have empty seats.
func antics(players, seats int) locksteptest.Options[hockey.Input] {
	options := locksteptest.Options[hockey.Input]{Config: hockey.Config(), Seed: uint64(seats), Link: netsim.Awful}
	options.Config.Players, options.Config.Seats = players, seats
	options.Command = func(player, frame int) wire.Message {
		return map[int]wire.Message{400: hockey.Pause{On: true}, 430: hockey.Chat{Text: "hello"}, 460: hockey.Resume{}}[frame%1000-player]
	}
	return options
}

func TestGameIsDeterministicOnAnyTable(t *testing.T) {
	for _, table := range [][2]int{{1, 1}, {2, 2}, {3, 4}, {2, hockey.MaxSeats}} {
		options := antics(table[0], table[1])
		require.NoError(t, locksteptest.Audit(&hockey.World{}, options), "%v, seed %d", table, options.Seed)
		_, err := locksteptest.Play(func() *hockey.World { return &hockey.World{} }, options)
		require.NoError(t, err, "%v, seed %d", table, options.Seed)
	}
}

func TestStandInWinsAndEndsTheMatch(t *testing.T) {
	room, config := locksteptest.NewRoom[hockey.World, hockey.Input](netsim.LAN, 1), hockey.Config()
	config.Create, config.Seats, config.Settings = true, 2, hockey.Rules{Goals: 2}
	peer, err := room.Add(&hockey.World{}, config)
	require.NoError(t, err)
	require.True(t, room.RunUntil(10*time.Minute, func() bool { return peer.Phase() == lockstep.Over }))
	assert.Equal(t, 1, peer.Status().Result)
}

func BenchmarkFrame(b *testing.B) {
	for _, seats := range []int{2, 4, 16} {
		b.Run(fmt.Sprint(seats, " seats"), func(b *testing.B) {
			rng := rand.New(rand.NewPCG(1, 2))
			var world hockey.World
			world.Lay(seats, hockey.Rules{}, rng)
			for b.Loop() {
				world.Play(func(seat int) hockey.Input { return world.Mallets[seat].Bot.Play(&world, seat, rng) }, func(any) {})
			}
		})
	}
}
