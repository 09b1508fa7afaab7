package journal

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/instep-netcode/instep/wire/internal/mem"
)

// A Recorder saves and restores one value. It holds the scratch memory that all the value's journals share.
type Recorder struct {
	root     unsafe.Pointer
	plan     *plan
	words    *plan // of uint64
	mode     Mode
	seen     table // objects
	seenMaps table
	dynamic  map[unsafe.Pointer]*plan // by the first word of an interface
	types    map[reflect.Type]*plan
	untyped  untyped
	scratch  store
	epoch    int // how many times Forget was called
	pointees func()

	// During a save.
	journal *Journal
	current int // the object being scanned
	err     error
}

// NewRecorder returns the recorder of a variable.
func NewRecorder(root mem.Var, mode Mode) *Recorder {
	return newRecorder(root.Type().Reflect(), addressOf(root), mode)
}

func newRecorder(t reflect.Type, root unsafe.Pointer, mode Mode) *Recorder {
	r := &Recorder{root: root, mode: mode, dynamic: map[unsafe.Pointer]*plan{}, types: map[reflect.Type]*plan{}}
	r.plan, r.words = planOf(t, mode == Tree), planOf(reflect.TypeFor[uint64](), false)
	if state, ok := reflect.TypeAssert[Namer](reflect.NewAt(t, root)); ok && mode == Graph {
		name := r.name
		r.pointees = func() { state.Pointees(name) }
	}
	return r
}

// Forget says that the value has been built anew, so that no earlier copy of a self-saving part fits it.
func (r *Recorder) Forget() { r.epoch++ }

// Save fills the journal. After an error the journal must not be restored.
func (r *Recorder) Save(j *Journal) error {
	j.reset(r.mode)
	if r.mode == Tree && j.readableType != r.plan.typ {
		panic("wire: the journal has no place for a readable copy")
	}
	r.seen.reset()
	r.seenMaps.reset()
	r.untyped.reset()
	r.journal, r.current, r.err = j, 0, nil
	root := r.add(r.root, r.plan, 1, 0, pointee)
	root.contents = j.readable
	if r.mode != Tree {
		root.contents = r.room(r.plan, 1)
	}
	k := r.keyOf(r.root, r.plan, 1, 1)
	r.seen.set(r.seen.find(k), k, 0)
	r.scanAll()
	if r.pointees != nil && r.err == nil {
		r.pointees()
		r.scanAll()
	}
	if r.err == nil {
		r.resolve()
	}
	if r.mode == Tree {
		for i := range j.maps {
			j.maps[i].fillCopy()
		}
	}
	j.finish()
	r.journal = nil
	return r.err
}

// scanAll works through the objects in the order of their discovery, so a long list needs no deep stack.
func (r *Recorder) scanAll() {
	j := r.journal
	for ; r.current < len(j.objects) && r.err == nil; r.current++ {
		o := &j.objects[r.current]
		p, from, to, count := o.plan, o.address, o.contents, o.count
		switch {
		case p.flat:
			copy(bytesAt(to, o.size()), bytesAt(from, o.size()))
		case r.mode == Tree:
			for i := range count {
				p.assign(index(to, i, p.size), index(from, i, p.size))
				j.tape.record(p, index(from, i, p.size))
			}
			r.follow(p, from, to, 0, count)
		default:
			copy(bytesAt(to, o.size()), bytesAt(from, o.size()))
			j.tape.keepAlive(p.unfollowed, from, count, p.size)
			r.follow(p, from, to, 0, count)
		}
	}
}

func (p *plan) assign(to, from unsafe.Pointer) {
	p.state.assign(to, from)
	if !p.skipped.empty() {
		p.skipped.assign(to, from)
	}
}

// assign leaves capacities to follow.
func (l *layout) assign(to, from unsafe.Pointer) {
	for _, offset := range l.pointers {
		*as[unsafe.Pointer](unsafe.Add(to, offset)) = *as[unsafe.Pointer](unsafe.Add(from, offset))
	}
	for _, r := range l.runs {
		copy(bytesAt(unsafe.Add(to, r.offset), r.size), bytesAt(unsafe.Add(from, r.offset), r.size))
	}
}

func (t *tape) record(p *plan, value unsafe.Pointer) {
	for _, offset := range p.state.pointers {
		t.pointers = append(t.pointers, *as[unsafe.Pointer](unsafe.Add(value, offset)))
	}
	for _, offset := range p.state.capacities {
		t.capacities = append(t.capacities, *as[int](unsafe.Add(value, offset)))
	}
}

func (t *tape) keepAlive(offsets []uintptr, first unsafe.Pointer, count int, size uintptr) {
	for _, offset := range offsets {
		for i := range count {
			if p := *as[unsafe.Pointer](unsafe.Add(index(first, i, size), offset)); p != nil {
				t.pointers = append(t.pointers, p)
			}
		}
	}
}

// follow reaches what some values in the current object lead to. From and to are that object's address
// and contents, and the first value lies at base within both.
func (r *Recorder) follow(p *plan, from, to unsafe.Pointer, base uintptr, count int) {
	for i := range p.links {
		l := &p.links[i]
		for n, offset := 0, base+l.offset; n < count; n, offset = n+1, offset+p.size {
			at := unsafe.Add(from, offset)
			switch {
			case l.kind <= unsafeLink && *as[unsafe.Pointer](at) == nil:
				if l.kind == sliceLink && r.mode == Tree {
					as[sliceHeader](unsafe.Add(to, offset)).Cap = 0
				}
			case l.kind == pointerLink:
				r.relink(to, offset, r.reach(*as[unsafe.Pointer](at), l.elem, 1, 1, offset, pointee))
			case l.kind == sliceLink:
				s := as[sliceHeader](at)
				copied := r.reach(s.Data, l.elem, s.Len, s.Cap, offset, elements)
				if r.mode == Tree {
					*as[sliceHeader](unsafe.Add(to, offset)) = sliceHeader{Data: copied, Len: s.Len, Cap: s.Len}
				}
			case l.kind == mapLink:
				r.relink(to, offset, r.reachMap(l, at, offset))
			case l.kind == interfaceLink:
				r.followInterface(l, from, to, offset)
			case l.kind == selfLink:
				r.saveSelf(l, at, unsafe.Add(to, offset), offset)
			default:
				r.followSpecial(l, at, offset)
			}
		}
	}
}

// relink points a readable copy at the copy of its target.
func (r *Recorder) relink(contents unsafe.Pointer, offset uintptr, target unsafe.Pointer) {
	if r.mode == Tree {
		*as[unsafe.Pointer](unsafe.Add(contents, offset)) = target
	}
}

func (r *Recorder) followInterface(l *link, from, to unsafe.Pointer, offset uintptr) {
	held, data := r.held(l, unsafe.Add(from, offset)), offset+wordSize
	target := *as[unsafe.Pointer](unsafe.Add(from, data))
	switch {
	case held.descriptor:
		r.untyped.constants = append(r.untyped.constants, target)
	case held.direct:
		r.follow(held, from, to, data, 1)
	case len(held.links) > 0: // otherwise the box can be shared, since it never changes
		r.relink(to, data, r.reach(target, held, 1, 1, offset, pointee))
	}
}

// held returns the plan of what a non-nil interface holds.
func (r *Recorder) held(l *link, at unsafe.Pointer) *plan {
	tab := as[interfaceWords](at).Tab
	p := r.dynamic[tab]
	if p == nil {
		p = planOf(valueAt(l.typ, at).Elem().Type(), r.mode == Tree)
		r.dynamic[tab] = p
	}
	return p
}

// keyOf identifies an array by its end, which its subslices share.
func (r *Recorder) keyOf(start unsafe.Pointer, p *plan, length, capacity int) key {
	k := key{uintptr(start) + uintptr(capacity)*p.size, uint32(p.id)}
	if r.mode == Tree { // each different slice gets a copy of its own
		k.kind += uint32(length)*0x9e3779b1 + uint32(capacity)*0x85ebca6b
	}
	return k
}

// reach adds the elements at start to the journal, unless it has them, and returns their contents.
func (r *Recorder) reach(start unsafe.Pointer, p *plan, length, capacity int, offset uintptr, role role) unsafe.Pointer {
	if capacity == 0 || p.size == 0 && len(p.links) == 0 {
		r.untyped.constants = append(r.untyped.constants, start)
		if r.mode != Tree {
			r.journal.tape.pointers = append(r.journal.tape.pointers, start)
		}
		return start
	}
	j, count := r.journal, capacity
	if r.mode == Tree {
		count = length
	}
	k := r.keyOf(start, p, length, capacity)
	s := r.seen.find(k)
	if s.address != 0 {
		known := &j.objects[s.index]
		switch {
		case r.mode != Tree && uintptr(known.address) <= uintptr(start):
			return nil
		case r.mode != Tree: // only the elements in front are new
			count -= known.capacity
		case known.address == start && known.plan == p && known.count == count:
			return known.contents
		}
	}
	r.seen.set(s, k, len(j.objects))
	o := r.add(start, p, count, offset, role)
	o.length, o.capacity = length, capacity
	o.contents = r.room(p, count)
	return o.contents
}

// add queues an object for scanning. The caller must give it room for its contents.
func (r *Recorder) add(start unsafe.Pointer, p *plan, count int, offset uintptr, role role) *object {
	j := r.journal
	last := len(j.objects)
	j.objects = slices.Grow(j.objects, 1)[:last+1]
	o := &j.objects[last]
	o.address, o.plan, o.count, o.length, o.capacity = start, p, count, count, count
	o.offset, o.parent, o.role = offset, int32(r.current), role
	return o
}

// room returns memory for the contents of an object.
func (r *Recorder) room(p *plan, count int) unsafe.Pointer {
	if r.mode == Tree { // an empty slice needs an address too, by which Origins tells it
		return r.journal.store.arena(p).take(max(count, 1))
	}
	return r.raw(uintptr(count) * p.size)
}

// raw returns memory that the garbage collector does not look into.
func (r *Recorder) raw(size uintptr) unsafe.Pointer {
	return r.journal.store.arena(r.words).take(int(max(size+7, 8) / 8))
}

// fail notes the first error, with the path to an offset in the current object.
func (r *Recorder) fail(offset uintptr, t reflect.Type, err error) {
	if r.err == nil {
		r.err = r.journal.locate(r.current, offset, t, err)
	}
}
