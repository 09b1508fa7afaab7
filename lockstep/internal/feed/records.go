// Package feed carries a snapshot, and then the confirmed log, to a peer that has no seat. It is
// reliable and paced, over datagrams.
package feed

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"io"
	"sync"
)

// A feed is a run of records: kind (1 byte), length (uvarint), payload.
const (
	recordBegin    = iota // a snapshot follows; its size (uvarint)
	recordPart            // up to partSize bytes of it
	recordDeflated        // the same, compressed
	recordFrames          // as stream.AppendFrames writes
)

const (
	partSize  = 32 << 10
	maxRecord = 2 * partSize
)

func appendRecord(dst []byte, kind byte, payload []byte) []byte {
	return append(binary.AppendUvarint(append(dst, kind), uint64(len(payload))), payload...)
}

// A Snapshot is an encoded state that any number of feeds may send.
type Snapshot struct {
	Frame int
	Data  []byte
	parts [][]byte // records, made as they are needed so that no call compresses much
}

var compressors = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // fails only for a bad level
	return w
}}

func (s *Snapshot) partCount() int { return (len(s.Data) + partSize - 1) / partSize }

// part returns the i-th record, given that all before it have been asked for.
func (s *Snapshot) part(i int) []byte {
	const worthCompressing = 1 << 10
	if i < len(s.parts) {
		return s.parts[i]
	}
	kind, payload := byte(recordPart), s.Data[i*partSize:min(len(s.Data), (i+1)*partSize)]
	if len(payload) >= worthCompressing {
		var packed bytes.Buffer
		w := compressors.Get().(*flate.Writer)
		defer compressors.Put(w)
		w.Reset(&packed)
		if _, err := w.Write(payload); err == nil && w.Close() == nil && packed.Len() < len(payload) {
			kind = recordDeflated
			payload = packed.Bytes()
		}
	}
	s.parts = append(s.parts, appendRecord(nil, kind, payload))
	return s.parts[i]
}

func inflate(dst, packed []byte) ([]byte, error) {
	out := bytes.NewBuffer(dst)
	_, err := out.ReadFrom(io.LimitReader(flate.NewReader(bytes.NewReader(packed)), partSize))
	return out.Bytes(), err
}
