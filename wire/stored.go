package wire

import (
	"encoding/binary"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/layout"
)

// MaxStored is the largest encoding, before compression, that [Save] and [Load] accept: 256 MiB.
const MaxStored = 256 << 20

// ErrChanged means that stored data does not fit the type any more. The message names the field
// and the cure.
var ErrChanged = layout.ErrChanged

// Save returns *v in a form for files, which outlives changes to T: it carries a format version,
// the schema of T and a checksum, and is compressed if that helps.
func Save[T any](v *T) ([]byte, error) {
	p, at, err := planOf(v, "")
	if err != nil {
		return nil, err
	}
	s := schemaOfPlan(p)
	file := storedFile{version: storedVersion, fingerprint: s.fingerprint}
	file.schema, err = s.encodedLayout()
	if err != nil {
		return nil, err
	}
	var customBits []uint64
	if s.layout.HasCustom() {
		file.body, customBits, err = p.appendMeasuring(nil, at)
	} else {
		file.body, err = p.append(nil, at)
	}
	if err != nil {
		return nil, err
	}
	for _, bits := range customBits {
		file.sizes = binary.AppendUvarint(file.sizes, bits)
	}
	if size := len(file.sizes) + len(file.body); size > MaxStored {
		return nil, p.named(fault.New(ErrValue, "the encoding is %d bytes, over the limit of %d", size, MaxStored))
	}
	return file.bytes(), nil
}

// Load decodes what [Save] gave into *v. It builds fresh memory, so nothing that *v shares with
// another value is changed, and after an error *v is as it was.
//
// If the data was saved from a type with other fields or tags, Load uses the migration from that
// type if there is one, and otherwise goes by field name. A field that the data lacks keeps the
// value that it has in *v, or inside a slice or map is zero. A renamed field needs the tag
// `wire:"was=OldName"`. A field that has gone, or a value that no longer fits, is an [ErrChanged].
// To drop a stored field, give its name to a blank one:
//
//	_ struct{} `wire:"was=Mana"`
func Load[T any](data []byte, v *T, migrations ...Migration[T]) error {
	if v == nil {
		return fault.New(ErrType, "need a pointer that is not nil, such as &v, and got %T", v)
	}
	file, err := openStored(data)
	if err != nil {
		return err
	}
	r, err := chooseRoute(file, routesTo(migrations))
	if err != nil {
		return err
	}
	return orUnchanged(v, func() error { return r.load(file, v) })
}

// orUnchanged puts *v back if change fails. Changing a copy instead would leave any pointer that
// a hook makes to a part of *v pointing into that copy.
func orUnchanged[T any](v *T, change func() error) error {
	before := *v
	err := change()
	if err != nil {
		*v = before
	}
	return err
}

// Inspect decodes what [Save] gave without its type, into the generic values that
// [Schema.Inspect] describes. A file of version 1 has no schema, so its Value is nil.
func Inspect(data []byte) (Stored, error) {
	file, err := openStored(data)
	if err != nil {
		return Stored{}, err
	}
	inspected := Stored{Version: file.version, Fingerprint: file.fingerprint, Size: len(file.body)}
	if file.version == 1 {
		return inspected, nil
	}
	_, value, err := file.read()
	if err != nil {
		return Stored{}, err
	}
	inspected.Value = layout.Generic(value)
	return inspected, nil
}

// Stored is what [Inspect] finds in a file.
type Stored struct {
	Version     int    // of the file's format
	Fingerprint uint64 // of the type that was saved
	Size        int    // of the value's encoding in bytes, before compression
	Value       any
}
