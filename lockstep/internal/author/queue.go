package author

import (
	"bytes"

	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

const (
	// Beyond this backlog, a wide field that changes on every tick is taken to be analog.
	shortBacklog = 4
	// Beyond this one, the newest input replaces the one before it.
	maxBacklog = 256
)

// A queue holds one player's changes of input until each has a frame, so that no press or release is
// lost when ticks outnumber frames. Movement of analog fields does not queue up.
type queue struct {
	fields []stream.Field
	inputs [][]byte // the last one written, then those waiting; memory beyond the length is reused
	streak int      // ticks in a row that changed the input

	unwritten bool // the stream does not hold inputs[0]
	stale     bool // inputs[0] is from before a break, and gives way to the next
	away      bool
	absent    bool // the stream says so
}

func (q *queue) waiting() int {
	if q.unwritten && (!q.away || !q.stale) {
		return len(q.inputs)
	}
	return max(0, len(q.inputs)-1)
}

func (q *queue) hold() { q.away, q.streak = false, 0 }

func (q *queue) push(input []byte) {
	n, stale := len(q.inputs), q.stale
	if n > 0 && bytes.Equal(q.inputs[n-1], input) {
		q.hold()
		return
	}
	q.away, q.stale, q.streak = false, false, q.streak+1
	switch {
	case stale, n > maxBacklog, n > 1 && q.onlyMoved(q.inputs[n-2], q.inputs[n-1], input):
		n--
	case n == cap(q.inputs):
		q.inputs = append(q.inputs, nil)
	}
	q.inputs = q.inputs[:n+1]
	q.inputs[n] = append(q.inputs[n][:0], input...)
	q.unwritten = q.unwritten || len(q.inputs) == 1
}

// onlyMoved reports whether b can be skipped between a and c: one of its two changes is all analog.
func (q *queue) onlyMoved(a, b, c []byte) bool {
	restless := q.streak > 2 && len(q.inputs) > shortBacklog
	if len(q.fields) == 0 {
		return restless
	}
	var ra, rb, rc wire.Reader
	ra.Reset(a)
	rb.Reset(b)
	rc.Reset(c)
	var into, outOf bool
	for _, f := range q.fields {
		va, vb, vc := ra.Uint(f.Bits), rb.Uint(f.Bits), rc.Uint(f.Bits)
		if !f.Analog && (!restless || f.Bits <= 5) {
			into, outOf = into || va != vb, outOf || vb != vc
		}
	}
	return !into || !outOf
}

func (q *queue) peek() []byte {
	if q.unwritten {
		return q.inputs[0]
	}
	return q.inputs[1]
}

func (q *queue) pop() []byte {
	if !q.unwritten {
		written := q.inputs[0]
		n := copy(q.inputs, q.inputs[1:])
		q.inputs[n] = written
		q.inputs = q.inputs[:n]
	}
	q.unwritten, q.stale, q.absent = false, false, false
	return q.inputs[0]
}

// leaves reports, once, that the player has gone away and nothing of theirs waits.
func (q *queue) leaves() bool {
	if !q.away || q.absent || q.waiting() > 0 {
		return false
	}
	q.restart()
	q.absent = true
	return true
}

// restart keeps only the newest input, and has it written again.
func (q *queue) restart() {
	q.absent = false
	if n := len(q.inputs); n > 0 {
		q.inputs[0], q.inputs[n-1] = q.inputs[n-1], q.inputs[0]
		q.inputs, q.unwritten, q.stale = q.inputs[:1], true, true
	}
}
