package state

import (
	"sync"

	"github.com/instep-netcode/instep/wire/internal/address"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/mem/journal"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// largestRange is the size above which marking an array's bytes could take longer than the full search.
const largestRange = 1 << 20

// A survey marks all the memory that a state leads to. It keeps no order, numbers or paths, so it is several
// times faster than the search for aliases, which most states do not need.
type survey struct {
	origins journal.Origins
	taken   address.Ranges
	depth   int
}

var surveys = sync.Pool{New: func() any { return new(survey) }}

// isDisjoint reports whether a state surely shares no memory with itself. In any doubt it reports false.
func isDisjoint(n *schema.Node, root mem.Var, origins journal.Origins) bool {
	s := surveys.Get().(*survey)
	defer surveys.Put(s)
	s.origins = origins
	defer func() { s.origins = journal.Origins{} }()
	s.taken.Reset()
	for start, size := range rootRanges(n, root, origins) {
		if !s.take(start, size) {
			return false
		}
	}
	return s.value(n, root)
}

func (s *survey) take(start, size uintptr) bool {
	return size <= largestRange && s.taken.Add(start, size)
}

func (s *survey) value(n *schema.Node, v mem.Var) bool {
	switch {
	case n.Shallow, n.Kind == schema.Binary, n.Kind == schema.Convert:
	case n.Kind == schema.Struct:
		for i := range n.Fields {
			if f := &n.Fields[i]; !f.Shallow && !s.value(f.Node, v.Part(&f.Part)) {
				return false
			}
		}
	case n.Kind == schema.Array:
		return s.elements(n.Elem, v.Elements())
	case v.IsNil():
	case n.Kind == schema.Union:
		i, held, err := heldBy(n, v)
		return err == nil && s.value(n.Variants[i].Node, held)
	default:
		return s.slot(n, v)
	}
	return true
}

func (s *survey) slot(n *schema.Node, v mem.Var) bool {
	capacity := 1
	if n.Kind == schema.Slice {
		capacity = v.Storage().Len()
	}
	start, capacity := originOf(n, v.Target(), capacity, s.origins)
	if !s.take(start, sizeBehind(n, capacity)) {
		return false
	}
	if n.Elem.Shallow {
		return true
	}
	s.depth++
	disjoint := s.depth <= schema.MaxDepth && s.behind(n, v)
	s.depth--
	return disjoint
}

func (s *survey) behind(n *schema.Node, v mem.Var) bool {
	switch n.Kind {
	case schema.Slice:
		return s.elements(n.Elem, v.Elements())
	case schema.Pointer:
		return s.value(n.Elem, v.Elem())
	}
	entries := n.PairsOf(v)
	defer entries.Release()
	for i := range entries.Len() {
		if !s.value(n.Elem, entries.Value(i)) {
			return false
		}
	}
	return true
}

func (s *survey) elements(elem *schema.Node, list mem.List) bool {
	for i := range list.Len() {
		if !s.value(elem, list.At(i)) {
			return false
		}
	}
	return true
}
