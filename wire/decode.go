package wire

import (
	"reflect"
	"slices"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

func (p *program) decode(r *Reader, v mem.Ptr) error {
	for i := range p.steps {
		s := &p.steps[i]
		switch at := mem.Add(v, s.offset); s.kind {
		case wordStep:
			if uint64(s.word.bits) > r.end-r.pos {
				return s.word.cutError(r)
			}
			bits := r.peek()
			if r.pos += uint64(s.word.bits); !s.word.unpack(v, bits) {
				return s.word.codeError(v, bits)
			}
		case wholeStep:
			if !r.Has(64) {
				return fault.In(s.path, r.fault())
			}
			*(*uint64)(at) = r.peek()
			r.pos += 64
		case varintStep:
			if code := r.Varint(); r.failure != 0 {
				return fault.In(s.path, r.fault())
			} else if code > s.node.Top || !s.node.Set(at, code) {
				return fault.In(s.path, s.node.CodeError(code))
			}
		case textStep: // under 128 bytes, a varint length is a plain byte
			form, size := &s.node.Len, uint64(s.node.MinBits)
			if count := r.peek() & lowBits(int(size)); !form.Exact && count <= uint64(min(form.Max, 0x7f)) && size+8*count <= r.end-r.pos {
				r.pos += size
				*(*string)(at) = r.Retext(*(*string)(at), count)
				continue
			}
			fallthrough
		default:
			if err := s.decode(r, at); err != nil {
				return fault.In(s.path, err)
			}
		}
	}
	return nil
}

// fault returns Err in the form that takes a path.
func (r *Reader) fault() error {
	if r.failure == 0 {
		return nil
	}
	return fault.Wrap(ErrData, r.Err())
}

func (s *step) decode(r *Reader, v mem.Ptr) error {
	n := s.node
	switch s.kind {
	case hookStep:
		return fault.Wrap(ErrData, reflect.NewAt(n.Type, v).Interface().(schema.Hook).AfterDecode())
	case generatedStep:
		before := *r
		if s.code.read(mem.Hide(r), v) && r.failure == 0 {
			return nil
		}
		*r = before
		return explained(s.elem.decode(r, v))
	}
	switch n.Kind {
	case schema.String:
		count, err := decodeLength(r, n, s.bits)
		if s.bytes {
			*mem.At[string](v) = r.Retext(*mem.At[string](v), uint64(count))
		} else {
			*mem.At[string](v) = r.ASCII(uint64(count))
		}
		return err
	case schema.Binary:
		count, err := decodeLength(r, n, s.bits)
		if err != nil {
			return err
		}
		return schema.Scratch(func(buf *[]byte) error {
			*buf = slices.Grow(*buf, count)[:count]
			r.Raw(*buf)
			return n.Load(v, *buf)
		})
	case schema.Array:
		return s.decodeElements(r, v, n.Len.Max)
	case schema.Custom:
		return decodeCustom(r, n, v)
	}
	if !n.Recursive {
		return s.decodeReference(r, v)
	}
	outer := r.nest
	if err := r.nest.Enter(nil, ErrData); err != nil {
		return err
	}
	err := s.decodeReference(r, v)
	r.nest = outer
	return err
}

func (s *step) decodeReference(r *Reader, v mem.Ptr) error {
	n := s.node
	if (n.KeepsNil || n.Kind == schema.Pointer && !n.Required) && !r.Bool() {
		n.SetNil(v)
		return r.fault()
	}
	switch n.Kind {
	case schema.Slice:
		count, err := decodeLength(r, n, s.bits)
		if err != nil {
			return err
		}
		elements := mem.Resize(n.Type, v, count, !n.Elem.Shallow)
		if n.KeepsNil && elements.Data == nil {
			*elements = mem.Empty()
		}
		return s.decodeElements(r, elements.Data, count)
	case schema.Map:
		return s.decodeMap(r, v)
	case schema.Union:
		return s.decodeUnion(r, v)
	case schema.Convert:
		proxy := mem.New(n.Elem.Type)
		if err := s.elem.decode(r, proxy); err != nil {
			return err
		}
		return fault.Wrap(ErrData, n.From(mem.VarAt(n.Mem, v), mem.VarAt(n.Elem.Mem, proxy)))
	}
	if !r.Claim(1, n.Elem.MinBits) {
		return r.fault()
	}
	target := mem.At[mem.Ptr](v)
	if *target == nil {
		*target = mem.New(n.Elem.Type)
	}
	return s.elem.decode(r, *target)
}

// decodeLength returns a number of n's elements, of least bits each, that the data has room for.
func decodeLength(r *Reader, n *schema.Node, least int) (int, error) {
	form := &n.Len
	count := uint64(form.Max)
	switch {
	case form.Exact && !n.KeepsNil && n.Kind != schema.Map: // whoever holds it has claimed its bits
		if !r.holds(count, least) {
			return 0, r.fault()
		}
		return form.Max, nil
	case form.Varint:
		count = r.Varint()
	case !form.Exact:
		count = r.Uint(form.Bits)
	}
	if count > uint64(form.Max) {
		return 0, lengthError(ErrData, count, form.Max)
	}
	if !r.Claim(count, least) {
		return 0, r.fault()
	}
	return int(count), nil
}

func (s *step) decodeElements(r *Reader, first mem.Ptr, count int) error {
	if s.bytes {
		r.Raw(mem.Bytes(first, uintptr(count)*s.elem.size))
		return r.fault()
	}
	done := 0
	if s.batched && count >= batchLeast {
		done = s.elem.decodeBatches(r, first, count, s.bits)
	}
	for i := done; i < count; i++ {
		start := r.pos
		err := s.elem.decode(r, mem.Index(first, i, s.elem.size))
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

func (s *step) decodeMap(r *Reader, v mem.Ptr) error {
	n := s.node
	count, err := decodeLength(r, n, s.bits)
	if err != nil {
		return err
	}
	entries := n.NewEntries(count)
	defer entries.Release()
	var old *schema.Entries
	if !n.Elem.Shallow {
		old = n.EntriesOf(v).Sort()
		defer old.Release()
	}
	for i := range count {
		start := r.pos
		if err := s.key.decode(r, entries.Key(i)); err != nil {
			return err
		}
		if !entries.InOrder(i) {
			return fault.In(entries.Step(i), fault.New(ErrData, "a key is repeated or out of order"))
		}
		if old != nil {
			entries.Adopt(i, old)
		}
		err := s.elem.decode(r, entries.Value(i))
		if err == nil && s.padded && r.pos == start {
			err = decodePadding(r)
		}
		if err != nil {
			return fault.In(entries.Step(i), err)
		}
	}
	entries.Store(v)
	return nil
}

func (s *step) decodeUnion(r *Reader, v mem.Ptr) error {
	n := s.node
	tag := r.Uint(n.Bits)
	if tag > n.Top {
		return n.CodeError(tag)
	}
	if tag == 0 || !r.Claim(1, n.Variants[tag-1].MinBits) {
		n.SetNil(v)
		return r.fault()
	}
	at, _ := n.Variants[tag-1].Open(mem.At[mem.Interface](v))
	return s.variants[tag-1].decode(r, at)
}

func decodeCustom(r *Reader, n *schema.Node, v mem.Ptr) error {
	lent := lentReaders.Get().(*Reader)
	*lent = *r
	err := lent.nest.Enter(nil, ErrData)
	if err == nil {
		err = n.Decode(mem.Of(lent), v)
	}
	lent.nest = r.nest
	*r, *lent = *lent, Reader{}
	lentReaders.Put(lent)
	if err == nil {
		return r.fault()
	}
	return fault.Wrap(ErrData, err)
}
