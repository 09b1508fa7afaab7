package schema

import (
	"reflect"
	"slices"
	"strings"

	"github.com/instep-netcode/instep/wire/internal/mem"
)

// Pairs is reusable room for the keys and values of a map, which have no addresses while
// they are inside it.
type Pairs struct {
	node         *Node
	keys, values column
	order        []int
	direct       directMap // or nil

	// A map of the node's type. Making a reflect.Value for each map would cost a lookup.
	held    mem.Var
	heldMap reflect.Value
}

// A column is one list, as package mem and package reflect each see it.
type column struct {
	mem.List
	slice reflect.Value // a variable, so that its length can be set
}

func newColumn(typ *mem.Type, count int) column {
	list := typ.NewList(count)
	slice := reflect.New(reflect.SliceOf(typ.Reflect())).Elem()
	slice.Set(list.Reflect())
	return column{list, slice}
}

// NewPairs returns room for zero entries of a Map. The caller must Release it.
func (n *Node) NewPairs(count int) *Pairs {
	p, ok := n.sparePairs.Get().(*Pairs)
	if !ok {
		p = &Pairs{node: n, held: n.Mem.New(), keys: newColumn(n.Key.Mem, 0), values: newColumn(n.Elem.Mem, 0)}
		p.heldMap, p.direct = p.held.Reflect(), directMaps[n.Type]
	}
	p.resize(count)
	return p
}

func (p *Pairs) resize(count int) {
	if count > p.keys.Len() {
		room := max(count, p.keys.Len()*3/2)
		p.keys, p.values = newColumn(p.node.Key.Mem, room), newColumn(p.node.Elem.Mem, room)
	}
	p.keys.slice.SetLen(count)
	p.values.slice.SetLen(count)
	p.order = p.order[:0]
	for i := range count {
		p.order = append(p.order, i)
	}
}

// PairsOf returns shallow copies of the entries of a Map, in no particular order.
func (n *Node) PairsOf(v mem.Var) *Pairs {
	p := n.NewPairs(0)
	p.held.Assign(v)
	p.resize(p.heldMap.Len())
	if p.direct != nil {
		p.direct.list(v, p.keys.List, p.values.List)
		return p
	}
	var iter reflect.MapIter
	iter.Reset(p.heldMap)
	for i := 0; iter.Next(); i++ {
		p.keys.slice.Index(i).SetIterKey(&iter)
		p.values.slice.Index(i).SetIterValue(&iter)
	}
	return p
}

// Sort puts the entries in key order, and returns them.
func (p *Pairs) Sort() *Pairs {
	key, keys := p.node.Key, p.keys.List
	if key.Kind == String { // the commonest key saves a call for each comparison
		slices.SortFunc(p.order, func(a, b int) int { return strings.Compare(*keys.At(a).Text(), *keys.At(b).Text()) })
	} else {
		slices.SortFunc(p.order, func(a, b int) int { return key.Order(keys.At(a), keys.At(b)) })
	}
	return p
}

// Len returns the number of entries.
func (p *Pairs) Len() int { return len(p.order) }

// Key returns key i.
func (p *Pairs) Key(i int) mem.Var { return p.keys.At(p.order[i]) }

// Value returns value i.
func (p *Pairs) Value(i int) mem.Var { return p.values.At(p.order[i]) }

// Step returns key i as a step of a path.
func (p *Pairs) Step(i int) string { return "[" + p.node.Key.Show(p.Key(i)) + "]" }

// InOrder reports whether key i comes strictly after the one before it.
func (p *Pairs) InOrder(i int) bool { return i == 0 || p.node.Key.Order(p.Key(i-1), p.Key(i)) < 0 }

// Adopt moves to entry i the value that old, which must be sorted, has under the same key,
// and reports whether it has one. It lets a map's values be decoded in place.
func (p *Pairs) Adopt(i int, old *Pairs) bool {
	j, found := slices.BinarySearchFunc(old.order, p.Key(i), func(at int, want mem.Var) int {
		return p.node.Key.Order(old.keys.At(at), want)
	})
	if found {
		p.Value(i).Assign(old.Value(j))
		old.values.slice.Index(old.order[j]).SetZero() // NaN keys are alike, and must not share it
	}
	return found
}

// Store makes a Map hold these entries and no others. Even with none it is not left nil,
// so that it can be written to.
func (p *Pairs) Store(v mem.Var) {
	p.held.Assign(v)
	if v.IsNil() {
		p.heldMap.Set(reflect.MakeMapWithSize(p.node.Type, p.Len()))
		v.Assign(p.held)
	}
	if p.direct != nil {
		p.direct.store(v, p.keys.List, p.values.Slice(0, p.Len()))
		return
	}
	p.heldMap.Clear()
	for i := range p.Len() {
		p.heldMap.SetMapIndex(p.keys.slice.Index(i), p.values.slice.Index(i))
	}
}

// Release hands the room back.
func (p *Pairs) Release() {
	p.keys.slice.Clear()
	p.values.slice.Clear()
	p.held.SetZero()
	p.node.sparePairs.Put(p)
}

// A directMap reads and fills maps of one type in half the time that reflect takes.
type directMap interface {
	list(m mem.Var, keys, values mem.List)
	store(m mem.Var, keys, values mem.List)
}

// directMaps has the types of map that programs use most.
var directMaps = map[reflect.Type]directMap{
	reflect.TypeFor[map[string]string]():  newTextMap[string](),
	reflect.TypeFor[map[string]bool]():    newTextMap[bool](),
	reflect.TypeFor[map[string]int]():     newTextMap[int](),
	reflect.TypeFor[map[string]int32]():   newTextMap[int32](),
	reflect.TypeFor[map[string]int64]():   newTextMap[int64](),
	reflect.TypeFor[map[string]float64](): newTextMap[float64](),
}

type textMap[V any] struct {
	maps   mem.Typed[map[string]V]
	values mem.Typed[V]
}

func newTextMap[V any]() directMap {
	return textMap[V]{mem.TypedFor[map[string]V](), mem.TypedFor[V]()}
}

func (t textMap[V]) list(m mem.Var, keys, values mem.List) {
	i := 0
	for key, value := range *t.maps.Pointer(m) {
		*keys.At(i).Text(), *t.values.Pointer(values.At(i)) = key, value
		i++
	}
}

func (t textMap[V]) store(m mem.Var, keys, values mem.List) {
	entries := *t.maps.Pointer(m)
	clear(entries)
	for i := range values.Len() {
		entries[*keys.At(i).Text()] = *t.values.Pointer(values.At(i))
	}
}
