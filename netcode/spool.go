package netcode

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

// maxSpooled bounds the bytes of a recording that wait for its writer, besides one write of any size.
const maxSpooled = 64 << 20

var errSpoolFull = fmt.Errorf("the writer in Options.Record is over %d MB behind; give it a faster one", maxSpooled>>20)

// spoolPatience is how long finish waits for the writer to take one write.
const spoolPatience = 5 * time.Second

var errSpoolStuck = fmt.Errorf("the writer in Options.Record has taken nothing for %v: %w", spoolPatience, os.ErrDeadlineExceeded)

// spool is a writer that never waits for the one behind it. Each write stays
// whole, and after an error none is taken, so what comes out has no gap.
type spool struct {
	out   io.Writer
	wrote chan struct{} // gets a signal after each write

	mu        sync.Mutex
	waiting   [][]byte // the first is being written
	size      int
	err       error
	abandoned bool // the writer has hung, and gets nothing more
}

func newSpool(out io.Writer) *spool { return &spool{out: out, wrote: make(chan struct{}, 1)} }

func (s *spool) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.size > maxSpooled {
		s.err = cmp.Or(s.err, errSpoolFull)
	}
	if s.err != nil {
		return 0, s.err
	}
	s.waiting = append(s.waiting, bytes.Clone(data))
	s.size = s.size + len(data)
	if len(s.waiting) == 1 {
		go s.drain()
	}
	return len(data), nil
}

func (s *spool) drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.waiting) > 0 {
		data := s.waiting[0]
		s.mu.Unlock()
		_, err := s.out.Write(data)
		s.mu.Lock()
		s.waiting[0] = nil
		s.waiting = s.waiting[1:]
		s.size -= len(data)
		if err != nil || s.abandoned {
			s.waiting = nil
			s.err = cmp.Or(s.err, err)
		}
		select {
		case s.wrote <- struct{}{}:
		default:
		}
	}
}

// finish waits for what was taken to be written, unless the writer hangs. No Write may come during it.
func (s *spool) finish() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.waiting) > 0 && !s.abandoned {
		s.mu.Unlock()
		select {
		case <-s.wrote:
			s.mu.Lock()
		case <-time.After(spoolPatience):
			s.mu.Lock()
			s.abandoned = len(s.waiting) > 0
		}
	}
	if s.abandoned {
		s.err = cmp.Or(s.err, errSpoolStuck)
	}
	if s.err != nil {
		return fmt.Errorf("netcode: the recording is incomplete: %w", s.err)
	}
	return nil
}
