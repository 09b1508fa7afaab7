package lockstep

import (
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/feed"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

const (
	maxFeeds       = MaxSpectators + MaxSeats
	readerPatience = 4 * time.Second
)

// An outgoingFeed is a peer that this member feeds.
type outgoingFeed struct {
	*feed.Sender
	peer      PeerID
	spectator bool
	heardAt   time.Duration
	applied   *protocol.Application // its latest, if it wants seats
}

func (e *Engine[S, I]) feedOf(peer PeerID) *outgoingFeed {
	if i := slices.IndexFunc(e.feeds, func(f *outgoingFeed) bool { return f.peer == peer }); i >= 0 {
		return e.feeds[i]
	}
	return nil
}

func (e *Engine[S, I]) spectators() (count int) {
	for _, f := range e.feeds {
		if f.spectator {
			count++
		}
	}
	return count
}

func (e *Engine[S, I]) closeFeed(f *outgoingFeed) {
	e.feeds = slices.DeleteFunc(e.feeds, func(other *outgoingFeed) bool { return other == f })
}

// dismissFeeds makes every reader find a feeder again; with restart, by way of a snapshot.
func (e *Engine[S, I]) dismissFeeds(restart bool) {
	for _, f := range e.feeds {
		e.sendControl(f.peer, &dismissal{Request: f.Request, ByFeeder: true, Restart: restart})
	}
	e.feeds = nil
}

// canFeed reports whether this peer has a state that it can vouch for, and send.
func (e *Engine[S, I]) canFeed() bool {
	return e.node != nil && e.sim.Loaded() && e.intake.isSettled() && e.healing.dispute == nil &&
		(!e.cfg.Unsaved || !e.started())
}

func (e *Engine[S, I]) onSubscription(from PeerID, s *subscription) protocol.Drop {
	old := e.feedOf(from)
	if old != nil && old.Request >= s.Request {
		return protocol.Stale
	}
	e.closeFeed(old)
	refusal := dismissal{Request: s.Request, ByFeeder: true, Full: len(e.feeds) >= maxFeeds || s.Spectator && e.spectators() >= MaxSpectators}
	if e.node == nil || s.Match != e.node.Roster.Match || refusal.Full {
		e.sendControl(from, &refusal)
		return protocol.Stale
	}
	var snap *feed.Snapshot
	log, next := e.sim.Log, protocol.Never
	switch r := s.Resume; {
	case r != nil && r.Frame > e.confirmed:
		return protocol.Stale // it was fed by a peer that is a little ahead, and will ask again
	case r != nil && r.Frame >= log.First() && r.Digest == log.Digest(r.Frame):
		next = r.Frame
	default:
		if snap = e.snapshotFor(s); snap == nil {
			e.sendControl(from, &refusal)
			return protocol.Stale
		}
		if !s.StateOnly {
			next = snap.Frame
		}
	}
	e.grants++
	sender := feed.NewSender(feed.ID{Request: s.Request, Grant: e.grants}, snap, next, e.uptime)
	e.feeds = append(e.feeds, &outgoingFeed{Sender: sender, peer: from, spectator: s.Spectator, heardAt: e.uptime})
	e.pumpFeeds()
	return protocol.Kept
}

// snapshotFor returns nil if this peer has none to give. Readers that overlap share one.
func (e *Engine[S, I]) snapshotFor(sub *subscription) *feed.Snapshot {
	if !e.canFeed() {
		return nil
	}
	s := e.sim
	wanted := -1
	if sub.Frame != nil {
		wanted = *sub.Frame
	}
	frame := s.SnapshotFrame(wanted)
	exact := frame == wanted
	for _, f := range e.feeds {
		// A member's log, or a spectator's feed, must reach back to it.
		if snap := f.Snapshot(); snap != nil && snap.Frame >= s.Log.First() && (snap.Frame == frame || !exact && !sub.StateOnly) {
			return snap
		}
	}
	data, err := s.Snapshot(frame)
	if err != nil {
		e.cfg.Logger.Warn("cannot make a snapshot", "reason", err)
		return nil
	}
	return &feed.Snapshot{Frame: frame, Data: data}
}

func (e *Engine[S, I]) onReceipt(from PeerID, r feed.Receipt) protocol.Drop {
	f := e.feedOf(from)
	switch {
	case f == nil || f.Request == r.Request && f.Grant != r.Grant:
		e.sendControl(from, &dismissal{Request: r.Request, ByFeeder: true})
		return protocol.Stale
	case f.ID != r.ID:
		return protocol.Stale
	case !f.Acknowledge(r, e.uptime):
		return protocol.Malformed
	}
	if f.heardAt = e.uptime; f.Snapshot() != nil {
		e.pumpFeeds() // so that a snapshot's speed does not depend on the frame rate
	}
	return protocol.Kept
}

func (e *Engine[S, I]) pumpFeeds() {
	if len(e.feeds) == 0 {
		return
	}
	e.feeds = slices.DeleteFunc(e.feeds, func(f *outgoingFeed) bool { return e.uptime-f.heardAt > readerPatience })
	// Spectators share one snapshot's worth of the uplink between them, so that a crowd costs the player no more.
	syncing := 0
	for _, f := range e.feeds {
		if f.spectator && f.Snapshot() != nil {
			syncing++
		}
	}
	source := feed.Source{Log: e.sim.Log, Confirmed: e.confirmed, Sum: e.sim.Checksums.Latest()}
	for _, f := range e.feeds {
		inFlight := feed.MaxInFlight
		if f.spectator && f.Snapshot() != nil {
			inFlight = max(1, inFlight/syncing)
		}
		f.Pump(e.uptime, source, inFlight, func(p feed.Piece) { e.sendControl(f.peer, p) })
	}
}

func (e *Engine[S, I]) onRequest(from PeerID, r *request) protocol.Drop {
	a, f := &r.Application, e.feedOf(from)
	if e.node != nil {
		e.node.Started = e.started()
	}
	switch {
	case e.node == nil || r.Match != e.node.Roster.Match || a.Peer == 0 || a.Peer == e.cfg.Self:
		return protocol.Stale
	case a.Peer != from && e.route(from) != 0:
		if m := e.node.Roster.Member(a.Peer); m == nil || m.Incarnation < a.Incarnation {
			e.node.Apply(a, e.uptime)
		}
		return protocol.Kept
	case a.Peer != from || f == nil || f.spectator:
		return protocol.Stranger
	}
	if f.applied == nil || a.Incarnation >= f.applied.Incarnation {
		f.applied = a
	}
	if e.welcome(f) {
		return protocol.Kept
	}
	if v := e.node.Apply(a, e.uptime); v != protocol.Pending {
		e.sendControl(from, &verdict{f.Request, a.Incarnation, v})
		return protocol.Kept
	}
	// Every member hears of it: any may become the host, or have to count the applicant's earlier self out.
	for _, link := range e.exchange.Links {
		if link.Peer != from && (link.Peer == e.node.Proposer() || e.member.suspicious) {
			e.sendControl(link.Peer, r)
		}
	}
	return protocol.Kept
}

// welcome tells a reader that it is seated, if it is.
func (e *Engine[S, I]) welcome(f *outgoingFeed) bool {
	m := e.node.Roster.Member(f.peer)
	if f.applied == nil || m == nil || m.Incarnation < f.applied.Incarnation {
		return false
	}
	if m.Incarnation == f.applied.Incarnation && f.applied.Ready {
		e.sendControl(f.peer, &welcome{f.Request, e.head, e.node.Admission(f.applied.Holds)})
	}
	return true
}

func (e *Engine[S, I]) welcomeApplicants() {
	for _, f := range e.feeds {
		// One that has sent input packets knows already.
		if link := e.exchange.Link(f.peer); link != nil && !link.Direct(e.now) {
			e.welcome(f)
		}
	}
}
