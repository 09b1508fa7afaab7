package locksteptest

import (
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
)

// A Peer is one machine in a [Room]. The room calls its engine's Update, Idle,
// Receive and Outgoing; the rest of the engine is the test's to use.
type Peer[S, I any] struct {
	*lockstep.Engine[S, I]
	Config lockstep.Config // as the engine got it

	// The test sets these.
	Inputs   []I          // one for each local seat, held until changed
	Clock    netsim.Clock // set it before the room runs again after Add; it must never go back
	TickRate int          // ticks a second on Clock; zero ticks at the engine's Deadline
	Polls    bool         // also call Poll after each packet, which speeds up joins and ballots

	// Uplink and Downlink are shared by all of the peer's links. By default they have no limit.
	Uplink, Downlink netsim.Bottleneck

	// The room sets these.
	Events                 []lockstep.Event // all that Update has returned
	Err                    error            // the first error that Update returned
	BytesSent, PacketsSent int              // lost ones included

	room    *Room[S, I]
	routes  map[lockstep.PeerID]*route[S, I]
	backlog []delivery[S, I] // arrived while frozen; past maxBacklog, packets are dropped

	ticking, hidden, frozen, quitting, gone bool
}

const maxBacklog = 256

// Now returns the time on the peer's own clock.
func (p *Peer[S, I]) Now() time.Duration { return p.Clock.Read(p.room.now) }

// Hide is a hidden tab: the engine idles and the game is not called, until Resume.
func (p *Peer[S, I]) Hide() { p.hidden = true }

// Freeze is a stopped process: nothing runs until Resume, when the first 256
// packets that came meanwhile are read. The others are not told.
func (p *Peer[S, I]) Freeze() { p.frozen = true }

// Resume ends Hide and Freeze.
func (p *Peer[S, I]) Resume() {
	p.hidden, p.frozen = false, false
	for _, packet := range p.backlog {
		p.room.agenda.push(p.room.now, packet)
	}
	p.backlog = p.backlog[:0]
	p.wake()
}

// Quit says goodbye. The peer is gone once its engine has closed.
func (p *Peer[S, I]) Quit() {
	if !p.gone {
		p.quitting = true
		p.Leave()
		p.Resume()
		p.room.post(p)
	}
}

// Crash ends the peer with no goodbye. The others hear only that it left the
// room; for a peer that vanishes without even that, use Freeze.
func (p *Peer[S, I]) Crash() {
	if p.gone {
		return
	}
	p.gone = true
	for _, other := range p.room.Peers {
		if !other.gone {
			other.Disconnect(p.Config.Self)
		}
	}
}

// Gone reports whether the peer has crashed, or finished quitting.
func (p *Peer[S, I]) Gone() bool { return p.gone }

func (p *Peer[S, I]) wake() {
	if !p.ticking {
		p.ticking = true
		p.room.agenda.push(p.room.now, delivery[S, I]{to: p})
	}
}

func (p *Peer[S, I]) tick() {
	if p.gone || p.frozen {
		p.ticking = false
		return
	}
	now := p.Now()
	switch {
	case p.quitting:
		p.Poll(now)
	case p.hidden:
		p.Idle(now)
	default:
		p.update(now)
	}
	p.room.post(p)
	if p.quitting && p.Phase() == lockstep.Closed {
		p.Crash()
	}
	p.room.agenda.push(p.Clock.When(p.nextTick(now)), delivery[S, I]{to: p})
}

func (p *Peer[S, I]) nextTick(now time.Duration) time.Duration {
	if p.TickRate > 0 {
		return now + time.Second/time.Duration(p.TickRate)
	}
	return max(p.Deadline(), now+time.Microsecond)
}

func (p *Peer[S, I]) update(now time.Duration) {
	if p.room.BeforeUpdate != nil {
		p.room.BeforeUpdate(p)
	}
	events, err := p.Update(now, p.Inputs...)
	p.Events = append(p.Events, events...)
	if p.Err == nil {
		p.Err = err
	}
	if p.room.AfterUpdate != nil {
		p.room.AfterUpdate(p, events)
	}
}

// passDownlink reports whether a packet is through at once. If not, it is dropped or comes again later.
func (p *Peer[S, I]) passDownlink(packet delivery[S, I]) bool {
	r := p.room
	through, ok := p.Downlink.Pass(r.now, netsim.IPBytes(len(packet.data)))
	if !ok {
		r.spare = append(r.spare, packet.data)
		return false
	}
	// WebRTC acknowledges what arrives, on the uplink.
	p.Uplink.Pass(r.now, netsim.AckIPBytes)
	if through > r.now {
		packet.isDown = true
		r.agenda.push(through, packet)
	}
	return through == r.now
}

func (p *Peer[S, I]) receive(packet delivery[S, I]) {
	r := p.room
	if !packet.isDown && !p.passDownlink(packet) {
		return
	}
	packet.isDown = true
	if p.frozen && len(p.backlog) < maxBacklog {
		p.backlog = append(p.backlog, packet)
		return
	}
	if !p.gone && !p.frozen && (r.Filter == nil || r.Filter(packet.from, p, packet.data)) {
		p.Receive(packet.from.Config.Self, packet.data, p.Now())
		if p.Polls {
			p.Poll(p.Now())
		}
		r.post(p)
	}
	r.spare = append(r.spare, packet.data)
}
