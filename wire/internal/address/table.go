// Package address has tables and sets of addresses, for walks that must know what they have met.
// They are several times faster than a Go map, and allocate nothing once they have grown.
package address

import "math/bits"

// A Table maps keys to indexes. It must be Reset before its first use.
type Table struct {
	slots []Slot // a power of two, at most half full
	shift uint
	used  int
}

// A Key is an address, which is never 0, and a number that stands for what is kept there.
type Key struct {
	Address uintptr
	Kind    uint32
}

// A Slot is a place in a table.
type Slot struct {
	address uintptr
	kind    uint32
	index   int32
}

// Index returns the slot's value, and false if it is empty.
func (s *Slot) Index() (int, bool) { return int(s.index), s.address != 0 }

const minSlots = 16

// Reset empties the table, and sizes it for as many keys as it last held.
func (t *Table) Reset() {
	if len(t.slots) > max(minSlots, 16*t.used) || t.slots == nil {
		t.resize(max(minSlots, 4<<bits.Len(uint(t.used))))
	} else {
		clear(t.slots)
	}
	t.used = 0
}

func (t *Table) resize(slots int) {
	t.slots, t.shift = make([]Slot, slots), uint(64-bits.TrailingZeros(uint(slots)))
}

// Find returns the key's slot, or the empty one that it would take.
func (t *Table) Find(k Key) *Slot {
	i := int((uint64(k.Address) + uint64(k.Kind)<<32) * 0x9e3779b97f4a7c15 >> (t.shift & 63))
	for {
		s := &t.slots[i]
		if s.address == 0 || s.address == k.Address && s.kind == k.Kind {
			return s
		}
		i = (i + 1) & (len(t.slots) - 1)
	}
}

// Set fills a slot that Find has just returned.
func (t *Table) Set(s *Slot, k Key, index int) {
	if s.address == 0 {
		t.used++
	}
	*s = Slot{k.Address, k.Kind, int32(index)}
	if 2*t.used > len(t.slots) {
		t.grow()
	}
}

func (t *Table) grow() {
	old := t.slots
	t.resize(2 * len(old))
	for _, s := range old {
		if s.address != 0 {
			*t.Find(Key{s.address, s.kind}) = s
		}
	}
}
