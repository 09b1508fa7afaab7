package wire

import (
	"cmp"
	"math"
	"slices"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/pack"
)

// A word is consecutive leaves that fill at most 64 bits, and are read and written at once.
type word struct {
	bits     int
	integers mem.Integers // booleans, integers and full floats
	floats   *quantized
	others   []leaf // in order, as one may be relative to another
	leaves   []leaf // all of them, to name the one at fault
}

type leaf struct {
	place
	shift uint
	mask  uint64
}

// A quantized is a float32 with a range, in a list of them. It repeats what its node says, to save loads.
type quantized struct {
	next *quantized
	part mem.Part
	schema.Quantizer
	zero                     schema.ZeroCodes // noZero if its steps lead to zero anyway
	top, mask, shift, weight uint64
}

var noZero = schema.ZeroCodes{Code: math.MaxUint64, Twin: math.MaxUint64}

// isPlainNumber reports whether n's code is its bits in memory, less a constant or a base.
func isPlainNumber(n *schema.Node) bool {
	return n.Kind == schema.Bool || n.Kind == schema.Float || n.Kind == schema.Int && n.Step == 1 && n.Width == 8*int(n.Size)
}

func (w *word) add(at place) {
	n, l := at.node, leaf{at, uint(w.bits), lowBits(at.node.Bits)}
	// The others are decoded last, and a base may be among them.
	switch baseIsNear := n.Base == nil || n.Base.Size == n.Size && w.others == nil; {
	case isPlainNumber(n) && baseIsNear:
		w.integers.Add(at.part, at.base, n.Min, n.Top, l.shift)
	case n.Kind == schema.Grid && n.Size == 4:
		w.floats = &quantized{w.floats, at.part, n.Grid, *cmp.Or(n.Zero, &noZero), n.Top, l.mask, uint64(l.shift), 1 << l.shift}
	default:
		w.others = append(w.others, l)
	}
	w.leaves = append(w.leaves, l)
	w.bits += n.Bits
}

func (q *quantized) pack(v mem.Var) (bits uint64, ok bool) {
	for ; q != nil; q = q.next {
		value := float64(*mem.Number[float32](v, &q.part))
		if !(value >= q.Low && value <= q.High) {
			return 0, false
		}
		bits |= pack.Replace(pack.Quantize(value, q.Scale, q.Offset), q.zero.Twin, q.zero.Code) * q.weight
	}
	return bits, true
}

func (q *quantized) unpack(v mem.Var, bits uint64) (ok bool) {
	for ; q != nil; q = q.next {
		code, value := bits>>(q.shift&63)&q.mask, mem.Number[float32](v, &q.part)
		if code > q.top {
			return false
		}
		*value = pack.Value32(code, q.Origin, q.Stride)
		if code == q.zero.Code || code == q.zero.Twin {
			*value = 0
		}
	}
	return true
}

func (w *word) pack(v mem.Var) (bits uint64, ok bool) {
	bits, ok = w.floats.pack(v)
	if ok && !w.integers.IsEmpty() {
		var more uint64
		more, ok = w.integers.Pack(v)
		bits |= more
	}
	for i := range w.others {
		l := &w.others[i]
		code := l.node.CodeFrom(v.Part(&l.part), v.Part(&l.base))
		if code > l.node.Top {
			return 0, false
		}
		bits |= code << (l.shift & 63)
	}
	return bits, ok
}

func (w *word) unpack(v mem.Var, bits uint64) (ok bool) {
	if !w.floats.unpack(v, bits) || !w.integers.IsEmpty() && !w.integers.Unpack(v, bits) {
		return false
	}
	for i := range w.others {
		l := &w.others[i]
		if code := l.codeIn(bits); code > l.node.Top || !l.node.SetCodeFrom(v.Part(&l.part), v.Part(&l.base), code) {
			return false
		}
	}
	return true
}

func (l *leaf) codeIn(bits uint64) uint64 { return bits >> (l.shift & 63) & l.mask }

// misfit names the first leaf that cannot be packed.
func (w *word) misfit(v mem.Var) error {
	i := slices.IndexFunc(w.leaves, func(l leaf) bool { return l.node.CodeFrom(v.Part(&l.part), v.Part(&l.base)) > l.node.Top })
	l := &w.leaves[max(i, 0)] // another goroutine may have mended it
	return fault.In(l.path, l.node.Misfit(v.Part(&l.part)))
}

// codeError names the first leaf that cannot be unpacked.
func (w *word) codeError(v mem.Var, bits uint64) error {
	i := slices.IndexFunc(w.leaves, func(l leaf) bool {
		return l.codeIn(bits) > l.node.Top || !l.node.SetCodeFrom(v.Part(&l.part), v.Part(&l.base), l.codeIn(bits))
	})
	l := &w.leaves[i]
	return fault.In(l.path, l.node.CodeError(l.codeIn(bits)))
}

// cutError names the leaf in which the data ends.
func (w *word) cutError(r *Reader) error {
	left := r.Remaining()
	r.fail(truncated)
	i := slices.IndexFunc(w.leaves, func(l leaf) bool { return int(l.shift)+l.node.Bits > left })
	return fault.In(w.leaves[i].path, r.fault())
}
