package replay

import (
	"fmt"
	"math"

	"github.com/instep-netcode/instep/lockstep/internal/sim"
)

// maxSpan keeps a few bytes from claiming days of play. Recorders write a record
// every few hundred frames.
const maxSpan = 1 << 16

// A take is an unbroken run of the match, from one restart to the next. Laid end to
// end, takes give the replay its own count of frames, with no gaps or repeats.
type take struct {
	first, last int // log frames
	offset      int // the replay's frame at first
	trusted     int // the last frame whose checksum and keyframe can be relied on
	marks       []mark
	frames      []sim.Record
}

// A mark is a stored state, from which frames[next:] go on.
type mark struct {
	state sim.Record
	next  int
}

func (t *take) end() int { return t.offset + t.last - t.first }

// arrange takes the records that follow the opening. A restart may be the cure for
// a desync, so it casts doubt on that many frames before it.
func arrange(records []sim.Record, doubt int) ([]take, error) {
	var takes []take
	for _, r := range records {
		if r.Kind == sim.RecordRestart {
			takes = restart(takes, r, doubt)
		} else if len(takes) == 0 || !takes[len(takes)-1].extend(r) {
			return nil, fmt.Errorf("%w: the record for frame %d is out of order", ErrDamaged, r.Frame)
		}
	}
	if len(takes) == 0 {
		return nil, ErrEmpty
	}
	return takes, nil
}

// restart drops whatever was recorded from the new state's frame on.
func restart(takes []take, state sim.Record, doubt int) []take {
	for len(takes) > 0 && takes[len(takes)-1].first >= state.Frame {
		takes = takes[:len(takes)-1]
	}
	offset := 0
	if len(takes) > 0 {
		t := &takes[len(takes)-1]
		t.last = min(t.last, state.Frame)
		t.trusted = max(t.first, t.last-doubt)
		for t.marks[len(t.marks)-1].state.Frame > t.trusted {
			t.marks = t.marks[:len(t.marks)-1]
		}
		offset = t.end()
	}
	return append(takes, take{first: state.Frame, last: state.Frame, offset: offset, trusted: math.MaxInt, marks: []mark{{state: state}}})
}

func (t *take) extend(r sim.Record) (inOrder bool) {
	switch {
	case r.Kind == sim.RecordKeyframe && r.Frame == t.last:
		t.marks = append(t.marks, mark{r, len(t.frames)})
	case r.Kind == sim.RecordFrames && r.Frame >= t.last && r.Frame-t.last <= maxSpan:
		t.frames, t.last = append(t.frames, r), r.Frame
	default:
		return false
	}
	return true
}
