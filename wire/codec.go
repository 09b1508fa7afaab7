package wire

import (
	"strings"

	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/pack"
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
	typed     mem.Typed[T]
}

// CodecFor returns the codec of T, or an [ErrType] that names the field at fault.
func CodecFor[T any]() (*Codec[T], error) {
	p, _, err := planOf(new(T), "")
	if err != nil {
		return nil, err
	}
	c := &Codec[T]{plan: p, typed: mem.TypedFor[T]()}
	if p.code != nil {
		functions := p.code.Typed.(pack.Functions[*T])
		c.append, c.unmarshal = functions.Append, functions.Unmarshal
		return c, nil
	}
	c.append = func(dst []byte, v *T) ([]byte, error) { return p.append(dst, c.typed.Var(v)) }
	c.unmarshal = func(data []byte, v *T) error { return p.unmarshal(data, c.typed.Var(v)) }
	return c, nil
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
	for _, n := range c.leaves() {
		widths = append(widths, n.Bits)
	}
	return widths, c.plan.node.Fixed
}

// Analog says, for each of [Codec.Widths], whether the field is a quantity of which only the
// latest value matters, such as a stick. Those are floats, angles, fixed-point numbers, and
// integers of more than 16 values, unless they may be masks: unsigned, from 0 to 2^k-1.
func (c *Codec[T]) Analog() (analog []bool) {
	for _, n := range c.leaves() {
		mask := !n.Signed && n.Min == 0 && n.Step == 1 && n.Top == lowBits(n.Bits)
		quantity := n.Kind == schema.Int && (n.Fraction > 0 || n.Top >= 16 && !mask || strings.HasPrefix(n.Tag, "angle"))
		analog = append(analog, quantity || n.Kind >= schema.Float && n.Kind <= schema.Rotation)
	}
	return analog
}

func (c *Codec[T]) leaves() []*schema.Node {
	if !c.plan.node.Fixed {
		return nil
	}
	return appendLeaves(nil, c.plan.node)
}

func appendLeaves(leaves []*schema.Node, n *schema.Node) []*schema.Node {
	switch {
	case n.MinBits == 0:
	case n.IsLeaf():
		leaves = append(leaves, n)
	case n.Kind == schema.Struct:
		for _, f := range n.Fields {
			leaves = appendLeaves(leaves, f.Node)
		}
	case n.Kind == schema.Convert:
		leaves = appendLeaves(leaves, n.Elem)
	default:
		for range n.Len.Max {
			leaves = appendLeaves(leaves, n.Elem)
		}
	}
	return leaves
}
