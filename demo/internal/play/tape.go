package play

import (
	"bytes"
	"io"
	"slices"
	"sync/atomic"
)

// A Tape keeps a match's recording in memory, whatever becomes of its copy in a file.
type Tape struct {
	Copy io.WriteCloser // nil if there is none

	data    bytes.Buffer
	stopped atomic.Bool
}

// Write never fails, since an error would end the recording in memory too.
func (t *Tape) Write(record []byte) (int, error) {
	if t.Copy != nil && !t.stopped.Load() {
		_, err := t.Copy.Write(record)
		t.stopped.Store(err != nil)
	}
	return t.data.Write(record)
}

// CopyStopped reports whether the copy has failed. It may be called while the match runs.
func (t *Tape) CopyStopped() bool { return t.stopped.Load() }

// Finish closes the copy and returns the recording. Call it after the match is closed.
func (t *Tape) Finish() ([]byte, error) {
	var err error
	if t.Copy != nil {
		err = t.Copy.Close()
	}
	return slices.Clip(t.data.Bytes()), err
}
