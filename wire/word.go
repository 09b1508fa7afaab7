package wire

import (
	"math/bits"
	"slices"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/pack"
)

// A word is consecutive leaves that fill at most 64 bits, and are read and written at once.
// It has one step for each kind of leaf in it, so that the inner loops have nothing to choose.
type word struct {
	bits   int
	leaves []leaf
}

type leaf struct {
	place
	min, top, mask uint64
	shift          uint
}

func (w *word) add(at place) {
	n := at.node
	w.leaves = append(w.leaves, leaf{at, n.Min, n.Top, lowBits(n.Bits), uint(w.bits)})
	w.bits += n.Bits
}

func (l *leaf) kind() stepKind {
	n := l.node
	plain := n.Kind == schema.Int && n.Step == 1 && n.Width == 8*int(n.Size) && n.Base == nil
	switch {
	case plain || n.Kind == schema.Bool || n.Kind == schema.Float:
		return step8 + stepKind(bits.TrailingZeros(uint(n.Size)))
	case n.Kind == schema.Grid && n.Size == 4:
		return gridStep
	}
	return leafStep
}

// steps returns the word's steps. That of leafStep comes last and keeps the order of its leaves,
// since an integer must be decoded before one that is relative to it.
func (w *word) steps() (steps []step) {
	for kind := range leafStep + 1 {
		leaves := slices.DeleteFunc(slices.Clone(w.leaves), func(l leaf) bool { return l.kind() != kind })
		if len(leaves) > 0 {
			steps = append(steps, step{kind: kind, leaves: leaves, word: w})
		}
	}
	if len(steps) > 0 {
		steps[0].opens, steps[len(steps)-1].closes = w.bits, w.bits
	}
	return steps
}

type unsigned interface {
	uint8 | uint16 | uint32 | uint64
}

// packIntegers adds codes to bits, and reports whether they were in range.
// Subtracting at the type's own width serves signed and unsigned alike.
func packIntegers[T unsigned](leaves []leaf, v mem.Var, bits uint64) (uint64, bool) {
	for i := range leaves {
		l := &leaves[i]
		code := uint64(*mem.Number[T](v, &l.part) - T(l.min))
		if code > l.top {
			return 0, false
		}
		bits |= code << (l.shift & 63)
	}
	return bits, true
}

func unpackIntegers[T unsigned](leaves []leaf, v mem.Var, bits uint64) (ok bool) {
	for i := range leaves {
		l := &leaves[i]
		code := bits >> (l.shift & 63) & l.mask
		if code > l.top {
			return false
		}
		*mem.Number[T](v, &l.part) = T(code + l.min)
	}
	return true
}

func packFloats(leaves []leaf, v mem.Var, bits uint64) (uint64, bool) {
	for i := range leaves {
		l := &leaves[i]
		code := l.node.Grid.Code(float64(*mem.Number[float32](v, &l.part)))
		if code > l.top {
			return 0, false
		}
		bits |= l.node.Zero.Written(code) << (l.shift & 63)
	}
	return bits, true
}

func unpackFloats(leaves []leaf, v mem.Var, bits uint64) (ok bool) {
	for i := range leaves {
		l := &leaves[i]
		code := bits >> (l.shift & 63) & l.mask
		if code > l.top {
			return false
		}
		value := pack.Value32(code, l.node.Grid.Origin, l.node.Grid.Stride)
		if l.node.Zero.Has(code) {
			value = 0
		}
		*mem.Number[float32](v, &l.part) = value
	}
	return true
}

func packLeaves(leaves []leaf, v mem.Var, bits uint64) (uint64, bool) {
	for i := range leaves {
		l := &leaves[i]
		var code uint64
		if l.base != nil {
			code = l.node.IntegerCode(v.Part(&l.part), l.node.Base.Integer(v.Part(l.base)))
		} else {
			code = l.node.CodeOf(v.Part(&l.part))
		}
		if code > l.top {
			return 0, false
		}
		bits |= code << (l.shift & 63)
	}
	return bits, true
}

func unpackLeaves(leaves []leaf, v mem.Var, bits uint64) (ok bool) {
	for i := range leaves {
		l := &leaves[i]
		code := bits >> (l.shift & 63) & l.mask
		if l.base != nil {
			ok = code <= l.top && l.node.SetIntegerCode(v.Part(&l.part), l.node.Base.Integer(v.Part(l.base)), code)
		} else {
			ok = code <= l.top && l.node.SetCode(v.Part(&l.part), code)
		}
		if !ok {
			return false
		}
	}
	return true
}

// misfit names the first leaf that cannot be packed.
func (w *word) misfit(v mem.Var) error {
	i := slices.IndexFunc(w.leaves, func(l leaf) bool {
		_, ok := packLeaves([]leaf{l}, v, 0)
		return !ok
	})
	l := &w.leaves[max(i, 0)] // another goroutine may have mended it
	return fault.In(l.path, l.node.Misfit(v.Part(&l.part)))
}

// codeError names the first leaf that cannot be unpacked.
func (w *word) codeError(v mem.Var, bits uint64) error {
	l := &w.leaves[slices.IndexFunc(w.leaves, func(l leaf) bool { return !unpackLeaves([]leaf{l}, v, bits) })]
	return fault.In(l.path, l.node.CodeError(bits>>l.shift&l.mask))
}

// cutError names the leaf in which the data ends.
func (w *word) cutError(r *Reader) error {
	left := r.Remaining()
	r.fail(truncated)
	i := slices.IndexFunc(w.leaves, func(l leaf) bool { return int(l.shift)+l.node.Bits > left })
	return fault.In(w.leaves[i].path, r.fault())
}
