package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/instep-netcode/instep/wire/internal/fault"
)

// A stored value is:
//
//	"WIRE"  version (1 byte)  fingerprint (8)  Compress of the encoding  CRC-32 of all before (4)
const (
	storedMagic   = "WIRE"
	storedVersion = 1
	storedHeader  = len(storedMagic) + 1 + 8
)

// MaxStored is the largest encoding, before compression, that [Save] and [Load] accept: 256 MiB.
const MaxStored = 256 << 20

// ErrChanged means that stored data was saved from a type with other fields or tags.
var ErrChanged = errors.New("wire: the type has changed")

// Save returns *v in a form for files, which [Load] will never misread: it carries a format
// version, the fingerprint of T and a checksum, and is compressed if that helps.
func Save[T any](v *T) ([]byte, error) {
	p, at, err := planOf(v, "")
	if err != nil {
		return nil, err
	}
	body, err := p.append(nil, at)
	if err != nil {
		return nil, err
	}
	if len(body) > MaxStored {
		return nil, p.named(fault.New(ErrValue, "the encoding is %d bytes, over the limit of %d", len(body), MaxStored))
	}
	data := binary.LittleEndian.AppendUint64(append([]byte(storedMagic), storedVersion), p.fingerprint())
	data = Compress(data, body)
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), nil
}

// Load decodes what [Save] gave. If it was saved from a type with other fields or tags, Load
// uses the migration from that type, or else returns [ErrChanged] and leaves *v alone.
func Load[T any](data []byte, v *T, migrations ...Migration[T]) error {
	p, _, err := planOf(v, "")
	if err != nil {
		return err
	}
	saved, err := openStored(data)
	if err != nil {
		return err
	}
	if found, err := decodeStored(saved, v, migrations); found || err != nil {
		return err
	}
	return p.named(fault.New(ErrChanged, "the data has fingerprint %016x, and this type %016x, as a field or tag has changed; "+
		"keep the old struct under another name, and give Load a wire.Migrate from it", saved.fingerprint, p.fingerprint()))
}

// A Migration makes a T from the stored form of an earlier type. See [Migrate].
type Migration[T any] struct {
	try func(saved stored, v *T) (found bool, err error)
}

// Migrate returns the migration that decodes an Old and hands it to upgrade. The earlier
// migrations, which lead to Old, are followed first where they apply.
func Migrate[Old, T any](upgrade func(old *Old, v *T) error, earlier ...Migration[Old]) Migration[T] {
	return Migration[T]{func(saved stored, v *T) (bool, error) {
		old := new(Old)
		if found, err := decodeStored(saved, old, earlier); !found || err != nil {
			return found, err
		}
		return true, upgrade(old, v)
	}}
}

type stored struct {
	fingerprint uint64
	body        []byte // still compressed
}

func openStored(data []byte) (stored, error) {
	end := len(data) - crc32.Size
	switch {
	case !bytes.HasPrefix(data, []byte(storedMagic)):
		return stored{}, fault.New(ErrData, "the data did not come from wire.Save")
	case end > storedHeader && data[len(storedMagic)] > storedVersion:
		return stored{}, fault.New(ErrData, "the data is in format %d, and this program knows up to %d; update it", data[len(storedMagic)], storedVersion)
	case end <= storedHeader || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]):
		return stored{}, fault.New(ErrData, "the data is damaged or cut short: its checksum is wrong")
	}
	return stored{binary.LittleEndian.Uint64(data[storedHeader-8:]), data[storedHeader:end]}, nil
}

// decodeStored fills *v if the data is a T, or is what one of the migrations starts from.
func decodeStored[T any](saved stored, v *T, migrations []Migration[T]) (found bool, err error) {
	p, at, err := planOf(v, "")
	if err != nil {
		return false, err
	}
	if p.fingerprint() == saved.fingerprint {
		body, err := Decompress(nil, saved.body, MaxStored)
		if err != nil {
			return true, err
		}
		return true, p.unmarshal(body, at)
	}
	for _, m := range migrations {
		if found, err := m.try(saved, v); found || err != nil {
			return found, err
		}
	}
	return false, nil
}
