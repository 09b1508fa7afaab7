package journal

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/instep-netcode/instep/wire/internal/address"
	"github.com/instep-netcode/instep/wire/internal/mem"
)

// A Recorder saves and restores one value. It holds the scratch memory that all the value's journals share.
type Recorder struct {
	root       unsafe.Pointer
	plan       *plan
	words      *plan // of uint64
	mode       Mode
	seen       address.Table // arrays, and every object of a tree
	seenValues address.Set   // the other objects of a graph
	seenMaps   address.Table
	dynamic    map[unsafe.Pointer]*plan // by the first word of an interface
	types      map[unsafe.Pointer]*plan // by the second word of a reflect.Type, which is quicker to hash than both
	untyped    untyped
	scratch    store
	epoch      int // how many times Forget was called
	pointees   func()
	spares     *spares // nil unless readable copies keep their capacity

	// During a save.
	journal *Journal
	bytes   *arena // the journal's, for raw contents
	current int    // the object being scanned
	err     error
}

// NewRecorder returns the recorder of a variable.
func NewRecorder(root mem.Var, mode Mode) *Recorder {
	return newRecorder(root.Type().Reflect(), addressOf(root), mode)
}

func newRecorder(t reflect.Type, root unsafe.Pointer, mode Mode) *Recorder {
	r := &Recorder{root: root, mode: mode, dynamic: map[unsafe.Pointer]*plan{}, types: map[unsafe.Pointer]*plan{}}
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
	r.seen.Reset()
	r.seenValues.Reset()
	r.seenMaps.Reset()
	r.untyped.reset()
	r.journal, r.current, r.err = j, 0, nil
	r.bytes = j.store.arena(r.words)
	r.addRoot()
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
	r.journal, r.bytes = nil, nil
	return r.err
}

func (r *Recorder) addRoot() {
	root := r.add(r.root, r.plan, 1, 0, pointee)
	if r.mode == Tree {
		root.contents = r.journal.readable
		k := r.keyOf(r.root, r.plan, 1, 1)
		r.seen.Set(r.seen.Find(k), k, 0)
	} else {
		root.contents = r.raw(r.plan.size)
		r.seenValues.Add(r.plan.keyAt(r.root))
	}
}

// scanAll works through the objects in the order of their discovery, so a long list needs no deep stack.
func (r *Recorder) scanAll() {
	j := r.journal
	for ; r.current < len(j.objects) && r.err == nil; r.current++ {
		o := &j.objects[r.current]
		p, from, to, count := o.plan, o.address, o.contents, o.count
		switch {
		case r.mode != Tree:
			r.scanRaw(o)
		case p.flat:
			copy(bytesAt(to, o.size()), bytesAt(from, o.size()))
		default:
			p.assignAll(to, from, count)
			j.tape.record(p, from, count)
			r.follow(p, from, to, 0, count)
		}
	}
}

// scanRaw saves an object of a graph. Following its links may move the list of objects, so that comes last.
func (r *Recorder) scanRaw(o *object) {
	p := o.plan
	if o.count > 1 && !p.zeroMatters {
		o.zeroBlocks = zeroBlocksAtEnd(o.address, o.size())
	}
	count := o.copied()
	size := uintptr(count) * p.size
	copy(bytesAt(o.contents, size), bytesAt(o.address, size))
	if len(p.unfollowed) > 0 {
		r.journal.tape.keepAlive(p.unfollowed, o.address, count, p.size)
	}
	if len(p.links) > 0 {
		r.follow(p, o.address, o.contents, 0, count)
	}
}

func (p *plan) assignAll(to, from unsafe.Pointer, count int) {
	if p.dense {
		p.assignDense(to, from, count)
		return
	}
	for i := range count {
		p.assign(index(to, i, p.size), index(from, i, p.size))
	}
}

// assignDense writes the pointers first, so that the garbage collector knows. All can then be copied as bytes.
func (p *plan) assignDense(to, from unsafe.Pointer, count int) {
	size := uintptr(count) * p.size
	for _, offset := range p.state.pointers {
		for step := p.size; offset < size; offset += step {
			*as[unsafe.Pointer](unsafe.Add(to, offset)) = *as[unsafe.Pointer](unsafe.Add(from, offset))
		}
	}
	copy(bytesAt(to, size), bytesAt(from, size))
}

func (p *plan) assign(to, from unsafe.Pointer) {
	p.state.assign(to, from)
	if !p.skipped.empty() {
		p.skipped.assign(to, from)
	}
}

func (l *layout) assign(to, from unsafe.Pointer) {
	for _, offset := range l.pointers {
		*as[unsafe.Pointer](unsafe.Add(to, offset)) = *as[unsafe.Pointer](unsafe.Add(from, offset))
	}
	for _, offset := range l.capacities {
		*as[int](unsafe.Add(to, offset)) = *as[int](unsafe.Add(from, offset))
	}
	for _, r := range l.runs {
		copy(bytesAt(unsafe.Add(to, r.offset), r.size), bytesAt(unsafe.Add(from, r.offset), r.size))
	}
}

func (t *tape) record(p *plan, first unsafe.Pointer, count int) {
	pointers, capacities := t.pointers, t.capacities
	for i := range count {
		value := index(first, i, p.size)
		for _, offset := range p.state.pointers {
			pointers = append(pointers, *as[unsafe.Pointer](unsafe.Add(value, offset)))
		}
		for _, offset := range p.state.capacities {
			capacities = append(capacities, *as[int](unsafe.Add(value, offset)))
		}
	}
	t.pointers, t.capacities = pointers, capacities
}

func (t *tape) keepAlive(offsets []uintptr, first unsafe.Pointer, count int, size uintptr) {
	for _, offset := range offsets {
		column := unsafe.Add(first, offset)
		for i := skipNils(column, 0, count, size); i < count; i = skipNils(column, i+1, count, size) {
			t.pointers = append(t.pointers, *as[unsafe.Pointer](index(column, i, size)))
		}
	}
}

// skipNils returns the first row from i on whose pointer is set, or count. Entity systems keep thousands of
// empty rows, and a loop with no call in it passes them several times faster.
func skipNils(column unsafe.Pointer, i, count int, size uintptr) int {
	for offset := uintptr(i) * size; i < count && *as[uintptr](unsafe.Add(column, offset)) == 0; offset += size {
		i++
	}
	return i
}

// follow reaches what some values in the current object lead to. From and to are that object's address
// and contents, and the first value lies at base within both.
func (r *Recorder) follow(p *plan, from, to unsafe.Pointer, base uintptr, count int) {
	for i := range p.links {
		l := &p.links[i]
		if l.kind == pointerLink && count == 1 { // most links are such, and the loop would double their cost
			offset := base + l.offset
			switch target := *as[unsafe.Pointer](unsafe.Add(from, offset)); {
			case target == nil:
			case r.mode == Tree || l.elem.size == 0:
				r.relink(to, offset, r.reach(target, l.elem, 1, 1, offset, pointee))
			case r.seenValues.Add(l.elem.keyAt(target)):
				r.add(target, l.elem, 1, offset, pointee).contents = r.raw(l.elem.size)
			}
			continue
		}
		for row := 0; row < count; row++ {
			if l.kind <= unsafeLink {
				row = skipNils(unsafe.Add(from, base+l.offset), row, count, p.size)
				if row == count {
					break
				}
			}
			offset := base + l.offset + uintptr(row)*p.size
			at := unsafe.Add(from, offset)
			switch l.kind {
			case pointerLink:
				r.relink(to, offset, r.reachValue(*as[unsafe.Pointer](at), l.elem, offset, pointee))
			case sliceLink:
				s := as[sliceHeader](at)
				copied := r.reach(s.Data, l.elem, s.Len, s.Cap, offset, elements)
				if r.mode == Tree {
					capacity := s.Len + r.spares.of(copied)
					if l.elem.size == 0 { // Its capacity takes no room.
						capacity = s.Cap
					}
					*as[sliceHeader](unsafe.Add(to, offset)) = sliceHeader{Data: copied, Len: s.Len, Cap: capacity}
				}
			case mapLink:
				r.relink(to, offset, r.reachMap(l, at, offset))
			case interfaceLink:
				r.followInterface(l, from, to, offset)
			case selfLink:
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
		r.relink(to, data, r.reachValue(target, held, offset, pointee))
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
func (r *Recorder) keyOf(start unsafe.Pointer, p *plan, length, capacity int) address.Key {
	k := address.Key{Address: uintptr(start) + uintptr(capacity)*p.size, Kind: uint32(p.id)}
	if r.mode == Tree { // each different slice gets a copy of its own
		k.Kind += uint32(length)*0x9e3779b1 + uint32(capacity)*0x85ebca6b
	}
	return k
}

func (p *plan) keyAt(value unsafe.Pointer) address.Key {
	return address.Key{Address: uintptr(value), Kind: uint32(p.id)}
}

// reachValue is reach for one value. A graph has no use for its contents, and so need not look them up.
func (r *Recorder) reachValue(at unsafe.Pointer, p *plan, offset uintptr, role role) unsafe.Pointer {
	if r.mode == Tree || p.size == 0 {
		return r.reach(at, p, 1, 1, offset, role)
	}
	if r.seenValues.Add(p.keyAt(at)) {
		r.add(at, p, 1, offset, role).contents = r.raw(p.size)
	}
	return nil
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
	s := r.seen.Find(k)
	if i, found := s.Index(); found {
		known := &j.objects[i]
		switch {
		case r.mode != Tree && uintptr(known.address) <= uintptr(start):
			return nil
		case r.mode != Tree: // only the elements in front are new
			count -= known.capacity
		case known.address == start && known.plan == p && known.count == count:
			return known.contents
		}
	}
	r.seen.Set(s, k, len(j.objects))
	o := r.add(start, p, count, offset, role)
	o.length, o.capacity = length, capacity
	if r.spares != nil {
		o.contents = r.roomWithSpare(o)
	} else {
		o.contents = r.room(p, count)
	}
	return o.contents
}

// add queues an object for scanning. The caller must give it room for its contents.
func (r *Recorder) add(start unsafe.Pointer, p *plan, count int, offset uintptr, role role) *object {
	j := r.journal
	last := len(j.objects)
	if last == cap(j.objects) {
		j.objects = slices.Grow(j.objects, 1)
	}
	j.objects = j.objects[:last+1]
	o := &j.objects[last]
	o.address, o.plan, o.count, o.length, o.capacity = start, p, count, count, count
	o.offset, o.parent, o.role, o.zeroBlocks = offset, int32(r.current), role, 0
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
	return r.bytes.take(int(max(size+7, 8) / 8))
}

// fail notes the first error, with the path to an offset in the current object.
func (r *Recorder) fail(offset uintptr, t reflect.Type, err error) {
	if r.err == nil {
		r.err = r.journal.locate(r.current, offset, t, err)
	}
}
