package timeline

import (
	"cmp"
	"slices"
	"sort"

	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

const (
	// nearFrames is how far a correction may move an event that still counts as the one already heard.
	nearFrames = 4
	// mostTries bounds the events with one key that are compared with a new one, so that matching stays linear.
	mostTries = 16
)

// An emitted is an event that has been heard, and has had no verdict.
type emitted struct {
	game.Event
	logFrame int
	key      uint64
	taken    bool // among the doubted: it has been emitted again
	next     int  // among the doubted: the next with the same key and frame, or -1
}

type slot struct {
	key      uint64
	logFrame int
}

// Events makes each event heard once, however often its frame runs, and gives it a verdict.
type Events struct {
	Report func(game.Event)

	expected []emitted    // emitted by the latest run of each frame, in order
	doubted  []emitted    // heard and then rolled back; cancelled unless they are emitted again
	index    map[slot]int // the first doubted event of each key and frame
	settled  int          // frames before this one have had their verdicts
	count    int
}

// Emit takes an event from the frame being run, which the game knows by the number.
func (e *Events) Emit(frame int, number protocol.RoundFrame, value any) {
	if frame < e.settled {
		return
	}
	event := emitted{Event: game.Event{Frame: int(number), Value: value}, logFrame: frame, key: keyOf(value)}
	if heard := e.recognise(&event); heard != nil {
		heard.taken = true
		event.ID = heard.ID
	} else {
		e.count++
		event.ID = e.count
		e.Report(event.Event)
	}
	e.expected = append(e.expected, event)
}

// recognise returns the doubted event that is the same as a new one and lies nearest to it, or nil.
func (e *Events) recognise(event *emitted) *emitted {
	if len(e.doubted) == 0 {
		return nil
	}
	for rank := range uint64(2*nearFrames + 1) {
		at := slot{event.key, event.logFrame + int(stream.Unzigzag(rank))}
		i, ok := e.index[at]
		if !ok {
			continue
		}
		for i >= 0 && e.doubted[i].taken {
			i = e.doubted[i].next
		}
		e.index[at] = i
		for tries := 0; i >= 0 && tries < mostTries; tries++ {
			heard := &e.doubted[i]
			if !heard.taken && isSame(heard.Value, event.Value) {
				return heard
			}
			i = heard.next
		}
	}
	return nil
}

// Restart cancels all that has had no verdict. With replay, frames that had theirs may be heard again.
func (e *Events) Restart(replay bool) {
	e.doubt(0)
	e.cancel(len(e.doubted))
	if replay {
		e.settled = 0
	}
}

// doubt says that the frames from the given one on will run again.
func (e *Events) doubt(frame int) {
	n := before(e.expected, frame)
	if n == len(e.expected) {
		return
	}
	e.doubted = slices.DeleteFunc(e.doubted, func(event emitted) bool { return event.taken })
	e.doubted = append(e.doubted, e.expected[n:]...)
	e.expected = slices.Delete(e.expected, n, len(e.expected))
	// IDs rise in the order of hearing, so this keeps that order within a frame.
	slices.SortFunc(e.doubted, func(a, b emitted) int {
		return cmp.Or(cmp.Compare(a.logFrame, b.logFrame), cmp.Compare(a.ID, b.ID))
	})
	e.reindex()
}

func (e *Events) reindex() {
	if e.index == nil {
		e.index = map[slot]int{}
	}
	clear(e.index)
	for i := len(e.doubted) - 1; i >= 0; i-- {
		event := &e.doubted[i]
		if event.taken {
			continue
		}
		at := slot{event.key, event.logFrame}
		event.next = -1
		if next, ok := e.index[at]; ok {
			event.next = next
		}
		e.index[at] = i
	}
}

// settle gives verdicts to the events before a frame that is final.
func (e *Events) settle(frame int) {
	e.settled = max(e.settled, frame)
	if len(e.expected)+len(e.doubted) == 0 {
		return
	}
	// A later one may yet be emitted again, a few frames on.
	e.cancel(before(e.doubted, frame-nearFrames))
	n := before(e.expected, frame)
	for _, event := range e.expected[:n] {
		event.Fate = game.Confirmed
		e.Report(event.Event)
	}
	e.expected = slices.Delete(e.expected, 0, n)
}

// cancel drops the first n doubted events.
func (e *Events) cancel(n int) {
	if n == 0 {
		return
	}
	for _, event := range e.doubted[:n] {
		if !event.taken {
			event.Fate = game.Cancelled
			e.Report(event.Event)
		}
	}
	e.doubted = slices.Delete(e.doubted, 0, n)
	e.reindex()
}

// before counts the events ahead of the frame.
func before(events []emitted, frame int) int {
	return sort.Search(len(events), func(i int) bool { return events[i].logFrame >= frame })
}
