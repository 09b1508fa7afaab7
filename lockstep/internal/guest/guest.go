// Package guest is a player's side of its gateway, in a match with guests. It asks for seats, numbers and
// repeats its actions, guesses where they will land, and keeps its clock far enough ahead.
//
// A member's own players are guests too, of that member.
package guest

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/guestlink"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/schedule"
	"github.com/instep-netcode/instep/lockstep/internal/seating"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

// Config is what a guest works with.
type Config struct {
	Self       protocol.PeerID
	Log        *stream.Log
	Scheduler  *schedule.Scheduler
	Playhead   *clock.Playhead
	Time       *clock.Time
	FrameRate  int
	FixedDelay int // or -1 to choose one
}

// A Guest lasts for as long as its peer plays in matches with guests, through any gateways.
type Guest struct {
	// Hidden and Unfit are for its owner to set. The gateway is told.
	Hidden, Unfit bool
	// Seats are those that it has in this incarnation, played or kept.
	Seats protocol.Seats

	cfg               Config
	incarnation, turn int
	gateway           protocol.PeerID
	holder            seating.Holder
	isAttached        bool
	attachedAt        time.Duration // when it last was
	suspendedOn       int           // the frame of the latest suspension that it has returned from
	settled           int           // the losses of the incarnations before this one have been reported

	outbox   outbox
	guessed  [3]int // what the guesses were made from
	horizon  int    // the next frame to schedule
	aim      aim
	pace     pace
	uplink   uplink
	askedAt  time.Duration
	resizeAt time.Duration

	actions, late int
}

// New returns a guest with no gateway.
func New(cfg Config) *Guest {
	return &Guest{
		cfg: cfg, outbox: outbox{Log: cfg.Log}, aim: aim{rate: float64(cfg.FrameRate)},
		pace: pace{playhead: cfg.Playhead, frameRate: cfg.FrameRate, fixed: cfg.FixedDelay},
	}
}

// Turn takes another gateway, or the same one afresh.
func (g *Guest) Turn(gateway protocol.PeerID) {
	g.turn++
	g.gateway = gateway
	g.isAttached = false
	g.askedAt = -protocol.ApplyEvery
	g.outbox.received = g.outbox.applied
	g.aim.restart()
	g.uplink = uplink{Traffic: g.uplink.Traffic}
}

// Restart gives up this incarnation's seats and actions. The next begins with a Turn.
func (g *Guest) Restart() {
	g.incarnation++
	g.Seats = protocol.Seats{}
	g.holder = seating.Holder{}
	g.isAttached = false
	g.aim.known = false
	g.outbox = outbox{Log: g.cfg.Log, allowance: g.outbox.allowance}
	g.cfg.Log.Retract()
	g.cfg.Scheduler.End()
}

// Gateway returns that of the present turn.
func (g *Guest) Gateway() protocol.PeerID { return g.gateway }

// IsAbout reports whether a reply from the peer is to this turn's request.
func (g *Guest) IsAbout(from protocol.PeerID, reply *protocol.JoinReply) bool {
	return reply.ToGuest && from == g.gateway && reply.Request == uint32(g.turn)
}

// IsAttached reports whether the log shows it playing through its gateway.
func (g *Guest) IsAttached() bool { return g.isAttached }

// IsPlaying reports whether it has seats, and knows where its clock should stand.
func (g *Guest) IsPlaying() bool { return !g.Seats.IsEmpty() && g.aim.known }

// SetDelay takes a number of frames, or -1 to choose one.
func (g *Guest) SetDelay(frames int) { g.pace.fixed = frames }

// Delay returns how many frames ahead inputs are scheduled now.
func (g *Guest) Delay() int { return g.pace.frames() }

// RoundTrip returns that to its gateway, and its jitter.
func (g *Guest) RoundTrip() (rtt, jitter time.Duration) { return g.aim.rtt, g.aim.jitter }

// Punctuality returns how many of its actions have been confirmed, and how many of them landed later than it asked.
func (g *Guest) Punctuality() (actions, late int) { return g.actions, g.late }

// Traffic returns its counts of datagrams, for its owner to add to.
func (g *Guest) Traffic() *Traffic { return &g.uplink.Traffic }

// News is what a table has shown a guest.
type News uint8

// The news.
const (
	Nothing  News = iota
	Seated        // this incarnation has its first seats
	Resized       // it has gained or lost one since
	Returned      // it plays through a gateway again, which may be on another side of a split
	Unseated      // this incarnation cannot go on, so the guest must Restart
)

// Follow takes the table at the confirmed frame, and how far the log is final.
func (g *Guest) Follow(t *seating.Table, final int) News {
	h, seats := t.Holder(g.cfg.Self)
	isHeld := !seats.IsEmpty() && h.Incarnation == g.incarnation
	wasAttached := g.isAttached
	g.isAttached = false
	switch {
	case !isHeld && g.Seats.IsEmpty():
		return Nothing
	case !isHeld || !g.outbox.continues(h.Applied, seats):
		return Unseated
	}
	if h.Applied > g.outbox.applied {
		g.actions += h.Applied - g.outbox.applied
		g.late += g.outbox.countLate(h.Applied, t.Frame)
	}
	g.outbox.confirm(h.Applied, t.Frame, final)
	had, now := g.Seats, g.cfg.Time.Up
	g.Seats = seats
	g.holder = h
	// A suspended seat is absent until its next input, and the table may not have been seen meanwhile.
	if since := t.Seats[seats.First()].Since; since != g.suspendedOn && t.IsPlaying(h.Peer) {
		g.suspendedOn = since
		g.cfg.Scheduler.Resume(now-g.attachedAt > protocol.StalePresses)
	}
	g.isAttached = h.Turn == g.turn && t.IsPlaying(h.Peer)
	if g.isAttached {
		g.attachedAt = now
	}
	switch {
	case had.IsEmpty():
		g.horizon = 0
		g.cfg.Scheduler.Begin(seats, g.incarnation)
		return Seated
	case had == seats && g.isAttached && !wasAttached:
		return Returned
	case had == seats:
		return Nothing
	}
	var player []byte
	for seat := range seats.Without(had).All {
		g.outbox.inputs[seat] = nil // Another may have played it since this guest last did.
		_, player = g.cfg.Log.Streams[seat].LastSeating()
	}
	g.cfg.Scheduler.Resize(seats, player, 0)
	return Resized
}

// Cut returns how many actions of each incarnation the table's log has, for the scheduler to find what is lost.
// With no table, it goes by what the gateway has received.
func (g *Guest) Cut(t *seating.Table) func(incarnation int) int {
	return func(incarnation int) int {
		switch {
		case t != nil && t.Departure(g.cfg.Self, incarnation) != nil:
			return t.Departure(g.cfg.Self, incarnation).Applied
		case incarnation == g.incarnation && t == nil && g.isAttached:
			return g.outbox.received
		case incarnation == g.incarnation && t == nil:
			return g.outbox.applied
		case incarnation == g.incarnation:
			return protocol.Never
		case incarnation < g.settled && (t == nil || !t.RemembersBefore(g.cfg.Self, incarnation)):
			// The table may have forgotten its departure, so nothing is reported as lost.
			return protocol.Never
		}
		return 0
	}
}

// Settle says that the losses of every earlier incarnation have been reported.
func (g *Guest) Settle() { g.settled = g.incarnation }

// Play moves the playhead on by the frames that are due, and schedules this peer's actions for them.
func (g *Guest) Play(confirmed, window int) {
	p, t := g.cfg.Playhead, *g.cfg.Time
	g.pace.steer(g.aim.frame(t.Now), confirmed, window, t)
	due, limit, delay := p.Due(p.Head), confirmed+window, g.Delay()
	// The frame that must wait is scheduled too, as a member's is.
	last := min(p.Head+due-1, limit)
	for frame := max(min(p.Head, limit), g.horizon-delay); frame <= last; frame++ {
		g.schedule(frame+delay, last-frame)
	}
	p.Step(due, limit, t.Up)
}

func (g *Guest) schedule(frame, following int) {
	g.outbox.now = g.cfg.Time.Up
	g.horizon = frame + 1
	if inputs, commands := g.outbox.room(); inputs && g.cfg.Scheduler.HasNews() {
		g.cfg.Scheduler.Schedule(&g.outbox, frame, following, commands)
	}
}

// Flush schedules the commands that still wait, as far as the allowance goes, for a guest that leaves.
func (g *Guest) Flush() {
	for waiting := 0; !g.Seats.IsEmpty() && g.cfg.Scheduler.Waiting() > 0 && waiting != g.outbox.next()+1; {
		waiting = g.outbox.next() + 1
		g.schedule(g.horizon, 0)
	}
}

// Guess puts its unconfirmed actions in the log, which must be that of the last table followed.
func (g *Guest) Guess(confirmed int) {
	if from := [...]int{confirmed, g.outbox.applied, g.outbox.next()}; from != g.guessed || !g.cfg.Log.HasGuesses() {
		g.guessed = from
		g.outbox.guess(confirmed)
	}
}

// Request returns this turn's request for seats, made from the peer's application to the roster.
func (g *Guest) Request(r *protocol.JoinRequest, isReady bool) *protocol.SeatRequest {
	// More players than fit a batch follow one by one.
	const playersBytes = 900
	a := protocol.Application{Peer: g.cfg.Self, Incarnation: g.incarnation, Owner: r.Application.Owner, Ready: isReady || !g.Seats.IsEmpty()}
	a.Players, a.Had = g.cfg.Scheduler.Players()
	for i, size := 0, 0; i < len(a.Players); i++ {
		size += len(a.Players[i]) + 2
		if size > playersBytes {
			a.Players = a.Players[:i]
		}
	}
	return &protocol.SeatRequest{Match: r.Match, Turn: g.turn, Application: a, Proof: r.Proof, Actions: g.outbox.next()}
}

// ShouldAsk reports whether it is time to send the request again, given the time between two.
func (g *Guest) ShouldAsk(every time.Duration) bool {
	if g.isAttached || g.cfg.Time.Up-g.askedAt < every {
		return false
	}
	g.askedAt = g.cfg.Time.Up
	return true
}

// Resize returns the request for the seats that its couch players need, if one is due.
func (g *Guest) Resize() *protocol.Resize {
	if !g.isAttached || g.cfg.Time.Up < g.resizeAt {
		return nil
	}
	g.resizeAt = g.cfg.Time.Up + protocol.ReviewEvery
	drop, add := g.cfg.Scheduler.Wants()
	// A seat is given up only once all its actions have been applied.
	if drop.IsEmpty() && add == nil || !g.outbox.continues(g.outbox.applied, g.Seats.Without(drop)) {
		return nil
	}
	return &protocol.Resize{Incarnation: g.incarnation, Revision: g.holder.Revision, Drop: drop, Add: add}
}

// Up returns the datagram that is due, or nil. It is valid until the next call.
func (g *Guest) Up(confirmed int) *guestlink.Up {
	up := g.uplink.next(&g.outbox, g.cfg.Time.Up)
	if up == nil {
		return nil
	}
	up.Turn = guestlink.Low(g.turn)
	up.Hidden = g.Hidden
	up.Unfit = g.Unfit
	up.Holds = guestlink.Near(confirmed)
	g.aim.sentAt[up.Sequence] = g.cfg.Time.Now
	return up
}

// Unsent returns a datagram with actions that the gateway lacks, or nil, and takes them as received. It is for
// a guest that is its own gateway.
func (g *Guest) Unsent() *guestlink.Up {
	o := &g.outbox
	actions, frame, _ := o.unsent(nil)
	if len(actions) == 0 {
		return nil
	}
	up := &guestlink.Up{Turn: guestlink.Low(g.turn), First: guestlink.Near(o.received), Frame: guestlink.Near(frame), Actions: actions}
	o.received += len(actions)
	return up
}

// Down takes a datagram that came at the time, apart from its frames. It returns the gateway's confirmed
// frame, or false if the datagram is not of this turn.
func (g *Guest) Down(from protocol.PeerID, d *guestlink.Down, confirmed int, at time.Duration) (end int, ok bool) {
	if from != g.gateway || d.Turn != guestlink.Low(g.turn) {
		return 0, false
	}
	end = d.End.To(confirmed)
	g.uplink.hear(d.HasEcho, g.cfg.Time.Up)
	if d.HasReceived {
		g.outbox.acknowledge(d.Received.To(g.outbox.received), g.cfg.Time.Up)
	}
	if d.HasEcho {
		g.aim.note(d.Echo, end, at)
	}
	return end, true
}

// SetLive says whether the gateway's datagrams follow on from the log. If not, the guest asks for the gap.
func (g *Guest) SetLive(isLive bool) { g.uplink.setLive(isLive) }

// HasLostGateway reports whether its gateway's datagrams, once begun, have stopped.
func (g *Guest) HasLostGateway() bool {
	return g.uplink.hasHeard && g.cfg.Time.Up-g.uplink.heardAt > protocol.GatewayPatience+g.aim.rtt+4*g.aim.jitter
}
