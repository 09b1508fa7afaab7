package sim

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"

	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/lockstep/internal/timeline"
	"github.com/instep-netcode/instep/wire"
)

// A world is all that the log determines at one frame: the game's state, and the match around it.
type world[S, I any] struct {
	matchState
	// state is the live state, or a readable copy of a tree. A graph has only the live one.
	state  *S
	inputs []I // of the last frame, by seat

	// Of a saved world.
	saved wire.Saved[S]
	sum   uint64 // a graph's checksum, if its frame is checked
}

func (w *world[S, I]) copyMatch(from *world[S, I]) {
	w.matchState = from.matchState
	if len(w.inputs) != len(from.inputs) {
		w.inputs = make([]I, len(from.inputs))
	}
	copy(w.inputs, from.inputs)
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
	past    past // ends at 0 unless the state is being rebuilt
	drawn   int  // the frame that will be drawn
}

// Step runs one frame of the log: its actions, and then the game or the lobby.
func (r *runner[S, I]) Step(w *world[S, I], frame int, rerun bool) error {
	f := &r.frame
	f.logFrame = frame
	f.number = w.number(frame)
	f.rerun = rerun
	f.shown = frame == r.drawn && !rerun
	f.events = r.events
	f.clear()
	copy(f.previous, w.inputs)
	log := r.log
	if frame < r.past.end {
		if err := r.past.reach(frame); err != nil {
			return err
		}
		log, f.events, f.shown = r.past.log, nil, false
	}
	if !log.Quiet(frame) {
		r.applyActions(w, log, frame)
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
		r.stepGame(w.state, f, w.inputs)
	} else if err := r.auditor.run(f, func(state *S) { r.stepGame(state, f, w.inputs) }); err != nil {
		return err
	}
	if f.ended {
		w.endRound(f.number+1, f.result)
	} else if f.stop != nil {
		w.endRound(f.number+1, r.codec.decodeResult(*f.stop))
	}
	return nil
}

func (r *runner[S, I]) stepGame(state *S, f *Frame[I], inputs []I) {
	copy(f.inputs, inputs)
	f.seeded = false
	f.ended = false
	r.step(state, f)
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
	if r.auditor != nil {
		r.auditor.begin(r.setup(w))
	}
	return r.keeper.begin(r.setup(w))
}

func (r *runner[S, I]) setup(w *world[S, I]) game.Setup {
	seed := r.rules.seed(w.Round)
	return game.Setup{
		Seed: seed,
		// The settings are decoded afresh, since the state may keep and change what they point to.
		Settings: r.codec.DecodeOptional(w.choices.current),
		Seats:    w.seats(r.codec),
		Rand:     rand.New(rand.NewPCG(protocol.Scramble(seed), protocol.Scramble(^seed))),
	}
}

func (r *runner[S, I]) applyActions(w *world[S, I], log *stream.Log, frame int) {
	f := &r.frame
	seating := w.choices
	for seat := range log.Streams {
		from := seating.Stream(seat)
		actions := &log.Streams[from]
		first, end := actions.On(frame)
		if first == end {
			continue
		}
		for i := first; i < end; i++ {
			w.apply(from, actions.At(i), &r.rules, r.codec, &f.happenings)
		}
		r.setInput(w, w.choices.Seat(from), actions.InputBefore(end))
	}
	// Players who have swapped seats take their inputs with them.
	for seat := 0; w.choices != seating && seat < len(log.Streams); seat++ {
		actions := &log.Streams[w.choices.Stream(seat)]
		r.setInput(w, seat, actions.InputBefore(actions.Search(frame+1)))
	}
	for _, notice := range f.notices {
		f.Emit(notice)
	}
}

func (r *runner[S, I]) setInput(w *world[S, I], seat int, latest []byte) {
	r.inputs.decode(&w.inputs[seat], latest, w.HasInput.Has(seat), w.Absent.Has(seat))
}

func (r *runner[S, I]) New() *world[S, I] { return new(world[S, I]) }

func (r *runner[S, I]) Restore(live, saved *world[S, I]) error {
	live.copyMatch(saved)
	if r.auditor != nil {
		r.auditor.twin = nil
	}
	if saved.Round == 0 {
		return r.keeper.reset()
	}
	return r.keeper.restore(&saved.saved)
}

// encodeTree appends the snapshot of a world's state.
func (r *runner[S, I]) encodeTree(dst []byte, w *world[S, I]) ([]byte, error) {
	if w.state == r.keeper.live {
		return r.keeper.history.Append(dst, nil)
	}
	return r.keeper.history.Append(dst, &w.saved)
}

// load makes the checkpoint the live world. If hasBegun, Init has already run for the world's round.
// For a state that is no tree, it must be an opening, or of the first lobby.
func (r *runner[S, I]) load(w *world[S, I], c *Checkpoint, hasBegun bool) error {
	k := r.keeper
	if k.touched && !k.canBeginAgain() {
		return ErrUnsavedEntry
	}
	isOpening := c.isOpening()
	hasBegun = hasBegun && !isOpening && w.Round == c.Progress.Round
	hasBegun = hasBegun && r.rules.Seed == c.Rules.Seed && bytes.Equal(w.choices.current, c.Rules.Settings)
	// A state that is read by another schema leaves the added fields alone, so they must come from Init again.
	hasBegun = hasBegun && c.schema == nil && k.decodeState == nil
	r.rules = c.Rules
	w.matchState = c.matchState(r.codec)
	w.inputs = make([]I, len(c.Inputs))
	r.frame.inputs = make([]I, len(c.Inputs))
	r.frame.previous = make([]I, len(c.Inputs))
	for from, latest := range c.Inputs {
		r.setInput(w, w.choices.Seat(from), latest)
	}
	if !hasBegun {
		if err := r.beginRound(w); err != nil {
			return err
		}
	}
	if w.Round == 0 {
		return nil
	}
	if isOpening {
		if sum, err := k.hash(w.state); err != nil || sum != c.Checksum {
			return cmp.Or(err, errOtherOpening)
		}
		return nil
	}
	if c.schema != nil {
		return k.decodeStored(c.schema, c.State)
	}
	if err := k.decode(c.State); err != nil {
		return fmt.Errorf("%w: %w", ErrBadSnapshot, err)
	}
	if sum, err := k.hash(w.state); err != nil || sum != c.Checksum {
		return fmt.Errorf("%w, or UnmarshalBinary or Restored does not leave the state as it was saved", ErrBadSnapshot)
	}
	return nil
}

// isOpening reports whether the checkpoint is of a round's frame 0, and leaves its state to Init.
func (c *Checkpoint) isOpening() bool {
	return len(c.State) == 0 && c.StartsRound()
}

var errOtherOpening = fmt.Errorf("%w: the state just after Init has other values; start from equal states, "+
	"and let Init depend only on its Setup", protocol.ErrMismatch)

// ErrUnsavedEntry is the error for a peer that would have to run a round again, and cannot get back to its start.
var ErrUnsavedEntry = fmt.Errorf("%w: an Unsaved state needs a method Init to run a round again", protocol.ErrClosed)
