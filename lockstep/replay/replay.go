// Package replay records matches to files and plays them back.
//
// A replay holds what the players did, not what happened: playing it runs the
// game's Step again. It is small, and it needs the same version of the game.
package replay

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/instep-netcode/instep/lockstep/internal/sim"
)

// Errors from [Open]. Another game's replay gives [lockstep.ErrMismatch].
var (
	ErrNotReplay = errors.New("replay: not a replay file")
	ErrVersion   = errors.New("replay: unknown format version")
	ErrDamaged   = errors.New("replay: damaged file")
	ErrEmpty     = errors.New("replay: the recording ends before the match starts")
)

// Recorder writes one match as a replay. It is a [lockstep.Recorder].
type Recorder struct {
	out     io.Writer
	cursor  cursor
	buffer  []byte
	started bool
}

// NewRecorder returns a Recorder that writes to w about every five seconds, from
// within Update, and for the last time when the match is closed. It holds nothing
// back, so there is nothing to flush; close w after the match.
func NewRecorder(w io.Writer) *Recorder { return &Recorder{out: w} }

// Record is for the engine to call. It makes one Write.
func (r *Recorder) Record(record sim.Record) error {
	if !slices.Contains(kinds[:], record.Kind) {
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
