package wire

// A stored file is:
//
//	"WIRE"  version (1 byte)  fingerprint (8)  Compress of the contents  CRC-32 of all before (4)
//
// In version 1 the contents are the value's encoding. In version 2 that follows two parts, each
// behind its length as a uvarint: the schema, and the size in bits of each thing that a type's own
// codec wrote, as uvarints.

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"reflect"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/layout"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

const (
	storedMagic   = "WIRE"
	storedVersion = 2
	storedHeader  = len(storedMagic) + 1 + 8
)

type storedFile struct {
	version             int
	fingerprint         uint64
	schema, sizes, body []byte

	// What read has found.
	layout *layout.Layout
	value  layout.Value
}

func (f *storedFile) bytes() []byte {
	var contents []byte
	for _, part := range [][]byte{f.schema, f.sizes} {
		contents = append(binary.AppendUvarint(contents, uint64(len(part))), part...)
	}
	data := binary.LittleEndian.AppendUint64(append([]byte(storedMagic), byte(f.version)), f.fingerprint)
	data = Compress(data, append(contents, f.body...))
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func openStored(data []byte) (*storedFile, error) {
	end := len(data) - crc32.Size
	switch {
	case !bytes.HasPrefix(data, []byte(storedMagic)):
		return nil, fault.New(ErrData, "the data did not come from wire.Save")
	case end > storedHeader && data[len(storedMagic)] > storedVersion:
		return nil, fault.New(ErrData, "the data is in format %d, and this program knows up to %d; update it", data[len(storedMagic)], storedVersion)
	case end <= storedHeader || data[len(storedMagic)] == 0 || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]):
		return nil, fault.New(ErrData, "the data is damaged or cut short: its checksum is wrong")
	}
	contents, err := Decompress(nil, data[storedHeader:end], MaxStored+layout.MaxSize+2*binary.MaxVarintLen32)
	if err != nil {
		return nil, err
	}
	file := &storedFile{version: int(data[len(storedMagic)]), fingerprint: binary.LittleEndian.Uint64(data[storedHeader-8:])}
	if file.version > 1 {
		for _, part := range []*[]byte{&file.schema, &file.sizes} {
			size, n := binary.Uvarint(contents)
			if n <= 0 || size > uint64(len(contents)-n) {
				return nil, fault.New(ErrData, "the stored schema is cut short")
			}
			*part, contents = contents[n:n+int(size)], contents[n+int(size):]
		}
	}
	if len(contents) > MaxStored {
		return nil, fault.New(ErrData, "the data expands past the limit of %d bytes", MaxStored)
	}
	file.body = contents
	return file, nil
}

// planFor returns how a file of this version would have laid out a type.
func (f *storedFile) planFor(typ reflect.Type) (*plan, error) {
	if f.version == 1 {
		return version1KeyFor(typ, schema.Message, f.fingerprint).plan()
	}
	p, _, err := planOf(reflect.New(typ).Interface(), "")
	return p, err
}

// read returns the value of a file of version 2 by the file's own schema.
func (f *storedFile) read() (_ *layout.Layout, _ layout.Value, err error) {
	if f.layout != nil {
		return f.layout, f.value, nil
	}
	l, err := decodeLayout(f.schema)
	if err != nil {
		return nil, nil, err
	}
	var r Reader
	r.Reset(f.body)
	sizes := bytes.NewReader(f.sizes)
	f.value, err = l.Read(layout.Source{Data: f.body, Bits: &r, SkipCustom: func(*layout.Node) error {
		size, err := binary.ReadUvarint(sizes)
		if err != nil || !r.Has(size) {
			return fault.New(ErrData, "the size of what a codec wrote is missing or too large")
		}
		skipBits(&r, size)
		return nil
	}})
	if err != nil {
		return nil, nil, err
	}
	f.layout = l
	return l, f.value, nil
}
