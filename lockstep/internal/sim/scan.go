package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// A Scanner reads what the players did in a recording, and runs no game.
type Scanner struct {
	// Codec reads the recording's messages.
	Codec Codec

	log   *stream.Log
	match matchState
	rules Rules
}

// A Deed is an action of the log, decoded. Its Value is a [RawInput], a game.Command, or one of the
// engine's events about a seat.
type Deed struct {
	Frame, Seat int
	Value       any
}

// A RawInput is an input as it was encoded. It is valid until the scanner's next Read.
type RawInput []byte

// NewScanner returns a scanner that decodes messages with the given function.
func NewScanner(o *Opening, decodeMessage func(data []byte) (wire.Message, error)) *Scanner {
	anyInput := func([]byte) bool { return true }
	return &Scanner{Codec: Codec{decoder: decodeMessage}, log: stream.NewLog(stream.NewLayout(o.inputFields(), anyInput))}
}

// Restart makes the scanner go on from a checkpoint.
func (s *Scanner) Restart(c *Checkpoint) {
	s.log.Reset(c.Base)
	s.match = c.matchState(s.Codec)
	s.rules = c.Rules
}

// Read returns the deeds in the next record of frames, in the order in which a match applies them.
func (s *Scanner) Read(r Record) ([]Deed, error) {
	s.log.Trim(s.log.Complete())
	if _, err := readFrames(s.log, r); err != nil {
		return nil, err
	}
	var deeds []Deed
	var actions []stream.Seated
	for seat := range s.log.Streams {
		from := s.match.choices.Stream(seat)
		for i := range s.log.Streams[from].Len() {
			actions = append(actions, stream.Seated{Seat: from, Action: s.log.Streams[from].At(i)})
		}
	}
	slices.SortStableFunc(actions, func(a, b stream.Seated) int { return cmp.Compare(a.Frame, b.Frame) })
	for _, a := range actions {
		deeds = s.apply(deeds, a.Seat, a.Action)
	}
	return deeds, nil
}

func (s *Scanner) apply(deeds []Deed, from int, action stream.Action) []Deed {
	seat := s.match.choices.Seat(from)
	if action.Kind == stream.Input {
		deeds = append(deeds, Deed{action.Frame, seat, RawInput(action.Data)})
	}
	var h happenings
	s.match.apply(from, action, &s.rules, s.Codec, &h)
	for _, command := range h.commands {
		deeds = append(deeds, Deed{action.Frame, seat, command})
	}
	for _, notice := range h.notices {
		deeds = append(deeds, Deed{action.Frame, seat, notice})
	}
	return deeds
}

// Follow tells the scanner of a keyframe. It runs no game, so only keyframes tell it when rounds start and end.
func (s *Scanner) Follow(c *Checkpoint) { s.match = c.matchState(s.Codec) }

// ErrBadFrames says that a record is not frames that follow the last.
var ErrBadFrames = errors.New("a record of frames is damaged")

func readFrames(log *stream.Log, r Record) (stream.Sum, error) {
	sum, ok := stream.ReadFrames(log, r.Data)
	if !ok || log.Complete() != r.Frame {
		return stream.NoSum, fmt.Errorf("%w: it should lead to frame %d", ErrBadFrames, r.Frame)
	}
	return sum, nil
}

// Values returns the game's own values in a checkpoint, apart from its state.
func (c Codec) Values(h *Head) (settings, result wire.Message, seats []game.SeatInfo) {
	match := h.matchState(c)
	return c.DecodeOptional(h.Rules.Settings), match.result, match.seats(c)
}
