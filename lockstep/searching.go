package lockstep

import (
	"github.com/instep-netcode/instep/lockstep/internal/discovery"
	"github.com/instep-netcode/instep/lockstep/internal/mesh"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
	"github.com/instep-netcode/instep/wire"
)

// searching is a peer with no feed and no seat. A spectator meanwhile shows what it still has.
type searching struct{ search *discovery.Search }

func (p *peer) becomeSearching() { p.state = &searching{p.room.Search(p.time.Up)} }

func (s *searching) receive(p *peer, from PeerID, message wire.Message) protocol.Drop {
	return p.receiveWithoutSeat(from, message)
}

func (s *searching) update(p *peer) error { return p.follow() }

func (s *searching) tick(p *peer) {
	r := &p.replica
	p.room.Forget(nil, p.time.Up)
	decision := s.search.Tick(&discovery.Seeker{
		Self:     *p.self(),
		HadMatch: r.Started() || p.cfg.Spectate && p.entered != 0,
		Patience: max(protocol.Patience, p.cfg.duration(r.MatchRules().KeepSeat)),
		IsBusy:   p.cfg.Spectate && (r.IsPending() || r.IsCurrent() && r.Head() < r.Confirmed),
		Prefers:  p.download.Resumable(),
	}, p.time.Up)
	switch {
	case decision.Err != nil:
		p.fail(decision.Err)
	case decision.Enter != nil:
		p.becomeSyncing(decision.Enter)
	case decision.Create:
		p.createMatch(true)
	}
}

// createMatch makes a match with this peer as its only member. A provisional one yields to one that was
// made on purpose.
func (p *peer) createMatch(provisional bool) {
	id := p.candidate.NewMatchID(p.cfg.Seed)
	rules, first := p.creation, protocol.Roster{Stamp: protocol.Stamp{Match: id}, Provisional: provisional}
	rules.Salt, first.Lineage = protocol.NewLineage(p.cfg.secret(), id)
	if p.cfg.Closed {
		first.Policy = protocol.ClosesAtStart
	}
	p.replica.Create(sim.FirstCheckpoint(id, rules, p.cfg.Seats))
	p.feeds = feedHistory{match: id}
	p.candidate.Aim(rules.Salt, 0)
	p.candidate.Holds = 0
	p.becomeMember(mesh.Create(p.meshConfig(), first, &p.candidate.Application))
	// The first load of all leaves the game's state as it is, so it need not wait for Update. Others can
	// then join before the game's first.
	if !p.replica.Loaded() && !p.replica.Touched() {
		p.load()
	}
}
