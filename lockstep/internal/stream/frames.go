package stream

import (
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
	log.Write(&w, log.Every(), from, to)
	return w.Bytes(), to
}

// ReadFrames appends to a log what AppendFrames wrote from its horizon on.
func ReadFrames(log *Log, data []byte) (sum Sum, ok bool) {
	var r wire.Reader
	r.Reset(data)
	count := Count(&r, 6)
	if count > maxFrames || log.Complete() > protocol.LastFrame-count {
		return NoSum, false
	}
	to, sum := log.Complete()+count, NoSum
	if r.Bool() {
		sum = Sum{to - Count(&r, 0), uint32(r.Uint(32))}
	}
	return sum, log.Settle(log.Read(&r, log.Every(), to, FromLog) && r.Finish() == nil)
}
