package state

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// A type that saves itself has no schema: it may hold cycles, funcs and anything else.
// This file duplicates such a value once, so that UnmarshalBinary has something to restore into.

// handlePackages hold types that stand for something outside the value, or never change.
var handlePackages = []string{
	"context", "internal", "log", "net", "os", "reflect", "runtime", "sync", "testing", "time", "unique", "weak",
	"github.com/hajimehoshi/ebiten", "github.com/ebitengine",
}

func isHandle(t reflect.Type) bool {
	return t.Kind() != reflect.Interface && t.PkgPath() != "sync/atomic" && slices.ContainsFunc(handlePackages, func(pkg string) bool {
		return t.PkgPath() == pkg || strings.HasPrefix(t.PkgPath(), pkg+"/")
	})
}

// A slot is a pointer, slice, map, interface or unsafe pointer inside a value.
type slot struct {
	typ    reflect.Type
	offset uintptr
}

var slotsByType sync.Map // reflect.Type to []slot

func slotsOf(t reflect.Type) []slot {
	if known, ok := slotsByType.Load(t); ok {
		return known.([]slot)
	}
	var slots []slot
	add := func(part reflect.Type, offset uintptr) {
		for _, s := range slotsOf(part) {
			slots = append(slots, slot{s.typ, offset + s.offset})
		}
	}
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[reflect.Value]():
		slots = []slot{{typ: reflect.TypeFor[mem.Ptr]()}} // it points at storage of unknown shape
	case isHandle(t), kind == reflect.Pointer && (isHandle(t.Elem()) || schema.IsTable(t)):
	case kind == reflect.Struct:
		for f := range t.Fields() {
			if strings.TrimSpace(f.Tag.Get("wire")) != "-" {
				add(f.Type, f.Offset)
			}
		}
	case kind == reflect.Array && len(slotsOf(t.Elem())) > 0:
		for i := range t.Len() {
			add(t.Elem(), uintptr(i)*t.Elem().Size())
		}
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map, kind == reflect.Interface, kind == reflect.UnsafePointer:
		slots = []slot{{typ: t}}
	}
	slotsByType.Store(t, slots)
	return slots
}

// sharesStorage reports whether dst looks like the result of *dst = *src.
// Constants that UnmarshalBinary points at may be common to both, so all must match.
func sharesStorage(t reflect.Type, dst, src mem.Ptr) (shares bool) {
	for _, s := range slotsOf(t) {
		a, b := mem.Add(dst, s.offset), mem.Add(src, s.offset)
		if s.typ.Kind() == reflect.Interface || s.typ.Kind() == reflect.Slice && mem.At[mem.Slice](a).Cap == 0 {
			continue
		}
		if *mem.At[mem.Ptr](a) != *mem.At[mem.Ptr](b) {
			return false
		}
		shares = shares || *mem.At[mem.Ptr](a) != nil
	}
	return shares
}

// A block is an array of values, or a single one.
type block struct {
	start mem.Ptr
	elem  reflect.Type
	count int
}

func (b block) span() span {
	return span{uintptr(b.start), uintptr(b.start) + uintptr(b.count)*b.elem.Size()}
}

// A graph is all the storage that a value leads to.
type graph struct {
	blocks   []block
	seen     map[block]bool
	mapBytes int
	opaque   bool // it holds an unsafe pointer, so there is more

	copies []mem.Ptr // of blocks
	maps   map[mem.Ptr]reflect.Value
	root   span
	dst    mem.Ptr
}

func survey(t reflect.Type, p mem.Ptr) *graph {
	g := &graph{seen: map[block]bool{}}
	g.reach(block{p, t, 1})
	g.root = block{p, t, 1}.span()
	g.merge()
	return g
}

func (g *graph) reach(b block) {
	if b.start == nil || b.count == 0 || b.elem.Size() == 0 || g.seen[b] {
		return
	}
	g.seen[b] = true
	g.blocks = append(g.blocks, b)
	b.eachSlot(b.start, g.follow)
}

func (b block) eachSlot(start mem.Ptr, visit func(reflect.Value)) {
	for _, s := range slotsOf(b.elem) {
		for i := range b.count {
			if v := mem.Value(s.typ, mem.Add(mem.Index(start, i, b.elem.Size()), s.offset)); !v.IsNil() {
				visit(v)
			}
		}
	}
}

// visitCopy visits the slots of a copy of a map's key or value, or of what an interface holds.
func visitCopy(v reflect.Value, visit func(reflect.Value)) reflect.Value {
	copied := reflect.New(v.Type())
	copied.Elem().Set(v)
	block{elem: v.Type(), count: 1}.eachSlot(copied.UnsafePointer(), visit)
	return copied.Elem()
}

func (g *graph) follow(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		g.reach(block{v.UnsafePointer(), v.Type().Elem(), 1})
	case reflect.Slice:
		g.reach(block{v.UnsafePointer(), v.Type().Elem(), v.Cap()})
	case reflect.Interface:
		visitCopy(v.Elem(), g.follow)
	case reflect.Map:
		if id := (block{start: v.UnsafePointer()}); !g.seen[id] {
			g.seen[id] = true
			g.mapBytes += mapSize(v.Type(), v.Len())
			for key, value := range v.Seq2() {
				visitCopy(key, g.follow)
				visitCopy(value, g.follow)
			}
		}
	default:
		g.opaque = true
	}
}

// merge leaves only blocks that lie inside no other, in order of address.
func (g *graph) merge() {
	slices.SortFunc(g.blocks, func(a, b block) int {
		return cmp.Or(cmp.Compare(a.span().start, b.span().start), cmp.Compare(b.span().end, a.span().end))
	})
	outer := g.blocks[:0]
	for _, b := range g.blocks {
		if len(outer) == 0 || !b.span().overlaps(outer[len(outer)-1].span()) {
			outer = append(outer, b)
		} else if last := &outer[len(outer)-1]; b.span().end > last.span().end {
			size := last.elem.Size()
			last.count += int((b.span().end - last.span().end + size - 1) / size)
		}
	}
	g.blocks = outer
}

// shape overwrites dst with a duplicate of src and of all that it leads to, with the same
// sharing inside. If some of that is behind an unsafe pointer, dst gets only the skipped fields.
func shape(n *schema.Node, dst, src mem.Ptr) {
	t := n.Type
	mem.Assign(t, dst, src)
	if len(slotsOf(t)) == 0 {
		return
	}
	g := survey(t, src)
	if g.opaque {
		mem.Value(t, dst).SetZero()
		for _, f := range n.Skipped {
			mem.Assign(f.Type, mem.Add(dst, f.Offset), mem.Add(src, f.Offset))
		}
		return
	}
	g.dst, g.maps = dst, map[mem.Ptr]reflect.Value{}
	g.blocks = slices.DeleteFunc(g.blocks, func(b block) bool { return b.span() == g.root })
	for _, b := range g.blocks {
		elements := reflect.MakeSlice(reflect.SliceOf(b.elem), b.count, b.count)
		reflect.Copy(elements, reflect.SliceAt(b.elem, b.start, b.count))
		g.copies = append(g.copies, elements.UnsafePointer())
	}
	block{elem: t, count: 1}.eachSlot(dst, g.relink)
	for i, b := range g.blocks {
		b.eachSlot(g.copies[i], g.relink)
	}
}

// relink points a slot of the duplicate at the duplicate of its target.
func (g *graph) relink(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface:
		v.Set(visitCopy(v.Elem(), g.relink))
	case reflect.Map:
		copied, done := g.maps[v.UnsafePointer()]
		if !done {
			copied = reflect.MakeMapWithSize(v.Type(), v.Len())
			g.maps[v.UnsafePointer()] = copied
			for key, value := range v.Seq2() {
				copied.SetMapIndex(visitCopy(key, g.relink), visitCopy(value, g.relink))
			}
		}
		v.Set(copied.Convert(v.Type()))
	default:
		target := mem.At[mem.Ptr](v.Addr().UnsafePointer())
		at := span{uintptr(*target), uintptr(*target) + 1}
		i, found := slices.BinarySearchFunc(g.blocks, at, func(b block, at span) int { return b.span().compare(at) })
		if at.overlaps(g.root) {
			*target = mem.Add(g.dst, at.start-g.root.start)
		} else if found {
			*target = mem.Add(g.copies[i], at.start-g.blocks[i].span().start)
		}
	}
}
