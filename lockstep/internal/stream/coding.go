package stream

import "github.com/instep-netcode/instep/wire"

// The actions of some seats before a horizon, seat by seat:
//
//	more (1 bit), then if it is set an action, and "more" again
//	  frame   first action: frames short of the horizon - 1, Golomb 1
//	          others: next frame (1 bit), or else frames since the last action, Golomb 3
//	  input   1 bit; if it is clear, the kind - 1 (2 bits)
//	  data    an input as its Layout says; otherwise length (Golomb 1) and bytes

// Write codes the seats' actions in [from, to). The reader must hold all before from, and know to.
func (l *Log) Write(w *wire.Writer, seats Seats, from, to int) {
	for seat := range seats.All {
		s := &l.Streams[seat]
		last := -1
		for i := s.Search(from); i < s.Len(); i++ {
			a := s.At(i)
			if a.Frame >= to {
				break
			}
			w.Bool(true)
			if last < 0 {
				w.Golomb(uint64(to-1-a.Frame), 1)
			} else if w.Bool(a.Frame == last+1); a.Frame != last+1 {
				w.Golomb(uint64(a.Frame-last), 3)
			}
			last = a.Frame
			if w.Bool(a.Kind == Input); a.Kind == Input {
				l.layout.write(w, s.InputBefore(i), a.Data)
			} else {
				w.Uint(uint64(a.Kind-1), 2)
				writeData(w, a.Data)
			}
		}
		w.Bool(false)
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
func (l *Log) Read(r *wire.Reader, seats Seats, to int, trust Trust) bool {
	if seats&l.open != 0 || seats&^l.Every() != 0 {
		return false
	}
	for seat := range seats.All {
		s := &l.Streams[seat]
		l.open |= Seat(seat)
		l.lengths[seat], l.horizons[seat] = s.Len(), max(s.Horizon, to)
		if r.Bool() && !l.readActions(r, s, to, trust) {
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
			s.push(frame, kind, l.scratch, l.Weigh(kind, len(l.scratch)))
		}
		if !r.Bool() {
			return true
		}
		gap := 1
		if !r.Bool() {
			gap = min(Count(r, 3), to-frame)
		}
		if frame, onFrame = frame+gap, onFrame+1; gap > 0 {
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
		if s.Horizon = l.horizons[seat]; s.Len() > l.lengths[seat] {
			l.changed, l.newest = min(l.changed, s.At(l.lengths[seat]).Frame), max(l.newest, s.Last())
		}
	}
	l.open = 0
	return keep
}

// Count reads a Golomb number as an int, capped so that it is too large for any frame yet cannot overflow.
func Count(r *wire.Reader, order int) int { return int(min(r.Golomb(order), Never)) }

// A Segment is some seats' actions in [From, To), for messages other than input packets.
type Segment struct {
	Seats    Seats
	From, To int `wire:"range=0..2146435071"`
	Actions  []byte
}

// Segment returns what the log holds of the seats in [from, to).
func (l *Log) Segment(seats Seats, from, to int) Segment {
	from = min(max(from, l.first), to)
	var w wire.Writer
	l.Write(&w, seats, from, to)
	return Segment{seats, from, to, w.Bytes()}
}

// Merge adds the segments to the log, or none of them if one is malformed or would leave a gap.
func (l *Log) Merge(trust Trust, segments ...Segment) bool {
	for _, s := range segments {
		var r wire.Reader
		r.Reset(s.Actions)
		if s.Seats&^l.Every() != 0 || s.From > l.Horizon(s.Seats) || !l.Read(&r, s.Seats, s.To, trust) || r.Finish() != nil {
			return l.Settle(false)
		}
	}
	return l.Settle(true)
}
