package netcode

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"sync"
)

// maxSpooled bounds the bytes of a recording that wait for its writer, besides one write of any size.
const maxSpooled = 64 << 20

var errSpoolFull = fmt.Errorf("the writer in Options.Record is over %d MB behind; give it a faster one", maxSpooled>>20)

// spool is a writer that never waits for the one behind it. Each write stays
// whole, and after an error none is taken, so what comes out has no gap.
type spool struct {
	out     io.Writer
	writing sync.WaitGroup

	mu      sync.Mutex
	waiting [][]byte // the first is being written
	size    int
	err     error
}

func (s *spool) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.size > maxSpooled {
		s.err = cmp.Or(s.err, errSpoolFull)
	}
	if s.err != nil {
		return 0, s.err
	}
	s.waiting, s.size = append(s.waiting, bytes.Clone(data)), s.size+len(data)
	if len(s.waiting) == 1 {
		s.writing.Go(s.drain)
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
		if s.waiting, s.size = s.waiting[1:], s.size-len(data); err != nil {
			s.waiting, s.size, s.err = nil, 0, err
		}
	}
}

// finish waits for what was taken to be written. No Write may come during or after it.
func (s *spool) finish() error {
	if s.writing.Wait(); s.err != nil {
		return fmt.Errorf("netcode: the recording is incomplete: %w", s.err)
	}
	return nil
}
