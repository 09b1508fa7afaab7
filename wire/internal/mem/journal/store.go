package journal

import (
	"reflect"
	"unsafe"
)

// A store hands out typed memory, and takes all of it back at once. So saving a state whose shape is
// steady allocates nothing.
type store struct {
	arenas []*arena // by the id of a plan; few are set
	inUse  []*arena
}

// An arena is a store's memory of one type.
type arena struct {
	plan  *plan
	chunk span
	next  int // the chunk's first free element
	taken int // since the last reset, from earlier chunks too

	maps      []reflect.Value // with values of this type
	mapsTaken int
}

// A span is consecutive elements of an arena.
type span struct {
	list         reflect.Value // a slice that holds them
	first, count int
	start        unsafe.Pointer
}

func (s *span) at(i int) reflect.Value { return s.list.Index(s.first + i) }

func (s *store) arena(p *plan) *arena {
	if p.id < len(s.arenas) && s.arenas[p.id] != nil {
		return s.arenas[p.id]
	}
	return s.addArena(p)
}

func (s *store) addArena(p *plan) *arena {
	for len(s.arenas) <= p.id {
		s.arenas = append(s.arenas, nil)
	}
	a := &arena{plan: p}
	s.arenas[p.id] = a
	s.inUse = append(s.inUse, a)
	return a
}

// take returns count elements, which may hold the values of an earlier save.
func (a *arena) take(count int) unsafe.Pointer {
	if a.next+count > a.chunk.count {
		a.allocate(count + a.taken/2)
	}
	start := index(a.chunk.start, a.next, a.plan.size)
	a.next += count
	a.taken += count
	return start
}

// takeSpan is take for a caller that needs reflect.
func (a *arena) takeSpan(count int) span {
	if count == 0 {
		return span{}
	}
	start := a.take(count)
	return span{a.chunk.list, a.next - count, count, start}
}

// takeMap returns an empty map of the arena's type.
func (a *arena) takeMap() reflect.Value {
	if a.mapsTaken == len(a.maps) {
		a.maps = append(a.maps, reflect.MakeMap(a.plan.typ))
	}
	m := a.maps[a.mapsTaken]
	a.mapsTaken++
	m.Clear()
	return m
}

func (a *arena) allocate(count int) {
	list := reflect.MakeSlice(reflect.SliceOf(a.plan.typ), count, count)
	a.chunk, a.next = span{list: list, count: count, start: list.UnsafePointer()}, 0
}

// reset leaves each arena with one chunk that fits what was taken last, with room to grow.
func (s *store) reset() {
	const negligibleBytes = 64 << 10
	for _, a := range s.inUse {
		wasteful := a.taken < a.chunk.count/4 && uintptr(a.chunk.count)*a.plan.size > negligibleBytes
		if a.taken > a.chunk.count || wasteful {
			a.allocate(a.taken + a.taken/8)
		}
		if a.mapsTaken < len(a.maps)/4 {
			clear(a.maps[a.mapsTaken:])
			a.maps = a.maps[:a.mapsTaken]
		}
		a.next, a.taken, a.mapsTaken = 0, 0, 0
	}
}

func (s *store) size() (bytes int) {
	for _, a := range s.inUse {
		bytes += a.taken * int(a.plan.size)
	}
	return bytes
}
