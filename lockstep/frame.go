package lockstep

import (
	"math/rand/v2"

	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/lockstep/internal/timeline"
	"github.com/instep-netcode/instep/wire"
)

// A Game is a pointer to a state S that steps on inputs I. Step must depend on nothing but the state
// and the frame, and change nothing but the state.
//
// The state may also have these methods:
//
//	Init(Setup)        // before frame 0 of each round, on the state as it was given to New
//	Restored()         // after a rollback, a snapshot or a rematch's Init, to rebuild wire:"-" caches
//	Checksum() uint64  // if Config.Unsaved is set; Init must then clear the last round away itself
//
// A peer that joins late also calls Init before it loads its snapshot, so Init may build read-only
// data from the seed and settings.
//
// An absent player's input is the zero I, unless I has a method Neutral() I, which is called on their
// last input.
type Game[S, I any] interface {
	*S
	Step(*Frame[I])
}

// Presence says whether anybody is playing a seat.
type Presence uint8

// The kinds of presence.
const (
	Empty Presence = iota
	Playing
	Absent // suspended, or in a hidden tab; the seat is kept
)

func (p Presence) String() string { return [...]string{"empty", "playing", "absent"}[p] }

// SeatInfo describes one seat.
type SeatInfo struct {
	Player
	Presence Presence
	Ready    bool // for the next round
}

// Setup is what all peers agree on before a round.
type Setup struct {
	Seed     uint64
	Settings wire.Message
	Seats    []SeatInfo
	Rand     *rand.Rand // derived from Seed; do not keep it
}

// A Command is a one-shot message from a seat. One that lands outside a round is reported as an event.
type Command struct {
	Seat    int
	Message wire.Message
}

// A Frame gives a step all that it may know. It and its slices are valid only during the step.
type Frame[I any] struct {
	number           int
	inputs, previous []I
	seated, absent   stream.Seats
	joined           []Joined
	left             []Left
	commands         []Command
	rerun            bool

	seed   uint64
	seeded bool
	source rand.PCG
	random rand.Rand

	events   *timeline.Events // nil while an audit repeats the frame
	logFrame int
	ended    bool
	result   wire.Message
}

// Number counts the frames of this round, from 0.
func (f *Frame[I]) Number() int { return f.number }

// Inputs returns each seat's input. Empty and absent seats have a neutral one.
func (f *Frame[I]) Inputs() []I { return f.inputs }

// Previous returns the inputs of the frame before, for telling a press from a held key.
func (f *Frame[I]) Previous() []I { return f.previous }

// Presence says whether anybody is playing the seat.
func (f *Frame[I]) Presence(seat int) Presence { return presence(f.seated, f.absent, seat) }

// Joined lists the players who take a seat on this frame. Those seated before frame 0 are in [Setup].
func (f *Frame[I]) Joined() []Joined { return f.joined }

// Left lists the seats that are given up on this frame.
func (f *Frame[I]) Left() []Left { return f.left }

// Commands lists this frame's commands, in seat order.
func (f *Frame[I]) Commands() []Command { return f.commands }

// Rerun reports whether this frame has run before. A step may then skip drawing and sound, but must
// leave the same state.
func (f *Frame[I]) Rerun() bool { return f.rerun }

// Rand returns random numbers that depend only on the round's seed and this frame's number.
func (f *Frame[I]) Rand() *rand.Rand {
	if !f.seeded {
		f.source.Seed(scramble(f.seed), scramble(f.seed^scramble(uint64(f.number))))
		f.random, f.seeded = *rand.New(&f.source), true
	}
	return &f.random
}

// Emit reports something for sound or effects. Update returns it once, however often the frame runs,
// and even if a correction moves it by a few frames. It must not point into the state.
func (f *Frame[I]) Emit(event any) {
	if f.events != nil {
		f.events.Emit(f.logFrame, f.number, event)
	}
}

// End makes this the round's last frame. Every peer gets an [Ended] event once that is certain. A peer
// that arrives later gets the result only if it is an int, a bool, a string or of a type in Messages.
func (f *Frame[I]) End(result wire.Message) { f.ended, f.result = true, result }

func presence(seated, absent stream.Seats, seat int) Presence {
	switch {
	case seat < 0 || !seated.Has(seat):
		return Empty
	case absent.Has(seat):
		return Absent
	}
	return Playing
}

// scramble spreads nearby numbers apart, as SplitMix64 does. Replays depend on its exact values.
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
