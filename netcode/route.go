package netcode

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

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
	// largestCopied is the largest datagram that always tries a link in doubt. Inputs are usually far
	// smaller, and the pieces of a download larger.
	largestCopied = 200
	// A link that nothing else has tried for this long gets a larger one too, or the doubt could never end.
	tryLinkEvery = doubtAfter * 2 / 3
	// A link that is down may come back by itself for this long.
	deadAfter = 20 * time.Second
	// maxHeldSignals is enough for an offer and its candidates. Later ones push out the oldest.
	maxHeldSignals = 64
	// A member's signals draw answers, which count against this peer's allowance
	// at the server. Past this rate they are dropped, so that it cannot use that up.
	signalsPerSecond, signalBurst = 20, 200
	// An unused link is kept for this long, since a change of gateway is often undone.
	keepUnusedFor = 5 * time.Second
)

// A datagram through the server starts with one of these bytes. A link can fail
// in one direction, and then only the end that hears nothing knows.
const (
	linkHeard byte = iota
	linkUnheard
	linkUnopened // the sender has not opened its end, and would drop an offer
)

// route is the way to one member: a WebRTC link, and whenever that is in doubt
// or not open, the room's WebSocket as well. The engine does not mind getting a datagram twice.
type route struct {
	member  signaling.Member
	client  *signaling.Client
	config  rtc.Config // of the link, but for Receive and Changed
	log     *slog.Logger
	in      Inbox
	dropped *counts
	closing *sync.WaitGroup // waits for the links that are being closed

	// Only the mesh's Run uses these.
	left      bool // the member has left the room
	connected bool // as the engine was last told
	signals   *rate.Limiter

	link atomic.Pointer[rtc.Link] // nil while it is not open; changed under mu

	mu         sync.Mutex
	usedAt     time.Time // when the engine last named the member a partner
	welcome    bool      // the member's last datagram through the server said that its end is open
	state      rtc.State
	changed    time.Time // when state last changed
	path       Path      // by which the last datagram came
	unanswered time.Time // the first send since the link was last heard, or zero
	triedAt    time.Time // when a datagram was last given to the link
	relayedAt  time.Time // when a datagram last came through the server
	unheard    time.Time // when the member last said that it does not hear the link
	relayed    []byte    // reused for each datagram through the server
	holding    bool      // signals, so that the member learns no address of this peer
	held       [][]byte
}

// open opens this end of the link. The caller holds mu.
func (r *route) open() {
	var link *rtc.Link
	config := r.config
	config.Receive = r.receiveLinked
	config.Changed = func(state rtc.State) {
		r.log.Debug("link changed", "state", state)
		r.mu.Lock()
		defer r.mu.Unlock()
		if link == r.link.Load() {
			r.setState(state)
		}
	}
	link = rtc.Open(config)
	r.link.Store(link)
}

// hangUp closes this end of the link. The caller holds mu.
func (r *route) hangUp() {
	if link := r.link.Swap(nil); link != nil {
		r.closing.Go(link.Close)
		r.setState(rtc.Down)
		r.path, r.welcome = Server, false
	}
}

// openForGood is for a small room, in which every link is used.
func (r *route) openForGood() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open()
}

func (r *route) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hangUp()
}

// followUse keeps the link open while the engines at both ends use it. The end
// that answers opens first, which costs nothing until an offer comes, and its
// datagrams then tell the other end to make one.
func (r *route) followUse(used bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if used {
		r.usedAt = time.Now()
	}
	wanted := time.Since(r.usedAt) < keepUnusedFor && (r.welcome || !r.config.Offerer)
	if !wanted {
		r.hangUp()
	} else if r.link.Load() == nil {
		r.open()
	}
}

func (r *route) renew() {
	if link := r.link.Load(); link != nil {
		link.Renew()
	}
}

func (r *route) isUp() bool {
	link := r.link.Load()
	return link != nil && link.State() != rtc.Down
}

func (r *route) send(data []byte) {
	link := r.link.Load()
	taken := link != nil && !r.sparesLink(data) && link.Send(data)
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if r.unanswered.IsZero() {
		r.unanswered = now
	}
	flag := linkHeard
	if link == nil {
		flag = linkUnopened
	} else if r.inDoubt(now) {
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

// sparesLink reports whether a datagram should go through the server alone. The doubt about a link may come from
// a full uplink, which a second copy of a large datagram would keep full.
func (r *route) sparesLink(data []byte) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	isCopied := r.inDoubt(now) || now.Sub(r.unheard) <= doubtAfter
	isServerAlive := now.Sub(r.relayedAt) < checkAfter
	if len(data) > largestCopied && isCopied && isServerAlive && now.Sub(r.triedAt) < tryLinkEvery {
		return true
	}
	r.triedAt = now
	return false
}

func (r *route) inDoubt(now time.Time) bool {
	return r.state == rtc.Down || !r.unanswered.IsZero() && now.Sub(r.unanswered) > doubtAfter
}

func (r *route) receiveSignal(data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch link := r.link.Load(); {
	case link == nil: // the other end will try again
	case !r.signals.Allow():
		r.dropped.add("signals too fast")
	case r.holding:
		r.held = append(r.held[max(0, len(r.held)+1-maxHeldSignals):], data)
	default:
		link.Handle(data)
	}
}

func (r *route) isHolding() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.holding
}

// stopHolding lets the link be made.
func (r *route) stopHolding() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if link := r.link.Load(); link != nil {
		for _, data := range r.held {
			link.Handle(data)
		}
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
	if len(data) < 2 || data[0] > linkUnopened {
		r.dropped.add("malformed relayed datagram")
		return
	}
	r.in.Receive(lockstep.PeerID(r.member.ID), data[1:])
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	r.relayedAt = now
	r.welcome = data[0] != linkUnopened
	if data[0] != linkHeard {
		r.unheard = now
	}
	if r.inDoubt(now) {
		r.path = Server
	}
}

func (r *route) setState(state rtc.State) {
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
