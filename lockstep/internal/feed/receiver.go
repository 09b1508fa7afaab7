package feed

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// The reasons for which a feed cannot go on.
var (
	ErrMalformed = errors.New("the feed is malformed")
)

// A Sink takes what a feed carries. An error ends the feed.
type Sink interface {
	Snapshot(data []byte) error
	Frames(data []byte) error
}

// A Receiver is the fed end.
type Receiver struct {
	ID // Grant is 0 until the first piece

	next   uint32
	early  [span][]byte
	later  uint64
	unread []byte

	snapshot []byte
	size     int // of the snapshot under way, or 0
}

// Receipt returns what to tell the sender.
func (r *Receiver) Receipt() Receipt { return Receipt{r.ID, r.next, r.later} }

// Progress returns the share of a snapshot that has come, or 0 if none is under way.
func (r *Receiver) Progress() float64 { return float64(len(r.snapshot)) / float64(max(1, r.size)) }

// Owns reports whether the piece belongs to this feed.
func (r *Receiver) Owns(p Piece) bool {
	return p.Request == r.Request && p.Grant != 0 && (r.Grant == 0 || p.Grant == r.Grant)
}

// Take keeps a piece that it owns, and hands each record that is now whole to the sink.
func (r *Receiver) Take(p Piece, sink Sink) error {
	r.Grant = p.Grant
	if p.Number < r.next || p.Number-r.next >= span {
		return nil
	}
	r.early[p.Number%span] = p.Data
	r.later |= 1 << (p.Number - r.next)
	for ; r.later&1 == 1; r.next, r.later = r.next+1, r.later>>1 {
		r.unread = append(r.unread, r.early[r.next%span]...)
		r.early[r.next%span] = nil
	}
	for len(r.unread) > 1 {
		size, n := binary.Uvarint(r.unread[1:])
		if n < 0 || size > maxRecord {
			return ErrMalformed
		}
		end := 1 + n + int(size)
		if n == 0 || end > len(r.unread) {
			break
		}
		kind, payload := r.unread[0], r.unread[1+n:end]
		r.unread = r.unread[end:]
		if err := r.takeRecord(kind, payload, sink); err != nil {
			return err
		}
	}
	return nil
}

func (r *Receiver) takeRecord(kind byte, payload []byte, sink Sink) (err error) {
	switch receiving := r.size > 0; {
	case kind == recordFrames && !receiving:
		return sink.Frames(payload)
	case kind == recordBegin && !receiving:
		size, n := binary.Uvarint(payload)
		if n != len(payload) || size == 0 {
			return ErrMalformed
		}
		if size > protocol.MaxSnapshot {
			return fmt.Errorf("%w: the match's state takes %d bytes, and a snapshot may take %d", protocol.ErrTooLarge, size, protocol.MaxSnapshot)
		}
		r.size = int(size)
		return nil
	case kind == recordPart && receiving:
		r.snapshot = append(r.snapshot, payload...)
	case kind == recordDeflated && receiving:
		r.snapshot, err = inflate(r.snapshot, payload)
	default:
		return ErrMalformed
	}
	if err != nil || len(r.snapshot) > r.size {
		return ErrMalformed
	}
	if len(r.snapshot) < r.size {
		return nil
	}
	whole := r.snapshot
	r.snapshot = nil
	r.size = 0
	return sink.Snapshot(whole)
}
