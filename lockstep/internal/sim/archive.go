package sim

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

// A graph or an Unsaved state cannot be encoded. In a snapshot, its place is taken by the round's inputs:
// the head of the checkpoint at the round's frame 0, and then the log from there, as records of frames.
// Each record follows its length, a uvarint.

// maxArchive is the most bytes of inputs that are kept.
const maxArchive = 64 << 20

// An archive keeps the inputs of the round that is being played.
type archive struct {
	log *stream.Log
	// rounds has a later one too while its start is confirmed and not yet final.
	rounds  []roundInputs
	scratch []byte
}

type roundInputs struct {
	start, next int // frames of the log; data holds those between them
	data        []byte
	err         error // why data was given up
}

// open notes the start of a round, with its head encoded.
func (a *archive) open(frame int, head []byte) {
	if n := len(a.rounds); n == 0 || a.rounds[n-1].start < frame {
		a.rounds = append(a.rounds, roundInputs{start: frame, next: frame, data: head})
	}
}

// adopt starts again from a checkpoint.
func (a *archive) adopt(c *Checkpoint) {
	a.rounds = nil
	if c.Progress.Round > 0 {
		a.rounds = []roundInputs{{start: c.Progress.Start, next: c.Frame, data: slices.Clip(c.State)}}
	}
}

// rewind forgets the rounds that start after the frame.
func (a *archive) rewind(frame int) {
	a.rounds = slices.DeleteFunc(a.rounds, func(r roundInputs) bool { return r.start > frame })
}

// needs returns the earliest frame of the log that the archive has yet to take.
func (a *archive) needs() int {
	for _, r := range a.rounds {
		if r.err == nil {
			return r.next
		}
	}
	return protocol.Never
}

// extend takes the log up to a frame, which must be final.
func (a *archive) extend(to int) {
	for len(a.rounds) > 1 && a.rounds[1].start <= to {
		a.rounds = slices.Delete(a.rounds, 0, 1)
	}
	if len(a.rounds) == 0 || a.rounds[0].err != nil || a.rounds[0].next >= to {
		return
	}
	r := &a.rounds[0]
	r.data, r.err = a.appendRecords(r.data, r.next, to)
	r.next = to
}

// appendTo appends the inputs of the round that is on at a frame, which must not precede what extend took.
func (a *archive) appendTo(dst []byte, frame int) ([]byte, error) {
	for _, r := range slices.Backward(a.rounds) {
		if r.start > frame {
			continue
		}
		if r.err != nil {
			return nil, r.err
		}
		return a.appendRecords(append(dst, r.data...), r.next, frame)
	}
	return nil, errInputsLost
}

var errInputsLost = fmt.Errorf("%w: this peer no longer has the round's inputs, which a newcomer must run", protocol.ErrTooLarge)

func (a *archive) appendRecords(dst []byte, from, to int) ([]byte, error) {
	if from < a.log.First() {
		return nil, errInputsLost
	}
	for from < to {
		a.scratch, from = stream.AppendFrames(a.scratch[:0], a.log, from, to, stream.NoSum)
		dst = append(binary.AppendUvarint(dst, uint64(len(a.scratch))), a.scratch...)
	}
	if len(dst) > maxArchive {
		return nil, fmt.Errorf("%w: the round's inputs, which a newcomer must run, have passed %d MB; nobody can enter before the next round",
			protocol.ErrTooLarge, maxArchive>>20)
	}
	return dst, nil
}
