package chaos

import (
	"math/bits"
	"slices"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
	"github.com/instep-netcode/instep/lockstep/netsim"
)

// A fault befalls a live peer, or starts from it.
type fault[R comparable] struct {
	name   string
	weight int
	strike func(r *run[R], p *process[R])
}

func faults[R comparable]() []fault[R] {
	return []fault[R]{
		{"bad link", 3, func(r *run[R], p *process[R]) { r.spoil(p, r.other(p)) }},
		{"bad links", 2, func(r *run[R], p *process[R]) { r.spoil(p, r.live()...) }},
		{"one-way cut", 2, func(r *run[R], p *process[R]) { r.cut(p, r.other(p)) }},
		{"two-way cut", 2, func(r *run[R], p *process[R]) {
			other := r.other(p)
			r.cut(p, other)
			r.cut(other, p)
		}},
		{"deaf", 1, func(r *run[R], p *process[R]) {
			for _, other := range r.processes {
				r.cut(other, p)
			}
		}},
		{"mute", 1, func(r *run[R], p *process[R]) {
			for _, other := range r.processes {
				r.cut(p, other)
			}
		}},
		{"famine", 1, (*run[R]).starve},
		{"isolation", 2, func(r *run[R], p *process[R]) {
			r.trouble.network = true
			r.room.Partition(p.Peer)
			p.SetServerReachable(!r.witnessed)
		}},
		{"partition", 2, (*run[R]).partition},
		{"repair", 5, func(r *run[R], _ *process[R]) { r.repair() }},
		{"crash", 2, func(_ *run[R], p *process[R]) { p.Crash() }},
		{"vanishing", 1, func(r *run[R], p *process[R]) {
			r.trouble.vanished = true
			p.vanished = true
			p.Freeze()
		}},
		{"restart", 3, (*run[R]).restart},
		{"leave", 2, (*run[R]).leave},
		{"ambush", 3, (*run[R]).layAmbush},
		{"join", 4, func(r *run[R], _ *process[R]) { r.start(r.newcomer()) }},
		{"spectator", 2, func(r *run[R], _ *process[R]) {
			cfg := r.config
			cfg.Spectate, cfg.SpectatorDelay = true, pick(r, 0, 0, r.upTo(2*time.Second))
			r.start(cfg)
		}},
		{"kick", 1, func(r *run[R], _ *process[R]) {
			host, seat := r.host(), r.rng.IntN(len(r.live()))
			if host.Kick(seat) != nil {
				return
			}
			r.kicked = true
			// Its seats are not shown until it has loaded the match.
			if seats := host.Status().Seats; seat < len(seats) && seats[seat].Holder != 0 {
				r.processes[seats[seat].Holder-1].wasKicked = true
			}
		}},
		{"join policy", 1, func(r *run[R], _ *process[R]) {
			shut := r.oneIn(3)
			r.closed = r.host().SetClosed(shut) == nil && shut || r.closed
		}},
		{"hidden tab", 2, func(r *run[R], p *process[R]) {
			r.trouble.stopped = true
			p.hidden = true
			p.Hide()
		}},
		{"freeze", 2, (*run[R]).freeze},
		{"resume", 3, func(r *run[R], _ *process[R]) { r.resume() }},
		{"commands", 2, func(r *run[R], p *process[R]) { r.command(p, 1+r.rng.IntN(12)) }},
		{"thin link", 2, (*run[R]).throttle},
		{"long sleep", 1, (*run[R]).sleep},
		{"cancelled join", 2, (*run[R]).cancelJoin},
		{"couch", 3, (*run[R]).changeCouch},
		{"delay", 1, func(r *run[R], p *process[R]) {
			_ = p.SetDelay(pick(r, lockstep.Delay{}, lockstep.FixedDelay(r.rng.IntN(12)))) // It is in range.
		}},
		{"ended round", 1, func(r *run[R], _ *process[R]) { r.endRound() }},
		{"opened seat", 1, func(r *run[R], _ *process[R]) {
			host := r.host()
			for seat := range host.Status().Seats {
				if host.OpenSeat(seat) == nil {
					r.tally["seats opened"]++
				}
			}
		}},
		{"save", 1, (*run[R]).saveAndResume},
		{"slow machine", 1, func(r *run[R], p *process[R]) {
			p.isSlow = true
			p.SetStepBudget(2 + r.rng.IntN(3))
			p.TickRate = max(4, r.config.FrameRate/pick(r, 1, 2, 3))
		}},
	}
}

func (r *run[R]) storm() {
	// Each seed does without some kinds of fault, so that the rest meet more often.
	var bag []fault[R]
	for _, f := range faults[R]() {
		if !r.oneIn(3) {
			bag = append(bag, slices.Repeat([]fault[R]{f}, f.weight)...)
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
func (r *run[R]) pause() time.Duration {
	if r.oneIn(40) {
		return 14*time.Second + r.upTo(8*time.Second) // long enough for a side to go on alone
	}
	trips := r.upTo(6 * (r.link.Base + r.link.Jitter))
	return pick(r, 0, trips, trips, 500*ms+trips, 500*ms+trips, r.upTo(3*time.Second))
}

func (p *process[R]) isLive() bool { return !p.Gone() && !p.vanished && p.failure == nil }

func (r *run[R]) live() []*process[R] {
	return slices.DeleteFunc(slices.Clone(r.processes), func(p *process[R]) bool { return !p.isLive() })
}

// host returns a live peer that believes itself the host, or else any.
func (r *run[R]) host() *process[R] {
	hosts := slices.DeleteFunc(r.live(), func(p *process[R]) bool { return !p.Status().Host })
	if len(hosts) == 0 {
		hosts = r.live()
	}
	return pick(r, hosts...)
}

// other returns another live peer, if there is one.
func (r *run[R]) other(p *process[R]) *process[R] {
	if others := slices.DeleteFunc(r.live(), func(other *process[R]) bool { return other == p }); len(others) > 0 {
		p = pick(r, others...)
	}
	r.log("      and peer %d", p.Config.Self)
	return p
}

func (r *run[R]) spoil(p *process[R], others ...*process[R]) {
	r.trouble.network = true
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

func (r *run[R]) partition(p *process[R]) {
	var side []*locksteptest.Peer[ledger[R], key[R]]
	for _, other := range r.live() {
		if other == p || r.oneIn(3) {
			side = append(side, other.Peer)
			r.log("      with peer %d", other.Config.Self)
		}
	}
	r.trouble.network = true
	r.room.Partition(side...)
}

func (r *run[R]) cut(from, to *process[R]) {
	r.trouble.network = true
	r.room.Cut(from.Peer, to.Peer)
}

func (r *run[R]) freeze(p *process[R]) {
	r.trouble.stopped = true
	p.Freeze()
}

// throttle gives a peer a thin uplink or downlink, with a long queue.
func (r *run[R]) throttle(p *process[R]) {
	r.trouble.network = true
	thin := netsim.Bottleneck{Rate: pick(r, 32, 128, 128, 256, 2000) * 1000, Queue: 200*ms + r.upTo(800*ms)}
	*pick(r, &p.Uplink, &p.Uplink, &p.Downlink) = thin
	r.log("      %d bit/s with a queue of %v", thin.Rate, thin.Queue)
	r.staleUntil = max(r.staleUntil, r.room.Now()+thin.Queue)
}

// sleep stops some peers for minutes, or hours, and wakes them one by one.
func (r *run[R]) sleep(p *process[R]) {
	live := r.live()
	sleepers := slices.DeleteFunc(slices.Clone(live), func(other *process[R]) bool { return other != p && r.oneIn(2) })
	length := 10*time.Second + r.upTo(pick(r, 10*time.Second, 10*time.Second, 20*time.Second, 40*time.Second))
	// Those who stay awake must be simulated throughout, so the longest sleeps are rare.
	if len(sleepers) == len(live) || r.oneIn(2000) {
		length = r.upTo(3 * time.Hour)
	} else if r.oneIn(15) {
		length = 2*time.Minute + r.upTo(time.Minute)
	}
	for _, sleeper := range sleepers {
		r.log("      peer %d sleeps for %v", sleeper.Config.Self, length)
		r.freeze(sleeper)
	}
	r.wait(length)
	for _, sleeper := range sleepers {
		sleeper.hidden = false
		sleeper.Resume()
		r.wait(pick(r, 0, r.upTo(time.Second)))
	}
}

// cancelJoin has a newcomer give up at some point on its way in.
func (r *run[R]) cancelJoin(*process[R]) {
	count := len(r.processes)
	r.start(r.newcomer())
	r.wait(r.upTo(200*ms + 12*(r.link.Base+r.link.Jitter)))
	if len(r.processes) > count && r.processes[count].isLive() {
		r.leave(r.processes[count])
	}
}

func (r *run[R]) leave(p *process[R]) {
	p.failure = lockstep.ErrLeft
	p.Quit()
}

func (r *run[R]) restart(p *process[R]) {
	p.Crash()
	r.wait(pick(r, 0, r.upTo(2*time.Second)))
	cfg := p.Config
	cfg.Create, cfg.Resume = false, nil
	// A dedicated host comes back only from a saved match.
	if !cfg.Dedicated {
		r.start(cfg)
	}
}

func (r *run[R]) command(p *process[R], count int) {
	for ; count > 0 && p.Phase() == lockstep.Running && !p.Config.Spectate; count-- {
		number := bits.Len32(p.sent)
		if number == maxOrders {
			return
		}
		o := order{uint8(p.Config.Self - 1), uint8(number), make([]byte, pick(r, 0, 0, 0, 0, r.rng.IntN(1500)))}
		if p.Send(p.talker, o) == nil {
			p.sent |= 1 << number
			r.log("peer %d sends command %d", p.Config.Self, number)
		}
	}
}

func (r *run[R]) repair() {
	r.room.Heal()
	r.ambush, r.famine = ambush[R]{}, famine[R]{}
	r.trouble.end(&r.trouble.network, r.room.Now())
	live := r.live()
	for i, a := range live {
		a.SetServerReachable(true)
		a.Uplink = netsim.Bottleneck{}
		a.Downlink = netsim.Bottleneck{}
		for _, b := range live[:i] {
			r.room.SetLink(a.Peer, b.Peer, r.link)
		}
	}
}

func (r *run[R]) resume() {
	r.trouble.end(&r.trouble.stopped, r.room.Now())
	for _, p := range r.live() {
		p.hidden = false
		p.Resume()
	}
}

func (r *run[R]) heal() {
	r.log("HEALED")
	r.healed = true
	r.repair()
	r.resume()
	r.trouble.end(&r.trouble.vanished, r.room.Now())
	for _, p := range r.processes {
		// A mesh slows down for a slow machine, but a guest's has to keep up.
		if p.isSlow && r.hasGuests {
			p.SetStepBudget(64)
			p.TickRate = 0
		}
		// By now the room has noticed.
		if p.vanished {
			p.Crash()
		}
	}
}
