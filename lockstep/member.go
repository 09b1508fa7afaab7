package lockstep

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/exchange"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/roster"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
	"github.com/instep-netcode/instep/wire"
)

const (
	// patience is how long a side with no majority waits before it goes on alone.
	patience = 15 * time.Second
	// Its members go one after another, so that the first can gather the rest.
	secessionStagger = 2 * time.Second
	rosterEvery      = 10 * time.Millisecond
)

// membership is what a peer keeps while it is seated.
type membership struct {
	seats              protocol.Seats
	delay              clock.Delay
	tickedAt, rosterAt time.Duration
	quorateAt          time.Duration
	quorate            bool
	suspicious         bool // somebody is suspected
	idle               bool // the game is not calling Update
}

// found makes a new match. A generation above 0 yields to one that was made on purpose.
func (e *Engine[S, I]) found(generation int) {
	id := e.newMatchID(e.cfg.Seed)
	first := protocol.Roster{Stamp: protocol.Stamp{Match: id}, Lineage: id, Generation: generation}
	if e.cfg.Closed {
		first.Policy = protocol.ClosesAtStart
	}
	// Two new matches may begin with the same actions, so the id tells their logs apart.
	empty := sim.FirstCheckpoint(id, e.creation, e.cfg.Seats)
	e.door.match, e.door.started = id, false
	e.restartLog(empty)
	e.application.Holds, e.application.RTT = 0, 0
	// Frame 0 seats this peer, and frame 1 can be the game's first: both are due at once.
	e.sit(roster.Create(e.rosterRules(), first, &e.application), 1)
	e.head = 0
	if !e.sim.Touched() {
		// This only reads the state, and lets others join before the game's first Update.
		if err := e.loadArrived(); err != nil {
			e.fail(err)
		}
	}
}

// newMatchID never repeats, since a peer has a new incarnation whenever it returns to a match.
func (e *Engine[S, I]) newMatchID(from uint64) uint64 {
	return protocol.Scramble(from ^ protocol.Scramble(uint64(e.cfg.Self)<<32|uint64(e.application.Incarnation)))
}

// rules returns the match's, which the timeline may not have loaded yet.
func (e *Engine[S, I]) rules() *sim.Rules {
	if e.intake.arrived != nil {
		return &e.intake.arrived.Rules
	}
	return e.sim.Rules()
}

func (e *Engine[S, I]) rosterRules() roster.Config {
	return roster.Config{Post: voter[S, I]{e}, Links: voter[S, I]{e}, Log: e.sim.Log, FrameRate: e.cfg.FrameRate, KeepSeat: e.rules().KeepSeat}
}

// sit starts this peer's streams, with its clock at the position.
func (e *Engine[S, I]) sit(node *roster.Node, position float64) {
	e.stopIntake()
	e.node, e.head, e.catchingUp, e.ranAt = node, int(position), true, e.uptime
	e.clock = clock.New(e.cfg.FrameRate, position, e.now)
	e.exchange = exchange.New(e.sim.Log, &e.clock, &e.out, e.cfg.FrameRate)
	e.exchange.Window = e.cfg.Window
	e.member = membership{seats: node.Self().Seats, quorate: true, quorateAt: e.uptime, tickedAt: e.now}
	e.healing.tallies, e.healing.judged = make([]tally, 0, maxTallies), -1
	e.reportCut(&node.Roster)
	e.author.Begin(e.member.seats, node.Self().Incarnation)
	e.reseated(&node.Roster)
	if e.said.round > e.sim.Progress().Round {
		e.author.Signal(e.said.signal)
	}
}

// voter is the engine as its roster node sees it.
type voter[S, I any] struct{ *Engine[S, I] }

func (v voter[S, I]) Send(to PeerID, m wire.Message) { v.sendControl(to, m) }

func (e *Engine[S, I]) adopt() {
	if e.node.TakeAdopted() {
		e.reseated(&e.node.Roster)
	}
}

func (e *Engine[S, I]) tickNode() {
	e.node.Started = e.started()
	e.node.Tick(e.uptime)
	e.adopt()
}

func (v voter[S, I]) Suspects(peer PeerID) bool {
	link := v.exchange.Link(peer)
	return link == nil || v.suspects(link)
}

func (v voter[S, I]) RoundTrip() (longest time.Duration) {
	for _, link := range v.exchange.Links {
		if !v.suspects(link) {
			longest = max(longest, link.RTT)
		}
	}
	return longest
}

func (e *Engine[S, I]) suspects(link *exchange.Link) bool {
	if e.cfg.Unsaved && e.started() {
		return link.Silence(e.now) > patience // a suspended player could never come back
	}
	// Word from another route takes a round trip to come.
	return link.Silence(e.now) > protocol.SuspectAfter+min(link.RTT, protocol.SuspectAfter/2)
}

// started reports whether the first round has begun, which a timeline that lags knows only by hearsay.
func (e *Engine[S, I]) started() bool {
	switch {
	case e.door.started:
		return true
	case e.intake.arrived != nil:
		return e.intake.arrived.Progress.Round > 0
	}
	return e.sim.Progress().Round > 0
}

func (e *Engine[S, I]) reseated(r *protocol.Roster) {
	if e.node.IsMember() {
		e.exchange.Adopt(e.now, r, e.node.Self())
		e.door.match, e.shown = r.Match, protocol.Stamp{Match: r.Match, Epoch: e.node.Changed()}
		e.healing.forget(^r.IDs())
		e.chooseDelay()
		e.welcomeApplicants()
		return
	}
	cut := e.leastAcked()
	if departure := r.Departure(e.cfg.Self, e.node.Self().Incarnation); departure != nil {
		cut = departure.Cut
	}
	e.stand(cut)
	if slices.Contains(r.Banned, e.claim()) {
		e.fail(ErrKicked)
	}
}

func (e *Engine[S, I]) claim() protocol.Claim { return protocol.ClaimOf(e.application.Secret) }

// leastAcked returns the frame up to which every other member is known to hold this peer's streams.
func (e *Engine[S, I]) leastAcked() int {
	least := protocol.Never
	for _, link := range e.exchange.Links {
		least = min(least, link.Acked)
	}
	return least
}

// stand ends an incarnation that the others have cut at the frame. What this peer confirmed may not be what
// they did, so it enters again by a snapshot.
func (e *Engine[S, I]) stand(cut int) {
	e.sim.Record(protocol.Never)
	e.author.End()
	e.former = former{e.node.Roster.Match, e.node.Self().Incarnation, cut}
	e.dismissFeeds(false)
	e.stopIntake()
	e.node, e.intake.arrived, e.intake.void = nil, nil, true
	e.sim.Ends.Drop()
	e.application.Incarnation++
	e.door.startSearch(e.uptime)
}

// A former is this peer's last incarnation, and where it seemed to end.
type former struct {
	match            uint64
	incarnation, cut int
}

// reportCut reports the commands that are not in the roster's log. The sides of a split cut a stream
// differently, so that is not known until one of them seats this peer.
func (e *Engine[S, I]) reportCut(r *protocol.Roster) {
	e.reportLost(e.author.Cut(func(incarnation int) int {
		switch departure := r.Departure(e.cfg.Self, incarnation); {
		case departure != nil:
			return departure.Cut
		case r.Match != e.former.match:
			return 0
		case incarnation == e.former.incarnation:
			return e.former.cut
		}
		return protocol.Never
	}))
}

func (e *Engine[S, I]) reportLost(commands [][]byte) {
	for _, data := range commands {
		if message, err := e.cfg.Messages.Unmarshal(data); err == nil {
			e.sim.Tell(CommandLost{Message: message})
		}
	}
}

// windowNow returns how far the head may pass the others' streams, if that many steps fit an Update.
func (e *Engine[S, I]) windowNow(budget int) int {
	window := e.cfg.Window
	if e.member.quorate && (e.member.suspicious || e.node.Frozen()) {
		window *= 2 // so that nobody stalls while a ballot runs
	}
	return max(0, min(window, budget-e.sim.Spacing()))
}

// play moves a seated peer's head on, and returns the frame that its timeline should reach.
func (e *Engine[S, I]) play(runnable bool) int {
	e.clock.Advance(e.now)
	e.member.idle = false
	due, window := e.clock.Due(e.head), e.windowNow(e.budget)
	e.exchange.Window = min(window, e.cfg.Window)
	// A machine that cannot keep up slows the match, rather than fall ever further behind its own inputs.
	if affordable := e.budget - (e.head - e.sim.Head()); due > affordable && runnable && !e.catchingUp {
		e.release(max(0, affordable), window)
		e.stalls += e.clock.Hold(e.head)
	} else {
		e.release(due, window)
	}
	return min(e.head, e.confirmed+window)
}

// release schedules this peer's actions for the due frames, and moves the head past those that may run.
func (e *Engine[S, I]) release(due, window int) {
	log, own := e.sim.Log, e.member.seats
	limit := log.Horizon(log.Every().Without(own)) + window
	if e.node.Frozen() {
		limit = e.confirmed + window
	}
	delay := e.delay()
	room := e.author.Waiting() > 0 && !e.exchange.Congested(e.now)
	// The frame that must wait is scheduled too: with no delay, the others need it before they can send theirs.
	last := min(e.head+due-1, limit)
	for frame := max(e.head, log.Streams[own.First()].Horizon-delay); frame <= last; frame++ {
		e.author.Write(log, frame+delay, last-frame, room)
	}
	head := max(e.head, min(e.head+due, limit))
	if head < e.head+due {
		e.stalls += e.clock.Hold(head)
	} else if due > 0 {
		e.clock.Release()
	}
	if head > e.head || !e.clock.Stalled() {
		e.ranAt = e.uptime
	}
	e.head, e.confirmed, e.exchange.Delay = head, e.node.Confirm(), delay
}

func (e *Engine[S, I]) delay() int {
	if e.cfg.Delay.fixed {
		return e.cfg.Delay.frames
	}
	if len(e.exchange.Links) == 0 {
		return 0
	}
	return e.member.delay.Frames
}

func (e *Engine[S, I]) chooseDelay() {
	if e.cfg.Delay.fixed {
		return
	}
	trip, measured := clock.Trip{Spare: true}, false
	for _, link := range e.exchange.Links {
		if via := link.Via(e.now); via != 0 {
			// An ask and its answer, on top of the trip to the neighbour.
			trip.Frames, measured = max(trip.Frames, e.clock.Frames(e.exchange.Link(via).RTT*3/2)+2), true
		} else if link.Direct(e.now) || !link.Measured() {
			trip.Frames, measured = max(trip.Frames, e.clock.Frames(link.RTT/2+link.Jitter)), true
			trip.Starved, trip.Spare = trip.Starved || link.Starved(), trip.Spare && link.Spare()
		}
	}
	delay := &e.member.delay
	switch window := e.exchange.Window; {
	case !measured:
	case window == 0:
		delay.ForClassic(e.uptime, trip)
	default:
		delay.ForRollback(e.uptime, trip, e.cfg.FrameRate)
		if window < e.cfg.Window { // a slow machine's window may not cover the rest of the trip
			delay.Frames = max(delay.Frames, min(protocol.MaxDelay, int(math.Ceil(trip.Frames))+1-window))
		}
	}
}

// attendRoster runs ballots.
func (e *Engine[S, I]) attendRoster() {
	if e.node != nil && (e.member.suspicious || e.node.Busy()) && e.uptime-e.member.rosterAt >= rosterEvery {
		e.member.rosterAt = e.uptime
		e.tickNode()
	}
}

// attendSeat does a seated peer's slower work.
func (e *Engine[S, I]) attendSeat() {
	if e.node == nil {
		return
	}
	m := &e.member
	leader, seniors, isSenior := clock.NoLeader, 0, true
	m.suspicious = false
	for i, link := range e.exchange.Links {
		suspected := e.suspects(link)
		m.suspicious = m.suspicious || suspected
		// Links are in the roster's order, without this peer.
		if isSenior = isSenior && e.node.Roster.Members[i].Peer == link.Peer; isSenior && !suspected {
			if seniors++; leader == clock.NoLeader && link.Via(e.now) == 0 {
				leader = link.ID
			}
		}
	}
	e.clock.Follow(leader)
	e.chooseDelay()
	if m.quorate = !m.suspicious || e.node.HasQuorum(); m.quorate {
		m.quorateAt = e.uptime
	}
	wait := patience + time.Duration(seniors)*secessionStagger
	if e.cfg.Unsaved && e.started() {
		wait -= patience // which has gone into the suspicion
	}
	switch {
	case e.uptime-m.quorateAt > wait:
		e.secede()
	case len(e.node.Roster.Kept) > 0:
		e.tickNode()
	default:
		e.attendRoster()
	}
}

func (e *Engine[S, I]) secede() {
	e.node.Started = e.started()
	e.node.ContinueAlone(e.newMatchID(e.node.Roster.Match))
	e.adopt()
	e.member.quorate, e.member.quorateAt = true, e.uptime
	e.dismissFeeds(false)
	e.sim.Ends.Contest()
}

// othersHold reports whether no cut can undo this peer's frames before the given one.
func (e *Engine[S, I]) othersHold(frame int) bool {
	return e.node == nil || !slices.ContainsFunc(e.exchange.Links, func(link *exchange.Link) bool {
		return link.Acked < frame && link.Via(e.now) == 0 && !e.node.Gone(link.Peer)
	})
}

// host returns the host as a game sees it, which does not change for a moment's suspicion.
func (e *Engine[S, I]) host() PeerID { return e.node.Roster.Members[0].Peer }

// asHost returns an error unless this peer may change the roster.
func (e *Engine[S, I]) asHost() error {
	if e.node == nil || e.leaving != nil || e.host() != e.cfg.Self {
		return fmt.Errorf("lockstep: %w", ErrNotHost)
	}
	return nil
}
