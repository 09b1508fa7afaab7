package sim

import (
	"slices"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/schedule"
)

// Choices are what the players have changed between rounds. Saved states share them, so they are
// replaced, never modified.
type Choices struct {
	// Streams gives the stream of each of the game's seats, since players who swap seats keep their streams.
	// It is empty until any have.
	Streams []uint8 `wire:"maxlen=128"`
	// Revision counts the changes of settings, and wraps.
	Revision uint8
	// Next are the settings for the next round, if HasNext. Draft is the parts so far of later ones.
	HasNext     bool
	Next, Draft []byte `wire:"maxlen=65536"`

	// current are those with which the latest round began. A checkpoint has them in its rules.
	current []byte `wire:"-"`
}

// Stream returns the stream that drives one of the game's seats.
func (c *Choices) Stream(seat int) int {
	if uint(seat) >= uint(len(c.Streams)) {
		return seat
	}
	return int(c.Streams[seat])
}

// Seat returns the game's seat that a stream drives.
func (c *Choices) Seat(stream int) int {
	if len(c.Streams) == 0 || stream < 0 {
		return stream
	}
	return slices.Index(c.Streams, uint8(stream))
}

// fit reports whether the streams are each of so many, once.
func (c *Choices) fit(seats int) bool {
	var seen protocol.Seats
	for _, stream := range c.Streams {
		seen.Add(protocol.Seat(int(stream)))
	}
	return len(c.Streams) == 0 || len(c.Streams) == seats && seen == protocol.FirstSeats(seats)
}

// Settings returns those that the players see: the next round's.
func (c *Choices) Settings() []byte {
	if c.HasNext {
		return c.Next
	}
	return c.current
}

// started returns the choices of a round that begins.
func (c Choices) started() *Choices {
	c.current = c.Settings()
	c.HasNext = false
	c.Next = nil
	c.Draft = nil
	return &c
}

// swapped returns the choices with two of so many seats exchanged.
func (c Choices) swapped(a, b, seats int) *Choices {
	streams := make([]uint8, seats)
	for seat := range streams {
		streams[seat] = uint8(c.Stream(seat))
	}
	streams[a], streams[b] = streams[b], streams[a]
	c.Streams = streams
	return &c
}

// withPart returns the choices after a part of new settings. The last part raises the revision.
func (c Choices) withPart(flags byte, part []byte) *Choices {
	isFirst := flags&schedule.FirstPart != 0
	if isFirst {
		c.Draft = nil
	}
	// The first part may have come during a round, and been ignored.
	if !isFirst && len(c.Draft) == 0 || len(c.Draft)+len(part) > protocol.MaxSettings {
		c.Draft = nil
		return &c
	}
	c.Draft = slices.Concat(c.Draft, part)
	if flags&schedule.LastPart != 0 {
		c.Revision++
		c.HasNext = true
		c.Next = c.Draft
		c.Draft = nil
	}
	return &c
}
