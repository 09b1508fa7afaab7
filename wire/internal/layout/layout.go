// Package layout reads data by a schema that was stored with it, and not by the program's types.
//
// [Of] turns a type's schema into a [Layout], which a file can hold. [Layout.Read] turns data into
// a tree of values by that layout alone. [Assign] puts such a tree into the program's type, field
// by field name, and [Generic] gives it to a program that lacks the type.
//
// A layout that comes from a file is untrusted, so it must pass [Layout.Check] before any other use.
package layout

import "math/bits"

// Kind is a way of laying out a value. Files hold these numbers, so new ones go at the end.
type Kind uint8

// The kinds up to Mix are leaves: one code from 0 to Top. docs/wire-format.md specifies each.
const (
	Bool Kind = iota
	Int
	Float // IEEE bits, as many as Top has
	Grid
	Circle
	Turn
	Scaled
	Rotation // Parts are the four components
	IntEnum
	TextEnum
	Table
	Mix // Parts are the digits, named by their paths from the enclosing struct

	Varint
	String // the one Part is a character
	Struct
	Array
	Slice
	Map // Parts are the key and the element
	Pointer
	Union // Parts are the variants, or a registry's messages
	Binary
	Custom
	Proxy
	Lock     // its Part only fills its place
	Snapshot // Parts are a game state's layouts with its tags and without

	kinds
)

// A Layout describes a type's encoding. Its own encoding by package wire is part of the file
// format, so neither it nor the types that it holds may change.
type Layout struct {
	Nodes []Node // the first is the root
}

// A Node describes one type under one tag.
type Node struct {
	Kind     Kind
	Top      uint64 `wire:"varint"` // a leaf's highest code, or a list's greatest length
	Optional bool   // it may be nil, which takes a presence bit or a Union's code 0
	Length   Length
	Parts    []Part
	Integer  *IntegerForm
	Float    *FloatForm
	Zero     []uint64 `wire:"varint"` // codes that stand for zero, whatever the steps say
	Numbers  []uint64 `wire:"varint"` // the values of an IntEnum
	Names    []string // the values of a TextEnum, or the type of a Binary or Custom
}

// Length is how a list gives its number of elements.
type Length uint8

// The forms of length.
const (
	ExactLength   Length = iota // always Top
	BoundedLength               // a leaf from 0 to Top
	VarintLength
)

// A Part is a field, variant or element.
type Part struct {
	Name string
	Node uint32 `wire:"varint"`
}

// IntegerForm says how a code becomes an integer.
type IntegerForm struct {
	Width, Fraction uint8
	Signed, Angle   bool
	Min             int64  `wire:"varint"`
	Step            uint64 `wire:"varint"` // for Scaled, the span of the whole range
	From            string // the earlier field that it is relative to
}

// FloatForm says how a code becomes a float.
type FloatForm struct {
	Double bool
	Terms  []float64 // a Grid's origin, stride and divisor, or a Circle's start and period
}

func (n *Node) bits() int { return bits.Len64(n.Top) }

func (n *Node) isLeaf() bool { return n.Kind <= Mix }

func (n *Node) isRelative() bool { return n.Integer != nil && n.Integer.From != "" }

func (n *Node) rounds() bool {
	isShortFloat := n.Kind == Float && (n.bits() == 16 || n.bits() == 32 && n.Float.Double)
	return isShortFloat || n.Kind >= Grid && n.Kind <= Rotation
}

func (l *Layout) part(n *Node, i int) *Node { return &l.Nodes[n.Parts[i].Node] }

// IsState reports whether l describes snapshots of a game's state.
func (l *Layout) IsState() bool { return l.Nodes[0].Kind == Snapshot }

// isByte reports whether n is a byte that is stored as it is.
func (n *Node) isByte() bool {
	return n.Kind == Int && n.Top == 0xff && len(n.Zero) == 0 && *n.Integer == byteForm
}
