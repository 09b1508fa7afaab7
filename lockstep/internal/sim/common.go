package sim

import (
	"bytes"

	"github.com/instep-netcode/instep/lockstep/internal/desync"
	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/lockstep/internal/timeline"
	"github.com/instep-netcode/instep/wire"
)

// Common is the part of a [Sim] that does not depend on the game's types.
type Common struct {
	Identity  protocol.Identity
	Codec     Codec
	Log       *stream.Log
	Checksums desync.Checksums
	Ends      Ends
	mailbox

	cfg       Config
	match     *matchState // the live one
	rules     *Rules
	settings  decodedSettings
	players   decodedPlayers
	recording recording
	loaded    bool
	position  *timeline.Position
}

// Loaded reports whether the live state is that of some match.
func (c *Common) Loaded() bool { return c.loaded }

// Head returns the log's next frame to run.
func (c *Common) Head() int { return c.position.Head() }

// Progress says where the live state stands. It is read-only.
func (c *Common) Progress() *Progress { return &c.match.Progress }

// Rules returns those of the live state's match. They are read-only, and their settings may be out of date.
func (c *Common) Rules() *Rules { return c.rules }

// Choices returns what the live state's players have chosen. They are read-only.
func (c *Common) Choices() *Choices { return c.match.choices }

// Players returns the live state's, by seat. They are read-only.
func (c *Common) Players() []SeatedPlayer { return c.match.players }

// decodedSettings save decoding large ones for every summary.
type decodedSettings struct {
	data  []byte
	value wire.Message
}

func (c *Common) shownSettings() wire.Message {
	if data := c.match.choices.Settings(); !bytes.Equal(data, c.settings.data) {
		c.settings = decodedSettings{data, c.Codec.DecodeOptional(data)}
	}
	return c.settings.value
}

// decodedPlayers do the same for the players, whose slice is replaced whenever one changes.
type decodedPlayers struct {
	from    *SeatedPlayer
	players []game.Player
}

func (c *Common) shownPlayers() []game.Player {
	if from := &c.match.players[0]; from != c.players.from {
		c.players = decodedPlayers{from, c.match.decodePlayers(c.Codec)}
	}
	return c.players.players
}

// AnnounceEnd reports the oldest end that waits.
func (c *Common) AnnounceEnd() { c.Report(c.Ends.take()) }

// InRound reports whether a round has started whose end the game has not heard.
func (c *Common) InRound() bool { return c.match.Round > c.Ends.announced }

// TakeRecordingError returns, once, why the recording has stopped.
func (c *Common) TakeRecordingError() error { return c.recording.takeError() }

// A Summary describes the match at the live state.
type Summary struct {
	Round            int
	InRound          bool
	Frame, Confirmed int // of the round
	Seats            []game.SeatInfo
	Wants            []int // the seat that each seat's player has asked for, or their own
	Players          int
	Lobby, Contested bool
	Settings, Result wire.Message
}
