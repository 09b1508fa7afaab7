// Package schema parses tags and decides the layout of each type. The run-time codec, the
// generator and the operations on game states all work from the Nodes that it builds.
package schema

import (
	"math/bits"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/pack"
)

// Limits, which package wire exports and documents.
const (
	MaxLen   = 1 << 26
	MaxDepth = 10_000
)

// Kind is a way of laying out a value.
type Kind uint8

// The kinds up to Mix are leaves: one code from 0 to Top, in Bits bits.
const (
	Bool     Kind = iota
	Int           // (value - Base - Min) / Step, wrapping at the type's width
	Float         // the IEEE bits
	Half          // a float rounded to 16 bits
	Single        // a float rounded to 32 bits
	Grid          // a quantized float
	Circle        // a float angle
	Turn          // the top bits of an integer angle
	Scaled        // a fixed-point number, rounded from Span raw units to Top steps
	Rotation      // the smallest three of the four Fields
	Enum          // an index into Values
	Table         // 0 for nil, or 1 + an index into Entries
	Mix           // Fields as the digits of one number; offsets are from the enclosing struct

	Varint
	String
	Struct
	Array
	Slice
	Map
	Pointer
	Union
	Binary  // the type's AppendBinary and UnmarshalBinary
	Custom  // a codec that the user wrote
	Convert // the user converts to and from Elem
)

// A Node is the layout of one type under one tag. Nodes of recursive types form cycles.
type Node struct {
	Kind Kind
	Type reflect.Type
	Mem  *mem.Type // the same type
	Size uintptr
	Tag  string // in canonical form

	// Leaves and Varint.
	Bits            int
	Top             uint64
	Signed          bool
	Width           int // of an integer type; 64 for int on every machine
	Min, Step, Span uint64
	Fraction        int    // fraction bits of a fixed-point type
	Base            *Field // what an integer is relative to; its Offset is counted backwards
	Grid            Quantizer
	Start, Period   float64 // of a Circle
	Values          []reflect.Value
	Zero            *ZeroCodes // nil if zero is exact anyway, or is out of range

	// Containers.
	Len       Length
	Fields    []Field
	Declared  []Field               // a Struct's fields before any were joined into a Mix
	Skipped   []reflect.StructField // tagged "-"
	Key, Elem *Node
	Variants  []Variant
	Required  bool // a Pointer with no presence bit
	KeepsNil  bool // a Slice or Map that starts with a presence bit
	Hooked    bool // AfterDecode runs
	*Definition
	spareEntries *sync.Pool   // of a Map
	calls        atomic.Int32 // of a Binary's methods, in progress

	// Measured once the whole schema is built.
	MinBits   int  // what any value takes; for a Fixed node, what every value takes
	Fixed     bool // the same leaves for every value
	Flat      bool // holds no pointer, skipped field or user's codec
	Shallow   bool // assignment copies it fully: it is Flat but for strings and constants
	Recursive bool // may contain itself
}

// A Field is a part of a Struct, Mix or Rotation. Its Name may be a path, such as Pos[0].
type Field struct {
	Name   string
	Was    []string // its former names, from the option was
	Offset uintptr
	Part   mem.Part // for a Mix, the whole of the enclosing struct
	*Node
}

// ZeroCodes are the codes nearest to zero in a range whose steps miss it. They stand for zero.
// Twin differs from Code only if zero lies halfway between the two, and then is never written.
type ZeroCodes struct{ Code, Twin uint64 }

// A Quantizer holds a Grid's range and the arguments for pack.Quantize, and for pack.Value32
// (Origin and Stride) or pack.Value64.
type Quantizer struct {
	Low, High               float64
	Scale, Offset           float64
	Origin, Stride, Divisor float64
}

// Code returns the nearest code, or the largest uint64 if v is NaN or out of range.
func (q *Quantizer) Code(v float64) uint64 {
	if v >= q.Low && v <= q.High {
		return pack.Quantize(v, q.Scale, q.Offset)
	}
	return noCode
}

// Length is how a string, slice, array or map gives its number of elements.
type Length struct {
	Max    int
	Exact  bool // always Max, and not sent
	Varint bool // otherwise in Bits bits
	Bits   int
}

// A Variant is one dynamic type of an interface.
type Variant struct {
	*Node
	Tab    mem.Ptr // the first word of an interface that holds it
	Direct bool    // the second word is the value itself, not its address
}

// Address returns where the value held by an interface of this variant lies.
func (v *Variant) Address(held *mem.Interface) mem.Ptr {
	if v.Direct {
		return mem.Of(&held.Data)
	}
	return held.Data
}

// Open makes an interface hold this variant, and returns where its value may be written.
// If it held this variant already, the value is kept.
func (v *Variant) Open(held *mem.Interface) (at mem.Ptr, kept bool) {
	kept = held.Tab == v.Tab
	old := held.Data
	if !v.Direct { // a boxed value may be shared, so it must not be changed
		held.Data = mem.New(v.Type)
		if kept {
			mem.Assign(v.Type, held.Data, old)
		}
	} else if !kept {
		held.Data = nil
	}
	held.Tab = v.Tab
	return v.Address(held), kept
}

// Target returns what identifies the value that the reference at p leads to, or nil.
func (n *Node) Target(p mem.Ptr) mem.Ptr {
	if n.Kind == Pointer || n.Kind == Map || n.Kind == Slice && mem.At[mem.Slice](p).Len > 0 {
		return *mem.At[mem.Ptr](p)
	}
	return nil
}

// SetNil sets the pointer, slice, map or interface at p to nil.
func (n *Node) SetNil(p mem.Ptr) {
	switch n.Kind {
	case Slice:
		*mem.At[mem.Slice](p) = mem.Slice{}
	case Union:
		*mem.At[mem.Interface](p) = mem.Interface{}
	default:
		*mem.At[mem.Ptr](p) = nil
	}
}

// VariantOf returns which of a Union's variants the non-nil interface at p holds.
func (n *Node) VariantOf(p mem.Ptr) (int, error) {
	tab := mem.At[mem.Interface](p).Tab
	for i := range n.Variants {
		if n.Variants[i].Tab == tab {
			return i, nil
		}
	}
	held := mem.Value(n.Type, p).Elem().Type()
	for i := range n.Variants {
		if n.Variants[i].Type == held { // the runtime may keep two tables for one type
			return i, nil
		}
	}
	for _, v := range n.Variants {
		if v.Type == reflect.PointerTo(held) || held == reflect.PointerTo(v.Type) {
			return 0, fault.New(fault.ErrValue, "%v is not a variant of %v, but %v is; use that, or add it to wire.DefineUnion", held, n.Type, v.Type)
		}
	}
	return 0, fault.New(fault.ErrValue, "%v is not a variant of %v; add it to wire.DefineUnion", held, n.Type)
}

// IsLeaf reports whether n is a single code of a fixed width.
func (n *Node) IsLeaf() bool { return n.Kind <= Mix }

// IsByte reports whether n is a byte that is sent as it is.
func (n *Node) IsByte() bool { return n.Size == 1 && n.IsVerbatim() }

// IsVerbatim reports whether n is a number whose memory is its encoding on this machine.
func (n *Node) IsVerbatim() bool {
	whole := n.Kind == Float || n.Kind == Int && n.Top == ones(8*int(n.Size)) && n.Width == 8*int(n.Size) && n.Min == 0
	return whole && !n.Hooked && (n.Size == 1 || mem.LittleEndian)
}

// ElementBits returns the least that one element of a String, Slice or Map takes, and
// whether that is a padding bit: elements of no bits get one, so that none comes free.
func (n *Node) ElementBits() (least int, padded bool) {
	least = n.Elem.MinBits
	if n.Key != nil {
		least += n.Key.MinBits
	}
	return max(least, 1), least == 0
}

// Delegated reports whether generated code leaves n to the run-time codec.
func (n *Node) Delegated() bool {
	return n.Kind == Table || n.Kind == Map || n.Kind >= Union || n.Recursive || n.Zero != nil
}

func (n *Node) setTop(top uint64) { n.Top, n.Bits = top, bits.Len64(top) }

func (n *Node) children() []*Node {
	var children []*Node
	for _, f := range n.Fields {
		children = append(children, f.Node)
	}
	for _, v := range n.Variants {
		children = append(children, v.Node)
	}
	for _, child := range []*Node{n.Key, n.Elem} {
		if child != nil {
			children = append(children, child)
		}
	}
	return children
}

// Walk visits each node that can be reached from n's children, once.
func (n *Node) Walk(visit func(*Node)) {
	seen := map[*Node]bool{}
	var walk func(*Node)
	walk = func(n *Node) {
		for _, child := range n.children() {
			if !seen[child] {
				seen[child] = true
				visit(child)
				walk(child)
			}
		}
	}
	walk(n)
}

// measure fills in the facts that depend on other nodes.
func (n *Node) measure(done map[*Node]bool) {
	if done[n] {
		return
	}
	done[n] = true
	const huge = 1 << 30 // keeps the sums within a 32-bit int
	add := func(count int, part *Node) {
		part.measure(done)
		n.MinBits = int(min(int64(n.MinBits)+int64(count)*int64(part.MinBits), huge))
		n.Fixed = n.Fixed && part.Fixed
		n.Flat, n.Shallow = n.Flat && part.Flat, n.Shallow && part.Shallow
	}
	switch {
	case n.IsLeaf():
		n.MinBits, n.Fixed, n.Shallow = n.Bits, true, true
		n.Flat = n.Kind != Table && (n.Kind != Enum || n.Width > 0)
		for _, f := range n.Fields {
			f.measure(done)
			n.Flat = n.Flat && f.Flat
		}
	case n.Kind == Varint:
		n.MinBits, n.Flat, n.Shallow = 8, true, true
	case n.Kind == Struct:
		n.Fixed, n.Flat, n.Shallow = true, len(n.Skipped) == 0, len(n.Skipped) == 0
		for _, f := range n.Fields {
			add(1, f.Node)
		}
	case n.Kind == Array:
		n.Fixed, n.Flat, n.Shallow = true, true, true
		add(n.Len.Max, n.Elem)
	case n.Kind == Convert:
		n.Fixed = true
		add(1, n.Elem)
	case n.KeepsNil, n.Kind == Pointer && !n.Required:
		n.MinBits = 1
	case n.Len.Varint:
		n.MinBits = 8
	case n.Len.Exact && n.Kind != Map:
		n.Elem.measure(done)
		n.Fixed = n.Elem.MinBits > 0
		add(n.Len.Max, n.Elem)
	default:
		n.MinBits = n.Bits + n.Len.Bits
	}
	n.Shallow = n.Shallow || n.Kind == String
	if n.Kind >= Slice {
		n.Walk(func(reached *Node) { n.Recursive = n.Recursive || reached == n })
	}
}

// Nesting follows a walk down a recursive value, to stop it at a cycle or at MaxDepth.
// A walker saves it before Enter and puts it back on the way up.
type Nesting struct {
	depth int
	mark  mem.Ptr // what was entered at the last depth that is a power of two (Brent's method)
}

// Enter goes down one reference. Its target may be nil if it is not known.
func (s *Nesting) Enter(target mem.Ptr, kind error) error {
	if target != nil && target == s.mark {
		return fault.New(kind, "pointers form a cycle; refer to things by index, or give the type AppendBinary and UnmarshalBinary")
	}
	if s.depth++; s.depth > MaxDepth {
		return fault.New(kind, "nested more than %d deep", MaxDepth)
	}
	if s.depth&(s.depth-1) == 0 {
		s.mark = target
	}
	return nil
}
