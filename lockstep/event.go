package lockstep

import game "github.com/instep-netcode/instep/lockstep/internal/game"

// An Event is something that Update reports. Its Value is what Step emitted or one of the types below,
// and its Frame is of the round.
//
// The game's own events come from frames, and so do [Started], [Joined], [Left], [Suspended], [Returned]
// and [Command]. Each is [Heard] once. With Config.Verdicts it comes again, with the same ID and its
// last Value, and the Fate [Confirmed] or [Cancelled]. The other types get no verdict, and their ID is 0.
type Event = game.Event

// Fate is what became of an event.
type Fate = game.Fate

// The fates.
const (
	Heard     = game.Heard     // it may have been predicted wrongly
	Confirmed = game.Confirmed // its frame is final
	Cancelled = game.Cancelled // it did not happen, or a snapshot replaced its frame before that was final
)

type (
	// Started says that a Round begins. The first is 1.
	Started = game.Started
	// Joined says that a [Player] has taken a Seat.
	Joined = game.Joined
	// Left says that a Seat is free again, and whether its player was Kicked.
	Left = game.Left
	// Suspended says that the player in a Seat is absent.
	Suspended = game.Suspended
	// Returned says that the player in a Seat is back.
	Returned = game.Returned
	// A Command is a one-shot Message from a Seat. One that lands outside a round is reported as an event.
	Command = game.Command
	// Ended says that the round is over, on the same frame and with the same Result for all. It is
	// Contested if the match had split, since the other side may have a result of its own.
	Ended = game.Ended
	// Reset says that the state has been replaced, so anything derived from earlier frames is out of date.
	Reset = game.Reset
	// CommandLost returns a command's Message to its sender: the others will never see it.
	CommandLost = game.CommandLost
	// Refused says that a Peer was turned away, and the Reason.
	Refused = game.Refused
	// A Desync names the first Field in which two states of the same Frame differ, with its values Here
	// and There. The other state is that of Seat, or -1 if it is an audit's or unknown. Local says that
	// this peer was the odd one out. A Desync is an event, and an error that matches [ErrDesync].
	Desync = game.Desync
)
