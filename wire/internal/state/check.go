package state

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// A span is a range of addresses.
type span struct{ start, end uintptr }

func storageOf(s *mem.Slice, elemSize uintptr) span {
	return span{uintptr(s.Data), uintptr(s.Data) + uintptr(s.Cap)*elemSize}
}

func (s span) overlaps(other span) bool { return max(s.start, other.start) < min(s.end, other.end) }

func (s span) compare(other span) int {
	if s.overlaps(other) {
		return 0
	}
	return cmp.Compare(s.start, other.start)
}

// A place is a path from the root, kept cheap until it is printed.
type place struct {
	parent *place
	name   string
	index  int // if name is empty
}

func (p *place) String() string {
	var steps []string
	for ; p != nil; p = p.parent {
		steps = append(steps, cmp.Or(p.name, fault.Index(p.index)))
	}
	slices.Reverse(steps)
	if len(steps) > 16 {
		steps = slices.Replace(steps, 8, len(steps)-8, "…")
	}
	return fault.Join(steps...)
}

// A walker visits each reference, string and self-saving value in a state, before what it holds.
type walker struct {
	visit func(n *schema.Node, p mem.Ptr, at *place) error
	paths bool // whether visit needs its place
	nest  schema.Nesting
}

func (w walker) step(parent *place, name string, index int) *place {
	if !w.paths {
		return nil
	}
	return &place{parent, name, index}
}

func (w walker) value(n *schema.Node, p mem.Ptr, at *place) error {
	switch {
	case n.Shallow:
		return nil
	case n.Kind == schema.Struct:
		for _, f := range n.Fields {
			if f.Shallow {
				continue
			}
			if err := w.value(f.Node, mem.Add(p, f.Offset), w.step(at, f.Name, 0)); err != nil {
				return fault.In(f.Name, err)
			}
		}
		return nil
	case n.Kind == schema.Array:
		return w.elements(n.Elem, p, n.Len.Max, at)
	case n.Kind == schema.Binary:
		return w.visit(n, p, at)
	}
	target := *mem.At[mem.Ptr](p)
	if target == nil {
		return nil
	}
	if err := w.visit(n, p, at); err != nil {
		return err
	}
	if n.Recursive {
		if err := w.nest.Enter(n.Target(p), fault.ErrValue); err != nil {
			return err
		}
	}
	switch n.Kind {
	case schema.Slice:
		return w.elements(n.Elem, target, mem.At[mem.Slice](p).Len, at)
	case schema.Map:
		return w.entries(n, p, at)
	case schema.Union:
		i, err := n.VariantOf(p)
		if err != nil {
			return err
		}
		return w.value(n.Variants[i].Node, n.Variants[i].Address(mem.At[mem.Interface](p)), at)
	}
	return w.value(n.Elem, target, at)
}

func (w walker) elements(elem *schema.Node, first mem.Ptr, count int, at *place) error {
	for i := 0; i < count && !elem.Shallow; i++ {
		if err := w.value(elem, mem.Index(first, i, elem.Size), w.step(at, "", i)); err != nil {
			return fault.At(i, err)
		}
	}
	return nil
}

func (w walker) entries(n *schema.Node, p mem.Ptr, at *place) error {
	if n.Elem.Shallow {
		return nil
	}
	entries := n.EntriesOf(p).Sort()
	defer entries.Release()
	for i := range entries.Len() {
		var entry *place
		if w.paths {
			entry = &place{parent: at, name: entries.Step(i)}
		}
		if err := w.value(n.Elem, entries.Value(i), entry); err != nil {
			return fault.In(entries.Step(i), err)
		}
	}
	return nil
}

// CheckSharing fails if any storage in a state can be reached in two ways.
func CheckSharing(n *schema.Node, root mem.Ptr) error {
	if n.Shallow {
		return nil
	}
	type owned struct {
		span
		owner *place
	}
	all := []owned{{span: span{uintptr(root), uintptr(root) + n.Size}}}
	owners := map[uintptr]*place{uintptr(root): nil}
	err := walker{paths: true, visit: func(n *schema.Node, p mem.Ptr, at *place) error {
		storage := storageBehind(n, p)
		if storage.start == storage.end {
			return nil
		}
		if first, taken := owners[storage.start]; taken {
			return sharingError(first)
		}
		owners[storage.start] = at
		all = append(all, owned{storage, at})
		return nil
	}}.value(n, root, nil)
	if err != nil {
		return err
	}
	slices.SortFunc(all, func(a, b owned) int { return cmp.Compare(a.start, b.start) })
	for i := 1; i < len(all); i++ {
		if all[i].overlaps(all[i-1].span) {
			return fault.In(all[i].owner.String(), sharingError(all[i-1].owner))
		}
	}
	return nil
}

func sharingError(other *place) error {
	return fault.New(fault.ErrValue, "shares storage with %s, and a copy would not; refer to it by index, "+
		"put constants in wire.DefineTable or a field tagged `wire:\"-\"`, cap sub-slices as s[i:j:j], "+
		"or give the type AppendBinary and UnmarshalBinary", cmp.Or(other.String(), "the state itself"))
}

// storageBehind returns the changeable memory that the reference at p leads to directly.
func storageBehind(n *schema.Node, p mem.Ptr) span {
	switch n.Kind {
	case schema.Slice:
		return storageOf(mem.At[mem.Slice](p), n.Elem.Size)
	case schema.Pointer:
		return span{uintptr(n.Target(p)), uintptr(n.Target(p)) + n.Elem.Size}
	case schema.Map:
		return span{uintptr(n.Target(p)), uintptr(n.Target(p)) + 1}
	}
	return span{}
}

func mapSize(t reflect.Type, entries int) int {
	return 48 + entries*int(t.Key().Size()+t.Elem().Size()+1)*3/2
}

// Size returns about how many bytes a copy of a state holds. Strings are shared, so they
// are not counted. If the state has a cycle, it counts up to there.
func Size(n *schema.Node, root mem.Ptr) int {
	size := int(n.Size)
	if n.Shallow {
		return size
	}
	_ = walker{visit: func(n *schema.Node, p mem.Ptr, _ *place) error {
		switch n.Kind {
		case schema.Slice:
			size += mem.At[mem.Slice](p).Len * int(n.Elem.Size)
		case schema.Pointer:
			size += int(n.Elem.Size)
		case schema.Map:
			size += mapSize(n.Type, mem.Value(n.Type, p).Len())
		case schema.Union:
			size += int(mem.Value(n.Type, p).Elem().Type().Size())
		case schema.Binary:
			size += binarySize(n, p)
		}
		return nil
	}}.value(n, root, nil)
	return size
}

func binarySize(n *schema.Node, p mem.Ptr) (size int) {
	if len(slotsOf(n.Type)) == 0 {
		return 0
	}
	g := survey(n.Type, p)
	if g.opaque {
		_ = n.Saved(p, func(data []byte) error { // Copy reports a failure
			size = len(data)
			return nil
		})
		return size
	}
	for _, b := range g.blocks {
		size += b.count * int(b.elem.Size())
	}
	return size + g.mapBytes - int(n.Size)
}
