package sim

import (
	"cmp"

	"github.com/instep-netcode/instep/wire"
)

// Config is the part of the engine's configuration that bears on running a game. Package lockstep
// documents the fields.
type Config struct {
	Game, Version string
	Messages      *wire.Registry
	FrameRate     int
	Window        int // the most frames that are predicted
	StateBudget   int
	ChecksumEvery int
	Unsaved       bool
	Verdicts      bool
	Audit         bool
	Recorder      Recorder
}

// The defaults that a match and its replay share.
const (
	DefaultFrameRate   = 60
	DefaultStateBudget = 128 << 20
)

// halfSecond is how often peers compare checksums at most, in frames.
func (c *Config) halfSecond() int { return max(1, c.FrameRate/2) }

func (c Config) withDefaults() Config {
	c.FrameRate = cmp.Or(c.FrameRate, DefaultFrameRate)
	c.StateBudget = cmp.Or(c.StateBudget, DefaultStateBudget)
	c.ChecksumEvery = cmp.Or(c.ChecksumEvery, c.halfSecond())
	return c
}
