package mem

import (
	"math/bits"
	"slices"
	"unsafe"
)

// Integers is some parts of one type that share a word of 64 bits. Each is taken as an unsigned
// integer, and lies in the word as its distance from a least value. It is here, and not with
// its callers, so that the type is checked once for a word and not once for each part.
type Integers struct {
	outer *Type

	// The list is sorted into runs, so that the loops have nothing to choose: parts of 1, 2, 4 and
	// 8 bytes, and then relative ones. Its last element is spare, so that each run's end is inside it.
	list []integer
	ends [relativeRun + 1]*integer
}

const relativeRun = 4

type integer struct {
	offset                 uintptr
	least, top             uint64
	position, weight, mask uint64 // weight is 1<<position
	run                    int
	base                   uintptr
	typ                    *Type
}

// next is quicker than indexing the list, by a quarter of each loop's instructions.
func (n *integer) next() *integer {
	return (*integer)(unsafe.Add(unsafe.Pointer(n), unsafe.Sizeof(*n)))
}

// Add includes a boolean or a number whose distance from least, at most top, starts at a bit of
// the word. If base is another part, which must be of the same size, least is relative to that.
func (s *Integers) Add(p, base Part, least, top uint64, position uint) {
	require(p.typ.numberSize > 0 && p.numberKey == base.numberKey && (s.outer == nil || s.outer == p.outer))
	s.outer = p.outer
	added := integer{
		offset: p.offset, base: base.offset, typ: p.typ, run: bits.TrailingZeros(uint(p.typ.numberSize)),
		least: least, top: top, position: uint64(position), weight: 1 << position, mask: 1<<bits.Len64(top) - 1,
	}
	if base != p {
		added.run = relativeRun
	}
	if s.list == nil {
		s.list = []integer{{run: relativeRun + 1}}
	}
	endOf := func(run int) int { return slices.IndexFunc(s.list, func(n integer) bool { return n.run > run }) }
	s.list = slices.Insert(s.list, endOf(added.run), added)
	for run := range s.ends {
		s.ends[run] = &s.list[endOf(run)]
	}
}

// IsEmpty reports whether nothing has been added.
func (s *Integers) IsEmpty() bool { return s.outer == nil }

// Pack returns the word, and reports whether each part of v was within its range.
func (s *Integers) Pack(v Var) (word uint64, ok bool) {
	require(v.typ == s.outer)
	word, ok = pack[uint8](&s.list[0], s.ends[0], v.at, 0, true)
	word, ok = pack[uint16](s.ends[0], s.ends[1], v.at, word, ok)
	word, ok = pack[uint32](s.ends[1], s.ends[2], v.at, word, ok)
	if s.ends[2] == s.ends[relativeRun] {
		return word, ok
	}
	word, ok = pack[uint64](s.ends[2], s.ends[3], v.at, word, ok)
	for n := s.ends[3]; n != s.ends[relativeRun]; n = n.next() {
		part, base := Var{unsafe.Add(v.at, n.offset), n.typ}, Var{unsafe.Add(v.at, n.base), n.typ}
		spare := -(8 * n.typ.size) & 63
		distance := (part.Bits() - base.Bits() - n.least) << spare >> spare
		word, ok = word|distance*n.weight, ok && distance <= n.top
	}
	return word, ok
}

// pack subtracts at the parts' own width, which serves signed and unsigned alike.
func pack[T Unsigned](n, end *integer, at unsafe.Pointer, word uint64, ok bool) (uint64, bool) {
	for ; n != end; n = n.next() {
		distance := uint64(*(*T)(unsafe.Add(at, n.offset)) - T(n.least))
		if distance > n.top {
			return 0, false
		}
		word |= distance * n.weight
	}
	return word, ok
}

// Unpack is the reverse of Pack.
func (s *Integers) Unpack(v Var, word uint64) (ok bool) {
	require(v.typ == s.outer)
	ok = unpack[uint8](&s.list[0], s.ends[0], v.at, word, true)
	ok = unpack[uint16](s.ends[0], s.ends[1], v.at, word, ok)
	ok = unpack[uint32](s.ends[1], s.ends[2], v.at, word, ok)
	if s.ends[2] == s.ends[relativeRun] {
		return ok
	}
	ok = unpack[uint64](s.ends[2], s.ends[3], v.at, word, ok)
	for n := s.ends[3]; n != s.ends[relativeRun]; n = n.next() {
		part, base := Var{unsafe.Add(v.at, n.offset), n.typ}, Var{unsafe.Add(v.at, n.base), n.typ}
		distance := word >> (n.position & 63) & n.mask
		part.SetBits(base.Bits() + n.least + distance)
		ok = ok && distance <= n.top
	}
	return ok
}

func unpack[T Unsigned](n, end *integer, at unsafe.Pointer, word uint64, ok bool) bool {
	for ; n != end; n = n.next() {
		distance := word >> (n.position & 63) & n.mask
		if distance > n.top {
			return false
		}
		*(*T)(unsafe.Add(at, n.offset)) = T(distance + n.least)
	}
	return ok
}
