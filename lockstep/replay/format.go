package replay

// A file is a signature, a version byte and records:
//
//	head     signed varint: 8 * (step - the last step of this kind) + kind
//	length   unsigned varint
//	check    2 bytes
//	data     length bytes
//	check    2 bytes
//
// A step is a record's frame less the previous record's. A check is the low half of a
// CRC that runs over the whole file but the checks, so each also covers all before it.
// The first tells a damaged length from a file that was cut off.

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/instep-netcode/instep/lockstep/internal/sim"
)

const (
	// A transfer in text mode changes the line end, and so the signature.
	signature = "Instep\r\n"
	version   = 2
	checkSize = 2
	kindBits  = 3
	// Version 1 had four kinds of record.
	kindBitsV1 = 2
)

var errCut = errors.New("cut off")

// cursor is what writer and reader each carry from one record to the next.
type cursor struct {
	crc      uint32
	frame    int
	steps    [1 << kindBits]int64
	kindBits int
}

func (c *cursor) sum(data []byte) (check [checkSize]byte) {
	c.crc = crc32.Update(c.crc, crc32.IEEETable, data)
	binary.LittleEndian.PutUint16(check[:], uint16(c.crc))
	return check
}

func (c *cursor) appendHeader(out []byte, version byte) []byte {
	out = append(append(out, signature...), version)
	c.sum(out)
	c.kindBits = kindBits
	if version == 1 {
		c.kindBits = kindBitsV1
	}
	return out
}

func (c *cursor) appendRecord(out []byte, r sim.Record) []byte {
	start, kind, step := len(out), r.Kind, int64(r.Frame-c.frame)
	out = binary.AppendVarint(out, (step-c.steps[kind])<<kindBits|int64(kind))
	out = binary.AppendUvarint(out, uint64(len(r.Data)))
	c.frame, c.steps[kind] = r.Frame, step
	check := c.sum(out[start:])
	out = append(append(out, check[:]...), r.Data...)
	check = c.sum(r.Data)
	return append(out, check[:]...)
}

// versionOf returns the version as which a file is read.
func versionOf(file []byte) byte {
	if bytes.HasPrefix(file, []byte(signature+"\x01")) {
		return 1
	}
	return version
}

// parse returns a file's whole records, whose data points into it, and whether a
// partial one follows.
func parse(file []byte) (records []sim.Record, cut bool, err error) {
	var c cursor
	header := c.appendHeader(nil, versionOf(file))
	switch {
	case bytes.HasPrefix(header, file):
		return nil, true, nil
	case !bytes.HasPrefix(file, []byte(signature)):
		return nil, false, fmt.Errorf("%w: it starts with %q; unpack it if it is compressed, and copy it as binary", ErrNotReplay, file[:min(len(file), len(signature))])
	case !bytes.HasPrefix(file, header):
		return nil, false, fmt.Errorf("%w: the file has version %d and this program reads up to %d; use a newer one", ErrVersion, file[len(signature)], version)
	}
	for rest := file[len(header):]; len(rest) > 0; {
		record, after, err := c.readRecord(rest)
		if errors.Is(err, errCut) {
			return records, true, nil
		}
		if err != nil {
			at := len(file) - len(rest)
			return nil, false, fmt.Errorf("%w: the record at byte %d %w; cut the file there to play what comes before", ErrDamaged, at, err)
		}
		records, rest = append(records, record), after
	}
	return records, false, nil
}

func (c *cursor) readRecord(in []byte) (r sim.Record, rest []byte, err error) {
	head, headSize := binary.Varint(in)
	length, lengthSize := binary.Uvarint(in[max(headSize, 0):])
	switch {
	case headSize < 0 || lengthSize < 0:
		return r, nil, errors.New("has an overlong number")
	case headSize == 0 || lengthSize == 0:
		return r, nil, errCut
	}
	_, rest, err = c.readChecked(in, uint64(headSize+lengthSize))
	if err != nil {
		return r, nil, err
	}
	kind := head & (1<<c.kindBits - 1)
	c.steps[kind] += head >> c.kindBits
	frame := int64(c.frame) + c.steps[kind]
	if frame < 0 || frame > math.MaxInt32 {
		return r, nil, errors.New("has an impossible frame")
	}
	c.frame = int(frame)
	r.Kind, r.Frame = sim.RecordKind(kind), c.frame
	r.Data, rest, err = c.readChecked(rest, length)
	return r, rest, err
}

func (c *cursor) readChecked(in []byte, length uint64) (data, rest []byte, err error) {
	if len(in) < checkSize || length > uint64(len(in)-checkSize) {
		return nil, nil, errCut
	}
	data, rest = in[:length], in[length:]
	if check := c.sum(data); bytes.HasPrefix(rest, check[:]) {
		return data, rest[checkSize:], nil
	}
	// After a power cut, a file system may leave zeros where the last writes should be.
	if len(rest) > checkSize && len(bytes.TrimRight(rest, "\x00")) < checkSize {
		return nil, nil, errCut
	}
	return nil, nil, errors.New("fails its check")
}
