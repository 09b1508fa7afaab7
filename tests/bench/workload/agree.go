package workload

import (
	"fmt"

	"github.com/instep-netcode/instep/lockstep"
)

// A witness notes what one peer gave to Update and what its Step then saw.
type witness[I input[I]] struct {
	name   string
	seat   int
	given  []timed[I] // each change
	seen   []I        // by frame: its own seat's input, in the latest run
	absent []uint16   // by frame: a bit for each seat that was not playing
	reset  bool       // it was suspended, so some of its inputs never counted

	confirmed int    // the frame of the state that it ended with
	digest    uint64 // of that state
}

type timed[I any] struct {
	frame int
	input I
}

func newWitness[I input[I]](name string, frames int) *witness[I] {
	return &witness[I]{
		name:   name,
		given:  make([]timed[I], 1, frames),
		seen:   make([]I, frames),
		absent: make([]uint16, frames),
	}
}

func (w *witness[I]) give(frame int, in I) {
	if in != w.given[len(w.given)-1].input {
		w.given = append(w.given, timed[I]{frame, in})
	}
}

func (w *witness[I]) see(f *lockstep.Frame[I]) {
	frame := f.Number()
	if frame >= len(w.seen) {
		return
	}
	w.seen[frame], w.absent[frame] = f.Inputs()[w.seat], 0
	for seat := range f.Inputs() {
		if f.Presence(seat) != lockstep.Playing {
			w.absent[frame] |= 1 << seat
		}
	}
}

// forget drops what the peer had only predicted when it was reset.
func (w *witness[I]) forget(confirmed int) {
	w.reset = true
	clear(w.absent[min(confirmed, len(w.absent)):])
}

// checkInputs requires the inputs of the first frames to be those given to
// Update, in order, with no press or release left out. It returns how many
// frames each took on average.
func (w *witness[I]) checkInputs(frames int, absent []uint16, overdue int) (delay float64, err error) {
	at, changes, waited := 0, 0, 0
	for frame, in := range w.seen[:frames] {
		if absent[frame]>>w.seat&1 != 0 || in == w.given[at].input || w.reset && in == *new(I) {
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
	if at+1 < len(w.given) && w.given[at+1].frame < frames-overdue && !w.reset {
		return 0, fmt.Errorf("peer %s: nothing given from frame %d on reached a frame", w.name, w.given[at+1].frame)
	}
	return float64(waited) / float64(max(1, changes)), nil
}

// agree plays the inputs that each owner saw with no engine at all, and
// compares every peer's confirmed state with the outcome.
func agree[I input[I]](witnesses []*witness[I], stateBytes, overdue int) (delay float64, err error) {
	frames := 0
	for _, w := range witnesses {
		frames = max(frames, w.confirmed)
	}
	if frames > len(witnesses[0].seen) {
		return 0, fmt.Errorf("a peer ended at frame %d, far past the goal", frames)
	}
	absent := make([]uint16, frames)
	for _, w := range witnesses {
		for frame := range w.confirmed {
			absent[frame] |= w.absent[frame]
		}
	}
	for _, w := range witnesses {
		own, err := w.checkInputs(frames, absent, overdue)
		if err != nil {
			return 0, err
		}
		delay += own / float64(len(witnesses))
	}

	offline, inputs := newWorld[I](stateBytes, nil), make([]I, len(witnesses))
	for frame := range frames {
		clear(inputs)
		for _, w := range witnesses {
			if absent[frame]>>w.seat&1 == 0 {
				inputs[w.seat] = w.seen[frame]
			}
		}
		offline.advance(inputs)
		for _, w := range witnesses {
			if w.confirmed == frame+1 && w.digest != offline.digest() {
				return delay, fmt.Errorf("peer %s: the confirmed state at frame %d is not that of an offline run", w.name, w.confirmed)
			}
		}
	}
	return delay, nil
}
