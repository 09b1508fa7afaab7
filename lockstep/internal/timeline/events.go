package timeline

import (
	"cmp"
	"reflect"
	"slices"
)

// Fate is what became of an event.
type Fate uint8

// Every event is heard, and later either confirmed or cancelled.
const (
	Heard Fate = iota
	Confirmed
	Cancelled
)

// nearFrames is how far a correction may move an event that still counts as the one already heard.
const nearFrames = 4

// An Event is a value that a step emitted.
type Event struct {
	Frame int // in the log
	Label int // the frame as the game counts it
	ID    int
	Value any
	taken bool
}

// Events makes each event heard once, however often its frame runs.
type Events struct {
	Report func(Event, Fate)

	expected []Event // emitted by the latest run of their frames, in order
	doubted  []Event // heard, then rolled back; cancelled if not emitted again before they are confirmed
	next     int     // in doubted: what a run that changed nothing emits next
	settled  int     // frames before this one have had their verdicts
	count    int
}

// Emit takes an event from the frame being run.
func (e *Events) Emit(frame, label int, value any) {
	if frame < e.settled {
		return
	}
	event := Event{Frame: frame, Label: label, Value: value}
	if i := e.recognise(frame, value); i >= 0 {
		event.ID, e.doubted[i].taken, e.next = e.doubted[i].ID, true, i+1
	} else {
		e.count++
		event.ID = e.count
		e.Report(event, Heard)
	}
	e.expected = append(e.expected, event)
}

// recognise finds the doubted event that equals the value and lies nearest to the frame.
func (e *Events) recognise(frame int, value any) int {
	same := func(i int) bool { return !e.doubted[i].taken && reflect.DeepEqual(e.doubted[i].Value, value) }
	if e.next < len(e.doubted) && e.doubted[e.next].Frame == frame && same(e.next) {
		return e.next
	}
	found, least := -1, nearFrames+1
	for i := before(e.doubted, frame-nearFrames); i < len(e.doubted) && e.doubted[i].Frame-frame < least; i++ {
		if distance := max(frame-e.doubted[i].Frame, e.doubted[i].Frame-frame); distance < least && same(i) {
			found, least = i, distance
		}
	}
	return found
}

// Restart cancels all that is unconfirmed. With replay, frames that had their verdicts may be heard again.
func (e *Events) Restart(replay bool) {
	e.doubt(0)
	e.cancel(len(e.doubted))
	if replay {
		e.settled = 0
	}
}

func (e *Events) doubt(frame int) {
	n := before(e.expected, frame)
	e.doubted = slices.DeleteFunc(e.doubted, func(event Event) bool { return event.taken })
	e.doubted = append(e.doubted, e.expected[n:]...)
	slices.SortStableFunc(e.doubted, func(a, b Event) int { return cmp.Compare(a.Frame, b.Frame) })
	e.expected = slices.Delete(e.expected, n, len(e.expected))
	e.next = before(e.doubted, frame)
}

func (e *Events) confirm(frame int) {
	e.settled = max(e.settled, frame)
	if len(e.expected)+len(e.doubted) == 0 {
		return
	}
	e.cancel(before(e.doubted, frame-nearFrames)) // later ones may yet turn up
	n := before(e.expected, frame)
	for _, event := range e.expected[:n] {
		e.Report(event, Confirmed)
	}
	e.expected = slices.Delete(e.expected, 0, n)
}

func (e *Events) cancel(n int) {
	for _, event := range e.doubted[:n] {
		if !event.taken {
			e.Report(event, Cancelled)
		}
	}
	e.doubted, e.next = slices.Delete(e.doubted, 0, n), 0
}

// before counts the events ahead of the frame.
func before(events []Event, frame int) int {
	n, _ := slices.BinarySearchFunc(events, frame, func(e Event, frame int) int { return cmp.Compare(e.Frame, frame) })
	return n
}
