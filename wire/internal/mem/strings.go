package mem

import "unsafe"

// Strings makes strings without copying their bytes twice, and lets short ones share an
// allocation. Its zero value is ready to use.
type Strings struct{ room []byte }

// New returns a string of n bytes that fill writes, and must not keep. If it has to allocate,
// it takes room for so many more bytes of later strings.
func (s *Strings) New(n, more int, fill func(text []byte)) string {
	if n > len(s.room) {
		s.room = make([]byte, n+more)
	}
	text := s.room[:n:n]
	s.room = s.room[n:]
	fill(text)
	return unsafe.String(unsafe.SliceData(text), n)
}
