package journal

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// This file explains why two runs of a graph differ. It is slow, and serves only messages.

// A Difference is a place where two saves differ, and what each has there.
type Difference struct{ Path, A, B string }

// A reading is a journal's objects as ordinary values.
type reading struct {
	*Journal
	lists []reflect.Value // a slice for each object
	// Addresses differ from run to run, so an object is known by a hash of the path to it.
	ids []uint64
}

func read(j *Journal) *reading {
	r := &reading{Journal: j}
	for i, o := range j.objects {
		list := reflect.MakeSlice(reflect.SliceOf(o.plan.typ), o.count, o.count)
		o.address = list.UnsafePointer()
		o.restoreRaw(true)
		r.lists = append(r.lists, list)
		switch {
		case i == 0:
			r.ids = append(r.ids, 0)
		case o.role == named:
			r.ids = append(r.ids, r.ids[i-1]+1)
		default:
			r.ids = append(r.ids, r.idAt(int(o.parent), o.offset)+uint64(o.role))
		}
	}
	return r
}

func (r *reading) idAt(parent int, offset uintptr) uint64 {
	return xxh3.HashStringSeed(r.step(&r.objects[parent], offset, nil), r.ids[parent])
}

// Diff returns the difference between two saves of a graph that lies nearest to the root, or nil.
func Diff(a, b *Journal) *Difference {
	x, y := read(a), read(b)
	others := map[uint64]int{}
	for i, id := range y.ids {
		others[id] = i
	}
	for i, o := range a.objects {
		k, paired := others[x.ids[i]]
		if !paired || b.objects[k].plan != o.plan || o.role == mapKeys || o.role == mapValues {
			continue
		}
		for e := range min(o.count, o.length, b.objects[k].count, b.objects[k].length) {
			if found := diffValues(x.lists[i].Index(e), y.lists[k].Index(e)); found != nil {
				return found.in(x.pathTo(i, e))
			}
		}
	}
	return diffMaps(x, y)
}

func (d *Difference) in(step string) *Difference {
	d.Path = fault.Join(step, d.Path)
	return d
}

func (j *Journal) pathTo(at, element int) string {
	p := j.objects[at].plan
	return j.path(at, uintptr(element)*p.size, p.typ)
}

func diffMaps(x, y *reading) *Difference {
	others := map[uint64]*savedMap{}
	for i, m := range y.maps {
		others[y.idAt(m.parent, m.offset)] = &y.maps[i]
	}
	for _, m := range x.maps {
		other := others[x.idAt(m.parent, m.offset)]
		if other == nil || other.link.typ != m.link.typ {
			continue
		}
		if found := diffEntries(&m, other); found != nil {
			return found.in(x.path(m.parent, m.offset, m.link.typ))
		}
	}
	return nil
}

func diffEntries(a, b *savedMap) *Difference {
	if a.keys.count != b.keys.count {
		return &Difference{A: fmt.Sprint(a.keys.count, " entries"), B: fmt.Sprint(b.keys.count, " entries")}
	}
	others := reflect.MakeMap(b.link.typ)
	fill(others, &b.keys, &b.values)
	for i := range a.keys.count {
		if other := others.MapIndex(a.keys.at(i)); other.IsValid() {
			if found := diffValues(a.values.at(i), other); found != nil {
				return found.in(keyStep(a.keys.at(i)))
			}
		}
	}
	return nil
}

// diffValues compares two values without what they point at.
func diffValues(a, b reflect.Value) *Difference {
	switch {
	case a.Kind() == reflect.Struct:
		for f, field := range a.Fields() {
			if found := diffValues(field, b.Field(f.Index[0])); found != nil && !isSkipped(f) {
				return found.in(f.Name)
			}
		}
	case a.Kind() == reflect.Array:
		for i := range a.Len() {
			if found := diffValues(a.Index(i), b.Index(i)); found != nil {
				return found.in(fault.Index(i))
			}
		}
	case outline(a) != outline(b):
		return &Difference{A: outline(a), B: outline(b)}
	case a.Kind() == reflect.Interface && !a.IsNil():
		return diffValues(a.Elem(), b.Elem())
	}
	return nil
}

// outline describes a value without its addresses, and without reading what may have changed since.
func outline(v reflect.Value) string {
	switch v.Kind() {
	case reflect.Slice:
		return fmt.Sprint(v.Len(), " elements")
	case reflect.Pointer, reflect.Map, reflect.Func, reflect.Chan, reflect.UnsafePointer, reflect.Interface:
		if v.IsNil() {
			return "nil"
		}
		if v.Kind() == reflect.Interface {
			v = v.Elem()
		}
		return "a " + v.Type().String()
	case reflect.Uintptr:
		return "an address"
	}
	return format(v)
}

// Unseen returns the paths of the first few places in a graph behind which a rollback restores nothing:
// closures, channels, handles and fields tagged "-".
func (j *Journal) Unseen(most int) (paths []string) {
	for i, list := range read(j).lists {
		o := &j.objects[i]
		for e := 0; e < min(o.count, o.length) && !o.plan.flat && len(paths) < most; e++ {
			for _, inner := range unseenIn(list.Index(e)) {
				paths = append(paths, fault.Join(j.pathTo(i, e), inner))
			}
		}
	}
	return paths[:min(most, len(paths))]
}

// Pointers returns the paths of the first few pointers that the journal has followed, one for each type.
func (j *Journal) Pointers(most int) (paths []string) {
	named := map[*plan]bool{}
	for _, o := range j.objects[1:] {
		if o.role == pointee && !named[o.plan] && len(paths) < most {
			named[o.plan] = true
			paths = append(paths, j.path(int(o.parent), o.offset, nil))
		}
	}
	return paths
}

// Leftovers returns the paths of the first few slices of a tree, one for each type, that have more past their
// length than a snapshot gives back: elements that are not zero, or more capacity than it keeps.
func (j *Journal) Leftovers(most int) (paths []string) {
	var total uint64
	for i := range j.objects {
		total += uint64(j.objects[i].spareSize())
	}
	named := map[*plan]bool{}
	for _, o := range j.objects {
		if o.role != elements || o.spareSize() == 0 || named[o.plan] || len(paths) == most {
			continue
		}
		if total > schema.MaxSpare || !isZero(index(o.address, o.length, o.plan.size), o.spareSize()) {
			named[o.plan] = true
			paths = append(paths, j.path(int(o.parent), o.offset, nil))
		}
	}
	return paths
}

func (o *object) spareSize() uintptr { return uintptr(o.capacity-o.length) * o.plan.size }

func unseenIn(v reflect.Value) (paths []string) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct && !isSealed(v.Type()):
		for f, field := range v.Fields() {
			if isSkipped(f) {
				paths = append(paths, f.Name)
				continue
			}
			for _, inner := range unseenIn(field) {
				paths = append(paths, fault.Join(f.Name, inner))
			}
		}
	case kind == reflect.Array && mem.HasPointers(v.Type()):
		for i := range v.Len() {
			for _, inner := range unseenIn(v.Index(i)) {
				paths = append(paths, fault.Join(fault.Index(i), inner))
			}
		}
	case kind == reflect.Chan && !v.IsNil(), kind == reflect.Func && isClosure(v), holdsHandle(v):
		return []string{""}
	case kind == reflect.Interface && !v.IsNil():
		return unseenIn(v.Elem())
	}
	return paths
}

// holdsHandle reports whether v is a handle in use, or points at one. Those that never change do not count.
func holdsHandle(v reflect.Value) bool {
	t := v.Type()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	} else if !mem.HasPointers(t) {
		return false
	}
	isConstant := isFrom(t, []string{"errors", "reflect", "unique"}) || t == reflect.TypeFor[time.Location]()
	return isHandle(t) && !isConstant && !v.IsZero()
}

func isClosure(v reflect.Value) bool {
	name := runtime.FuncForPC(v.Pointer()).Name()
	return strings.Contains(name, ".func") || strings.HasSuffix(name, "-fm")
}
