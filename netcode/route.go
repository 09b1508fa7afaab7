package netcode

import (
	"sync"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode/rtc"
	"github.com/instep-netcode/instep/signaling"
)

const (
	// A link that leaves what was sent unanswered for this long is in doubt. ICE
	// takes two seconds to say so, by when the others would have suspended this peer.
	doubtAfter = 300 * time.Millisecond
	// A member that is silent for this long, through the server too, casts doubt on this peer's socket.
	checkAfter = time.Second
	// A link that is down may come back by itself for this long.
	deadAfter = 20 * time.Second
	// maxHeldSignals is enough for an offer and its candidates. Later ones push out the oldest.
	maxHeldSignals = 64
)

// A datagram through the server starts with one of these bytes. A link can fail
// in one direction, and then only the end that hears nothing knows.
const (
	linkHeard byte = iota
	linkUnheard
)

// route is the way to one member: a WebRTC link, and whenever that is in doubt
// the room's WebSocket as well. The engine does not mind getting a datagram twice.
type route struct {
	member  signaling.Member
	client  *signaling.Client
	link    *rtc.Link
	in      Inbox
	dropped *counts
	left    bool // the member has left the room; only the mesh's Run uses this

	mu         sync.Mutex
	state      rtc.State
	changed    time.Time // when state last changed
	path       Path      // by which the last datagram came
	unanswered time.Time // the first send since the link was last heard, or zero
	relayedAt  time.Time // when a datagram last came through the server
	unheard    time.Time // when the member last said that it does not hear the link
	relayed    []byte    // reused for each datagram through the server
	holding    bool      // signals, so that the member learns no address of this peer
	held       [][]byte
}

func (r *route) send(data []byte) {
	taken := r.link.Send(data)
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if r.unanswered.IsZero() {
		r.unanswered = now
	}
	flag := linkHeard
	if r.inDoubt(now) {
		flag = linkUnheard
		silent := now.Sub(r.unanswered) > checkAfter && now.Sub(r.relayedAt) > checkAfter
		if r.state != rtc.Down || silent {
			r.client.Check() // if this machine has changed networks, the socket is dead too
		}
	} else if taken && now.Sub(r.unheard) > doubtAfter {
		return
	}
	r.relayed = append(append(r.relayed[:0], flag), data...)
	_ = r.client.Relay(r.member.ID, r.relayed) // the engine's datagrams are never too large
}

func (r *route) inDoubt(now time.Time) bool {
	return r.state == rtc.Down || !r.unanswered.IsZero() && now.Sub(r.unanswered) > doubtAfter
}

func (r *route) receiveSignal(data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holding {
		r.held = append(r.held[max(0, len(r.held)+1-maxHeldSignals):], data)
	} else {
		r.link.Handle(data)
	}
}

// stopHolding lets the link be made.
func (r *route) stopHolding() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, data := range r.held {
		r.link.Handle(data)
	}
	r.holding, r.held = false, nil
}

func (r *route) receiveLinked(data []byte) {
	r.in.Receive(lockstep.PeerID(r.member.ID), data)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hearLink()
}

func (r *route) receiveRelayed(data []byte) {
	if len(data) < 2 || data[0] > linkUnheard {
		r.dropped.add("malformed relayed datagram")
		return
	}
	r.in.Receive(lockstep.PeerID(r.member.ID), data[1:])
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	r.relayedAt = now
	if data[0] == linkUnheard {
		r.unheard = now
	}
	if r.inDoubt(now) {
		r.path = Server
	}
}

func (r *route) setState(state rtc.State) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state, r.changed = state, time.Now()
	if state != rtc.Down {
		r.hearLink()
	}
}

func (r *route) hearLink() {
	r.unanswered = time.Time{}
	switch r.state {
	case rtc.Direct:
		r.path = Direct
	case rtc.Relayed:
		r.path = TURN
	}
}

func (r *route) currentPath() Path {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.path
}

// dead reports whether the link has been down for too long to come back by itself.
func (r *route) dead() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state == rtc.Down && time.Since(r.changed) > deadAfter
}
