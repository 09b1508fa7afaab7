package layout

import (
	"math"
	"reflect"

	"github.com/instep-netcode/instep/wire/internal/schema"
)

// A Fit says how well a type takes the values that a layout allows. It depends on no particular value.
type Fit uint8

// The fits, from the best to the worst.
const (
	Holds   Fit = iota // every value loads
	Narrows            // some values do not
	Lacks              // a stored field or variant has no place
)

// maxPairs bounds the work that a stored layout can ask for. Real ones have about one pair for each node.
const maxPairs = 1 << 18

// FitOf returns how a type fits a layout, by the rules of [Assign].
func FitOf(stored *Layout, n *schema.Node, codecs Codecs) Fit {
	f := fitter{assigner: assigner{Codecs: codecs}, stored: stored, seen: map[pair]bool{}}
	f.add(&stored.Nodes[0], n)
	for i := 0; i < len(f.pairs); i++ {
		if i == maxPairs {
			return Lacks
		}
		f.compare(f.pairs[i].stored, f.pairs[i].current)
	}
	return f.worst
}

type pair struct {
	stored  *Node
	current *schema.Node
}

// A fitter works through a queue, since a stored layout may be nested to any depth.
type fitter struct {
	assigner
	stored *Layout
	pairs  []pair
	seen   map[pair]bool
	worst  Fit
}

func (f *fitter) add(stored *Node, n *schema.Node) {
	if p := (pair{stored, n}); !f.seen[p] {
		f.seen[p] = true
		f.pairs = append(f.pairs, p)
	}
}

// need notes a worse fit unless the condition is met, and returns the condition.
func (f *fitter) need(condition bool, otherwise Fit) bool {
	if !condition {
		f.worst = max(f.worst, otherwise)
	}
	return condition
}

func (f *fitter) compare(stored *Node, n *schema.Node) {
	switch {
	case stored.Kind == Lock:
	case stored.Kind == Proxy:
		f.add(f.stored.part(stored, 0), n)
	case stored.Kind == Pointer && n.Kind == schema.Pointer:
		f.add(f.stored.part(stored, 0), n.Elem)
	case n.Kind == schema.Convert, n.Kind == schema.Pointer:
		f.add(stored, n.Elem)
	case stored.Kind == Pointer:
		f.need(!stored.Optional, Narrows)
		f.add(f.stored.part(stored, 0), n)
	case stored.isLeaf(), stored.Kind == Varint:
		f.need(f.holdsLeaf(stored, n), Narrows)
	case stored.Kind == Struct:
		f.shape(f.fieldsOf(stored), n)
	case stored.Kind == Union:
		f.variants(stored, n)
	case stored.Kind == Binary, stored.Kind == Custom:
		f.need(kindOf[n.Kind] == stored.Kind && schema.Name(n.Type) == stored.Names[0], Narrows)
	default:
		f.list(stored, n)
	}
}

// fieldsOf returns a struct as a record of nodes, with the digits of each mix put back in their fields.
func (f *fitter) fieldsOf(stored *Node) Value {
	var fields Value = record{}
	for i, p := range stored.Parts {
		part := f.stored.part(stored, i)
		if part.Kind == Mix {
			for k, digit := range part.Parts {
				fields = with(fields, digit.Name, f.stored.part(part, k))
			}
		} else if part.Kind != Lock {
			fields = with(fields, p.Name, part)
		}
	}
	return fields
}

// shape compares what fieldsOf returned, or a part of it.
func (f *fitter) shape(stored Value, n *schema.Node) {
	if node, ok := stored.(*Node); ok {
		f.add(node, n)
		return
	}
	for depth := 0; depth < schema.MaxDepth && (n.Kind == schema.Pointer || n.Kind == schema.Convert); depth++ {
		n = n.Elem
	}
	switch stored := stored.(type) {
	case list:
		if f.need(isList(n) && f.allowsCount(n, len(stored)), Narrows) {
			for _, element := range stored {
				f.shape(element, n.Elem)
			}
		}
	case record:
		if !f.need(n.Kind != schema.Rotation, Narrows) || !f.need(n.Kind == schema.Struct, Lacks) {
			return
		}
		sources, err := f.matches.sources(n, n.Declared, stored)
		f.need(err == nil, Lacks)
		for i, source := range sources {
			if source >= 0 {
				f.shape(stored[source].value, n.Declared[i].Node)
			}
		}
	}
}

func isList(n *schema.Node) bool { return n.Kind == schema.Array || n.Kind == schema.Slice }

func (f *fitter) allowsCount(n *schema.Node, count int) bool {
	return n.Kind == schema.Array && count <= n.Len.Max || f.allowsLength(n, count)
}

func (f *fitter) list(stored *Node, n *schema.Node) {
	isSameKind := kindOf[n.Kind] == stored.Kind || isList(n) && (stored.Kind == Array || stored.Kind == Slice)
	if !f.need(isSameKind, Narrows) {
		return
	}
	f.need(f.allowsCount(n, int(stored.Top)), Narrows)
	f.need(stored.Length == ExactLength || f.allowsCount(n, 0), Narrows)
	if stored.Kind == Map {
		f.add(f.stored.part(stored, 0), n.Key)
	}
	f.add(f.stored.part(stored, len(stored.Parts)-1), n.Elem)
}

func (f *fitter) variants(stored *Node, n *schema.Node) {
	if !f.need(n.Kind == schema.Union, Narrows) {
		return
	}
	types := variantsOf(n)
	namesakes := map[string]int{}
	for i, p := range stored.Parts {
		match := matchVariant(types, p.Name, namesakes[p.Name])
		namesakes[p.Name]++
		if f.need(match >= 0, Lacks) {
			f.add(f.stored.part(stored, i), types[match])
		}
	}
}

// holdsLeaf tries to assign the values that lie at the leaf's extremes.
func (f *fitter) holdsLeaf(stored *Node, n *schema.Node) bool {
	if kindOf[n.Kind] <= Varint {
		current := &Of(n).Nodes[0]
		if isSameLeaf(stored, current) {
			return true
		}
		if lacksCodes(stored, current) {
			return false
		}
	}
	if form := stored.Integer; stored.isRelative() { // With its base, it may be any value of its type.
		whole := IntegerForm{Width: form.Width, Fraction: form.Fraction, Signed: form.Signed, Step: 1}
		stored = &Node{Kind: Int, Top: math.MaxUint64 >> (64 - form.Width), Integer: &whole}
	}
	for _, code := range extremeCodes(stored) {
		value, err := f.stored.leaf(stored, code, 0)
		if err == nil && f.contents(n, reflect.New(n.Type).Elem(), value) != nil {
			return false
		}
	}
	return true
}

// lacksCodes finds what assigning cannot show: a leaf that rounds takes values that it could not tell apart,
// and a relative one is checked only beside its base.
func lacksCodes(stored, current *Node) bool {
	if current.isRelative() && !stored.isRelative() {
		return current.bits() < int(current.Integer.Width)
	}
	return current.Top < stored.Top && (current.rounds() || current.isRelative())
}

// isSameLeaf leaves out the parts, since they are indexes into different layouts.
func isSameLeaf(a, b *Node) bool {
	x, y := *a, *b
	x.Parts, y.Parts = nil, nil
	for _, n := range []*Node{&x, &y} { // A decoded list may be empty where a built one is nil.
		n.Zero = append([]uint64{}, n.Zero...)
		n.Numbers = append([]uint64{}, n.Numbers...)
		n.Names = append([]string{}, n.Names...)
		if n.Float != nil {
			n.Float = &FloatForm{n.Float.Double, append([]float64{}, n.Float.Terms...)}
		}
	}
	return reflect.DeepEqual(x, y)
}

// extremeCodes returns all of an enum's codes. Any other leaf has its least and greatest values at the ends
// of its codes or, if they wrap, in the middle, and its finest step next to those.
func extremeCodes(n *Node) (codes []uint64) {
	if n.Kind != IntEnum && n.Kind != TextEnum {
		return []uint64{0, 1, n.Top / 2, n.Top/2 + 1, n.Top - 1, n.Top}
	}
	for code := range n.Top + 1 {
		codes = append(codes, code)
	}
	return codes
}
