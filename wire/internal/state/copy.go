// Package state copies, hashes, compares and checks values in memory, by their Wide schema.
package state

import (
	"reflect"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// Copy makes dst a deep copy of src. With keep, dst's skipped fields stay as they are.
func Copy(n *schema.Node, dst, src mem.Ptr, keep bool) error {
	if dst == src {
		return nil
	}
	return copier{keep: keep}.value(n, dst, src)
}

// A copier is passed by value, so that each level has its own.
type copier struct {
	keep bool
	nest schema.Nesting
}

// into returns the copier for a part that dst may not have had, and so has nothing to keep in.
func (c copier) into(existed bool) copier {
	c.keep = c.keep && existed
	return c
}

func (c copier) value(n *schema.Node, dst, src mem.Ptr) error {
	switch {
	case n.Flat:
		copy(mem.Bytes(dst, n.Size), mem.Bytes(src, n.Size))
	case n.Kind == schema.String:
		*mem.At[string](dst) = *mem.At[string](src)
	case n.Shallow:
		mem.Assign(n.Type, dst, src)
	case n.Kind == schema.Struct:
		for i := range n.Fields {
			f := &n.Fields[i]
			if err := c.value(f.Node, mem.Add(dst, f.Offset), mem.Add(src, f.Offset)); err != nil {
				return fault.In(f.Name, err)
			}
		}
		c.skipped(n, dst, src)
	case n.Kind == schema.Array:
		return c.elements(n.Elem, dst, src, n.Len.Max, n.Len.Max)
	case n.Kind == schema.Binary:
		return c.binary(n, dst, src)
	default:
		return c.reference(n, dst, src)
	}
	return nil
}

func (c copier) skipped(n *schema.Node, dst, src mem.Ptr) {
	if c.keep {
		return
	}
	for i := range n.Skipped {
		f := &n.Skipped[i]
		mem.Assign(f.Type, mem.Add(dst, f.Offset), mem.Add(src, f.Offset))
	}
}

func (c copier) elements(elem *schema.Node, dst, src mem.Ptr, count, existing int) error {
	for i := range count {
		if err := c.into(i < existing).value(elem, mem.Index(dst, i, elem.Size), mem.Index(src, i, elem.Size)); err != nil {
			return fault.At(i, err)
		}
	}
	return nil
}

func (c copier) reference(n *schema.Node, dst, src mem.Ptr) error {
	to, from := mem.At[mem.Ptr](dst), *mem.At[mem.Ptr](src)
	if from == nil {
		n.SetNil(dst)
		return nil
	}
	if n.Recursive {
		if err := c.nest.Enter(n.Target(src), fault.ErrValue); err != nil {
			return err
		}
	}
	switch n.Kind {
	case schema.Slice:
		return c.slice(n, dst, src)
	case schema.Union:
		return c.union(n, dst, src)
	}
	existed := *to != nil && *to != from // after *dst = *src, dst has nothing of its own
	if n.Kind == schema.Map {
		if !existed {
			*to = nil
		}
		return c.entries(n, dst, src)
	}
	if !existed {
		*to = mem.New(n.Elem.Type)
	}
	return c.into(existed).value(n.Elem, *to, from)
}

func (c copier) slice(n *schema.Node, dst, src mem.Ptr) error {
	to, from := mem.At[mem.Slice](dst), mem.At[mem.Slice](src)
	if to.Data == nil || storageOf(to, n.Elem.Size).overlaps(storageOf(from, n.Elem.Size)) {
		*to = mem.Empty()
	}
	existing := to.Len
	mem.Resize(n.Type, dst, from.Len, !n.Elem.Shallow)
	switch size := uintptr(from.Len) * n.Elem.Size; {
	case n.Elem.Flat:
		copy(mem.Bytes(to.Data, size), mem.Bytes(from.Data, size))
	case n.Elem.Shallow:
		reflect.Copy(mem.Value(n.Type, dst), mem.Value(n.Type, src))
	default:
		return c.elements(n.Elem, to.Data, from.Data, from.Len, existing)
	}
	return nil
}

func (c copier) entries(n *schema.Node, dst, src mem.Ptr) error {
	from := n.EntriesOf(src)
	defer from.Release()
	if n.Elem.Shallow {
		from.Store(dst)
		return nil
	}
	old, to := n.EntriesOf(dst).Sort(), n.NewEntries(from.Len())
	defer old.Release()
	defer to.Release()
	for i := range from.Len() {
		to.CopyKey(i, from)
		if err := c.into(to.Adopt(i, old)).value(n.Elem, to.Value(i), from.Value(i)); err != nil {
			return fault.In(from.Step(i), err)
		}
	}
	to.Store(dst)
	return nil
}

func (c copier) union(n *schema.Node, dst, src mem.Ptr) error {
	i, err := n.VariantOf(src)
	if err != nil {
		return err
	}
	variant, to, from := &n.Variants[i], mem.At[mem.Interface](dst), mem.At[mem.Interface](src)
	if variant.Shallow { // a boxed value cannot be changed, so it can be shared
		*to = *from
		return nil
	}
	at, existed := variant.Open(to)
	return c.into(existed).value(variant.Node, at, variant.Address(from))
}

func (c copier) binary(n *schema.Node, dst, src mem.Ptr) error {
	if mem.Value(n.Type, dst).IsZero() || sharesStorage(n.Type, dst, src) {
		Shape(n.Type, dst, src)
		c.keep = false
	}
	c.skipped(n, dst, src)
	return n.Saved(src, func(data []byte) error { return n.Load(dst, data) })
}
