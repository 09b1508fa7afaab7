package state

import (
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/mem/journal"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// Detach gives a state memory that nothing else refers to, so that a decoder may overwrite all of it. What
// it shared with itself is kept once. Its fields tagged "-" stay where they are.
// With keepsCapacity, its slices keep their capacity, for a snapshot that does not give it.
func Detach(root *schema.Node, v mem.Var, keepsCapacity bool) error {
	if root.Shallow || savesItself(root) {
		return nil
	}
	seen := map[identity]bool{}
	var budget schema.SpareBudget
	w := walker{writes: true, binary: detachBinary}
	w.visit = func(_ int, n *schema.Node, v mem.Var) (bool, error) {
		if v.IsNil() || !keepsCapacity && (n.Disposable || n.Elem.Shallow) { // it holds nothing to keep
			v.SetZero()
			return false, nil
		}
		id, changeable := identityOf(n, v)
		if changeable && seen[id] {
			v.SetZero()
			return false, nil
		}
		seen[id] = true
		if keepsCapacity && n.Kind == schema.Slice {
			renew(n, v, budget.Take(id.capacity-id.length, n.Elem))
		} else if n.Kind != schema.Pointer || !staysInPlace(n.Elem) {
			renew(n, v, 0)
		}
		return true, nil
	}
	return w.value(root, v)
}

func detachBinary(n *schema.Node, v mem.Var) {
	switch {
	case !savesItself(n):
		v.SetZero()
	case n.Mem.HasPointers() && !staysInPlace(n):
		journal.Duplicate(v, v)
	}
}

// Graft prepares a fresh state to take an old one's place. Wherever both have a value, the fresh one takes
// the old one's fields tagged "-". A self-saving value that must stay in place is restored there.
func Graft(n *schema.Node, fresh, old mem.Var) error {
	g := grafter{done: map[identity]bool{}, reused: map[uintptr]bool{}}
	if savesItself(n) {
		return g.inPlace(n, fresh, old)
	}
	return g.value(n, fresh, old, true)
}

type grafter struct {
	done   map[identity]bool // fresh memory that has been visited
	reused map[uintptr]bool  // old values that have been restored in place
}

// value keeps a lock as it is only in the root, since that alone keeps its address.
func (g *grafter) value(n *schema.Node, fresh, old mem.Var, inRoot bool) error {
	if n.Shallow {
		return nil
	}
	for _, f := range n.Skipped {
		part := n.Mem.Field(f.Index[0])
		fresh.Part(&part).Assign(old.Part(&part))
	}
	switch n.Kind {
	case schema.Struct:
		for i := range n.Fields {
			f := &n.Fields[i]
			if err := g.value(f.Node, fresh.Part(&f.Part), old.Part(&f.Part), inRoot); err != nil {
				return err
			}
		}
	case schema.Array:
		return g.elements(n.Elem, fresh.Elements(), old.Elements(), inRoot)
	case schema.Convert:
		if n.Lock && inRoot {
			fresh.Assign(old)
		}
	case schema.Binary:
		if inRoot && staysInPlace(n) {
			return g.inPlace(n, fresh, old)
		}
	default:
		if !fresh.IsNil() && !old.IsNil() {
			return g.reference(n, fresh, old)
		}
	}
	return nil
}

// inPlace does nothing to a zero value, which has no shape that UnmarshalBinary could fill.
func (g *grafter) inPlace(n *schema.Node, fresh, old mem.Var) error {
	if old.Reflect().IsZero() {
		return nil
	}
	err := n.Marshaled(fresh, func(data []byte) error { return n.Unmarshal(old, data) })
	fresh.Assign(old)
	return err
}

func (g *grafter) elements(elem *schema.Node, fresh, old mem.List, inRoot bool) error {
	for i := 0; i < min(fresh.Len(), old.Len()) && !elem.Shallow; i++ {
		if err := g.value(elem, fresh.At(i), old.At(i), inRoot); err != nil {
			return err
		}
	}
	return nil
}

func (g *grafter) reference(n *schema.Node, fresh, old mem.Var) error {
	if n.Kind == schema.Union {
		return g.union(n, fresh, old)
	}
	if n.Kind == schema.Pointer && staysInPlace(n.Elem) && !g.reused[old.Target()] {
		g.reused[old.Target()] = true
		err := g.inPlace(n.Elem, fresh.Elem(), old.Elem())
		old.Elem().Assign(fresh.Elem())
		fresh.Assign(old)
		return err
	}
	id, _ := identityOf(n, fresh)
	if n.Elem.Shallow || g.done[id] {
		return nil
	}
	g.done[id] = true
	switch n.Kind {
	case schema.Pointer:
		return g.value(n.Elem, fresh.Elem(), old.Elem(), false)
	case schema.Slice:
		return g.elements(n.Elem, fresh.Elements(), old.Elements(), false)
	}
	entries, oldMap, oldValue := n.PairsOf(fresh), old.Reflect(), n.Elem.Mem.New()
	defer entries.Release()
	for i := range entries.Len() {
		if found := oldMap.MapIndex(entries.Key(i).Reflect()); found.IsValid() {
			oldValue.Reflect().Set(found)
			if err := g.value(n.Elem, entries.Value(i), oldValue, false); err != nil {
				return err
			}
		}
	}
	entries.Store(fresh)
	return nil
}

func (g *grafter) union(n *schema.Node, fresh, old mem.Var) error {
	i, held, err := heldBy(n, fresh)
	if err != nil {
		return err
	}
	j, oldHeld, oldErr := heldBy(n, old)
	if oldErr != nil || i != j {
		return nil // the old one has nothing to give
	}
	err = g.value(n.Variants[i].Node, held, oldHeld, false)
	fresh.Reflect().Set(held.Reflect())
	return err
}
