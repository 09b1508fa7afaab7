package locksteptest

import (
	"math/rand/v2"
	"slices"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/wire"
)

// randomInputs returns players who each change a few bits of their input about
// ten times a second, and now and then let go of everything.
func randomInputs[I any](players int, seed uint64) func(player, frame int) I {
	rest := restingInput[I]()
	hands := make([]hand[I], players)
	for i := range hands {
		hands[i].rng, hands[i].held = rand.New(rand.NewPCG(seed, uint64(i))), rest
	}
	return func(player, frame int) I {
		h := &hands[player]
		for ; h.frame < frame; h.frame++ {
			switch roll := h.rng.IntN(120); {
			case roll == 0:
				h.held = rest
			case roll < 20:
				h.change()
			}
		}
		return h.held
	}
}

// restingInput returns the zero value or, if the tags forbid that, the least of each field.
func restingInput[I any]() (rest I) {
	if _, err := wire.Marshal(&rest); err != nil {
		rest, _ = decode[I](make([]byte, lockstep.MaxInput))
	}
	return rest
}

// decode ignores what follows the input.
func decode[I any](data []byte) (input I, ok bool) {
	var reader wire.Reader
	reader.Reset(data)
	ok = wire.Read(&reader, &input, "") == nil
	return input, ok
}

type hand[I any] struct {
	rng   *rand.Rand
	frame int
	held  I
}

// change alters the encoded input until it decodes again, which gives values
// within the type's tags without knowing them.
func (h *hand[I]) change() {
	// A value that does not encode is the engine's to report; here it leaves data empty.
	data, _ := wire.Marshal(&h.held)
	bits := 8 * max(1, len(data))
	data = append(data, make([]byte, 64)...) // for lists and optional values to grow into
	for range 100 {
		altered, first := slices.Clone(data), h.rng.IntN(bits)
		flips := uint16(1|h.rng.IntN(2<<h.rng.IntN(8))) << (first % 8)
		altered[first/8] ^= byte(flips)
		altered[first/8+1] ^= byte(flips >> 8)
		if next, ok := decode[I](altered); ok {
			h.held = next
			return
		}
	}
}
