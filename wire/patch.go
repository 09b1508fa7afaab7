package wire

import (
	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/pack"
)

// A patcher rebuilds an encoding from that of the base and a delta, which may be hostile.
type patcher struct {
	base, delta Reader
	out         Writer
	style       int
}

func (p *patcher) changed(from uint64, width int) uint64 {
	if width <= narrowBits {
		return p.delta.Uint(width)
	}
	sparse := p.style >= sparseStyle
	if sparse && !p.delta.Bool() {
		return from
	}
	code := p.delta.Golomb(min(p.style%sparseStyle, width-1))
	if code > lowBits(width)-pack.Bit(sparse) {
		p.delta.fail(badNumber)
	}
	return (from + uint64(pack.Unzigzag(code+pack.Bit(sparse)))) & lowBits(width)
}

// take moves the next value of type n from r to the output.
func (p *patcher) take(r *Reader, n *schema.Node) error {
	if n == nil {
		return nil
	}
	start := r.pos
	if err := skip(r, n); err != nil {
		return err
	}
	copyBits(&p.out, r, start)
	return nil
}

func (p *patcher) drop(n *schema.Node) error {
	if n == nil {
		return nil
	}
	return skip(&p.base, n)
}

func (p *patcher) replace(old, next *schema.Node) error {
	if err := p.drop(old); err != nil {
		return err
	}
	return p.take(&p.delta, next)
}

func (p *patcher) apply(n *schema.Node) error {
	switch {
	case n == nil:
	case n.IsLeaf():
		p.out.Uint(p.changed(p.base.Uint(n.Bits), n.Bits), n.Bits)
	case n.Kind == schema.Varint:
		p.out.Varint(p.changed(p.base.Varint(), 64))
	case hasFlag(n) && !p.delta.Bool():
		return p.take(&p.base, n)
	case n.Kind == schema.Struct:
		for i := range n.Fields {
			if err := p.apply(n.Fields[i].Node); err != nil {
				return fault.In(n.Fields[i].Name, err)
			}
		}
	case isWhole(n):
		return p.replace(n, n)
	case n.Kind == schema.Pointer || n.Kind == schema.Union || n.Kind == schema.Convert:
		from, to := p.base.Uint(choiceBits(n)), p.delta.Uint(choiceBits(n))
		if n.Kind == schema.Union && to > n.Top {
			return n.CodeError(to)
		}
		p.out.Uint(to, choiceBits(n))
		if from == to {
			return p.apply(chosen(n, to))
		}
		return p.replace(chosen(n, from), chosen(n, to))
	default:
		return p.elements(n)
	}
	return nil
}

func (p *patcher) elements(n *schema.Node) (err error) {
	from, _ := decodeLength(&p.base, n, 0)
	to := from
	if !n.Len.Exact {
		length := p.changed(uint64(from), 32)
		if length > uint64(n.Len.Max) {
			return lengthError(ErrData, length, n.Len.Max)
		}
		to = int(length)
		_ = encodeLength(&p.out, &n.Len, to) // just checked
	}
	for i := range max(from, to) {
		for _, part := range [...]*schema.Node{n.Key, n.Elem} {
			switch {
			case i >= to:
				err = p.drop(part)
			case i >= from:
				err = p.take(&p.delta, part)
			default:
				err = p.apply(part)
			}
			if err != nil {
				return fault.At(i, err)
			}
		}
	}
	return nil
}
