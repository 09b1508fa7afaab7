package sim

import (
	"errors"
	"fmt"
	"reflect"

	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// A Playback runs a game along what a [Recorder] was given. Package replay builds files, pacing and
// seeking on it.
type Playback[S, I any] struct {
	sim     *Sim[S, I]
	opening *Opening
	// inputsOnly means that no checksum is compared.
	inputsOnly bool
	// These say which of the game's types have changed since the recording.
	inputEdited, messagesEdited, stateEdited bool
}

// NewPlayback takes the state as it was when the match was made. Another game's opening gives ErrMismatch.
// So does a state whose old checksums cannot be computed, unless it is to be run from its inputs only.
func NewPlayback[S, I any](state *S, step func(*S, *Frame[I]), cfg Config, o *Opening, inputsOnly bool) (*Playback[S, I], error) {
	makeKeeper := newKeeper[S]
	if o.IsVersion1 {
		makeKeeper = keeperOfVersion1[S](o)
	}
	s, err := newSim(state, step, cfg, makeKeeper)
	if err != nil {
		return nil, err
	}
	s.ignoresResult = true
	p := &Playback[S, I]{sim: s, opening: o, inputsOnly: inputsOnly}
	if o.IsVersion1 {
		if err := p.readVersion1(); err != nil {
			return nil, err
		}
	}
	own := s.Identity
	p.inputEdited, p.messagesEdited, p.stateEdited = own.Input != o.Input, own.Messages != o.Messages, own.State != o.State
	if !o.IsVersion1 {
		own.Input, own.Messages = o.Input, o.Messages
	}
	if inputsOnly || p.stateEdited && !o.IsVersion1 {
		own.State, own.Initial = o.State, o.Initial
	}
	if inputsOnly {
		own.Version = o.Version
	}
	if err := own.Compare(&o.Identity, "in the recording"); err != nil {
		return nil, err
	}
	return p, p.adapt()
}

// adapt makes the simulation read each edited type by the recording's schema.
func (p *Playback[S, I]) adapt() error {
	s, schemas := p.sim, &p.opening.Schemas
	if p.inputEdited {
		s.inputs.fields = p.opening.inputFields()
		*s.Log = *stream.NewLog(s.inputs.layout())
		s.inputs.unmarshal = func(data []byte, input *I) error { return s.inputs.UnmarshalStored(&schemas.Input, data, input) }
	}
	if messages := s.Codec.Messages; p.messagesEdited {
		p.readMessagesWith(func(data []byte) (wire.Message, error) { return messages.UnmarshalStored(&schemas.Messages, data) })
	}
	var unhashable error
	if p.stateEdited {
		unhashable = p.adaptState()
	}
	switch {
	case p.inputsOnly:
		s.keeper.hashState = func(*S) (uint64, error) { return 0, nil }
	case unhashable != nil:
		return fmt.Errorf("%w: the recording's checksums cannot be computed any more; replay.OpenInputs plays it without them: %w",
			protocol.ErrMismatch, unhashable)
	}
	return nil
}

// adaptState returns why the recording's checksums cannot be computed, if they cannot.
func (p *Playback[S, I]) adaptState() (err error) {
	keeper, stored := p.sim.keeper, &p.opening.Schemas.State
	if p.sim.ByInputs() || p.opening.IsVersion1 || !p.opening.HasSnapshots() {
		err = fmt.Errorf("%w: the state cannot be matched to the recorded one by name", wire.ErrChanged)
		keeper.decodeState = func([]byte, *S) error { return err }
		return err
	}
	exact := keeper.history.Exact()
	keeper.decodeState = func(data []byte, state *S) error { return exact.UnmarshalStored(stored, data, state) }
	keeper.hashState, err = exact.StoredHash(stored)
	return err
}

func (p *Playback[S, I]) readMessagesWith(decode func(data []byte) (wire.Message, error)) {
	p.sim.Codec.decoder = decode
	p.sim.codec = p.sim.Codec
}

// ValuesEdited reports whether the type of the input or of a message has changed since the recording.
func (p *Playback[S, I]) ValuesEdited() bool { return p.inputEdited || p.messagesEdited }

// CheckInput returns why a recorded input cannot be decoded, if it cannot.
func (p *Playback[S, I]) CheckInput(data []byte) error { return p.sim.inputs.unmarshal(data, new(I)) }

// DecodeMessage decodes a recorded message.
func (p *Playback[S, I]) DecodeMessage(data []byte) (wire.Message, error) {
	return p.sim.Codec.decodeMessage(data)
}

// CanSkipTo reports whether loading a keyframe gives what running up to it would. An edited state has
// fields that the keyframe lacks, and an unchecked run may have gone another way.
func (p *Playback[S, I]) CanSkipTo(c *Checkpoint) bool {
	return !p.inputsOnly && (c.StartsRound() || len(c.State) > 0 && !p.stateEdited)
}

// Load jumps to a checkpoint.
func (p *Playback[S, I]) Load(recorded *Checkpoint) error {
	c := *recorded
	if p.sim.ByInputs() == p.opening.HasSnapshots() && c.Progress.Round > 0 && !c.StartsRound() {
		return fmt.Errorf("%w: the recording goes on from a state of another kind, in the middle of a round", protocol.ErrMismatch)
	}
	if c.StartsRound() && (p.stateEdited || p.inputsOnly) {
		c.State = nil // Init also fills the fields that have been added.
	}
	if p.inputsOnly {
		c.Checksum = 0
	}
	p.sim.Log.Reset(c.Base)
	p.sim.Checksums.ExpectNothing()
	err := p.sim.Load(&c, false)
	if err == nil && p.sim.ByInputs() {
		err = p.rebuild(c.Frame)
	}
	if errors.Is(err, wire.ErrChanged) {
		return fmt.Errorf("%w: the recording goes on from a stored state: %w", protocol.ErrMismatch, err)
	}
	return err
}

// rebuild runs the inputs that a checkpoint holds in place of its state, up to its frame.
func (p *Playback[S, I]) rebuild(frame int) error {
	p.sim.pursuit.active = false // No live match is moving on meanwhile.
	return p.sim.Run(frame, frame, frame, frame-p.sim.Head())
}

// Extend takes the next record of frames.
func (p *Playback[S, I]) Extend(r Record) error {
	sum, err := readFrames(p.sim.Log, r)
	if err == nil && !p.inputsOnly {
		p.sim.Checksums.Expect(sum)
	}
	return err
}

// CheckResult returns a Desync unless the round has ended as it had at a checkpoint of this frame.
func (p *Playback[S, I]) CheckResult(c *Checkpoint) error {
	if p.inputsOnly || p.opening.IsVersion1 || p.hasResult(c.Result) {
		return nil
	}
	here, there := p.sim.match.result, p.sim.Codec.decodeResult(c.Result)
	return diverged(game.Desync{Frame: int(c.Progress.Length), Field: resultField, Here: fmt.Sprint(here), There: fmt.Sprint(there)})
}

// hasResult reports whether the round's result is the recorded one, as far as the recording can tell.
func (p *Playback[S, I]) hasResult(recorded StoredResult) bool {
	result := p.sim.match.result
	own := p.sim.Codec.encodeResult(result)
	if len(recorded.Message) == 0 {
		recorded.Message = nil
	}
	if !p.messagesEdited || len(own.Message) == 0 {
		return reflect.DeepEqual(own, recorded)
	}
	messages, stored := p.sim.Codec.Messages, &p.opening.Schemas.Messages
	if recorded.Message != nil {
		equal, _ := messages.EqualStored(stored, recorded.Message[1:], result) // After an error they differ.
		return equal
	}
	// A result was not stored if its type was not yet registered.
	_, err := messages.EqualStored(stored, nil, result)
	return errors.Is(err, wire.ErrChanged) && reflect.ValueOf(recorded).IsZero()
}

func diverged(d game.Desync) error {
	d.Seat, d.Local = -1, true
	return fmt.Errorf("the game no longer plays as it was recorded: %w", d)
}

// Advance runs up to that many of the frames fed. A checksum that differs from the recorded one gives
// a Desync. While seeking, no frame counts as shown. The events are valid until the next call.
func (p *Playback[S, I]) Advance(frames int, seeking bool) ([]game.Event, error) {
	s := p.sim
	s.Seeking = seeking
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
			return s.TakeEvents(), diverged(game.Desync{Frame: int(own.Number)})
		}
	}
	// Trimming costs as much as the log is long, so it waits until half can go.
	if frame := s.KeepFrom(); frame-s.Log.First() > max(protocol.ChecksumsKept, horizon-frame) {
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

// View returns the states before and after the last frame run, valid until the next Load or Advance.
func (p *Playback[S, I]) View() (prev, next *S) { return p.sim.View() }

// Summary describes the match at the current position.
func (p *Playback[S, I]) Summary() Summary { return p.sim.Summary() }
