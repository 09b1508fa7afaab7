package hockey

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep/fixed"
)

// table is a game outside any match, which keeps what it emits.
type table struct {
	World
	rng    *rand.Rand
	events []any
}

func newTable(seed uint64, seats int, goals uint8) *table {
	t := &table{rng: rand.New(rand.NewPCG(seed, 0))}
	t.Lay(seats, Rules{Goals: goals}, t.rng)
	return t
}

func (t *table) play(frames int, input func(seat int) Input) {
	for range frames {
		t.Play(input, func(event any) { t.events = append(t.events, event) })
	}
}

func (t *table) bot(seat int) Input { return t.Mallets[seat].Bot.Play(&t.World, seat, t.rng) }

func still(int) Input { return Input{} }

// rally puts the puck in play.
func (t *table) rally(puck Disc) { t.Stage, t.Timer, t.Puck = Rally, ShotClock, puck }

func count[E any](events []any) (n int) {
	for _, event := range events {
		if _, ok := event.(E); ok {
			n++
		}
	}
	return n
}

func TestCountdownComesBeforePlayAndAfterAPause(t *testing.T) {
	game := newTable(1, 2, 7)
	countdown := []any{Count{3}, Count{2}, Count{1}, Count{0}}
	game.play(3*Beat+1, still)
	assert.Equal(t, countdown, game.events)
	require.Equal(t, Rally, game.Stage)

	game.events, game.Puck.Vel = nil, fixed.V(0, 1)
	puck := game.Puck
	game.setPaused(true)
	game.play(1000, game.bot)
	game.setPaused(false)
	game.play(3*Beat+1, still)
	assert.Equal(t, countdown, game.events)
	assert.Equal(t, puck, game.Puck, "the rally resumes where it stopped")
}

func TestFirstToSevenWins(t *testing.T) {
	game := newTable(1, 2, 7)
	for goal := range uint8(7) {
		require.NotEqual(t, Won, game.Stage)
		game.rally(Disc{Pos: fixed.V(60, 10), Vel: fixed.V(3, 0)})
		game.play(deadTime+20, still)
		require.Equal(t, [2]uint8{goal + 1, 0}, game.Score)
		require.Positive(t, game.Puck.Pos.X, "the team that conceded is served")
	}
	assert.Equal(t, Won, game.Stage)
	assert.Equal(t, 0, game.Winner())
}

func TestShotClockHandsThePuckOver(t *testing.T) {
	game := newTable(1, 2, 7)
	game.rally(Disc{Pos: fixed.V(-72, 37)})
	game.play(ShotClock+deadTime+5, still)
	assert.Equal(t, []any{Foul{Team: 0}}, game.events)
	assert.Positive(t, game.Puck.Pos.X)
}

func TestFastestPuckNeverPassesThroughTheFastestMallet(t *testing.T) {
	for offset := range 64 {
		game := newTable(1, 2, 0)
		game.rally(Disc{Pos: fixed.Vec{X: fixed.Ratio(offset, 8)}, Vel: fixed.Vec{X: -puckSpeed}})
		for game.Puck.Vel.X < 0 {
			game.play(1, func(int) Input { return PointAt(fixed.Vec{}) })
			require.Greater(t, game.Puck.Pos.X, game.Mallets[0].Pos.X+reach-fixed.One/16, "offset %d", offset)
		}
	}
}

// Every mallet rams the puck, which is the way to squeeze it into rails, corners and posts.
func TestDiscsStayInBoundsUnderAbuse(t *testing.T) {
	const slack = fixed.One / 16
	for seed := range uint64(12) {
		seats := []int{2, 4, 16}[seed%3]
		game := newTable(seed, seats, 0)
		for frame := range 10_000 {
			game.play(1, func(int) Input {
				return PointAt(game.Puck.Pos.Add(fixed.Vec{X: spread(game.rng, 6), Y: spread(game.rng, 6)}))
			})
			ok := game.Puck.Vel.Len() <= puckSpeed+slack && game.Puck.Pos.X.Abs() < 100*fixed.One
			if game.Puck.Pos.Y.Abs() >= GoalHalf {
				_, depth := railOverlap(game.Puck.Pos, PuckRadius)
				ok = ok && depth <= slack
			}
			for seat, m := range game.Mallets {
				_, depth := railOverlap(m.Pos, MalletRadius)
				ok = ok && depth <= slack && m.Pos.X*Side(Team(seat)) >= MalletRadius && m.Vel.Len() <= pointerSpeed+slack
			}
			if !ok {
				require.Fail(t, "out of bounds", "seed %d, frame %d: %+v", seed, frame, game.World)
			}
		}
	}
}

func TestBotsPlayACredibleGame(t *testing.T) {
	for _, seats := range []int{2, 4} {
		t.Run(fmt.Sprint(seats, " seats"), func(t *testing.T) {
			const minutes = 30
			game := newTable(1, seats, 0)
			game.play(minutes*3600, game.bot)
			goals, hits, fouls := count[Goal](game.events), count[Hit](game.events), count[Foul](game.events)
			t.Log("goals", goals, "hits", hits, "fouls", fouls, "score", game.Score)
			assert.Greater(t, goals, 2*minutes, "bots can be beaten")
			assert.Greater(t, hits, 6*goals, "bots keep rallies going")
			assert.Less(t, fouls, minutes/3, "bots dig the puck out")
		})
	}
}

func TestBotBeatsAPlayerWhoDoesNothing(t *testing.T) {
	for seed := range uint64(40) {
		game := newTable(seed, 2, 7)
		bot := int(seed % 2)
		game.play(5*3600, func(seat int) Input {
			if seat == bot {
				return game.bot(seat)
			}
			return Input{}
		})
		assert.Equal(t, uint8(7), game.Score[bot], "seed %d", seed)
		assert.LessOrEqual(t, game.Score[1-bot], uint8(3), "own goals, seed %d", seed)
	}
}
