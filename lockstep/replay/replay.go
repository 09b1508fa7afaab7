// Package replay records matches to files and plays them back.
//
// A replay holds what the players did, not what happened: playing it runs the
// game's Step again. It is small, and it needs a game with the same rules. It carries
// its schemas, so it outlives edits to the game's types, and [Describe] and [Entries]
// read it without them.
package replay

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/sim"
)

// Errors from reading a file. Another game's replay gives [lockstep.ErrMismatch].
var (
	ErrNotReplay = errors.New("replay: not a replay file")
	ErrVersion   = errors.New("replay: unknown format version")
	ErrDamaged   = errors.New("replay: damaged file")
	ErrEmpty     = errors.New("replay: the recording ends before the match starts")
	ErrNoSchema  = errors.New("replay: a file of version 1 cannot be read without the game's types")
)

// Recorder writes one match as a replay. It is a [lockstep.Recorder].
type Recorder struct {
	out      io.Writer
	cursor   cursor
	buffer   []byte
	started  bool
	interval time.Duration
}

// NewRecorder returns a Recorder that writes to w about every five seconds, from
// within Update, and for the last time when the match is closed. It holds nothing
// back, so there is nothing to flush; close w after the match.
func NewRecorder(w io.Writer) *Recorder { return &Recorder{out: w} }

// SetKeyframeInterval says how often to store the game's state, which is the most that
// a seek has to run. Zero, the default, is every 30 seconds, or less often if that would
// take over 16 KB a second. Less than zero is never. Call it before the match starts.
func (r *Recorder) SetKeyframeInterval(interval time.Duration) { r.interval = interval }

// KeyframeInterval returns what SetKeyframeInterval was given.
func (r *Recorder) KeyframeInterval() time.Duration { return r.interval }

// Record is for the engine to call. It makes one Write.
func (r *Recorder) Record(record sim.Record) error {
	if record.Kind > sim.RecordPanic {
		return fmt.Errorf("replay: the format has no record of kind %d", record.Kind)
	}
	r.buffer = r.buffer[:0]
	if record.Kind == sim.RecordOpening {
		if r.started {
			return errors.New("replay: this Recorder already holds a match; make a new one for each")
		}
		r.started, r.buffer = true, r.cursor.appendHeader(r.buffer, version)
	}
	r.buffer = r.cursor.appendRecord(r.buffer, record)
	if _, err := r.out.Write(r.buffer); err != nil {
		return fmt.Errorf("replay: writing: %w", err)
	}
	return nil
}
