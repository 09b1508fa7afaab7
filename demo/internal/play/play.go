// Package play joins hockey to netcode, for the screen and the headless bots alike.
package play

import (
	"math/rand/v2"

	"github.com/instep-netcode/instep/demo/hockey"
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/replay"
	"github.com/instep-netcode/instep/netcode"
)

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

// OpenReplay reads a recording.
func OpenReplay(data []byte) (*Replay, error) {
	return replay.Open(data, &hockey.World{}, hockey.Config())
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

// StartRematch gives the word that a match with a lobby waits for, once its host too wants another round.
func StartRematch(match *Match, status netcode.Status) {
	if status.Phase == lockstep.Over && status.Lobby && status.Host && len(status.Local) > 0 && status.Seats[status.Local[0]].Ready {
		_ = match.Start() // fails until the others are ready
	}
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
