// Package locksteptest tests games, in virtual time and without a network.
//
// [Audit] finds a Step that is not deterministic, and [Play] runs a whole match
// over a bad link; each takes one call. A [Room] is the simulator beneath Play,
// for tests in which peers come, go and fail.
//
// Everything follows from a seed, so a failure can be run again.
package locksteptest

import (
	"cmp"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/netsim"
)

// A Room holds peers that run the production engine and talk over simulated
// links, each to each. Time passes only in Run and RunUntil. Once play is
// steady, the room itself allocates nothing.
//
// The hooks are optional. They may act on any peer, but must not run the room.
type Room[S, I any] struct {
	// Peers lists all that were ever added, in that order.
	Peers []*Peer[S, I]

	// BeforeUpdate is the place to set a peer's Inputs and send its commands.
	BeforeUpdate func(p *Peer[S, I])
	// AfterUpdate gets what Update returned, valid until the hook returns.
	AfterUpdate func(p *Peer[S, I], events []lockstep.Event)
	// Filter sees each packet as it arrives, and drops it by returning false.
	// It must copy what it keeps.
	Filter func(from, to *Peer[S, I], data []byte) bool

	newEngine func(*S, lockstep.Config) (*lockstep.Engine[S, I], error)
	link      netsim.Conditions
	seeds     *rand.PCG
	now       time.Duration
	agenda    agenda[delivery[S, I]]
	spare     [][]byte // packet buffers not in flight
}

// A delivery is a packet on its way, or with no sender a peer's next tick.
type delivery[S, I any] struct {
	from, to *Peer[S, I]
	data     []byte
	isDown   bool // it has passed the receiver's downlink
}

// A route is one direction between two peers.
type route[S, I any] struct {
	to   *Peer[S, I]
	link *netsim.Link
	cut  bool
}

// NewRoom returns an empty room whose peers will be joined by the given link.
// Name the game's state and input, as in NewRoom[World, Keys](netsim.WiFi, 1).
func NewRoom[S, I any, G lockstep.Game[S, I]](link netsim.Conditions, seed uint64) *Room[S, I] {
	return &Room[S, I]{
		link:  link,
		seeds: rand.NewPCG(seed, 0x726f6f6d),
		newEngine: func(state *S, cfg lockstep.Config) (*lockstep.Engine[S, I], error) {
			return lockstep.New[S, I](G(state), cfg)
		},
	}
}

// Add starts a peer, which owns the state, and introduces it to those in the
// room. Set Create for the first. Unless cfg says otherwise, peers are numbered
// from 1, take their seed from the room's and log nothing. An asymmetric link
// runs forward from the earlier peer to the later.
func (r *Room[S, I]) Add(state *S, cfg lockstep.Config) (*Peer[S, I], error) {
	cfg.Self = cmp.Or(cfg.Self, lockstep.PeerID(len(r.Peers)+1))
	if slices.ContainsFunc(r.Peers, func(p *Peer[S, I]) bool { return p.Config.Self == cfg.Self }) {
		return nil, fmt.Errorf("locksteptest: Config.Self %d has been used: leave it zero, since even a restarted peer needs a new one", cfg.Self)
	}
	cfg.Seed = cmp.Or(cfg.Seed, r.seeds.Uint64())
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	engine, err := r.newEngine(state, cfg)
	if err != nil {
		return nil, err
	}
	p := &Peer[S, I]{
		Engine: engine,
		Config: cfg,
		Inputs: make([]I, max(1, len(cfg.Local))),
		room:   r,
		routes: map[lockstep.PeerID]*route[S, I]{},
	}
	for _, other := range r.Peers {
		other.routes[cfg.Self] = &route[S, I]{to: p}
		p.routes[other.Config.Self] = &route[S, I]{to: other}
		r.SetLink(other, p, r.link)
		if !other.gone {
			other.Connect(cfg.Self)
			p.Connect(other.Config.Self)
		}
	}
	r.Peers = append(r.Peers, p)
	r.growBuffers()
	p.wake()
	return p, nil
}

// Now returns the true time, which starts at zero.
func (r *Room[S, I]) Now() time.Duration { return r.now }

// Run lets time pass.
func (r *Room[S, I]) Run(d time.Duration) {
	r.RunUntil(d, func() bool { return false })
}

// RunUntil lets time pass until done holds, and reports whether that took no
// longer than limit. It asks at the start and after each tick of any peer.
func (r *Room[S, I]) RunUntil(limit time.Duration, done func() bool) bool {
	if done() {
		return true
	}
	end := r.now + limit
	for r.agenda.hasDue(end) {
		var next delivery[S, I]
		r.now, next = r.agenda.pop()
		if next.from != nil {
			next.to.receive(next)
			continue
		}
		next.to.tick()
		if done() {
			return true
		}
	}
	r.now = end
	return false
}

// SetLink replaces the link from a to b, and back. Packets in flight still arrive.
func (r *Room[S, I]) SetLink(a, b *Peer[S, I], link netsim.Conditions) {
	a.routes[b.Config.Self].link = netsim.NewLink(link, r.seeds.Uint64())
	b.routes[a.Config.Self].link = netsim.NewLink(link.Reverse(), r.seeds.Uint64())
}

// Cut loses all that one peer sends to another, until Heal. The other direction still works.
func (r *Room[S, I]) Cut(from, to *Peer[S, I]) {
	if from != to {
		from.routes[to.Config.Self].cut = true
	}
}

// Partition cuts the given peers off from all others now in the room, both ways, until Heal.
func (r *Room[S, I]) Partition(side ...*Peer[S, I]) {
	for _, other := range r.Peers {
		if slices.Contains(side, other) {
			continue
		}
		for _, p := range side {
			r.Cut(p, other)
			r.Cut(other, p)
		}
	}
}

// Heal undoes every Cut and Partition.
func (r *Room[S, I]) Heal() {
	for _, p := range r.Peers {
		for _, route := range p.routes {
			route.cut = false
		}
	}
}

// post puts what a peer has to send on its links.
func (r *Room[S, I]) post(from *Peer[S, I]) {
	for _, datagram := range from.Outgoing() {
		from.PacketsSent++
		from.BytesSent += len(datagram.Data)
		if len(datagram.Data) > lockstep.MaxDatagram {
			panic("locksteptest: the engine sent a datagram that no transport has to carry")
		}
		left, ok := from.Uplink.Pass(r.now, netsim.IPBytes(len(datagram.Data)))
		route := from.routes[datagram.To]
		if !ok || route == nil || route.cut || route.to.gone {
			continue
		}
		for _, at := range route.link.Carry(left, len(datagram.Data)) {
			r.agenda.push(at, delivery[S, I]{from: from, to: route.to, data: append(r.buffer(), datagram.Data...)})
		}
	}
}

func (r *Room[S, I]) buffer() []byte {
	if len(r.spare) == 0 {
		r.growBuffers()
	}
	buffer := r.spare[len(r.spare)-1]
	r.spare = r.spare[:len(r.spare)-1]
	return buffer[:0]
}

// growBuffers makes room for more packets in flight, in a batch, so that the
// simulator hardly shows in a count of allocations.
func (r *Room[S, I]) growBuffers() {
	const batch = 32
	r.spare = slices.AppendSeq(r.spare, slices.Chunk(make([]byte, batch*lockstep.MaxDatagram), lockstep.MaxDatagram))
	r.agenda.heap = slices.Grow(r.agenda.heap, cap(r.spare))
}
