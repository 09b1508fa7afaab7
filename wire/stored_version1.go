package wire

import (
	"reflect"

	"github.com/instep-netcode/instep/wire/internal/schema"
)

// Version1 returns the codec that reads a T as files and replays of version 1 hold it, and that
// has the fingerprint which they carry. In those, no code means zero unless its range's steps lead
// there, and the standard library's types are laid out by their private fields.
func (c *Codec[T]) Version1() (*Codec[T], error) {
	p, err := version1Plan(c.plan.node.Type, "", schema.Message)
	if err != nil {
		return nil, err
	}
	return &Codec[T]{
		plan: p, typed: c.typed,
		append:    func(dst []byte, v *T) ([]byte, error) { return p.append(dst, c.typed.Var(v)) },
		unmarshal: func(data []byte, v *T) error { return p.unmarshal(data, c.typed.Var(v)) },
	}, nil
}

// Version1 is [Codec.Version1] for a registry.
func (r *Registry) Version1() (*Registry, error) {
	if r == nil {
		return new(Registry), nil
	}
	old := newRegistry(r.prototypes, func(typ reflect.Type) (*plan, error) { return version1Plan(typ, "", schema.Message) })
	if err := old.Err(); err != nil {
		return nil, err
	}
	return old, nil
}
