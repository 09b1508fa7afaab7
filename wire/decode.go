package wire

import (
	"encoding/binary"
	"slices"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/pack"
)

func (p *program) decode(r *Reader, v mem.Var) error {
	for s := p.first; s != nil; s = s.next {
		var err error
		switch s.kind {
		case integersStep:
			if uint64(s.bits) > r.end-r.pos {
				return s.cutError(r)
			}
			bits := r.peek()
			r.pos += uint64(s.bits)
			if !s.integers.Unpack(v, bits) {
				return s.codeError(v, bits)
			}
		case wordStep:
			if uint64(s.bits) > r.end-r.pos {
				return s.cutError(r)
			}
			bits := r.peek()
			r.pos += uint64(s.bits)
			if !s.unpack(v, bits) {
				return s.codeError(v, bits)
			}
		case memoryStep:
			bytes, start := v.Part(&s.part).Bytes(), r.pos
			if 8*uint64(len(bytes)) > r.end-start {
				return s.elem.decode(r, v)
			}
			if len(bytes) == 8 {
				binary.LittleEndian.PutUint64(bytes, r.peek())
			} else {
				pack.Bytes(bytes, r.data[start/8:], uint(start%8))
			}
			r.pos += 8 * uint64(len(bytes))
		case varintStep:
			code := r.Varint()
			if r.failure != 0 {
				return fault.In(s.path, r.fault())
			}
			if code > s.node.Top || !s.node.SetCodeFrom(v.Part(&s.part), v.Part(&s.base), code) {
				return fault.In(s.path, s.node.CodeError(code))
			}
		case textStep:
			text := v.Part(&s.part).Text()
			if count, start := s.shortLength(r); count < s.short && s.verbatim && start+8*count <= r.end {
				r.pos = start + 8*count
				*text = r.strings.Text(*text, r.data[start/8:], uint(start%8), int(count))
				continue
			}
			err = s.decodeText(r, text)
		case sliceStep:
			err = s.decodeSlice(r, v.Part(&s.part))
		case pointerStep:
			err = s.decodePointer(r, v.Part(&s.part))
		default:
			err = s.decode(r, v.Part(&s.part))
		}
		if err != nil {
			return fault.In(s.path, err)
		}
	}
	return nil
}

// fault returns Err in the form that takes a path.
func (r *Reader) fault() error {
	if r.failure == 0 {
		return nil
	}
	return fault.Wrap(ErrData, failures[r.failure])
}

// shortLength returns the next length, if that is below s.short, and where it ends. It reads nothing.
func (s *step) shortLength(r *Reader) (count, end uint64) {
	return r.peek() & (1<<(s.shortBits&63) - 1), r.pos + uint64(s.shortBits)
}

func (s *step) decodeSlice(r *Reader, v mem.Var) error {
	count, end := s.shortLength(r)
	if count < s.short && end <= r.end {
		r.pos = end
		if !r.Claim(count, s.least) {
			return r.fault()
		}
	} else {
		length, err := decodeLength(r, s.node, s.least)
		if err != nil {
			return err
		}
		count = uint64(length)
	}
	return s.decodeElements(r, v.Resize(int(count), !s.node.Elem.Shallow))
}

func (s *step) decodePointer(r *Reader, v mem.Var) error {
	if !r.Bool() {
		v.SetZero()
		return r.fault()
	}
	return s.decodeTarget(r, v)
}

func (s *step) decodeTarget(r *Reader, v mem.Var) error {
	if !r.Claim(1, s.node.Elem.MinBits) {
		return r.fault()
	}
	if v.IsNil() {
		v.PointAt(s.node.Elem.Mem.New())
	}
	return s.elem.decode(r, v.Elem())
}

func (s *step) decodeText(r *Reader, text *string) error {
	length, err := decodeLength(r, s.node, s.least)
	if s.verbatim {
		*text = r.text(*text, length)
	} else {
		*text = r.ASCII(uint64(length))
	}
	return err
}

func (s *step) decode(r *Reader, v mem.Var) error {
	n := s.node
	switch {
	case s.kind == hookStep:
		return fault.Wrap(ErrData, v.Pointer().(schema.Hook).AfterDecode())
	case s.kind == generatedStep:
		at, by, ok := s.code.Read(r.data, int(r.pos/8), uint(r.pos%8), v)
		if !ok {
			return explained(s.elem.decode(r, v))
		}
		r.pos = 8*uint64(at) + uint64(by)
		return r.fault()
	case n.Kind == schema.Binary:
		return s.decodeBinary(r, v)
	case n.Kind == schema.Array:
		return s.decodeElements(r, v.Elements())
	case n.Kind == schema.Custom:
		return decodeCustom(r, n, v)
	case !n.Recursive:
		return s.decodeReference(r, v)
	}
	outer := r.nest
	if err := r.nest.Enter(0, ErrData); err != nil {
		return err
	}
	err := s.decodeReference(r, v)
	r.nest = outer
	return err
}

func (s *step) decodeBinary(r *Reader, v mem.Var) error {
	count, err := decodeLength(r, s.node, s.least)
	if err != nil {
		return err
	}
	if room := [16]byte{}; s.kind == timeStep && count <= len(room) {
		r.Raw(room[:count])
		if err := times.Pointer(v).UnmarshalBinary(room[:count]); err != nil {
			return fault.New(ErrData, "UnmarshalBinary: %w", err)
		}
		return nil
	}
	return schema.Scratch(func(buf *[]byte) error {
		*buf = slices.Grow(*buf, count)[:count]
		r.Raw(*buf)
		return s.node.Unmarshal(v, *buf)
	})
}

func (s *step) decodeReference(r *Reader, v mem.Var) error {
	n := s.node
	if n.HasPresenceBit() && !r.Bool() {
		v.SetZero()
		return r.fault()
	}
	switch n.Kind {
	case schema.Slice:
		if n.KeepsNil && v.IsNil() {
			v.SetSlice(n.Elem.Mem.NewList(0), 0)
		}
		return s.decodeSlice(r, v)
	case schema.Map:
		return s.decodeMap(r, v)
	case schema.Union:
		return s.decodeUnion(r, v)
	case schema.Convert:
		proxy := n.Elem.Borrow()
		defer n.Elem.ReturnDecoded(proxy)
		if err := s.elem.decode(r, *proxy); err != nil {
			return err
		}
		return fault.Wrap(ErrData, n.From(v, *proxy))
	}
	return s.decodeTarget(r, v)
}

func (s *step) decodeUnion(r *Reader, v mem.Var) error {
	n := s.node
	tag := r.Uint(n.Bits)
	if tag > n.Top {
		return n.CodeError(tag)
	}
	if tag == 0 || !r.Claim(1, n.Variants[tag-1].MinBits) {
		v.SetZero()
		return r.fault()
	}
	variant := &n.Variants[tag-1]
	held := variant.Borrow()
	defer variant.ReturnDecoded(held)
	if variant.In(v) {
		variant.Get(v, *held)
	}
	err := s.variants[tag-1].decode(r, *held)
	v.Reflect().Set(held.Reflect())
	return err
}

// decodeLength returns a number of n's elements, of least bits each, that the data has room for.
func decodeLength(r *Reader, n *schema.Node, least int) (int, error) {
	form := &n.Len
	count := uint64(form.Max)
	switch {
	case form.Varint:
		count = r.Varint()
	case !form.Exact:
		count = r.Uint(form.Bits)
	case !n.KeepsNil && n.Kind != schema.Map: // whoever holds it has claimed its bits
		if !r.holds(count, least) {
			return 0, r.fault()
		}
		return form.Max, nil
	}
	if count > uint64(form.Max) {
		return 0, lengthError(ErrData, count, form.Max)
	}
	if !r.Claim(count, least) {
		return 0, r.fault()
	}
	return int(count), nil
}

func (s *step) decodeMap(r *Reader, v mem.Var) error {
	n := s.node
	count, err := decodeLength(r, n, s.least)
	if err != nil {
		return err
	}
	pairs := n.NewPairs(count)
	defer pairs.Release()
	var old *schema.Pairs
	if !n.Elem.Shallow {
		old = n.PairsOf(v).Sort()
		defer old.Release()
	}
	for i := range count {
		start := r.pos
		if err := s.key.decode(r, pairs.Key(i)); err != nil {
			return err
		}
		if !pairs.InOrder(i) {
			return fault.In(pairs.Step(i), fault.New(ErrData, "a key is repeated or out of order"))
		}
		if old != nil {
			pairs.Adopt(i, old)
		}
		err := s.elem.decode(r, pairs.Value(i))
		if err == nil && s.padded && r.pos == start {
			err = decodePadding(r)
		}
		if err != nil {
			return fault.In(pairs.Step(i), err)
		}
	}
	pairs.Store(v)
	return nil
}

func decodeCustom(r *Reader, n *schema.Node, v mem.Var) error {
	lent := lentReaders.Get().(*Reader)
	*lent = *r
	err := lent.nest.Enter(0, ErrData)
	if err == nil {
		err = n.Codec.(codec).decode(lent, v)
	}
	lent.nest = r.nest
	*r, *lent = *lent, Reader{}
	lentReaders.Put(lent)
	if err == nil {
		return r.fault()
	}
	return fault.Wrap(ErrData, err)
}
