package lockstep

import (
	"fmt"

	"github.com/instep-netcode/instep/lockstep/internal/timeline"
	"github.com/instep-netcode/instep/wire"
)

// Fate is what became of an event.
type Fate uint8

// Every event is Heard once. With Config.Verdicts, one that a frame emitted is reported again, as
// Confirmed or Cancelled.
const (
	Heard     = Fate(timeline.Heard)
	Confirmed = Fate(timeline.Confirmed)
	Cancelled = Fate(timeline.Cancelled)
)

func (f Fate) String() string { return [...]string{"heard", "confirmed", "cancelled"}[f] }

// An Event is a value that Step emitted, or one of this package's.
//
// [Started], [Joined], [Left], [Suspended], [Returned] and [Command] come from frames, as the game's
// own events do. [Ended], [Reset], [Desync], [CommandLost] and [Refused] are final when heard.
type Event struct {
	Frame int // of the round
	Value any
	Fate  Fate
	ID    int // ties a verdict to what was heard; 0 for a final event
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
	Peer   PeerID
	Reason error
}

// A Desync names the first field in which two states of the same frame differ. It is an event, and an
// error that matches [ErrDesync].
type Desync struct {
	Frame int
	Seat  int // whose state this peer's was compared with; -1 if it was an audit's, or is unknown
	// Field is empty if the states could not be compared.
	Field, Here, There string
	Local              bool // this peer was the odd one out
}

func (d Desync) Error() string {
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
func (d Desync) Unwrap() error { return ErrDesync }

// A mailbox collects events, and leaves those that it handed out untouched until it next does.
type mailbox struct{ filling, handedOut []Event }

func (m *mailbox) add(e Event) { m.filling = append(m.filling, e) }

// isCrowded tells whoever adds events on the network's say-so to stop.
func (m *mailbox) isCrowded() bool { return len(m.filling) >= 256 }

func (m *mailbox) take() []Event {
	if len(m.filling) == 0 {
		return nil
	}
	clear(m.handedOut)
	m.filling, m.handedOut = m.handedOut[:0], m.filling
	return m.handedOut
}
