package journal

import "math/bits"

// A table maps keys to indexes. It is several times faster than a Go map, and a save spends much of its
// time here.
type table struct {
	slots []slot // a power of two, at most half full
	shift uint
	used  int
}

// A key is an address, which is never 0, and what is kept there.
type key struct {
	address uintptr
	kind    uint32
}

type slot struct {
	address uintptr
	kind    uint32
	index   int32
}

const minSlots = 16

// reset empties the table, and sizes it for as many keys as it last held.
func (t *table) reset() {
	if len(t.slots) > max(minSlots, 16*t.used) || t.slots == nil {
		t.resize(max(minSlots, 4<<bits.Len(uint(t.used))))
	} else {
		clear(t.slots)
	}
	t.used = 0
}

func (t *table) resize(slots int) {
	t.slots, t.shift = make([]slot, slots), uint(64-bits.TrailingZeros(uint(slots)))
}

// find returns the key's slot, or the empty one that it would take.
func (t *table) find(k key) *slot {
	i := int((uint64(k.address) + uint64(k.kind)<<32) * 0x9e3779b97f4a7c15 >> (t.shift & 63))
	for {
		s := &t.slots[i]
		if s.address == 0 || s.address == k.address && s.kind == k.kind {
			return s
		}
		i = (i + 1) & (len(t.slots) - 1)
	}
}

// set fills a slot that find has just returned.
func (t *table) set(s *slot, k key, value int) {
	if s.address == 0 {
		t.used++
	}
	*s = slot{k.address, k.kind, int32(value)}
	if 2*t.used > len(t.slots) {
		t.grow()
	}
}

func (t *table) grow() {
	old := t.slots
	t.resize(2 * len(old))
	for _, s := range old {
		if s.address != 0 {
			*t.find(key{s.address, s.kind}) = s
		}
	}
}
