package lockstep

import (
	"cmp"
	"fmt"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/desync"
	"github.com/instep-netcode/instep/lockstep/internal/discovery"
	"github.com/instep-netcode/instep/lockstep/internal/exchange"
	"github.com/instep-netcode/instep/lockstep/internal/mesh"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/transfer"
	"github.com/instep-netcode/instep/wire"
)

// A member is a peer in the roster. It writes its streams, votes, and feeds other peers.
type member struct {
	*mesh.Mesh
	uploads *transfer.Uploads
	desk    *mesh.Desk
	offered transfer.Source // reused, so that a tick does not allocate
	health  health
	wait    mesh.Wait
	duty    duty
	gate    *gate // the duty, if it is that

	wokeAt      time.Duration // uptime, while it looks for the match after a long sleep; otherwise -1
	drowsyUntil time.Duration // uptime until which, having slept alone, it gives way to a side that has not
	spacing     int           // frames between saved states; a rollback may rerun this many more
	tickedAt    time.Duration
	reviewedAt  time.Duration // uptime
}

// A duty is what a member's streams are for: its own players' seats, or its guests.
type duty interface {
	begin(p *peer, m *member)
	// adopt follows a new roster, and end the loss of this member's place in it.
	adopt(p *peer, m *member)
	end(p *peer)
	// receive takes the messages about seats.
	receive(p *peer, m *member, from PeerID, message wire.Message) protocol.Drop
	// update moves the playhead, and returns the frame to run toward. idle takes its place while the game
	// is not being called.
	update(p *peer, m *member) (target int)
	idle(p *peer, m *member)
	// review does the slower work, and reports whether the member should step down.
	review(p *peer, m *member) bool
}

// meshConfig is for a member that writes its own seats, or else for a gateway.
func (p *peer) meshConfig(g *gate) mesh.Config {
	rules := p.replica.MatchRules()
	cfg := mesh.Config{
		Post: &p.post, Log: p.replica.Log, Writer: p.scheduler, Playhead: &p.playhead, Time: &p.time, Witness: &p.witness,
		FrameRate: p.cfg.FrameRate, Window: p.cfg.Window, FixedDelay: p.cfg.Delay.orAutomatic(), KeepSeat: rules.KeepSeat,
		NoReturn: p.noReturn, Verdicts: p.cfg.Verdicts,
	}
	if rules.WaitForAll {
		cfg.Awaits = func(other PeerID) bool {
			// A level may begin to load before the others have seen its round start.
			mayReturn := p.replica.Started() || !p.room.HasLeft(other)
			return mayReturn && (g == nil || g.hasPlayers(other))
		}
	}
	// No game runs on a gateway's stream, so it needs no delay, and may always be a second ahead of the others'.
	if g != nil {
		cfg.Log = g.resolver.Batches
		cfg.Writer = g.Gateway
		cfg.Playhead = &g.playhead
		cfg.Window = p.cfg.FrameRate
		cfg.FixedDelay = 0
		cfg.HasGuests = true
	}
	return cfg
}

func (p *peer) becomeMember(joined *mesh.Mesh, g *gate) {
	p.download.Close()
	self, rules := joined.Self(), p.replica.MatchRules()
	m := &member{
		Mesh: joined, duty: new(ownSeats), gate: g, uploads: transfer.NewUploads(&p.post),
		health: health{judge: desync.NewJudge(self.ID), catchUp: new(clock.CatchUp)},
		wokeAt: -1, spacing: p.replica.Spacing(), tickedAt: p.time.Now, reviewedAt: p.time.Up - protocol.ReviewEvery,
	}
	if g != nil {
		m.duty = g
	}
	m.desk = mesh.NewDesk(joined, m.uploads, rules.Salt)
	p.state = m
	p.post.Routes = joined
	p.candidate.Lineage = m.Roster.Lineage
	m.show(p)
	m.duty.begin(p, m)
}

func (m *member) show(p *peer) {
	p.entered = m.Roster.Match
	p.feeds.match = m.Roster.Match
	p.shown = protocol.Stamp{Match: m.Roster.Match, Epoch: m.Changed()}
}

// loseSeat ends an incarnation whose streams the others have cut at the frame.
func (m *member) loseSeat(p *peer, cut int) {
	m.uploads.DismissAll(protocol.TryAnother)
	p.download.Close()
	p.post.Routes = nil
	m.duty.end(p)
	p.candidate.End(m.Roster.Match, cut)
	p.becomeSearching()
}

// adopt acts on a new roster, if there is one.
func (m *member) adopt(p *peer) {
	if !m.TakeChange() {
		return
	}
	if m.IsMember() {
		m.show(p)
		m.health.judge.Keep(m.Roster.IDs())
		m.desk.Adopt()
		m.duty.adopt(p, m)
		return
	}
	cut := m.Exchange.LeastAcked()
	if departure := m.Roster.Departure(p.cfg.Self, m.Self().Incarnation); departure != nil {
		cut = departure.Cut
	}
	m.loseSeat(p, cut)
	if m.Roster.Banned.HasClaim(m.Self().Claim) {
		p.fail(ErrKicked)
	}
}

// wake takes a time for which the peer has been asleep. After a long one the others may have played on
// without it, so it confirms nothing until it has looked.
func (m *member) wake(p *peer, slept time.Duration) {
	m.Exchange.Excuse(p.time.Now, slept)
	if slept > protocol.LongSleep && !p.cfg.Dedicated {
		m.wokeAt = p.time.Up
		if len(m.Exchange.Links) == 0 {
			m.drowsyUntil = p.time.Up + protocol.Patience
		}
		m.look(p)
	}
}

func (m *member) look(p *peer) {
	isDone := p.room.HasLooked(&m.Roster, m.wokeAt, p.time.Up) || p.time.Up-m.wokeAt > protocol.Patience
	m.Hold(!isDone)
	if isDone {
		m.wokeAt = -1
	}
}

// hasNoCompany reports whether the match has no other member, and this one feeds nobody.
func (m *member) hasNoCompany() bool { return len(m.Exchange.Links) == 0 && !m.uploads.IsBusy() }

// canFeed reports whether this peer has a state that it can vouch for, and send.
func (m *member) canFeed(p *peer) bool {
	return p.replica.IsWhole() && p.healer.Dispute == nil
}

func (m *member) describe(p *peer, self *discovery.Self) {
	r := &p.replica
	feeds, spectators := m.uploads.Count()
	// An old snapshot would make a newcomer run, and hear, all that has happened since.
	if !r.IsCurrent() || r.Confirmed-r.Head() > 2*p.cfg.FrameRate+protocol.MaxDelay {
		feeds += protocol.MaxFeeds
	}
	// More than any failure of a feeder weighs.
	if m.gate != nil && (m.IsIdle() || m.gate.crew.IsUnfit(p.time.Up)) {
		feeds += 64 * protocol.MaxFeeds
	}
	self.Role = protocol.Playing
	self.Roster = &m.Roster
	self.Load = protocol.Load{Feeds: uint16(feeds), Spectators: uint16(spectators), CanFeed: m.canFeed(p)}
	self.Side = protocol.Side{
		Stamp: m.Roster.Stamp, Salt: r.MatchRules().Salt, Provisional: m.Roster.Provisional,
		Started: r.Started(), Idle: m.IsIdle(), Size: uint8(m.InTouch()), Frame: r.Confirmed, Shape: p.room.Shape,
		Origin: m.Roster.Origin, Round: uint8(r.Progress().Round), Start: r.Progress().Start,
	}
	self.WasAway = p.time.Up < p.awayUntil
	// A lone member has nobody to wait for when it wakes, and its network may take a while to come back.
	if len(m.Exchange.Links) == 0 && p.time.Up < m.drowsyUntil {
		self.Side.Idle = true
	}
	if m.gate != nil {
		self.WasGuest = r.Table.Knows
	}
}

func (m *member) source(p *peer) *transfer.Source {
	r, links := &p.replica, len(m.Exchange.Links)
	m.offered = transfer.Source{
		Log: r.Log, Confirmed: r.Confirmed, Final: r.Final, Sum: r.Checksums.Latest(), Roster: &m.Roster,
		Crowded: links > 0 && m.Exchange.Congested(p.time.Now) == links,
		Shape:   p.room.Shape, Table: r.Table, Awaited: m.wait.Awaited,
	}
	if m.gate != nil {
		m.offered.Delay = m.gate.delay
	}
	for _, l := range m.Exchange.Links {
		m.offered.Traffic += transfer.Cost(l.BytesSent, l.PacketsSent, l.PacketsReceived)
	}
	return &m.offered
}

// receivePacket takes a datagram that is not a control message.
func (m *member) receivePacket(p *peer, link *exchange.Link, data []byte, at time.Duration) protocol.Drop {
	news := m.Exchange.Receive(link, data, at)
	if news.HasSum {
		p.replica.KnownStarted = true // There are no checksums in the first lobby.
		m.health.judge.Note(link.ID, news.Sum.Frame, news.Sum.Value, p.time.Up)
	} else if news.OtherEpoch {
		m.Poke(link.Peer)
	}
	return news.Drop
}

func (m *member) receive(p *peer, from PeerID, message wire.Message) protocol.Drop {
	m.Started = p.replica.Started()
	sender := m.Roster.Member(from)
	switch message := message.(type) {
	case protocol.Hello:
		if m.Roster.Departure(from, message.Incarnation) != nil {
			m.Announce(from)
		}
	case protocol.Answer:
		m.onAnswer(p, from, &message)
	case protocol.Ballot:
		drop := m.Receive(from, &message, p.time.Up)
		m.adopt(p)
		return drop
	case protocol.Subscription:
		isUnwelcome := m.gate != nil && !message.StateOnly && !message.Spectator && !m.gate.Welcomes(from)
		if message.StateOnly && sender == nil || isUnwelcome {
			return protocol.Stranger
		}
		drop := m.uploads.Subscribe(from, &message, m.source(p), m.canFeed(p), p.time.Up)
		m.feed(p, !p.replica.SnapshotRunsGameCode())
		return drop
	case protocol.Receipt, protocol.Dismissal:
		return m.receiveFromReader(p, from, message)
	case protocol.JoinRequest, protocol.SeatRequest, protocol.Resize, protocol.Attendance:
		return m.duty.receive(p, m, from, message)
	case protocol.Retain:
		if sender == nil {
			return protocol.Stranger
		}
		m.uploads.Retain(message.Frame)
	case protocol.DesyncReport:
		if sender == nil || p.replica.IsCrowded() {
			return protocol.Stranger
		}
		if found, isNew := p.healer.Hear(sender, &message); isNew {
			found.Seat = p.seatOf(sender)
			p.tellDesync(found, from)
		}
	default:
		return protocol.Stale
	}
	return protocol.Kept
}

// receiveFromReader takes a receipt or a dismissal, which a member heeds even as it leaves.
func (m *member) receiveFromReader(p *peer, from PeerID, message wire.Message) protocol.Drop {
	if d, ok := message.(protocol.Dismissal); ok {
		return m.uploads.Cancel(from, d.Request)
	}
	receipt := message.(protocol.Receipt)
	drop := m.uploads.Acknowledge(from, &receipt, p.time.Up)
	if drop == protocol.Stranger && p.allows(from) {
		p.post.Send(from, &protocol.Dismissal{Request: receipt.Request, ByFeeder: true})
	}
	// Sending at once keeps a snapshot's speed from depending on the frame rate.
	if drop == protocol.Kept {
		m.feed(p, false)
	}
	return drop
}

func (m *member) onAnswer(p *peer, from PeerID, a *protocol.Answer) {
	if a.Side != nil && a.Side.Match == m.Roster.Match && a.Side.Epoch > m.Roster.Epoch && p.allows(from) {
		m.Poke(from)
	}
	feeder := p.room.Yields(from, p.self(), p.time.Up)
	if feeder == nil {
		return
	}
	m.SayGoodbye(m.Exchange.Links)
	m.loseSeat(p, *cmp.Or(a.Cut, new(0)))
	p.becomeSyncing(feeder)
}

// feed sends the readers what is due. Snapshots are taken only if the game's state may be read now.
func (m *member) feed(p *peer, maySnapshot bool) {
	if !m.uploads.IsBusy() {
		return
	}
	source := m.source(p)
	if maySnapshot && m.canFeed(p) {
		for _, failure := range m.uploads.Serve(p.replica.Simulation, source, p.time.Up) {
			p.refuse(failure.Peer, failure.Err)
		}
	}
	m.uploads.Pump(source, p.time.Up)
}

// idle takes the place of update while the game is not being called.
func (m *member) idle(p *peer) {
	m.duty.idle(p, m)
	if !p.isHidden {
		m.health.catchUp = new(clock.CatchUp)
	}
}

func (m *member) confirm(p *peer) {
	p.replica.Confirmed = max(p.replica.Confirmed, m.Confirmed)
	p.replica.Final = max(p.replica.Final, m.Final)
}

func (m *member) update(p *peer) error {
	r := &p.replica
	if max(p.playhead.Head, r.Confirmed) > protocol.LastFrame-2*protocol.MaxLead {
		return fmt.Errorf("%w: a match can last %d days at this frame rate; start a new one", ErrTooLarge, p.cfg.duration(protocol.LastFrame)/(24*time.Hour))
	}
	target := m.duty.update(p, m)
	if !r.IsRunnable() || p.isLeaving() {
		return nil
	}
	if err := p.run(target); err != nil {
		return err
	}
	m.health.note(p, target-r.Head())
	if m.uploads.IsBusy() {
		m.feed(p, true)
	}
	return m.health.compare(p, m)
}

func (m *member) tick(p *peer) {
	m.tickedAt = p.time.Now
	if m.gate != nil && !m.gate.tick(p, m) {
		return
	}
	m.Exchange.Send(p.time.Now)
	if p.time.Up-m.reviewedAt >= protocol.ReviewEvery {
		m.review(p)
	} else if m.IsUrgent() || m.uploads.IsBusy() || p.download.Feeder() != 0 {
		m.tickControl(p)
	}
}

// tickControl keeps feeds and ballots going. It may end this state.
func (m *member) tickControl(p *peer) {
	m.feed(p, p.isHidden && !p.replica.SnapshotRunsGameCode())
	p.tickFeed()
	m.Started = p.replica.Started()
	m.TickBallots()
	m.adopt(p)
}

// review does a member's slower work. It may end this state.
func (m *member) review(p *peer) {
	r, now := &p.replica, p.time.Up
	m.reviewedAt = now
	m.spacing = r.Spacing()
	m.Started = r.Started()
	if m.wokeAt >= 0 {
		m.look(p)
	}
	if m.IsOffline() {
		p.awayUntil = now + protocol.DoubtLife
	}
	if m.Review() {
		m.ContinueAlone(p.candidate.NewMatchID(m.Roster.Match))
		m.uploads.DismissAll(protocol.TryAnother)
		r.Ends.Contest()
		m.adopt(p)
	}
	p.room.Forget(&m.Roster, now)
	if !p.cfg.Dedicated && (m.IsIdle() || p.room.HasOutsiders(&m.Roster)) {
		p.room.Watch(p.self(), func(other PeerID) bool { return m.isBusy(p, other) }, now)
	}
	m.desk.Review()
	if m.duty.review(p, m) {
		m.Leave()
		m.SayGoodbye(m.Exchange.Links)
		m.loseSeat(p, 0)
		return
	}
	if r.IsLong() {
		m.trim(p)
	}
	m.health.heal(p, m)
	if !p.isLeaving() {
		m.tickControl(p)
	}
}

// isBusy reports whether a peer is known to be in this match. An idle member's knowledge may be out of date.
func (m *member) isBusy(p *peer, other PeerID) bool {
	if m.gate == nil {
		return m.uploads.Feeds(other)
	}
	return m.wokeAt < 0 && (m.uploads.Feeds(other) || !m.IsIdle() && p.replica.Table.IsPlaying(other))
}

func (m *member) trim(p *peer) {
	r := &p.replica
	// Readers that lag go first, so that none can make this peer give up its own state.
	if r.Log.Size() > protocol.MaxLog/2 {
		m.uploads.DismissAll(protocol.TryAnother)
	}
	needed := m.uploads.KeepFrom()
	if m.gate != nil && m.gate.delay != nil && r.Log.Size() <= protocol.MaxLog/2 {
		needed = min(needed, m.gate.delay.KeepFrom())
	}
	// The snapshot on its way may be of any frame that the log holds.
	if p.download.Feeder() != 0 {
		needed = r.Log.First()
	}
	r.Trim(needed)
}
