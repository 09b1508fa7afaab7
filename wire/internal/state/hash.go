// Package state hashes and compares values in memory by their Wide schema, and finds what they share.
package state

import (
	"encoding/binary"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// A Hasher gives the XXH3 of a state's image: its fields in order, little-endian and without
// padding. docs/wire-format.md specifies the image.
type Hasher struct {
	root  *routine
	spare atomic.Pointer[sink] // not a sync.Pool, which each garbage collection empties
}

// NewHasher returns the hasher of a Wide schema.
func NewHasher(n *schema.Node) *Hasher { return &Hasher{root: routines{}.of(n)} }

// Hash returns the checksum of a state. Without methods, it leaves out the values that save themselves.
func (h *Hasher) Hash(v mem.Var, methods bool) (uint64, error) {
	if only := h.root.only(); only != nil && only.Verbatim() {
		return xxh3.HashString(v.Image()), nil
	}
	s := h.spare.Swap(nil)
	if s == nil {
		s = new(sink)
	}
	s.buf, s.streaming, s.held, s.effort, s.methods = s.buf[:0], false, 0, 0, methods
	err := h.root.run(s, v.List(), schema.Nesting{})
	sum := s.sum()
	h.spare.Store(s)
	return sum, err
}

// batchBytes is how much image is gathered at a time: enough to amortize, and within the L1 cache.
const batchBytes = 8 << 10

// A sink takes an image in pieces. The sum does not depend on where they are cut.
type sink struct {
	buf       []byte
	stream    xxh3.Hasher
	streaming bool
	held      int // map entries being gathered, which must stay in buf
	effort    effort
	methods   bool
}

func (s *sink) flush() {
	if !s.streaming {
		s.stream.Reset()
		s.streaming = true
	}
	_, _ = s.stream.Write(s.buf)
	s.buf = s.buf[:0]
}

// extend returns room for n more bytes, with a word of slack behind it.
func (s *sink) extend(n int) []byte {
	if len(s.buf) >= batchBytes && s.held == 0 {
		s.flush()
	}
	start := len(s.buf)
	s.buf = slices.Grow(s.buf, n+8)[:start+n]
	return s.buf[start:]
}

func (s *sink) number(v uint64) { binary.LittleEndian.PutUint64(s.extend(8), v) }

func (s *sink) write(data string) {
	if len(data) < batchBytes || s.held > 0 {
		copy(s.extend(len(data)), data)
		return
	}
	s.flush()
	_, _ = s.stream.WriteString(data)
}

func (s *sink) counted(data []byte) error {
	s.number(uint64(len(data)))
	for piece := range slices.Chunk(data, batchBytes) {
		copy(s.extend(len(piece)), piece)
	}
	return nil
}

func (s *sink) numbers(g *mem.Gather, values mem.List) {
	switch {
	case g.Verbatim():
		s.write(values.Image())
	case values.Len() == 1:
		g.Write(s.extend(g.Size()), values)
	default:
		batch := batchBytes/g.Size() + 1
		for done := 0; done < values.Len(); done += batch {
			some := values.Slice(done, min(done+batch, values.Len()))
			g.Write(s.extend(some.Len()*g.Size()), some)
		}
	}
}

func (s *sink) sum() uint64 {
	if !s.streaming {
		return xxh3.Hash(s.buf)
	}
	s.flush()
	return s.stream.Sum64()
}

// A routine writes the image of one type.
type routine struct{ parts []part }

// A part is a run of numbers, or else one node.
type part struct {
	numbers   *mem.Gather
	at        mem.Part
	node      *schema.Node
	key, elem *routine
	variants  []*routine
	path      string
	method    bool // it is a value that saves itself, and not one of the standard library's
}

type routines map[*schema.Node]*routine

func (known routines) of(n *schema.Node) *routine {
	if n == nil || known[n] != nil {
		return known[n]
	}
	r := new(routine)
	known[n] = r
	known.add(r, n, n.Mem.Whole(), "")
	for _, p := range r.parts {
		if p.numbers != nil {
			p.numbers.Finish()
		}
	}
	return r
}

func (known routines) add(r *routine, n *schema.Node, at mem.Part, path string) {
	switch {
	case n.Size == 0 && n.Kind != schema.Binary && n.Flat:
	case n.Kind == schema.Convert && n.Lock && n.Elem.Size == 0:
	case n.Kind <= schema.Float:
		if len(r.parts) == 0 || r.parts[len(r.parts)-1].numbers == nil {
			r.parts = append(r.parts, part{numbers: new(mem.Gather)})
		}
		r.parts[len(r.parts)-1].numbers.Add(at)
	case n.Kind == schema.Struct:
		for _, f := range n.Fields {
			known.add(r, f.Node, at.Then(f.Part), fault.Join(path, f.Name))
		}
	case n.Kind == schema.Array && n.Size <= 256 && n.Len.Max <= 256:
		for i := range n.Len.Max {
			known.add(r, n.Elem, at.Then(n.Mem.Element(i)), path+fault.Index(i))
		}
	default:
		p := part{at: at, node: n, path: path, key: known.of(n.Key), elem: known.of(n.Elem), method: savesItself(n)}
		for _, v := range n.Variants {
			p.variants = append(p.variants, known.of(v.Node))
		}
		r.parts = append(r.parts, p)
	}
}

// only returns the routine's numbers if it has nothing else.
func (r *routine) only() *mem.Gather {
	if len(r.parts) != 1 {
		return nil
	}
	return r.parts[0].numbers
}

// run writes the images of consecutive values.
func (r *routine) run(s *sink, values mem.List, nest schema.Nesting) error {
	if only := r.only(); only != nil {
		s.numbers(only, values)
		return nil
	}
	for i := range values.Len() {
		if err := r.runOne(s, values.At(i), nest); err != nil {
			if values.Len() > 1 {
				return fault.At(i, err)
			}
			return err
		}
	}
	return nil
}

func (r *routine) runOne(s *sink, v mem.Var, nest schema.Nesting) error {
	for i := range r.parts {
		p := &r.parts[i]
		if p.numbers != nil {
			s.numbers(p.numbers, v.List())
		} else if err := p.run(s, v.Part(&p.at), nest); err != nil {
			return fault.In(p.path, err)
		}
	}
	return nil
}

func (p *part) run(s *sink, v mem.Var, nest schema.Nesting) error {
	n := p.node
	switch n.Kind {
	case schema.Table:
		code := n.CodeOf(v)
		if code > n.Top {
			return n.Misfit(v)
		}
		s.number(code)
		return nil
	case schema.String:
		s.number(uint64(len(*v.Text())))
		s.write(*v.Text())
		return nil
	case schema.Binary:
		if p.method && !s.methods {
			return nil
		}
		return n.Marshaled(v, s.counted)
	case schema.Array:
		return p.elem.run(s, v.Elements(), nest)
	case schema.Convert:
		return p.runProxy(s, v, nest)
	}
	if err := enter(n, v, &nest, &s.effort); err != nil {
		return err
	}
	return p.runReference(s, v, nest)
}

func (p *part) runProxy(s *sink, v mem.Var, nest schema.Nesting) error {
	proxy := p.node.Elem.Borrow()
	defer p.node.Elem.Return(proxy)
	if err := p.node.To(*proxy, v); err != nil {
		return fault.Wrap(fault.ErrValue, err)
	}
	return p.elem.runOne(s, *proxy, nest)
}

func (p *part) runReference(s *sink, v mem.Var, nest schema.Nesting) error {
	n := p.node
	switch {
	case n.Kind == schema.Slice:
		s.number(uint64(v.Elements().Len()))
		return p.elem.run(s, v.Elements(), nest)
	case n.Kind == schema.Map:
		return p.entries(s, v, nest)
	case v.IsNil():
		s.number(0)
		return nil
	case n.Kind == schema.Pointer:
		s.number(1)
		return p.elem.runOne(s, v.Elem(), nest)
	}
	i, err := n.VariantIn(v)
	if err != nil {
		return err
	}
	s.number(uint64(i + 1))
	variant := &n.Variants[i]
	held := variant.Borrow()
	defer variant.Return(held)
	variant.Get(v, *held)
	return p.variants[i].runOne(s, *held, nest)
}

// entries adds up the hashes of a map's entries, which needs no sorting.
func (p *part) entries(s *sink, v mem.Var, nest schema.Nesting) error {
	entries := p.node.PairsOf(v)
	defer entries.Release()
	s.number(uint64(entries.Len()))
	s.held++
	var sum uint64
	for i := range entries.Len() {
		start := len(s.buf)
		err := p.key.runOne(s, entries.Key(i), nest)
		if err == nil {
			err = p.elem.runOne(s, entries.Value(i), nest)
		}
		if err != nil {
			return fault.In(entries.Step(i), err)
		}
		sum += xxh3.Hash(s.buf[start:])
		s.buf = s.buf[:start]
	}
	s.held--
	s.number(sum)
	return nil
}
