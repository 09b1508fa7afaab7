package lockstep

import (
	"errors"
	"fmt"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/exchange"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/roster"
	"github.com/instep-netcode/instep/lockstep/internal/schedule"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
)

const (
	defaultStepBudget = 1024
	// Of a longer gap between calls, the rest is sleep, and counts toward no timeout.
	longestWake = 300 * time.Millisecond
	longestRest = 100 * time.Millisecond // between deadlines, however low the frame rate
	choresEvery = 80 * time.Millisecond
	maxLogBytes = 64 << 20
)

// An Engine is one peer of one match. It is not safe for concurrent use. Only Update touches the game's
// state, so the other methods may be called while the game reads a View.
//
// All times are on one monotonic clock of the caller's choice.
type Engine[S, I any] struct {
	sim      *sim.Sim[S, I]
	cfg      *Config
	out      protocol.Outbox
	author   *schedule.Scheduler
	controls *sim.Controls[I]

	awake    bool
	now      time.Duration
	uptime   time.Duration // now, less sleep
	choresAt time.Duration

	// Pacing.
	clock      clock.Clock
	head       int // the next frame that the clock will release
	confirmed  int
	budget     int
	catchingUp bool // the timeline is behind the head through no fault of the machine's speed
	shownAt    time.Duration
	ranAt      time.Duration // uptime at which the head last moved
	endedAt    time.Duration // uptime at which an end that awaits the others was confirmed
	stalls     float64

	// Seated. The node is nil otherwise.
	node     *roster.Node
	exchange *exchange.Exchange
	member   membership

	application protocol.Application
	former      former
	creation    sim.Rules // this peer's, should it make the match
	said        readiness
	shown       protocol.Stamp // the match that the timeline's state is of
	door        door
	intake      intake
	feeds       []*outgoingFeed
	grants      uint32
	healing     healing
	leaving     *leaving
	err         error
}

// New returns an engine that owns the state. For offline or couch play, give it Config{Create: true}
// and the Local players; the match then starts in the first Update.
func New[S, I any, G Game[S, I]](state G, cfg Config) (*Engine[S, I], error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	s, err := sim.New(state, func(state *S, f *sim.Frame[I]) { G(state).Step((*Frame[I])(f)) }, cfg.simulation())
	if err != nil {
		return nil, err
	}
	e := &Engine[S, I]{sim: s, cfg: &cfg, budget: defaultStepBudget, controls: s.Controls(len(cfg.Local))}
	e.author = e.controls.Scheduler
	e.creation = sim.Rules{Players: e.cfg.Players, Lobby: e.cfg.Lobby, KeepSeat: e.cfg.frames(e.cfg.KeepSeat), Seed: e.cfg.Seed}
	if e.creation.Settings, err = s.Codec.EncodeOptional(e.cfg.Settings, protocol.MaxSettings); err != nil {
		return nil, fmt.Errorf("lockstep: Settings: %w", err)
	}
	for i, player := range e.cfg.Local {
		data, err := s.Codec.EncodePlayer(player)
		if err != nil {
			return nil, fmt.Errorf("lockstep: Local[%d]: %w", i, err)
		}
		e.application.Players = append(e.application.Players, data)
	}
	return e, nil
}

// Identify replaces Config.Self and Config.Create, for a caller that learns them from a server. It
// must come before the first call that takes a time.
func (e *Engine[S, I]) Identify(self PeerID, create bool) {
	if e.awake {
		panic("lockstep: Identify was called on a running engine")
	}
	e.cfg.Self, e.cfg.Create = self, create && !e.cfg.Spectate
}

// wake moves the engine's time on.
func (e *Engine[S, I]) wake(now time.Duration) {
	if !e.awake {
		e.awake, e.now = true, now
		e.application.Peer, e.application.Secret = e.cfg.Self, e.cfg.secret()
		if e.cfg.Create && e.leaving == nil {
			e.found(0)
		}
	}
	gap := now - e.now
	if gap <= 0 {
		return
	}
	e.now, e.uptime = now, e.uptime+min(gap, longestWake)
	if gap > longestWake && e.node != nil {
		e.exchange.Excuse(now, gap-longestWake)
	}
}

// Update runs the frames that are due, given the current input of each local player, and returns what
// has happened. The events are valid until the next Update.
//
// Every change of input reaches a frame, in order, however the calls and the frames fall. The exception
// is a field of more than 5 bits that changes more than about 17 times a second: that is a stick or a
// pointer, and a frame gets its latest value.
//
// An input that does not fit its tags is an error for this call alone, and the one before it holds.
// An error that ends the match also sets the phase to Failed, and is returned from then on.
func (e *Engine[S, I]) Update(now time.Duration, inputs ...I) ([]Event, error) {
	e.wake(now)
	var err error
	if e.leaving == nil {
		if !e.cfg.Spectate {
			err = e.controls.Take(inputs, e.now)
		}
		if failure := e.advance(); failure != nil {
			e.fail(failure)
		}
	}
	e.attend()
	if recording := e.sim.TakeRecordingError(); recording != nil {
		err = errors.Join(err, recording)
	}
	if e.leaving != nil {
		if err = e.err; err == nil {
			err = ErrLeft
		}
	}
	return e.sim.TakeEvents(), err
}

// advance does the part of Update that touches the game's state.
func (e *Engine[S, I]) advance() error {
	s := e.sim
	if e.intake.arrived != nil {
		if err := e.loadArrived(); err != nil || e.leaving != nil {
			return err
		}
	}
	runnable := s.Loaded() && e.intake.isSettled()
	var target int
	switch {
	case e.node != nil:
		target = e.play(runnable)
	case runnable:
		target = e.watch()
	}
	if !runnable {
		return nil
	}
	before := s.Head()
	if err := s.Run(e.confirmed, e.confirmed, target, e.budget); err != nil {
		return err
	}
	if s.Head() > before {
		e.shownAt = e.clock.ShownAt(e.head)
	}
	e.catchingUp = e.catchingUp && s.Head() < target
	err := e.compareSums()
	if after, ok := s.Ends.Next(); !ok {
		e.endedAt = e.uptime
	} else if err == nil && e.othersHold(after) && e.othersAgree(after) {
		s.AnnounceEnd()
		e.said = readiness{} // any earlier word was for an end that a reset took back
	}
	return err
}

// Idle takes the place of Update while the game is not calling it, as in a hidden tab. The match goes on
// with this peer's players absent, and the next Update catches up. A peer that is alone just pauses.
func (e *Engine[S, I]) Idle(now time.Duration) {
	e.wake(now)
	if e.node != nil && e.leaving == nil {
		if e.clock.Advance(now); len(e.exchange.Links) == 0 {
			e.clock.Hold(e.head - 1)
		} else {
			e.author.Away()
			e.release(e.clock.Due(e.head), e.windowNow(protocol.Never))
			e.catchingUp, e.member.idle = true, true
		}
	}
	e.attend()
}

// Poll sends what is due, and runs no frame. Calling it when datagrams have come, between Updates, speeds
// up joining; after Leave, it takes the place of Update.
func (e *Engine[S, I]) Poll(now time.Duration) {
	e.wake(now)
	// An input packet sent just before a tick would miss that tick's input, so those wait for it.
	if e.node != nil && e.leaving == nil && now-e.member.tickedAt < protocol.Heartbeat {
		e.attendControl()
	} else {
		e.attend()
	}
}

// attendControl keeps ballots and feeds going.
func (e *Engine[S, I]) attendControl() {
	e.attendRoster()
	e.pumpFeeds()
	e.attendIntake()
}

// attend does everything that depends on time, other than frames.
func (e *Engine[S, I]) attend() {
	if e.leaving != nil {
		e.attendLeaving()
		return
	}
	if e.node != nil {
		e.member.tickedAt = e.now
		e.exchange.Send(e.now)
	}
	if e.node == nil || e.member.suspicious || e.node.Busy() || len(e.feeds) > 0 || e.intake.feeder != 0 {
		e.attendControl()
	}
	if e.node == nil || e.uptime-e.choresAt >= choresEvery {
		e.choresAt = e.uptime
		e.attendSeat()
		e.attendDoor()
		e.attendHealing()
		e.trimLog()
	}
}

// Receive takes a datagram, with the time at which it arrived. It does not keep data.
func (e *Engine[S, I]) Receive(from PeerID, data []byte, at time.Duration) {
	e.wake(at)
	var link *exchange.Link
	if e.node != nil {
		if link = e.exchange.Link(from); link != nil {
			link.BytesReceived += len(data)
			link.PacketsReceived++
		}
	}
	var drop protocol.Drop
	switch {
	case len(data) == 0 || len(data) > MaxDatagram:
		drop = protocol.Malformed
	case from == 0 || from == e.cfg.Self:
		drop = protocol.Stranger
	case data[0] == protocol.KindControl:
		drop = e.receiveControl(from, data)
	case link == nil:
		drop = protocol.Stranger
	case e.leaving != nil:
		drop = protocol.Stale
	default:
		news := e.exchange.Receive(link, data, at)
		if drop = news.Drop; news.HasSum {
			e.door.started = true // there are no checksums in the first lobby
			e.healing.note(link.ID, news.Sum, e.uptime)
		} else if news.OtherEpoch {
			e.node.Poke(from)
		}
	}
	e.out.Dropped[drop]++
}

// Outgoing hands over the datagrams to send. They are valid until the next call on the engine.
func (e *Engine[S, I]) Outgoing() []Datagram { return e.out.Drain() }

// Deadline returns when Update is next wanted. Update may be called at any rate, but a peer that calls
// it at its deadlines runs each frame at the same moment as the others, and so predicts least.
func (e *Engine[S, I]) Deadline() time.Duration {
	next := e.now + time.Second/time.Duration(e.cfg.FrameRate)
	if due := e.clock.Next; e.leaving == nil && (e.node != nil || e.cfg.Spectate && e.sim.Loaded()) && due(e.head) > e.now {
		next = due(e.head)
	}
	return min(next, e.now+longestRest)
}

// View returns the states before and after the newest frame, and how far to blend from one to the other
// when drawing at the given time. They are read-only, and valid until the next Update.
func (e *Engine[S, I]) View(now time.Duration) (prev, next *S, t float64) {
	prev, next = e.sim.View()
	return prev, next, max(0, min(1, (now-e.shownAt).Seconds()*float64(e.cfg.FrameRate)))
}

// SetStepBudget limits how many steps one Update may run, for a game whose steps are slow. The window
// shrinks so that a rollback fits too.
func (e *Engine[S, I]) SetStepBudget(steps int) { e.budget = max(1, min(steps, 1<<20)) }

// trimLog forgets the actions that nobody can need again.
func (e *Engine[S, I]) trimLog() {
	const stride = protocol.MaxLead / 4
	s := e.sim
	keep := e.confirmed - protocol.MaxLead
	if keep-s.Log.First() < stride {
		return
	}
	if s.Log.Size() > maxLogBytes {
		e.overflow(keep)
		return
	}
	if arrived := e.intake.arrived; arrived != nil {
		keep = min(keep, arrived.Frame)
	} else if !e.intake.void {
		saved := s.KeepFrom()
		keep = min(keep, saved)
	}
	if e.node != nil && e.intake.feeder != 0 {
		keep = min(keep, e.intake.needs)
	}
	for _, f := range e.feeds {
		keep = min(keep, f.Next)
	}
	if keep-s.Log.First() >= stride {
		if e.intake.isSettled() {
			s.Record(keep)
		}
		s.Log.Trim(keep)
	}
}

// overflow gives up a log that has grown too long because the game is not running it.
func (e *Engine[S, I]) overflow(keep int) {
	e.dismissFeeds(true)
	e.stopIntake()
	e.intake.arrived, e.intake.void = nil, true
	e.sim.Log.Trim(keep)
}
