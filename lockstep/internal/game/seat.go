// Package lockstep, imported as game, holds the plain values that pass between a match and a game. The
// public package exports each of them, and shares its name with this one so that their types print as
// a user writes them.
package lockstep

import (
	"math/rand/v2"

	"github.com/instep-netcode/instep/wire"
)

// A Player is who sits in a seat.
type Player struct {
	Name    string       // up to 128 bytes; control characters arrive as spaces
	Details wire.Message // such as the chosen character: nil, or up to 256 bytes of a type in Messages
}

// Presence says whether anybody is playing a seat.
type Presence uint8

// The kinds of presence.
const (
	Empty Presence = iota
	Playing
	Absent
)

func (p Presence) String() string { return [...]string{"empty", "playing", "absent"}[p] }

// SeatInfo describes one seat.
type SeatInfo struct {
	Player
	Presence Presence
	Ready    bool // for the next round
}

// Setup is what all peers agree on before a round.
type Setup struct {
	Seed     uint64
	Settings wire.Message
	Seats    []SeatInfo
	Rand     *rand.Rand // derived from Seed; do not keep it
}

// A Command is a one-shot message from a seat.
type Command struct {
	Seat    int
	Message wire.Message
}
