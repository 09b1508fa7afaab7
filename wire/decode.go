package wire

import (
	"slices"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

func (p *program) decode(r *Reader, v mem.Var) error {
	var word uint64
	for i := range p.steps {
		s := &p.steps[i]
		if s.opens > 0 {
			if uint64(s.opens) > r.end-r.pos {
				return s.word.cutError(r)
			}
			word = r.peek()
			r.pos += uint64(s.opens)
		}
		ok := true
		switch s.kind {
		case step8:
			ok = unpackIntegers[uint8](s.leaves, v, word)
		case step16:
			ok = unpackIntegers[uint16](s.leaves, v, word)
		case step32:
			ok = unpackIntegers[uint32](s.leaves, v, word)
		case step64:
			ok = unpackIntegers[uint64](s.leaves, v, word)
		case gridStep:
			ok = unpackFloats(s.leaves, v, word)
		case leafStep:
			ok = unpackLeaves(s.leaves, v, word)
		case varintStep:
			code := r.Varint()
			if r.failure != 0 {
				return fault.In(s.path, r.fault())
			}
			if code > s.node.Top || !s.node.SetIntegerCode(v.Part(&s.part), s.baseIn(v), code) {
				return fault.In(s.path, s.node.CodeError(code))
			}
		case textStep:
			if err := s.decodeText(r, v.Part(&s.part).Text()); err != nil {
				return fault.In(s.path, err)
			}
		default:
			if err := s.decode(r, v.Part(&s.part)); err != nil {
				return fault.In(s.path, err)
			}
		}
		if !ok {
			return s.word.codeError(v, word)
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

func (s *step) decodeText(r *Reader, text *string) error {
	lengthBits, short := uint64(s.node.MinBits), r.peek()&lowBits(s.node.MinBits)
	if s.verbatim && short < s.short && lengthBits+8*short <= r.end-r.pos {
		r.pos += lengthBits
		*text = r.text(*text, int(short))
		return nil
	}
	count, err := decodeLength(r, s.node, s.least)
	if s.verbatim {
		*text = r.text(*text, count)
	} else {
		*text = r.ASCII(uint64(count))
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
		count, err := decodeLength(r, n, s.least)
		if err != nil {
			return err
		}
		if n.KeepsNil && v.IsNil() {
			v.SetSlice(n.Elem.Mem.NewList(0), 0)
		}
		return s.decodeElements(r, v.Resize(count, !n.Elem.Shallow))
	case schema.Map:
		return s.decodeMap(r, v)
	case schema.Union:
		return s.decodeUnion(r, v)
	case schema.Convert:
		proxy := n.Elem.Mem.New()
		if err := s.elem.decode(r, proxy); err != nil {
			return err
		}
		return fault.Wrap(ErrData, n.From(v, proxy))
	}
	if !r.Claim(1, n.Elem.MinBits) {
		return r.fault()
	}
	if v.IsNil() {
		v.PointAt(n.Elem.Mem.New())
	}
	return s.elem.decode(r, v.Elem())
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
	held := variant.Mem.New()
	if variant.In(v) {
		variant.Get(v, held)
	}
	err := s.variants[tag-1].decode(r, held)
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

func (s *step) decodeElements(r *Reader, list mem.List) error {
	if s.verbatim {
		r.Raw(list.Bytes())
		return r.fault()
	}
	done := 0
	if s.group != nil {
		groups := list.Groups(s.groupType)
		for i := range groups.Len() {
			pos, failure := r.pos, r.failure
			if s.group.decode(r, groups.At(i)) != nil {
				r.pos, r.failure = pos, failure
				break // the loop below names the element
			}
			done += s.groupType.Len()
		}
	}
	for i := done; i < list.Len(); i++ {
		if err := s.decodeElement(r, r.pos, list.At(i)); err != nil {
			return fault.At(i, err)
		}
	}
	return nil
}

// decodeElement is the reverse of encodeElement.
func (s *step) decodeElement(r *Reader, start uint64, v mem.Var) error {
	if err := s.elem.decode(r, v); err != nil {
		return err
	}
	if s.padded && r.pos == start && r.Bool() {
		return fault.New(ErrData, "a padding bit is set")
	}
	return r.fault()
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
		if err := s.decodeElement(r, start, pairs.Value(i)); err != nil {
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
