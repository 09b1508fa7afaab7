package lockstep

import (
	"cmp"
	"fmt"
	"slices"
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

// A member is a peer in the roster. It writes its seats' streams, votes, and feeds other peers.
type member struct {
	*mesh.Mesh
	uploads *transfer.Uploads
	desk    *mesh.Desk
	judge   *desync.Judge
	offered transfer.Source // reused, so that a tick does not allocate
	gate    *gate           // nil unless the match has guests
	resizer mesh.Resizer
	wait    mesh.Wait

	catchUp   *clock.CatchUp // nil unless the game is behind through no fault of the machine's speed
	hasJumped bool           // a snapshot has replaced the state since the game last caught up
	wokeAt    time.Duration  // uptime, while it looks for the match after a long sleep; otherwise -1
	spacing   int            // frames between saved states; a rollback may rerun this many more
	turn      int            // of the member to ask for a snapshot

	tickedAt   time.Duration
	reviewedAt time.Duration // uptime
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
		// A level may begin to load before the others have seen its round start.
		cfg.Awaits = func(other PeerID) bool { return p.replica.Started() || !p.room.HasLeft(other) }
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
		Mesh: joined, gate: g, uploads: transfer.NewUploads(&p.post), judge: desync.NewJudge(self.ID),
		catchUp: new(clock.CatchUp), wokeAt: -1, spacing: p.replica.Spacing(), tickedAt: p.time.Now, reviewedAt: p.time.Up - protocol.ReviewEvery,
	}
	m.desk = mesh.NewDesk(joined, m.uploads, rules.Salt)
	p.state = m
	p.post.Routes = joined
	p.candidate.Lineage = m.Roster.Lineage
	m.show(p)
	if p.guest != nil {
		p.guest.turn(p, p.cfg.Self)
	}
	if g == nil {
		m.confirm(p)
		p.reportLost(p.scheduler.Cut(p.candidate.CutIn(&m.Roster)))
		p.scheduler.Begin(self.Seats, self.Incarnation)
		p.announceSeats(self.Seats)
		m.keepSeats(p)
	}
}

func (m *member) show(p *peer) {
	p.entered = m.Roster.Match
	p.generation = m.Roster.Generation
	p.feeds.match = m.Roster.Match
	p.shown = protocol.Stamp{Match: m.Roster.Match, Epoch: m.Changed()}
	if m.gate != nil {
		p.room.Members = m.Roster.Peers()
	}
}

// loseSeat ends an incarnation whose streams the others have cut at the frame.
func (m *member) loseSeat(p *peer, cut int) {
	m.uploads.DismissAll(protocol.TryAnother)
	p.download.Close()
	p.post.Routes = nil
	// A guest's seats do not go with its place in the roster, and its next feeder checks its log.
	if m.gate == nil {
		p.replica.CutOff()
		p.scheduler.End()
	} else {
		p.shown.Epoch = 0
		p.guest.unfitUntil = p.time.Up + protocol.UnfitFor
	}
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
		m.judge.Keep(m.Roster.IDs())
		m.desk.Adopt()
		if self := m.Self(); m.gate == nil && p.scheduler.Has() != self.Seats {
			var player []byte
			for seat := range self.Added.All {
				_, player = p.replica.Log.Streams[seat].LastSeating()
			}
			p.scheduler.Resize(self.Seats, player, self.AddedAt+1)
			p.scheduler.RepeatReadiness(p.replica.Progress().Round)
		}
		if m.gate == nil {
			m.keepSeats(p)
		}
		return
	}
	cut := m.Exchange.LeastAcked()
	if departure := m.Roster.Departure(p.cfg.Self, m.Self().Incarnation); departure != nil {
		cut = departure.Cut
	}
	m.loseSeat(p, cut)
	if slices.Contains(m.Roster.Banned, m.Self().Claim) {
		p.fail(ErrKicked)
	}
}

// wake takes a time for which the peer has been asleep. After a long one the others may have played on
// without it, so it confirms nothing until it has looked.
func (m *member) wake(p *peer, slept time.Duration) {
	m.Exchange.Excuse(p.time.Now, slept)
	if slept > protocol.LongSleep && !p.cfg.Dedicated {
		m.wokeAt = p.time.Up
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
		Generation: m.Roster.Generation,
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
		m.judge.Note(link.ID, news.Sum.Frame, news.Sum.Value, p.time.Up)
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
	case protocol.JoinRequest:
		return m.receiveApplication(p, from, &message)
	case protocol.SeatRequest:
		if m.gate == nil {
			return protocol.Stranger
		}
		return m.gate.receive(p, m, from, &message)
	case protocol.Resize:
		if m.gate != nil {
			return m.gate.receive(p, m, from, &message)
		}
		if sender == nil {
			return protocol.Stranger
		}
		m.Resize(from, &message, p.time.Up)
	case protocol.Attendance:
		if sender == nil || m.gate == nil {
			return protocol.Stranger
		}
		m.gate.roll.Hear(sender.ID, message.Seats, p.time.Up)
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

// receiveApplication takes a request to be a member. Where there are guests, only one that has been asked may apply.
func (m *member) receiveApplication(p *peer, from PeerID, r *protocol.JoinRequest) protocol.Drop {
	a := &r.Application
	if a.Peer != from {
		return m.desk.Receive(from, r)
	}
	a.Identity = 0
	if m.gate == nil {
		a.Identity = p.identity(from)
		return m.desk.Receive(from, r)
	}
	admitted := m.Roster.Member(from)
	isAsked := from == m.gate.crew.Nominee() || admitted != nil && admitted.Incarnation == a.Incarnation
	if len(a.Players) != 1 || !isAsked && !a.Withdrawn {
		return protocol.Stranger
	}
	return m.desk.Receive(from, r)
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

// afterJump follows a snapshot that has replaced this member's state.
func (m *member) afterJump(wasWrong bool) {
	reason := protocol.TryAnother
	if wasWrong {
		reason = protocol.WasWrong
	}
	m.uploads.DismissAll(reason)
	m.judge.Clear()
	m.hasJumped = true
	m.catchUp = new(clock.CatchUp)
}

// idle takes the place of update while the game is not being called.
func (m *member) idle(p *peer) {
	switch {
	case m.gate != nil:
	case len(m.Exchange.Links) == 0:
		m.Idle()
		p.updatedAt = p.time.Up // Nobody is waiting for it yet.
	case p.isWaitedFor() || !m.wait.Awaited.Without(m.Roster.Seated()).IsEmpty():
		m.Play(0, m.Window(protocol.Never))
	default:
		p.scheduler.Away()
		m.Idle()
	}
	if m.gate == nil {
		m.confirm(p)
	}
	m.catchUp = new(clock.CatchUp)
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
	var target int
	if m.gate == nil {
		target = m.play(p)
	} else {
		target = m.gate.update(p, m)
	}
	if !r.IsRunnable() || p.isLeaving() {
		return nil
	}
	if err := p.run(target); err != nil {
		return err
	}
	if behind := target - r.Head(); behind <= 0 {
		m.catchUp = nil
		m.hasJumped = false
	} else if m.catchUp != nil {
		m.catchUp.Note(behind, p.cfg.FrameRate, p.time.Up)
	}
	if m.uploads.IsBusy() {
		m.feed(p, true)
	}
	return m.compare(p)
}

// play moves the playhead of a member that writes its own seats, and returns the frame to run toward.
func (m *member) play(p *peer) int {
	r := &p.replica
	window := m.Window(p.budget.Steps - m.spacing)
	affordable := p.budget.Frames - max(0, min(p.playhead.Head, r.Confirmed+window)-r.Head())
	if m.catchUp != nil || !r.IsRunnable() {
		affordable = m.affordableWhileBehind(p)
	}
	// Members that are awaited hold the match up by themselves, but kept seats do not.
	if !m.wait.Awaited.IsEmpty() && !m.wait.Awaited.Within(m.Roster.Seated()) {
		affordable = 0
	}
	m.Play(affordable, window)
	m.confirm(p)
	return min(p.playhead.Head, r.Confirmed+window)
}

// affordableWhileBehind returns how many new frames the machine can take on in this Update. One that is
// gaining on the match need not slow it. One that is not spends half of its budget on catching up.
func (m *member) affordableWhileBehind(p *peer) int {
	// A resumed match stands still while its state is being made again.
	if len(m.Exchange.Links) == 0 && p.replica.Loaded() && !p.replica.IsWhole() {
		return 0
	}
	if m.catchUp != nil && m.catchUp.IsLosing() {
		return p.budget.Frames / 2
	}
	return protocol.Never
}

// compare holds this member's checksums against the others', and announces an end that all agree on.
func (m *member) compare(p *peer) error {
	r, now := &p.replica, p.time.Up
	latest := r.Checksums.Latest()
	m.Exchange.Sum = exchange.Sum{Frame: latest.Frame, Value: uint16(latest.Value)}
	m.Exchange.Insist = m.judge.Insists(now)
	if m.judge.IsDue(latest.Frame) && p.healer.Dispute == nil {
		if own, winners := m.judge.Compare(&r.Checksums, &m.Roster, m.RoundTrip(), now); own != nil {
			winner := protocol.Find(m.Roster.Members, func(other protocol.Member) bool { return winners.Has(other.ID) })
			return p.dispute(desync.Dispute{Checksum: *own, Peer: winner.Peer, Seat: p.seatOf(winner), Winners: winners})
		}
	}
	p.announceEnd(func(after int) bool { return m.judge.HasAgreed(after) || m.IsAlone() })
	return nil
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
	if m.gate == nil {
		m.keepSeats(p)
	} else if m.gate.review(p, m) {
		m.SayGoodbye(m.Exchange.Links)
		m.loseSeat(p, 0)
		return
	}
	if r.IsLong() {
		m.trim(p)
	}
	m.heal(p)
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

// keepSeats asks for the seats that couch players need, and finds the players for whom the match must wait.
func (m *member) keepSeats(p *peer) {
	p.reportLost(p.scheduler.Sweep())
	drop, add := p.scheduler.Wants()
	m.resizer.Ask(m.Mesh, drop, add)
	rules := p.replica.MatchRules()
	if !rules.WaitForAll {
		return
	}
	var missing protocol.Seats
	if p.replica.InRound() || p.replica.IsPending() && p.replica.Started() {
		missing = m.Roster.Taken().Without(m.Roster.Seated())
	}
	for _, link := range m.Exchange.Links {
		if m.Suspects(link.Peer) {
			missing.Add(link.Seats)
		}
	}
	m.wait.Note(missing, 0, p.cfg.duration(rules.KeepSeat), p.time.Up)
	m.Lapse(m.wait.Overdue.Without(m.Roster.Seated()))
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

// isFarBehind reports whether this member should take a snapshot to catch up. A machine that is not gaining
// on the match tries one only once, since it falls behind again while that comes.
func (m *member) isFarBehind(p *peer) bool {
	behind := p.replica.Confirmed - p.replica.Head()
	isStuck := m.catchUp != nil && m.catchUp.IsLosing() && !m.hasJumped && behind > p.cfg.frames(protocol.LongestLag)
	return isStuck && !p.replica.ByInputs() || p.replica.IsSnapshotQuicker(p.budget)
}

// heal repeats the report of a desync, and asks for a snapshot if this member's state is wrong or far behind.
func (m *member) heal(p *peer) {
	r, dispute := &p.replica, p.healer.Dispute
	if report := p.healer.DueReport(p.time.Up); report != nil {
		for _, link := range m.Exchange.Links {
			p.post.Send(link.Peer, report)
		}
	}
	isFarBehind := m.isFarBehind(p)
	isNeeded := dispute != nil || isFarBehind || !r.IsCurrent()
	if !isNeeded || p.isHidden || r.IsPending() || p.download.Feeder() != 0 {
		return
	}
	sources := slices.DeleteFunc(slices.Clone(m.Exchange.Links), func(link *exchange.Link) bool {
		if dispute != nil {
			return !dispute.Winners.Has(link.ID)
		}
		return !m.judge.IsRunning(link.ID, r.Confirmed-protocol.MaxLead/4)
	})
	switch {
	case len(sources) > 0:
		m.turn++
		source := sources[m.turn%len(sources)]
		wish := protocol.Subscription{Match: m.Roster.Match, StateOnly: true, RTT: protocol.ToMilliseconds(source.RTT), Frame: p.healer.Frame()}
		p.download.Open(source.Peer, wish, p.time.Up)
	case dispute != nil:
		p.explain(-1) // Those that disagreed have gone.
	case !r.IsCurrent() && (len(m.Exchange.Links) == 0 || p.noReturn):
		p.fail(fmt.Errorf("%w: the game was not updated while %d MB of the match went by, and no other player can send its state", ErrTooLarge, protocol.MaxLog>>20))
	}
}
