package schedule

import (
	"bytes"
	"math"
	"time"
)

const (
	// A field that changes about 17 times a second is in motion: it is a stick, since no finger works a button
	// so fast for long. That is when its changes, each fading over motionFade, add up to motionFrom.
	motionFade = 200 * time.Millisecond
	motionFrom = 4
	// A field that may be a mask of buttons is thinned only beyond this backlog.
	shortBacklog = 3
	// Beyond this one, the newest input replaces the one before it.
	maxBacklog = 256
)

// A Leaf is the value of one field of an input.
type Leaf struct {
	Code   uint64
	Wide   bool // it has more values than a few buttons have
	Analog bool // and is not a mask of them
}

// A Splitter appends the leaves of an encoded input.
type Splitter func(dst []Leaf, input []byte) []Leaf

type input struct {
	data   []byte
	leaves []Leaf
}

// A queue holds one player's changes of input until each has a frame, so that no press or release is
// lost when ticks outnumber frames. The movement of a stick or a pointer does not queue up.
type queue struct {
	split  Splitter // nil if the input has no wide field
	inputs []input  // the last one written, then those waiting; memory beyond the length is reused
	motion []float64
	at     time.Duration // of the last change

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

func (q *queue) push(data []byte, now time.Duration) {
	n := len(q.inputs)
	q.away = false
	if n > 0 && bytes.Equal(q.inputs[n-1].data, data) {
		return
	}
	if n == cap(q.inputs) {
		q.inputs = append(q.inputs, input{})
	}
	q.inputs = q.inputs[:n+1]
	newest := &q.inputs[n]
	newest.data = append(newest.data[:0], data...)
	if q.split != nil {
		newest.leaves = q.split(newest.leaves[:0], data)
	}
	if n > 0 {
		q.noteMotion(q.inputs[n-1].leaves, newest.leaves, now)
	}
	if q.stale || n > maxBacklog || n > 1 && q.split != nil && (q.onlyMoves(n-2) || q.onlyMoves(n-1)) {
		q.inputs[n-1], q.inputs[n] = q.inputs[n], q.inputs[n-1]
		q.inputs = q.inputs[:n]
	}
	q.stale = false
	q.unwritten = q.unwritten || len(q.inputs) == 1
}

func (q *queue) noteMotion(before, after []Leaf, now time.Duration) {
	if len(after) == 0 {
		return
	}
	fade := math.Exp(-float64(now-q.at) / float64(motionFade))
	q.at = now
	q.motion = append(q.motion, make([]float64, max(0, len(after)-len(q.motion)))...)
	for i := range q.motion {
		q.motion[i] *= fade
		if i < min(len(before), len(after)) && before[i] != after[i] {
			q.motion[i]++
		}
	}
}

// onlyMoves reports whether the i-th input differs from the next only in fields that are in motion.
func (q *queue) onlyMoves(i int) bool {
	before, after := q.inputs[i].leaves, q.inputs[i+1].leaves
	if len(before) != len(after) {
		return false
	}
	for field, leaf := range after {
		moves := q.motion[field] > motionFrom && (leaf.Analog || leaf.Wide && len(q.inputs) > shortBacklog+1)
		if leaf != before[field] && !moves {
			return false
		}
	}
	return true
}

func (q *queue) peek() []byte {
	if q.unwritten {
		return q.inputs[0].data
	}
	return q.inputs[1].data
}

func (q *queue) pop() []byte {
	if !q.unwritten {
		written := q.inputs[0]
		n := copy(q.inputs, q.inputs[1:])
		q.inputs[n] = written
		q.inputs = q.inputs[:n]
	}
	q.unwritten = false
	q.stale = false
	q.absent = false
	return q.inputs[0].data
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
		q.inputs = q.inputs[:1]
		q.unwritten = true
		q.stale = true
	}
}
