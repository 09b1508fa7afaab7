package workload

import (
	"fmt"
	"slices"

	"github.com/instep-netcode/instep/lockstep"
)

// A peer that is cut off cannot confirm this many frames more than the others keep.
const beyondCut = 2 * lockstep.MaxWindow

// A witness notes what one peer gave to Update and what its Step then saw.
type witness[I input[I]] struct {
	name  string
	seat  int        // or -1 until it is known
	given []timed[I] // each change
	seen  []sight[I] // by frame, from its latest run
	// everybody has each frame's inputs of all seats, end to end. Only the first few witnesses keep it,
	// since in a large match that would take the square of the players.
	everybody []I
	reset     bool // it was suspended, so some of its inputs never counted

	confirmed int    // the frame of the state that it ended with
	digest    uint64 // of that state
}

type timed[I any] struct {
	frame int
	input I
}

type sight[I any] struct {
	ran    bool
	absent seatSet // those that were not playing
	hasOwn bool    // the peer knew its seat
	own    I
}

type seatSet [lockstep.MaxSeats / 64]uint64

func (s *seatSet) add(seat int)      { s[seat/64] |= 1 << (seat % 64) }
func (s *seatSet) has(seat int) bool { return s[seat/64]>>(seat%64)&1 != 0 }

// An entry is one frame of the match's log.
type entry[I any] struct {
	absent seatSet
	inputs []I
}

func newWitness[I input[I]](name string, frames int) *witness[I] {
	return &witness[I]{name: name, seat: -1, given: make([]timed[I], 1, frames), seen: make([]sight[I], frames)}
}

func (w *witness[I]) give(frame int, in I) {
	if in != w.given[len(w.given)-1].input {
		w.given = append(w.given, timed[I]{frame, in})
	}
}

func (w *witness[I]) see(f *lockstep.Frame[I]) {
	if f.Number() >= len(w.seen) {
		return
	}
	s := &w.seen[f.Number()]
	*s = sight[I]{ran: true, hasOwn: w.seat >= 0}
	inputs := f.Inputs()
	if s.hasOwn {
		s.own = inputs[w.seat]
	}
	if w.everybody != nil {
		copy(w.everybody[f.Number()*len(inputs):], inputs)
	}
	for seat := range inputs {
		if f.Presence(seat) != lockstep.Playing {
			s.absent.add(seat)
		}
	}
}

// forget drops, on a reset, whatever the cut may have undone.
func (w *witness[I]) forget(confirmed int) {
	if w.reset = true; confirmed < w.confirmed+beyondCut {
		w.confirmed = 0
	}
	clear(w.seen[min(max(0, confirmed), len(w.seen)):])
}

// ownersLog returns each seat's inputs as its owner's Step saw them. Only for
// frames that a suspended owner skipped does another peer speak.
func ownersLog[I input[I]](witnesses []*witness[I], frames int) []entry[I] {
	log := make([]entry[I], frames)
	for frame := range log {
		s := &log[frame]
		s.inputs = make([]I, len(witnesses))
		for _, w := range witnesses {
			seen := &w.seen[frame]
			if seen.ran && w.everybody != nil {
				copy(s.inputs, w.everybody[frame*len(witnesses):])
			}
			for i, word := range seen.absent {
				s.absent[i] |= word
			}
		}
		for _, w := range witnesses {
			if s.absent.has(w.seat) {
				s.inputs[w.seat] = *new(I)
			} else if seen := &w.seen[frame]; seen.hasOwn {
				s.inputs[w.seat] = seen.own
			}
		}
	}
	return log
}

// checkInputs requires the log's inputs to be those given to Update, in order,
// with no press or release left out. It returns how many frames each took on average.
func (w *witness[I]) checkInputs(log []entry[I], overdue int) (delay float64, err error) {
	at, changes, waited := 0, 0, 0
	for frame := range log {
		in := log[frame].inputs[w.seat]
		if log[frame].absent.has(w.seat) || in == w.given[at].input {
			continue
		}
		held := w.given[at].input.buttons()
		for at++; at < len(w.given) && w.given[at].input != in; at++ {
			if b := w.given[at].input.buttons(); b != held && b != in.buttons() && !w.reset {
				return 0, fmt.Errorf("peer %s: %+v, given at frame %d, reached no frame", w.name, w.given[at].input, w.given[at].frame)
			}
		}
		if at == len(w.given) {
			return 0, fmt.Errorf("peer %s: frame %d ran with %+v, which was not given", w.name, frame, in)
		}
		changes, waited = changes+1, waited+frame-w.given[at].frame
	}
	if at+1 < len(w.given) && w.given[at+1].frame < len(log)-overdue && !w.reset {
		return 0, fmt.Errorf("peer %s: nothing given from frame %d on reached a frame", w.name, w.given[at+1].frame)
	}
	return float64(waited) / float64(max(1, changes)), nil
}

// agree plays the inputs that each owner saw with no engine at all, and
// compares every peer's confirmed state with the outcome.
func agree[I input[I]](witnesses []*witness[I], stateBytes, overdue int) (delay float64, err error) {
	frames := lastConfirmed(witnesses)
	if frames > len(witnesses[0].seen) {
		return 0, fmt.Errorf("a peer ended at frame %d, far past the goal", frames)
	}
	log := ownersLog(witnesses, frames)
	for _, w := range witnesses {
		own, err := w.checkInputs(log, overdue)
		if err != nil {
			return 0, err
		}
		delay += own / float64(len(witnesses))
	}

	offline := newWorld[I](stateBytes, nil)
	for frame := range log {
		offline.advance(log[frame].inputs)
		for _, w := range witnesses {
			if w.confirmed == frame+1 && w.digest != offline.digest() {
				return delay, fmt.Errorf("peer %s: the confirmed state at frame %d is not that of an offline run", w.name, w.confirmed)
			}
		}
	}
	return delay, nil
}

func lastConfirmed[I input[I]](witnesses []*witness[I]) int {
	return slices.MaxFunc(witnesses, func(a, b *witness[I]) int { return a.confirmed - b.confirmed }).confirmed
}
