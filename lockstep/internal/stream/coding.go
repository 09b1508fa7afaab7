package stream

import (
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
)

// The actions of some seats before a horizon, seat by seat:
//
//	more (1 bit), then if it is set an action, and "more" again
//	  frame   first action: frames short of the horizon - 1, Golomb 1
//	          others: next frame (1 bit), or else frames since the last action, Golomb 3
//	  input   1 bit; if it is clear, the kind - 1 (2 bits)
//	  data    an input as its Layout says; otherwise length (Golomb 1) and bytes

// Write codes the seats' actions in [from, to). The reader must hold all before from, and know to.
func (l *Log) Write(w *wire.Writer, seats protocol.Seats, from, to int) {
	for seat := range seats.All {
		s := &l.Streams[seat]
		first := s.Search(from)
		hasActions := s.isBefore(first, to)
		w.Bool(hasActions)
		if hasActions {
			l.writeActions(w, s, first, to)
		}
	}
}

// writeActions starts with the i-th action, which must precede the frame.
func (l *Log) writeActions(w *wire.Writer, s *Stream, i, to int) {
	e := &s.entries[i]
	w.Golomb(uint64(to-1-int(e.frame)), 1)
	for {
		w.Bool(e.kind == Input)
		l.writeAction(w, s, i)
		i++
		more := s.isBefore(i, to)
		w.Bool(more)
		if !more {
			return
		}
		gap := s.entries[i].frame - e.frame
		w.Bool(gap == 1)
		if gap != 1 {
			w.Golomb(uint64(gap), 3)
		}
		e = &s.entries[i]
	}
}

// writeAction codes the i-th action, but for its frame and whether it is an input.
func (l *Log) writeAction(w *wire.Writer, s *Stream, i int) {
	if a := s.At(i); a.Kind == Input {
		l.layout.write(w, s.InputBefore(i), a.Data)
	} else {
		w.Uint(uint64(a.Kind-1), 2)
		writeData(w, a.Data)
	}
}

// Trust says which kinds of action a source may add.
type Trust bool

// The levels of trust.
const (
	FromOwner Trust = false
	FromLog   Trust = true // may add Seating actions
)

// maxActionsAFrame is well above what an owner writes on one frame.
const maxActionsAFrame = 128

// Read takes in what Write wrote, skipping actions already held, and reports whether it was well
// formed. Nothing counts until Settle, which must follow.
func (l *Log) Read(r *wire.Reader, seats protocol.Seats, to int, trust Trust) bool {
	return l.read(r, seats, to, trust, func(int) bool { return r.Bool() })
}

func (l *Log) read(r *wire.Reader, seats protocol.Seats, to int, trust Trust, hasActions func(seat int) bool) bool {
	if seats.Overlaps(l.open) || !seats.Within(l.Every()) {
		return false
	}
	l.Retract()
	for seat := range seats.All {
		s := &l.Streams[seat]
		l.open.Add(protocol.Seat(seat))
		l.lengths[seat] = s.Len()
		l.horizons[seat] = max(s.Horizon, to)
		if hasActions(seat) && !l.readActions(r, s, to, trust) {
			return false
		}
	}
	return r.Err() == nil
}

func (l *Log) readActions(r *wire.Reader, s *Stream, to int, trust Trust) bool {
	frame := to - 1 - Count(r, 1)
	for onFrame := 0; ; {
		kind, ok := Input, false
		if r.Bool() {
			l.scratch, ok = l.layout.read(r, s.InputBefore(s.Len()), l.scratch[:0])
		} else {
			kind = Kind(r.Uint(2)) + 1
			l.scratch, ok = readData(r, l.scratch[:0])
		}
		if !ok || r.Err() != nil || frame < 0 || frame >= to || onFrame >= maxActionsAFrame || kind == Input && onFrame > 0 {
			return false
		}
		if frame >= s.Horizon {
			if kind == Seating && trust != FromLog || kind == Input && !l.layout.valid(l.scratch) {
				return false
			}
			l.push(s, frame, kind, l.scratch)
		}
		if !r.Bool() {
			return true
		}
		gap := 1
		if !r.Bool() {
			gap = min(Count(r, 3), to-frame)
		}
		frame = frame + gap
		onFrame = onFrame + 1
		if gap > 0 {
			onFrame = 0
		}
	}
}

// Settle keeps or discards everything that Read took in since the last Settle, and returns keep.
func (l *Log) Settle(keep bool) bool {
	for seat := range l.open.All {
		s := &l.Streams[seat]
		if !keep {
			s.keep(l.lengths[seat])
			continue
		}
		s.Horizon = l.horizons[seat]
		if s.Len() > l.lengths[seat] {
			l.noteChange(seat, int(s.entries[l.lengths[seat]].frame))
			l.newest = max(l.newest, s.Last())
		}
	}
	l.open = protocol.Seats{}
	return keep
}

// Count reads a Golomb number as an int, capped so that it is too large for any frame yet cannot overflow.
func Count(r *wire.Reader, order int) int { return int(min(r.Golomb(order), protocol.Never)) }

// Segment returns what the log holds of the seats in [from, to).
func (l *Log) Segment(seats protocol.Seats, from, to int) protocol.Segment {
	from = min(max(from, l.first), to)
	var w wire.Writer
	l.Write(&w, seats, from, to)
	return protocol.Segment{Seats: seats, From: from, To: to, Actions: w.Bytes()}
}

// Merge adds the segments to the log, or none of them if one is malformed or would leave a gap.
func (l *Log) Merge(trust Trust, segments ...protocol.Segment) bool {
	for _, s := range segments {
		var r wire.Reader
		r.Reset(s.Actions)
		if !s.Seats.Within(l.Every()) || s.From > l.Horizon(s.Seats) || !l.Read(&r, s.Seats, s.To, trust) || r.Finish() != nil {
			return l.Settle(false)
		}
	}
	return l.Settle(true)
}
