package lockstep

import (
	"fmt"

	"github.com/instep-netcode/instep/lockstep/internal/feed"
	"github.com/instep-netcode/instep/wire"
)

// A Recorder is given a match's confirmed history, from the first round's frame 0 or from when this
// peer arrived. Package replay has one that writes files. An error stops the recording, and is returned
// once by Update; the match goes on.
type Recorder interface{ Record(Record) error }

// RecordKind says what a record holds.
type RecordKind uint8

// The kinds of record.
const (
	// RecordOpening comes first, and identifies the game.
	RecordOpening RecordKind = iota
	// RecordRestart is a state that playback must load. It comes second, and after each [Reset]. It
	// supersedes whatever was recorded from its frame on.
	RecordRestart
	// RecordKeyframe is a state that playback may skip, for seeking.
	RecordKeyframe
	// RecordFrames is the log from the frame of the record before up to its own.
	RecordFrames
)

// A Record is one step of a recording, for a [Playback].
type Record struct {
	Kind  RecordKind
	Frame int    // of the log, which begins in the lobby and runs on across rounds
	Data  []byte // valid only during the call that it is passed to
}

const (
	secondsARecord   = 5
	secondsAKeyframe = 30
	keyframeBytes    = 16 << 10 // a second, at most: large states get keyframes less often
)

type recorder struct {
	open, stopped bool
	next          int // the first frame not yet recorded
	keyframeAt    int
	buffer        []byte
	err           error // until Update has returned it
}

func (s *simulation[S, I]) isRecording() bool { return s.recorder.open && !s.recorder.stopped }

func (s *simulation[S, I]) record(kind RecordKind, frame int, data []byte, err error) {
	if s.recorder.stopped {
		return
	}
	if err == nil {
		err = s.cfg.Recorder.Record(Record{kind, frame, data})
	}
	if err != nil {
		s.recorder.stopped, s.recorder.err = true, fmt.Errorf("the recording has stopped: %w", err)
	}
}

// recordAt is given confirmed worlds whose checksum is the shared one.
func (s *simulation[S, I]) recordAt(w *world[S, I], frame int) {
	r := &s.recorder
	switch {
	case s.cfg.Recorder == nil || r.stopped:
	case !r.open:
		data, err := s.encodeSnapshot(w, frame)
		s.recordState(RecordRestart, frame, data, err)
	case frame >= r.keyframeAt:
		s.recordFrames(frame)
		data, err := s.encodeSnapshot(w, frame)
		s.recordState(RecordKeyframe, frame, data, err)
	case frame-r.next >= secondsARecord*s.cfg.FrameRate || !w.Running && frame == w.Start+w.Length:
		s.recordFrames(frame)
	}
}

func (s *simulation[S, I]) recordState(kind RecordKind, frame int, data []byte, err error) {
	r := &s.recorder
	if !r.open {
		r.open = true
		opening, err := wire.Marshal(&s.identity)
		s.record(RecordOpening, frame, opening, err)
	}
	s.record(kind, frame, data, err)
	r.next, r.keyframeAt = frame, frame+s.cfg.FrameRate*max(secondsAKeyframe, len(data)/keyframeBytes)
}

// recordFrames records the log up to a frame that the timeline has confirmed.
func (s *simulation[S, I]) recordFrames(to int) {
	for r := &s.recorder; s.isRecording() && r.next < to && r.next >= s.log.First(); {
		r.buffer, r.next = feed.AppendFrames(r.buffer[:0], s.log, r.next, to, s.sums.shared)
		s.record(RecordFrames, r.next, r.buffer, nil)
	}
}

// flushRecording records all that is confirmed, before the log is given up.
func (s *simulation[S, I]) flushRecording() {
	if s.loaded {
		s.recordFrames(s.timeline.Settled())
	}
}
