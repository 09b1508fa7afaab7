package sim

import (
	"fmt"

	"github.com/instep-netcode/instep/lockstep/internal/desync"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// A Recorder is given a match's confirmed history, from the first round's frame 0 or from when this
// peer arrived. An error stops the recording.
type Recorder interface{ Record(Record) error }

// RecordKind says what a record holds.
type RecordKind uint8

// The kinds of record.
const (
	// RecordOpening comes first, and identifies the game.
	RecordOpening RecordKind = iota
	// RecordRestart is a snapshot that playback must load. It comes second, and after each reset. It
	// supersedes whatever was recorded from its frame on.
	RecordRestart
	// RecordKeyframe is a snapshot that playback may skip, for seeking.
	RecordKeyframe
	// RecordFrames is the log from the frame of the record before up to its own.
	RecordFrames
)

// A Record is one step of a recording, for a [Playback].
type Record struct {
	Kind  RecordKind
	Frame int    // of the log
	Data  []byte // valid only during the call that it is passed to
}

const (
	// secondsARecord is the most that a crash loses.
	secondsARecord = 5
	// secondsAKeyframe is the most that a seek runs.
	secondsAKeyframe = 30
	// keyframeBytes a second is the most that keyframes take, so a large state gets them less often.
	keyframeBytes = 16 << 10
)

// A recording turns a log and its snapshots into records.
type recording struct {
	out       Recorder // nil if there is none, or it has failed
	identity  protocol.Identity
	log       *stream.Log
	checksums *desync.Checksums

	open       bool
	next       int // the first frame not yet recorded
	keyframeAt int
	buffer     []byte
	err        error // until it is taken
}

func (r *recording) write(kind RecordKind, frame int, data []byte, err error) {
	if r.out == nil {
		return
	}
	if err == nil {
		err = r.out.Record(Record{kind, frame, data})
	}
	if err != nil {
		r.out = nil
		r.err = fmt.Errorf("the recording has stopped: %w", err)
	}
}

// reach is told of each frame whose checksum peers compare, with a way to take a snapshot there.
func (r *recording) reach(frame int, endsRound bool, snapshot func() ([]byte, error)) {
	switch {
	case r.out == nil:
	case !r.open:
		r.state(RecordRestart, frame, snapshot)
	case frame >= r.keyframeAt:
		r.frames(frame)
		r.state(RecordKeyframe, frame, snapshot)
	case endsRound || frame-r.next >= secondsARecord*r.identity.FrameRate:
		r.frames(frame)
	}
}

// restart records that the peer has jumped to a frame. A jump within the first lobby needs no record.
func (r *recording) restart(frame, round int, snapshot func() ([]byte, error)) {
	if r.out != nil && (r.open || round > 0) {
		r.state(RecordRestart, frame, snapshot)
	}
}

func (r *recording) state(kind RecordKind, frame int, snapshot func() ([]byte, error)) {
	if !r.open {
		r.open = true
		opening, err := wire.Marshal(&r.identity)
		r.write(RecordOpening, frame, opening, err)
	}
	data, err := snapshot()
	r.write(kind, frame, data, err)
	r.next = frame
	r.keyframeAt = frame + r.identity.FrameRate*max(secondsAKeyframe, len(data)/keyframeBytes)
}

// frames records the log up to a frame that has run for the last time.
func (r *recording) frames(to int) {
	for r.open && r.out != nil && r.next < to && r.next >= r.log.First() {
		r.buffer, r.next = stream.AppendFrames(r.buffer[:0], r.log, r.next, to, r.checksums.Latest())
		r.write(RecordFrames, r.next, r.buffer, nil)
	}
}

func (r *recording) takeError() error {
	err := r.err
	r.err = nil
	return err
}
