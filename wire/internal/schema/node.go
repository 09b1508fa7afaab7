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

// MaxSpare is how many bytes of spare capacity a snapshot keeps for its slices. It bounds what a snapshot
// can make its reader allocate, beyond its own contents.
const MaxSpare = 16 << 20

// MaxLoadedSpare is what a reader allows, since what a 32-bit machine wrote may take twice the memory here.
const MaxLoadedSpare = 2 * MaxSpare

// A SpareBudget keeps the spare capacity that one load gives its slices within MaxLoadedSpare.
type SpareBudget struct{ bytes uint64 }

// Take returns count if the budget has room for so many elements, and otherwise 0.
func (b *SpareBudget) Take(count int, elem *Node) int {
	size := uint64(max(elem.Size, 1))
	if uint64(count) > (MaxLoadedSpare-b.bytes)/size {
		return 0
	}
	b.bytes += uint64(count) * size
	return count
}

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
	Mix           // Fields as the digits of one number; they are parts of the enclosing struct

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
	Base            *Field // what an integer is relative to, in the same struct
	Grid            Quantizer
	Start, Period   float64 // of a Circle
	Values          []mem.Var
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
	sparePairs sync.Pool // of a Map
	spareVars  sync.Pool
	calls      atomic.Int32 // of a Binary's methods, in progress

	// Measured once the whole schema is built.
	MinBits   int  // what any value takes; for a Fixed node, what every value takes
	Fixed     bool // the same leaves for every value
	Flat      bool // holds no pointer, skipped field or user's codec
	Shallow   bool // assignment copies it fully: it is Flat but for strings and constants
	Verbatim  bool // its memory on this machine is its encoding
	Recursive bool // may contain itself
	Strings   int  // how many strings a value may hold, where 2 stands for any more
	// Disposable is set for a Slice, Map or Pointer behind which a decoder has no use for the old value:
	// there is no skipped field, and no type that loads or converts itself.
	Disposable bool
}

// A Field is a part of a Struct, Mix or Rotation. Its Name may be a path, such as Pos[0].
type Field struct {
	Name string
	Was  []string // its former names, from the option was
	Part mem.Part // for a Mix, the whole of the enclosing struct
	*Node
}

// ZeroCodes are the codes nearest to zero in a range whose steps miss it. They stand for zero.
// Twin differs from Code only if zero lies halfway between the two, and then is never written.
type ZeroCodes struct{ Code, Twin uint64 }

// Has reports whether a code stands for zero.
func (z *ZeroCodes) Has(code uint64) bool { return z != nil && (code == z.Code || code == z.Twin) }

// Written returns the code to write in place of the nearest one. A decoded value must encode
// to the same bits again, or the two ends of a delta would disagree about its base.
func (z *ZeroCodes) Written(nearest uint64) uint64 {
	if z == nil {
		return nearest
	}
	return pack.Replace(nearest, z.Twin, z.Code)
}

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

// Identity returns what tells the target of a pointer, slice or map from others, or 0.
func (n *Node) Identity(v mem.Var) uintptr {
	if n.Kind == Pointer || n.Kind == Map || n.Kind == Slice && v.Elements().Len() > 0 {
		return v.Target()
	}
	return 0
}

// HasPresenceBit reports whether n starts with a bit that is 0 for nil.
func (n *Node) HasPresenceBit() bool { return n.KeepsNil || n.Kind == Pointer && !n.Required }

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
		n.Fixed, n.Strings = n.Fixed && part.Fixed, min(n.Strings+min(count, 2)*part.Strings, 2)
		n.Verbatim = n.Verbatim && part.Verbatim
		n.Flat, n.Shallow = n.Flat && part.Flat, n.Shallow && part.Shallow
	}
	n.Verbatim = (n.Kind == Struct || n.Kind == Array) && !n.Hooked || n.IsVerbatim()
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
	case n.HasPresenceBit():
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
	n.Verbatim = n.Verbatim && n.Size > 0 && uint64(n.MinBits) == 8*uint64(n.Size)
	if n.Kind == String {
		n.Strings = 1
	}
	if n.Kind >= Slice {
		n.Disposable = n.Kind <= Pointer
		n.Walk(func(reached *Node) {
			if len(reached.Skipped) > 0 || reached.Kind >= Binary {
				n.Disposable = false
			}
			n.Recursive = n.Recursive || reached == n
			if reached.Kind == String {
				n.Strings = 2
			}
		})
	}
}

// Nesting follows a walk down a recursive value, to stop it at a cycle or at MaxDepth.
// A walker saves it before Enter and puts it back on the way up.
type Nesting struct {
	depth int
	mark  uintptr // what was entered at the last depth that is a power of two (Brent's method)
}

// Enter goes down one reference. Its target may be 0 if it is not known.
func (s *Nesting) Enter(target uintptr, kind error) error {
	if target != 0 && target == s.mark {
		return fault.New(kind, "pointers form a cycle; refer to things by index, or give the type AppendBinary and UnmarshalBinary")
	}
	s.depth++
	if s.depth > MaxDepth {
		return fault.New(kind, "nested more than %d deep", MaxDepth)
	}
	if s.depth&(s.depth-1) == 0 {
		s.mark = target
	}
	return nil
}
