package feed

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

const (
	// MaxInFlight is how many pieces may be unacknowledged. With more, WebRTC's congestion control
	// holds inputs back behind them.
	MaxInFlight = 15

	pieceSize     = 1024
	span          = 64 // pieces past the first unacknowledged one
	framesEvery   = 100 * time.Millisecond
	keepAlive     = 250 * time.Millisecond
	partsAPump    = 16
	firstResend   = 250 * time.Millisecond
	longestResend = time.Second
)

// An ID names one feed. The receiver chooses Request and the sender Grant, so that a stale duplicate
// of a request cannot splice a second feed into the first.
type ID struct {
	Request, Grant uint32 `wire:"varint"`
}

// A Piece is a numbered part of a feed's bytes.
type Piece struct {
	ID
	Number uint32 `wire:"varint"`
	Data   []byte `wire:"maxlen=1024"`
}

// A Receipt says which pieces have come.
type Receipt struct {
	ID
	Next  uint32 `wire:"varint"` // the first that has not
	Later uint64 `wire:"varint"` // bit i: piece Next+i has
}

type flight struct {
	data         []byte
	sentAt       time.Duration
	resent, done bool
}

// A Sender is the feeding end.
type Sender struct {
	ID
	// Next is the first frame not yet sent, or protocol.Never if only a snapshot is wanted.
	Next int

	snapshot *Snapshot // until all of it is queued
	part     int
	sentSum  int
	queuedAt time.Duration

	unsent  []byte
	first   uint32 // the number of flights[0]
	flights []flight
	rtt     time.Duration
}

// NewSender returns a feed of the snapshot, if there is one, and of the log from a frame on.
func NewSender(id ID, snapshot *Snapshot, from int, now time.Duration) *Sender {
	s := &Sender{ID: id, Next: from, snapshot: snapshot, sentSum: -1, queuedAt: now - keepAlive}
	if snapshot != nil {
		s.unsent = appendRecord(nil, recordBegin, binary.AppendUvarint(nil, uint64(len(snapshot.Data))))
	}
	return s
}

// Snapshot returns the snapshot that is still being sent, or nil.
func (s *Sender) Snapshot() *Snapshot { return s.snapshot }

// Flushed reports whether everything before the frame has arrived.
func (s *Sender) Flushed(frame int) bool {
	return s.snapshot == nil && s.Next >= frame && len(s.unsent)+len(s.flights) == 0
}

// Acknowledge takes a receipt, and reports whether it makes sense.
func (s *Sender) Acknowledge(r Receipt, now time.Duration) bool {
	if r.Next > s.first+uint32(len(s.flights)) {
		return false
	}
	for i := range s.flights {
		f, number := &s.flights[i], s.first+uint32(i)
		if f.done || number >= r.Next && r.Later>>(number-r.Next)&1 == 0 {
			continue
		}
		f.done = true
		if f.resent {
			continue
		}
		if s.rtt == 0 {
			s.rtt = now - f.sentAt
		}
		s.rtt += (now - f.sentAt - s.rtt) / 4
	}
	n := 0
	for n < len(s.flights) && s.flights[n].done {
		n++
	}
	s.flights = slices.Delete(s.flights, 0, n)
	s.first = s.first + uint32(n)
	return true
}

// A Source is the confirmed log, with its newest checksum.
type Source struct {
	Log       *stream.Log
	Confirmed int
	Sum       stream.Sum
}

// Pump sends what is new or overdue, keeping at most inFlight pieces unacknowledged.
func (s *Sender) Pump(now time.Duration, source Source, inFlight int, send func(Piece)) {
	s.queue(now, source)
	resendAfter := firstResend
	if s.rtt > 0 {
		resendAfter = min(s.rtt*3/2+30*time.Millisecond, longestResend)
	}
	for i := range s.flights {
		f := &s.flights[i]
		if f.done {
			continue
		}
		inFlight--
		if now-f.sentAt >= resendAfter {
			f.sentAt = now
			f.resent = true
			send(Piece{s.ID, s.first + uint32(i), f.data})
		}
	}
	for ; inFlight > 0 && len(s.flights) < span && len(s.unsent) > 0; inFlight-- {
		n := min(len(s.unsent), pieceSize)
		send(Piece{s.ID, s.first + uint32(len(s.flights)), s.unsent[:n]})
		s.flights = append(s.flights, flight{data: s.unsent[:n], sentAt: now})
		s.unsent = s.unsent[n:]
	}
}

// queue makes records only as the pipe drains, so a slow reader costs no memory here.
func (s *Sender) queue(now time.Duration, source Source) {
	const enough = MaxInFlight * pieceSize
	for n := 0; s.snapshot != nil && len(s.unsent) < enough && n < partsAPump; n++ {
		s.unsent = append(s.unsent, s.snapshot.part(s.part)...)
		s.part++
		if s.part == s.snapshot.partCount() {
			s.snapshot = nil
		}
	}
	waited := now - s.queuedAt
	if s.snapshot != nil || s.Next == protocol.Never || len(s.unsent) >= enough || waited < framesEvery ||
		source.Confirmed <= s.Next && (waited < keepAlive || len(s.flights) > 0) {
		return
	}
	sum := source.Sum
	if sum.Frame == s.sentSum {
		sum = stream.NoSum
	}
	payload, next := stream.AppendFrames(nil, source.Log, s.Next, max(s.Next, source.Confirmed), sum)
	s.unsent = appendRecord(s.unsent, recordFrames, payload)
	s.Next = next
	if next >= source.Confirmed {
		s.queuedAt = now
		s.sentSum = source.Sum.Frame
	}
}
