package chaos

import (
	"math/bits"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
)

// A fault befalls a live peer, or starts from it.
type fault struct {
	name   string
	weight int
	strike func(r *run, p *process)
}

var faults = []fault{
	{"bad link", 3, func(r *run, p *process) { r.spoil(p, r.other(p)) }},
	{"bad links", 2, func(r *run, p *process) { r.spoil(p, r.live()...) }},
	{"one-way cut", 2, func(r *run, p *process) { r.room.Cut(p.Peer, r.other(p).Peer) }},
	{"two-way cut", 2, func(r *run, p *process) {
		other := r.other(p)
		r.room.Cut(p.Peer, other.Peer)
		r.room.Cut(other.Peer, p.Peer)
	}},
	{"deaf", 1, func(r *run, p *process) {
		for _, other := range r.room.Peers {
			r.room.Cut(other, p.Peer)
		}
	}},
	{"mute", 1, func(r *run, p *process) {
		for _, other := range r.room.Peers {
			r.room.Cut(p.Peer, other)
		}
	}},
	{"famine", 1, (*run).starve},
	{"isolation", 2, func(r *run, p *process) { r.room.Partition(p.Peer) }},
	{"partition", 2, (*run).partition},
	{"repair", 5, func(r *run, _ *process) { r.repair() }},
	{"crash", 2, func(_ *run, p *process) { p.Crash() }},
	{"vanishing", 1, func(_ *run, p *process) { p.vanished = true; p.Freeze() }},
	{"restart", 3, (*run).restart},
	{"leave", 2, (*run).leave},
	{"ambush", 3, (*run).layAmbush},
	{"join", 4, func(r *run, _ *process) { r.start(r.newcomer()) }},
	{"spectator", 2, func(r *run, _ *process) {
		cfg := r.config
		cfg.Spectate, cfg.SpectatorDelay = true, pick(r, 0, 0, r.upTo(2*time.Second))
		r.start(cfg)
	}},
	{"kick", 1, func(r *run, _ *process) {
		r.kicked = r.host().Kick(r.rng.IntN(len(r.live()))) == nil || r.kicked
	}},
	{"door", 1, func(r *run, _ *process) {
		shut := r.oneIn(3)
		r.closed = r.host().SetClosed(shut) == nil && shut || r.closed
	}},
	{"hidden tab", 2, func(_ *run, p *process) { p.Hide() }},
	{"freeze", 2, func(_ *run, p *process) { p.Freeze() }},
	{"resume", 3, func(r *run, _ *process) { r.resume() }},
	{"commands", 2, func(r *run, p *process) { r.command(p, 1+r.rng.IntN(12)) }},
}

func (r *run) storm() {
	// Each seed does without some kinds of fault, so that the rest meet more often.
	var bag []*fault
	for i := range faults {
		if !r.oneIn(3) {
			bag = append(bag, slices.Repeat([]*fault{&faults[i]}, faults[i].weight)...)
		}
	}
	for n := 2 + r.rng.IntN(14); n > 0 && len(bag) > 0 && len(r.live()) > 0 && r.err == nil; n-- {
		f, victim := pick(r, bag...), pick(r, r.live()...)
		if r.oneIn(3) {
			victim = r.host()
		}
		r.command(pick(r, victim, pick(r, r.live()...)), r.rng.IntN(3))
		r.wait(r.upTo(100 * ms))
		if victim.isLive() {
			r.log("FAULT %s, peer %d", f.name, victim.Config.Self)
			r.tally["fault: "+f.name]++
			f.strike(r, victim)
		}
		r.wait(r.pause())
	}
}

// pause favours the moments at which a ballot is under way: a few trips after a
// fault, or after the half second that it takes to suspect a peer.
func (r *run) pause() time.Duration {
	if r.oneIn(40) {
		return 14*time.Second + r.upTo(8*time.Second) // long enough for a side to go on alone
	}
	trips := r.upTo(6 * (r.link.Base + r.link.Jitter))
	return pick(r, 0, trips, trips, 500*ms+trips, 500*ms+trips, r.upTo(3*time.Second))
}

func (p *process) isLive() bool { return !p.Gone() && !p.vanished && p.failure == nil }

func (r *run) live() []*process {
	return slices.DeleteFunc(slices.Clone(r.processes), func(p *process) bool { return !p.isLive() })
}

// host returns a live peer that believes itself the host, or else any.
func (r *run) host() *process {
	hosts := slices.DeleteFunc(r.live(), func(p *process) bool { return !p.Status().Host })
	if len(hosts) == 0 {
		hosts = r.live()
	}
	return pick(r, hosts...)
}

// other returns another live peer, if there is one.
func (r *run) other(p *process) *process {
	if others := slices.DeleteFunc(r.live(), func(other *process) bool { return other == p }); len(others) > 0 {
		p = pick(r, others...)
	}
	r.log("      and peer %d", p.Config.Self)
	return p
}

func (r *run) spoil(p *process, others ...*process) {
	link := r.link
	delay := r.upTo(pick(r, 300*ms, 2*time.Second, 15*time.Second))
	switch r.rng.IntN(4) {
	case 0:
		link.Base = delay
	case 1:
		link.Jitter = delay
	case 2:
		link.Loss = 0.8 * r.rng.Float64()
	case 3:
		link.Gap, link.Outage = 2*time.Second, 600*ms
	}
	link.Duplicate = pick(r, 0, 0.1, 0.9)
	if r.oneIn(3) {
		link.Back = &r.link
	}
	r.log("      %s", describeLink(link))
	r.staleUntil = max(r.staleUntil, r.room.Now()+link.Base+link.Jitter)
	for _, other := range others {
		if other != p {
			r.room.SetLink(p.Peer, other.Peer, link)
		}
	}
}

func (r *run) partition(p *process) {
	var side []*locksteptest.Peer[ledger, key]
	for _, other := range r.live() {
		if other == p || r.oneIn(3) {
			side = append(side, other.Peer)
			r.log("      with peer %d", other.Config.Self)
		}
	}
	r.room.Partition(side...)
}

func (r *run) leave(p *process) {
	p.failure = lockstep.ErrLeft
	p.Quit()
}

func (r *run) restart(p *process) {
	p.Crash()
	r.wait(pick(r, 0, r.upTo(2*time.Second)))
	cfg := p.Config
	cfg.Create = false
	r.start(cfg)
}

func (r *run) command(p *process, count int) {
	for ; count > 0 && p.Phase() == lockstep.Running && !p.Config.Spectate; count-- {
		number := bits.Len32(p.sent)
		if number == maxOrders {
			return
		}
		o := order{uint8(p.Config.Self - 1), uint8(number), make([]byte, pick(r, 0, 0, 0, 0, r.rng.IntN(1500)))}
		// Order is promised within a seat, so each peer keeps to one.
		if p.Send(int(p.Config.Self)%len(p.Inputs), o) == nil {
			p.sent |= 1 << number
			r.log("peer %d sends command %d", p.Config.Self, number)
		}
	}
}

func (r *run) repair() {
	r.room.Heal()
	r.ambush, r.famine = ambush{}, famine{}
	live := r.live()
	for i, a := range live {
		for _, b := range live[:i] {
			r.room.SetLink(a.Peer, b.Peer, r.link)
		}
	}
}

func (r *run) resume() {
	for _, p := range r.live() {
		p.Resume()
	}
}

func (r *run) heal() {
	r.log("HEALED")
	r.healed = true
	r.repair()
	r.resume()
	for _, p := range r.processes {
		// By now the room has noticed.
		if p.vanished {
			p.Crash()
		}
	}
}
