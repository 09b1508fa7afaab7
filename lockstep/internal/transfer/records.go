package transfer

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// Each lane is a run of records: kind (1 byte), length (uvarint), payload.
const (
	// The log's lane begins with one of these.
	recordStart  = iota // a start
	recordResume        // the frame from which the log goes on (uvarint)
	// The rest of it is these.
	recordFrames  // how far the final mark lies before their end (uvarint), then as stream.AppendFrames writes
	recordSeating // a Seating
	recordOverlap // for a guest, which may have some of the frames: the first (uvarint), then as recordFrames
	recordTable   // a seating.Table, at the end of the frames before it
	// The snapshot's lane has one of these for each part.
	recordPart
	recordDeflated
)

const (
	// partSize is the unit in which a snapshot is compressed, and resumed.
	partSize = 16 << 10
	// maxRecord is above the largest start, which has an input for every seat.
	maxRecord = 2 * protocol.MaxSeats * protocol.MaxAction
)

// ErrMalformed says that a feeder has broken the protocol.
var ErrMalformed = errors.New("the feed is malformed")

// A start announces a snapshot. The log follows from its frame at once, without waiting for it.
type start struct {
	Base      protocol.Base
	Size      uint32
	Hash      uint64
	FirstPart uint16 // the reader has the parts before it
}

// A Seating is what a reader that has no roster needs of it, to show the match and to save it.
type Seating struct {
	Owners []protocol.KeptSeats `wire:"maxlen=128"`
	Banned protocol.Bans        `wire:"maxlen=32"`
	Policy protocol.JoinPolicy  `wire:"range=0..2"`
	Host   protocol.PeerID
	// Members is set in place of the first three in a match with guests, whose log has those.
	Members []protocol.PeerID `wire:"maxlen=16"`
	Awaited protocol.Seats
}

func appendRecord(dst []byte, kind byte, payload []byte) []byte {
	return append(binary.AppendUvarint(append(dst, kind), uint64(len(payload))), payload...)
}

// readRecords calls take for each whole record at the front of a lane, until it returns an error.
func readRecords(l *inLane, take func(kind byte, payload []byte) error) error {
	for len(l.unread) > 1 {
		size, n := binary.Uvarint(l.unread[1:])
		if n < 0 || size > maxRecord {
			return ErrMalformed
		}
		end := 1 + n + int(size)
		if n == 0 || end > len(l.unread) {
			break
		}
		kind, payload := l.unread[0], l.unread[1+n:end]
		l.unread = l.unread[end:]
		if err := take(kind, payload); err != nil {
			return err
		}
	}
	return nil
}

var compressors = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // It fails only for a bad level.
	return w
}}

// appendPart appends the record of one part of a snapshot, compressed if that makes it smaller.
func appendPart(dst, part []byte) []byte {
	const worthCompressing = 1 << 10
	if len(part) < worthCompressing {
		return appendRecord(dst, recordPart, part)
	}
	var packed bytes.Buffer
	w := compressors.Get().(*flate.Writer)
	defer compressors.Put(w)
	w.Reset(&packed)
	_, err := w.Write(part)
	if err != nil || w.Close() != nil || packed.Len() >= len(part) {
		return appendRecord(dst, recordPart, part)
	}
	return appendRecord(dst, recordDeflated, packed.Bytes())
}

// readPart appends the part that a record holds.
func readPart(dst []byte, kind byte, payload []byte) ([]byte, error) {
	switch kind {
	case recordPart:
		return append(dst, payload...), nil
	case recordDeflated:
		out := bytes.NewBuffer(dst)
		_, err := out.ReadFrom(io.LimitReader(flate.NewReader(bytes.NewReader(payload)), partSize))
		return out.Bytes(), err
	}
	return dst, ErrMalformed
}
