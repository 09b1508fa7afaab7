package journal

import (
	"reflect"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/instep-netcode/instep/wire/internal/address"
)

// A savedMap is a map's entries as they were. They have no addresses while they are in the map, so they
// are first taken out into arrays, which are then scanned like any other object.
type savedMap struct {
	address      unsafe.Pointer
	link         *link
	keys, values span
	parent       int // with offset, where it was first reached
	offset       uintptr

	// In a tree.
	copy       reflect.Value
	copyValues span
}

// reachMap adds the map in a slot to the journal, unless it has it, and returns its readable copy.
func (r *Recorder) reachMap(l *link, slot unsafe.Pointer, offset uintptr) unsafe.Pointer {
	j, target := r.journal, *as[unsafe.Pointer](slot)
	k := address.Key{Address: uintptr(target)}
	s := r.seenMaps.Find(k)
	if i, known := s.Index(); known {
		return j.maps[i].copyAddress()
	}
	r.seenMaps.Set(s, k, len(j.maps))
	j.maps = append(j.maps, savedMap{})
	m := &j.maps[len(j.maps)-1]
	m.address, m.link, m.parent, m.offset = target, l, r.current, offset
	m.takeEntries(&j.store)
	m.copyValues = m.values
	count := m.keys.count
	if count > 0 && len(l.key.links) > 0 {
		r.add(m.keys.start, l.key, count, offset, mapKeys).contents = r.room(l.key, count)
	}
	if count > 0 && len(l.elem.links) > 0 {
		values := r.add(m.values.start, l.elem, count, offset, mapValues)
		if r.mode == Tree {
			m.copyValues = j.store.arena(l.elem).takeSpan(count)
			values.contents = m.copyValues.start
		} else {
			values.contents = r.room(l.elem, count)
		}
	}
	if r.mode == Tree {
		m.copy = j.store.arena(r.planOf(l.typ)).takeMap()
	}
	return m.copyAddress()
}

// live returns the map itself. It is quicker than valueAt, which must look up a pointer type.
func (m *savedMap) live() reflect.Value {
	boxed := m.link.nilMap
	as[interfaceWords](unsafe.Pointer(&boxed)).Data = m.address
	return reflect.ValueOf(boxed)
}

func (m *savedMap) takeEntries(s *store) {
	live := m.live()
	count := live.Len()
	if count == 0 {
		return
	}
	m.keys, m.values = s.arena(m.link.key).takeSpan(count), s.arena(m.link.elem).takeSpan(count)
	var entry reflect.MapIter
	entry.Reset(live)
	for i := 0; entry.Next(); i++ {
		m.keys.at(i).SetIterKey(&entry)
		m.values.at(i).SetIterValue(&entry)
	}
}

func (m *savedMap) copyAddress() unsafe.Pointer {
	if !m.copy.IsValid() {
		return nil
	}
	return m.copy.UnsafePointer()
}

func (m *savedMap) copySize() int {
	const header = 48
	if !m.copy.IsValid() {
		return 0
	}
	return header + m.keys.count*int(m.link.key.size+m.link.elem.size+1)*3/2
}

func (m *savedMap) fillCopy() { fill(m.copy, &m.keys, &m.copyValues) }

func fill(m reflect.Value, keys, values *span) {
	for i := range keys.count {
		m.SetMapIndex(keys.at(i), values.at(i))
	}
}

// restore rewrites the map only if it has changed, since it may be a constant that others are reading.
func (m *savedMap) restore(scratch *store, skipped bool) {
	live := m.live()
	if live.Len() == m.keys.count {
		now := savedMap{address: m.address, link: m.link}
		now.takeEntries(scratch)
		if now.digest() == m.digest() {
			return
		}
	}
	values := m.values
	if !skipped && !m.link.elem.skipped.empty() {
		values = m.withSkippedFields(scratch, live)
	}
	live.Clear()
	fill(live, &m.keys, &values)
}

// digest sums up the memory of entries, in any order.
func (m *savedMap) digest() (sum uint64) {
	keySize, valueSize := m.link.key.size, m.link.elem.size
	for i := range m.keys.count {
		key := xxh3.Hash(bytesAt(index(m.keys.start, i, keySize), keySize))
		sum += xxh3.HashSeed(bytesAt(index(m.values.start, i, valueSize), valueSize), key)
	}
	return sum
}

// withSkippedFields returns the saved values, with the fields tagged "-" that the live entries have.
func (m *savedMap) withSkippedFields(scratch *store, live reflect.Value) span {
	elem := m.link.elem
	values, current := scratch.arena(elem).takeSpan(m.values.count), scratch.arena(elem).takeSpan(1)
	for i := range values.count {
		values.at(i).Set(m.values.at(i))
		if found := live.MapIndex(m.keys.at(i)); found.IsValid() {
			current.at(0).Set(found)
			elem.skipped.assign(index(values.start, i, elem.size), current.start)
		}
	}
	return values
}
