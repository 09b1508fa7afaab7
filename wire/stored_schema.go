package wire

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"sync"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/layout"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// A Schema describes an encoding well enough to read it after its type has changed, or without
// the type. It is for a file that holds many values: store it once, with AppendBinary or as a
// field, and then read each value through it. [Save] does so for a single value.
//
// It is safe for concurrent use. The zero Schema describes nothing.
type Schema struct {
	fingerprint uint64
	layout      *layout.Layout
}

var schemas sync.Map // *plan to *Schema

func schemaOfPlan(p *plan) *Schema {
	found, ok := schemas.Load(p)
	if !ok {
		found, _ = schemas.LoadOrStore(p, &Schema{p.fingerprint(), layout.Of(p.node)})
	}
	return found.(*Schema)
}

// Schema returns the schema of what Append writes.
func (c *Codec[T]) Schema() Schema { return *schemaOfPlan(c.plan) }

// Schema returns the schema of the snapshots that Append writes.
func (e *Exact[T]) Schema() Schema {
	return Schema{e.Fingerprint(), layout.OfState(e.packed.node, e.wide.node)}
}

// Schema returns the schema of what Append writes, or the zero one if Err is not nil.
func (r *Registry) Schema() Schema {
	nodes, err := r.nodes()
	if err != nil {
		return Schema{}
	}
	return Schema{r.Fingerprint(), layout.OfMessages(nodes)}
}

func (r *Registry) nodes() (nodes []*schema.Node, err error) {
	types, err := r.types()
	for _, t := range types {
		nodes = append(nodes, t.node)
	}
	return nodes, err
}

// Fingerprint returns that of the [Codec], [Exact] or [Registry] that gave the schema.
func (s *Schema) Fingerprint() uint64 { return s.fingerprint }

// AppendBinary appends the schema in a form that every later release reads.
func (s *Schema) AppendBinary(dst []byte) ([]byte, error) {
	if s.layout == nil {
		return dst, nil
	}
	described, err := s.encodedLayout()
	if err != nil {
		return dst, err
	}
	return append(binary.LittleEndian.AppendUint64(dst, s.fingerprint), described...), nil
}

func (s *Schema) encodedLayout() ([]byte, error) {
	described, err := Marshal(s.layout)
	if err == nil && len(described) > layout.MaxSize {
		return nil, fault.New(ErrType, "the type's schema takes %d bytes, over the limit of %d", len(described), layout.MaxSize)
	}
	return described, err
}

// UnmarshalBinary reads what AppendBinary wrote. The data need not be trusted.
func (s *Schema) UnmarshalBinary(data []byte) error {
	if len(data) == 0 {
		*s = Schema{}
		return nil
	}
	l, err := decodeLayout(data[min(8, len(data)):])
	if err == nil {
		*s = Schema{binary.LittleEndian.Uint64(data), l}
	}
	return err
}

func decodeLayout(data []byte) (*layout.Layout, error) {
	if len(data) > layout.MaxSize {
		return nil, fault.New(ErrData, "the stored schema takes %d bytes, over the limit of %d", len(data), layout.MaxSize)
	}
	l := new(layout.Layout)
	if err := Unmarshal(data, l); err != nil {
		return nil, err
	}
	return l, l.Check()
}

// Inspect decodes data without its type, into values that encoding/json can write:
//
//	bool, string, float32, float64   the same; a NaN or an infinity is "NaN", "+Inf" or "-Inf"
//	integer                          int64 or uint64; a fixed-point number is a float64
//	struct                           map[string]any
//	slice, array                     []any; a slice of bytes is a []byte
//	map                              map[string]any, or with compound keys a []any of pairs
//	pointer                          nil, or what it points at
//	union, message                   {"Name": value}
//	pointer into a table             {"$constant": index}
//	type with AppendBinary           {"$type": name, "$bytes": data}
//	type with its own codec          {"$type": name, "$bytes": data, "$bits": count}
//	what a snapshot shares           {"$id": n, "$value": value} at first, and then {"$ref": n}
//
// Only a type's own codec knows where its bits end, so outside a file from [Save] such a value
// is an [ErrType].
func (s *Schema) Inspect(data []byte) (any, error) {
	value, err := s.read(data, nil)
	if err != nil {
		return nil, err
	}
	return layout.Generic(value), nil
}

// read takes any codecs that it needs from the given types.
func (s *Schema) read(data []byte, types []*schema.Node) (layout.Value, error) {
	return s.readFor(data, types, false)
}

func (s *Schema) readFor(data []byte, types []*schema.Node, overlay bool) (layout.Value, error) {
	if s.layout == nil {
		return nil, fault.New(ErrData, "no schema was stored")
	}
	var r Reader
	r.Reset(data)
	return s.layout.Read(layout.Source{Data: data, Bits: &r, SkipCustom: skipWithCodecs(&r, types), ForOverlay: overlay})
}

// UnmarshalStored decodes data that was written under a stored schema. It treats *v, and any
// change to T, as [Load] does.
func (c *Codec[T]) UnmarshalStored(s *Schema, data []byte, v *T) error {
	return orUnchanged(v, func() error {
		target, n := reflect.ValueOf(v).Elem(), c.plan.node
		layout.Detach(n, target)
		if s.fingerprint == c.Fingerprint() {
			return c.Unmarshal(data, v)
		}
		value, err := s.read(data, []*schema.Node{n})
		if err != nil {
			return c.plan.named(err)
		}
		return c.plan.named(layout.Assign(n, target, value, layoutCodecs))
	})
}

// UnmarshalStored restores a snapshot that was written under a stored schema. It treats any
// change to T as [Load] does, except that a value need not fit its tag.
func (e *Exact[T]) UnmarshalStored(s *Schema, data []byte, v *T) error {
	if s.fingerprint == e.Fingerprint() {
		return e.Unmarshal(data, v)
	}
	value, err := s.read(data, nil)
	if err != nil {
		return e.wide.named(err)
	}
	return orUnchanged(v, func() error {
		target := reflect.ValueOf(v).Elem()
		layout.Detach(e.wide.node, target)
		return e.wide.named(layout.AssignState(e.packed.node, e.wide.node, target, value))
	})
}

// StoredHash returns a function that gives a state the Hash that it had under a stored schema,
// by leaving out what has been added since, and undoing moves, renamings and widenings. If a
// stored field has gone or is now another kind of thing, there is none: that is an [ErrChanged].
func (e *Exact[T]) StoredHash(s *Schema) (func(v *T) (uint64, error), error) {
	if s.fingerprint == e.Fingerprint() {
		return e.Hash, nil
	}
	if s.layout == nil {
		return nil, fault.New(ErrChanged, "no schema was stored")
	}
	hash, err := s.layout.Hasher(e.wide.node)
	if err != nil {
		return nil, e.wide.named(err)
	}
	return func(v *T) (uint64, error) {
		sum, err := hash(reflect.ValueOf(v).Elem())
		return sum, e.wide.named(err)
	}, nil
}

// UnmarshalStored decodes a message that was written under a stored schema. It finds the
// message's type by name, and treats any change to that type as [Load] does.
func (r *Registry) UnmarshalStored(s *Schema, data []byte) (Message, error) {
	nodes, err := r.nodes()
	if err != nil {
		return nil, err
	}
	value, err := s.read(data, nodes)
	if err != nil {
		return nil, err
	}
	message, err := layout.AssignMessage(nodes, value, layoutCodecs)
	if err != nil {
		return nil, err
	}
	return message.Interface(), nil
}

// EqualStored reports whether data, which was written under a stored schema, says the same as m. It leaves
// out what cannot be compared: fields that have been added or dropped since, and numbers that were rounded
// in another way. If the schema has no message of m's name, that is an [ErrChanged], whatever the data.
func (r *Registry) EqualStored(s *Schema, data []byte, m Message) (bool, error) {
	encoded, err := r.Append(nil, m)
	if err != nil {
		return false, err
	}
	copied, err := r.Unmarshal(encoded)
	if err != nil {
		return false, err
	}
	typ := reflect.TypeOf(copied)
	if s.layout == nil || !s.layout.HasMessage(schema.Name(typ)) {
		return false, fault.New(ErrChanged, "%v is not among the stored messages", typ)
	}
	nodes, _ := r.nodes() // Append has reported any error.
	stored, err := s.readFor(data, nodes, true)
	if err != nil {
		return false, err
	}
	// Decoding may change a value through its hooks, so both sides are encoded after it.
	before, err := r.Append(nil, copied)
	if err != nil {
		return false, err
	}
	v := reflect.New(typ)
	v.Elem().Set(reflect.ValueOf(copied))
	if sameType, err := layout.Overlay(nodes, v.Elem(), stored, layoutCodecs); !sameType || err != nil {
		return false, err
	}
	after, err := r.Append(nil, v.Interface())
	return err == nil && bytes.Equal(before, after), err
}

var layoutCodecs = layout.Codecs{
	Fits: func(v reflect.Value, tag string) error { return Write(new(Writer), v.Addr().Interface(), tag) },
	DecodeCustom: func(v reflect.Value, data []byte, start uint64) (uint64, error) {
		var r Reader
		r.Reset(data[start/8:])
		skipBits(&r, start%8)
		before := r.Remaining()
		err := Read(&r, v.Addr().Interface(), "")
		return uint64(before - r.Remaining()), err
	},
}

// skipWithCodecs passes over what a type's own codec wrote, by decoding it.
func skipWithCodecs(r *Reader, types []*schema.Node) func(*layout.Node) error {
	codecs := map[*layout.Node]reflect.Type{}
	return func(n *layout.Node) error {
		if codecs[n] == nil {
			typ, ok := layout.Codec(n, types)
			if !ok {
				return fault.New(ErrType, "only the codec of %.80s can read what it wrote, and there is none", n.Names[1])
			}
			codecs[n] = typ
		}
		return Read(r, reflect.New(codecs[n]).Interface(), "")
	}
}

func skipBits(r *Reader, count uint64) {
	for ; count > 64; count -= 64 {
		r.Uint(64)
	}
	r.Uint(int(count))
}
