// Package stream holds a match's log, one stream of actions for each seat, and its coding in bits.
package stream

import "github.com/instep-netcode/instep/lockstep/internal/protocol"

// Kind says what an action's data means.
type Kind uint8

// The kinds of action. Only the roster makes Seating actions; a seat's owner makes the others.
const (
	Input   Kind = iota // the encoded input from this frame on; first on its frame
	Command             // an encoded command, or the last part of one
	Part                // an earlier part of a long command
	Signal              // one byte, for the engine
	Seating             // who holds the seat from this frame on
)

// An Action is one entry of a stream. Its Data is valid until the stream is next trimmed or cut.
type Action struct {
	Frame int
	Kind  Kind
	Data  []byte
}

// A Seated is an action with the seat whose stream it is for.
type Seated struct {
	Seat int
	Action
}

type entry struct {
	frame      int32
	start, end int32 // of its data
	input      int32 // how many entries back the latest input lies; beyond the first, it is the base
	weight     int32 // of this entry and all before it; only differences count, so it may wrap
	own        int16 // weight
	kind       Kind
}

// A Stream is one seat's actions in frame order, with a horizon before which there are no others.
type Stream struct {
	Horizon int
	entries []entry
	data    []byte
	base    []byte // the latest input that has been trimmed away
}

// Len returns the number of actions held.
func (s *Stream) Len() int { return len(s.entries) }

// At returns the i-th action held.
func (s *Stream) At(i int) Action {
	e := &s.entries[i]
	return Action{int(e.frame), e.kind, s.data[e.start:e.end:e.end]}
}

// isBefore reports whether there is an i-th action, and it precedes the frame.
func (s *Stream) isBefore(i, frame int) bool {
	return i < len(s.entries) && int(s.entries[i].frame) < frame
}

// On returns the indexes, from first up to end, of the actions on the frame.
func (s *Stream) On(frame int) (first, end int) {
	first = s.Search(frame)
	end = first
	for s.isBefore(end, frame+1) {
		end++
	}
	return first, end
}

// Last returns the frame of the newest action held, or -1.
func (s *Stream) Last() int {
	if len(s.entries) == 0 {
		return -1
	}
	return int(s.entries[len(s.entries)-1].frame)
}

// Search returns the index of the first action on or after the frame.
func (s *Stream) Search(frame int) int {
	if n := len(s.entries); n == 0 || int(s.entries[n-1].frame) < frame {
		return n
	}
	return s.search(frame)
}

// search gallops back from the end, near which nearly all searches land.
func (s *Stream) search(frame int) int {
	low, high := 0, len(s.entries)
	for step := 2; high-step >= 0; step *= 2 {
		if int(s.entries[high-step].frame) < frame {
			low = high - step + 1
			break
		}
		high -= step
	}
	for low < high {
		if middle := (low + high) / 2; int(s.entries[middle].frame) < frame {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// LastSeating returns the move and the player of the newest Seating action that has a player.
func (s *Stream) LastSeating() (protocol.Move, []byte) {
	for i := s.Len() - 1; i >= 0; i-- {
		if a := s.At(i); a.Kind == Seating && len(a.Data) > 1 && protocol.Move(a.Data[0]).Seats() {
			return protocol.Move(a.Data[0]), a.Data[1:]
		}
	}
	return protocol.Return, nil
}

// InputBefore returns the latest input ahead of the i-th action, whoever wrote it. It is empty if
// there has been none.
func (s *Stream) InputBefore(i int) []byte {
	if i > 0 {
		if j := i - 1 - int(s.entries[i-1].input); j >= 0 {
			return s.At(j).Data
		}
	}
	return s.base
}

func (s *Stream) weightBetween(from, to int) int {
	i, j := s.Search(from), s.Search(to)
	if i >= j {
		return 0
	}
	return int(s.entries[j-1].weight-s.entries[i].weight) + int(s.entries[i].own)
}

func (s *Stream) push(frame int, kind Kind, data []byte, weight int) {
	e := entry{frame: int32(frame), kind: kind, own: int16(weight), start: int32(len(s.data)), input: 1}
	if n := len(s.entries); n > 0 {
		e.input = s.entries[n-1].input + 1
		e.weight = s.entries[n-1].weight
	}
	if kind == Input {
		e.input = 0
	}
	s.data = append(s.data, data...)
	e.end = int32(len(s.data))
	e.weight += int32(weight)
	s.entries = append(s.entries, e)
}

// keep discards all but the first n actions.
func (s *Stream) keep(n int) {
	if n < len(s.entries) {
		s.data = s.data[:s.entries[n].start]
		s.entries = s.entries[:n]
	}
}

// forget discards the first n actions.
func (s *Stream) forget(n int) {
	if n == 0 {
		return
	}
	s.base = append(s.base[:0], s.InputBefore(n)...)
	gone := s.entries[n-1].end
	s.data = s.data[:copy(s.data, s.data[gone:])]
	s.entries = s.entries[:copy(s.entries, s.entries[n:])]
	for i := range s.entries {
		s.entries[i].start -= gone
		s.entries[i].end -= gone
	}
}
