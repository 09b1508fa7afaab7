package lockstep

import (
	"errors"
	"fmt"
	"slices"

	"github.com/instep-netcode/instep/lockstep/internal/feed"
	"github.com/instep-netcode/instep/wire"
)

// A Playback runs a game along what a [Recorder] was given. Package replay builds files, pacing and
// seeking on it.
type Playback[S, I any] struct {
	sim    *simulation[S, I]
	opened bool
}

// NewPlayback takes the state as it was given to New. Of the configuration, it reads Game, Version,
// Messages, FrameRate, Verdicts and StateBudget.
func NewPlayback[S, I any, G Game[S, I]](state G, cfg Config) (*Playback[S, I], error) {
	sim, err := newSimulation(state, Config{
		Game: cfg.Game, Version: cfg.Version, Messages: cfg.Messages, FrameRate: cfg.FrameRate,
		Verdicts: cfg.Verdicts, StateBudget: cfg.StateBudget, Classic: true,
	})
	if err != nil {
		return nil, err
	}
	return &Playback[S, I]{sim: sim}, nil
}

// Feed takes the next record. A state makes playback jump to it, and frames extend the horizon.
// Another game's opening gives [ErrMismatch].
func (p *Playback[S, I]) Feed(r Record) error {
	s := p.sim
	switch {
	case r.Kind == RecordOpening:
		var recorded identity
		if err := wire.Unmarshal(r.Data, &recorded); err != nil {
			return fmt.Errorf("the opening record is damaged: %w", err)
		}
		err := s.identity.compare(&recorded, "in the recording")
		p.opened = err == nil
		return err
	case !p.opened:
		return errors.New("the recording has no opening record")
	case r.Kind == RecordRestart || r.Kind == RecordKeyframe:
		snap, err := parseSnapshot(slices.Clone(r.Data))
		if err != nil {
			return err
		}
		snap.restartLog(s.log)
		s.timeline.Events.Restart(true)
		s.sums.expected = nil
		return s.load(snap)
	case r.Kind != RecordFrames || !s.loaded:
		return fmt.Errorf("a record of kind %d is out of place", r.Kind)
	}
	sum, ok := feed.ReadFrames(s.log, r.Data)
	if !ok {
		return fmt.Errorf("the record of the frames before %d is damaged", r.Frame)
	}
	s.sums.expect(sum)
	return nil
}

// Advance runs up to that many of the frames fed. A checksum that differs from the recorded one gives
// a [Desync]. The events are valid until the next call.
func (p *Playback[S, I]) Advance(frames int) ([]Event, error) {
	s := p.sim
	if !s.loaded {
		return nil, nil
	}
	at, horizon := p.Position()
	target := at + min(frames, horizon-at)
	// In steps, so that no checksum is forgotten before it is verified.
	for done := false; !done; done = s.timeline.Head() >= target {
		if err := s.run(horizon, target, len(s.sums.ring)/4); err != nil {
			return s.mail.take(), err
		}
		for len(s.ends) > 0 {
			s.announceEnd()
		}
		if own := s.sums.verify(); own != nil {
			return s.mail.take(), fmt.Errorf("the game no longer plays as it was recorded: %w", Desync{Frame: own.number, Seat: -1, Local: true})
		}
	}
	// Trimming costs as much as the log is long, so it waits until half can go.
	if _, frame := s.timeline.Confirmed(); frame-s.log.First() > max(len(s.sums.ring), horizon-frame) {
		s.log.Trim(frame)
	}
	return s.mail.take(), nil
}

// Position returns the next frame of the log to run, and the frame up to which it has been fed.
func (p *Playback[S, I]) Position() (at, horizon int) {
	if !p.sim.loaded {
		return 0, 0
	}
	return p.sim.timeline.Head(), p.sim.log.Complete()
}

// View returns the states before and after the last frame run, valid until the next Feed or Advance.
func (p *Playback[S, I]) View() (prev, next *S) { return p.sim.view() }

// Status describes the match at the current position.
func (p *Playback[S, I]) Status() Status {
	status := p.sim.status()
	status.Spectating = true
	return status
}
