package wire

import (
	"math"
	"math/bits"
	"slices"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/pack"
)

// A word is consecutive leaves that fill at most 64 bits. They are sorted by how they are
// reached, so that the interpreter's inner loops have no calls and nothing to choose.
type word struct {
	bits   int
	groups [others + 1][]leaf
	all    []leaf
	paths  []string // of all
}

type group uint8

const (
	of8 group = iota // booleans, integers and full floats, by their size in memory
	of16
	of32
	of64
	floats    // quantized float32s
	relatives // integers relative to one of the same size
	others    // in order, as one may be relative to another
)

type leaf struct {
	offset         uintptr
	min, top, mask uint64
	shift          uint
	node           *schema.Node
	group          group
}

func (w *word) add(n *schema.Node, offset uintptr, path string) {
	l := leaf{offset: offset, min: n.Min, top: n.Top, mask: lowBits(n.Bits), shift: uint(w.bits), node: n, group: others}
	integer := n.Kind == schema.Int && n.Step == 1 && n.Width == 8*int(n.Size)
	switch {
	case n.Kind == schema.Bool || n.Kind == schema.Float || integer && n.Base == nil:
		l.group = group(bits.TrailingZeros(uint(n.Size)))
	case n.Kind == schema.Grid && n.Size == 4 && n.Zero == nil:
		l.group = floats
	case integer && n.Base.Size == n.Size && len(w.groups[others]) == 0:
		l.group = relatives
	}
	w.groups[l.group] = append(w.groups[l.group], l)
	w.all, w.paths = append(w.all, l), append(w.paths, path)
	w.bits += n.Bits
}

// packIntegers adds codes to bits, and reports whether they were in range, if ok.
// Subtracting at the type's own width serves signed and unsigned alike.
func packIntegers[T unsigned](leaves []leaf, v mem.Ptr, bits uint64, ok bool) (uint64, bool) {
	for i := range leaves {
		l := &leaves[i]
		code := uint64(*(*T)(mem.Add(v, l.offset)) - T(l.min))
		if code > l.top {
			return 0, false
		}
		bits |= code << (l.shift & 63)
	}
	return bits, ok
}

func unpackIntegers[T unsigned](leaves []leaf, v mem.Ptr, bits uint64) (ok bool) {
	for i := range leaves {
		l := &leaves[i]
		code := bits >> (l.shift & 63) & l.mask
		if code > l.top {
			return false
		}
		*(*T)(mem.Add(v, l.offset)) = T(code + l.min)
	}
	return true
}

func (w *word) pack(v mem.Ptr) (bits uint64, ok bool) {
	bits, ok = packIntegers[uint8](w.groups[of8], v, 0, true)
	bits, ok = packIntegers[uint16](w.groups[of16], v, bits, ok)
	bits, ok = packIntegers[uint32](w.groups[of32], v, bits, ok)
	bits, ok = packIntegers[uint64](w.groups[of64], v, bits, ok)
	for i := range w.groups[floats] {
		l := &w.groups[floats][i]
		code := l.node.Grid.Code(float64(*(*float32)(mem.Add(v, l.offset))))
		if code > l.top {
			return 0, false
		}
		bits |= code << (l.shift & 63)
	}
	for i := range w.groups[relatives] {
		l := &w.groups[relatives][i]
		size, base := l.node.Size, mem.Add(v, l.offset-l.node.Base.Offset)
		code := (mem.Load(mem.Add(v, l.offset), size) - mem.Load(base, size) - l.min) & (math.MaxUint64 >> (-8 * int(size) & 63))
		if code > l.top {
			return 0, false
		}
		bits |= code << (l.shift & 63)
	}
	if ok && len(w.groups[others]) > 0 {
		return w.packOthers(v, bits)
	}
	return bits, ok
}

func (w *word) packOthers(v mem.Ptr, bits uint64) (_ uint64, ok bool) {
	for i := range w.groups[others] {
		l := &w.groups[others][i]
		code := l.node.Code(mem.Add(v, l.offset))
		if code > l.top {
			return 0, false
		}
		bits |= code << (l.shift & 63)
	}
	return bits, true
}

func (w *word) unpack(v mem.Ptr, bits uint64) (ok bool) {
	if !unpackIntegers[uint8](w.groups[of8], v, bits) || !unpackIntegers[uint16](w.groups[of16], v, bits) ||
		!unpackIntegers[uint32](w.groups[of32], v, bits) || !unpackIntegers[uint64](w.groups[of64], v, bits) {
		return false
	}
	for i := range w.groups[floats] {
		l := &w.groups[floats][i]
		code := bits >> (l.shift & 63) & l.mask
		if code > l.top {
			return false
		}
		*(*float32)(mem.Add(v, l.offset)) = pack.Value32(code, l.node.Grid.Origin, l.node.Grid.Stride)
	}
	for i := range w.groups[relatives] {
		l := &w.groups[relatives][i]
		code := bits >> (l.shift & 63) & l.mask
		if code > l.top {
			return false
		}
		size, base := l.node.Size, mem.Add(v, l.offset-l.node.Base.Offset)
		mem.Store(mem.Add(v, l.offset), size, code+l.min+mem.Load(base, size))
	}
	return len(w.groups[others]) == 0 || w.unpackOthers(v, bits)
}

func (w *word) unpackOthers(v mem.Ptr, bits uint64) (ok bool) {
	for i := range w.groups[others] {
		l := &w.groups[others][i]
		if code := bits >> (l.shift & 63) & l.mask; code > l.top || !l.node.Set(mem.Add(v, l.offset), code) {
			return false
		}
	}
	return true
}

// valueError names the leaf that could not be packed.
func (w *word) valueError(v mem.Ptr) error {
	i := max(0, slices.IndexFunc(w.all, func(l leaf) bool { return l.node.Code(mem.Add(v, l.offset)) > l.top }))
	return fault.In(w.paths[i], w.all[i].node.ValueError(mem.Add(v, w.all[i].offset)))
}

// codeError names the leaf that could not be unpacked.
func (w *word) codeError(v mem.Ptr, bits uint64) error {
	for i, l := range w.all {
		if code := bits >> l.shift & l.mask; code > l.top || !l.node.Set(mem.Add(v, l.offset), code) {
			return fault.In(w.paths[i], l.node.CodeError(code))
		}
	}
	return nil
}

// cutError names the leaf in which the data ends.
func (w *word) cutError(r *Reader) error {
	left := r.Remaining()
	r.fail(truncated)
	i := slices.IndexFunc(w.all, func(l leaf) bool { return int(l.shift)+l.node.Bits > left })
	return fault.In(w.paths[i], r.fault())
}
