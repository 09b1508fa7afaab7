// Package wire packs Go values into as few bits as their struct tags allow.
//
//	type Player struct {
//		Name   string     `wire:"maxlen=31"`
//		Health uint8      `wire:"range=0..100"`
//		Pos    [2]float32 `wire:"range=-512..512,step=0.25"`
//		Alive  bool
//	}
//
//	data, err := wire.Marshal(&player)
//	err = wire.Unmarshal(data, &player)
//
// Every field counts, exported or not, unless it is tagged `wire:"-"`. A value that does not
// fit its tag is an error that names the field. The bytes are the same on every machine.
//
// [Marshal] needs no set-up; the wiregen command makes it several times faster. [Codec] adds
// deltas and a report of sizes, [Registry] tells message types apart, [Save] is for files,
// and [Exact] copies, hashes and compares a game's state. [Writer] and [Reader] are the bits
// underneath. The manual, with every tag, is docs/wire.md.
package wire

import (
	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// Limits on any value, when encoding and decoding alike.
const (
	MaxLen   = schema.MaxLen   // elements of a slice or map, or bytes of a string: 67,108,864
	MaxDepth = schema.MaxDepth // levels of a recursive type: 10,000
)

// The kinds of error, for [errors.Is]. The message names the field and the cause.
var (
	ErrType  = fault.ErrType  // a type or tag cannot be used, or its generated code is stale
	ErrValue = fault.ErrValue // a value does not fit its tag, or cannot be saved
	ErrData  = fault.ErrData  // bytes are truncated, overlong or otherwise not a value of the type
)

// Marshal returns the encoding of *v. If v is not a pointer, it encodes v itself.
func Marshal(v any) ([]byte, error) {
	p, at, err := planOfValue(v)
	if err != nil {
		return nil, err
	}
	data, err := p.append(make([]byte, 0, p.sizeHint.Load()), at)
	if err != nil {
		return nil, err
	}
	p.noteSize(len(data))
	return data, nil
}

// Append is like [Marshal], but appends to dst, and allocates only if dst must grow.
// On an error it returns dst as it was.
func Append(dst []byte, v any) ([]byte, error) {
	if p, at := recentWhole(v); at.Exists() {
		return p.append(dst, at)
	}
	p, at, err := planOfValue(v)
	if err != nil {
		return dst, err
	}
	return p.append(dst, at)
}

// Unmarshal decodes exactly one value into *v, reusing the storage of its slices, maps and
// pointers. It keeps no reference to data. After an error *v may be partly overwritten.
func Unmarshal(data []byte, v any) error {
	if p, at := recentWhole(v); at.Exists() {
		return p.unmarshal(data, at)
	}
	p, at, err := planOfWhole(v)
	if err != nil {
		return err
	}
	return p.unmarshal(data, at)
}

// Write adds *v to w, as a field with the given tag would be. It is for custom codecs,
// and for packets that hold several values.
func Write(w *Writer, v any, tag string) error {
	p, at, err := planOf(v, tag)
	if err != nil {
		return err
	}
	return p.program.encode(w, at)
}

// Read is the reverse of [Write].
func Read(r *Reader, v any, tag string) error {
	if r.version1 {
		return readVersion1(r, v, tag)
	}
	p, at, err := planOf(v, tag)
	if err != nil {
		return err
	}
	return p.program.decode(r, at)
}
