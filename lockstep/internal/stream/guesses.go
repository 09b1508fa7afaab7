package stream

import (
	"bytes"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// guesses follows the actions that lie past a log's horizons, so that the game is rolled back only if one
// of them turns out wrong.
type guesses struct {
	standing []Seated // in the streams now
	changed  bool     // since the game last ran

	// The game last ran with these, and they were all that their seats had from a frame on.
	run      []Seated
	runSeats protocol.Seats
	runFrom  int
}

func (g *guesses) retract(streams []Stream) {
	for _, guess := range g.standing {
		s := &streams[guess.Seat]
		s.keep(s.Search(s.Horizon))
		g.changed = true
	}
	g.standing = g.standing[:0]
}

// compare returns the earliest frame on which the streams differ from those that the game last ran with.
// The game is then taken to run with them as they are, complete up to the horizon.
func (g *guesses) compare(streams []Stream, horizon int) int {
	frame := protocol.Never
	for seat := range g.runSeats.All {
		frame = min(frame, g.firstDifference(seat, &streams[seat]))
	}
	g.run = append(g.run[:0], g.standing...)
	g.runSeats = protocol.Seats{}
	for _, guess := range g.run {
		g.runSeats.Add(protocol.Seat(guess.Seat))
	}
	g.runFrom = horizon
	g.changed = false
	return frame
}

func (g *guesses) firstDifference(seat int, s *Stream) int {
	i := s.Search(g.runFrom)
	for _, guess := range g.run {
		if guess.Seat != seat {
			continue
		}
		if i == s.Len() {
			return guess.Frame
		}
		if a := s.At(i); a.Frame != guess.Frame || a.Kind != guess.Kind || !bytes.Equal(a.Data, guess.Data) {
			return min(a.Frame, guess.Frame)
		}
		i++
	}
	if i < s.Len() {
		return s.At(i).Frame
	}
	return protocol.Never
}
