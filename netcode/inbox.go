package netcode

import (
	"sync"
	"time"

	"github.com/instep-netcode/instep/lockstep"
)

// maxArrivals bounds the datagrams that wait for the engine. More are dropped.
const maxArrivals = 4096

// inbox keeps what a transport reports until the engine is free, so that a long
// Update neither holds the transport up nor falsifies the times of arrival.
type inbox struct {
	origin time.Time
	filled chan struct{}

	mu      sync.Mutex
	entered bool
	self    lockstep.PeerID
	create  bool
	filling batch
	dropped counts
}

// batch is reused, so that a steady match allocates nothing.
type batch struct {
	arrivals []arrival
	data     []byte
}

type arrival struct {
	kind       arrivalKind
	peer       lockstep.PeerID
	at         time.Duration
	start, end int // in the batch's data
}

type arrivalKind uint8

const (
	received arrivalKind = iota
	connected
	disconnected
	identified // its data is the peer's identity
	serverFound
	serverLost
)

func newInbox() *inbox { return &inbox{origin: time.Now(), filled: make(chan struct{}, 1)} }

// now is the match's clock.
func (in *inbox) now() time.Duration { return time.Since(in.origin) }

func (in *inbox) Enter(self lockstep.PeerID, create bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.entered {
		in.entered = true
		in.self = self
		in.create = create
		in.wake()
	}
}

// identity returns what Enter said, if it has been called.
func (in *inbox) identity() (self lockstep.PeerID, create, ok bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.self, in.create, in.entered
}

func (in *inbox) Connect(peer lockstep.PeerID)              { in.put(connected, peer, nil) }
func (in *inbox) Disconnect(peer lockstep.PeerID)           { in.put(disconnected, peer, nil) }
func (in *inbox) Receive(from lockstep.PeerID, data []byte) { in.put(received, from, data) }

// identify is told a peer's verified identity, before any datagram from it.
func (in *inbox) identify(peer lockstep.PeerID, identity string) {
	in.put(identified, peer, []byte(identity))
}

// witness is told whenever the connection to a server on another machine is made, or found dead.
func (in *inbox) witness(reachable bool) {
	kind := serverLost
	if reachable {
		kind = serverFound
	}
	in.put(kind, 0, nil)
}

func (in *inbox) put(kind arrivalKind, peer lockstep.PeerID, data []byte) {
	in.mu.Lock()
	defer in.mu.Unlock()
	b := &in.filling
	switch {
	case len(data) > lockstep.MaxDatagram:
		in.dropped.add("datagram too long")
	case kind == received && len(b.arrivals) >= maxArrivals:
		in.dropped.add("inbox full")
	default:
		b.arrivals = append(b.arrivals, arrival{kind, peer, in.now(), len(b.data), len(b.data) + len(data)})
		b.data = append(b.data, data...)
		in.wake()
	}
}

func (in *inbox) wake() {
	select {
	case in.filled <- struct{}{}:
	default:
	}
}

// swap returns what has arrived, in exchange for a batch that is done with.
func (in *inbox) swap(done batch) (full batch) {
	in.mu.Lock()
	defer in.mu.Unlock()
	full = in.filling
	in.filling = batch{done.arrivals[:0], done.data[:0]}
	return full
}
