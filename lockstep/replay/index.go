package replay

import (
	"fmt"
	"math"

	"github.com/instep-netcode/instep/lockstep/internal/sim"
)

const (
	// maxSpan keeps a few bytes from claiming days of play. Recorders write a record
	// every few hundred frames.
	maxSpan = 1 << 16
	// secondsToHeal is the longest that a peer plays on, and records, with a wrong state.
	secondsToHeal = 5
)

// An index is a file's records, in the order in which they play.
type index struct {
	version int
	opening *sim.Opening
	takes   []take
	cut     bool
	panic   string
}

// A take is an unbroken run of the match, from one restart to the next. Laid end to
// end, takes give the replay its own count of frames, with no gaps or repeats.
type take struct {
	first, last int // log frames
	offset      int // the replay's frame at first
	trusted     int // the last frame whose checksum and keyframe can be relied on
	marks       []mark
	frames      []sim.Record
}

// A mark is a checkpoint, from which frames[next:] go on.
type mark struct {
	*sim.Checkpoint
	next int
}

// place returns the replay's frame that is the given frame of the log.
func (t *take) place(frame int) int { return t.offset + frame - t.first }

func (t *take) end() int { return t.place(t.last) }

func (x *index) frames() int { return x.takes[len(x.takes)-1].end() }

func damaged(cause error) error { return fmt.Errorf("%w: %w", ErrDamaged, cause) }

// readIndex keeps the file.
func readIndex(file []byte) (*index, error) {
	records, cut, err := parse(file)
	switch {
	case err != nil:
		return nil, err
	case len(records) == 0:
		return nil, ErrEmpty
	case records[0].Kind != sim.RecordOpening:
		return nil, fmt.Errorf("%w: it does not say which game it is of", ErrDamaged)
	}
	x := &index{version: int(versionOf(file)), cut: cut}
	x.opening, err = sim.DecodeOpening(records[0].Data, x.version)
	if err != nil {
		return nil, damaged(err)
	}
	checkpoints := sim.CheckpointReader{Opening: x.opening}
	for _, r := range records[1:] {
		if err := x.add(r, &checkpoints); err != nil {
			return nil, damaged(err)
		}
	}
	if len(x.takes) == 0 {
		return nil, ErrEmpty
	}
	return x, nil
}

func (x *index) add(r sim.Record, checkpoints *sim.CheckpointReader) error {
	if r.Kind == sim.RecordRestart {
		c, err := checkpoints.Read(r)
		if err == nil {
			x.restart(c)
		}
		return err
	}
	if len(x.takes) == 0 {
		return fmt.Errorf("the record for frame %d comes before any state", r.Frame)
	}
	switch t := &x.takes[len(x.takes)-1]; {
	case r.Kind == sim.RecordKeyframe && r.Frame == t.last:
		c, err := checkpoints.Read(r)
		t.marks = append(t.marks, mark{c, len(t.frames)})
		return err
	case r.Kind == sim.RecordFrames && r.Frame >= t.last && r.Frame-t.last <= maxSpan:
		t.frames, t.last = append(t.frames, r), r.Frame
	case r.Kind == sim.RecordPanic && r.Frame == t.last:
		x.panic = string(r.Data)
	default:
		return fmt.Errorf("the record for frame %d is out of order", r.Frame)
	}
	return nil
}

// restart drops whatever was recorded from the new state's frame on. It may be the cure
// for a desync, so it also casts doubt on the frames just before.
func (x *index) restart(c *sim.Checkpoint) {
	for len(x.takes) > 0 && x.takes[len(x.takes)-1].first >= c.Frame {
		x.takes = x.takes[:len(x.takes)-1]
	}
	offset := 0
	if len(x.takes) > 0 {
		t := &x.takes[len(x.takes)-1]
		t.last = min(t.last, c.Frame)
		t.trusted = max(t.first, t.last-secondsToHeal*x.opening.FrameRate)
		for t.marks[len(t.marks)-1].Frame > t.last {
			t.marks = t.marks[:len(t.marks)-1]
		}
		offset = t.end()
	}
	x.takes = append(x.takes, take{first: c.Frame, last: c.Frame, offset: offset, trusted: math.MaxInt, marks: []mark{{Checkpoint: c}}})
}

// A visitor is told what a replay holds, in order, with the replay's frame. An error ends the walk.
type visitor struct {
	checkpoint func(frame int, c *sim.Checkpoint, restarts bool) error
	deed       func(frame int, d sim.Deed) error
}

// walk runs no game. A file of version 1 does not say how to read its log, so it has no deeds.
func (x *index) walk(scanner *sim.Scanner, v visitor) error {
	for i := range x.takes {
		t := &x.takes[i]
		scanner.Restart(t.marks[0].Checkpoint)
		for j, m := range t.marks {
			scanner.Follow(m.Checkpoint)
			if err := v.checkpoint(t.place(m.Frame), m.Checkpoint, j == 0); err != nil {
				return err
			}
			if x.opening.IsVersion1 {
				continue
			}
			records := t.frames[m.next:]
			if j+1 < len(t.marks) {
				records = t.frames[m.next:t.marks[j+1].next]
			}
			if err := t.walkDeeds(scanner, records, v); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *take) walkDeeds(scanner *sim.Scanner, records []sim.Record, v visitor) error {
	for _, r := range records {
		deeds, err := scanner.Read(r)
		if err != nil {
			return damaged(err)
		}
		for _, d := range deeds {
			if d.Frame >= t.last { // a restart has superseded the rest
				return nil
			}
			if err := v.deed(t.place(d.Frame), d); err != nil {
				return err
			}
		}
	}
	return nil
}
