package sim

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

// A Recorder is given a match's confirmed history, from the first round's frame 0 or from when this
// peer arrived. An error stops the recording.
type Recorder interface{ Record(Record) error }

// A pacedRecorder chooses the time between keyframes. Zero is the default, and less than zero is never.
type pacedRecorder interface{ KeyframeInterval() time.Duration }

// RecordKind says what a record holds. Replays store these numbers.
type RecordKind uint8

// The kinds of record. A [CheckpointReader] decodes those that hold a checkpoint.
const (
	// RecordOpening comes first, and holds an [Opening].
	RecordOpening RecordKind = iota
	// RecordRestart is a checkpoint that playback must load. It comes second, and after each reset. It
	// supersedes whatever was recorded from its frame on.
	RecordRestart
	// RecordKeyframe is a checkpoint that playback may skip. At the start and the end of each round
	// there is one with no state.
	RecordKeyframe
	// RecordFrames is the log from the frame of the record before up to its own.
	RecordFrames
	// RecordPanic comes last, if the game panicked on the frame before it. It holds the panic's text.
	RecordPanic
)

// A Record is one step of a recording.
type Record struct {
	Kind  RecordKind
	Frame int    // of the log
	Data  []byte // valid only during the call that it is passed to
}

const (
	// secondsARecord is the most that a crash loses.
	secondsARecord = 5
	// secondsAKeyframe is the most that a seek runs, by default.
	secondsAKeyframe = 30
	// keyframeBytes a second is the most that keyframes take by default, so a large state gets them less often.
	keyframeBytes = 16 << 10
)

// A recorded checkpoint starts with one of these bytes, so that settings are stored only when they change.
const (
	ownSettings = iota
	earlierSettings
)

var errTooLong = fmt.Errorf("the match has passed frame %d, the last that a replay can hold", protocol.LastFrame)

// A recording turns a log and its checkpoints into records.
type recording struct {
	out       Recorder // nil if there is none, or it has stopped
	log       *stream.Log
	frameRate int

	open       bool
	next       int        // the first frame not yet recorded
	sum        stream.Sum // the newest checksum
	keyframeAt int
	settings   []byte // of the last checkpoint
	buffer     []byte
	err        error // until it is taken
}

func (r *recording) stop(err error) {
	if err != nil && r.out != nil {
		r.out = nil
		r.err = fmt.Errorf("the recording has stopped: %w", err)
	}
}

func (r *recording) takeError() error {
	err := r.err
	r.err = nil
	return err
}

func (r *recording) write(kind RecordKind, frame int, data []byte) {
	if r.out != nil {
		r.stop(r.out.Record(Record{kind, frame, data}))
	}
}

// frames records the log up to a frame that has run for the last time.
func (r *recording) frames(to int) {
	for r.open && r.out != nil && r.next < min(to, protocol.LastFrame) && r.next >= r.log.First() {
		r.buffer, r.next = stream.AppendFrames(r.buffer[:0], r.log, r.next, min(to, protocol.LastFrame), r.sum)
		r.write(RecordFrames, r.next, r.buffer)
	}
	if to > protocol.LastFrame {
		r.stop(errTooLong)
	}
}

func (r *recording) checkpoint(kind RecordKind, head Head, state []byte) {
	source := byte(ownSettings)
	if bytes.Equal(head.Rules.Settings, r.settings) {
		source = earlierSettings
		head.Rules.Settings = nil
	} else {
		r.settings = bytes.Clone(head.Rules.Settings)
	}
	encoded, err := head.encode()
	r.stop(err)
	r.write(kind, head.Frame, bytes.Join([][]byte{{source}, encoded, state}, nil))
}

// scheduleKeyframe follows a snapshot of the given size.
func (r *recording) scheduleKeyframe(frame, size int) {
	seconds := float64(max(secondsAKeyframe, size/keyframeBytes))
	if paced, ok := r.out.(pacedRecorder); ok && paced.KeyframeInterval() != 0 {
		seconds = paced.KeyframeInterval().Seconds()
	}
	r.keyframeAt = protocol.Never
	if due := float64(frame) + seconds*float64(r.frameRate); seconds > 0 && due < protocol.Never {
		r.keyframeAt = int(due)
	}
}

// record is given each confirmed world whose checksum peers compare.
func (s *Sim[S, I]) record(w *world[S, I], frame int) {
	r := &s.recording
	if r.out == nil {
		return
	}
	// A result's digest depends on its Go type, so replays leave it out, and store the result itself.
	r.sum = s.Checksums.Latest()
	r.sum.Value ^= w.ResultSum

	startsOrEnds := w.Running && frame == w.Start || !w.Running && frame == w.end()
	keyframeIsDue := frame >= r.keyframeAt && !s.ByInputs()
	if startsOrEnds || keyframeIsDue || frame-r.next >= secondsARecord*r.frameRate {
		r.frames(frame)
	}
	switch {
	case !r.open:
		s.recordWorld(RecordRestart, w, frame)
	case keyframeIsDue:
		s.recordWorld(RecordKeyframe, w, frame)
	case startsOrEnds:
		head, err := s.head(w, frame)
		r.stop(err)
		r.checkpoint(RecordKeyframe, head, nil)
	}
}

func (s *Sim[S, I]) recordWorld(kind RecordKind, w *world[S, I], frame int) {
	if s.recording.out == nil {
		return
	}
	snapshot, err := s.snapshot(w, frame)
	var c *Checkpoint
	if err == nil {
		c, err = DecodeCheckpoint(snapshot)
	}
	if err != nil {
		s.recording.stop(err)
		return
	}
	s.recordCheckpoint(kind, c)
}

func (s *Sim[S, I]) recordCheckpoint(kind RecordKind, c *Checkpoint) {
	r := &s.recording
	if !r.open {
		r.open = true
		opening, err := s.opening()
		r.stop(err)
		r.write(RecordOpening, c.Frame, opening)
	}
	state := c.State
	if s.ByInputs() && c.StartsRound() {
		state = nil // It would only repeat the head.
	}
	r.checkpoint(kind, c.Head, state)
	r.scheduleKeyframe(c.Frame, len(state))
	if kind == RecordRestart {
		r.next, r.sum = c.Frame, stream.NoSum
	}
}

// isRecorded reports whether the live state's round is. A jump within the first lobby needs no record.
func (s *Sim[S, I]) isRecorded() bool {
	return s.recording.out != nil && (s.recording.open || s.match.Round > 0)
}

// recordRestart records that the peer has jumped to a checkpoint.
func (s *Sim[S, I]) recordRestart(c *Checkpoint) {
	switch {
	case !s.isRecorded():
	case c.schema != nil: // Its state is not encoded as the recording says.
		s.recordWorld(RecordRestart, s.live, c.Frame)
	default:
		s.recordCheckpoint(RecordRestart, c)
	}
}

// recordRewind records that the peer has gone back to the live state.
func (s *Sim[S, I]) recordRewind() {
	if s.isRecorded() {
		s.recordWorld(RecordRestart, s.live, s.Head())
	}
}

// recordPanic must be deferred. If the game panics, it ends the recording with the frames that led there,
// predicted ones too, so that playing it panics in the same way. The panic goes on.
func (s *Sim[S, I]) recordPanic() {
	r := &s.recording
	value := recover()
	if value == nil {
		return
	}
	// The first round's start may not be confirmed yet, or Init may be what panicked.
	if w, frame := s.timeline.Confirmed(); !r.open && w.Round == 0 && w != s.live {
		s.recordWorld(RecordRestart, w, frame)
	}
	if r.open {
		r.frames(s.Head() + 1)
		r.write(RecordPanic, r.next, fmt.Appendf(nil, "%.1000s", fmt.Sprint(value)))
	}
	r.out = nil
	panic(value)
}

// A CheckpointReader decodes the checkpoints of one recording, which it must be given in order.
type CheckpointReader struct {
	Opening  *Opening
	settings []byte
}

// Read keeps the record's data.
func (r *CheckpointReader) Read(record Record) (*Checkpoint, error) {
	c, err := r.decode(record.Data)
	if err != nil {
		return nil, err
	}
	if c.Frame != record.Frame {
		return nil, fmt.Errorf("the record for frame %d holds frame %d", record.Frame, c.Frame)
	}
	return c, nil
}

func (r *CheckpointReader) decode(data []byte) (*Checkpoint, error) {
	if r.Opening.IsVersion1 {
		return decodeCheckpoint(data, decodeHeadV1)
	}
	if len(data) == 0 || data[0] > earlierSettings {
		return nil, errors.New("a checkpoint does not say where its settings are")
	}
	c, err := DecodeCheckpoint(data[1:])
	if err != nil {
		return nil, err
	}
	if data[0] == ownSettings {
		r.settings = c.Rules.Settings
	}
	c.Rules.Settings, c.Snapshot = r.settings, nil
	return c, nil
}
