package wire

import (
	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// Small elements of a list share words. What does that stops short of an element that is at
// fault, and the rest then go one by one, so that the error can name it.

// A group is the program of an array, as which so many small elements of a list are taken.
type group struct {
	*program
	typ *mem.Type
}

// largestGroup is the most elements in a group. A step has a group of each length up to it.
const largestGroup = 8

func (s *step) encodeElements(w *Writer, list mem.List) error {
	if s.verbatim {
		w.Raw(list.Bytes())
		return nil
	}
	done := 0
	switch s.numberSize {
	case 1:
		done = encodeNumbers(w, s.node.Elem, mem.Numbers[uint8](list))
	case 2:
		done = encodeNumbers(w, s.node.Elem, mem.Numbers[uint16](list))
	case 4:
		done = encodeNumbers(w, s.node.Elem, mem.Numbers[uint32](list))
	case 8:
		done = encodeNumbers(w, s.node.Elem, mem.Numbers[uint64](list))
	}
	for s.groups != nil && done < list.Len() {
		g := s.groups[min(list.Len()-done, largestGroup)-1]
		if g.encode(w, list.Array(done, g.typ)) != nil {
			break
		}
		done += g.typ.Len()
	}
	for i := done; i < list.Len(); i++ {
		start := w.Len()
		if err := s.elem.encode(w, list.At(i)); err != nil {
			return fault.At(i, err)
		}
		if s.padded && w.Len() == start {
			w.Bool(false)
		}
	}
	return nil
}

func (s *step) decodeElements(r *Reader, list mem.List) error {
	if s.verbatim {
		r.Raw(list.Bytes())
		return r.fault()
	}
	done := 0
	switch s.numberSize {
	case 1:
		done = decodeNumbers(r, s.node.Elem, mem.Numbers[uint8](list))
	case 2:
		done = decodeNumbers(r, s.node.Elem, mem.Numbers[uint16](list))
	case 4:
		done = decodeNumbers(r, s.node.Elem, mem.Numbers[uint32](list))
	case 8:
		done = decodeNumbers(r, s.node.Elem, mem.Numbers[uint64](list))
	}
	for s.groups != nil && done < list.Len() {
		g, pos, failure := s.groups[min(list.Len()-done, largestGroup)-1], r.pos, r.failure
		if g.decode(r, list.Array(done, g.typ)) != nil {
			r.pos, r.failure = pos, failure
			break
		}
		done += g.typ.Len()
	}
	for i := done; i < list.Len(); i++ {
		start := r.pos
		err := s.elem.decode(r, list.At(i))
		if err == nil && s.padded && r.pos == start {
			err = decodePadding(r)
		}
		if err != nil {
			return fault.At(i, err)
		}
	}
	return nil
}

func decodePadding(r *Reader) error {
	if r.Bool() {
		return fault.New(ErrData, "a padding bit is set")
	}
	return r.fault()
}

// encodeNumbers returns how many of the values it wrote.
func encodeNumbers[T mem.Unsigned](w *Writer, n *schema.Node, values []T) (done int) {
	least, top, weight, perWord := T(n.Min), n.Top, uint64(1)<<n.Bits, int(64/uint8(n.Bits))
	for done < len(values) {
		some := values[done:min(done+perWord, len(values))]
		var word uint64
		for i := len(some) - 1; i >= 0; i-- {
			code := uint64(some[i] - least)
			if code > top {
				return done
			}
			word = word*weight + code
		}
		w.put(word, uint(len(some)*n.Bits))
		done += len(some)
	}
	return done
}

func decodeNumbers[T mem.Unsigned](r *Reader, n *schema.Node, values []T) (done int) {
	least, top, mask, bits, perWord := T(n.Min), n.Top, lowBits(n.Bits), uint(n.Bits), int(64/uint8(n.Bits))
	if uint64(len(values))*uint64(bits) > r.end-r.pos {
		return 0
	}
	for done < len(values) {
		some, word := values[done:min(done+perWord, len(values))], r.peek()
		for i := range some {
			if word&mask > top {
				return done
			}
			some[i] = T(word&mask) + least
			word >>= bits & 63
		}
		r.pos += uint64(len(some)) * uint64(bits)
		done += len(some)
	}
	return done
}
