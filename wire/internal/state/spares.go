package state

import (
	"cmp"
	"math"
	"slices"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/mem/journal"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// A Spare is the capacity that the slice in a slot has beyond its length. A game may grow a slice into it,
// and it decides whether two aliases still share after an append.
type Spare struct{ Slot, Count int }

// FindSpares returns a state's spares in order. If they take over schema.MaxSpare, it leaves out the largest,
// since those mostly come from append, and a game does not count on them.
func FindSpares(n *schema.Node, root mem.Var, origins journal.Origins, aliases []Alias) ([]Spare, error) {
	type sized struct {
		Spare
		bytes uint64
	}
	var found []sized
	var total uint64
	w := walker{visit: func(slot int, n *schema.Node, v mem.Var) (bool, error) {
		if len(aliases) > 0 && aliases[0].Slot == slot {
			aliases = aliases[1:]
			return false, nil
		}
		if n.Kind != schema.Slice {
			return true, nil
		}
		_, capacity := origins.Of(v.Target(), v.Storage().Len())
		if count := capacity - v.Elements().Len(); count > 0 {
			// Empty elements count as a byte each, and there may be any number of them.
			bytes := min(uint64(count)*uint64(max(n.Elem.Size, 1)), math.MaxUint32)
			found = append(found, sized{Spare{slot, count}, bytes})
			total += bytes
		}
		return true, nil
	}}
	if err := w.value(n, root); err != nil {
		return nil, err
	}
	if total > schema.MaxSpare {
		slices.SortStableFunc(found, func(a, b sized) int { return cmp.Compare(b.bytes, a.bytes) })
		for total > schema.MaxSpare {
			total -= found[0].bytes
			found = found[1:]
		}
		slices.SortFunc(found, func(a, b sized) int { return cmp.Compare(a.Slot, b.Slot) })
	}
	spares := make([]Spare, len(found))
	for i := range found {
		spares[i] = found[i].Spare
	}
	return spares, nil
}

// Reserve gives each slice of a decoded state exactly its spare capacity, and trusts nothing in the list.
// It reports whether that has moved a value that saves itself.
func Reserve(n *schema.Node, root mem.Var, spares []Spare) (moved bool, err error) {
	var budget schema.SpareBudget
	hasMethods := HasMethods(n)
	w := walker{writes: true, visit: func(slot int, n *schema.Node, v mem.Var) (bool, error) {
		if n.Kind != schema.Slice || v.IsNil() {
			return true, nil
		}
		if len(spares) == 0 || spares[0].Slot != slot {
			// The decoder may have left room that the original did not have.
			v.SetSlice(v.Elements(), v.Elements().Len())
			return true, nil
		}
		count := spares[0].Count
		spares = spares[1:]
		if count > schema.MaxSpare || budget.Take(count, n.Elem) != count {
			return false, fault.New(fault.ErrData, "the slices' spare capacity is over the limit of %d MiB", schema.MaxSpare>>20)
		}
		renew(n, v, count)
		moved = moved || hasMethods && HasMethods(n.Elem)
		return true, nil
	}}
	if err := w.value(n, root); err != nil {
		return false, err
	}
	if len(spares) > 0 {
		return false, fault.New(fault.ErrData, "spare capacity is given for something that is no slice")
	}
	return moved, nil
}
