package sim

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/schedule"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// An inputCodec encodes and decodes the game's input.
type inputCodec[I any] struct {
	*wire.Codec[I]
	unmarshal func([]byte, *I) error // the codec's, unless a replay was made with another type
	fields    []stream.Field         // nil if the size varies
	plain     bool                   // equal inputs have equal encodings
	probe     I                      // scratch, so that checking an input does not allocate
}

func newInputCodec[I any]() (*inputCodec[I], error) {
	codec, err := wire.CodecFor[I]()
	if err != nil {
		return nil, err
	}
	c := &inputCodec[I]{Codec: codec, unmarshal: codec.Unmarshal}
	total := 0
	if widths, ok := codec.Widths(); ok {
		analog := codec.Analog()
		c.plain = isPlain(reflect.TypeFor[I]())
		for i, width := range widths {
			c.fields = append(c.fields, stream.Field{Bits: width, Analog: analog[i]})
			total += width
		}
	}
	return c, checkInputSize((total + 7) / 8)
}

// isPlain reports whether the type is made of numbers and booleans alone.
func isPlain(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isPlain(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !isPlain(field.Type) {
				return false
			}
		}
		return true
	}
	return t.Kind() <= reflect.Float64
}

func checkInputSize(size int) error {
	if size > protocol.MaxAction {
		return fmt.Errorf("%w: it takes %d bytes, and may take %d; send bulk as commands", protocol.ErrTooLarge, size, protocol.MaxAction)
	}
	return nil
}

func (c *inputCodec[I]) layout() stream.Layout {
	return stream.NewLayout(c.fields, func(input []byte) bool {
		var zero I
		c.probe = zero
		return c.unmarshal(input, &c.probe) == nil
	})
}

// decode sets a seat's input from its latest, or to a neutral one if its player is absent.
func (c *inputCodec[I]) decode(input *I, latest []byte, hasInput, absent bool) {
	// Saved states share what an input points to, so it is decoded into fresh memory.
	var neutral I
	*input = neutral
	if !hasInput {
		return
	}
	if c.unmarshal(latest, input) != nil {
		*input = neutral
		return
	}
	if absent {
		if own, ok := any(input).(interface{ Neutral() I }); ok {
			neutral = own.Neutral()
		}
		*input = neutral
	}
}

// narrowBits is the width of the widest field that is never taken for a stick.
const narrowBits = 5

func canMove(f stream.Field) bool { return f.Analog || f.Bits > narrowBits }

// splitter returns how to read an encoded input field by field, or nil if it has only buttons.
func (c *inputCodec[I]) splitter() schedule.Splitter {
	if _, fixed := c.Widths(); fixed && !slices.ContainsFunc(c.fields, canMove) {
		return nil
	}
	return func(dst []schedule.Leaf, input []byte) []schedule.Leaf {
		fields := c.fields
		if fields == nil {
			fields = c.fieldsOf(input)
		}
		var r wire.Reader
		r.Reset(input)
		for _, f := range fields {
			dst = append(dst, schedule.Leaf{Code: r.Uint(f.Bits), Wide: canMove(f), Analog: f.Analog})
		}
		return dst
	}
}

// fieldsOf lays out one value of an input whose size varies.
func (c *inputCodec[I]) fieldsOf(input []byte) (fields []stream.Field) {
	var value I
	if c.Unmarshal(input, &value) != nil {
		return nil
	}
	report, _ := c.Report(&value) // What has just been decoded can be encoded.
	for _, part := range report {
		for width := part.Bits; width > 0; width -= 64 {
			fields = append(fields, stream.Field{Bits: min(width, 64)})
		}
	}
	return fields
}

// Controls pass the inputs of a peer's own players to its scheduler.
type Controls[I any] struct {
	Scheduler *schedule.Scheduler

	codec  *inputCodec[I]
	held   []heldInput[I]
	buffer []byte
}

type heldInput[I any] struct {
	input I
	valid bool
}

// Add appends a local player.
func (c *Controls[I]) Add(encoded []byte) {
	c.held = append(c.held, heldInput[I]{})
	c.Scheduler.Add(encoded)
}

// Remove takes one away, and returns the commands that are lost by that.
func (c *Controls[I]) Remove(local int) (lost [][]byte) {
	c.held = slices.Delete(c.held, local, local+1)
	return c.Scheduler.Remove(local)
}

// Take is given each local player's input for one tick. If one is bad, its player's last input holds.
func (c *Controls[I]) Take(inputs []I, now time.Duration) (failure error) {
	if len(inputs) != len(c.held) {
		return fmt.Errorf("lockstep: Update was given %d inputs for %d local players", len(inputs), len(c.held))
	}
	for local := range inputs {
		held := &c.held[local]
		// Most ticks repeat the last input, and comparing costs a tenth of encoding.
		if held.valid && c.codec.plain && any(held.input) == any(inputs[local]) {
			c.Scheduler.Hold(local)
			continue
		}
		held.input = inputs[local]
		if err := c.encode(local, now); err != nil {
			failure = err
		}
	}
	return failure
}

func (c *Controls[I]) encode(local int, now time.Duration) error {
	held := &c.held[local]
	data, err := c.codec.Append(c.buffer[:0], &held.input)
	if err == nil {
		c.buffer = data
		err = checkInputSize(len(data))
	}
	held.valid = err == nil
	if err != nil {
		return fmt.Errorf("lockstep: the input of local player %d: %w", local, err)
	}
	c.Scheduler.Input(local, data, now)
	return nil
}
