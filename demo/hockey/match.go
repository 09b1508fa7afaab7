// Package hockey is the rules, physics and bot of the demo's air hockey. It
// draws nothing and knows no network: World.Step is all that Instep needs.
package hockey

import (
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/wire"
)

// Peers and replays must agree on these. Raise Version with any change to how a frame plays out.
const (
	Game    = "hockey"
	Version = "1"
)

// MaxChat is the most bytes in a line of chat.
const MaxChat = 160

// The commands.
type (
	// Pause stops or resumes the game for everybody.
	Pause struct{ On bool }
	// Chat is a line of text.
	Chat struct {
		Text string `wire:"maxlen=160"`
	}
)

// Messages lists the game's commands and settings.
var Messages = wire.NewRegistry(Rules{}, Pause{}, Chat{})

// Config names the game to the bare engine, or to a replay.
func Config() lockstep.Config {
	return lockstep.Config{Game: Game, Version: Version, Messages: Messages}
}

// Init lays the table. A match with no Rules for its settings has no goal limit.
func (w *World) Init(setup lockstep.Setup) {
	rules, _ := setup.Settings.(Rules)
	w.Lay(len(setup.Seats), rules, setup.Rand)
}

// Step runs one frame of a match. Besides the table's events it emits each
// command, as a lockstep.Command, which is how chat outside a game arrives too.
func (w *World) Step(f *lockstep.Frame[Input]) {
	for _, command := range f.Commands() {
		if pause, ok := command.Message.(Pause); ok {
			w.setPaused(pause.On)
		}
		f.Emit(command)
	}
	inputs := f.Inputs()
	w.Play(func(seat int) Input {
		if seat < len(inputs) && f.Presence(seat) != lockstep.Empty {
			return inputs[seat]
		}
		return w.Mallets[seat].Bot.Play(w, seat, f.Rand())
	}, f.Emit)
	if w.Stage == Won {
		f.End(w.Winner())
	}
}
