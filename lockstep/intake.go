package lockstep

import (
	"errors"
	"fmt"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/feed"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/roster"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

const (
	askEvery       = 80 * time.Millisecond
	receiptEvery   = 250 * time.Millisecond
	feederPatience = 1500 * time.Millisecond
	seatPatience   = 4 * patience // a side may have to go on alone before it can seat anybody
	maxBadLoads    = 3
	maxResumes     = 3
)

// A subscription asks a member for a feed.
type subscription struct {
	Request   uint32 `wire:"varint"`
	Match     uint64
	Spectator bool
	StateOnly bool // for a member, which has the log already
	Frame     *int `wire:"varint"` // of the snapshot wanted, if it is still kept
	Resume    *resumption
}

// A resumption says that no snapshot is needed, if the feeder's history is the same.
type resumption struct {
	Frame  int `wire:"range=0..1073741823"`
	Digest uint64
}

// A dismissal ends a feed, from either end.
type dismissal struct {
	Request  uint32 `wire:"varint"`
	ByFeeder bool
	Restart  bool // the feeder's state was wrong, so the reader's may be
	Full     bool
}

// A request is an application for seats: to the feeder, and from the feeder to the host.
type request struct {
	Match       uint64
	Application protocol.Application
}

type verdict struct {
	Request     uint32           `wire:"varint"`
	Incarnation int              `wire:"varint"`
	Verdict     protocol.Outcome `wire:"range=0..4"`
}

type welcome struct {
	Request uint32 `wire:"varint"`
	Head    int    `wire:"range=0..1073741823"`
	Welcome protocol.Admission
}

// intake is the fed end of a feed.
type intake struct {
	arrived *sim.Checkpoint // until Update loads it
	from    PeerID          // who sent it
	match   uint64          // and of which match
	void    bool            // the timeline's state is of no use with the log
	suspect bool            // the timeline's state may be wrong, so the next feed must bring one

	feeder   PeerID // 0 if there is no feed
	rtt      time.Duration
	wanted   subscription
	receiver feed.Receiver
	needs    int  // for a member: the log must be kept from this frame
	current  bool // the log is this feed's

	since, heardAt, askAt, receiptAt time.Duration
	requests                         uint32
	resumes, badLoads                int
}

// isSettled reports whether the timeline's state goes with the log, and no snapshot waits to replace it.
func (in *intake) isSettled() bool { return !in.void && in.arrived == nil }

// follow opens a feed of the match, for a peer with no seat.
func (e *Engine[S, I]) follow(feeder PeerID, rtt time.Duration) {
	in := &e.intake
	e.application.RTT = protocol.Milliseconds(rtt.Milliseconds())
	wanted := subscription{Match: e.door.match, Spectator: e.cfg.Spectate, Frame: e.healing.disputedFrame()}
	if in.resumes++; e.sim.Loaded() && !in.void && !in.suspect && in.resumes <= maxResumes {
		wanted.Resume = &resumption{e.confirmed, e.sim.Log.Digest(e.confirmed)}
	}
	e.subscribe(feeder, rtt, wanted)
}

func (e *Engine[S, I]) subscribe(feeder PeerID, rtt time.Duration, wanted subscription) {
	in := &e.intake
	in.requests++
	wanted.Request = in.requests
	in.feeder, in.rtt, in.wanted, in.current = feeder, rtt, wanted, false
	in.receiver = feed.Receiver{ID: feed.ID{Request: in.requests}}
	in.since, in.heardAt, in.askAt = e.uptime, e.uptime, e.uptime
	e.attendIntake()
}

func (e *Engine[S, I]) stopIntake() {
	if in := &e.intake; in.feeder != 0 {
		e.sendControl(in.feeder, &dismissal{Request: in.requests})
		in.feeder, in.receiver = 0, feed.Receiver{}
		e.door.startSearch(e.uptime)
	}
}

// dropFeeder looks for another, and counts it against this one.
func (e *Engine[S, I]) dropFeeder(peer PeerID) {
	if n := e.door.find(peer); n != nil {
		n.answer = nil
		n.failures++
	}
	e.stopIntake()
}

func (e *Engine[S, I]) attendIntake() {
	in := &e.intake
	if in.feeder == 0 {
		return
	}
	limit := feederPatience + in.rtt
	if in.receiver.Progress() > 0 {
		limit *= 2 // starting again would cost more than waiting
	}
	if e.uptime-in.heardAt > limit {
		e.dropFeeder(in.feeder)
		return
	}
	if in.receiver.Grant != 0 && e.uptime >= in.receiptAt {
		in.receiptAt = e.uptime + receiptEvery
		e.sendControl(in.feeder, in.receiver.Receipt())
	}
	applies := e.node == nil && !e.cfg.Spectate
	// Asking for a seat early brings an early refusal, and tells the others that the old seat's holder is gone.
	ready := applies && in.current && in.arrived == nil && e.sim.Loaded() && e.confirmed-e.sim.Head() < e.cfg.FrameRate
	if e.uptime < in.askAt && (!applies || ready == e.application.Ready) {
		return
	}
	in.askAt = e.uptime + askEvery
	if in.receiver.Grant == 0 {
		e.sendControl(in.feeder, &in.wanted)
	}
	if !applies {
		return
	}
	if e.application.Ready, e.application.Holds = ready, e.confirmed; !ready {
		in.since = e.uptime
	} else if e.uptime-in.since > seatPatience {
		e.fail(fmt.Errorf("%w: the players gave no seat in %v, since they cannot reach one another", ErrNoAnswer, seatPatience))
		return
	}
	e.application.First = e.sim.Log.First()
	e.sendControl(in.feeder, &request{e.door.match, e.application})
}

func (e *Engine[S, I]) onPiece(from PeerID, p feed.Piece) protocol.Drop {
	in := &e.intake
	if from != in.feeder || !in.receiver.Owns(p) {
		return protocol.Stale
	}
	in.heardAt, in.receiptAt = e.uptime, e.uptime
	switch err := in.receiver.Take(p, sink[S, I]{e}); {
	case errors.Is(err, ErrTooLarge):
		e.fail(err)
	case err != nil:
		e.rejectFeed(from, err)
		return protocol.Malformed
	case e.node != nil && in.current:
		e.stopIntake()
	default:
		e.attendIntake()
	}
	return protocol.Kept
}

// rejectFeed tries another feeder, unless too many have sent something useless.
func (e *Engine[S, I]) rejectFeed(from PeerID, cause error) {
	e.dropFeeder(from)
	if e.intake.badLoads++; e.intake.badLoads >= maxBadLoads || errors.Is(cause, ErrClosed) {
		e.fail(fmt.Errorf("entering the match from peer %d: %w", from, cause))
	}
}

// sink is the engine as a feed sees it.
type sink[S, I any] struct{ *Engine[S, I] }

func (e sink[S, I]) Snapshot(data []byte) error {
	snap, err := sim.DecodeCheckpoint(data)
	in := &e.intake
	switch {
	case err != nil:
		return err
	case e.node == nil:
		e.restartLog(snap)
	case len(snap.Inputs) != len(e.sim.Log.Streams):
		return sim.ErrBadSnapshot
	}
	in.arrived, in.from, in.match, in.current, in.resumes = snap, in.feeder, e.door.match, true, 0
	return nil
}

func (e sink[S, I]) Frames(data []byte) error {
	in := &e.intake
	if e.node != nil || !in.current && in.wanted.Resume == nil {
		return feed.ErrMalformed
	}
	sum, ok := stream.ReadFrames(e.sim.Log, data)
	if !ok {
		return feed.ErrMalformed
	}
	if e.sim.Checksums.Expect(sum); in.isSettled() {
		e.shown.Match = e.door.match // a feed that resumes has the same history
	}
	in.current, in.resumes, e.confirmed = true, 0, e.sim.Log.Complete()
	return nil
}

// restartLog gives up the log for one that begins with the snapshot.
func (e *Engine[S, I]) restartLog(snap *sim.Checkpoint) {
	if e.intake.isSettled() {
		e.sim.Record(protocol.Never)
	}
	e.sim.Log.Reset(snap.Base)
	e.sim.Checksums.ExpectNothing()
	e.confirmed, e.intake.arrived, e.intake.void = snap.Frame, snap, true
}

// loadArrived makes a snapshot that has come the live state.
func (e *Engine[S, I]) loadArrived() error {
	in, s := &e.intake, e.sim
	snap := in.arrived
	if snap.Frame > e.confirmed || in.feeder != 0 && e.cfg.Spectate && snap.Frame > e.confirmed-e.cfg.frames(e.cfg.SpectatorDelay) {
		return nil // the log will get there
	}
	in.arrived = nil
	if snap.Frame < s.Log.First() || snap.Digest != s.Log.Digest(snap.Frame) {
		return nil // healing will ask again
	}
	if !in.void {
		s.Record(protocol.Never)
	}
	disputed, isReset := e.healing.dispute != nil, s.Touched()
	e.dismissFeeds(disputed && !in.void)
	if err := s.Load(snap, disputed); err != nil {
		in.void = true
		if snap.Snapshot == nil {
			return err
		}
		e.rejectFeed(in.from, err)
		return nil
	}
	in.void, in.suspect, in.badLoads, e.catchingUp = false, false, 0, true
	if e.node == nil {
		e.shown.Match = in.match
		e.head, e.clock = snap.Frame, clock.New(e.cfg.FrameRate, float64(snap.Frame), e.now)
	}
	if disputed {
		e.explain(snap.Frame, in.from)
	}
	if isReset {
		s.Tell(Reset{})
	}
	return nil
}

// watch moves an unseated peer's head on, and returns the frame that its timeline should reach.
func (e *Engine[S, I]) watch() int {
	if !e.cfg.Spectate {
		e.head = e.confirmed
		return e.head
	}
	// The feed comes in bursts; this much is held back so that playback is smooth.
	const cushion, paceGain, paceLimit = 400 * time.Millisecond, 0.25, 0.1
	limit := e.confirmed - e.cfg.frames(e.cfg.SpectatorDelay)
	excess := float64(limit-e.head) - e.clock.Frames(cushion)
	e.clock.Pace(max(-paceLimit, min(paceLimit, paceGain*excess/float64(e.cfg.FrameRate))))
	if e.intake.feeder == 0 {
		limit = e.confirmed // nothing more may come, so play out what has
		e.clock.Pace(0)
	}
	if excess > float64(e.cfg.FrameRate) {
		e.head += int(excess)
		e.clock = clock.New(e.cfg.FrameRate, float64(e.head), e.now)
	}
	e.clock.Advance(e.now)
	due := e.clock.Due(e.head)
	head := max(e.head, min(e.head+due, limit))
	if head < e.head+due {
		e.stalls += e.clock.Hold(head)
	} else {
		e.clock.Release()
		e.ranAt = e.uptime
	}
	e.head = head
	return head
}

func (e *Engine[S, I]) onDismissal(from PeerID, d dismissal) protocol.Drop {
	in := &e.intake
	switch f := e.feedOf(from); {
	case !d.ByFeeder && f != nil && f.Request == d.Request:
		e.closeFeed(f)
	case !d.ByFeeder || from != in.feeder || d.Request != in.requests:
		return protocol.Stale
	case d.Full && !e.sim.Loaded() && in.resumes > maxResumes:
		e.fail(errNoMoreSpectators)
	default:
		in.suspect = in.suspect || d.Restart
		e.dropFeeder(from)
	}
	return protocol.Kept
}

func (e *Engine[S, I]) onVerdict(from PeerID, v verdict) protocol.Drop {
	if e.node != nil || from != e.intake.feeder || v.Request != e.intake.requests || v.Incarnation != e.application.Incarnation {
		return protocol.Stale
	}
	switch v.Verdict {
	case protocol.Spent:
		e.application.Incarnation++
	case protocol.Full:
		e.fail(fmt.Errorf("%w: it has no room for %d more; try again later, or spectate", ErrFull, len(e.cfg.Local)))
	case protocol.Shut:
		e.fail(fmt.Errorf("%w; ask the host to open it, or spectate", ErrClosed))
	case protocol.Banned:
		e.fail(ErrKicked)
	}
	return protocol.Kept
}

func (e *Engine[S, I]) onWelcome(from PeerID, w *welcome) protocol.Drop {
	in := &e.intake
	if e.node != nil || e.cfg.Spectate || from != in.feeder || w.Request != in.requests || !in.current {
		return protocol.Stale
	}
	node := roster.Enter(e.rosterRules(), &w.Welcome, &e.application)
	if node == nil {
		return protocol.Stale
	}
	e.confirmed = node.Confirm()
	position := float64(w.Head) + (in.rtt.Seconds() / 2 * float64(e.cfg.FrameRate))
	e.sit(node, min(position, float64(e.confirmed+e.cfg.Window)))
	return protocol.Kept
}
