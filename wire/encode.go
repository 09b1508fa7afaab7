package wire

import (
	"sync"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/pack"
)

func (p *program) encode(w *Writer, v mem.Ptr) error {
	for i := range p.steps {
		s := &p.steps[i]
		switch at := mem.Add(v, s.offset); s.kind {
		case wordStep:
			bits, ok := s.word.pack(v)
			if !ok {
				return s.word.valueError(v)
			}
			w.Uint(bits, s.word.bits)
		case wholeStep:
			w.Uint(*(*uint64)(at), 64)
		case varintStep:
			w.Resume(pack.PutVarint(w.buf, w.pending, w.used, s.node.Code(at)))
		case textStep: // under 128 bytes, a varint length is a plain byte
			if text, form := *(*string)(at), &s.node.Len; !form.Exact && len(text) <= min(form.Max, 0x7f) {
				w.Uint(uint64(len(text)), s.node.MinBits)
				w.Resume(pack.PutBytes(w.buf, w.pending, w.used, mem.View(text)))
				continue
			}
			fallthrough
		default:
			if err := s.encode(w, at); err != nil {
				return fault.In(s.path, err)
			}
		}
	}
	return nil
}

func (s *step) encode(w *Writer, v mem.Ptr) error {
	switch s.kind {
	case hookStep:
		return nil
	case generatedStep:
		before := *w
		if s.code.write(mem.Hide(w), v) {
			return nil
		}
		*w = before
		return explained(s.elem.encode(w, v))
	}
	n := s.node
	switch n.Kind {
	case schema.String:
		return s.encodeBytes(w, mem.View(*mem.At[string](v)))
	case schema.Binary:
		return n.Saved(v, func(data []byte) error { return s.encodeBytes(w, data) })
	case schema.Array:
		return s.encodeElements(w, v, n.Len.Max)
	case schema.Custom:
		return encodeCustom(w, n, v)
	}
	if !n.Recursive {
		return s.encodeReference(w, v)
	}
	outer := w.nest
	if err := w.nest.Enter(n.Target(v), ErrValue); err != nil {
		return err
	}
	err := s.encodeReference(w, v)
	w.nest = outer
	return err
}

func (s *step) encodeReference(w *Writer, v mem.Ptr) error {
	n := s.node
	if n.Kind == schema.Convert {
		proxy := mem.New(n.Elem.Type)
		if err := n.To(mem.VarAt(n.Elem.Mem, proxy), mem.VarAt(n.Mem, v)); err != nil {
			return fault.Wrap(ErrValue, err)
		}
		return s.elem.encode(w, proxy)
	}
	target := *mem.At[mem.Ptr](v) // nil if the pointer, slice, map or interface is
	if n.KeepsNil || n.Kind == schema.Pointer && !n.Required {
		if w.Bool(target != nil); target == nil {
			return nil
		}
	}
	switch n.Kind {
	case schema.Slice:
		count := mem.At[mem.Slice](v).Len
		if err := encodeLength(w, &n.Len, count); err != nil {
			return err
		}
		return s.encodeElements(w, target, count)
	case schema.Map:
		return s.encodeMap(w, v)
	case schema.Union:
		if target == nil {
			w.Uint(0, n.Bits)
			return nil
		}
		i, err := n.VariantOf(v)
		if err != nil {
			return err
		}
		w.Uint(uint64(i+1), n.Bits)
		return s.variants[i].encode(w, n.Variants[i].Address(mem.At[mem.Interface](v)))
	}
	if target == nil {
		return fault.New(ErrValue, "a union holds a nil %v; make the interface itself nil", n.Type)
	}
	return s.elem.encode(w, target)
}

func encodeLength(w *Writer, form *schema.Length, count int) error {
	switch {
	case form.Exact && count != form.Max:
		return fault.New(ErrValue, "the length is %d, and must be %d", count, form.Max)
	case count > form.Max:
		return lengthError(ErrValue, uint64(count), form.Max)
	case form.Varint:
		w.Varint(uint64(count))
	default:
		w.Uint(uint64(count), form.Bits)
	}
	return nil
}

func lengthError(kind error, count uint64, most int) error {
	return fault.New(kind, "the length is %d, and may be %d at most", count, most)
}

func (s *step) encodeBytes(w *Writer, data []byte) error {
	if err := encodeLength(w, &s.node.Len, len(data)); err != nil {
		return err
	}
	if s.bytes {
		w.Raw(data)
	} else if !w.ASCII(mem.String(data)) {
		return fault.New(ErrValue, "%.80q is not ASCII", data)
	}
	return nil
}

func (s *step) encodeElements(w *Writer, first mem.Ptr, count int) error {
	if s.bytes {
		w.Raw(mem.Bytes(first, uintptr(count)*s.elem.size))
		return nil
	}
	done := 0
	if s.batched && count >= batchLeast {
		done = s.elem.encodeBatches(w, first, count)
	}
	for i := done; i < count; i++ {
		start := w.Len()
		if err := s.elem.encode(w, mem.Index(first, i, s.elem.size)); err != nil {
			return fault.At(i, err)
		}
		if s.padded && w.Len() == start {
			w.Bool(false)
		}
	}
	return nil
}

func (s *step) encodeMap(w *Writer, v mem.Ptr) error {
	entries := s.node.EntriesOf(v).Sort()
	defer entries.Release()
	if err := encodeLength(w, &s.node.Len, entries.Len()); err != nil {
		return err
	}
	distinct := s.node.Key.Kind == schema.String || s.node.Key.Width > 0 // no NaN, so no need to compare them again
	for i := range entries.Len() {
		start := w.Len()
		err := s.key.encode(w, entries.Key(i))
		if err == nil && !distinct && !entries.InOrder(i) {
			err = fault.New(ErrValue, "several keys are NaN, so they have no order")
		}
		if err == nil {
			err = s.elem.encode(w, entries.Value(i))
		}
		if err != nil {
			return fault.In(entries.Step(i), err)
		}
		if s.padded && w.Len() == start {
			w.Bool(false)
		}
	}
	return nil
}

// User code gets a Writer or Reader from these pools, so that the caller's can stay on its stack.
var (
	lentWriters = sync.Pool{New: func() any { return new(Writer) }}
	lentReaders = sync.Pool{New: func() any { return new(Reader) }}
)

func encodeCustom(w *Writer, n *schema.Node, v mem.Ptr) error {
	lent := lentWriters.Get().(*Writer)
	*lent = *w
	err := lent.nest.Enter(nil, ErrValue)
	if err == nil {
		err = n.Encode(mem.Of(lent), v)
	}
	lent.nest = w.nest
	*w, *lent = *lent, Writer{}
	lentWriters.Put(lent)
	return fault.Wrap(ErrValue, err)
}
