package stream

import (
	"sort"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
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
	scratch []byte // an action being read
	coded   []byte // an input being weighed
	guesses guesses

	// What Read has taken in, until Settle.
	open     protocol.Seats
	lengths  [protocol.MaxSeats]int
	horizons [protocol.MaxSeats]int
}

// NewLog returns a log with no streams, for inputs of the given layout.
func NewLog(layout Layout) *Log { return &Log{layout: layout, changed: protocol.Never} }

// Base returns what stands for the log before a frame, which must not precede First. Its inputs are
// valid until the log next changes.
func (l *Log) Base(frame int) protocol.Base {
	base := protocol.Base{Frame: frame, Digest: l.Digest(frame)}
	for seat := range l.Streams {
		s := &l.Streams[seat]
		base.Inputs = append(base.Inputs, s.InputBefore(s.Search(frame)))
	}
	return base
}

// Reset starts the log again from a base.
func (l *Log) Reset(base protocol.Base) {
	l.Streams = make([]Stream, len(base.Inputs))
	for seat, input := range base.Inputs {
		// Room for a small input on every frame that is kept, so that a tick does not allocate.
		// Most of a wide log's streams stay short, so those grow as they need.
		const small = 16
		actions := protocol.MaxLead * 3 / 2
		if l.isWide() {
			actions = 0
		}
		l.Streams[seat] = Stream{
			Horizon: base.Frame,
			entries: make([]entry, 0, actions),
			data:    make([]byte, 0, actions*min(l.layout.size, small)),
			base:    append(make([]byte, 0, l.layout.size), input...),
		}
	}
	l.first = base.Frame
	l.digest = base.Digest
	l.changed = protocol.Never
	l.newest = -1
	l.guesses = guesses{}
}

// ReadDenseInputs makes the log code even a wide input with a mark for each field, as version 1 did.
func (l *Log) ReadDenseInputs() { l.layout.sparse = false }

// First returns the earliest frame whose actions are still held.
func (l *Log) First() int { return l.first }

// Every returns the set of all seats.
func (l *Log) Every() protocol.Seats { return protocol.FirstSeats(len(l.Streams)) }

// Horizon returns the least horizon among the seats.
func (l *Log) Horizon(seats protocol.Seats) int {
	least := protocol.Never
	for seat := range seats.All {
		least = min(least, l.Streams[seat].Horizon)
	}
	return least
}

// Complete returns the frame before which every stream is known.
func (l *Log) Complete() int {
	least := protocol.Never
	for i := range l.Streams {
		least = min(least, l.Streams[i].Horizon)
	}
	return least
}

// Quiet reports that no seat has an action on or after the frame, which is true of most frames.
func (l *Log) Quiet(frame int) bool { return l.newest < frame }

// Last returns the frame of the newest action of the seats, or -1.
func (l *Log) Last(seats protocol.Seats) int {
	last := -1
	for seat := range seats.All {
		last = max(last, l.Streams[seat].Last())
	}
	return last
}

// Append adds an action to a stream, on or after its newest. The caller then moves the horizon.
func (l *Log) Append(seat, frame int, kind Kind, data []byte) {
	l.push(&l.Streams[seat], frame, kind, data)
	l.noteChange(seat, frame)
	l.newest = max(l.newest, frame)
}

// noteChange leaves a seat with guesses to TakeChanged, since a guess that comes true changes nothing.
func (l *Log) noteChange(seat, frame int) {
	if !l.guesses.runSeats.Has(seat) {
		l.changed = min(l.changed, frame)
	}
}

// Shorten returns an input coded against the one before it, or else whole if that is no longer. It is how a
// guest sends a wide one.
func (l *Log) Shorten(previous, input []byte) []byte {
	if previous == nil || len(l.layout.runs) == 0 {
		return input
	}
	var w wire.Writer
	l.layout.write(&w, previous, input)
	if len(w.Bytes()) >= len(input) {
		return input
	}
	return w.Bytes()
}

// Expand undoes Shorten for a seat's next input, and reports whether that is one which the log can hold.
// The result is valid until the log next reads.
func (l *Log) Expand(seat int, data []byte) (input []byte, ok bool) {
	if len(l.layout.runs) > 0 && len(data) != l.layout.size {
		var r wire.Reader
		r.Reset(data)
		s := &l.Streams[seat]
		l.scratch, _ = l.layout.read(&r, s.InputBefore(s.Len()), l.scratch[:0])
		if r.Finish() != nil {
			return nil, false
		}
		data = l.scratch
	}
	return data, l.layout.valid(data)
}

// Guess puts a guest's own actions past the horizons, in place of the last guesses. They stand until the
// log next grows. The log keeps their data.
func (l *Log) Guess(list []Seated) {
	l.Retract()
	for _, g := range list {
		l.Append(g.Seat, g.Frame, g.Kind, g.Data)
	}
	l.guesses.standing = append(l.guesses.standing, list...)
	l.guesses.changed = l.guesses.changed || len(list) > 0
}

// HasGuesses reports whether any stand.
func (l *Log) HasGuesses() bool { return len(l.guesses.standing) > 0 }

// Retract takes the guesses away. Read does so by itself, but Append does not.
func (l *Log) Retract() { l.guesses.retract(l.Streams) }

// push weighs a long input by coding it, since its bound may be a hundred times too high.
func (l *Log) push(s *Stream, frame int, kind Kind, data []byte) {
	const worthCoding = 16 // bytes
	weight := l.Weigh(kind, len(data))
	if kind == Input && l.layout.longest > worthCoding {
		var w wire.Writer
		w.Reset(l.coded[:0])
		l.layout.write(&w, s.InputBefore(s.Len()), data)
		l.coded = w.Bytes()
		weight += len(l.coded) - l.layout.longest
	}
	s.push(frame, kind, data, weight)
}

// SetHorizon moves the horizon of the seats.
func (l *Log) SetHorizon(seats protocol.Seats, frame int) {
	for seat := range seats.All {
		l.Streams[seat].Horizon = frame
	}
}

// RaiseHorizon is SetHorizon for seats of which some may begin later than the frame.
func (l *Log) RaiseHorizon(seats protocol.Seats, frame int) {
	for seat := range seats.All {
		s := &l.Streams[seat]
		s.Horizon = max(s.Horizon, frame)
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

// Truncate discards every stream from the frame on, and makes it their horizon.
func (l *Log) Truncate(frame int) {
	l.Retract()
	for seat := range l.Streams {
		l.Cut(seat, frame)
		l.Streams[seat].Horizon = frame
	}
}

// TakeChanged returns the earliest frame that gained or lost an action since the last call, or protocol.Never.
func (l *Log) TakeChanged() int {
	if l.guesses.changed {
		l.noteWrongGuesses()
	}
	frame := l.changed
	l.changed = protocol.Never
	return frame
}

// noteWrongGuesses is apart from TakeChanged so that a tick can inline that.
func (l *Log) noteWrongGuesses() {
	l.changed = min(l.changed, l.guesses.compare(l.Streams, l.Complete()))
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
func (l *Log) Weight(seats protocol.Seats, from, to int) int {
	total := 0
	for seat := range seats.All {
		total += l.Streams[seat].weightBetween(from, to)
	}
	return total
}

// Fit returns the latest frame up to `to` such that the seats' actions from `from` weigh at most limit.
func (l *Log) Fit(seats protocol.Seats, from, to, limit int) int {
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
			for place < i && int(s.entries[i-place-1].frame) == a.Frame {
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
	l.first = frame
	l.digest = l.Digest(frame)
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
