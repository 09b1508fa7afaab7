package schema

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// Fingerprint identifies a layout and the names of its fields. Stored files carry it, so
// the text that it hashes is part of the format and must never change.
func (n *Node) Fingerprint() uint64 { return xxh3.HashString(n.Describe()) }

// Stamp identifies all that generated code depends on: the layout, and what else decides
// how a value is reached.
func (n *Node) Stamp() uint64 {
	text := n.Describe()
	note := func(part *Node) { text += fmt.Sprint(" ", part.Kind, part.Hooked, len(part.Skipped), part.Tag) }
	note(n)
	n.Walk(note)
	return xxh3.HashString(text)
}

// Describe returns the canonical text of a schema.
func (n *Node) Describe() string {
	var d describer
	d.node(n)
	return d.text.String()
}

type describer struct {
	text      strings.Builder
	recursive []*Node // those met so far
}

func (d *describer) print(format string, args ...any) { fmt.Fprintf(&d.text, format, args...) }

func (d *describer) node(n *Node) {
	if i := slices.Index(d.recursive, n); i >= 0 {
		d.print("^%d", i)
		return
	}
	if n.Recursive {
		d.recursive = append(d.recursive, n)
	}
	d.number(n)
	switch n.Kind {
	case Bool:
		d.print("bool")
	case Int:
		d.print("(%d,%d,%d)", int64(n.Min), n.Step, n.Top)
	case Varint:
		d.print("(varint)")
	case Half:
		d.print("(half)")
	case Single:
		d.print("(single)")
	case Grid:
		d.print("(grid,%x,%x,%d)", math.Float64bits(n.Grid.Low), math.Float64bits(n.Grid.High), n.Top)
	case Circle:
		d.print("(angle,%x,%x,%d)", math.Float64bits(n.Start), math.Float64bits(n.Period), n.Top)
	case Turn:
		d.print("(angle,%d)", n.Top)
	case Scaled:
		d.print("(grid,%d,%d,%d)", int64(n.Min), n.Span, n.Top)
	case Enum:
		d.print("(enum")
		for _, listed := range n.Values {
			switch v := listed.Reflect(); {
			case v.CanInt():
				d.print(",%d", v.Int())
			case v.CanUint():
				d.print(",%d", v.Uint())
			default:
				d.print(",%x", v.String())
			}
		}
		d.print(")")
	case Table:
		d.print("table(%d)", n.Top)
	case Rotation:
		d.print("rotation(%d)", n.Bits)
		d.fields(n.Fields)
	case Mix:
		d.print("mix")
		d.fields(n.Fields)
	case Struct:
		d.fields(n.Fields)
	case Union:
		var variants []Field
		for _, v := range n.Variants {
			variants = append(variants, Field{Name: Name(v.Type), Node: v.Node})
		}
		d.print("union")
		d.fields(variants)
	case Pointer:
		if !n.Required {
			d.print("?")
		}
		d.node(n.Elem)
	case Convert:
		d.node(n.Elem)
	case Custom:
		d.print("custom(%s)", Name(n.Type))
	case Binary:
		d.print("binary(%s)", Name(n.Type))
		d.list(n)
	case String, Array, Slice, Map:
		d.list(n)
	}
	if n.Zero != nil {
		d.print("zero")
	}
}

func (d *describer) number(n *Node) {
	switch {
	case n.Width > 0 && n.Signed:
		d.print("i%d", n.Width)
	case n.Width > 0:
		d.print("u%d", n.Width)
	case n.Kind >= Float && n.Kind <= Circle:
		d.print("f%d", 8*n.Size)
	}
	if n.Fraction > 0 {
		d.print(".%d", n.Fraction)
	}
	if n.Base != nil {
		d.print("-%s", n.Base.Name)
	}
}

func (d *describer) fields(fields []Field) {
	d.print("{")
	for _, f := range fields {
		d.print("%s:", f.Name)
		d.node(f.Node)
		d.print(";")
	}
	d.print("}")
}

func (d *describer) list(n *Node) {
	if n.KeepsNil {
		d.print("?")
	}
	switch {
	case n.Len.Exact:
		d.print("[%d]", n.Len.Max)
	case n.Len.Varint:
		d.print("[]")
	default:
		d.print("[..%d]", n.Len.Max)
	}
	if n.Key != nil {
		d.node(n.Key)
		d.print("=>")
	}
	d.node(n.Elem)
}
