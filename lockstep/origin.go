package lockstep

import (
	"fmt"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/mesh"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
)

// An origin is what a peer would make a match from: its configuration, or a saved match.
type origin struct {
	rules sim.Rules
	saved *sim.SavedMatch // or nil
}

func newOrigin[S, I any](s *sim.Sim[S, I], cfg *Config) (o origin, err error) {
	seats := cfg.Seats
	if cfg.Resume == nil {
		o.rules = sim.Rules{Players: cfg.Players, Lobby: cfg.Lobby, Seed: cfg.Seed}
		o.rules.Settings, err = s.Codec.EncodeOptional(cfg.Settings, protocol.MaxSettings)
		if err != nil {
			return o, fmt.Errorf("lockstep: Settings: %w", err)
		}
	} else {
		o.saved, err = sim.OpenSave(s, cfg.Resume)
		if err != nil {
			return o, fmt.Errorf("lockstep: Resume: %w", err)
		}
		o.rules = o.saved.Rules
		seats = len(o.saved.Players)
	}
	if len(cfg.Local) > seats {
		return o, fmt.Errorf("lockstep: Resume: %w: it has %d seats, for %d Local players", ErrFull, seats, len(cfg.Local))
	}
	o.rules.KeepSeat = cfg.frames(cfg.KeepSeat)
	o.rules.WaitForAll = o.rules.WaitForAll || cfg.WaitForAll
	o.rules.Shape = cfg.shape(seats)
	return o, nil
}

// createMatch makes a match with this peer as its only member. A provisional one yields to one that was
// made on purpose.
func (p *peer) createMatch(provisional bool) {
	rules, saved := p.origin.rules, p.origin.saved
	id := p.candidate.NewMatchID(p.cfg.Seed)
	if saved != nil {
		// Peers of the match that was saved may still be about, and must not take this one for theirs.
		id = p.candidate.NewMatchID(p.cfg.Seed ^ protocol.Scramble(saved.Digest+uint64(saved.Frame)))
	}
	first := protocol.Roster{Stamp: protocol.Stamp{Match: id}, Provisional: provisional}
	rules.Salt, first.Lineage = protocol.NewLineage(p.cfg.secret(), id)
	if p.cfg.Closed {
		first.Policy = protocol.ClosesAtStart
	}
	checkpoint := sim.FirstCheckpoint(id, rules, p.cfg.Seats)
	if saved != nil {
		rules.Salt = saved.Rules.Salt
		checkpoint = new(*saved.Checkpoint)
		checkpoint.Rules = rules
	}
	p.aim(rules.Shape, rules.Salt, 0)
	p.candidate.Holds = checkpoint.Frame
	owner := protocol.Owner{Claim: p.candidate.Claim, Identity: p.identity(p.cfg.Self)}
	if saved != nil {
		first.Kept = saved.Kept(owner, len(p.cfg.Local))
		first.Policy = saved.Policy
		first.Banned = saved.Banned[max(0, len(saved.Banned)-protocol.MaxRemembered):]
		first.Floor = checkpoint.Frame
	}
	p.replica.Create(checkpoint)
	p.feeds = feedHistory{match: id}
	var g *gate
	if rules.Shape.HasGuests() {
		g = createGate(p, &first)
	} else {
		p.candidate.Owner = owner
	}
	p.becomeMember(mesh.Create(p.meshConfig(g), first, &p.candidate.Application), g)
	// The first load of a new match leaves the game's state as it is, so it need not wait for Update. Others
	// can then join before the game's first.
	if saved == nil && !p.replica.Loaded() && !p.replica.Touched() {
		p.load()
	}
}

// canRebuild reports whether this peer is a guest that has all it needs to make its match again.
func (p *peer) canRebuild() bool {
	isGuest := p.room.Shape == protocol.Gateways && p.guest != nil && !p.guest.Seats.IsEmpty()
	return isGuest && p.replica.Table != nil && p.replica.IsWhole() && p.healer.Dispute == nil
}

// rebuildMatch makes this guest the only member of a new side, which goes on from its confirmed frame.
func (p *peer) rebuildMatch() {
	r, id := &p.replica, p.candidate.NewMatchID(p.entered)
	first := protocol.Roster{Stamp: protocol.Stamp{Match: id}, Origin: protocol.Rebuilt, Floor: r.Confirmed}
	_, first.Lineage = protocol.NewLineage(p.cfg.secret(), id)
	g := newGate(p, r.Confirmed, 0)
	g.resolver.Reopen()
	r.Ends.Contest()
	p.candidate.Holds = r.Confirmed
	p.becomeMember(mesh.Create(p.meshConfig(g), first, &p.candidate.Application), g)
}

// aim prepares this peer to ask for seats in a match of the shape and salt, at a round trip's distance.
func (p *peer) aim(shape protocol.Shape, salt uint64, rtt time.Duration) {
	isOther := salt != p.candidate.Salt() || shape != p.room.Shape
	if shape.HasGuests() != p.room.Shape.HasGuests() {
		p.scheduler.End()
		p.reportLost(p.scheduler.Cut(func(int) int { return 0 }))
		p.guest = nil
	}
	if isOther {
		p.room.Members = nil
	}
	p.room.Shape = shape
	if p.cfg.Spectate {
		return
	}
	p.candidate.Aim(salt, rtt)
	p.candidate.Players, p.candidate.Had = p.scheduler.Players()
	if !shape.HasGuests() {
		return
	}
	// The roster of such a match gives each member one stream, whatever players it has.
	p.candidate.Players = [][]byte{{0}}
	p.candidate.Had = protocol.Seats{}
	p.candidate.Identity = 0
	if p.guest != nil && isOther {
		p.guest.Restart()
	} else if p.guest == nil && !p.cfg.Dedicated {
		p.guest = newGuestRole(p)
	}
}

func (p *peer) identity(peer PeerID) uint64 {
	return protocol.HashIdentity(p.identities[peer], p.candidate.Salt())
}
