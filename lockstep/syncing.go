package lockstep

import (
	"fmt"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/discovery"
	"github.com/instep-netcode/instep/lockstep/internal/mesh"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
)

// syncing is a peer that is being fed a match. A spectator leaves this state once it has the game's
// state, a guest once it has also caught up, and any other player once it has been given seats.
type syncing struct {
	rtt     time.Duration // to the feeder
	resumes bool          // it has offered to go on from the state that it has
	catchUp clock.CatchUp
	askAt   time.Duration
	readyAt time.Duration // since when a player has been ready for its seats
}

func (p *peer) becomeSyncing(feeder *discovery.Feeder) {
	// It takes a new incarnation, since the last match may still admit the old one.
	if p.entered != 0 && p.entered != feeder.Side.Match {
		p.candidate.Incarnation++
	}
	p.entered = feeder.Side.Match
	p.replica.KnownStarted = feeder.Side.Started
	wish := protocol.Subscription{Match: p.entered, Spectator: p.cfg.Spectate, RTT: protocol.ToMilliseconds(feeder.RTT), Frame: p.healer.Frame()}
	p.feeds.unbegun++
	// The feeder of another match would wait to reach the frame that is offered, and then find that it differs.
	if p.feeds.unbegun <= protocol.MaxResumes && feeder.Side.Salt == p.replica.MatchRules().Salt {
		wish.Resume = p.replica.Resumptions()
	}
	p.aim(feeder.Side.Shape, feeder.Side.Salt, feeder.RTT)
	// A gateway feeds only a player who could have a seat, so the request goes first.
	if p.guest != nil {
		p.guest.turn(p, feeder.Peer)
	}
	if feeder.Side.Shape == protocol.Dedicated {
		p.room.Members = []PeerID{feeder.Peer}
	}
	p.download.Open(feeder.Peer, wish, p.time.Up)
	s := &syncing{rtt: feeder.RTT, resumes: len(wish.Resume) > 0}
	p.state = s
	s.tick(p)
}

func (s *syncing) receive(p *peer, from PeerID, message wire.Message) protocol.Drop {
	switch m := message.(type) {
	case protocol.JoinReply:
		if p.guest != nil {
			return p.guest.receiveReply(p, from, &m)
		}
		if !p.cfg.Spectate && p.download.IsFrom(from, m.Request) && m.Incarnation == p.candidate.Incarnation {
			p.onReply(m.Outcome)
			return protocol.Kept
		}
	case protocol.Welcome:
		if !p.cfg.Spectate && p.guest == nil && p.download.IsFrom(from, m.Request) && p.download.IsWhole() {
			return s.onWelcome(p, &m)
		}
	}
	return p.receiveWithoutSeat(from, message)
}

// onReply takes the answer to a request for seats that has led to none.
func (p *peer) onReply(outcome protocol.Outcome) {
	switch outcome {
	case protocol.Spent:
		p.candidate.Incarnation++
	case protocol.Full:
		p.fail(fmt.Errorf("%w: it has no room for %d more; try again later, or spectate", ErrFull, len(p.cfg.Local)))
	case protocol.Shut:
		p.fail(fmt.Errorf("%w; ask the host to open it, or spectate", ErrClosed))
	case protocol.Banned:
		p.fail(ErrKicked)
	}
}

func (s *syncing) onWelcome(p *peer, w *protocol.Welcome) protocol.Drop {
	position := float64(w.Head) + s.rtt.Seconds()/2*float64(p.cfg.FrameRate)
	m := mesh.Enter(p.meshConfig(nil), &w.Admission, &p.candidate.Application, position)
	if m == nil {
		return protocol.Stale
	}
	p.becomeMember(m, nil)
	return protocol.Kept
}

func (s *syncing) update(p *peer) error {
	err := p.follow()
	if r := &p.replica; r.IsWhole() && p.download.IsWhole() {
		s.catchUp.Note(r.Confirmed-r.Head(), p.cfg.FrameRate, p.time.Up)
	}
	return err
}

func (s *syncing) tick(p *peer) {
	if !p.tickFeed() {
		return
	}
	hasState := p.download.IsWhole() && p.replica.IsWhole()
	switch {
	case hasState && s.resumes && !p.cfg.Spectate && p.isFarBehind(s.catchUp.IsLosing()):
		// Its next feed then offers no resumption.
		p.replica.Suspect()
		p.endFeed()
		return
	case p.guest != nil:
		p.guest.tick(p, s.isReady(p, hasState))
		if p.state == s && s.isReady(p, hasState) {
			p.becomeFollower()
		}
	case !p.cfg.Spectate:
		s.apply(p, hasState)
	case hasState:
		p.becomeFollower()
	}
	// Until the snapshot has come, the log must be kept from its frame.
	if p.download.IsWhole() {
		p.replica.Trim(protocol.Never)
	} else if p.replica.Log.Size() > protocol.MaxLog {
		p.fail(fmt.Errorf("%w: %d MB of the match went by while its state was downloaded", ErrTooLarge, protocol.MaxLog>>20))
	}
}

// isReady reports whether a player has caught up. A machine that is too slow for that does so once it is
// seated, when the match slows for it.
func (s *syncing) isReady(p *peer, hasState bool) bool {
	return hasState && (p.replica.Confirmed-p.replica.Head() < p.cfg.FrameRate || s.catchUp.IsLosing())
}

// apply asks for seats. Asking before it is ready brings an early refusal, keeps this peer's old seats
// for it, and tells the others that their last holder is gone.
func (s *syncing) apply(p *peer, hasState bool) {
	r, c, now := &p.replica, p.candidate, p.time.Up
	isReady := s.isReady(p, hasState)
	if !isReady || !c.Ready {
		s.readyAt = now
	}
	if p.hasWaitedForSeats(now - s.readyAt) {
		return
	}
	if now < s.askAt && isReady == c.Ready {
		return
	}
	s.askAt = now + protocol.AskFeederEvery
	if p.download.HasBegun() && !p.download.IsWhole() {
		s.askAt = now + protocol.ApplyEvery
	}
	c.Ready = isReady
	c.Players, c.Had = p.scheduler.Players()
	c.First = r.Log.First()
	c.Holds = r.Confirmed
	p.post.Send(p.download.Feeder(), c.Request(p.entered))
}

// hasWaitedForSeats fails the match if a player who has been ready for so long should give up.
func (p *peer) hasWaitedForSeats(waited time.Duration) bool {
	patience := protocol.SeatPatience
	if rules := p.replica.MatchRules(); rules.WaitForAll {
		patience += p.cfg.duration(rules.KeepSeat)
	}
	if waited > patience {
		p.fail(fmt.Errorf("%w: the players gave no seat in %v, since they cannot reach one another", ErrNoAnswer, patience))
	}
	return waited > patience
}
