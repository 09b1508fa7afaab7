// Package play joins hockey to netcode, for the screen and the headless bots alike.
// It holds all that the game says and offers, so that tests need no screen.
package play

import (
	"math/rand/v2"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/replay"
	"github.com/instep-netcode/instep/netcode"
)

// FrameRate is in frames a second.
const FrameRate = 60

type (
	// Match is a game of hockey, online or not.
	Match = netcode.Match[hockey.World, hockey.Input]
	// Replay is a recorded one.
	Replay = replay.Player[hockey.World, hockey.Input]
)

// Options returns what every peer of the demo has in common.
func Options(name string) netcode.Options {
	return netcode.Options{
		Game: hockey.Game, Version: hockey.Version, Messages: hockey.Messages, Name: name,
		// The state is tiny, and this lets any two peers be compared on any frame.
		ChecksumEvery: 1,
	}
}

// Autopilot is a peer played by the bot. It is always ready, and always accepts a rematch.
type Autopilot struct {
	*Match
	bot   hockey.Bot
	rng   *rand.Rand
	frame int
	phase lockstep.Phase
}

// NewAutopilot takes over a match that has one local player.
func NewAutopilot(match *Match) *Autopilot {
	return &Autopilot{Match: match, rng: rand.New(rand.NewPCG(rand.Uint64(), 0))}
}

// Tick plays on, as Update does for a person.
func (a *Autopilot) Tick() ([]lockstep.Event, error) {
	status := a.Status()
	if len(status.Local) > 0 {
		if status.Phase != a.phase && (status.Phase == lockstep.InLobby || status.Phase == lockstep.Over) {
			a.SetReady(true)
		}
		if status.Phase == lockstep.InLobby && status.Lobby && status.Host && Seated(status.Seats) >= status.Players {
			_ = a.Start() // fails until the others are ready
		}
		StartRematch(a.Match, status)
		// The bot keeps time in frames, however often it is called.
		_, world, _ := a.View()
		for range min(status.Frame-a.frame, 4) {
			a.bot.Play(world, status.Local[0], a.rng)
		}
		a.phase, a.frame = status.Phase, status.Frame
	}
	return a.Update(a.bot.Plan)
}

// StartRematch starts the next round once the host too wants one. A round
// starts by itself only with all its players and no lobby.
func StartRematch(match *Match, status netcode.Status) {
	if status.Phase != lockstep.Over || !status.Host || !ready(status) {
		return
	}
	playing := 0
	for _, seat := range status.Seats {
		if seat.Presence == lockstep.Playing {
			playing++
		}
	}
	if status.Lobby || playing < status.Players {
		_ = match.Start() // fails until the others are ready
	}
}

// ready reports whether this peer has a seat, and has asked for the next round.
func ready(status netcode.Status) bool {
	return len(status.Local) > 0 && status.Seats[status.Local[0]].Ready
}

// Seated counts the seats that are taken.
func Seated(seats []lockstep.SeatStatus) (n int) {
	for _, seat := range seats {
		if seat.Presence != lockstep.Empty {
			n++
		}
	}
	return n
}
