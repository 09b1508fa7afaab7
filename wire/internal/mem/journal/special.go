package journal

import (
	"cmp"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/instep-netcode/instep/wire/internal/address"
	"github.com/instep-netcode/instep/wire/internal/fault"
)

// This file handles the links that their types alone do not explain: unsafe pointers, reflect values,
// locks and pools.

// A Namer is a state that names the types behind the unsafe pointers in it.
type Namer interface {
	Pointees(name func(p unsafe.Pointer, t reflect.Type))
}

// untyped collects a save's unsafe pointers. Each must lead into memory that was reached with its type.
type untyped struct {
	pointers  []unsafePointer
	constants []unsafe.Pointer // addresses with nothing to save: types, and values of no size
	unmatched address.Set      // the pointers' targets, less those at which something starts

	lastType reflect.Type // that Pointees named
	lastPlan *plan
}

type unsafePointer struct {
	target uintptr
	object int
	offset uintptr
	inside bool
}

type savedPool struct {
	pool *sync.Pool
	make func() any
}

func (u *untyped) reset() { u.pointers, u.constants = u.pointers[:0], u.constants[:0] }

func (r *Recorder) name(p unsafe.Pointer, t reflect.Type) {
	u := &r.untyped
	if t != u.lastType {
		u.lastType, u.lastPlan = t, r.planOf(t)
	}
	if p != nil {
		r.reachValue(p, u.lastPlan, 0, named)
	}
}

func (r *Recorder) followSpecial(l *link, at unsafe.Pointer, offset uintptr) {
	o := &r.journal.objects[r.current]
	inUse := offset < uintptr(o.length)*o.plan.size // a slice's spare capacity holds leftovers
	switch {
	case l.kind == poolLink:
		pool := as[sync.Pool](at)
		r.journal.pools = append(r.journal.pools, savedPool{pool, pool.New})
	case l.kind == reflectLink:
		r.followValue(l, as[reflect.Value](at), offset)
	case !inUse:
	case l.kind == unsafeLink:
		r.untyped.pointers = append(r.untyped.pointers, unsafePointer{target: uintptr(*as[unsafe.Pointer](at)), object: r.current, offset: offset})
	case l.kind == lockLink:
		if r.mode == Graph && !isZero(at, l.typ.Size()) {
			r.fail(offset, l.typ, fault.New(fault.ErrValue, "the lock is held between frames, and cannot be rolled back; "+
				"unlock it before Step returns, or tag it `wire:\"-\"` if it guards the state from outside"))
		}
	case l.typ.Kind() == reflect.Struct:
		r.refuse(offset, l.typ, "a sync.Map cannot be rolled back; use a plain map, or tag the field `wire:\"-\"` if Step never changes it")
	case *as[unsafe.Pointer](at) != nil:
		r.refuse(offset, l.typ, "memory that C owns cannot be rolled back; give the state AppendBinary and UnmarshalBinary, or set Unsaved")
	}
}

func (r *Recorder) refuse(offset uintptr, t reflect.Type, reason string) {
	r.journal.partial = true
	if r.mode != Structure {
		r.fail(offset, t, fault.New(fault.ErrValue, "%s", reason))
	}
}

// followValue reaches the memory behind a reflect.Value, in which entity systems keep their columns.
func (r *Recorder) followValue(l *link, v *reflect.Value, offset uintptr) {
	if !v.IsValid() {
		return
	}
	r.journal.untyped = true
	switch kind := v.Kind(); {
	case v.CanAddr():
		r.reachValue(v.Addr().UnsafePointer(), r.planOf(v.Type()), offset, pointee)
	case kind == reflect.Slice:
		r.reach(v.UnsafePointer(), r.planOf(v.Type().Elem()), v.Len(), v.Cap(), offset, elements)
	case len(r.planOf(v.Type()).links) == 0, kind == reflect.Pointer && v.IsNil():
	case kind == reflect.Pointer:
		r.reachValue(v.UnsafePointer(), r.planOf(v.Type().Elem()), offset, pointee)
	default:
		r.refuse(offset, l.typ, "a reflect.Value that holds a "+v.Type().String()+" cannot be rolled back; "+
			"keep a pointer to the value in it, or tag the field `wire:\"-\"` if Step never changes it")
	}
}

// planOf is the function of that name, without its lock.
func (r *Recorder) planOf(t reflect.Type) *plan {
	descriptor := as[interfaceWords](unsafe.Pointer(&t)).Data
	p := r.types[descriptor]
	if p == nil {
		p = planOf(t, r.mode == Tree)
		r.types[descriptor] = p
	}
	return p
}

// resolve checks that every unsafe pointer leads into the journal.
func (r *Recorder) resolve() {
	u, objects := &r.untyped, r.journal.objects
	if len(u.pointers) == 0 {
		return
	}
	r.journal.untyped = true
	// Nearly all point at the start of something, which a set finds without sorting.
	if u.matchStarts(objects) {
		return
	}
	u.pointers = slices.DeleteFunc(u.pointers, func(p unsafePointer) bool { return !u.unmatched.Has(address.Key{Address: p.target}) })
	slices.SortFunc(u.pointers, func(a, b unsafePointer) int { return cmp.Compare(a.target, b.target) })
	for i := range objects {
		u.markInside(uintptr(objects[i].address), objects[i].size())
	}
	if i := slices.IndexFunc(u.pointers, func(p unsafePointer) bool { return !p.inside }); i >= 0 {
		r.current = u.pointers[i].object
		r.refuse(u.pointers[i].offset, reflect.TypeFor[unsafe.Pointer](), "the type behind this unsafe.Pointer is unknown, so it cannot be rolled back; "+
			"name it in a method of the state, Pointees(name func(unsafe.Pointer, reflect.Type)), or set Unsaved")
	}
}

// matchStarts fills unmatched, and reports whether it is empty. It goes through the objects from the last,
// since the targets of unsafe pointers lie far from the root, and those that Pointees names come last of all.
func (u *untyped) matchStarts(objects []object) bool {
	u.unmatched.Reset()
	left := 0
	for i := range u.pointers {
		if u.unmatched.Add(address.Key{Address: u.pointers[i].target}) {
			left++
		}
	}
	for _, constant := range u.constants {
		if u.unmatched.Remove(address.Key{Address: uintptr(constant)}) {
			left--
		}
	}
	for i := len(objects) - 1; i >= 0 && left > 0; i-- {
		if u.unmatched.Remove(address.Key{Address: uintptr(objects[i].address)}) {
			left--
		}
	}
	return left == 0
}

func (u *untyped) markInside(start, size uintptr) {
	i, _ := slices.BinarySearchFunc(u.pointers, start, func(p unsafePointer, start uintptr) int { return cmp.Compare(p.target, start) })
	for ; i < len(u.pointers) && u.pointers[i].target < start+size; i++ {
		u.pointers[i].inside = true
	}
}

// empty is needed because a pool may hold objects that are in use again after a rollback.
func (s savedPool) empty() { *s.pool = sync.Pool{New: s.make} }

func isZero(p unsafe.Pointer, size uintptr) bool {
	for _, b := range bytesAt(p, size) {
		if b != 0 {
			return false
		}
	}
	return true
}
