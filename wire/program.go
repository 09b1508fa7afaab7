package wire

import (
	"reflect"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/pack"
)

// A program is a schema flattened into steps, which encode.go and decode.go interpret.
// Structs and short arrays leave no trace in it.
type program struct {
	steps []step
	open  *word // while it is being compiled, the leaves that have no steps yet
}

// A place is a part of the value that a program is for.
type place struct {
	part mem.Part
	node *schema.Node
	base *mem.Part // what an integer is relative to, or nil
	path string
}

type stepKind uint8

// The kinds up to leafStep are for leaves of a word.
const (
	step8 stepKind = iota // booleans, integers and full floats, by their size in memory
	step16
	step32
	step64
	gridStep // quantized float32s
	leafStep // any others

	varintStep
	textStep
	nodeStep      // whatever node.Kind says
	generatedStep // code, with elem to explain a failure
	hookStep      // AfterDecode
)

type step struct {
	kind          stepKind
	opens, closes int // the size of the word, in its first step and in its last
	leaves        []leaf
	word          *word

	place
	least     int    // the bits that an element takes at least
	short     uint64 // a string's length below this is a plain number of node.MinBits
	padded    bool   // an element that takes no bits is given a zero bit
	verbatim  bool   // the elements are copied as they are
	key, elem *program
	variants  []*program
	code      *pack.Code

	// A list of small elements is taken as a list of arrays of them, each of which fills a word.
	group     *program
	groupType *mem.Type
}

// An array is flattened, not looped over, up to this length and this size.
const (
	unrolledLength = 8
	unrolledBytes  = 128
)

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
	return p.closeWord()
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
	p.addStep(step{kind: generatedStep, place: at, code: code, elem: plain.closeWord()})
}

func (c *compiler) expand(p *program, at place) {
	switch n := at.node; {
	case n.IsLeaf():
		p.addLeaf(at)
	case n.Kind == schema.Varint:
		p.addStep(step{kind: varintStep, place: at})
	case n.Kind == schema.Struct:
		for _, f := range n.Fields {
			field := place{part: at.part.Then(f.Part), node: f.Node, path: fault.Join(at.path, f.Name)}
			if f.Base != nil {
				field.base = new(at.part.Then(f.Base.Part))
			}
			c.add(p, field)
		}
	case n.Kind == schema.Array && n.Size <= unrolledBytes && n.Len.Max <= unrolledLength:
		c.addElements(p, at, n.Elem, n.Len.Max)
	default:
		p.addStep(c.container(at))
	}
	if at.node.Hooked {
		p.addStep(step{kind: hookStep, place: at})
	}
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
	s.verbatim = n.Elem.IsVerbatim()
	list := n.Kind == schema.Slice || n.Kind == schema.Array
	if count := 64 / s.least; list && count > 1 && n.Elem.Fixed && n.Elem.Flat && !s.padded && !s.verbatim {
		s.group, s.groupType = new(program), mem.TypeOf(reflect.ArrayOf(count, n.Elem.Type))
		c.addElements(s.group, place{part: s.groupType.Whole()}, n.Elem, count)
		s.group.closeWord()
	}
	s.padded = s.padded && n.Kind != schema.Array
	if n.Kind == schema.String {
		s.kind = textStep
		if !n.Len.Exact {
			s.short = uint64(min(n.Len.Max, 0x7f)) + 1
		}
	}
	return s
}

func (p *program) addLeaf(at place) {
	if p.open == nil || p.open.bits+at.node.Bits > 64 {
		p.closeWord()
		p.open = new(word)
	}
	p.open.add(at)
}

func (p *program) addStep(s step) {
	p.closeWord()
	p.steps = append(p.steps, s)
}

func (p *program) closeWord() *program {
	if p.open != nil {
		p.steps, p.open = append(p.steps, p.open.steps()...), nil
	}
	return p
}

// baseIn returns what an integer is relative to, or 0.
func (at *place) baseIn(v mem.Var) uint64 {
	if at.base == nil {
		return 0
	}
	return at.node.Base.Integer(v.Part(at.base))
}
