package workload

import (
	"slices"

	"github.com/instep-netcode/instep/lockstep"
)

// An input is a controller's state, declared as a game would.
type input[I any] interface {
	comparable
	from(fields) I
	buttons() uint64 // the part in which every change counts
	bits() uint64    // all of it
}

type keys struct{ Up, Down, Left, Right, Kick bool }

func (keys) from(f fields) keys {
	return keys{f[0]&1 != 0, f[0]&2 != 0, f[0]&4 != 0, f[0]&8 != 0, f[0]&16 != 0}
}

func (k keys) buttons() uint64 {
	return bit(k.Up) | bit(k.Down)<<1 | bit(k.Left)<<2 | bit(k.Right)<<3 | bit(k.Kick)<<4
}

func (k keys) bits() uint64 { return k.buttons() }

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

type gamepad struct {
	Buttons      uint16 `wire:"range=0..8191"`
	X, Y, CX, CY int8
	L, R         uint8 `wire:"range=0..140"`
}

func (gamepad) from(f fields) gamepad {
	return gamepad{uint16(f[0]), int8(f[1]), int8(f[2]), int8(f[3]), int8(f[4]), uint8(f[5]), uint8(f[6])}
}

func (g gamepad) buttons() uint64 { return uint64(g.Buttons) }

func (g gamepad) bits() uint64 {
	all := g.buttons()
	for _, axis := range [...]uint8{uint8(g.X), uint8(g.Y), uint8(g.CX), uint8(g.CY), g.L, g.R} {
		all = all<<8 | uint64(axis)
	}
	return all
}

// A world is 64 bytes, plus Bulk, that depend on every input so far.
type world[I input[I]] struct {
	Hash    uint64
	Cells   [7]uint64
	Bulk    []uint64
	Witness *witness[I] `wire:"-"`
}

func newWorld[I input[I]](bytes int, witness *witness[I]) *world[I] {
	w := &world[I]{Witness: witness}
	if bytes > 64 {
		w.Bulk = make([]uint64, (bytes-64+7)/8)
	}
	return w
}

func (w *world[I]) Init(setup lockstep.Setup) {
	if w.Witness != nil {
		w.Witness.seat = slices.IndexFunc(setup.Seats, func(s lockstep.SeatInfo) bool { return s.Name == w.Witness.name })
	}
}

func (w *world[I]) Step(f *lockstep.Frame[I]) {
	w.advance(f.Inputs())
	if w.Witness != nil {
		w.Witness.see(f)
	}
}

func (w *world[I]) advance(inputs []I) {
	for _, in := range inputs {
		w.Hash = mix(w.Hash, in.bits())
	}
	w.Cells[w.Hash%7] += w.Hash
	if len(w.Bulk) > 0 {
		w.Bulk[w.Hash%uint64(len(w.Bulk))] += w.Hash
	}
}

func (w *world[I]) digest() uint64 {
	sum := w.Hash
	for _, word := range slices.Concat(w.Cells[:], w.Bulk) {
		sum = mix(sum, word)
	}
	return sum
}

func mix(hash, value uint64) uint64 {
	hash = (hash ^ value + 1) * 0x9e3779b97f4a7c15
	return hash ^ hash>>29
}
