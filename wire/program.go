package wire

import (
	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// A program is a schema flattened into steps over memory offsets, which encode.go and
// decode.go interpret. Structs and short arrays leave no trace in it.
type program struct {
	size     uintptr // of the value
	steps    []step
	repeated bool // it may be for the elements of a list, which go in batches if they are all words
}

type stepKind uint8

const (
	wordStep  stepKind = iota // leaves that together fill at most 64 bits
	wholeStep                 // a number of 64 bits, as it is in memory
	varintStep
	textStep      // a string of whole bytes
	nodeStep      // whatever node.Kind says
	generatedStep // code, with elem to explain a failure
	hookStep      // AfterDecode
)

type step struct {
	kind stepKind
	word word

	offset    uintptr
	node      *schema.Node
	bits      int  // the least that an element takes
	padded    bool // an element that takes no bits is given a zero bit
	batched   bool // see batch.go
	bytes     bool // the elements are copied as they are
	key, elem *program
	variants  []*program
	code      *Code
	path      string
}

// unrolledBytes is the size up to which an array is flattened, not looped over.
const unrolledBytes = 128

type compiler struct {
	programs  map[*schema.Node]*program
	generated bool // use generated code where there is some
	err       error
}

func compile(n *schema.Node, generated bool) (*program, error) {
	c := compiler{programs: map[*schema.Node]*program{}, generated: generated}
	return c.program(n), c.err
}

func (c *compiler) program(n *schema.Node) *program {
	if n == nil || c.programs[n] != nil {
		return c.programs[n]
	}
	p := &program{size: n.Size, repeated: len(c.programs) > 0 && n.Fixed}
	c.programs[n] = p
	c.add(p, n, 0, "")
	return p
}

func (c *compiler) add(p *program, n *schema.Node, offset uintptr, path string) {
	if code := c.codeOf(n); code != nil {
		plain := &program{size: n.Size}
		c.expand(plain, n, 0, "")
		p.steps = append(p.steps, step{kind: generatedStep, offset: offset, code: code, elem: plain, path: path})
		return
	}
	c.expand(p, n, offset, path)
}

// codeOf returns the generated code for a part of a value. Code that calls back into the
// interpreter is passed over, as explaining a failure would take time exponential in its depth.
func (c *compiler) codeOf(n *schema.Node) *Code {
	if !c.generated {
		return nil
	}
	code, err := generatedCode(n)
	if err != nil {
		c.err = err
	}
	if code == nil || n.Delegated() {
		return nil
	}
	n.Walk(func(part *schema.Node) {
		if part.Delegated() {
			code = nil
		}
	})
	return code
}

func (c *compiler) expand(p *program, n *schema.Node, offset uintptr, path string) {
	switch {
	case n.Size == 8 && n.IsVerbatim() && !p.repeated:
		p.steps = append(p.steps, step{kind: wholeStep, offset: offset, path: path})
	case n.Kind == schema.Varint:
		p.steps = append(p.steps, step{kind: varintStep, offset: offset, node: n, path: path})
	case n.IsLeaf():
		p.addLeaf(n, offset, path)
	case n.Kind == schema.Struct:
		for _, f := range n.Fields {
			c.add(p, f.Node, offset+f.Offset, fault.Join(path, f.Name))
		}
	case n.Kind == schema.Array && n.Size <= unrolledBytes && n.Len.Max <= 8:
		for i := range n.Len.Max {
			c.add(p, n.Elem, offset+uintptr(i)*n.Elem.Size, path+fault.Index(i))
		}
	default:
		s := step{kind: nodeStep, offset: offset, node: n, path: path, key: c.program(n.Key), elem: c.program(n.Elem)}
		if n.Elem != nil {
			s.bits, s.padded = n.ElementBits()
			s.batched = n.Elem.Fixed && n.Elem.Shallow && !s.padded && s.elem.batches()
			s.padded = s.padded && n.Kind != schema.Array
			if s.bytes = n.Elem.IsVerbatim(); s.bytes && n.Kind == schema.String {
				s.kind = textStep
			}
		}
		for _, v := range n.Variants {
			s.variants = append(s.variants, c.program(v.Node))
		}
		p.steps = append(p.steps, s)
	}
	if n.Hooked {
		p.steps = append(p.steps, step{kind: hookStep, offset: offset, node: n, path: path})
	}
}

func (p *program) addLeaf(n *schema.Node, offset uintptr, path string) {
	last := len(p.steps) - 1
	if last < 0 || p.steps[last].kind != wordStep || p.steps[last].word.bits+n.Bits > 64 {
		p.steps, last = append(p.steps, step{kind: wordStep}), last+1
	}
	p.steps[last].word.add(n, offset, path)
}
