package schema

import (
	"reflect"
	"slices"
	"sync"

	"github.com/instep-netcode/instep/wire/internal/mem"
)

// Entries is reusable room for the keys and values of a map, which have no addresses
// while they are inside it.
type Entries struct {
	node         *Node
	keys, values mem.Slice
	types        [2]reflect.Type // of those two slices
	order        []int
}

var spareEntries sync.Map // *Node to *sync.Pool

// NewEntries returns room for n zero entries of a Map. The caller must Release it.
func (n *Node) NewEntries(count int) *Entries {
	pool, ok := spareEntries.Load(n)
	if !ok {
		pool, _ = spareEntries.LoadOrStore(n, &sync.Pool{New: func() any {
			return &Entries{node: n, types: [2]reflect.Type{reflect.SliceOf(n.Key.Type), reflect.SliceOf(n.Elem.Type)}}
		}})
	}
	e := pool.(*sync.Pool).Get().(*Entries)
	mem.Resize(e.types[0], mem.Of(&e.keys), count, false)
	mem.Resize(e.types[1], mem.Of(&e.values), count, false)
	e.order = e.order[:0]
	for i := range count {
		e.order = append(e.order, i)
	}
	return e
}

// EntriesOf returns shallow copies of the entries of the Map at p, in no particular order.
func (n *Node) EntriesOf(p mem.Ptr) *Entries {
	m := mem.Value(n.Type, p)
	e := n.NewEntries(m.Len())
	keys, values := e.slices()
	var iter reflect.MapIter
	iter.Reset(m)
	for i := 0; iter.Next(); i++ {
		keys.Index(i).SetIterKey(&iter)
		values.Index(i).SetIterValue(&iter)
	}
	return e
}

func (e *Entries) slices() (keys, values reflect.Value) {
	return mem.Value(e.types[0], mem.Of(&e.keys)), mem.Value(e.types[1], mem.Of(&e.values))
}

// Sort puts the entries in key order, and returns them.
func (e *Entries) Sort() *Entries {
	key := e.node.Key
	slices.SortFunc(e.order, func(a, b int) int {
		return key.Compare(mem.Index(e.keys.Data, a, key.Size), mem.Index(e.keys.Data, b, key.Size))
	})
	return e
}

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

// Adopt gives entry i the value that old, which must be sorted, has under the same key,
// and reports whether it has one. It lets a map's values be restored in place.
func (e *Entries) Adopt(i int, old *Entries) bool {
	key := e.node.Key
	j, found := slices.BinarySearchFunc(old.order, e.Key(i), func(at int, want mem.Ptr) int {
		return key.Compare(mem.Index(old.keys.Data, at, key.Size), want)
	})
	if found {
		mem.Assign(e.node.Elem.Type, e.Value(i), old.Value(j))
	}
	return found
}

// Store makes the Map at p hold these entries and no others.
func (e *Entries) Store(p mem.Ptr) {
	m := mem.Value(e.node.Type, p)
	if m.IsNil() {
		m.Set(reflect.MakeMapWithSize(e.node.Type, e.Len()))
	}
	m.Clear()
	keys, values := e.slices()
	for i := range e.Len() {
		m.SetMapIndex(keys.Index(i), values.Index(i))
	}
}

// Release hands the room back.
func (e *Entries) Release() {
	keys, values := e.slices()
	keys.Clear()
	values.Clear()
	pool, _ := spareEntries.Load(e.node)
	pool.(*sync.Pool).Put(e)
}

// InOrder reports whether key i comes strictly after the one before it.
func (e *Entries) InOrder(i int) bool { return i == 0 || e.node.Key.Compare(e.Key(i-1), e.Key(i)) < 0 }
