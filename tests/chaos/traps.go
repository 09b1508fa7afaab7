package chaos

import (
	"slices"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
)

// An ambush cuts a host off just as it has decided a roster change, and loses
// the news on its way. Chance alone hardly ever finds that moment.
type ambush[R comparable] struct {
	host   *process[R]
	epoch  int                                     // that the host had when it was laid
	sprung []*locksteptest.Peer[ledger[R], key[R]] // the host, and any peer that still hears it
}

func (r *run[R]) layAmbush(*process[R]) {
	host := r.host()
	r.ambush = ambush[R]{host: host, epoch: host.Status().Epoch}
	r.log("      for peer %d", host.Config.Self)
	// Give it something to decide.
	if other := r.other(host); other != host && r.oneIn(2) {
		r.leave(other)
	} else {
		r.start(r.newcomer())
	}
}

// A famine leaves a peer to get one stream from newcomers alone, whose logs may begin too late for it.
type famine[R comparable] struct {
	victim *locksteptest.Peer[ledger[R], key[R]]
	elders lockstep.PeerID // up to this one, peers forward nothing to it
}

func (r *run[R]) starve(p *process[R]) {
	r.famine = famine[R]{p.Peer, lockstep.PeerID(len(r.processes))}
	r.cut(r.other(p), p)
	r.wait(r.upTo(500 * ms))
	r.start(r.newcomer())
}

// intercept is the room's filter.
func (r *run[R]) intercept(from, to *locksteptest.Peer[ledger[R], key[R]], data []byte) bool {
	const forwarded = 4 // the first byte of such a packet
	if to == r.famine.victim && from.Config.Self <= r.famine.elders && data[0] == forwarded {
		return false
	}
	a := &r.ambush
	if a.host == nil || from != a.host.Peer {
		return true
	}
	if a.sprung == nil {
		status := from.Status()
		if status.Epoch == a.epoch {
			return true
		}
		r.checkRoster(a.host, &status)
		r.log("the ambush of peer %d is sprung", from.Config.Self)
		r.tally["ambushes sprung"]++
		a.sprung = append(a.sprung, from, pick(r, from, to))
		r.trouble.network = true
		r.room.Partition(a.sprung...)
	}
	return slices.Contains(a.sprung, to)
}
