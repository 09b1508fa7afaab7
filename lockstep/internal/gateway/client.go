package gateway

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/guestlink"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/schedule"
	"github.com/instep-netcode/instep/lockstep/internal/seating"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

// A client is one guest, as its gateway sees it during one turn.
type client struct {
	protocol.SeatRequest // its latest
	resize               *protocol.Resize
	isLocal              bool // it is this member's own players
	isGone               bool // its withdrawal has been written
	isRefused            bool
	heardAt              time.Duration
	waitsFrom            time.Duration // for its twin: since it came, or since the twin was last missing
	askedOn              int           // the frame of its latest request in the stream

	// Its actions are kept until they are confirmed. The first has the number `first`, and those before
	// `written` are in the stream.
	actions        []stream.Seated
	first, written int
	allowance      guestlink.Allowance

	// What its latest datagram said, and when that came.
	up         guestlink.Up
	hasSent    bool
	upAt       time.Duration
	upPosition float64
	owesEcho   bool
	owedCounts int
}

func (c *client) peer() protocol.PeerID { return c.Application.Peer }

func (c *client) received() int { return c.first + len(c.actions) }

func (c *client) isSilent(now time.Duration) bool {
	return !c.isLocal && now-c.heardAt > protocol.GuestPatience
}

// isInTouch asks more than that it is not silent. A guest that has just died must not be given back the seats
// that were taken from it for its successor.
func (c *client) isInTouch(now time.Duration) bool {
	return c.isLocal || now-c.heardAt <= protocol.SuspectAfter
}

// isOverdrawn reports whether it is past its rate. A guest stops at one burst, and the second covers its
// requests, and the datagrams that a network delivers together.
func (c *client) isOverdrawn(now time.Duration) bool {
	return !c.isLocal && c.allowance.Spent(now) > 2*protocol.GuestBurst
}

// holder returns the guest's record, and whether its actions apply if this gateway writes them now.
func (c *client) holder(t *seating.Table, via int) (h seating.Holder, isAttached bool) {
	h, seats := t.Holder(c.peer())
	if seats.IsEmpty() || h.Incarnation != c.Application.Incarnation {
		return seating.Holder{}, false
	}
	return h, h.Turn == c.Turn && h.Via == via && !seats.Overlaps(t.Suspended)
}

// confirm forgets the actions that have been applied, by this gateway or an earlier one.
func (c *client) confirm(applied int) {
	if applied > c.first {
		c.actions = c.actions[min(len(c.actions), applied-c.first):]
		c.first = applied
		c.written = max(c.written, applied)
	}
}

// take keeps the new actions of a datagram, as far as the allowance goes. The next frame to write is given.
func (c *client) take(up *guestlink.Up, next int, now time.Duration) protocol.Drop {
	first, frame := up.First.To(c.received()), up.Frame.To(next)
	if len(up.Actions) == 0 {
		return protocol.Kept
	}
	c.owedCounts = 2
	if first > c.received() {
		return protocol.Kept
	}
	for _, a := range up.Actions[min(len(up.Actions), c.received()-first):] {
		if len(c.actions) == protocol.MaxUnconfirmed || c.isOverdrawn(now) {
			return protocol.Overflow
		}
		c.allowance.Spend(len(a.Data), now)
		// A host is always its own gateway. A former host's signal keeps its number, and does nothing.
		if a.Kind == stream.Signal && len(a.Data) > 0 && schedule.Signal(a.Data[0]).IsHosts() && !c.isLocal {
			a.Data = nil
		}
		a.Frame = min(frame+a.Frame, next+protocol.MaxDelay+protocol.MaxWindow)
		c.actions = append(c.actions, a)
	}
	return protocol.Kept
}

// write adds the actions that are due on the frame, and returns the weight left.
func (c *client) write(b *seating.Batch, frame, spare int) int {
	var acted protocol.Seats
	seats := max(1, len(c.Application.Players))
	for range min(protocol.GuestActionsAFrame+seats, c.received()-c.written) {
		a := &c.actions[c.written-c.first]
		action := seating.Action{Peer: c.peer(), Number: uint16(c.written), Seat: a.Seat, Kind: a.Kind, Data: a.Data}
		// Inputs that come late together each get a frame, so that no press is lost.
		if a.Frame > frame || a.Kind == stream.Input && acted.Has(a.Seat) || action.Weight() > spare {
			break
		}
		acted.Add(protocol.Seat(a.Seat))
		b.Actions = append(b.Actions, action)
		spare -= action.Weight()
		c.written++
	}
	return spare
}
