package lockstep

import (
	"math/rand/v2"
	"slices"

	"github.com/instep-netcode/instep/lockstep/internal/author"
	"github.com/instep-netcode/instep/lockstep/internal/roster"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// A world is all that the log determines: the game's state, and the match around it.
type world[S, I any] struct {
	state  *S
	inputs []I // of the last frame, by seat
	progress
	// Saved worlds share these, so they are replaced, never modified.
	*sitters
	result wire.Message
}

// progress is where a match stands. Snapshots carry it as it is.
type progress struct {
	Round   int `wire:"range=0..1073741823"` // 0 in the first lobby
	Running bool
	// Start is the log frame of the round's frame 0. Length is its number of frames, once it has ended.
	Start, Length int `wire:"range=0..1073741823"`
	Contested     bool
	Forced        bool // the host has said to start

	Seated, Absent, Suspended, Ready stream.Seats
	Held                             stream.Seats // the sitter has given an input
}

type sitters [MaxSeats]sitter

type sitter struct {
	Player  []byte `wire:"maxlen=511"`   // encoded
	Partial []byte `wire:"maxlen=16384"` // the parts so far of a long command
}

// number returns the round's frame that is the given frame of the log.
func (p *progress) number(frame int) int {
	if p.Running {
		return frame - p.Start
	}
	return p.Length
}

func (w *world[S, I]) setSitter(seat int, s sitter) {
	changed := *w.sitters
	changed[seat], w.sitters = s, &changed
}

// Step runs one frame of the log: its actions, and then the game or the lobby.
func (s *simulation[S, I]) Step(w *world[S, I], frame int, rerun bool) error {
	f := &s.frame
	f.logFrame, f.number, f.rerun, f.events = frame, w.number(frame), rerun, &s.timeline.Events
	f.joined, f.left, f.commands = f.joined[:0], f.left[:0], f.commands[:0]
	f.previous = append(f.previous[:0], w.inputs...)
	if !s.log.Quiet(frame) {
		s.applyActions(w, frame)
	}
	if !w.Running {
		for _, command := range f.commands {
			f.Emit(command)
		}
		return s.startIfReady(w, frame+1)
	}
	if f.number == 0 {
		clear(f.previous)
	}
	f.seated, f.absent, f.seed = w.Seated, w.Absent, s.seed(w.Round)
	if s.cfg.Audit && !rerun {
		if err := s.audit(w); err != nil {
			return err
		}
	} else {
		s.stepGame(w)
	}
	if f.ended {
		w.Running, w.Length, w.Ready, w.result = false, f.number+1, 0, f.result
	}
	return nil
}

func (s *simulation[S, I]) stepGame(w *world[S, I]) {
	f := &s.frame
	f.inputs, f.seeded, f.ended = append(f.inputs[:0], w.inputs...), false, false
	s.step(w.state, f)
}

func (s *simulation[S, I]) applyActions(w *world[S, I], frame int) {
	for seat := range s.log.Streams {
		actions := &s.log.Streams[seat]
		for i := actions.Search(frame); i < actions.Len() && actions.At(i).Frame == frame; i++ {
			s.apply(w, seat, actions.At(i), actions.InputBefore(i))
		}
	}
}

// apply ignores what it cannot decode, as every peer will.
func (s *simulation[S, I]) apply(w *world[S, I], seat int, a stream.Action, lastInput []byte) {
	wasAbsent := w.Absent.Has(seat)
	switch bit := stream.Seat(seat); {
	case a.Kind == stream.Input:
		w.Held, w.Absent, lastInput = w.Held|bit, w.Absent&^bit, a.Data
	case a.Kind == stream.Part || a.Kind == stream.Command:
		s.applyCommand(w, seat, a)
		return
	case len(a.Data) == 0:
		return
	case a.Kind == stream.Signal:
		w.applySignal(bit, author.Signal(a.Data[0]))
	case a.Kind == stream.Seating:
		s.applyMove(w, seat, roster.Move(a.Data[0]), a.Data[1:])
	}
	s.setInput(w, seat, lastInput)
	if isAbsent := w.Absent.Has(seat); isAbsent && !wasAbsent {
		s.frame.Emit(Suspended{seat})
	} else if wasAbsent && !isAbsent && w.Seated.Has(seat) {
		s.frame.Emit(Returned{seat})
	}
}

func (s *simulation[S, I]) setInput(w *world[S, I], seat int, last []byte) {
	// Saved worlds share what an input points to, so it is decoded afresh.
	var zero I
	input := &w.inputs[seat]
	*input = zero
	if !w.Held.Has(seat) {
		return
	}
	if s.inputs.Unmarshal(last, input) != nil {
		*input = zero
	} else if w.Absent.Has(seat) {
		if own, ok := any(input).(interface{ Neutral() I }); ok {
			zero = own.Neutral()
		}
		*input = zero
	}
}

func (s *simulation[S, I]) applyCommand(w *world[S, I], seat int, a stream.Action) {
	data, sat := a.Data, w.sitters[seat]
	if len(sat.Partial) > 0 || a.Kind == stream.Part {
		data, sat.Partial = slices.Concat(sat.Partial, data), nil
		if a.Kind == stream.Part && len(data) <= MaxCommand {
			sat.Partial = data
		}
		w.setSitter(seat, sat)
	}
	if a.Kind == stream.Command {
		if message, err := s.cfg.Messages.Unmarshal(data); err == nil {
			s.frame.commands = append(s.frame.commands, Command{seat, message})
		}
	}
}

func (p *progress) applySignal(seat stream.Seats, signal author.Signal) {
	switch {
	case signal == author.Away:
		p.Absent |= seat
	case p.Running:
	case signal == author.Unready:
		p.Ready &^= seat
	default:
		p.Ready, p.Forced = p.Ready|seat, p.Forced || signal == author.Start
	}
}

func (s *simulation[S, I]) applyMove(w *world[S, I], seat int, move roster.Move, player []byte) {
	f, bit := &s.frame, stream.Seat(seat)
	switch move {
	case roster.Join:
		w.Seated |= bit
		if !w.Running && !s.rules.Lobby {
			w.Ready |= bit
		}
		w.setSitter(seat, sitter{Player: slices.Clone(player)})
		f.joined = append(f.joined, Joined{seat, s.decodePlayer(player)})
		f.Emit(f.joined[len(f.joined)-1])
	case roster.Return:
		w.Suspended &^= bit // it stays absent until its first input
	case roster.Suspend, roster.Split:
		w.Absent, w.Suspended, w.Contested = w.Absent|bit, w.Suspended|bit, w.Contested || move == roster.Split && w.Running
		w.setSitter(seat, sitter{Player: w.sitters[seat].Player})
	case roster.Leave, roster.Kick:
		for _, set := range []*stream.Seats{&w.Seated, &w.Absent, &w.Suspended, &w.Ready, &w.Held} {
			*set &^= bit
		}
		w.setSitter(seat, sitter{})
		f.left = append(f.left, Left{seat, move == roster.Kick})
		f.Emit(f.left[len(f.left)-1])
	}
}

func (s *simulation[S, I]) startIfReady(w *world[S, I], frame int) error {
	here := w.Seated &^ w.Suspended
	if here&^w.Ready != 0 || !w.Forced && (s.rules.Lobby || here.Len() < s.rules.Players) {
		return nil
	}
	w.Round++
	w.Running, w.Start, w.Length, w.Contested, w.Forced, w.result = true, frame, 0, false, false, nil
	s.frame.number = 0
	s.frame.Emit(Started{w.Round})
	return s.initRound(w)
}

// initRound gives the world the state from which its round began.
func (s *simulation[S, I]) initRound(w *world[S, I]) error {
	s.resized = true
	resets := s.touched && s.initial != nil
	if resets {
		// Unlike a rollback, this also takes back what the last Init put in fields tagged "-".
		if err := s.exact.Copy(w.state, s.initial); err != nil {
			return err
		}
	}
	s.touched = s.touched || w.Round > 0
	if game, ok := any(w.state).(interface{ Init(Setup) }); ok && w.Round > 0 {
		// The settings are decoded afresh, since the state may keep and change what they point to.
		seed := s.seed(w.Round)
		game.Init(Setup{seed, s.decodeOptional(s.rules.Settings), s.seats(w), rand.New(rand.NewPCG(scramble(seed), scramble(^seed)))})
	}
	if resets && w.Round > 0 {
		s.restored()
	}
	return nil
}

// seed returns a round's seed. The first round's is the creator's own.
func (s *simulation[S, I]) seed(round int) uint64 {
	return s.rules.Seed + uint64(round-1)*0x9e3779b97f4a7c15
}

func (s *simulation[S, I]) seats(w *world[S, I]) []SeatInfo {
	seats := make([]SeatInfo, len(w.inputs))
	for seat := range (w.Seated & s.log.Every()).All {
		seats[seat] = SeatInfo{s.decodePlayer(w.sitters[seat].Player), presence(w.Seated, w.Absent, seat), w.Ready.Has(seat)}
	}
	return seats
}
