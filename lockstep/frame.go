package lockstep

import (
	"math/rand/v2"

	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
	"github.com/instep-netcode/instep/wire"
)

// A Game is a pointer to a state S that steps on inputs I. Step must depend on nothing but the state
// and the frame, and change nothing but the state.
//
// The state may also have these methods:
//
//	Init(Setup)        // before frame 0 of each round, on the state as it was given to New
//	Restored()         // after a rollback, a snapshot or a rematch's Init, to rebuild wire:"-" caches
//	Checksum() uint64  // for a state with interfaces, funcs or cycles, or if Config.Unsaved is set
//	Describe() string  // for such a state, to explain a desync
//	Pointees(name func(unsafe.Pointer, reflect.Type)) // to name what a library's unsafe pointers lead to
//
// No other method is called before Init. A peer that joins late also calls Init before it loads its
// snapshot, so Init may build read-only data from the seed and settings. If the state is Unsaved, Init
// must clear the last round away itself. The manual is docs/existing-state.md.
//
// An absent player's input is the zero I, unless I has a method Neutral() I, which is called on their
// last input.
type Game[S, I any] interface {
	*S
	Step(*Frame[I])
}

// A Frame gives a step all that it may know. It and its slices are valid only during the step.
type Frame[I any] sim.Frame[I]

func (f *Frame[I]) own() *sim.Frame[I] { return (*sim.Frame[I])(f) }

// Number counts the frames of this round, from 0.
func (f *Frame[I]) Number() int { return f.own().Number() }

// Inputs returns each seat's input. Empty and absent seats have a neutral one.
func (f *Frame[I]) Inputs() []I { return f.own().Inputs() }

// Previous returns the inputs of the frame before, for telling a press from a held key.
func (f *Frame[I]) Previous() []I { return f.own().Previous() }

// Presence says whether anybody is playing the seat.
func (f *Frame[I]) Presence(seat int) Presence { return f.own().Presence(seat) }

// Joined lists the players who take a seat on this frame. Those seated before frame 0 are in [Setup].
func (f *Frame[I]) Joined() []Joined { return f.own().Joined() }

// Left lists the seats that are given up on this frame.
func (f *Frame[I]) Left() []Left { return f.own().Left() }

// Commands lists this frame's commands, in seat order.
func (f *Frame[I]) Commands() []Command { return f.own().Commands() }

// Rerun reports whether this frame has run before. A step may then skip drawing and sound, but must
// leave the same state.
func (f *Frame[I]) Rerun() bool { return f.own().Rerun() }

// Shown reports whether this frame will be drawn. It is false on a rerun, while catching up or seeking,
// and for all but the last of the frames that one Update runs. A step may then skip its picture, but must
// leave the same state.
func (f *Frame[I]) Shown() bool { return f.own().Shown() }

// Rand returns random numbers that depend only on the round's seed and this frame's number.
func (f *Frame[I]) Rand() *rand.Rand { return f.own().Rand() }

// Emit reports something for sound or effects. It must not point into the state. Update returns it once,
// however often the frame runs, and even if a correction moves it by a few frames.
//
// Two events are the same one if their types and discrete fields are. Floats, fixed numbers and funcs
// do not count, since a correction shifts a position. An event with a method EventKey() uint64 is known
// by its type and that key alone.
func (f *Frame[I]) Emit(event any) { f.own().Emit(event) }

// End makes this the round's last frame. Every peer gets an [Ended] event once that is certain, and a
// result that differs between peers is a desync. A peer that arrives later gets the result only if it
// is an int, a bool, a string or of a type in Messages.
func (f *Frame[I]) End(result wire.Message) { f.own().End(result) }

// Setup is what all peers agree on before a round: its Seed, the Settings, the Seats as [SeatInfo], and
// a Rand that is derived from the seed.
type Setup = game.Setup

// SeatInfo describes one seat: its [Player], its [Presence], and whether it is Ready for the next round.
type SeatInfo = game.SeatInfo

// A Player is who sits in a seat. The Name has up to 128 bytes, and its control characters arrive as
// spaces. Details, such as the chosen character, are nil or up to 256 bytes of a type in Messages.
type Player = game.Player

// Presence says whether anybody is playing a seat.
type Presence = game.Presence

// The kinds of presence.
const (
	Empty   = game.Empty
	Playing = game.Playing
	Absent  = game.Absent // suspended, or in a hidden tab; the seat is kept
)
