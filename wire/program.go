package wire

import (
	"reflect"
	"time"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/pack"
)

// A program is a schema flattened into steps, which encode.go and decode.go interpret.
// Structs and short arrays leave no trace in it.
type program struct{ first, last *step }

// A place is a part of the value that a program is for.
type place struct {
	part mem.Part
	node *schema.Node
	base mem.Part // what an integer is relative to, or else the same as part
	path string
}

type stepKind uint8

const (
	integersStep stepKind = iota // a word with nothing else in it
	wordStep
	memoryStep // fields as they are in memory, with elem to explain a failure
	varintStep
	textStep
	sliceStep   // one that is neither recursive nor told from nil
	pointerStep // an optional value that is not recursive
	timeStep
	nodeStep      // whatever node.Kind says
	generatedStep // code, with elem to explain a failure
	hookStep      // AfterDecode
)

type step struct {
	next *step
	kind stepKind
	word

	place
	least     int    // the bits that an element takes at least
	short     uint64 // a length below this is a plain number
	shortBits uint   // of so many bits
	padded    bool   // an element that takes no bits is given a zero bit
	verbatim  bool   // the elements are copied as they are
	key, elem *program
	variants  []*program
	code      *pack.Code

	numberSize uintptr // of each element, if those are plain numbers
	groups     []group // or else, if they are small
}

// An array is flattened, not looped over, up to this length and this size.
const (
	unrolledLength = 8
	unrolledBytes  = 128
)

// A time is the commonest type with AppendBinary, and calling that directly takes a third as long.
var times = mem.TypedFor[time.Time]()

type compiler struct {
	programs  map[*schema.Node]*program
	generated bool // use generated code where there is some
	err       error
}

func compile(n *schema.Node, generated bool) (*program, error) {
	c := compiler{programs: map[*schema.Node]*program{}, generated: generated}
	p := c.program(n)
	return p, c.err
}

func (c *compiler) program(n *schema.Node) *program {
	if n == nil || c.programs[n] != nil {
		return c.programs[n]
	}
	p := new(program)
	c.programs[n] = p
	c.add(p, place{part: n.Mem.Whole(), node: n})
	return p
}

func (c *compiler) add(p *program, at place) {
	var code *pack.Code
	if c.generated && c.err == nil {
		code, c.err = generatedCode(at.node)
	}
	if code == nil || code.Write == nil {
		c.expand(p, at)
		return
	}
	plain := new(program)
	c.expand(plain, place{part: at.node.Mem.Whole(), node: at.node})
	p.addStep(step{kind: generatedStep, place: at, code: code, elem: plain})
}

func (c *compiler) expand(p *program, at place) {
	if at.node.Base == nil {
		at.base = at.part
	}
	switch n := at.node; {
	case n.IsLeaf():
		p.addLeaf(at)
	case n.Kind == schema.Varint:
		p.addStep(step{kind: varintStep, place: at})
	case n.Kind == schema.Struct:
		for fields := n.Fields; len(fields) > 0; {
			count := c.addMemory(p, at, fields)
			if count == 0 {
				c.addFields(p, at, fields[:1])
			}
			fields = fields[max(count, 1):]
		}
	case n.Kind == schema.Array && n.Size <= unrolledBytes && n.Len.Max <= unrolledLength && (!n.Verbatim || n.Size < 8):
		c.addElements(p, at, n.Elem, n.Len.Max)
	default:
		p.addStep(c.container(at))
	}
	if at.node.Hooked {
		p.addStep(step{kind: hookStep, place: at})
	}
}

func (c *compiler) addFields(p *program, outer place, fields []schema.Field) {
	for _, f := range fields {
		field := place{part: outer.part.Then(f.Part), node: f.Node, path: fault.Join(outer.path, f.Name)}
		if f.Base != nil {
			field.base = outer.part.Then(f.Base.Part)
		}
		c.add(p, field)
	}
}

// addMemory adds one step for as many of the first fields as can be copied together, if they
// fill a word, and returns how many those are.
func (c *compiler) addMemory(p *program, outer place, fields []schema.Field) (count int) {
	var size uintptr
	for ; count < len(fields) && fields[count].Verbatim && fields[count].Part.Offset() == fields[0].Part.Offset()+size; count++ {
		size += fields[count].Size
	}
	if size < 8 {
		return 0
	}
	span := fields[0].Part
	for _, f := range fields[1:count] {
		span = span.Join(f.Part)
	}
	s := step{kind: memoryStep, place: place{part: outer.part.Then(span)}, elem: new(program)}
	c.addFields(s.elem, outer, fields[:count])
	p.addStep(s)
	return count
}

func (c *compiler) addElements(p *program, array place, elem *schema.Node, count int) {
	for i := range count {
		c.add(p, place{part: array.part.Then(array.part.Type().Element(i)), node: elem, path: array.path + fault.Index(i)})
	}
}

func (c *compiler) container(at place) step {
	n := at.node
	s := step{kind: nodeStep, place: at, key: c.program(n.Key), elem: c.program(n.Elem)}
	for _, v := range n.Variants {
		s.variants = append(s.variants, c.program(v.Node))
	}
	if n.Elem == nil {
		return s
	}
	s.least, s.padded = n.ElementBits()
	s.verbatim = n.Elem.Verbatim
	list := n.Kind == schema.Slice || n.Kind == schema.Array
	switch {
	case !list || s.padded || s.verbatim:
	case isPlainNumber(n.Elem) && !n.Elem.Hooked:
		s.numberSize = n.Elem.Size
	case s.least <= 32 && n.Elem.Fixed && n.Elem.Flat:
		for length := 1; length <= largestGroup; length++ {
			g := group{new(program), mem.TypeOf(reflect.ArrayOf(length, n.Elem.Type))}
			c.addElements(g.program, place{part: g.typ.Whole()}, n.Elem, length)
			s.groups = append(s.groups, g)
		}
	}
	s.padded = s.padded && n.Kind != schema.Array
	if n.Len.Varint {
		s.short, s.shortBits = 0x80, 8
	} else if !n.Len.Exact {
		s.short, s.shortBits = uint64(n.Len.Max)+1, uint(n.Len.Bits)
	}
	switch {
	case n.Kind == schema.String:
		s.kind = textStep
	case n.Kind == schema.Slice && !n.Recursive && !n.KeepsNil:
		s.kind = sliceStep
	case n.Kind == schema.Pointer && !n.Recursive && !n.Required:
		s.kind = pointerStep
	case n.Kind == schema.Binary && n.Type == reflect.TypeFor[time.Time]():
		s.kind = timeStep
	}
	return s
}

func (p *program) addLeaf(at place) {
	if p.last == nil || p.last.kind > wordStep || p.last.bits+at.node.Bits > 64 {
		p.addStep(step{kind: integersStep})
	}
	p.last.add(at)
	if p.last.floats != nil || p.last.others != nil {
		p.last.kind = wordStep
	}
}

func (p *program) addStep(s step) {
	if p.first == nil {
		p.first = &s
	} else {
		p.last.next = &s
	}
	p.last = &s
}
