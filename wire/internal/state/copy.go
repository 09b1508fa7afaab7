// Package state copies, hashes, compares and checks values in memory, by their Wide schema.
package state

import (
	"reflect"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// A Copier makes deep copies of one type. Nested structs leave no trace in it.
type Copier struct {
	size             uintptr
	shallow, skipped mem.Assignment
	deep             []deepPart
}

type deepPart struct {
	offset   uintptr
	node     *schema.Node
	elem     *Copier
	variants []*Copier
	path     string
}

// NewCopier returns the copier of a Wide schema.
func NewCopier(n *schema.Node) *Copier { return copiers{}.of(n) }

type copiers map[*schema.Node]*Copier

func (known copiers) of(n *schema.Node) *Copier {
	if n == nil || known[n] != nil {
		return known[n]
	}
	c := &Copier{size: n.Size}
	known[n] = c
	known.add(c, n, 0, "")
	return c
}

func (known copiers) add(c *Copier, n *schema.Node, offset uintptr, path string) {
	for _, f := range n.Skipped {
		c.skipped.Add(f.Type, offset+f.Offset)
	}
	switch {
	case n.Shallow:
		c.shallow.Add(n.Type, offset)
	case n.Kind == schema.Struct:
		for _, f := range n.Fields {
			known.add(c, f.Node, offset+f.Offset, fault.Join(path, f.Name))
		}
	default:
		part := deepPart{offset: offset, node: n, elem: known.of(n.Elem), path: path}
		for _, v := range n.Variants {
			part.variants = append(part.variants, known.of(v.Node))
		}
		c.deep = append(c.deep, part)
	}
}

// Copy makes dst a deep copy of src. With keep, dst's skipped fields stay as they are.
func (c *Copier) Copy(dst, src mem.Ptr, keep bool) error {
	if dst == src {
		return nil
	}
	return c.run(dst, src, keep, schema.Nesting{})
}

func (c *Copier) run(dst, src mem.Ptr, keep bool, nest schema.Nesting) error {
	c.shallow.Run(dst, src)
	for i := range c.deep {
		p := &c.deep[i]
		if err := p.run(mem.Add(dst, p.offset), mem.Add(src, p.offset), keep, nest); err != nil {
			return fault.In(p.path, err)
		}
	}
	if !keep {
		c.skipped.Run(dst, src)
	}
	return nil
}

// elements keeps skipped fields only in the first few, which dst had already.
func (c *Copier) elements(dst, src mem.Ptr, count, kept int, nest schema.Nesting) error {
	for i := range count {
		if err := c.run(mem.Index(dst, i, c.size), mem.Index(src, i, c.size), i < kept, nest); err != nil {
			return fault.At(i, err)
		}
	}
	return nil
}

func (p *deepPart) run(dst, src mem.Ptr, keep bool, nest schema.Nesting) error {
	n := p.node
	switch n.Kind {
	case schema.Array:
		if keep {
			return p.elem.elements(dst, src, n.Len.Max, n.Len.Max, nest)
		}
		return p.elem.elements(dst, src, n.Len.Max, 0, nest)
	case schema.Binary:
		return copyBinary(n, dst, src)
	}
	to, from := (*mem.Ptr)(dst), *(*mem.Ptr)(src)
	if from == nil {
		if *to != nil {
			n.SetNil(dst)
		}
		return nil
	}
	if n.Recursive {
		if err := nest.Enter(n.Target(src), fault.ErrValue); err != nil {
			return err
		}
	}
	switch n.Kind {
	case schema.Slice:
		return p.slice(dst, src, keep, nest)
	case schema.Union:
		return p.union(dst, src, keep, nest)
	}
	if *to == from { // after *dst = *src, dst has nothing of its own
		*to = nil
	}
	if n.Kind == schema.Map {
		return p.entries(dst, src, keep, nest)
	}
	if *to == nil {
		*to, keep = mem.New(n.Elem.Type), false
	}
	return p.elem.run(*to, from, keep, nest)
}

func (p *deepPart) slice(dst, src mem.Ptr, keep bool, nest schema.Nesting) error {
	n, to, from := p.node, mem.At[mem.Slice](dst), mem.At[mem.Slice](src)
	if to.Data == nil || storageOf(to, n.Elem.Size).overlaps(storageOf(from, n.Elem.Size)) {
		*to = mem.Empty()
	}
	kept := 0
	if keep {
		kept = to.Len
	}
	if to.Len != from.Len {
		mem.Resize(n.Type, dst, from.Len, !n.Elem.Shallow)
	}
	if size := uintptr(from.Len) * n.Elem.Size; n.Elem.Flat {
		copy(mem.Bytes(to.Data, size), mem.Bytes(from.Data, size))
		return nil
	}
	if n.Elem.Shallow && from.Len > 4 {
		reflect.Copy(mem.Value(n.Type, dst), mem.Value(n.Type, src))
		return nil
	}
	return p.elem.elements(to.Data, from.Data, from.Len, kept, nest)
}

func (p *deepPart) entries(dst, src mem.Ptr, keep bool, nest schema.Nesting) error {
	n := p.node
	from := n.EntriesOf(src)
	defer from.Release()
	if n.Elem.Shallow {
		from.Store(dst)
		return nil
	}
	if n.Elem.Kind == schema.Pointer {
		return p.pointerEntries(dst, from, keep, nest)
	}
	old, to := n.EntriesOf(dst).Sort(), n.NewEntries(from.Len())
	defer old.Release()
	defer to.Release()
	for i := range from.Len() {
		to.CopyKey(i, from)
		existed := to.Adopt(i, old)
		if err := p.elem.run(to.Value(i), from.Value(i), keep && existed, nest); err != nil {
			return fault.In(from.Step(i), err)
		}
	}
	to.Store(dst)
	return nil
}

// pointerEntries needs no sorting, as looking up a pointer does not allocate.
func (p *deepPart) pointerEntries(dst mem.Ptr, entries *schema.Entries, keep bool, nest schema.Nesting) error {
	old := mem.Value(p.node.Type, dst)
	changed := old.IsNil() || old.Len() != entries.Len()
	for i := range entries.Len() {
		had, existed := entries.PointerIn(dst, i)
		to := (*mem.Ptr)(entries.Value(i))
		from := *to
		*to = had
		if err := p.elem.run(mem.Of(to), mem.Of(mem.Hide(&from)), keep, nest); err != nil {
			return fault.In(entries.Step(i), err)
		}
		changed = changed || !existed || *to != had
	}
	if changed {
		entries.Store(dst)
	}
	return nil
}

func (p *deepPart) union(dst, src mem.Ptr, keep bool, nest schema.Nesting) error {
	i, err := p.node.VariantOf(src)
	if err != nil {
		return err
	}
	variant, to, from := &p.node.Variants[i], mem.At[mem.Interface](dst), mem.At[mem.Interface](src)
	if variant.Shallow { // a boxed value cannot be changed, so it can be shared
		*to = *from
		return nil
	}
	at, existed := variant.Open(to)
	return p.variants[i].run(at, variant.Address(from), keep && existed, nest)
}

func copyBinary(n *schema.Node, dst, src mem.Ptr) error {
	if mem.Value(n.Type, dst).IsZero() || sharesStorage(n.Type, dst, src) {
		shape(n, dst, src)
	}
	return n.Saved(src, func(data []byte) error { return n.Load(dst, data) })
}
