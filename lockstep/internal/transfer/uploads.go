// Package transfer moves a snapshot, and the confirmed log, from a member to another peer. It is reliable,
// works over datagrams, and takes only what the link can spare from the match's inputs.
//
// Its times are uptimes.
package transfer

import (
	"fmt"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// Uploads are all the feeds that one member sends. They share one window, as they share its uplink.
type Uploads struct {
	post   protocol.Sender
	feeds  []*upload
	grants uint32
	turn   int

	uplink              window
	traffic             traffic
	drainedAt, pumpedAt time.Duration

	shelf    shelf
	retain   int // the frame that another member has asked this one to keep, or -1
	retains  int // the times that this one has asked the others, for its newest snapshot
	retainAt time.Duration
}

// NewUploads returns a member's uploads, with no readers.
func NewUploads(post protocol.Sender) *Uploads {
	return &Uploads{post: post, uplink: newWindow(), retain: -1}
}

func (us *Uploads) find(peer protocol.PeerID) *upload {
	if i := slices.IndexFunc(us.feeds, func(u *upload) bool { return u.peer == peer }); i >= 0 {
		return us.feeds[i]
	}
	return nil
}

// A Reader is a peer that is being fed.
type Reader struct {
	Request   uint32
	Spectator bool
	Trip      time.Duration // the round trip, with room for jitter
}

// Reader describes the peer, if it is being fed.
func (us *Uploads) Reader(peer protocol.PeerID) (Reader, bool) {
	u := us.find(peer)
	if u == nil || u.state == closed {
		return Reader{}, false
	}
	return Reader{u.Request, u.wish.Spectator, u.resendAfter()}, true
}

// Feeds reports whether the peer is being fed.
func (us *Uploads) Feeds(peer protocol.PeerID) bool {
	_, ok := us.Reader(peer)
	return ok
}

// FeedsGuest reports whether it is being fed as a guest.
func (us *Uploads) FeedsGuest(peer protocol.PeerID) bool {
	u := us.find(peer)
	return u != nil && u.isGuest
}

// Readers yields the peers that are being fed.
func (us *Uploads) Readers(yield func(protocol.PeerID) bool) {
	for _, u := range us.feeds {
		if u.state != closed && !yield(u.peer) {
			return
		}
	}
}

// Count returns how many peers are being fed, and how many of them are spectators.
func (us *Uploads) Count() (feeds, spectators int) {
	for _, u := range us.feeds {
		if u.state == closed {
			continue
		}
		feeds++
		if u.wish.Spectator {
			spectators++
		}
	}
	return feeds, spectators
}

// IsBusy reports whether Pump has anything to do.
func (us *Uploads) IsBusy() bool { return len(us.feeds)+len(us.shelf.snapshots) > 0 || us.retain >= 0 }

// Subscribe opens a feed, or refuses to. One that needs a snapshot waits for Serve, and is refused unless
// this member has a state to give.
func (us *Uploads) Subscribe(from protocol.PeerID, s *protocol.Subscription, source *Source, hasState bool, now time.Duration) protocol.Drop {
	old := us.find(from)
	if old != nil && (old.Request >= s.Request || now-old.openedAt < protocol.ReopenAfter) {
		return protocol.Stale
	}
	if old != nil {
		us.close(old)
	}
	if feeds, spectators := us.Count(); feeds >= protocol.MaxFeeds || s.Spectator && spectators >= source.Shape.Spectators() {
		us.post.Send(from, &protocol.Dismissal{Request: s.Request, ByFeeder: true, Reason: protocol.NoRoom})
		return protocol.Overflow
	}
	frame, wait := findResumption(s.Resume, source.For(s))
	if wait {
		return protocol.Stale
	}
	if s.Match != source.Roster.Match || frame < 0 && !hasState {
		us.post.Send(from, &protocol.Dismissal{Request: s.Request, ByFeeder: true})
		return protocol.Stale
	}
	if feeds, _ := us.Count(); feeds == 0 {
		us.uplink = newWindow()
		us.uplink.carriesInputs = len(source.Roster.Members) > 1
		us.drainedAt = now
	}
	us.grants++
	u := &upload{FeedID: protocol.FeedID{Request: s.Request, Grant: us.grants}, peer: from, wish: *s, openedAt: now, heardAt: now}
	u.next = protocol.Never
	u.isGuest = source.Shape.HasGuests() && !s.Spectator && !s.StateOnly
	u.queuedAt = now - protocol.KeepAlive
	u.sent.sum, u.sent.final, u.sent.epoch = -1, -1, -1
	u.path = path{window: newWindow(), rtt: min(s.RTT.Duration(), protocol.LongestResend), deviation: protocol.FirstDeviation}
	if frame >= 0 {
		u.begin(nil, frame, source.Log)
	}
	us.feeds = append(slices.DeleteFunc(us.feeds, func(other *upload) bool { return other == old }), u)
	return protocol.Kept
}

// findResumption returns the best frame at which a reader's history is this member's, or -1. A reader that
// was fed by a member a little ahead of this one had better ask again in a moment.
func findResumption(offers []protocol.Resumption, source *Source) (frame int, wait bool) {
	for _, r := range offers {
		switch {
		case r.Frame > source.Confirmed+protocol.MaxWindow:
		case r.Frame > source.Confirmed:
			return -1, true
		case r.Frame >= source.Log.First() && r.Digest == source.Log.Digest(r.Frame):
			return r.Frame, false
		}
	}
	return -1, false
}

// Retain takes another member's request to keep a snapshot.
func (us *Uploads) Retain(frame int) { us.retain = frame }

// A Failure is a reader that could not be given a snapshot.
type Failure struct {
	Peer protocol.PeerID
	Err  error
}

// Serve takes the snapshots that are waited for.
func (us *Uploads) Serve(from Snapshots, source *Source, now time.Duration) (failures []Failure) {
	if snap := us.shelf.find(func(s *snapshot) bool { return s.frame == us.retain }); snap != nil {
		snap.usedAt = now
	} else if us.retain >= 0 && from.SnapshotFrame(us.retain) == us.retain {
		_, _ = us.shelf.at(us.retain, from, now) // Without it, a reader whose feeder dies merely starts again.
	}
	us.retain = -1
	for _, u := range us.feeds {
		if u.state != awaitsSnapshot {
			continue
		}
		if u.wish.Spectator && source.Delay != nil {
			if snap := source.Delay.oldEnough(source); snap != nil {
				u.begin(snap, snap.frame, source.Log)
			}
			continue
		}
		snap, err := us.shelf.choose(&u.wish, from, source.Sum.Frame, now)
		if err != nil {
			us.dismiss(u, protocol.NoSnapshot, protocol.Shorten(err.Error()))
			failures = append(failures, Failure{u.peer, fmt.Errorf("%w: %w", protocol.ErrNoSnapshot, err)})
			continue
		}
		if snap.madeAt == now {
			us.retains = 0
			us.retainAt = now
		}
		u.begin(snap, snap.frame, source.Log)
	}
	return failures
}

// Acknowledge takes a receipt. If it is Stranger, its sender has a feed of which this member knows nothing.
func (us *Uploads) Acknowledge(from protocol.PeerID, r *protocol.Receipt, now time.Duration) protocol.Drop {
	u := us.find(from)
	switch {
	case u != nil && u.Request > r.Request:
		return protocol.Stale
	case u == nil || u.FeedID != r.FeedID || u.state != sending:
		return protocol.Stranger
	case !u.lanes[protocol.LogLane].fits(r.Lanes[protocol.LogLane]) || !u.lanes[protocol.SnapshotLane].fits(r.Lanes[protocol.SnapshotLane]):
		return protocol.Malformed
	}
	u.heardAt = now
	u.acknowledge(r, &us.uplink, now)
	return protocol.Kept
}

// SetLive takes a guest's word on whether its gateway's datagrams follow on from its log. If they do not,
// it lacks the log from a frame on.
func (us *Uploads) SetLive(peer protocol.PeerID, isLive bool, holds int, source *Source, now time.Duration) {
	if u := us.find(peer); u != nil && u.state != closed {
		u.heardAt = now
		u.setLive(isLive, holds, source)
	}
}

// EndLive is for a gateway that leaves. Its guests get the last frames reliably, from one that they should all hold.
func (us *Uploads) EndLive(holds int, source *Source) {
	for _, u := range us.feeds {
		u.setLive(false, holds, source)
	}
}

// Pump sends what is new or overdue, as far as the windows allow.
func (us *Uploads) Pump(source *Source, now time.Duration) {
	us.feeds = slices.DeleteFunc(us.feeds, func(u *upload) bool {
		isSilent := now-u.heardAt > protocol.ReaderPatience
		if isSilent {
			us.close(u)
		}
		return isSilent
	})
	delay := us.traffic.delay(source.Traffic, us.uplink.rate(0), now)
	us.uplink.postpone(delay)
	for _, u := range us.feeds {
		if u.state == sending {
			u.window.postpone(delay)
			u.findLosses(now)
			u.fill(source.For(&u.wish), now)
		}
	}
	us.countInFlight(now)
	us.shelf.expire(now)
	// This goes last, so that a feed's first piece finds the link empty and measures its floor.
	defer us.askToRetain(source.Roster, now)
	if source.Crowded {
		us.uplink.resize(smallestWindow)
	} else {
		// Jitter can pass for a queue. An uplink that carries the inputs with ease can bear a share more.
		const share = 0.25
		us.uplink.resize(max(us.uplink.size, share*us.traffic.rate*us.uplink.rtt.Seconds()))
	}
	lastChance := max(us.pumpedAt, now-protocol.LongestRest)
	us.pumpedAt = now
	// The queue is let drain now and then, or the lowest round trip would come to include it.
	if now-us.drainedAt > protocol.DrainEvery {
		if us.uplink.inFlight > 0 {
			return
		}
		us.drainedAt = now
		// The next piece must be a small one, for its round trip to be the floor.
		for _, u := range us.feeds {
			if u.state == sending && u.snapshot != nil && u.next != protocol.Never && !u.isLive {
				u.queueFrames(source.For(&u.wish), now)
			}
		}
	}
	// The readers take turns, a piece each, until none can send.
	for idle := 0; idle < len(us.feeds); idle++ {
		u := us.feeds[(us.turn+idle)%len(us.feeds)]
		if u.state == sending && u.sendPiece(us.post, &us.uplink, lastChance, now) {
			us.turn = (us.turn + idle + 1) % len(us.feeds)
			idle = -1
		}
	}
}

// countInFlight leaves out the readers that have been silent for a while, so that none can hold up the rest.
func (us *Uploads) countInFlight(now time.Duration) {
	us.uplink.inFlight = 0
	for _, u := range us.feeds {
		if now-u.activeAt < protocol.SilentReader {
			us.uplink.inFlight += u.window.inFlight
		}
	}
}

// askToRetain asks often at first, since the others soon give up their states of that frame.
func (us *Uploads) askToRetain(members *protocol.Roster, now time.Duration) {
	const eagerTimes = 3
	if now < us.retainAt {
		return
	}
	us.retains++
	us.retainAt = now + protocol.SnapshotLife/4
	if us.retains < eagerTimes {
		us.retainAt = now + protocol.KeepAlive/2
	}
	for _, snap := range us.shelf.snapshots {
		i := slices.IndexFunc(us.feeds, func(u *upload) bool { return u.snapshot == snap && !u.wish.StateOnly })
		if i < 0 || !snap.isLarge() {
			continue
		}
		for _, m := range members.Members {
			us.post.Send(m.Peer, &protocol.Retain{Frame: snap.frame})
		}
	}
}

func (us *Uploads) close(u *upload) {
	*u = upload{FeedID: u.FeedID, peer: u.peer, openedAt: u.openedAt, heardAt: u.heardAt, state: closed, next: protocol.Never}
}

func (us *Uploads) dismiss(u *upload, reason protocol.Reason, text string) {
	if u.state != closed {
		us.post.Send(u.peer, &protocol.Dismissal{Request: u.Request, ByFeeder: true, Reason: reason, Text: text})
		us.close(u)
	}
}

// Cancel takes a reader's dismissal.
func (us *Uploads) Cancel(from protocol.PeerID, request uint32) protocol.Drop {
	u := us.find(from)
	if u == nil || u.Request != request {
		return protocol.Stale
	}
	us.close(u)
	return protocol.Kept
}

// Dismiss makes one reader find another feeder.
func (us *Uploads) Dismiss(peer protocol.PeerID) {
	if u := us.find(peer); u != nil {
		us.dismiss(u, protocol.TryAnother, "")
	}
}

// DismissAll makes every reader find a feeder again, and forgets the snapshots.
func (us *Uploads) DismissAll(reason protocol.Reason) {
	for _, u := range us.feeds {
		us.dismiss(u, reason, "")
	}
	us.shelf = shelf{}
}

// Shed sends away the share of the spectators that members who have just joined should feed.
func (us *Uploads) Shed(newcomers, members int) {
	_, spectators := us.Count()
	excess := spectators * newcomers / members
	for _, u := range slices.Backward(us.feeds) {
		if excess > 0 && u.state == sending && u.wish.Spectator && u.snapshot == nil {
			us.dismiss(u, protocol.TryAnother, "")
			excess--
		}
	}
}

// KeepFrom returns the earliest frame of the log that a reader may yet need.
func (us *Uploads) KeepFrom() int {
	frame := protocol.Never
	for _, u := range us.feeds {
		if !u.isLive {
			frame = min(frame, u.next)
		}
	}
	for _, snap := range us.shelf.snapshots {
		frame = min(frame, snap.frame)
	}
	return frame
}

// IsFlushed reports whether every reader that is past its snapshot has all that the source has.
func (us *Uploads) IsFlushed(source *Source) bool {
	return !slices.ContainsFunc(us.feeds, func(u *upload) bool {
		return u.state == sending && u.snapshot == nil && u.next != protocol.Never && !u.isFlushed(source.For(&u.wish))
	})
}
