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
// A log with more seats than a mesh can have is mostly empty, so its actions are coded by their places in a
// grid, which has a row for each seat and a cell for each frame:
//
//	count         of actions, Golomb 3; if it is zero, nothing follows
//	inputs only   1 bit
//	each action
//	  gap         cells since the last action, less one if there are inputs only, in Golomb of the order
//	              that the count suggests
//	  input       1 bit, left out if there are inputs only; if it is clear, the kind - 1 (2 bits)
//	  data        an input as its Layout says; otherwise length (Golomb 1) and bytes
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
		log.writeGrid(&w, from, to)
	} else {
		log.Write(&w, log.Every(), from, to)
	}
	return w.Bytes(), to
}

func (l *Log) isWide() bool { return len(l.Streams) > protocol.MaxMembers }

// gapOrder suits gaps that are spread as those between random cells are.
func gapOrder(cells, count int) int { return max(0, bits.Len(uint(2*cells/count/3))-1) }

func (l *Log) writeGrid(w *wire.Writer, from, to int) {
	count, isInputsOnly := 0, true
	for seat := range l.Streams {
		s := &l.Streams[seat]
		for i := s.Search(from); i < s.Len() && s.At(i).Frame < to; i++ {
			count++
			isInputsOnly = isInputsOnly && s.At(i).Kind == Input
		}
	}
	w.Golomb(uint64(count), 3)
	if count == 0 {
		return
	}
	w.Bool(isInputsOnly)
	next, order := 0, gapOrder(len(l.Streams)*(to-from), count)
	for seat := range l.Streams {
		s := &l.Streams[seat]
		for i := s.Search(from); i < s.Len() && s.At(i).Frame < to; i++ {
			a := s.At(i)
			cell := seat*(to-from) + a.Frame - from
			w.Golomb(uint64(cell-next), order)
			next = cell
			if isInputsOnly {
				next++
			} else {
				w.Bool(a.Kind == Input)
			}
			l.writeAction(w, s, i)
		}
	}
}

// readGrid is as Read is: it skips the actions already held, and Settle must follow.
func (l *Log) readGrid(r *wire.Reader, from, to int) bool {
	// Reading no actions opens every stream.
	if !l.read(r, l.Every(), to, FromLog, func(int) bool { return false }) {
		return false
	}
	count := Count(r, 3)
	if count == 0 {
		return true
	}
	isInputsOnly, cells := r.Bool(), len(l.Streams)*(to-from)
	next, order := 0, gapOrder(cells, count)
	last, inCell := -1, 0
	for range count {
		cell := next + Count(r, order)
		if cell != last {
			last, inCell = cell, 0
		}
		if cell >= cells || inCell == maxActionsAFrame {
			return false
		}
		kind := Input
		next = cell
		if isInputsOnly {
			next++
		} else if !r.Bool() {
			kind = Kind(r.Uint(2)) + 1
		}
		// An input comes first on its frame.
		if kind == Input && inCell > 0 || !l.readCell(r, &l.Streams[cell/(to-from)], from+cell%(to-from), kind) {
			return false
		}
		inCell++
	}
	return true
}

func (l *Log) readCell(r *wire.Reader, s *Stream, frame int, kind Kind) (ok bool) {
	if kind == Input {
		l.scratch, ok = l.layout.read(r, s.InputBefore(s.Len()), l.scratch[:0])
	} else {
		l.scratch, ok = readData(r, l.scratch[:0])
	}
	switch {
	case !ok || r.Err() != nil:
		return false
	case frame < s.Horizon:
		return true
	case kind == Input && !l.layout.valid(l.scratch):
		return false
	}
	l.push(s, frame, kind, l.scratch)
	return true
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
		ok = log.readGrid(&r, from, to)
	} else {
		ok = log.Read(&r, log.Every(), to, FromLog)
	}
	return sum, log.Settle(ok && r.Finish() == nil)
}
