package schema

import (
	"reflect"
	"slices"
	"strings"

	"github.com/instep-netcode/instep/wire/internal/mem"
)

// Entries is reusable room for the keys and values of a map, which have no addresses
// while they are inside it.
type Entries struct {
	node               *Node
	keys, values       mem.Slice
	keyList, valueList reflect.Value // the same two slices
	order              []int

	// A map of the node's type. Making a reflect.Value for each would cost a lookup.
	held    mem.Ptr
	heldMap reflect.Value
}

func (n *Node) allocateEntries() *Entries {
	e := &Entries{node: n}
	e.keyList = mem.Value(reflect.SliceOf(n.Type.Key()), mem.Of(&e.keys))
	e.valueList = mem.Value(reflect.SliceOf(n.Type.Elem()), mem.Of(&e.values))
	e.heldMap = mem.Value(n.Type, mem.Of(&e.held))
	return e
}

// NewEntries returns room for zero entries of a Map. The caller must Release it.
func (n *Node) NewEntries(count int) *Entries {
	e := n.spareEntries.Get().(*Entries)
	e.resize(count)
	return e
}

func (e *Entries) resize(count int) {
	e.keys.Len, e.values.Len, e.order = 0, 0, e.order[:0]
	e.keyList.Grow(count)
	e.valueList.Grow(count)
	e.keys.Len, e.values.Len = count, count
	for i := range count {
		e.order = append(e.order, i)
	}
}

// EntriesOf returns shallow copies of the entries of the Map at p, in no particular order.
func (n *Node) EntriesOf(p mem.Ptr) *Entries {
	e := n.spareEntries.Get().(*Entries)
	e.held = *mem.At[mem.Ptr](p)
	e.resize(e.heldMap.Len())
	var iter reflect.MapIter
	iter.Reset(e.heldMap)
	for i := 0; iter.Next(); i++ {
		e.keyList.Index(i).SetIterKey(&iter)
		e.valueList.Index(i).SetIterValue(&iter)
	}
	return e
}

// Sort puts the entries in key order, and returns them.
func (e *Entries) Sort() *Entries {
	key, first := e.node.Key, e.keys.Data
	compare := key.Compare
	if key.Type.Kind() == reflect.String {
		compare = compareStrings
	}
	slices.SortFunc(e.order, func(a, b int) int { return compare(mem.Index(first, a, key.Size), mem.Index(first, b, key.Size)) })
	return e
}

func compareStrings(a, b mem.Ptr) int { return strings.Compare(*(*string)(a), *(*string)(b)) }

// Len returns the number of entries.
func (e *Entries) Len() int { return len(e.order) }

// Key returns the address of key i.
func (e *Entries) Key(i int) mem.Ptr { return mem.Index(e.keys.Data, e.order[i], e.node.Key.Size) }

// Value returns the address of value i.
func (e *Entries) Value(i int) mem.Ptr {
	return mem.Index(e.values.Data, e.order[i], e.node.Elem.Size)
}

// Step returns key i as a step of a path.
func (e *Entries) Step(i int) string { return "[" + e.node.Key.Format(e.Key(i)) + "]" }

// InOrder reports whether key i comes strictly after the one before it.
func (e *Entries) InOrder(i int) bool { return i == 0 || e.node.Key.Compare(e.Key(i-1), e.Key(i)) < 0 }

// CopyKey gives entry i the key of the same entry of from.
func (e *Entries) CopyKey(i int, from *Entries) {
	e.keyList.Index(e.order[i]).Set(from.keyList.Index(from.order[i]))
}

// Adopt moves to entry i the value that old, which must be sorted, has under the same key,
// and reports whether it has one. It lets a map's values be restored in place.
func (e *Entries) Adopt(i int, old *Entries) bool {
	key := e.node.Key
	j, found := slices.BinarySearchFunc(old.order, e.Key(i), func(at int, want mem.Ptr) int {
		return key.Compare(mem.Index(old.keys.Data, at, key.Size), want)
	})
	if found {
		value := old.valueList.Index(old.order[j])
		e.valueList.Index(e.order[i]).Set(value)
		value.SetZero() // NaN keys are alike, and must not share it
	}
	return found
}

// PointerIn returns what the Map of pointers at p has under key i, and whether it has the key.
func (e *Entries) PointerIn(p mem.Ptr, i int) (mem.Ptr, bool) {
	e.held = *mem.At[mem.Ptr](p)
	if value := e.heldMap.MapIndex(e.keyList.Index(e.order[i])); value.IsValid() {
		return value.UnsafePointer(), true
	}
	return nil, false
}

// Store makes the Map at p hold these entries and no others.
func (e *Entries) Store(p mem.Ptr) {
	if e.held = *mem.At[mem.Ptr](p); e.held == nil {
		e.heldMap.Set(reflect.MakeMapWithSize(e.node.Type, e.Len()))
		*mem.At[mem.Ptr](p) = e.held
	}
	e.heldMap.Clear()
	for i := range e.Len() {
		e.heldMap.SetMapIndex(e.keyList.Index(i), e.valueList.Index(i))
	}
}

// Release hands the room back.
func (e *Entries) Release() {
	e.keyList.Clear()
	e.valueList.Clear()
	e.held = nil
	e.node.spareEntries.Put(e)
}
