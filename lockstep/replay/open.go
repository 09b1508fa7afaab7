package replay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
	"github.com/instep-netcode/instep/wire"
)

// Open checks a replay file for damage and returns a Player at its first frame.
// State is what the match was created with, and cfg gives the same Game, Version,
// Messages and FrameRate. The Player owns both state and file.
//
// The game's types may have been edited since, as far as [wire.Load] allows. If a
// field of the state has gone, the checksums cannot be computed any more: that is a
// [lockstep.ErrMismatch], and [OpenInputs] may still play the file.
func Open[S, I any, G lockstep.Game[S, I]](file []byte, state G, cfg lockstep.Config) (*Player[S, I], error) {
	return open(file, state, cfg, false)
}

// OpenInputs is like [Open], but runs the game from Init and the recorded inputs alone,
// whatever its state and Version are now. Nothing checks that the match goes as it did.
// Where a recording starts or jumps in the middle of a round, the state stored there
// must still load by name.
func OpenInputs[S, I any, G lockstep.Game[S, I]](file []byte, state G, cfg lockstep.Config) (*Player[S, I], error) {
	return open(file, state, cfg, true)
}

func open[S, I any, G lockstep.Game[S, I]](file []byte, state G, cfg lockstep.Config, inputsOnly bool) (*Player[S, I], error) {
	x, err := readIndex(file)
	if err != nil {
		return nil, err
	}
	step := func(state *S, f *sim.Frame[I]) { G(state).Step((*lockstep.Frame[I])(f)) }
	playback, err := sim.NewPlayback(state, step, sim.Config{
		Game: cfg.Game, Version: cfg.Version, Messages: cfg.Messages, FrameRate: cfg.FrameRate,
		Verdicts: cfg.Verdicts, StateBudget: cfg.StateBudget, Unsaved: cfg.Unsaved,
	}, x.opening, inputsOnly)
	if err != nil {
		return nil, err
	}
	if playback.ValuesEdited() {
		if err := checkValues(x, playback); err != nil {
			return nil, err
		}
	}
	p := &Player[S, I]{index: x, playback: playback, speed: 1, blend: 1}
	for _, t := range x.takes {
		keyframes := slices.DeleteFunc(slices.Clone(t.marks[1:]), func(m mark) bool {
			return m.Frame > t.trusted || !playback.CanSkipTo(m.Checkpoint)
		})
		p.entries = append(p.entries, slices.Insert(keyframes, 0, t.marks[0]))
	}
	if err := p.load(0, x.takes[0].marks[0]); err != nil {
		return nil, err
	}
	return p, nil
}

// checkValues decodes every input and message into the edited types. A match ignores
// what it cannot decode, so one that no longer fits would otherwise vanish in silence.
func checkValues[S, I any](x *index, playback *sim.Playback[S, I]) error {
	var misfit error
	note := func(err error) {
		if errors.Is(err, wire.ErrChanged) || errors.Is(err, wire.ErrType) {
			misfit = cmp.Or(misfit, err)
		}
	}
	report := func(frame int) error {
		if misfit != nil {
			return fmt.Errorf("%w: near frame %d of the recording: %w", lockstep.ErrMismatch, frame, misfit)
		}
		return nil
	}
	scanner := sim.NewScanner(x.opening, func(data []byte) (wire.Message, error) {
		message, err := playback.DecodeMessage(data)
		note(err)
		return message, err
	})
	err := x.walk(scanner, visitor{
		checkpoint: func(frame int, c *sim.Checkpoint, _ bool) error {
			scanner.Codec.Values(&c.Head)
			for stream, input := range c.Inputs {
				if c.Progress.HasInput.Has(c.Choices.Seat(stream)) {
					note(playback.CheckInput(input))
				}
			}
			return report(frame)
		},
		deed: func(frame int, d sim.Deed) error {
			if input, ok := d.Value.(sim.RawInput); ok {
				note(playback.CheckInput(input))
			}
			return report(frame)
		},
	})
	return cmp.Or(err, report(x.frames()))
}
