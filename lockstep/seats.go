package lockstep

import (
	"github.com/instep-netcode/instep/lockstep/internal/mesh"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
)

// ownSeats is the duty of a member in a mesh, whose streams are its own players' seats.
type ownSeats struct{ resizer mesh.Resizer }

func (o *ownSeats) begin(p *peer, m *member) {
	self := m.Self()
	m.confirm(p)
	p.reportLost(p.scheduler.Cut(p.candidate.CutIn(&m.Roster)))
	p.recognise(self.Seats)
	p.scheduler.Begin(self.Seats, self.Incarnation)
	p.announceSeats(self.Seats)
	o.review(p, m)
}

func (o *ownSeats) adopt(p *peer, m *member) {
	if self := m.Self(); p.scheduler.Has() != self.Seats {
		var player []byte
		for seat := range self.Added.All {
			_, player = p.replica.Log.Streams[seat].LastSeating()
		}
		p.scheduler.Resize(self.Seats, player, self.AddedAt+1)
		p.repeatReadiness()
	}
	o.review(p, m)
}

func (*ownSeats) end(p *peer) {
	p.replica.CutOff()
	p.scheduler.End()
}

func (*ownSeats) receive(p *peer, m *member, from PeerID, message wire.Message) protocol.Drop {
	switch message := message.(type) {
	case protocol.JoinRequest:
		if message.Application.Peer == from {
			message.Application.Identity = p.identity(from)
		}
		return m.desk.Receive(from, &message)
	case protocol.Resize:
		if m.Roster.Member(from) != nil {
			m.Resize(from, &message, p.time.Up)
			return protocol.Kept
		}
	}
	return protocol.Stranger
}

func (*ownSeats) idle(p *peer, m *member) {
	switch {
	case len(m.Exchange.Links) == 0:
		m.Idle()
		p.updatedAt = p.time.Up // Nobody is waiting for it yet.
	case p.isWaitedFor() || awaitsKeptSeats(m):
		m.Play(0, m.Window(protocol.Never))
	default:
		p.scheduler.Away()
		m.Idle()
	}
	m.confirm(p)
}

// awaitsKeptSeats reports whether the member must stand still. Other members that are awaited hold it up by themselves.
func awaitsKeptSeats(m *member) bool {
	return !m.wait.Awaited.IsEmpty() && !m.wait.Awaited.Within(m.Roster.Seated())
}

func (o *ownSeats) update(p *peer, m *member) int {
	r := &p.replica
	window := m.Window(p.budget.Steps - m.spacing)
	affordable := p.budget.Frames - max(0, min(p.playhead.Head, r.Confirmed+window)-r.Head())
	if m.health.catchUp != nil || !r.IsRunnable() {
		affordable = affordableWhileBehind(p, m)
	}
	if awaitsKeptSeats(m) {
		affordable = 0
	}
	m.Play(affordable, window)
	m.confirm(p)
	return min(p.playhead.Head, r.Confirmed+window)
}

// affordableWhileBehind returns how many new frames the machine can take on in this Update. One that is
// gaining on the match need not slow it. One that is not spends half of its budget on catching up.
func affordableWhileBehind(p *peer, m *member) int {
	// A resumed match stands still while its state is being made again.
	if len(m.Exchange.Links) == 0 && p.replica.Loaded() && !p.replica.IsWhole() {
		return 0
	}
	if m.health.catchUp != nil && m.health.catchUp.IsLosing() {
		return p.budget.Frames / 2
	}
	return protocol.Never
}

// review asks for the seats that couch players need, and finds the players for whom the match must wait.
func (o *ownSeats) review(p *peer, m *member) bool {
	p.reportLost(p.scheduler.Sweep())
	drop, add := p.scheduler.Wants()
	o.resizer.Ask(m.Mesh, drop, add)
	rules := p.replica.MatchRules()
	if !rules.WaitForAll {
		return false
	}
	var missing protocol.Seats
	if p.replica.InRound() || p.replica.IsPending() && p.replica.Started() {
		missing = m.Roster.Taken().Without(m.Roster.Seated())
	}
	for _, link := range m.Exchange.Links {
		if m.Suspects(link.Peer) {
			missing.Add(link.Seats)
		}
	}
	m.wait.Note(missing, 0, p.cfg.duration(rules.KeepSeat), p.time.Up)
	m.Lapse(m.wait.Overdue.Without(m.Roster.Seated()))
	return false
}
