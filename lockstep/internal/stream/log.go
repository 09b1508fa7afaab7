package stream

import (
	"sort"

	"github.com/zeebo/xxh3"
)

// A Log is the part of a match's streams that one peer holds.
type Log struct {
	Streams []Stream
	layout  Layout
	first   int    // actions before this frame are forgotten
	digest  uint64 // of the forgotten actions
	changed int    // the earliest frame whose actions changed since TakeChanged
	newest  int    // no action lies past this frame
	scratch []byte

	// What Read has taken in, until Settle.
	open     Seats
	lengths  [MaxSeats]int
	horizons [MaxSeats]int
}

// NewLog returns a log with no streams, for inputs of the given layout.
func NewLog(layout Layout) *Log { return &Log{layout: layout, changed: Never} }

// Reset starts the log again at a frame, given the digest of all before it and each seat's last input.
func (l *Log) Reset(frame int, digest uint64, inputs [][]byte) {
	l.Streams = make([]Stream, len(inputs))
	for seat, input := range inputs {
		// Room for a small input on every frame that is kept, so that a tick does not allocate.
		const actions, small = MaxLead * 3 / 2, 16
		l.Streams[seat] = Stream{
			Horizon: frame,
			entries: make([]entry, 0, actions),
			data:    make([]byte, 0, actions*min(l.layout.size, small)),
			base:    append(make([]byte, 0, l.layout.size), input...),
		}
	}
	l.first, l.digest, l.changed, l.newest = frame, digest, Never, -1
}

// First returns the earliest frame whose actions are still held.
func (l *Log) First() int { return l.first }

// Every returns the set of all seats.
func (l *Log) Every() Seats { return Seats(uint32(1)<<len(l.Streams) - 1) }

// Horizon returns the least horizon among the seats.
func (l *Log) Horizon(seats Seats) int {
	least := Never
	for seat := range seats.All {
		least = min(least, l.Streams[seat].Horizon)
	}
	return least
}

// Complete returns the frame before which every stream is known.
func (l *Log) Complete() int {
	least := Never
	for i := range l.Streams {
		least = min(least, l.Streams[i].Horizon)
	}
	return least
}

// Quiet reports that no seat has an action on or after the frame, which is true of most frames.
func (l *Log) Quiet(frame int) bool { return l.newest < frame }

// Last returns the frame of the newest action of the seats, or -1.
func (l *Log) Last(seats Seats) int {
	last := -1
	for seat := range seats.All {
		last = max(last, l.Streams[seat].Last())
	}
	return last
}

// Append adds an action to a stream, on or after its newest. The caller then moves the horizon.
func (l *Log) Append(seat, frame int, kind Kind, data []byte) {
	l.Streams[seat].push(frame, kind, data, l.Weigh(kind, len(data)))
	l.changed, l.newest = min(l.changed, frame), max(l.newest, frame)
}

// SetHorizon moves the horizon of the seats.
func (l *Log) SetHorizon(seats Seats, frame int) {
	for seat := range seats.All {
		l.Streams[seat].Horizon = frame
	}
}

// Cut discards a stream's actions from the frame on.
func (l *Log) Cut(seat, frame int) {
	s := &l.Streams[seat]
	if n := s.Search(frame); n < s.Len() {
		l.changed = min(l.changed, s.At(n).Frame)
		s.keep(n)
	}
}

// TakeChanged returns the earliest frame that gained or lost an action since the last call, or Never.
func (l *Log) TakeChanged() int {
	frame := l.changed
	l.changed = Never
	return frame
}

// Weigh bounds the bytes that one action, with data of the size, takes in a packet.
func (l *Log) Weigh(kind Kind, size int) int {
	const frameAndKind, length = 3, 3
	if kind == Input && len(l.layout.runs) > 0 {
		return frameAndKind + l.layout.longest
	}
	return frameAndKind + length + size
}

// Weight bounds the bytes that the seats' actions in [from, to) take in a packet.
func (l *Log) Weight(seats Seats, from, to int) int {
	total := 0
	for seat := range seats.All {
		total += l.Streams[seat].weightBetween(from, to)
	}
	return total
}

// Fit returns the latest frame up to `to` such that the seats' actions from `from` weigh at most limit.
func (l *Log) Fit(seats Seats, from, to, limit int) int {
	if l.Weight(seats, from, to) <= limit {
		return to
	}
	return from + sort.Search(to-from, func(n int) bool { return l.Weight(seats, from, from+n+1) > limit })
}

// Digest sums up every action before the frame, which must not precede First. Two logs with equal
// digests tell the same history.
func (l *Log) Digest(frame int) uint64 {
	sum := l.digest
	for seat := range l.Streams {
		s := &l.Streams[seat]
		for i := range s.Search(frame) {
			a := s.At(i)
			// Several actions may share a frame, so each also hashes its place on it.
			place := 0
			for place < i && s.At(i-place-1).Frame == a.Frame {
				place++
			}
			sum += xxh3.HashSeed(a.Data, uint64(a.Frame)<<32|uint64(place)<<16|uint64(seat)<<8|uint64(a.Kind))
		}
	}
	return sum
}

// Trim forgets the actions before the frame.
func (l *Log) Trim(frame int) {
	if frame <= l.first {
		return
	}
	l.first, l.digest = frame, l.Digest(frame)
	for seat := range l.Streams {
		s := &l.Streams[seat]
		s.forget(s.Search(frame))
	}
}

// Size returns roughly the bytes held.
func (l *Log) Size() int {
	const entrySize = 24
	total := 0
	for i := range l.Streams {
		total += len(l.Streams[i].data) + entrySize*l.Streams[i].Len()
	}
	return total
}
