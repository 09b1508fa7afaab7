package netcode

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
)

// maxDelayed bounds the datagrams on a simulated link. More are lost.
const maxDelayed = 16 << 10

// detour passes the datagrams of one direction through a simulated link.
type detour struct {
	now     func() time.Duration
	dropped *counts

	mu      sync.Mutex
	deliver func(lockstep.PeerID, []byte) // nil once stopped
	link    *netsim.Link                  // nil for a perfect one
	delayed int
}

func (d *detour) set(c netsim.Conditions) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.link = nil
	if c != (netsim.Conditions{}) {
		d.link = netsim.NewLink(c, rand.Uint64())
	}
}

func (d *detour) carry(peer lockstep.PeerID, data []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.deliver == nil:
	case d.link == nil:
		d.deliver(peer, data)
	case d.delayed >= maxDelayed:
		d.dropped.add("simulated link full")
	default:
		d.delay(peer, bytes.Clone(data))
	}
}

func (d *detour) delay(peer lockstep.PeerID, data []byte) {
	now := d.now()
	for _, at := range d.link.Carry(now, len(data)) {
		d.delayed++
		time.AfterFunc(at-now, func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			d.delayed--
			if d.deliver != nil {
				d.deliver(peer, data)
			}
		})
	}
}

// stop loses what is still on its way, and all that follows.
func (d *detour) stop() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.deliver = nil
}

// detouredInbox is the Inbox that a transport is given.
type detouredInbox struct {
	*inbox
	detour *detour
}

func (in detouredInbox) Receive(from lockstep.PeerID, data []byte) { in.detour.carry(from, data) }
