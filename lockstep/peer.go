package lockstep

import (
	"errors"
	"fmt"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/desync"
	"github.com/instep-netcode/instep/lockstep/internal/discovery"
	"github.com/instep-netcode/instep/lockstep/internal/mesh"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/replica"
	"github.com/instep-netcode/instep/lockstep/internal/roster"
	"github.com/instep-netcode/instep/lockstep/internal/schedule"
	"github.com/instep-netcode/instep/lockstep/internal/transfer"
	"github.com/instep-netcode/instep/wire"
)

// A state is what a peer is doing. Each has one function, named become…, that leads into it.
//
//	searching → syncing → member | follower → leaving
type state interface {
	// receive takes the control messages that the peer does not handle alike in every state.
	receive(p *peer, from PeerID, message wire.Message) protocol.Drop
	// update is the part of Update that moves the playhead and runs the game.
	update(p *peer) error
	// tick does all else that depends on time.
	tick(p *peer)
}

// A peer is the parts of an engine that outlast any one state. It knows nothing of the game's types.
type peer struct {
	cfg   Config
	state state
	err   error // why the match has failed

	time      clock.Time
	post      protocol.Post
	room      *discovery.Room
	witness   mesh.Witness
	download  *transfer.Download
	replica   replica.Replica
	healer    desync.Healer
	candidate *roster.Candidate
	scheduler *schedule.Scheduler
	playhead  clock.Playhead
	budget    clock.Budget
	guest     *guestRole // nil unless it plays in a match with guests

	identities map[PeerID]string
	isHidden   bool          // the game is not calling Update
	updatedAt  time.Duration // uptime at which it last did
	awayUntil  time.Duration // uptime until which it counts as having lately been asleep or offline
	endedAt    time.Duration // uptime at which a round's end, not yet announced, was confirmed

	// noReturn says that the state is Unsaved and has no Init, so that it can never be set back.
	noReturn bool
	origin   origin
	entered  uint64         // the last match that it entered, or tried to
	shown    protocol.Stamp // the match that the game's state is of
	shownAt  time.Duration  // the time from which View blends
	feeds    feedHistory
}

// A feedHistory is what a peer remembers of the feeds that it has had.
type feedHistory struct {
	match    uint64        // whose log the latest brought
	source   PeerID        // who sent the latest snapshot
	heardAt  time.Duration // uptime of the latest piece
	unbegun  int           // consecutive feeds that never sent a first record
	unusable int           // consecutive feeds whose data could not be used
}

// member returns the peer's state if that is being a member, or saying goodbye as one.
func (p *peer) member() *member {
	switch s := p.state.(type) {
	case *member:
		return s
	case *leaving:
		return s.member
	}
	return nil
}

func (p *peer) isLeaving() bool {
	_, ok := p.state.(*leaving)
	return ok
}

func (p *peer) fail(err error) {
	if !p.isLeaving() {
		p.err = fmt.Errorf("lockstep: %w", err)
		p.becomeLeaving()
	}
}

func (p *peer) afterSleep(slept time.Duration) {
	if slept > protocol.LongSleep {
		p.awayUntil = p.time.Up + protocol.DoubtLife
	}
	if m := p.member(); m != nil {
		m.wake(p, slept)
	}
}

// self returns what this peer tells its neighbours.
func (p *peer) self() *discovery.Self {
	self := &discovery.Self{Incarnation: p.candidate.Incarnation, Lineage: p.candidate.Lineage, Resumes: p.origin.saved != nil && p.entered == 0 || p.canRebuild()}
	isFed := p.download.Feeder() != 0
	switch m := p.member(); {
	case m != nil:
		m.describe(p, self)
	case p.cfg.Spectate && isFed:
		self.Role = protocol.Watching
	case p.cfg.Spectate:
		self.Role = protocol.Waiting
	case isFed:
		self.Role = protocol.Entering
	}
	return self
}

// receive takes a control message. docs/protocol.md has the table of who may send which.
func (p *peer) receive(from PeerID, message wire.Message) protocol.Drop {
	switch message.(type) {
	case protocol.Hello, protocol.OtherVersion, protocol.Subscription, protocol.JoinRequest, protocol.SeatRequest, protocol.Resize, protocol.Ballot:
		if !p.allows(from) {
			return protocol.Overflow
		}
	}
	if p.isLeaving() {
		return p.state.receive(p, from, message)
	}
	switch m := message.(type) {
	case protocol.Hello:
		p.refuse(from, p.room.OnHello(from, &m, p.self(), p.time.Up))
	case protocol.OtherVersion:
		p.refuse(from, p.room.OnOtherVersion(from, m, p.time.Up))
		return protocol.Stranger
	case protocol.Answer:
		if drop := p.room.OnAnswer(from, &m, p.time.Up); drop != protocol.Kept {
			return drop
		}
	case protocol.Piece:
		return p.onPiece(from, &m)
	case protocol.Dismissal:
		if m.ByFeeder {
			return p.onDismissal(from, &m)
		}
	}
	return p.state.receive(p, from, message)
}

// allows reports whether a peer may make one more request that needs a reply.
func (p *peer) allows(from PeerID) bool {
	m := p.member()
	return m != nil && m.Roster.Member(from) != nil || p.room.Allow(from, p.time.Up)
}

// refuse tells a member's game, once, that a peer has been turned away. A nil reason does nothing.
func (p *peer) refuse(other PeerID, reason error) {
	if reason != nil && p.member() != nil && !p.replica.IsCrowded() && p.room.Refuse(other) {
		p.replica.Tell(Refused{Peer: other, Reason: reason})
		p.cfg.Logger.Warn("refused a peer", "peer", other, "reason", reason)
	}
}

// receiveWithoutSeat is for the messages that a state with no seat has no use for.
func (p *peer) receiveWithoutSeat(from PeerID, message wire.Message) protocol.Drop {
	switch m := message.(type) {
	case protocol.Hello, protocol.Answer:
		return protocol.Kept
	case protocol.Subscription:
		p.post.Send(from, &protocol.Dismissal{Request: m.Request, ByFeeder: true})
	}
	return protocol.Stale
}

func (p *peer) onPiece(from PeerID, piece *protocol.Piece) protocol.Drop {
	drop, err := p.download.Take(from, piece, &p.replica, p.time.Up)
	switch {
	case errors.Is(err, replica.ErrMoved):
		p.endFeed()
	case err != nil:
		p.rejectFeed(from, err)
	case drop == protocol.Kept && p.download.HasBegun():
		p.feeds.match = p.entered
		p.feeds.source = from
		p.feeds.heardAt = p.time.Up
		p.feeds.unbegun = 0
		if members := p.download.Seating.Members; len(members) > 0 && p.member() == nil {
			p.room.Members = members
		}
		// A member has the log already, so its feed ends with the snapshot.
		if p.member() != nil && p.download.IsWhole() {
			p.download.Close()
		}
	}
	return drop
}

func (p *peer) onDismissal(from PeerID, d *protocol.Dismissal) protocol.Drop {
	if !p.download.IsFrom(from, d.Request) {
		return protocol.Stale
	}
	switch {
	case d.Reason == protocol.NoSnapshot:
		p.rejectFeed(from, fmt.Errorf("%w: %s", ErrNoSnapshot, protocol.OneLine(d.Text)))
		return protocol.Kept
	case d.Reason == protocol.NoRoom && !p.replica.Loaded() && p.feeds.unbegun > protocol.MaxResumes:
		p.fail(protocol.ErrNoMoreSpectators)
		return protocol.Kept
	case d.Reason == protocol.WasWrong:
		p.replica.Suspect()
	}
	p.room.Blame(from)
	p.endFeed()
	return protocol.Kept
}

// tickFeed keeps a feed going, and reports whether there still is one.
func (p *peer) tickFeed() bool {
	feeder := p.download.Feeder()
	if feeder != 0 && p.download.IsStuck() {
		p.fail(fmt.Errorf("%w: no part of the state came from peer %d in %v; check that the network carries datagrams of %d bytes",
			ErrNoAnswer, feeder, protocol.SeatPatience, MaxDatagram))
		return false
	}
	if feeder != 0 && !p.download.Tick(p.time.Up) {
		p.room.Blame(feeder)
		p.endFeed()
	}
	return p.download.Feeder() != 0
}

// endFeed closes the feed, and has a peer with no seat look for another.
func (p *peer) endFeed() {
	p.download.Close()
	switch p.state.(type) {
	case *syncing, *follower:
		p.becomeSearching()
	}
}

// rejectFeed tries another feeder, unless too many have sent something useless.
func (p *peer) rejectFeed(from PeerID, cause error) {
	p.room.Blame(from)
	p.endFeed()
	p.feeds.unusable++
	if p.feeds.unusable >= protocol.MaxBadFeeds || errors.Is(cause, ErrClosed) {
		p.fail(fmt.Errorf("entering the match from peer %d: %w", from, cause))
	}
}

// load replaces the game's state with the one that waits, once the log has reached it.
func (p *peer) load() {
	limit, m := p.replica.Confirmed, p.member()
	// With no feed the log stands still, so the clock must say when a delayed spectator may see it.
	if p.download.Feeder() != 0 || p.time.Up-p.feeds.heardAt < p.cfg.SpectatorDelay {
		limit -= p.cfg.spectatorLag()
	}
	isHealing := p.healer.Dispute != nil
	jump, err := p.replica.Load(limit, isHealing)
	switch {
	case errors.Is(err, replica.ErrMoved):
		p.endFeed()
	case err != nil && p.feeds.source == 0:
		p.fail(err)
	case err != nil:
		p.rejectFeed(p.feeds.source, err)
	}
	if err != nil || jump == nil {
		return
	}
	p.feeds.unusable = 0
	if m != nil {
		m.health.afterJump(m, isHealing)
	} else if p.guest == nil {
		p.playhead.Restart(p.cfg.FrameRate, float64(jump.Frame), p.time)
	}
	if isHealing {
		p.explain(jump.Frame)
	}
	if jump.IsReset {
		p.replica.Tell(Reset{})
	}
}

// run brings the game toward the target frame.
func (p *peer) run(target int) error {
	before := p.replica.Head()
	err := p.replica.Advance(target, p.budget)
	if p.replica.Head() > before {
		p.shownAt = p.playhead.ShownAt(p.playhead.Head)
	}
	return err
}

// follow is the update of a peer that is no member. A spectator and a guest keep to a clock, and a player
// who has no seat yet runs all that it has.
func (p *peer) follow() error {
	r := &p.replica
	if p.guest != nil {
		p.guest.play(p)
	}
	if !r.IsRunnable() || p.isLeaving() {
		return nil
	}
	p.shown.Match = p.feeds.match
	target := protocol.Never
	switch {
	case p.guest != nil:
		target = p.guest.target(p)
	case !p.cfg.Spectate:
		p.playhead.Head = r.Confirmed
	case p.download.Feeder() != 0:
		p.playhead.Watch(r.Confirmed-p.cfg.spectatorLag(), true, p.time)
	default:
		p.playhead.Watch(r.Confirmed, false, p.time)
	}
	if err := p.run(min(target, p.playhead.Head)); err != nil {
		return err
	}
	if own := r.Checksums.Verify(); own != nil && p.healer.Dispute == nil {
		r.Suspect()
		p.endFeed()
		return p.dispute(desync.Dispute{Checksum: *own, Seat: -1})
	}
	p.announceEnd(func(after int) bool { return p.guest == nil || r.Checksums.Verified() >= after })
	return nil
}

// isFarBehind reports whether a snapshot would be quicker than running the log, given whether the machine
// is failing to gain on the match.
func (p *peer) isFarBehind(isLosing bool) bool {
	r := &p.replica
	isStuck := isLosing && r.Confirmed-r.Head() > p.cfg.frames(protocol.LongestLag) && !r.ByInputs()
	return isStuck || r.IsSnapshotQuicker(p.budget)
}

// announceEnd reports the end of a round once it is final, and others' checksums agree or are overdue.
func (p *peer) announceEnd(isAgreed func(after int) bool) {
	r := &p.replica
	after, ok := r.Ends.Next()
	switch {
	case !ok:
		p.endedAt = p.time.Up
	case r.Final < after || p.healer.Dispute != nil:
	case isAgreed(after) || p.time.Up-p.endedAt > protocol.AgreementWait:
		r.AnnounceEnd()
		p.scheduler.ForgetReadiness()
	}
}

// isWaitedFor reports whether the match should stand still while this peer's game is not being called.
func (p *peer) isWaitedFor() bool {
	rules, round := p.replica.MatchRules(), p.replica.Progress().Round
	// A round that it is ready for may start without its game seeing that.
	mayBePlaying := p.replica.InRound() || !rules.Lobby && round == 0 || p.scheduler.IsReady(round)
	return rules.WaitForAll && mayBePlaying && p.time.Up-p.updatedAt < p.cfg.duration(rules.KeepSeat)
}

// awaited returns the streams for which a match with WaitForAll is standing still.
func (p *peer) awaited() protocol.Seats {
	if m := p.member(); m != nil {
		return m.wait.Awaited
	}
	return p.download.Seating.Awaited
}

// seatOf returns the seat by which the game knows another member, or -1.
func (p *peer) seatOf(m *protocol.Member) int {
	seats := m.Seats
	if p.replica.Table != nil {
		seats = p.replica.Table.SeatsOf(m.Peer)
	}
	if seats.IsEmpty() {
		return -1
	}
	return p.replica.Choices().Seat(seats.First())
}

// dispute says that this peer is the odd one out, and keeps what it had for comparing later.
func (p *peer) dispute(d desync.Dispute) (err error) {
	d.Evidence, err = p.replica.Evidence(d.Frame)
	p.healer.Open(d)
	if err == nil && p.noReturn {
		err = fmt.Errorf("an Unsaved state with no Init cannot be healed: %w", p.explain(-1))
	}
	return err
}

// explain closes the dispute. The live state is now another peer's, of the given frame, unless that is -1.
func (p *peer) explain(frame int) Desync {
	d := p.healer.Dispute
	found, other := d.Desync(), d.Peer
	if frame >= 0 {
		other = p.feeds.source
	}
	if m := p.member(); m != nil && m.Roster.Member(other) != nil {
		found.Seat = p.seatOf(m.Roster.Member(other))
	}
	if frame == d.Frame {
		difference := p.replica.Compare(d.Evidence)
		found.Field = difference.Path
		found.Here = difference.A
		found.There = difference.B
	}
	found = p.tellDesync(found, other)
	if err := p.healer.Close(found, p.time.Up); err != nil {
		p.fail(err)
	}
	return found
}

func (p *peer) tellDesync(d Desync, other PeerID) Desync {
	d.Arithmetic = p.room.FloatsDiffer(other)
	p.replica.Report(Event{Frame: d.Frame, Value: d})
	p.cfg.Logger.Warn("desync", "difference", d.Error(), "local", d.Local)
	return d
}

func (p *peer) reportLost(commands [][]byte) {
	for _, data := range commands {
		if message, err := p.cfg.Messages.Unmarshal(data); err == nil {
			p.replica.Tell(CommandLost{Message: message})
		}
	}
}
