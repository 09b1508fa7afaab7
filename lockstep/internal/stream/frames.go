package stream

import (
	"math/bits"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
)

const (
	framesWeight = 32 << 10 // more than all members can write on one frame
	maxFrames    = 4096     // in one record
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
//
// A log with more seats than a mesh can have first lists those that have actions, and leaves out each
// seat's first "more" bit:
//
//	count         Golomb 2
//	each seat     how many lie between it and the one before, in Golomb of the order that the count suggests
func AppendFrames(dst []byte, log *Log, from, to int, sum Sum) ([]byte, int) {
	to = log.Fit(log.Every(), from, min(to, from+maxFrames), framesWeight)
	var w wire.Writer
	w.Reset(dst)
	w.Golomb(uint64(to-from), 6)
	hasSum := sum.Frame >= 0 && sum.Frame <= to
	w.Bool(hasSum)
	if hasSum {
		w.Golomb(uint64(to-sum.Frame), 0)
		w.Uint(uint64(sum.Value), 32)
	}
	if log.isWide() {
		log.writeListed(&w, from, to)
	} else {
		log.Write(&w, log.Every(), from, to)
	}
	return w.Bytes(), to
}

func (l *Log) isWide() bool { return len(l.Streams) > protocol.MaxMembers }

func (l *Log) gapOrder(count int) int { return max(0, bits.Len(uint(len(l.Streams)/count))-2) }

func (l *Log) writeListed(w *wire.Writer, from, to int) {
	var listed protocol.Seats
	for seat := range l.Streams {
		if s := &l.Streams[seat]; s.Search(from) < s.Search(to) {
			listed.Add(protocol.Seat(seat))
		}
	}
	w.Golomb(uint64(listed.Len()), 2)
	next := 0
	for seat := range listed.All {
		w.Golomb(uint64(seat-next), l.gapOrder(listed.Len()))
		next = seat + 1
	}
	for seat := range listed.All {
		l.writeActions(w, &l.Streams[seat], l.Streams[seat].Search(from), to)
	}
}

func (l *Log) readListed(r *wire.Reader, to int) bool {
	var listed protocol.Seats
	count, next := Count(r, 2), 0
	for range min(count, len(l.Streams)+1) {
		seat := next + Count(r, l.gapOrder(count))
		if seat >= len(l.Streams) {
			return false
		}
		listed.Add(protocol.Seat(seat))
		next = seat + 1
	}
	return l.read(r, l.Every(), to, FromLog, listed.Has)
}

// CountFrames returns how many frames AppendFrames wrote.
func CountFrames(data []byte) int {
	var r wire.Reader
	r.Reset(data)
	return Count(&r, 6)
}

// ReadFrames appends to a log what AppendFrames wrote from its horizon on.
func ReadFrames(log *Log, data []byte) (sum Sum, ok bool) {
	return ReadFramesFrom(log, log.Complete(), data)
}

// ReadFramesFrom is for frames of which the log may hold some already.
func ReadFramesFrom(log *Log, from int, data []byte) (sum Sum, ok bool) {
	var r wire.Reader
	r.Reset(data)
	count := Count(&r, 6)
	if count > maxFrames || from < 0 || from > min(log.Complete(), protocol.LastFrame-count) {
		return NoSum, false
	}
	to, sum := from+count, NoSum
	if r.Bool() {
		sum = Sum{to - Count(&r, 0), uint32(r.Uint(32))}
	}
	if log.isWide() {
		ok = log.readListed(&r, to)
	} else {
		ok = log.Read(&r, log.Every(), to, FromLog)
	}
	return sum, log.Settle(ok && r.Finish() == nil)
}
