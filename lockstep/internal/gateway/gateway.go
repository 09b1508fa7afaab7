// Package gateway is a member's side of its guests. It takes their actions and their requests for seats,
// writes them into the member's stream, and sends them the confirmed log.
//
// Whatever a guest sends, it can change only its own seats' actions. Its times are uptimes.
package gateway

import (
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/guestlink"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/seating"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

// What one batch may hold. It must fit a packet to the other members, unless there can be none.
const (
	sharedWeight, sharedRequests = 1080, 4
	loneWeight, loneRequests     = 12 << 10, 24
)

// Config is what a gateway works with.
type Config struct {
	Table     *seating.Table
	Log       *stream.Log // the seats'
	Time      *clock.Time
	Self      protocol.PeerID
	Via       int // this member's stream
	Salt      uint64
	Dedicated bool
}

// A Gateway lasts for one incarnation of a member.
type Gateway struct {
	// Started is for the gateway's owner to set, once a round has begun.
	Started bool
	// Patience is how long a guest may be silent before it is suspended.
	Patience time.Duration
	// Replaced are the seats whose players some member says have come back as other peers.
	Replaced protocol.Seats

	cfg      Config
	clients  []*client
	byPeer   map[protocol.PeerID]*client
	requests []seating.Request // this member's own, not yet written
	batch    seating.Batch
	next     int // the next frame to write
	lastUsed int // the last frame on which it wrote anything
	sweptOn  int // about the frame of its latest request for a guest that has gone
	sender   sender
}

// New returns a gateway with no guests.
func New(cfg Config) *Gateway {
	return &Gateway{Patience: protocol.GuestPatience, cfg: cfg, byPeer: map[protocol.PeerID]*client{}, next: cfg.Table.Frame, lastUsed: -1, sweptOn: -1, sender: newSender(cfg.Table.Frame)}
}

// Apply takes a guest's request for seats, whose identity the caller has filled in. Unless the outcome is
// Pending, the guest is to be told.
func (g *Gateway) Apply(r *protocol.SeatRequest) (protocol.Outcome, protocol.Drop) {
	a, now := &r.Application, g.cfg.Time.Up
	c := g.byPeer[a.Peer]
	isUnfit := func(player []byte) bool { return len(player) == 0 || len(player) >= protocol.MaxAction }
	switch {
	case slices.ContainsFunc(a.Players, isUnfit):
		return protocol.Pending, protocol.Malformed
	case c != nil && (r.Turn < c.Turn || c.Application.Withdrawn && !a.Withdrawn):
		return protocol.Pending, protocol.Stale
	case c == nil && len(g.clients) == protocol.MaxSeats+protocol.MaxApplicants:
		return protocol.Full, protocol.Overflow
	}
	// Seats and bans go by the claim, so it is proved before the guest can have any.
	if (c == nil || c.Application.Claim != a.Claim) && a.Peer != g.cfg.Self && !r.Proof.Verify(a.Claim, g.cfg.Salt, a.Peer) {
		return protocol.Pending, protocol.Stranger
	}
	if c == nil {
		c = &client{isLocal: a.Peer == g.cfg.Self, waitsFrom: now, askedOn: -1}
		g.clients = append(g.clients, c)
		g.byPeer[a.Peer] = c
	} else if r.Turn > c.Turn || a.Incarnation != c.Application.Incarnation {
		*c = client{isLocal: c.isLocal, waitsFrom: c.waitsFrom, askedOn: c.askedOn, allowance: c.allowance}
	}
	c.SeatRequest = *r
	c.heardAt = now
	h, isAttached := c.holder(g.cfg.Table, g.cfg.Via)
	c.confirm(h.Applied)
	if a.Withdrawn && (!isAttached || c.received() >= r.Actions) {
		return protocol.Withdrawn, protocol.Kept
	}
	_, outcome := g.cfg.Table.Place(a, g.Started)
	if a.Withdrawn || g.awaitsTwin(c) {
		outcome = protocol.Pending
	}
	c.isRefused = outcome != protocol.Pending
	return outcome, protocol.Kept
}

// awaitsTwin reports whether the guest's earlier self may be about to be suspended, and leave it its seats.
func (g *Gateway) awaitsTwin(c *client) bool {
	t := g.cfg.Table
	if g.cfg.Time.Up-c.waitsFrom > protocol.TwinWait || !t.SeatsOf(c.peer()).IsEmpty() {
		return false
	}
	for h := range t.Playing {
		if h.Matches(c.Application.Owner) {
			return true
		}
	}
	return false
}

// Welcomes reports whether a player may be fed: it has seats, or could get some.
func (g *Gateway) Welcomes(peer protocol.PeerID) bool {
	c := g.byPeer[peer]
	return c != nil && !c.isRefused && !c.Application.Withdrawn
}

// Resize takes a guest's request for other seats.
func (g *Gateway) Resize(from protocol.PeerID, r *protocol.Resize) protocol.Drop {
	c := g.byPeer[from]
	if c == nil {
		return protocol.Stranger
	}
	c.resize = r
	return protocol.Kept
}

// Receive takes a guest's datagram, which came when this member's clock stood at the position. It keeps the actions.
func (g *Gateway) Receive(from protocol.PeerID, up *guestlink.Up, position float64) protocol.Drop {
	c, now := g.byPeer[from], g.cfg.Time.Up
	switch {
	case c == nil || c.isRefused:
		return protocol.Stranger
	case up.Turn != guestlink.Low(c.Turn):
		return protocol.Stale
	}
	c.heardAt = now
	c.hasSent = true
	c.up = *up
	c.up.Actions = nil
	c.upAt = now
	c.upPosition = position
	c.owesEcho = true
	return c.take(up, g.next, now)
}

// Request queues one of this member's own. It replaces any that it makes pointless, which bounds the queue.
func (g *Gateway) Request(r seating.Request) {
	g.requests = slices.DeleteFunc(g.requests, func(old seating.Request) bool {
		return r.Op != seating.Order && old.Op == r.Op && old.Seats == r.Seats && old.Guest.Peer == r.Guest.Peer
	})
	g.requests = append(g.requests, r)
}

// Append queues a dedicated host's signal, as a scheduler's sink.
func (g *Gateway) Append(_, frame int, _ stream.Kind, data []byte) int {
	g.Request(seating.Request{Op: seating.Order, Data: slices.Clone(data)})
	return frame
}

// Weigh bounds the bytes that such a signal takes.
func (g *Gateway) Weigh(kind stream.Kind, size int) int { return g.cfg.Log.Weigh(kind, size) }

// Waiting returns how much would be lost if this member left now. A guest that has withdrawn will not ask again.
func (g *Gateway) Waiting() int {
	count := len(g.requests)
	for _, c := range g.clients {
		if c.Application.Withdrawn && !c.isGone {
			count++
		}
	}
	return count
}

// IsIdle reports whether no guest is here or on the way, and all that has been written is resolved.
func (g *Gateway) IsIdle() bool {
	return len(g.clients)+len(g.requests) == 0 && g.lastUsed < g.cfg.Table.Frame
}

// Write adds the frame's batch to this member's stream, and moves its horizon past it.
func (g *Gateway) Write(batches *stream.Log, frame, _ int, _ bool) {
	spare, most := sharedWeight, sharedRequests
	if g.cfg.Dedicated {
		spare, most = loneWeight, loneRequests
	}
	b := &g.batch
	ask := func(r *seating.Request) bool {
		if r == nil || len(b.Requests) == most || r.Weight() > spare {
			return false
		}
		r.Started = g.Started
		b.Requests = append(b.Requests, *r)
		spare -= r.Weight()
		return true
	}
	for len(g.requests) > 0 && ask(&g.requests[0]) {
		g.requests = g.requests[1:]
	}
	// The guests take turns to go first, in case not all fits.
	for i := range g.clients {
		c := g.clients[(frame+i)%len(g.clients)]
		h, isAttached := c.holder(g.cfg.Table, g.cfg.Via)
		c.confirm(h.Applied)
		// This is chosen first, so that a guest never leaves on the frame of its last action.
		r := g.requestFor(c, &h, isAttached)
		if isAttached {
			spare = c.write(b, frame, spare)
		} else {
			c.written = c.first
		}
		if ask(r) {
			c.askedOn = frame
			c.resize = nil
			c.isGone = r.Op == seating.Withdraw
			c.allowance.Spend(r.Weight(), g.cfg.Time.Up)
		}
	}
	if len(b.Actions)+len(b.Requests) > 0 {
		g.lastUsed = frame
	}
	b.Write(batches, g.cfg.Via, frame)
	batches.SetHorizon(protocol.Seat(g.cfg.Via), frame+1)
	g.next = frame + 1
}

// requestFor returns the change that the table needs for a guest, or nil.
func (g *Gateway) requestFor(c *client, h *seating.Holder, isAttached bool) *seating.Request {
	a, now := c.Application, g.cfg.Time.Up
	named := protocol.Application{Peer: a.Peer, Incarnation: a.Incarnation}
	isDrained := !isAttached || c.written == c.received()
	switch {
	case c.isGone:
		return nil
	case a.Withdrawn && isDrained && (!isAttached || c.received() >= c.Actions || c.isSilent(now)):
		return &seating.Request{Op: seating.Withdraw, Guest: named}
	case a.Withdrawn || c.askedOn >= g.cfg.Table.Frame:
		return nil
	case isAttached && isDrained && c.isSilent(now) && now-c.heardAt > g.Patience:
		return &seating.Request{Op: seating.Suspend, Guest: named, Turn: c.Turn}
	case c.isOverdrawn(now):
		return nil
	case isAttached && c.resize != nil && c.resize.Revision == h.Revision:
		if len(c.resize.Add) > 0 {
			named.Players = [][]byte{c.resize.Add}
		}
		return &seating.Request{Op: seating.Resize, Guest: named, Turn: h.Revision, Seats: c.resize.Drop}
	case isAttached || !a.Ready || !c.isInTouch(now) || h.Turn > c.Turn || g.awaitsTwin(c):
		return nil
	}
	t := g.cfg.Table
	seats, outcome := t.Place(&a, g.Started)
	if outcome != protocol.Pending || t.SeatsOf(a.Peer).Overlaps(g.Replaced) {
		return nil
	}
	return &seating.Request{Op: seating.Attach, Guest: a, Turn: c.Turn, Seats: seats.Among(t.Vacancies(a.Owner, g.Started).Own)}
}

// Review forgets the guests that have gone.
func (g *Gateway) Review() {
	g.clients = slices.DeleteFunc(g.clients, func(c *client) bool {
		_, isAttached := c.holder(g.cfg.Table, g.cfg.Via)
		isSettled := !isAttached && c.askedOn < g.cfg.Table.Frame && c.isGone == c.Application.Withdrawn
		if !isSettled || c.isLocal || g.cfg.Time.Up-c.heardAt <= protocol.ApplicationLife {
			return false
		}
		delete(g.byPeer, c.peer())
		return true
	})
	// One that has begun another turn here is attached under its last until it is ready, and may die first.
	for h := range g.cfg.Table.Playing {
		c := g.byPeer[h.Peer]
		isStranded := c == nil || (c.isGone || c.Turn != h.Turn) && c.isSilent(g.cfg.Time.Up)
		if h.Via == g.cfg.Via && isStranded && len(g.requests) == 0 && g.sweptOn < g.cfg.Table.Frame {
			g.suspend(h)
		}
	}
}

func (g *Gateway) suspend(h *seating.Holder) {
	g.sweptOn = g.next
	g.Request(seating.Request{Op: seating.Suspend, Guest: protocol.Application{Peer: h.Peer, Incarnation: h.Incarnation}, Turn: h.Turn})
}

// Supplant suspends a missing player who has come back as another peer, and reports whether there is one.
// A match that waits for them would otherwise not do so.
func (g *Gateway) Supplant(missing protocol.Seats) bool {
	var seats protocol.Seats
	for _, c := range g.clients {
		if own := g.owedTo(c); own.Overlaps(missing) {
			c.waitsFrom = g.cfg.Time.Up
			seats.Add(own.Among(missing).Without(g.cfg.Table.Suspended))
		}
	}
	if !seats.IsEmpty() {
		g.suspend(&g.cfg.Table.Seats[seats.First()].Holder)
	}
	return !seats.IsEmpty()
}

// owedTo returns the seats that a guest with none has as another peer.
func (g *Gateway) owedTo(c *client) (seats protocol.Seats) {
	t := g.cfg.Table
	if !t.SeatsOf(c.peer()).IsEmpty() {
		return seats
	}
	for seat := range t.Taken.All {
		if t.Seats[seat].Matches(c.Application.Owner) {
			seats.Add(protocol.Seat(seat))
		}
	}
	return seats
}

// Release frees the kept seats that have lapsed, apart from those whose owners are on their way in here.
func (g *Gateway) Release(lapsed protocol.Seats) {
	for _, c := range g.clients {
		if !lapsed.IsEmpty() && !c.isSilent(g.cfg.Time.Up) && !g.cfg.Table.IsPlaying(c.peer()) {
			lapsed.Remove(g.cfg.Table.Vacancies(c.Application.Owner, g.Started).Own)
		}
	}
	// Each departure is an action on the first stream, so a request frees one holder's seats.
	if !lapsed.IsEmpty() && len(g.requests) == 0 && g.sweptOn < g.cfg.Table.Frame {
		g.sweptOn = g.next
		seats := g.cfg.Table.SeatsOf(g.cfg.Table.Seats[lapsed.First()].Peer).With(protocol.Seat(lapsed.First()))
		g.Request(seating.Request{Op: seating.Release, Seats: seats})
	}
}

// Attendance vouches for the guests that are in touch, and whose games are running. It includes the seats that
// they are about to take, since frames must be confirmed before they can.
func (g *Gateway) Attendance() protocol.Attendance {
	t := g.cfg.Table
	var word protocol.Attendance
	for _, c := range g.clients {
		word.Replaced.Add(g.owedTo(c))
		isPresent := c.Application.Ready && !c.up.Hidden && c.isInTouch(g.cfg.Time.Up)
		if isPresent || c.Application.Withdrawn {
			word.Seats.Add(t.SeatsOf(c.peer()))
		}
		var coming protocol.Seats
		switch {
		case !isPresent || c.Application.Withdrawn:
		case !t.IsPlaying(c.peer()):
			coming, _ = t.Place(&c.Application, g.Started)
		case c.resize != nil && len(c.resize.Add) > 0:
			coming, _ = t.Vacancies(c.Application.Owner, g.Started).Pick(1, protocol.Seats{})
		}
		word.Seats.Add(coming)
	}
	return word
}

// Guests yields the other peers that play through this gateway now, without their round trips.
func (g *Gateway) Guests(yield func(Candidate) bool) {
	for _, c := range g.clients {
		_, isAttached := c.holder(g.cfg.Table, g.cfg.Via)
		isAble := c.hasSent && !c.up.Hidden && !c.up.Missing && g.cfg.Time.Up-c.heardAt < protocol.DirectFor
		if isAttached && !c.isLocal && !c.Application.Withdrawn && !yield(Candidate{Peer: c.peer(), IsAble: isAble, IsUnfit: c.up.Unfit}) {
			return
		}
	}
}

// Send passes each guest's datagram to send, if they are due. The log is confirmed up to the table's frame.
// A guest whose feed has ended gets none, so that it notices even if its dismissal was lost.
func (g *Gateway) Send(final int, sum stream.Sum, isFed func(protocol.PeerID) bool, send func(protocol.PeerID, *guestlink.Down)) {
	now, end := g.cfg.Time.Up, g.cfg.Table.Frame
	down := g.sender.next(g.cfg.Log, end, final, sum, now)
	if down == nil {
		return
	}
	for _, c := range g.clients {
		isOwed := c.isLocal || c.Application.Withdrawn || isFed(c.peer())
		if !isOwed || !c.hasSent || now-c.upAt > protocol.GuestPatience {
			continue
		}
		down.Turn = guestlink.Low(c.Turn)
		down.HasReceived = c.owedCounts > 0
		down.Received = guestlink.Near(c.received())
		down.HasEcho = c.owesEcho
		down.Echo = guestlink.Echo{Sequence: c.up.Sequence, Lead: c.upPosition - float64(end), Hold: now - c.upAt}
		c.owedCounts = max(0, c.owedCounts-1)
		c.owesEcho = false
		send(c.peer(), down)
	}
}
