package wire

import (
	"math/bits"
	"sync"

	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/pack"
)

// A delta is worked out between two encodings, not between two values in memory, so that
// rounding can never make sender and receiver disagree. It starts with its style:
//
//	0 to 15   each difference is in the exp-Golomb code of that order
//	16 to 30  each is a bit that says "changed" and, if so, the code of order style-16
//	31        there are no differences: the plain encoding follows
const (
	styleBits   = 5
	sparseStyle = 16
	plainStyle  = 31
	narrowBits  = 2 // a field this narrow is sent as it is
)

type deltaBuffers struct {
	base, value []byte
	tokens      []token
}

var spareDeltas = sync.Pool{New: func() any { return new(deltaBuffers) }}

// AppendDelta appends *v as its differences from *base, which the receiver must hold too.
// It is never more than a byte larger than [Codec.Append].
func (c *Codec[T]) AppendDelta(dst []byte, base, v *T) (_ []byte, err error) {
	buf := spareDeltas.Get().(*deltaBuffers)
	defer spareDeltas.Put(buf)
	if buf.base, err = c.Append(buf.base[:0], base); err != nil {
		return dst, err
	}
	if buf.value, err = c.Append(buf.value[:0], v); err != nil {
		return dst, err
	}
	d := differ{tokens: buf.tokens[:0]}
	d.base.Reset(buf.base)
	d.value.Reset(buf.value)
	d.compare(c.plan.node)
	buf.tokens = d.tokens
	if d.err != nil {
		return dst, c.plan.named(d.err)
	}
	var w Writer
	w.Reset(dst)
	d.write(&w)
	if uint64(w.Len()) > styleBits+d.value.pos {
		w.Reset(dst)
		w.Uint(plainStyle, styleBits)
		copyBits(&w, &d.value, 0)
	}
	return w.Bytes(), nil
}

// UnmarshalDelta applies a delta to *base and puts the result in *v, which may be the same
// variable. A delta does not name its base: with another, it gives another value.
func (c *Codec[T]) UnmarshalDelta(data []byte, base, v *T) (err error) {
	buf := spareDeltas.Get().(*deltaBuffers)
	defer spareDeltas.Put(buf)
	if buf.base, err = c.Append(buf.base[:0], base); err != nil {
		return err
	}
	var p patcher
	p.base.Reset(buf.base)
	p.delta.Reset(data)
	p.out.Reset(buf.value[:0])
	p.style = int(p.delta.Uint(styleBits))
	if p.style == plainStyle {
		return c.plan.decodeRest(&p.delta, c.typed.Var(v))
	}
	err = p.apply(c.plan.node)
	if err == nil && p.delta.Finish() != nil {
		err = p.delta.fault()
	}
	if err != nil {
		return c.plan.named(err)
	}
	buf.value = p.out.Bytes()
	return c.Unmarshal(buf.value, v)
}

// pieces calls use with the bits that r has read since start, at most 64 at a time.
func pieces(r *Reader, start uint64, use func(v uint64, bits int)) {
	end := r.pos
	for r.pos = start; r.pos < end; {
		n := int(min(64, end-r.pos))
		use(r.Uint(n), n)
	}
}

func copyBits(w *Writer, r *Reader, start uint64) { pieces(r, start, w.Uint) }

// isWhole reports whether n is replaced as a whole when it changes.
func isWhole(n *schema.Node) bool {
	if n.Kind == schema.Slice || n.Kind == schema.Map {
		_, padded := n.ElementBits()
		return padded
	}
	return n.Kind == schema.String || n.Kind == schema.Binary || n.Kind == schema.Custom
}

// hasFlag reports whether n's delta starts with a bit that says if anything in it changed.
// For a pair of numbers, that bit would cost about as much as it saves.
func hasFlag(n *schema.Node) bool {
	switch n.Kind {
	case schema.Struct:
		return len(n.Fields) > 2 || len(n.Fields) == 2 && (!n.Fields[0].IsLeaf() || !n.Fields[1].IsLeaf())
	case schema.Array:
		return n.Len.Max != 2 || !n.Elem.IsLeaf()
	}
	return !n.IsLeaf() && n.Kind != schema.Varint && n.Kind != schema.Convert
}

// A token is bits to write as they are, or the difference in a field of that width.
type token struct {
	v          uint64
	bits       uint8
	difference bool
}

// A differ reads two encodings that we made, side by side.
type differ struct {
	base, value Reader
	tokens      []token
	err         error // from a custom codec that cannot read what it wrote
}

func (d *differ) literal(v uint64, bits int) {
	d.tokens = append(d.tokens, token{v, uint8(bits), false})
}

func (d *differ) difference(from, to uint64, width int) bool {
	if width <= narrowBits {
		d.literal(to, width)
	} else {
		spare := 64 - width
		d.tokens = append(d.tokens, token{pack.Zigzag(int64((to-from)<<spare) >> spare), uint8(width), true})
	}
	return from != to
}

func (d *differ) skip(r *Reader, n *schema.Node) {
	if n != nil && d.err == nil {
		d.err = skip(r, n)
	}
}

// send adds the next value of type n in full.
func (d *differ) send(n *schema.Node) {
	start := d.value.pos
	d.skip(&d.value, n)
	pieces(&d.value, start, d.literal)
}

func (d *differ) compare(n *schema.Node) (changed bool) {
	if n == nil || d.err != nil {
		return false
	}
	if !hasFlag(n) {
		return d.contents(n)
	}
	flag := len(d.tokens)
	d.literal(1, 1)
	changed = d.contents(n)
	if !changed {
		d.tokens = d.tokens[:flag]
		d.literal(0, 1)
	}
	return changed
}

func (d *differ) contents(n *schema.Node) (changed bool) {
	switch {
	case n.IsLeaf():
		return d.difference(d.base.Uint(n.Bits), d.value.Uint(n.Bits), n.Bits)
	case n.Kind == schema.Varint:
		return d.difference(d.base.Varint(), d.value.Varint(), 64)
	case n.Kind == schema.Struct:
		for i := range n.Fields {
			changed = d.compare(n.Fields[i].Node) || changed
		}
		return changed
	case isWhole(n):
		return d.whole(n)
	case n.Kind == schema.Pointer || n.Kind == schema.Union || n.Kind == schema.Convert:
		from, to := d.base.Uint(choiceBits(n)), d.value.Uint(choiceBits(n))
		d.literal(to, choiceBits(n))
		if from == to {
			return d.compare(chosen(n, to))
		}
		d.skip(&d.base, chosen(n, from))
		d.send(chosen(n, to))
		return true
	}
	from, _ := decodeLength(&d.base, n, 0)
	to, _ := decodeLength(&d.value, n, 0)
	if !n.Len.Exact {
		changed = d.difference(uint64(from), uint64(to), 32)
	}
	for i := range max(from, to) {
		for _, part := range [...]*schema.Node{n.Key, n.Elem} {
			switch {
			case i >= to:
				d.skip(&d.base, part)
			case i >= from:
				d.send(part)
			default:
				changed = d.compare(part) || changed
			}
		}
	}
	return changed
}

func (d *differ) whole(n *schema.Node) (changed bool) {
	baseStart, valueStart, first := d.base.pos, d.value.pos, len(d.tokens)
	d.skip(&d.base, n)
	d.send(n)
	if d.base.pos-baseStart != d.value.pos-valueStart {
		return true
	}
	pieces(&d.base, baseStart, func(v uint64, _ int) {
		changed = changed || v != d.tokens[first].v
		first++
	})
	return changed
}

// bestStyle estimates the cost of each style from the sizes of the differences.
func (d *differ) bestStyle() (best int) {
	var sizes [65]int
	largest := 0
	for _, t := range d.tokens {
		if t.difference {
			sizes[bits.Len64(t.v)]++
			largest = max(largest, bits.Len64(t.v))
		}
	}
	least := -1
	for style := range plainStyle {
		order, sparse := style%sparseStyle, style/sparseStyle
		if order > largest {
			continue
		}
		cost := sizes[0] * 2 * (1 + order*(1-sparse)) // in half bits
		for size := 1; size <= largest; size++ {
			cost += sizes[size] * 2 * (1 + order + sparse)
			if size > order {
				cost += sizes[size] * max(4*(size-order)-3, 4-2*sparse)
			}
		}
		if least < 0 || cost < least {
			best, least = style, cost
		}
	}
	return best
}

func (d *differ) write(w *Writer) {
	style := d.bestStyle()
	w.Uint(uint64(style), styleBits)
	for _, t := range d.tokens {
		order := min(style%sparseStyle, int(t.bits)-1)
		switch {
		case !t.difference:
			w.Uint(t.v, int(t.bits))
		case style < sparseStyle:
			w.Golomb(t.v, order)
		default:
			w.Bool(t.v != 0)
			if t.v != 0 {
				w.Golomb(t.v-1, order)
			}
		}
	}
}
