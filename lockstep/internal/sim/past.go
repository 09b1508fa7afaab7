package sim

import (
	"encoding/binary"

	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

// A past is the part of the log that comes before a checkpoint, and that must run to rebuild its state.
type past struct {
	log     *stream.Log
	records []byte
	start   int
	end     int    // the checkpoint's frame
	digest  uint64 // and its digest
}

// openPast returns the checkpoint at which c's round began, and the log between the two.
func openPast(c *Checkpoint, layout stream.Layout) (*Checkpoint, past, error) {
	opening, err := DecodeCheckpoint(c.State)
	if err != nil {
		return nil, past{}, err
	}
	sameRound := opening.Progress.Round == c.Progress.Round && opening.Frame == c.Progress.Start
	if !sameRound || !opening.Progress.Running || opening.Progress.Start != opening.Frame || len(opening.Inputs) != len(c.Inputs) {
		return nil, past{}, ErrBadSnapshot
	}
	p := past{log: stream.NewLog(layout), records: opening.State, start: opening.Frame, end: c.Frame, digest: c.Digest}
	opening.Rules, opening.State = c.Rules, nil
	p.log.Reset(opening.Base)
	return opening, p, nil
}

// reach makes the log hold the frame. It reads one record at a time, so that a long round takes little memory.
func (p *past) reach(frame int) error {
	for p.log.Complete() <= frame {
		p.log.Trim(frame)
		size, n := binary.Uvarint(p.records)
		if n <= 0 || size > uint64(len(p.records)-n) {
			return ErrBadSnapshot
		}
		record := p.records[n : n+int(size)]
		p.records = p.records[n+int(size):]
		if _, ok := stream.ReadFrames(p.log, record); !ok {
			return ErrBadSnapshot
		}
		if p.log.Complete() >= p.end && (p.log.Complete() > p.end || len(p.records) > 0 || p.log.Digest(p.end) != p.digest) {
			return ErrBadSnapshot
		}
	}
	return nil
}
