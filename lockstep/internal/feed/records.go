// Package feed carries a snapshot, and then the confirmed log, to a peer that has no seat. It is
// reliable and paced, over datagrams.
package feed

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"io"
	"sync"

	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// A feed is a run of records: kind (1 byte), length (uvarint), payload.
const (
	recordBegin    = iota // a snapshot follows; its size (uvarint)
	recordPart            // up to partSize bytes of it
	recordDeflated        // the same, compressed
	recordFrames          // as AppendFrames writes
)

const (
	// MaxSnapshot is the size of the largest snapshot.
	MaxSnapshot = 128 << 20

	partSize     = 32 << 10
	maxRecord    = 2 * partSize
	framesWeight = 32 << 10 // more than all seats can write on one frame
	maxFrames    = 4096     // in one record
	lastFrame    = 1<<30 - 1
)

// A Sum is the low half of the checksum of the state at a frame. A negative frame means none.
type Sum struct {
	Frame int
	Value uint32
}

// NoSum is the Sum of a record that carries none.
var NoSum = Sum{Frame: -1}

// AppendFrames codes the log from a frame toward `to`, and returns how far it got.
//
//	frames        Golomb 6
//	checksum      1 bit; if set, frames before the end (Golomb 0) and the value (32 bits)
//	actions       of every seat
func AppendFrames(dst []byte, log *stream.Log, from, to int, sum Sum) ([]byte, int) {
	to = log.Fit(log.Every(), from, min(to, from+maxFrames), framesWeight)
	var w wire.Writer
	w.Reset(dst)
	w.Golomb(uint64(to-from), 6)
	hasSum := sum.Frame >= 0 && sum.Frame <= to
	if w.Bool(hasSum); hasSum {
		w.Golomb(uint64(to-sum.Frame), 0)
		w.Uint(uint64(sum.Value), 32)
	}
	log.Write(&w, log.Every(), from, to)
	return w.Bytes(), to
}

// ReadFrames appends to a log what AppendFrames wrote from its horizon on.
func ReadFrames(log *stream.Log, data []byte) (sum Sum, ok bool) {
	var r wire.Reader
	r.Reset(data)
	count := stream.Count(&r, 6)
	if count > maxFrames || log.Complete() > lastFrame-count {
		return NoSum, false
	}
	to, sum := log.Complete()+count, NoSum
	if r.Bool() {
		sum = Sum{to - stream.Count(&r, 0), uint32(r.Uint(32))}
	}
	return sum, log.Settle(log.Read(&r, log.Every(), to, stream.FromLog) && r.Finish() == nil)
}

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
			kind, payload = recordDeflated, packed.Bytes()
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
