package schema

import (
	"reflect"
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

func (n *Node) marshaler(p mem.Ptr) Marshaler {
	return reflect.NewAt(n.Type, p).Interface().(Marshaler)
}

// Saved lends to use what the Binary value at p gives from AppendBinary.
func (n *Node) Saved(p mem.Ptr, use func(data []byte) error) error {
	return Scratch(func(buf *[]byte) error {
		data, err := n.marshaler(p).AppendBinary(*buf)
		if err != nil {
			return fault.New(fault.ErrValue, "AppendBinary: %w", err)
		}
		if len(data) > cap(*buf) { // not adopted: a careless method may return its own memory
			*buf = make([]byte, 0, len(data)+len(data)/8)
		}
		return use(data)
	})
}

// Load calls UnmarshalBinary on the Binary value at p.
func (n *Node) Load(p mem.Ptr, data []byte) error {
	if err := n.marshaler(p).UnmarshalBinary(data); err != nil {
		return fault.New(fault.ErrData, "UnmarshalBinary: %w", err)
	}
	return nil
}
