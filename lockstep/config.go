package lockstep

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/arithmetic"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
	"github.com/instep-netcode/instep/wire"
)

// The engine's limits.
const (
	MaxSeats      = protocol.MaxSeats
	MaxLocal      = protocol.MaxLocal      // players at one peer
	MaxSpectators = protocol.MaxSpectators // or 256 with a dedicated host
	MaxWindow     = protocol.MaxWindow     // frames
	MaxDatagram   = protocol.MaxDatagram   // bytes
	MaxInput      = protocol.MaxAction     // bytes, once encoded
	MaxCommand    = protocol.MaxCommand    // likewise
	MaxSnapshot   = protocol.MaxSnapshot   // likewise, of the state

	maxStepBudget = 1 << 20
)

// A PeerID names one run of one process. It is never zero, and a restarted process needs a new one.
type PeerID = protocol.PeerID

// A Datagram is bytes to send: Data, at most MaxDatagram long, for the peer To.
type Datagram = protocol.Datagram

// A Secret holds a player's seat. A restarted process that shows it gets the seat back.
type Secret [16]byte

// A Recorder is given a match's confirmed history. Package replay makes one that writes files.
type Recorder = sim.Recorder

// A Delay is how many frames ahead a peer schedules its inputs. The zero value chooses by itself: up
// to 50 ms with rollback, and in classic lockstep the least that runs at full speed.
type Delay struct {
	frames int
	fixed  bool
}

// FixedDelay returns a delay that never changes.
func FixedDelay(frames int) Delay { return Delay{frames, true} }

// orAutomatic returns the frames, or -1 for a delay that chooses by itself.
func (d Delay) orAutomatic() int {
	if d.fixed {
		return d.frames
	}
	return -1
}

// Config describes a game and one peer's part in a match. Zero values give the best defaults.
type Config struct {
	// Peers that differ in any of these four are refused, as are those that differ in the input's or
	// state's schema, or in the state given to New.
	Game, Version string
	Messages      *wire.Registry // the types of commands, Settings, Details and results
	FrameRate     int            // frames a second; default 60

	// ExactFloats refuses any build, this one too, that "instep go" has not made exact.
	ExactFloats bool

	// The values of the peer that makes the match hold for everybody.
	Players  int           // seats to fill before the match starts; default len(Local)
	Seats    int           // default Players. With more than 16, most players are guests of a few
	Lobby    bool          // start only when all are ready and the host calls Start
	Closed   bool          // turn new players away once the match has started
	Settings wire.Message  // such as the map and rules
	KeepSeat time.Duration // for a suspended player; default 2 minutes
	Seed     uint64        // give a random one, or every match is the same
	// WaitForAll holds the match, for up to KeepSeat, while a player is hidden, loading or cut off.
	WaitForAll bool
	// Resume is what Save gave. The match is then made from that, with its own Players, Seats, Lobby, Closed,
	// Settings and Seed, and waits for all if either it or this does. Without Create, this peer first looks whether another has made it already.
	Resume []byte

	Self PeerID // default 1
	// Create makes the match at once. Otherwise this peer looks for it among those given to Connect,
	// and if none has one, the player with the lowest id makes it.
	Create bool
	// Dedicated, with Create, makes this peer the match's only member, whose result is the match's. It
	// has no seat, and stays when the others have gone.
	Dedicated bool
	Local     []Player // who plays on this peer; default one
	// Secret holds this peer's seats, and guards a match that it makes against forged invitations. The engine
	// has no randomness, so the default follows from Seed and Self, which others can learn. Package netcode
	// gives a random one, and so must any other caller whose room strangers can enter.
	Secret Secret

	Spectate       bool          // take no seat
	SpectatorDelay time.Duration // watch this much later; on a dedicated host, show every spectator so much later

	Classic bool // never predict: wait for every input
	Window  int  // frames that may be predicted; default one second's
	Delay   Delay
	// Unsaved is for a state that cannot be copied. It implies Classic, and needs a method
	// Checksum() uint64. A peer that enters or is healed runs the round's inputs.
	Unsaved bool

	// StepBudget is the most steps that one Update may run, a rollback's included. By default package
	// netcode times the steps to find it, and the bare engine allows 1,024.
	StepBudget  int
	StateBudget int // bytes of saved states; default 128 MB. At least five states are kept
	// ChecksumEvery is the number of frames between checksums; default half a second's. Peers compare
	// them no more often than that default.
	ChecksumEvery int
	Verdicts      bool // also report when an event is Confirmed or Cancelled
	// Audit runs every frame again after a rollback, and again after a snapshot round trip. If the
	// results differ, Update fails with a [Desync]. It is for tests.
	Audit    bool
	Recorder Recorder
	Logger   *slog.Logger // for desyncs and refusals; default slog.Default()
}

// withDefaults fills in zero values, and checks the rest.
func (c Config) withDefaults() (Config, error) {
	if err := c.checkRole(); err != nil {
		return c, fmt.Errorf("lockstep: %w", err)
	}
	if c.Spectate {
		c.Local = nil
	} else if len(c.Local) == 0 && !c.Dedicated {
		c.Local = make([]Player, 1)
	}
	c.FrameRate = cmp.Or(c.FrameRate, sim.DefaultFrameRate)
	c.Players = cmp.Or(c.Players, len(c.Local), 1)
	c.Seats = cmp.Or(c.Seats, max(c.Players, len(c.Local)))
	c.KeepSeat = cmp.Or(c.KeepSeat, 2*time.Minute)
	c.Self = cmp.Or(c.Self, 1)
	c.Window = cmp.Or(c.Window, c.FrameRate)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	const day = 24 * 60 * 60
	err := cmp.Or(
		within("FrameRate", c.FrameRate, 1, protocol.MaxFrameRate),
		within("Players", c.Players, 1, MaxSeats),
		within("the number of Local players", len(c.Local), 0, MaxLocal),
		within("Seats", c.Seats, max(c.Players, len(c.Local)), MaxSeats),
		within("Window", c.Window, 1, MaxWindow),
		within("Delay", c.Delay.frames, 0, protocol.MaxDelay),
		within("the length of Game", len(c.Game), 0, protocol.MaxName),
		within("the length of Version", len(c.Version), 0, protocol.MaxName),
		within("KeepSeat, in seconds,", int(math.Floor(c.KeepSeat.Seconds())), 0, day),
		within("SpectatorDelay, in seconds,", int(math.Floor(c.SpectatorDelay.Seconds())), 0, day),
		within("ChecksumEvery", c.ChecksumEvery, 0, day*protocol.MaxFrameRate),
		within("StepBudget", c.StepBudget, 0, maxStepBudget),
		c.Messages.Err(),
	)
	switch {
	case err != nil:
		return c, fmt.Errorf("lockstep: %w", err)
	case c.ExactFloats && !arithmetic.Exact():
		return c, fmt.Errorf("lockstep: ExactFloats is set, and %w", ErrInexact)
	case c.StateBudget < 0:
		return c, fmt.Errorf("lockstep: StateBudget is %d, and must not be negative", c.StateBudget)
	case c.Classic || c.Unsaved:
		c.Window = 0
	}
	return c, nil
}

func (c *Config) checkRole() error {
	switch {
	case c.Spectate && (c.Create || c.Dedicated || len(c.Resume) > 0):
		return errors.New("a spectator cannot make a match; to hold one open with no seat, set Dedicated in place of Spectate")
	case c.Dedicated && !c.Create:
		return errors.New("only the peer that makes a match can be Dedicated; set Create too, or leave Dedicated out to play")
	case c.Dedicated && len(c.Local) > 0:
		return errors.New("a Dedicated host has no seat; leave Local empty")
	case c.Dedicated && c.SpectatorDelay > protocol.LongestSpectatorDelay:
		return fmt.Errorf("a Dedicated host's SpectatorDelay is %v, and may be %v", c.SpectatorDelay, protocol.LongestSpectatorDelay)
	}
	return nil
}

// shape returns that of a match with so many seats, if this peer makes it.
func (c *Config) shape(seats int) protocol.Shape {
	switch {
	case c.Dedicated:
		return protocol.Dedicated
	case seats > protocol.MaxMembers:
		return protocol.Gateways
	}
	return protocol.Mesh
}

func within(name string, value, least, most int) error {
	if value < least || value > most {
		return fmt.Errorf("%s is %d, and must be from %d to %d", name, value, least, most)
	}
	return nil
}

func (c *Config) simulation() sim.Config {
	return sim.Config{
		Game: c.Game, Version: c.Version, Messages: c.Messages, FrameRate: c.FrameRate, Window: c.Window,
		StateBudget: c.StateBudget, ChecksumEvery: c.ChecksumEvery, Unsaved: c.Unsaved, Verdicts: c.Verdicts,
		Audit: c.Audit, Recorder: c.Recorder,
	}
}

func (c *Config) frames(d time.Duration) int {
	return int(d * time.Duration(c.FrameRate) / time.Second)
}

func (c *Config) duration(frames int) time.Duration {
	return time.Duration(frames) * time.Second / time.Duration(c.FrameRate)
}

// spectatorLag returns how many frames this peer stays behind its feed.
func (c *Config) spectatorLag() int {
	if !c.Spectate {
		return 0
	}
	return c.frames(c.SpectatorDelay)
}

func (c *Config) floats() protocol.Floats {
	return protocol.Floats{Probe: uint32(arithmetic.Probe()) | 1, Exact: arithmetic.Exact(), NeedsExact: c.ExactFloats}
}

func (c *Config) secret() Secret {
	secret := c.Secret
	if secret == (Secret{}) {
		binary.LittleEndian.PutUint64(secret[:], c.Seed)
		binary.LittleEndian.PutUint32(secret[8:], uint32(c.Self))
	}
	return secret
}
