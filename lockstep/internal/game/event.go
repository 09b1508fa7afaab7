package lockstep

import (
	"fmt"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
)

// Fate is what became of an event.
type Fate uint8

// Every event that a frame emits is heard, and later either confirmed or cancelled.
const (
	Heard Fate = iota
	Confirmed
	Cancelled
)

func (f Fate) String() string { return [...]string{"heard", "confirmed", "cancelled"}[f] }

// An Event is a value that Step emitted, or one of the engine's.
type Event struct {
	Frame int // of the round
	Value any
	Fate  Fate
	ID    int // ties a verdict to what was heard; 0 for an event that gets none
}

// Started says that a round begins. The first is round 1.
type Started struct{ Round int }

// Joined says that a player has taken a seat.
type Joined struct {
	Seat int
	Player
}

// Left says that a seat is free again.
type Left struct {
	Seat   int
	Kicked bool
}

// Suspended says that a seat's player is absent.
type Suspended struct{ Seat int }

// Returned says that a seat's player is back.
type Returned struct{ Seat int }

// Ended says that the round is over, on the same frame for all.
type Ended struct {
	Result    wire.Message
	Contested bool // the match had split, and the other side may have a result of its own
}

// Reset says that a snapshot has replaced the state, so anything derived from earlier frames is void.
type Reset struct{}

// CommandLost returns a command to its sender: the others will never see it.
type CommandLost struct{ Message wire.Message }

// Refused says that a peer was turned away.
type Refused struct {
	Peer   protocol.PeerID
	Reason error
}

// A Desync names the first field in which two states of the same frame differ. It is an event, and an
// error that matches ErrDesync.
type Desync struct {
	Frame int
	Seat  int // whose state this peer's was compared with; -1 if it was an audit's, or is unknown
	// Field is empty if the states could not be compared.
	Field, Here, There string
	Local              bool // this peer was the odd one out
	Arithmetic         bool // the two peers' builds compute with floats in different ways
}

func (d Desync) Error() string {
	if d.Arithmetic {
		return d.difference() + `; the two builds compute with floats in different ways, so make both with "instep go build"`
	}
	return d.difference()
}

func (d Desync) difference() string {
	where := "elsewhere"
	if d.Seat >= 0 {
		where = fmt.Sprintf("at seat %d", d.Seat)
	}
	if d.Field == "" {
		return fmt.Sprintf("frame %d: the checksum here differs from that %s", d.Frame, where)
	}
	return fmt.Sprintf("frame %d: %s is %s here, %s %s", d.Frame, d.Field, d.Here, d.There, where)
}

// Unwrap returns ErrDesync.
func (d Desync) Unwrap() error { return protocol.ErrDesync }
