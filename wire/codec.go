package wire

import (
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// A Codec encodes and decodes one type without looking it up each time.
// It is safe for concurrent use.
//
// Values may be handed to their own methods, so Go puts a variable whose address is given
// to a Codec on the heap. To allocate nothing, reuse that variable.
type Codec[T any] struct {
	append    func(dst []byte, v *T) ([]byte, error)
	unmarshal func(data []byte, v *T) error
	plan      *plan
}

// CodecFor returns the codec of T, or an [ErrType] that names the field at fault.
func CodecFor[T any]() (*Codec[T], error) {
	p, _, err := planOf(new(T), "")
	if err != nil {
		return nil, err
	}
	return &Codec[T]{
		append:    mem.Cast[func([]byte, *T) ([]byte, error)](p.append),
		unmarshal: mem.Cast[func([]byte, *T) error](p.unmarshal),
		plan:      p,
	}, nil
}

// Append is the same as the function [Append].
func (c *Codec[T]) Append(dst []byte, v *T) ([]byte, error) { return c.append(dst, v) }

// Unmarshal is the same as the function [Unmarshal].
func (c *Codec[T]) Unmarshal(data []byte, v *T) error { return c.unmarshal(data, v) }

// Fingerprint identifies the layout of T and the names of its fields.
// It does not depend on package paths or on the machine.
func (c *Codec[T]) Fingerprint() uint64 { return c.plan.fingerprint() }

// Widths returns the size in bits, from 1 to 64, of each consecutive field in an encoded T,
// as [Reader.Uint] would read them. It reports false if the layout depends on the value.
func (c *Codec[T]) Widths() (widths []int, ok bool) {
	if !c.plan.node.Fixed {
		return nil, false
	}
	return appendWidths(nil, c.plan.node), true
}

func appendWidths(widths []int, n *schema.Node) []int {
	switch {
	case n.MinBits == 0:
	case n.IsLeaf():
		widths = append(widths, n.Bits)
	case n.Kind == schema.Struct:
		for _, f := range n.Fields {
			widths = appendWidths(widths, f.Node)
		}
	case n.Kind == schema.Convert:
		widths = appendWidths(widths, n.Elem)
	default:
		for range n.Len.Max {
			widths = appendWidths(widths, n.Elem)
		}
	}
	return widths
}
