package sim

import (
	"errors"
	"fmt"
	"slices"

	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// A Playback runs a game along what a [Recorder] was given. Package replay builds files, pacing and
// seeking on it.
type Playback[S, I any] struct {
	sim    *Sim[S, I]
	decode func(snapshot []byte) (*Checkpoint, error)
	opened bool
}

// NewPlayback takes the state as it was when the match was made.
func NewPlayback[S, I any](state *S, step func(*S, *Frame[I]), cfg Config) (*Playback[S, I], error) {
	s, err := New(state, step, cfg)
	if err != nil {
		return nil, err
	}
	return &Playback[S, I]{sim: s, decode: DecodeCheckpoint}, nil
}

// Feed takes the next record. A state makes playback jump to it, and frames extend the horizon.
// Another game's opening gives ErrMismatch.
func (p *Playback[S, I]) Feed(r Record) error {
	s := p.sim
	switch {
	case r.Kind == RecordOpening:
		var recorded protocol.Identity
		if err := wire.Unmarshal(r.Data, &recorded); err != nil {
			return fmt.Errorf("the opening record is damaged: %w", err)
		}
		err := s.Identity.Compare(&recorded, "in the recording")
		p.opened = err == nil
		return err
	case !p.opened:
		return errors.New("the recording has no opening record")
	case r.Kind == RecordRestart || r.Kind == RecordKeyframe:
		c, err := p.decode(slices.Clone(r.Data))
		if err != nil {
			return err
		}
		s.Log.Reset(c.Base)
		s.Checksums.ExpectNothing()
		return s.Load(c, false)
	case r.Kind != RecordFrames || !s.loaded:
		return fmt.Errorf("a record of kind %d is out of place", r.Kind)
	}
	sum, ok := stream.ReadFrames(s.Log, r.Data)
	if !ok {
		return fmt.Errorf("the record of the frames before %d is damaged", r.Frame)
	}
	s.Checksums.Expect(sum)
	return nil
}

// Advance runs up to that many of the frames fed. A checksum that differs from the recorded one gives
// a Desync. The events are valid until the next call.
func (p *Playback[S, I]) Advance(frames int) ([]game.Event, error) {
	s := p.sim
	if !s.loaded {
		return nil, nil
	}
	at, horizon := p.Position()
	target := at + min(frames, horizon-at)
	// In steps, so that no checksum is forgotten before it is verified.
	for done := false; !done; done = s.timeline.Head() >= target {
		if err := s.Run(horizon, horizon, target, protocol.ChecksumsKept/4); err != nil {
			return s.TakeEvents(), err
		}
		for len(s.Ends.waiting) > 0 {
			s.AnnounceEnd()
		}
		if own := s.Checksums.Verify(); own != nil {
			return s.TakeEvents(), fmt.Errorf("the game no longer plays as it was recorded: %w", game.Desync{Frame: int(own.Number), Seat: -1, Local: true})
		}
	}
	// Trimming costs as much as the log is long, so it waits until half can go.
	if _, frame := s.timeline.Confirmed(); frame-s.Log.First() > max(protocol.ChecksumsKept, horizon-frame) {
		s.Log.Trim(frame)
	}
	return s.TakeEvents(), nil
}

// Position returns the next frame of the log to run, and the frame up to which it has been fed.
func (p *Playback[S, I]) Position() (at, horizon int) {
	if !p.sim.loaded {
		return 0, 0
	}
	return p.sim.timeline.Head(), p.sim.Log.Complete()
}

// View returns the states before and after the last frame run, valid until the next Feed or Advance.
func (p *Playback[S, I]) View() (prev, next *S) { return p.sim.View() }

// Summary describes the match at the current position.
func (p *Playback[S, I]) Summary() Summary { return p.sim.Summary() }
