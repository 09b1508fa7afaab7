// Package hockey is the rules, physics and bot of the demo's air hockey. It
// draws nothing and knows no network: World.Step is all that Instep needs.
package hockey

import (
	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/replay"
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
	// Pause stops the game for everybody. Stored replays also have it with On
	// false, which resumes with a countdown and a full shot clock.
	Pause struct{ On bool }
	// Resume is one number of the countdown that ends a pause. At zero, play
	// goes on exactly where it stopped, with what was left of the shot clock.
	Resume struct {
		Left uint8 `wire:"range=0..3"`
	}
	// Chat is a line of text.
	Chat struct {
		Text string `wire:"maxlen=160"`
	}
)

// Messages lists the game's commands and settings.
var Messages = wire.NewRegistry(Rules{}, Pause{}, Chat{}, Resume{})

// Config names the game to the bare engine, or to a replay.
func Config() lockstep.Config {
	return lockstep.Config{Game: Game, Version: Version, Messages: Messages}
}

// OpenReplay reads a recording.
func OpenReplay(file []byte) (*replay.Player[World, Input], error) {
	config := Config()
	// A file of the first format opens only with exactly the messages that it was recorded with.
	if info, err := replay.Describe(file); err == nil && info.Format == 1 {
		config.Messages = wire.NewRegistry(Rules{}, Pause{}, Chat{})
	}
	return replay.Open(file, &World{}, config)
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
		switch message := command.Message.(type) {
		case Pause:
			w.setPaused(message.On)
		case Resume:
			w.resume(int(message.Left), f.Emit)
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
