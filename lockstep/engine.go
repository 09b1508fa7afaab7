package lockstep

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/discovery"
	"github.com/instep-netcode/instep/lockstep/internal/exchange"
	"github.com/instep-netcode/instep/lockstep/internal/guestlink"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/replica"
	"github.com/instep-netcode/instep/lockstep/internal/roster"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
	"github.com/instep-netcode/instep/lockstep/internal/timeline"
	"github.com/instep-netcode/instep/lockstep/internal/transfer"
)

// An Engine is one peer of one match. It is not safe for concurrent use. Only Update changes the game's
// state or calls its methods, so the others may be called while the game reads a View.
//
// All times are on one monotonic clock of the caller's choice.
type Engine[S, I any] struct {
	peer     peer
	sim      *sim.Sim[S, I]
	controls *sim.Controls[I]

	stopwatch clock.Stopwatch
	timed     timeline.Counts // at the last TimeUpdate
	timedAt   time.Duration   // when the Update ended that it was told of
}

// Engine is generic, so it is compiled in the game's package. There the compiler can inline only those internal
// functions that it has inlined in this package too. This line has it do so, which saves 4% of a tick.
var _ Engine[struct{}, struct{}]

// New returns an engine that owns the state. For offline or couch play, give it Config{Create: true}
// and the Local players; a match of up to 16 seats then starts in the first Update.
func New[S, I any, G Game[S, I]](state G, cfg Config) (*Engine[S, I], error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	s, err := sim.New(state, func(state *S, f *sim.Frame[I]) { G(state).Step((*Frame[I])(f)) }, cfg.simulation())
	if err != nil {
		return nil, err
	}
	e := &Engine[S, I]{sim: s, controls: s.Controls()}
	p := &e.peer
	p.cfg = cfg
	_, hasInit := any(state).(interface{ Init(Setup) })
	p.noReturn = cfg.Unsaved && !hasInit
	p.replica = replica.Replica{Common: &s.Common, Simulation: s}
	p.scheduler = e.controls.Scheduler
	p.room = discovery.NewRoom(&p.post, s.Identity, cfg.floats())
	p.download = transfer.NewDownload(&p.post)
	p.candidate = new(roster.Candidate)
	p.identities = map[PeerID]string{}
	e.SetStepBudget(cmp.Or(cfg.StepBudget, clock.MostSteps))
	p.origin, err = newOrigin(s, &cfg)
	if err != nil {
		return nil, err
	}
	for i, player := range cfg.Local {
		data, err := s.Codec.EncodePlayer(player)
		if err != nil {
			return nil, fmt.Errorf("lockstep: Local[%d]: %w", i, err)
		}
		e.controls.Add(data)
	}
	return e, nil
}

// Identify replaces Config.Self and Config.Create, for a caller that learns them from a server. It
// must come before the first call that takes a time.
func (e *Engine[S, I]) Identify(self PeerID, create bool) {
	p := &e.peer
	if p.post.Self != 0 {
		panic("lockstep: Identify was called on a running engine")
	}
	p.cfg.Self = self
	p.cfg.Create = create && !p.cfg.Spectate || p.cfg.Dedicated
}

// SetIdentity says what a server has verified of a peer, this one included, or "" to forget it. Seats that are
// kept for an identity go back to it, whatever its secret. Call it before any of that peer's datagrams.
func (e *Engine[S, I]) SetIdentity(peer PeerID, identity string) {
	p := &e.peer
	p.identities[peer] = identity
	if identity == "" {
		delete(p.identities, peer)
	}
}

// wake moves the peer's time on, and on the first call gives it its first state.
func (p *peer) wake(now time.Duration) {
	if p.state == nil {
		p.time.Now = now
		p.post.Self = p.cfg.Self
		p.room.Disconnect(p.cfg.Self) // Connect cannot tell before Identify which id is this peer's own.
		p.candidate.Identify(p.cfg.Self, p.cfg.secret())
		p.becomeSearching()
		if p.cfg.Create {
			p.createMatch(false)
		}
	}
	if slept := p.time.Advance(now); slept > 0 {
		p.afterSleep(slept)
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
func (e *Engine[S, I]) Update(now time.Duration, inputs ...I) (events []Event, err error) {
	p := &e.peer
	p.wake(now)
	p.updatedAt = p.time.Up
	p.isHidden = false
	if !p.cfg.Spectate && !p.cfg.Dedicated {
		err = e.controls.Take(inputs, p.time.Now)
	}
	if p.replica.IsPending() && !p.isLeaving() {
		p.load()
	}
	if failure := p.state.update(p); failure != nil {
		p.fail(failure)
	}
	p.state.tick(p)
	if recording := e.sim.TakeRecordingError(); recording != nil {
		err = errors.Join(err, recording)
	}
	if p.isLeaving() {
		err = cmp.Or(p.err, ErrLeft)
	}
	return e.sim.TakeEvents(), err
}

// Idle takes the place of Update while the game is not calling it, as in a hidden tab. The match goes on
// with this peer's players absent, and the next Update catches up. A peer that is alone just pauses, and a
// match with WaitForAll waits.
func (e *Engine[S, I]) Idle(now time.Duration) {
	p := &e.peer
	p.wake(now)
	if m, ok := p.state.(*member); ok {
		m.idle(p)
	}
	p.isHidden = true
	if p.guest != nil && !p.isLeaving() {
		p.guest.idle(p)
	}
	p.state.tick(p)
}

// Poll sends what is due, and runs no frame. Calling it when datagrams have come, between Updates, speeds
// up joining; after Leave, it takes the place of Update.
func (e *Engine[S, I]) Poll(now time.Duration) {
	p := &e.peer
	p.wake(now)
	// An input packet sent just before a tick would miss that tick's input, so those wait for it.
	if m, ok := p.state.(*member); ok && m.gate == nil && now-m.tickedAt < protocol.Heartbeat {
		m.tickControl(p)
	} else {
		p.state.tick(p)
	}
}

// Receive takes a datagram, with the time at which it arrived. It does not keep data.
func (e *Engine[S, I]) Receive(from PeerID, data []byte, at time.Duration) {
	p := &e.peer
	p.wake(at)
	p.post.Dropped[p.receiveDatagram(from, data, at)]++
}

func (p *peer) receiveDatagram(from PeerID, data []byte, at time.Duration) protocol.Drop {
	var link *exchange.Link
	m := p.member()
	if m != nil {
		link = m.Exchange.Link(from)
	}
	if link != nil {
		link.BytesReceived += len(data)
		link.PacketsReceived++
	}
	switch {
	case len(data) == 0 || len(data) > MaxDatagram:
		return protocol.Malformed
	case from == 0 || from == p.cfg.Self:
		return protocol.Stranger
	case data[0] == protocol.KindControl:
		letter, drop := p.post.Open(from, data)
		if letter.Message == nil {
			return drop
		}
		return p.receive(letter.From, letter.Message)
	case data[0] == guestlink.KindUp && m != nil && m.gate != nil && !p.isLeaving():
		return m.gate.receiveUp(p, m, from, data, at)
	case data[0] == guestlink.KindDown && m == nil && p.guest != nil:
		return p.guest.receiveDown(p, from, data, at)
	case link == nil:
		return protocol.Stranger
	case p.isLeaving():
		return protocol.Stale
	}
	return m.receivePacket(p, link, data, at)
}

// Outgoing hands over the datagrams to send. They are valid until the next call on the engine.
func (e *Engine[S, I]) Outgoing() []Datagram { return e.peer.post.Drain() }

// Connect says that a peer is in the room. A peer's own hello introduces it too.
func (e *Engine[S, I]) Connect(other PeerID) {
	if p := &e.peer; other != 0 && other != p.post.Self {
		p.room.Connect(other, p.time.Up)
	}
}

// Disconnect says that a peer has left the room. A member is still judged by its packets alone.
func (e *Engine[S, I]) Disconnect(other PeerID) { e.peer.room.Disconnect(other) }

// Partners yields the peers with which this one has more to exchange than greetings: the other members,
// its feeder, and those that it feeds. A transport needs fast links only to these. A peer may come twice.
func (e *Engine[S, I]) Partners(yield func(PeerID) bool) {
	p := &e.peer
	if feeder := p.download.Feeder(); feeder != 0 && !yield(feeder) {
		return
	}
	m := p.member()
	if m == nil {
		return
	}
	for _, link := range m.Exchange.Links {
		if !yield(link.Peer) {
			return
		}
	}
	m.uploads.Readers(yield)
}

// SetServerReachable says whether a server on another machine, which every peer uses, can be reached. A
// peer that loses it together with all the others knows that it is the one offline, and leaves it to them
// to play on. Without a call, each side of a split goes on alone after 15 s.
func (e *Engine[S, I]) SetServerReachable(reachable bool) {
	e.peer.witness.Set(reachable, e.peer.time.Up)
}

// Leave says goodbye, with all that the others still need, and flushes the recording. Keep calling
// Receive, Poll and Outgoing at each Deadline until the phase is Closed, which takes at most 2 s. An Update
// meanwhile reports any command that is lost.
func (e *Engine[S, I]) Leave() {
	p := &e.peer
	if !p.isLeaving() {
		p.becomeLeaving()
	}
	p.state.(*leaving).asked = true
}

// Deadline returns when Update is next wanted. A peer that calls it at its deadlines runs each frame at the
// same moment as the others, and so predicts least. Any other rate will do, if Update, Idle or Poll is
// called at least four times a second.
func (e *Engine[S, I]) Deadline() time.Duration {
	p := &e.peer
	now := p.time.Now
	next := now + time.Second/time.Duration(p.cfg.FrameRate)
	m, isMember := p.state.(*member)
	playhead := &p.playhead
	if isMember && p.cfg.Dedicated {
		if m.gate.isDormant(p, m) {
			return now + protocol.DormantRest
		}
		playhead = &m.gate.playhead
	}
	isPaced := p.cfg.Spectate && p.replica.Loaded() || p.guest != nil && p.guest.IsPlaying()
	if isMember && p.guest == nil || isPaced && !p.isLeaving() {
		if due := playhead.Next(playhead.Head); due > now {
			next = due
		}
	}
	return min(next, now+protocol.LongestRest)
}

// View returns the states before and after the newest frame, and how far to blend from one to the other
// when drawing at the given time. They are read-only, and valid until the next Update.
func (e *Engine[S, I]) View(now time.Duration) (prev, next *S, t float64) {
	prev, next = e.sim.View()
	return prev, next, max(0, min(1, (now-e.peer.shownAt).Seconds()*float64(e.peer.cfg.FrameRate)))
}

// SetStepBudget limits how many steps one Update may run, for a game whose steps are slow. The window
// shrinks so that a rollback fits too.
func (e *Engine[S, I]) SetStepBudget(steps int) {
	steps = max(1, min(steps, maxStepBudget))
	e.peer.budget = clock.Budget{Steps: steps, Frames: steps}
}

// TimeUpdate takes the times at which the last Update began and ended, and sets the step budget to what
// fits three quarters of a frame. It does nothing if Config.StepBudget is set.
func (e *Engine[S, I]) TimeUpdate(began, ended time.Duration) {
	counts, cfg := e.sim.Counts(), &e.peer.cfg
	steps, reruns := counts.Steps-e.timed.Steps, counts.Resimulated-e.timed.Resimulated
	if steps > 0 && cfg.StepBudget == 0 {
		update := clock.Update{Frames: steps - reruns, Reruns: reruns, Busy: ended - began, Away: began - e.timedAt}
		e.peer.budget = e.stopwatch.After(update, cfg.duration(1))
	}
	e.timed = counts
	e.timedAt = ended
}
