package schema

import (
	"errors"
	"sync"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
)

var spareBytes = sync.Pool{New: func() any { return new([]byte) }}

// Scratch lends an empty buffer to use, which may grow it.
func Scratch(use func(buf *[]byte) error) error {
	buf := spareBytes.Get().(*[]byte)
	*buf = (*buf)[:0]
	err := use(buf)
	spareBytes.Put(buf)
	return err
}

var errReentered = errors.New("AppendBinary or UnmarshalBinary keeps being called from inside itself; " +
	"to use wire there, give it a type without those methods, such as `type plain T`")

// call runs a method of a Binary value. A method that hands its own value back to wire
// would overflow the stack, which cannot be recovered from, so calls in progress are counted.
func (n *Node) call(v mem.Var, kind error, name string, method func(Marshaler) error) error {
	defer n.calls.Add(-1)
	err := errReentered
	if n.calls.Add(1) <= MaxDepth {
		err = method(v.Pointer().(Marshaler))
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errReentered):
		return fault.Wrap(kind, errReentered)
	}
	return fault.New(kind, "%s: %w", name, err)
}

// Marshaled lends to use what a Binary value gives from AppendBinary.
func (n *Node) Marshaled(v mem.Var, use func(data []byte) error) error {
	return Scratch(func(buf *[]byte) error {
		var data []byte
		err := n.call(v, fault.ErrValue, "AppendBinary", func(m Marshaler) (err error) {
			data, err = m.AppendBinary(*buf)
			return err
		})
		if err != nil {
			return err
		}
		if len(data) > cap(*buf) { // not adopted: a careless method may return its own memory
			*buf = make([]byte, 0, len(data)+len(data)/8)
		}
		return use(data)
	})
}

// Unmarshal calls UnmarshalBinary on a Binary value.
func (n *Node) Unmarshal(v mem.Var, data []byte) error {
	return n.call(v, fault.ErrData, "UnmarshalBinary", func(m Marshaler) error { return m.UnmarshalBinary(data) })
}
