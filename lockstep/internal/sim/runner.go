package sim

import (
	"fmt"
	"math/rand/v2"

	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/lockstep/internal/timeline"
)

// A world is all that the log determines at one frame: the game's state, and the match around it.
type world[S, I any] struct {
	matchState
	state  *S
	inputs []I // of the last frame, by seat
}

func (w *world[S, I]) copyMatch(from *world[S, I]) {
	w.matchState = from.matchState
	w.inputs = append(w.inputs[:0], from.inputs...)
}

// A runner steps worlds along the log. It is what the timeline runs.
type runner[S, I any] struct {
	log     *stream.Log
	keeper  *keeper[S]
	inputs  *inputCodec[I]
	codec   Codec
	rules   Rules
	step    func(*S, *Frame[I])
	auditor *auditor[S, I] // nil unless Audit is set
	events  *timeline.Events
	frame   Frame[I]
}

// Step runs one frame of the log: its actions, and then the game or the lobby.
func (r *runner[S, I]) Step(w *world[S, I], frame int, rerun bool) error {
	f := &r.frame
	f.logFrame = frame
	f.number = w.number(frame)
	f.rerun = rerun
	f.events = r.events
	f.clear()
	f.previous = append(f.previous[:0], w.inputs...)
	if !r.log.Quiet(frame) {
		r.applyActions(w, frame)
	}
	if !w.Running {
		return r.stepLobby(w, frame)
	}
	if f.number == 0 {
		clear(f.previous)
	}
	f.seated = w.Seated
	f.absent = w.Absent
	f.seed = r.rules.seed(w.Round)
	if r.auditor == nil || rerun {
		r.stepGame(w)
	} else if err := r.auditor.run(f, func() { r.stepGame(w) }); err != nil {
		return err
	}
	if f.ended {
		w.endRound(f.number+1, f.result)
	}
	return nil
}

func (r *runner[S, I]) stepGame(w *world[S, I]) {
	f := &r.frame
	f.inputs = append(f.inputs[:0], w.inputs...)
	f.seeded = false
	f.ended = false
	r.step(w.state, f)
}

func (r *runner[S, I]) stepLobby(w *world[S, I], frame int) error {
	f := &r.frame
	for _, command := range f.commands {
		f.Emit(command)
	}
	if !w.isReady(&r.rules) {
		return nil
	}
	w.startRound(frame + 1)
	f.number = 0
	f.Emit(game.Started{Round: w.Round})
	return r.beginRound(w)
}

// beginRound gives the world the state from which its round began.
func (r *runner[S, I]) beginRound(w *world[S, I]) error {
	if w.Round == 0 {
		return r.keeper.reset()
	}
	seed := r.rules.seed(w.Round)
	return r.keeper.begin(game.Setup{
		Seed: seed,
		// The settings are decoded afresh, since the state may keep and change what they point to.
		Settings: r.codec.DecodeOptional(r.rules.Settings),
		Seats:    w.seats(r.codec),
		Rand:     rand.New(rand.NewPCG(protocol.Scramble(seed), protocol.Scramble(^seed))),
	})
}

func (r *runner[S, I]) applyActions(w *world[S, I], frame int) {
	f := &r.frame
	for seat := range r.log.Streams {
		actions := &r.log.Streams[seat]
		first := actions.Search(frame)
		next := first
		for ; next < actions.Len() && actions.At(next).Frame == frame; next++ {
			w.apply(seat, actions.At(next), &r.rules, r.codec, &f.happenings)
		}
		if next > first {
			r.setInput(w, seat, actions.InputBefore(next))
		}
	}
	for _, notice := range f.notices {
		f.Emit(notice)
	}
}

func (r *runner[S, I]) setInput(w *world[S, I], seat int, latest []byte) {
	r.inputs.decode(&w.inputs[seat], latest, w.HasInput.Has(seat), w.Absent.Has(seat))
}

func (r *runner[S, I]) New() *world[S, I] { return &world[S, I]{state: new(S)} }

func (r *runner[S, I]) Copy(saved, live *world[S, I]) error {
	saved.copyMatch(live)
	return r.keeper.save(saved.state)
}

func (r *runner[S, I]) Restore(live, saved *world[S, I]) error {
	live.copyMatch(saved)
	return r.keeper.restore(saved.state, saved.Round > 0)
}

// snapshot encodes a world's checkpoint. It needs the log from the frame on.
func (r *runner[S, I]) snapshot(w *world[S, I], frame int) (data []byte, err error) {
	head := Head{Base: r.log.Base(frame), Rules: r.rules, Progress: w.Progress, Players: w.players, Result: r.codec.encodeResult(w.result)}
	if w.Round == 0 {
		return head.encode()
	}
	head.Checksum, err = r.keeper.hash(w.state)
	if err != nil {
		return nil, err
	}
	data, err = head.encode()
	if err != nil {
		return nil, err
	}
	return r.keeper.encode(data, w.state)
}

// load makes the checkpoint the live world. If hasBegun, Init has already run for the world's round.
func (r *runner[S, I]) load(w *world[S, I], c *Checkpoint, hasBegun bool) error {
	if !r.keeper.isSaved() && (r.keeper.touched || c.Progress.Round > 0) {
		return ErrUnsavedEntry
	}
	hasBegun = hasBegun && w.Round == c.Progress.Round && r.rules.Seed == c.Rules.Seed
	r.rules = c.Rules
	w.matchState = matchState{Progress: c.Progress, players: c.Players, result: r.codec.decodeResult(c.Result)}
	w.inputs = make([]I, len(c.Inputs))
	for seat, latest := range c.Inputs {
		r.setInput(w, seat, latest)
	}
	if !hasBegun {
		if err := r.beginRound(w); err != nil {
			return err
		}
	}
	if w.Round == 0 {
		return nil
	}
	if err := r.keeper.decode(c.State); err != nil {
		return fmt.Errorf("%w: %w", ErrBadSnapshot, err)
	}
	if sum, err := r.keeper.hash(w.state); err != nil || sum != c.Checksum {
		return fmt.Errorf("%w, or UnmarshalBinary or Restored does not leave the state as it was saved", ErrBadSnapshot)
	}
	return nil
}

// ErrUnsavedEntry is the error for a peer that would need a snapshot of an Unsaved state.
var ErrUnsavedEntry = fmt.Errorf("%w: its state is Unsaved, so nobody can enter once it has started", protocol.ErrClosed)
