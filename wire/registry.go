package wire

import (
	"encoding/binary"
	"math/bits"
	"reflect"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// Message is a value of a type that is in a [Registry].
type Message interface{}

// A Registry tells message types apart by a tag of as few bits as their number allows.
// It is safe for concurrent use. A nil *Registry is an empty one.
type Registry struct {
	// Types are examined on first use, so that a package's Registry variable may hold
	// types that its init function defines.
	load       func() ([]registered, error)
	prototypes []Message
}

type registered struct {
	*plan
	name    string
	pointer reflect.Type
}

// NewRegistry registers the type of each prototype, which may be a T or a *T. The order
// decides the tags. If a type cannot be used, every call returns the error.
func NewRegistry(prototypes ...Message) *Registry {
	return newRegistry(slices.Clone(prototypes), func(typ reflect.Type) (*plan, error) {
		p, _, err := planOf(reflect.New(typ).Interface(), "")
		return p, err
	})
}

func newRegistry(prototypes []Message, planFor func(reflect.Type) (*plan, error)) *Registry {
	load := sync.OnceValues(func() ([]registered, error) { return register(prototypes, planFor) })
	return &Registry{load: load, prototypes: prototypes}
}

func register(prototypes []Message, planFor func(reflect.Type) (*plan, error)) (types []registered, err error) {
	for _, prototype := range prototypes {
		typ := reflect.TypeOf(prototype)
		if typ == nil {
			return nil, fault.New(ErrType, "nil cannot be registered; give a value of each type, such as Chat{}")
		}
		if typ.Kind() == reflect.Pointer {
			typ = typ.Elem()
		}
		if slices.ContainsFunc(types, func(t registered) bool { return t.node.Type == typ }) {
			return nil, fault.New(ErrType, "%v is registered twice", typ)
		}
		if typ.Kind() == reflect.Interface {
			return nil, fault.New(ErrType, "%v is an interface; register the types that it holds", typ)
		}
		p, err := planFor(typ)
		if err != nil {
			return nil, err
		}
		types = append(types, registered{p, schema.Name(typ), reflect.PointerTo(typ)})
	}
	return types, nil
}

func (r *Registry) types() ([]registered, error) {
	if r == nil || r.load == nil {
		return nil, nil
	}
	return r.load()
}

func tagBits(types []registered) int { return bits.Len(uint(max(len(types), 1) - 1)) }

// Err returns why one of the types cannot be used, or nil.
func (r *Registry) Err() error {
	_, err := r.types()
	return err
}

// Append appends the tag and the encoding of m, which is a T or a *T.
func (r *Registry) Append(dst []byte, m Message) ([]byte, error) {
	types, err := r.types()
	if err != nil {
		return dst, err
	}
	typ := reflect.TypeOf(m)
	for tag := range types {
		t := &types[tag]
		switch typ {
		case t.pointer:
			v := t.typ.Var(m)
			if !v.Exists() {
				return dst, fault.New(ErrValue, "the message is a nil %T", m)
			}
			return t.appendTagged(dst, tag, tagBits(types), v)
		case t.node.Type:
			copied := t.node.Borrow()
			copied.Set(m)
			data, err := t.appendTagged(dst, tag, tagBits(types), *copied)
			t.node.Return(copied)
			return data, err
		}
	}
	return dst, fault.New(ErrType, "%T is not a registered message type; add it to wire.NewRegistry", m)
}

func (t *registered) appendTagged(dst []byte, tag, bits int, v mem.Var) ([]byte, error) {
	var w Writer
	w.Reset(dst)
	w.Uint(uint64(tag), bits)
	if err := t.program.encode(&w, v); err != nil {
		return dst, t.named(err)
	}
	return w.Bytes(), nil
}

// Unmarshal decodes whichever message data holds, and returns it as a T, not a *T.
func (r *Registry) Unmarshal(data []byte) (Message, error) {
	types, err := r.types()
	if err != nil {
		return nil, err
	}
	var in Reader
	in.Reset(data)
	tag := in.Uint(tagBits(types))
	if in.Err() != nil {
		return nil, in.fault()
	}
	if tag >= uint64(len(types)) {
		return nil, fault.New(ErrData, "the message has tag %d, and only %d types are registered", tag, len(types))
	}
	t := &types[tag]
	v := t.node.Borrow()
	defer t.node.ReturnDecoded(v)
	if err := t.decodeRest(&in, *v); err != nil {
		return nil, err
	}
	return v.Reflect().Interface(), nil
}

// Fingerprint identifies the types' names, order and layouts. It is 0 if Err is not nil.
func (r *Registry) Fingerprint() uint64 {
	types, err := r.types()
	if err != nil {
		return 0
	}
	var text []byte
	for _, t := range types {
		text = binary.LittleEndian.AppendUint64(append(text, t.name+":"...), t.fingerprint())
	}
	return xxh3.Hash(text)
}

// Names returns the name of each type, without its package, in the order of their tags.
func (r *Registry) Names() (names []string) {
	types, _ := r.types()
	for _, t := range types {
		names = append(names, t.name)
	}
	return names
}

// New returns a pointer to a zero value of the type with the given name, for [Unmarshal],
// [Marshal] or a tool's JSON decoder. If two types share a name, qualify it: "chat.Line".
func (r *Registry) New(name string) (Message, error) {
	types, err := r.types()
	if err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(slices.Clone(types), func(t registered) bool {
		return t.name != name && t.node.Type.String() != name
	})
	if len(found) != 1 {
		return nil, fault.New(ErrType, "%d registered types are named %q; the names are %q", len(found), name, r.Names())
	}
	return reflect.New(found[0].node.Type).Interface(), nil
}
