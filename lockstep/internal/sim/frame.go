package sim

import (
	"math/rand/v2"

	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/timeline"
	"github.com/instep-netcode/instep/wire"
)

// A Frame is all that one step may know. lockstep.Frame has the same fields, and documents the methods.
type Frame[I any] struct {
	number           protocol.RoundFrame
	inputs, previous []I
	seated, absent   protocol.Seats
	happenings
	rerun, shown bool

	seed   uint64
	seeded bool
	source rand.PCG
	random rand.Rand

	events   *timeline.Events // nil if the frame's events are not to be heard
	logFrame int
	ended    bool
	result   wire.Message
}

func (f *Frame[I]) Number() int              { return int(f.number) }
func (f *Frame[I]) Inputs() []I              { return f.inputs }
func (f *Frame[I]) Previous() []I            { return f.previous }
func (f *Frame[I]) Joined() []game.Joined    { return f.joined }
func (f *Frame[I]) Left() []game.Left        { return f.left }
func (f *Frame[I]) Commands() []game.Command { return f.commands }
func (f *Frame[I]) Rerun() bool              { return f.rerun }
func (f *Frame[I]) Shown() bool              { return f.shown }

func (f *Frame[I]) Presence(seat int) game.Presence { return presence(f.seated, f.absent, seat) }

func (f *Frame[I]) Rand() *rand.Rand {
	if !f.seeded {
		f.source.Seed(protocol.Scramble(f.seed), protocol.Scramble(f.seed^protocol.Scramble(uint64(f.number))))
		f.random = *rand.New(&f.source)
		f.seeded = true
	}
	return &f.random
}

func (f *Frame[I]) Emit(event any) {
	if f.events != nil {
		f.events.Emit(f.logFrame, f.number, event)
	}
}

func (f *Frame[I]) End(result wire.Message) {
	f.ended = true
	f.result = result
}

func presence(seated, absent protocol.Seats, seat int) game.Presence {
	switch {
	case !seated.Has(seat):
		return game.Empty
	case absent.Has(seat):
		return game.Absent
	}
	return game.Playing
}
