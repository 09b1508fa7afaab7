package wire

import (
	"sync"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/pack"
)

func (p *program) encode(w *Writer, v mem.Var) error {
	for s := p.first; s != nil; s = s.next {
		var err error
		switch s.kind {
		case integersStep:
			bits, ok := s.integers.Pack(v)
			if !ok {
				return s.misfit(v)
			}
			w.put(bits, uint(s.bits))
			continue
		case wordStep:
			bits, ok := s.pack(v)
			if !ok {
				return s.misfit(v)
			}
			w.put(bits, uint(s.bits))
			continue
		case memoryStep:
			w.Raw(v.Part(&s.part).Bytes())
			continue
		case varintStep:
			w.Varint(s.node.CodeFrom(v.Part(&s.part), v.Part(&s.base)))
			continue
		case textStep:
			text := *v.Part(&s.part).Text()
			if s.verbatim && uint64(len(text)) < s.short {
				w.put(uint64(len(text)), s.shortBits)
				w.Text(text)
				continue
			}
			err = s.encodeText(w, text)
		case sliceStep:
			err = s.encodeSlice(w, v.Part(&s.part).Elements())
		case pointerStep:
			target := v.Part(&s.part).Elem()
			w.put(pack.Bit(target.Exists()), 1)
			if target.Exists() {
				err = s.elem.encode(w, target)
			}
		default:
			err = s.encode(w, v.Part(&s.part))
		}
		if err != nil {
			return fault.In(s.path, err)
		}
	}
	return nil
}

func (s *step) encode(w *Writer, v mem.Var) error {
	n := s.node
	switch {
	case s.kind == hookStep:
		return nil
	case s.kind == generatedStep:
		out := w.settled()
		out, carry, by, ok := s.code.Write(out, w.pending, w.used, v)
		if !ok {
			return explained(s.elem.encode(w, v))
		}
		w.buf, w.pending, w.used = out, carry, by
		return nil
	case s.kind == timeStep:
		var room [16]byte
		data, err := times.Pointer(v).AppendBinary(room[:0])
		if err != nil {
			return fault.New(ErrValue, "AppendBinary: %w", err)
		}
		return s.encodeBytes(w, data)
	case n.Kind == schema.Binary:
		return n.Marshaled(v, func(data []byte) error { return s.encodeBytes(w, data) })
	case n.Kind == schema.Array:
		return s.encodeElements(w, v.Elements())
	case n.Kind == schema.Custom:
		return encodeCustom(w, n, v)
	case !n.Recursive:
		return s.encodeReference(w, v)
	}
	outer := w.nest
	if err := w.nest.Enter(n.Identity(v), ErrValue); err != nil {
		return err
	}
	err := s.encodeReference(w, v)
	w.nest = outer
	return err
}

func (s *step) encodeReference(w *Writer, v mem.Var) error {
	n := s.node
	if n.HasPresenceBit() {
		w.Bool(!v.IsNil())
		if v.IsNil() {
			return nil
		}
	}
	switch n.Kind {
	case schema.Slice:
		return s.encodeSlice(w, v.Elements())
	case schema.Map:
		return s.encodeMap(w, v)
	case schema.Union:
		return s.encodeUnion(w, v)
	case schema.Convert:
		proxy := n.Elem.Borrow()
		defer n.Elem.Return(proxy)
		if err := n.To(*proxy, v); err != nil {
			return fault.Wrap(ErrValue, err)
		}
		return s.elem.encode(w, *proxy)
	}
	if v.IsNil() {
		return fault.New(ErrValue, "a union holds a nil %v; make the interface itself nil", n.Type)
	}
	return s.elem.encode(w, v.Elem())
}

func (s *step) encodeUnion(w *Writer, v mem.Var) error {
	n := s.node
	if v.IsNil() {
		w.Uint(0, n.Bits)
		return nil
	}
	i, err := n.VariantIn(v)
	if err != nil {
		return err
	}
	w.Uint(uint64(i+1), n.Bits)
	variant := &n.Variants[i]
	held := variant.Borrow()
	defer variant.Return(held)
	variant.Get(v, *held)
	return s.variants[i].encode(w, *held)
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

func (s *step) encodeSlice(w *Writer, list mem.List) error {
	if uint64(list.Len()) < s.short {
		w.put(uint64(list.Len()), s.shortBits)
	} else if err := encodeLength(w, &s.node.Len, list.Len()); err != nil {
		return err
	}
	return s.encodeElements(w, list)
}

func (s *step) encodeText(w *Writer, text string) error {
	if s.verbatim {
		return s.encodeBytes(w, []byte(text))
	}
	err := encodeLength(w, &s.node.Len, len(text))
	if err == nil && !w.ASCII(text) {
		return fault.New(ErrValue, "%.80q is not ASCII", text)
	}
	return err
}

func (s *step) encodeBytes(w *Writer, data []byte) error {
	err := encodeLength(w, &s.node.Len, len(data))
	if err == nil {
		w.Raw(data)
	}
	return err
}

func (s *step) encodeMap(w *Writer, v mem.Var) error {
	pairs := s.node.PairsOf(v).Sort()
	defer pairs.Release()
	if err := encodeLength(w, &s.node.Len, pairs.Len()); err != nil {
		return err
	}
	mayHoldNaN := s.node.Key.Kind != schema.String && s.node.Key.Width == 0
	for i := range pairs.Len() {
		start := w.Len()
		err := s.key.encode(w, pairs.Key(i))
		if err == nil && mayHoldNaN && !pairs.InOrder(i) {
			err = fault.New(ErrValue, "several keys are NaN, so they have no order")
		}
		if err == nil {
			err = s.elem.encode(w, pairs.Value(i))
		}
		if err != nil {
			return fault.In(pairs.Step(i), err)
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

func encodeCustom(w *Writer, n *schema.Node, v mem.Var) error {
	lent := lentWriters.Get().(*Writer)
	*lent = *w
	lent.measured = nil
	err := lent.nest.Enter(0, ErrValue)
	if err == nil {
		err = n.Codec.(codec).encode(lent, v)
	}
	if w.measured != nil {
		*w.measured = append(*w.measured, uint64(lent.Len()-w.Len()))
	}
	lent.nest, lent.measured = w.nest, w.measured
	*w, *lent = *lent, Writer{}
	lentWriters.Put(lent)
	return fault.Wrap(ErrValue, err)
}
