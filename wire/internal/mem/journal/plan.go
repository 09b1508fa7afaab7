package journal

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// A plan says how to save and restore the values of one type. Nested structs and arrays leave no trace in it.
type plan struct {
	id   int // small, and different for each plan
	typ  reflect.Type
	size uintptr

	state   layout // what a rollback restores
	skipped layout // the fields tagged "-"
	links   []link
	// unfollowed are the pointers whose targets a journal of a graph would not keep alive by holding them.
	unfollowed []uintptr

	dense      bool // all of the value is state
	flat       bool // it is dense, and holds no pointer
	direct     bool // an interface holds the value itself, and not its address
	descriptor bool // it is the pointer inside a reflect.Type
	// zeroMatters says that a save must visit even a value that is all zero, as it must an unused pool.
	zeroMatters bool
}

// A layout is some parts of a value, sorted by how they are copied.
type layout struct {
	runs       []run     // bytes with no pointer among them
	pointers   []uintptr // each is written as a pointer, so that the garbage collector knows
	capacities []uintptr // of slices, which a readable copy cuts to their length
}

type run struct{ offset, size uintptr }

// A link is a part of a value that needs more than copying.
type link struct {
	kind      linkKind
	offset    uintptr
	typ       reflect.Type
	key, elem *plan
	node      *schema.Node // of a self-saving value
	nilMap    any          // of the link's type, if that is a map
}

type linkKind uint8

const (
	pointerLink linkKind = iota
	sliceLink
	mapLink
	interfaceLink
	unsafeLink
	reflectLink // a reflect.Value
	lockLink
	poolLink
	selfLink    // a value with AppendBinary and UnmarshalBinary
	refusedLink // a sync.Map, or a pointer into C
)

type planKey struct {
	typ  reflect.Type
	tree bool
}

var (
	plansMu sync.Mutex
	plans   = map[planKey]*plan{}
)

// planOf returns a type's plan. That of a tree leaves self-saving values to their methods.
func planOf(t reflect.Type, tree bool) *plan {
	plansMu.Lock()
	defer plansMu.Unlock()
	return compile(t, tree)
}

func compile(t reflect.Type, tree bool) *plan {
	if known := plans[planKey{t, tree}]; known != nil {
		return known
	}
	p := &plan{id: len(plans), typ: t, size: t.Size(), descriptor: t == reflect.TypeOf(t)}
	plans[planKey{t, tree}] = p
	if p.size == wordSize && mem.HasPointers(t) {
		boxed := new(any)
		*boxed = reflect.Zero(t).Interface()
		p.direct = as[interfaceWords](unsafe.Pointer(boxed)).Data == nil
	}
	c := compiler{plan: p, into: &p.state, tree: tree, follows: true}
	c.add(t, 0)
	p.dense = p.state.size() == p.size
	p.flat = p.dense && len(p.links) == 0 && len(p.state.pointers) == 0
	followed := map[uintptr]bool{}
	for _, l := range p.links {
		followed[l.offset] = l.kind <= mapLink
	}
	p.unfollowed = slices.DeleteFunc(slices.Concat(p.state.pointers, p.skipped.pointers), func(at uintptr) bool { return followed[at] })
	return p
}

func (l *layout) empty() bool { return len(l.runs) == 0 && len(l.pointers) == 0 }

func (l *layout) size() uintptr {
	size := uintptr(len(l.pointers)+len(l.capacities)) * wordSize
	for _, r := range l.runs {
		size += r.size
	}
	return size
}

func (l *layout) addRun(offset, size uintptr) {
	if last := len(l.runs) - 1; last >= 0 && l.runs[last].offset+l.runs[last].size == offset {
		l.runs[last].size += size
	} else if size > 0 {
		l.runs = append(l.runs, run{offset, size})
	}
}

// A compiler adds the parts of a value to a plan. It is passed by value, so that what holds for a field
// holds for that field's parts alone.
type compiler struct {
	plan    *plan
	into    *layout
	tree    bool
	follows bool
}

func (c compiler) link(kind linkKind, t reflect.Type, offset uintptr, key, elem reflect.Type) {
	if !c.follows {
		return
	}
	l := link{kind: kind, offset: offset, typ: t}
	if kind == mapLink {
		l.nilMap = reflect.Zero(t).Interface()
		l.key = compile(key, c.tree)
	}
	if elem != nil {
		l.elem = compile(elem, c.tree)
	}
	c.plan.links = append(c.plan.links, l)
	if kind == poolLink || kind == refusedLink {
		c.plan.zeroMatters = true
	}
}

func (c compiler) add(t reflect.Type, offset uintptr) {
	if c.tree && c.follows && savesItself(t) {
		node, _ := schema.Build(t, "", schema.Wide) // it cannot fail for such a type
		c.plan.links = append(c.plan.links, link{kind: selfLink, offset: offset, typ: t, elem: compile(t, false), node: node})
		return
	}
	switch t.Kind() {
	case reflect.Struct:
		c.addStruct(t, offset)
	case reflect.Array:
		c.addArray(t, offset)
	case reflect.Interface:
		c.into.pointers = append(c.into.pointers, offset, offset+wordSize)
		c.link(interfaceLink, t, offset, nil, nil)
	case reflect.Slice:
		c.into.pointers = append(c.into.pointers, offset)
		c.into.addRun(offset+wordSize, wordSize)
		if c.tree && c.follows {
			c.into.capacities = append(c.into.capacities, offset+2*wordSize)
		} else {
			c.into.addRun(offset+2*wordSize, wordSize)
		}
		c.link(sliceLink, t, offset, nil, t.Elem())
	case reflect.Map:
		c.into.pointers = append(c.into.pointers, offset)
		c.link(mapLink, t, offset, t.Key(), t.Elem())
	case reflect.Pointer:
		c.into.pointers = append(c.into.pointers, offset)
		if isFromC(t.Elem()) {
			c.link(refusedLink, t, offset, nil, nil)
		} else if !isHandle(t.Elem()) && !schema.IsTable(t) {
			c.link(pointerLink, t, offset, nil, t.Elem())
		}
	case reflect.UnsafePointer:
		c.into.pointers = append(c.into.pointers, offset)
		c.link(unsafeLink, t, offset, nil, nil)
	case reflect.String, reflect.Func, reflect.Chan:
		c.into.pointers = append(c.into.pointers, offset)
		c.into.addRun(offset+wordSize, t.Size()-wordSize)
	default:
		c.into.addRun(offset, t.Size())
	}
}

func (c compiler) addArray(t reflect.Type, offset uintptr) {
	if !mem.HasPointers(t.Elem()) && compile(t.Elem(), c.tree).flat {
		c.into.addRun(offset, t.Size())
		return
	}
	for i := range t.Len() {
		c.add(t.Elem(), offset+uintptr(i)*t.Elem().Size())
	}
}

func (c compiler) addStruct(t reflect.Type, offset uintptr) {
	if isLock(t) {
		c.link(lockLink, t, offset, nil, nil)
		return
	}
	switch t {
	case reflect.TypeFor[sync.Pool]():
		c.link(poolLink, t, offset, nil, nil)
		return
	case reflect.TypeFor[sync.Map]():
		c.link(refusedLink, t, offset, nil, nil)
		return
	case reflect.TypeFor[reflect.Value]():
		c.link(reflectLink, t, offset, nil, nil)
	}
	if pointer, ok := atomicPointer(t); ok {
		c.add(pointer, offset)
		return
	}
	c.follows = c.follows && !isSealed(t)
	for i := range t.NumField() {
		f, part, end := t.Field(i), c, t.Size()
		if i+1 < t.NumField() {
			end = t.Field(i + 1).Offset
		}
		if isSkipped(f) {
			part.into, part.follows = &c.plan.skipped, false
		}
		part.add(f.Type, offset+f.Offset)
		// Padding is copied too, which joins the runs on both sides of it.
		padding := f.Offset + f.Type.Size()
		part.into.addRun(offset+padding, end-padding)
	}
}

func isSkipped(f reflect.StructField) bool { return strings.TrimSpace(f.Tag.Get("wire")) == "-" }
