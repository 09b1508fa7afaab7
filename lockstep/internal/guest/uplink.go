package guest

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/guestlink"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// Traffic counts the payloads of the datagrams to and from gateways.
type Traffic struct{ BytesSent, BytesReceived, PacketsSent, PacketsReceived int }

// An uplink decides when a guest sends, during one turn.
type uplink struct {
	Traffic
	up       guestlink.Up
	count    int
	sentAt   time.Duration
	sent     int // the actions before this one have gone once
	repeats  int // ticks on which to send whatever else is due
	weight   int // of the last datagram
	isLive   bool
	hasHeard bool
	// When the gateway's last datagram came, and its last echo.
	heardAt, echoedAt time.Duration
}

func (u *uplink) hear(isEcho bool, now time.Duration) {
	u.hasHeard = true
	u.heardAt = now
	if isEcho {
		u.echoedAt = now
	}
}

func (u *uplink) setLive(isLive bool) {
	if isLive != u.isLive {
		u.isLive = isLive
		u.repeats = max(u.repeats, 1)
	}
}

func (u *uplink) next(o *outbox, now time.Duration) *guestlink.Up {
	// A long datagram is not sent on every tick, and ticks that come very fast are taken as one.
	const longWeight, shortestGap = 300, 8 * time.Millisecond
	since, isUnheard := now-u.sentAt, o.received < o.next()
	if o.next() > u.sent {
		// Even a clean link gets one repeat, since an action that is lost lands frames late.
		u.repeats = 2
		u.sent = o.next()
	}
	every := protocol.Heartbeat
	// If echoes have stopped, most datagrams are being lost, and the gateway must not take that for silence.
	if isUnheard || now-u.echoedAt > protocol.DirectFor && now-u.heardAt < protocol.HurryFor {
		every = protocol.RepeatEvery
	}
	isUrgent := u.repeats > 0 && since >= shortestGap && u.weight < longWeight
	if u.count > 0 && since < every && !isUrgent {
		return nil
	}
	u.count++
	u.sentAt = now
	u.repeats = max(0, u.repeats-1)
	actions, frame, weight := o.unsent(u.up.Actions[:0])
	u.weight = weight
	u.up = guestlink.Up{
		Sequence: guestlink.Low(u.count), Missing: !u.isLive,
		First: guestlink.Near(o.received), Frame: guestlink.Near(frame), Actions: actions,
	}
	return &u.up
}
