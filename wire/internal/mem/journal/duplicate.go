package journal

import (
	"cmp"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/instep-netcode/instep/wire/internal/mem"
)

// Duplicate makes *dst a copy of *src and of all that it leads to, with the same aliases, cycles and inner
// pointers. It calls no method, and dst may be src. Funcs, channels, handles and fields tagged "-" are
// shared. Memory behind an unsafe pointer cannot be duplicated, so then *dst is zero but for those fields.
func Duplicate(dst, src mem.Var) {
	if dst.Type() != src.Type() {
		panic("wire: a duplicate must have its original's type")
	}
	duplicate(src.Type().Reflect(), addressOf(dst), addressOf(src))
}

// A duplicator maps the memory of an original to that of its duplicate.
type duplicator struct {
	recorder *Recorder
	root     block
	blocks   []block // in order of address, and none overlaps another
	maps     map[unsafe.Pointer]reflect.Value
}

// A block is an array that is copied whole, so that all that points into it still does.
type block struct {
	start, copy unsafe.Pointer
	elem        *plan
	count       int
}

func (b *block) end() uintptr { return uintptr(b.start) + uintptr(b.count)*b.elem.size }

// duplicate returns about how many bytes it allocated.
func duplicate(t reflect.Type, dst, src unsafe.Pointer) int {
	var j Journal
	r := newRecorder(t, src, Structure)
	_ = r.Save(&j) // this mode has no errors
	if j.Untyped() {
		bare := reflect.New(t)
		r.plan.skipped.assign(bare.UnsafePointer(), src)
		valueAt(t, dst).Set(bare.Elem())
		return 0
	}
	d := duplicator{recorder: r, root: block{src, dst, r.plan, 1}, maps: map[unsafe.Pointer]reflect.Value{}}
	d.copyBlocks(j.objects[1:])
	valueAt(t, dst).Set(valueAt(t, src))
	for _, m := range j.maps {
		d.maps[m.address] = reflect.MakeMapWithSize(m.link.typ, m.keys.count)
	}
	for _, o := range j.objects {
		for i := 0; i < o.count && len(o.plan.links) > 0; i++ {
			d.relink(o.plan, d.translate(index(o.address, i, o.plan.size)))
		}
	}
	for _, m := range j.maps {
		for i := range m.keys.count {
			d.maps[m.address].SetMapIndex(d.entry(m.link.key, &m.keys, i), d.entry(m.link.elem, &m.values, i))
		}
	}
	return j.store.size()
}

func (d *duplicator) copyBlocks(objects []object) {
	all := make([]block, len(objects))
	for i, o := range objects {
		all[i] = block{start: o.address, elem: o.plan, count: o.capacity}
	}
	slices.SortFunc(all, func(a, b block) int {
		return cmp.Or(cmp.Compare(uintptr(a.start), uintptr(b.start)), cmp.Compare(b.end(), a.end()))
	})
	for _, b := range all {
		if len(d.blocks) == 0 || uintptr(b.start) >= d.blocks[len(d.blocks)-1].end() {
			d.blocks = append(d.blocks, b)
		} else if last := &d.blocks[len(d.blocks)-1]; b.end() > last.end() {
			last.count += int((b.end() - last.end() + last.elem.size - 1) / last.elem.size)
		}
	}
	for i, b := range d.blocks {
		copied := reflect.MakeSlice(reflect.SliceOf(b.elem.typ), b.count, b.count)
		reflect.Copy(copied, reflect.SliceAt(b.elem.typ, b.start, b.count))
		d.blocks[i].copy = copied.UnsafePointer()
	}
}

// translate returns the duplicate's address for one of the original's. Any other comes back as it is.
func (d *duplicator) translate(p unsafe.Pointer) unsafe.Pointer {
	compare := func(b block, at uintptr) int {
		if at >= uintptr(b.start) && at < b.end() {
			return 0
		}
		return cmp.Compare(uintptr(b.start), at)
	}
	b := &d.root
	if compare(*b, uintptr(p)) != 0 {
		i, found := slices.BinarySearchFunc(d.blocks, uintptr(p), compare)
		if !found {
			return p
		}
		b = &d.blocks[i]
	}
	return unsafe.Add(b.copy, uintptr(p)-uintptr(b.start))
}

// relink points one value of the duplicate at the duplicates of its targets. Doing so twice does no harm.
func (d *duplicator) relink(p *plan, value unsafe.Pointer) {
	for i := range p.links {
		l := &p.links[i]
		at := unsafe.Add(value, l.offset)
		switch l.kind {
		case pointerLink, sliceLink:
			*as[unsafe.Pointer](at) = d.translate(*as[unsafe.Pointer](at))
		case mapLink:
			if copied, ok := d.maps[*as[unsafe.Pointer](at)]; ok {
				*as[unsafe.Pointer](at) = copied.UnsafePointer()
			}
		case interfaceLink:
			d.relinkInterface(l, as[interfaceWords](at))
		case poolLink:
			pool := as[sync.Pool](at)
			savedPool{pool, pool.New}.empty()
		}
	}
}

func (d *duplicator) relinkInterface(l *link, words *interfaceWords) {
	if words.Tab == nil {
		return
	}
	if held := d.recorder.held(l, unsafe.Pointer(words)); held.direct {
		d.relink(held, unsafe.Pointer(&words.Data))
	} else {
		words.Data = d.translate(words.Data)
	}
}

func (d *duplicator) entry(p *plan, entries *span, i int) reflect.Value {
	return valueAt(p.typ, d.translate(index(entries.start, i, p.size)))
}

// IsPlain reports whether a duplicate of any value of the type can take its original's place: it holds no
// func, interface or cycle, through which something might still lead to the original.
func IsPlain(t reflect.Type) bool { return isPlain(t, nil) }

func isPlain(t reflect.Type, outer []reflect.Type) bool {
	if slices.Contains(outer, t) {
		return false
	}
	outer = append(outer, t)
	switch t.Kind() {
	case reflect.Struct:
		if isSealed(t) {
			return !isHandle(t)
		}
		for f := range t.Fields() {
			if !isSkipped(f) && !isPlain(f.Type, outer) {
				return false
			}
		}
	case reflect.Map:
		return isPlain(t.Key(), outer) && isPlain(t.Elem(), outer)
	case reflect.Array, reflect.Slice, reflect.Pointer:
		return !isFromC(t.Elem()) && isPlain(t.Elem(), outer)
	case reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return false
	}
	return true
}
