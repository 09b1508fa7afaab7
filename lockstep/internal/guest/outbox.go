package guest

import (
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/guestlink"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

// An outbox numbers a guest's actions, and keeps each until it is final, since a cut may lose it until then.
type outbox struct {
	*stream.Log // for its weights
	now         time.Duration
	commandAt   time.Duration // when it last took anything but an input
	allowance   guestlink.Allowance

	inputs  [protocol.MaxSeats][]byte // each seat's last
	actions []action
	first   int // the number of actions[0]
	// The confirmed log has the actions before applied, and the gateway those before received.
	applied, received int
	receivedAt        time.Duration // when the gateway last said so
	marks             []mark
	guesses           []stream.Seated
}

type action struct {
	stream.Seated
	sent []byte // its data as it travels
}

// A mark says that so many actions were applied before a frame.
type mark struct{ frame, applied int }

func (o *outbox) next() int { return o.first + len(o.actions) }

// Append takes an action from the scheduler, and returns its number.
func (o *outbox) Append(seat, frame int, kind stream.Kind, data []byte) int {
	data = slices.Clone(data)
	a := action{stream.Seated{Seat: seat, Action: stream.Action{Frame: frame, Kind: kind, Data: data}}, data}
	if kind == stream.Input {
		a.sent = o.Shorten(o.inputs[seat], data)
		o.inputs[seat] = data
	} else {
		o.commandAt = o.now
	}
	o.allowance.Spend(len(a.sent), o.now)
	o.actions = append(o.actions, a)
	return o.next() - 1
}

// room reports whether the gateway would take more actions, and whether that leaves enough for commands.
func (o *outbox) room() (forInputs, forCommands bool) {
	// Inputs that use up the allowance must not shut commands out for ever.
	const longestWait = 500 * time.Millisecond
	waiting, spent := o.next()-o.applied, o.allowance.Spent(o.now)
	isItsTurn := spent < protocol.GuestBurst/2 || o.now-o.commandAt > longestWait
	return waiting < protocol.MaxUnconfirmed/2 && spent < protocol.GuestBurst, waiting < protocol.MaxUnconfirmed/4 && isItsTurn
}

// continues reports whether it can go on from a log that has so many of its actions, on the seats.
func (o *outbox) continues(applied int, seats protocol.Seats) bool {
	if applied < o.first || applied > o.next() {
		return false
	}
	return !slices.ContainsFunc(o.actions[applied-o.first:], func(a action) bool { return !seats.Has(a.Seat) })
}

// countLate returns how many of the actions that the log has just confirmed lie later than was asked.
func (o *outbox) countLate(applied, confirmed int) (late int) {
	var seen [protocol.MaxSeats]uint8
	for _, a := range slices.Backward(o.actions[min(applied, o.applied)-o.first : applied-o.first]) {
		s := &o.Streams[a.Seat]
		i := s.Search(confirmed) - 1 - int(seen[a.Seat])
		for i >= 0 && s.At(i).Kind == stream.Seating {
			seen[a.Seat]++
			i--
		}
		seen[a.Seat]++
		if i >= 0 && s.At(i).Frame > a.Frame {
			late++
		}
	}
	return late
}

// confirm takes how many actions the log has before its confirmed frame.
func (o *outbox) confirm(applied, confirmed, final int) {
	if applied < o.applied {
		o.marks = o.marks[:0]
		o.received = applied
	}
	if applied != o.applied {
		o.marks = append(o.marks, mark{confirmed, applied})
	}
	o.applied = applied
	o.received = max(o.received, applied)
	for len(o.marks) > 0 && o.marks[0].frame <= final {
		o.actions = o.actions[o.marks[0].applied-o.first:]
		o.first = o.marks[0].applied
		o.marks = o.marks[1:]
	}
}

// acknowledge takes how many actions the gateway says that it has. A lower count than before has usually
// been overtaken. If it persists, the gateway has forgotten this guest in a silence, and needs the rest again.
func (o *outbox) acknowledge(count int, now time.Duration) {
	if count >= o.received || now-o.receivedAt > protocol.OvertakenWithin {
		o.received = max(o.applied, min(o.next(), count))
		o.receivedAt = now
	}
}

// unsent returns the first of the actions that the gateway lacks, as many as fit a datagram, and their weight.
// Their frames count from the first one's.
func (o *outbox) unsent(dst []stream.Seated) (_ []stream.Seated, frame, weight int) {
	const overhead, most = 8, protocol.MaxDatagram - 16
	for _, a := range o.actions[o.received-o.first:] {
		a.Data = a.sent
		if weight+overhead+len(a.Data) > most {
			break
		}
		weight += overhead + len(a.Data)
		if len(dst) == 0 {
			frame = a.Frame
		}
		a.Frame -= frame
		// A jump of the clock may have put it before the one ahead of it.
		if len(dst) > 0 {
			a.Frame = max(a.Frame, dst[len(dst)-1].Frame)
		}
		dst = append(dst, a.Seated)
	}
	return dst, frame, weight
}

// guess puts the unconfirmed actions in the log, as a gateway would if they came now.
func (o *outbox) guess(confirmed int) {
	o.guesses = o.guesses[:0]
	var acted protocol.Seats
	frame := confirmed
	for _, a := range o.actions[o.applied-o.first:] {
		if a.Frame > frame || a.Kind == stream.Input && acted.Has(a.Seat) {
			frame = max(a.Frame, frame+1)
			acted = protocol.Seats{}
		}
		acted.Add(protocol.Seat(a.Seat))
		a.Frame = frame
		o.guesses = append(o.guesses, a.Seated)
	}
	o.Guess(o.guesses)
}
