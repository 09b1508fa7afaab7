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

// Hash returns the checksum of the state at p.
func (h *Hasher) Hash(p mem.Ptr) (uint64, error) {
	if only := h.root.only(); only != nil && only.verbatim(h.root.size) {
		return xxh3.Hash(mem.Bytes(p, h.root.size)), nil
	}
	s := h.spare.Swap(nil)
	if s == nil {
		s = new(sink)
	}
	s.buf, s.streaming, s.held = s.buf[:0], false, 0
	err := h.root.run(s, p, 1, schema.Nesting{})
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

func (s *sink) write(data []byte) {
	if len(data) < batchBytes || s.held > 0 {
		copy(s.extend(len(data)), data)
		return
	}
	s.flush()
	_, _ = s.stream.Write(data)
}

func (s *sink) counted(data []byte) error {
	s.number(uint64(len(data)))
	s.write(data)
	return nil
}

func (s *sink) sum() uint64 {
	if !s.streaming {
		return xxh3.Hash(s.buf)
	}
	s.flush()
	return s.stream.Sum64()
}

// A routine writes the image of one type.
type routine struct {
	size  uintptr
	parts []part
}

// A part is a run of numbers, or else one node.
type part struct {
	numbers   *gather
	offset    uintptr
	node      *schema.Node
	key, elem *routine
	variants  []*routine
	path      string
}

type routines map[*schema.Node]*routine

func (known routines) of(n *schema.Node) *routine {
	if n == nil || known[n] != nil {
		return known[n]
	}
	r := &routine{size: n.Size}
	known[n] = r
	known.add(r, n, 0, "")
	for _, p := range r.parts {
		if p.numbers != nil {
			p.numbers.finish()
		}
	}
	return r
}

func (known routines) add(r *routine, n *schema.Node, offset uintptr, path string) {
	switch {
	case n.Size == 0 && n.Kind != schema.Binary && n.Flat:
	case n.Kind <= schema.Float:
		if len(r.parts) == 0 || r.parts[len(r.parts)-1].numbers == nil {
			r.parts = append(r.parts, part{numbers: new(gather)})
		}
		r.parts[len(r.parts)-1].numbers.add(n, offset)
	case n.Kind == schema.Struct:
		for _, f := range n.Fields {
			known.add(r, f.Node, offset+f.Offset, fault.Join(path, f.Name))
		}
	case n.Kind == schema.Array && n.Size <= 256 && n.Len.Max <= 256:
		for i := range n.Len.Max {
			known.add(r, n.Elem, offset+uintptr(i)*n.Elem.Size, path+fault.Index(i))
		}
	default:
		p := part{offset: offset, node: n, path: path, key: known.of(n.Key), elem: known.of(n.Elem)}
		for _, v := range n.Variants {
			p.variants = append(p.variants, known.of(v.Node))
		}
		r.parts = append(r.parts, p)
	}
}

// only returns the routine's numbers if it has nothing else.
func (r *routine) only() *gather {
	if len(r.parts) != 1 {
		return nil
	}
	return r.parts[0].numbers
}

// run writes the images of count consecutive values.
func (r *routine) run(s *sink, first mem.Ptr, count int, nest schema.Nesting) error {
	if only := r.only(); only != nil {
		only.write(s, first, count, r.size)
		return nil
	}
	for i := range count {
		v := mem.Index(first, i, r.size)
		for j := range r.parts {
			p := &r.parts[j]
			if p.numbers != nil {
				p.numbers.write(s, v, 1, r.size)
			} else if err := p.run(s, mem.Add(v, p.offset), nest); err != nil {
				if err = fault.In(p.path, err); count > 1 {
					return fault.At(i, err)
				}
				return err
			}
		}
	}
	return nil
}

func (p *part) run(s *sink, v mem.Ptr, nest schema.Nesting) error {
	n := p.node
	if n.Recursive && n.Kind != schema.Binary && *mem.At[mem.Ptr](v) != nil {
		if err := nest.Enter(n.Target(v), fault.ErrValue); err != nil {
			return err
		}
	}
	switch n.Kind {
	case schema.Table:
		code := n.Code(v)
		if s.number(code); code > n.Top {
			return n.ValueError(v)
		}
		return nil
	case schema.String:
		return s.counted(mem.View(*mem.At[string](v)))
	case schema.Binary:
		return n.Saved(v, s.counted)
	case schema.Array:
		return p.elem.run(s, v, n.Len.Max, nest)
	case schema.Slice:
		elements := mem.At[mem.Slice](v)
		s.number(uint64(elements.Len))
		return p.elem.run(s, elements.Data, elements.Len, nest)
	case schema.Map:
		return p.entries(s, v, nest)
	}
	target := *mem.At[mem.Ptr](v)
	if target == nil {
		s.number(0)
		return nil
	}
	if n.Kind == schema.Pointer {
		s.number(1)
		return p.elem.run(s, target, 1, nest)
	}
	i, err := n.VariantOf(v)
	if err != nil {
		return err
	}
	s.number(uint64(i + 1))
	return p.variants[i].run(s, n.Variants[i].Address(mem.At[mem.Interface](v)), 1, nest)
}

// entries adds up the hashes of a map's entries, which needs no sorting.
func (p *part) entries(s *sink, v mem.Ptr, nest schema.Nesting) error {
	entries := p.node.EntriesOf(v)
	defer entries.Release()
	s.number(uint64(entries.Len()))
	s.held++
	var sum uint64
	for i := range entries.Len() {
		start := len(s.buf)
		err := p.key.run(s, entries.Key(i), 1, nest)
		if err == nil {
			err = p.elem.run(s, entries.Value(i), 1, nest)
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
