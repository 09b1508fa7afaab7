package lockstep

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/instep-netcode/instep/lockstep/internal/author"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

func (s *simulation[S, I]) describeInput() (err error) {
	if s.inputs, err = wire.CodecFor[I](); err != nil {
		return err
	}
	bits := 0
	if widths, ok := s.inputs.Widths(); ok {
		analog := s.inputs.Analog()
		s.comparableInput = isPlain(reflect.TypeFor[I]())
		for i, width := range widths {
			s.fields, bits = append(s.fields, stream.Field{Bits: width, Analog: analog[i]}), bits+width
		}
	}
	s.log = stream.NewLog(stream.NewLayout(s.fields, func(input []byte) bool {
		var zero I
		s.probe = zero
		return s.inputs.Unmarshal(input, &s.probe) == nil
	}))
	return checkInputSize((bits + 7) / 8)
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
	if size > MaxInput {
		return fmt.Errorf("%w: it takes %d bytes, and may take %d; send bulk as commands", ErrTooLarge, size, MaxInput)
	}
	return nil
}

// narrowBits is the width of the widest field that is never taken for a stick.
const narrowBits = 5

func canMove(f stream.Field) bool { return f.Analog || f.Bits > narrowBits }

// splitter returns how to read an encoded input field by field, or nil if it has only buttons.
func (s *simulation[S, I]) splitter() author.Splitter {
	if _, fixed := s.inputs.Widths(); fixed && !slices.ContainsFunc(s.fields, canMove) {
		return nil
	}
	return func(dst []author.Leaf, input []byte) []author.Leaf {
		fields := s.fields
		if fields == nil {
			fields = s.fieldsOf(input)
		}
		var r wire.Reader
		r.Reset(input)
		for _, f := range fields {
			dst = append(dst, author.Leaf{Code: r.Uint(f.Bits), Wide: canMove(f), Analog: f.Analog})
		}
		return dst
	}
}

// fieldsOf lays out one value of an input whose size varies.
func (s *simulation[S, I]) fieldsOf(input []byte) (fields []stream.Field) {
	var value I
	if s.inputs.Unmarshal(input, &value) != nil {
		return nil
	}
	report, _ := s.inputs.Report(&value) // what has just been decoded can be encoded
	for _, part := range report {
		for bits := part.Bits; bits > 0; bits -= 64 {
			fields = append(fields, stream.Field{Bits: min(bits, 64)})
		}
	}
	return fields
}

// A heldInput is a local player's latest input.
type heldInput[I any] struct {
	input I
	valid bool
}

func (e *Engine[S, I]) takeInputs(inputs []I) (failure error) {
	if e.cfg.Spectate {
		return nil
	}
	if len(inputs) != len(e.cfg.Local) {
		return fmt.Errorf("lockstep: Update was given %d inputs for %d local players", len(inputs), len(e.cfg.Local))
	}
	for local := range inputs {
		held := &e.held[local]
		// Most ticks repeat the last input, and comparing costs a tenth of encoding.
		if held.valid && e.sim.comparableInput && any(held.input) == any(inputs[local]) {
			e.author.Hold(local)
			continue
		}
		held.input = inputs[local]
		if err := e.encodeInput(local); err != nil {
			failure = err
		}
	}
	return failure
}

func (e *Engine[S, I]) encodeInput(local int) error {
	held := &e.held[local]
	data, err := e.sim.inputs.Append(e.buffer[:0], &held.input)
	if err == nil {
		e.buffer, err = data, checkInputSize(len(data))
	}
	if held.valid = err == nil; err != nil {
		return fmt.Errorf("lockstep: the input of local player %d: %w", local, err)
	}
	e.author.Input(local, data, e.now)
	return nil
}
