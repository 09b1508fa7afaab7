package lockstep

import (
	"errors"
	"fmt"

	"github.com/instep-netcode/instep/lockstep/internal/discovery"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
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
	r, isHosted := &p.replica, p.room.Shape == protocol.Dedicated
	p.room.Forget(nil, p.time.Up)
	decision := s.search.Tick(&discovery.Seeker{
		Self:     *p.self(),
		IsGuest:  p.room.Shape == protocol.Gateways && p.entered != 0,
		HadMatch: r.Started() || p.canRebuild() || (p.cfg.Spectate || isHosted) && p.entered != 0,
		Patience: max(protocol.Patience, p.cfg.duration(r.MatchRules().KeepSeat)),
		IsBusy:   (p.cfg.Spectate || isHosted && !p.isHidden) && (r.IsPending() || r.IsCurrent() && r.Head() < r.Confirmed),
		Prefers:  p.download.Resumable(),
	}, p.time.Up)
	saved := p.origin.saved
	isOther := decision.Enter != nil && saved != nil && p.entered == 0 && decision.Enter.Side.Salt != saved.Rules.Salt
	switch {
	case isHosted && errors.Is(decision.Err, ErrAbandoned):
		p.fail(ErrHostGone)
	case isOther && decision.Enter.Side.Shape != protocol.Dedicated && !decision.Enter.Side.Started && saved.Progress.Round > 0:
		p.createMatch(true) // A lobby yields to it.
	case isOther:
		p.fail(fmt.Errorf("%w: the room has another match than the saved one; join it without Resume, or use another room", ErrMismatch))
	case decision.Err != nil:
		p.fail(decision.Err)
	case decision.Enter != nil:
		p.becomeSyncing(decision.Enter)
	case decision.Create && p.canRebuild():
		p.rebuildMatch()
	case decision.Create:
		p.createMatch(true)
	}
}
