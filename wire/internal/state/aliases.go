package state

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/mem/journal"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// An Alias says that a slot of a state holds the same pointer, slice or map as an earlier slot.
type Alias struct{ Slot, First int }

// An identity is what two slots have in common if they are aliases.
type identity struct {
	kind             schema.Kind
	elem             *mem.Type
	target           uintptr
	length, capacity int
}

// identityOf reports false if the slot leads to no memory that could change.
func identityOf(n *schema.Node, v mem.Var) (identity, bool) {
	id := identity{n.Kind, n.Elem.Mem, v.Target(), 1, 1}
	if n.Kind == schema.Slice {
		id.length, id.capacity = v.Elements().Len(), v.Storage().Len()
	}
	return id, id.target != 0 && (n.Kind == schema.Map || n.Elem.Size > 0)
}

// A claim is the memory that one slot leads to.
type claim struct {
	identity
	end  uintptr
	slot int
}

const rootSlot = -1

// A search finds a state's aliases. It must not go into an alias that has slots of its own, so it knows those
// at once, by a map. The rest are far more, and are found by sorting.
type search struct {
	origins journal.Origins
	entered map[identity]int
	open    map[int]bool // recursive slots whose contents are being visited
	skipped []int        // the slots that were not gone into
	claims  []claim
}

// FindAliases returns a state's aliases in order, or an error if it shares memory in a way that they cannot
// express. For a journal's readable copy, origins says how its original lay in memory.
func FindAliases(n *schema.Node, root mem.Var, origins journal.Origins) ([]Alias, error) {
	if n.Shallow || isDisjoint(n, root, origins) {
		return nil, nil
	}
	return searchAliases(n, root, origins)
}

func searchAliases(n *schema.Node, root mem.Var, origins journal.Origins) ([]Alias, error) {
	s := search{origins: origins, entered: map[identity]int{}, open: map[int]bool{}}
	for start, size := range rootRanges(n, root, origins) {
		if size > 0 {
			s.claims = append(s.claims, claim{identity{target: start}, start + size, rootSlot})
		}
	}
	w := walker{visit: s.visit, leave: func(slot int, _ mem.Var) { delete(s.open, slot) }}
	if err := w.value(n, root); err != nil {
		return nil, err
	}
	aliases, outer, inner := s.match()
	if outer == nil {
		return aliases, nil
	}
	if inner.slot == rootSlot {
		outer, inner = inner, outer
	}
	return nil, fault.In(s.pathOf(n, root, inner.slot), fault.New(fault.ErrValue, "shares storage with %s, which a snapshot cannot express; "+
		"refer to it by index, list constants with wire.DefineTable, cap sub-slices as s[i:j:j], "+
		"or give the type AppendBinary and UnmarshalBinary", s.pathOf(n, root, outer.slot)))
}

// match returns the aliases among the claims, or else two claims that overlap and are not the same.
func (s *search) match() (aliases []Alias, outer, inner *claim) {
	order := make([]*claim, len(s.claims))
	for i := range order {
		order[i] = &s.claims[i]
	}
	slices.SortFunc(order, func(a, b *claim) int {
		if a.target != b.target {
			return cmp.Compare(a.target, b.target)
		}
		return cmp.Or(cmp.Compare(b.end, a.end), cmp.Compare(a.slot, b.slot))
	})
	for _, c := range order {
		switch {
		case outer == nil || c.target >= outer.end:
			outer = c
		case c.identity != outer.identity:
			return nil, outer, c
		default:
			aliases = append(aliases, Alias{Slot: c.slot, First: outer.slot})
		}
	}
	slices.SortFunc(aliases, func(a, b Alias) int { return cmp.Compare(a.Slot, b.Slot) })
	return aliases, nil, nil
}

// rootRanges yields the start and size of each part of the root. It leaves out the fields tagged "-", which
// hold constants.
func rootRanges(n *schema.Node, root mem.Var, origins journal.Origins) iter.Seq2[uintptr, uintptr] {
	return func(yield func(start, size uintptr) bool) {
		start, _ := origins.Of(root.Address(), 1)
		if n.Kind != schema.Struct {
			yield(start, n.Size)
			return
		}
		for i := range n.Fields {
			if f := &n.Fields[i]; !yield(start+f.Part.Offset(), f.Size) {
				return
			}
		}
	}
}

// originOf returns the target and capacity that a slot had in the live state.
func originOf(n *schema.Node, target uintptr, capacity int, origins journal.Origins) (uintptr, int) {
	if n.Kind == schema.Map {
		return target, capacity
	}
	return origins.Of(target, capacity)
}

// sizeBehind returns how many bytes a slot claims.
func sizeBehind(n *schema.Node, capacity int) uintptr {
	if n.Kind == schema.Map { // nothing can point into one
		return 1
	}
	return uintptr(capacity) * n.Elem.Size
}

func (s *search) visit(slot int, n *schema.Node, v mem.Var) (bool, error) {
	id, changeable := identityOf(n, v)
	id.target, id.capacity = originOf(n, id.target, id.capacity, s.origins)
	if !changeable || id.capacity == 0 {
		return true, nil
	}
	s.claims = append(s.claims, claim{id, id.target + sizeBehind(n, id.capacity), slot})
	if n.Elem.Shallow {
		return false, nil
	}
	first, again := s.entered[id]
	if again && s.open[first] {
		return false, fault.New(fault.ErrValue, "pointers form a cycle; refer to things by index, or give the type AppendBinary and UnmarshalBinary")
	}
	if again {
		s.skipped = append(s.skipped, slot)
		return false, nil
	}
	s.entered[id] = slot
	if n.Recursive {
		s.open[slot] = true
	}
	return true, nil
}

var errFound = errors.New("found")

func (s *search) pathOf(n *schema.Node, root mem.Var, wanted int) string {
	path, rest := "the state itself", s.skipped
	var w walker
	w.visit = func(slot int, _ *schema.Node, _ mem.Var) (bool, error) {
		if slot == wanted {
			path = w.where()
			return false, errFound
		}
		if len(rest) > 0 && rest[0] == slot {
			rest = rest[1:]
			return false, nil
		}
		return true, nil
	}
	_ = w.value(n, root)
	return path
}

// WithoutAliases returns a copy of a state in which the aliases' slots are nil. It is only for reading.
func WithoutAliases(n *schema.Node, root mem.Var, aliases []Alias) (mem.Var, error) {
	copied := copyOf(root)
	w := walker{writes: true, visit: func(slot int, n *schema.Node, v mem.Var) (bool, error) {
		if len(aliases) > 0 && aliases[0].Slot == slot {
			aliases = aliases[1:]
			v.SetZero()
		} else if !n.Elem.Shallow {
			renew(n, v, 0)
		}
		return true, nil
	}}
	return copied, w.value(n, copied)
}

// renew points a slot at a shallow copy of what it holds. A slice gets that much spare capacity.
func renew(n *schema.Node, v mem.Var, spare int) {
	switch {
	case v.IsNil():
	case n.Kind == schema.Pointer:
		v.PointAt(copyOf(v.Elem()))
	case n.Kind == schema.Slice:
		old := v.Elements()
		storage := n.Elem.Mem.NewList(old.Len() + spare)
		storage.Slice(0, old.Len()).Assign(old)
		v.SetSlice(storage, old.Len())
	default:
		entries := n.PairsOf(v)
		v.SetZero()
		entries.Store(v)
		entries.Release()
	}
}

// Link gives the aliases' slots, which a decoder has left nil, their values. It trusts nothing in them.
func Link(n *schema.Node, root mem.Var, aliases []Alias) error {
	errAlias := fault.New(fault.ErrData, "a back-reference leads nowhere, or to another type")
	wanted := map[int]bool{}
	for _, a := range aliases {
		wanted[a.First] = true
	}
	finished := map[int]mem.Var{} // an unfinished slot would close a cycle
	w := walker{writes: true}
	w.leave = func(slot int, v mem.Var) {
		if wanted[slot] {
			finished[slot] = copyOf(v)
		}
	}
	w.visit = func(slot int, n *schema.Node, v mem.Var) (bool, error) {
		if len(aliases) > 0 && aliases[0].Slot == slot {
			first := finished[aliases[0].First]
			aliases = aliases[1:]
			if !first.Exists() || !v.IsNil() || !sameKind(first, n) {
				return false, errAlias
			}
			v.Reflect().Set(first.Reflect().Convert(n.Type))
			return false, nil
		}
		return true, nil
	}
	if err := w.value(n, root); err != nil {
		return err
	}
	if len(aliases) > 0 {
		return errAlias
	}
	return nil
}

func sameKind(v mem.Var, n *schema.Node) bool {
	t := v.Type().Reflect()
	return t.Kind() == n.Type.Kind() && t.Elem() == n.Type.Elem() && t.ConvertibleTo(n.Type)
}
