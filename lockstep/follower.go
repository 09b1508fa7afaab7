package lockstep

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/gateway"
	"github.com/instep-netcode/instep/lockstep/internal/mesh"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
)

// A follower is no member, has the game's state, and is sent the confirmed log: a spectator, or a guest.
type follower struct {
	seatedAt   time.Duration // when a guest last had seats, or entered this state
	catchUp    clock.CatchUp
	isApplying bool // to be a member, since its gateway has asked it to
}

func (p *peer) becomeFollower() { p.state = &follower{seatedAt: p.time.Up} }

func (f *follower) receive(p *peer, from PeerID, message wire.Message) protocol.Drop {
	if p.guest == nil || from != p.download.Feeder() {
		return p.receiveWithoutSeat(from, message)
	}
	switch m := message.(type) {
	case protocol.Promotion:
		f.apply(p)
		return protocol.Kept
	case protocol.JoinReply:
		if !m.ToGuest && f.isApplying && m.Outcome == protocol.Spent && m.Incarnation == p.candidate.Incarnation {
			p.candidate.Incarnation++
			return protocol.Kept
		}
		return p.guest.receiveReply(p, from, &m)
	case protocol.Welcome:
		if p.download.IsFrom(from, m.Request) && p.replica.Table != nil {
			return f.onWelcome(p, &m)
		}
	}
	return p.receiveWithoutSeat(from, message)
}

// apply asks to be a member. Every member has confirmed the final frame, so none can need their streams before it.
func (f *follower) apply(p *peer) {
	c := p.candidate
	f.isApplying = true
	p.guest.hasApplied = true
	c.Ready = true
	c.First = p.replica.Final
	c.Holds = p.replica.Final
	rtt, _ := p.guest.RoundTrip()
	c.RTT = protocol.ToMilliseconds(rtt)
	p.post.Send(p.download.Feeder(), c.Request(p.entered))
}

func (*follower) onWelcome(p *peer, w *protocol.Welcome) protocol.Drop {
	streams := w.Admission.Streams
	self := w.Admission.Change.Next.Member(p.cfg.Self)
	if self == nil || self.Seats.Len() != 1 || len(streams) == 0 || streams[0].From > p.replica.Confirmed {
		return protocol.Stale
	}
	rtt, _ := p.guest.RoundTrip()
	g := newGate(p, streams[0].From, self.Seat())
	g.roll = gateway.NewRoll(p.time.Up)
	m := mesh.Enter(p.meshConfig(g), &w.Admission, &p.candidate.Application, float64(w.Head)+rtt.Seconds()/2*float64(p.cfg.FrameRate))
	if m == nil {
		return protocol.Stale
	}
	p.becomeMember(m, g)
	return protocol.Kept
}

func (f *follower) update(p *peer) error {
	err := p.follow()
	if behind := p.replica.Confirmed - p.replica.Head(); behind > 0 {
		f.catchUp.Note(behind, p.cfg.FrameRate, p.time.Up)
	} else {
		f.catchUp = clock.CatchUp{}
	}
	return err
}

func (f *follower) tick(p *peer) {
	if !p.tickFeed() {
		return
	}
	p.room.Forget(nil, p.time.Up)
	p.replica.Trim(protocol.Never)
	// A game that has left too much unrun has lost its state, and needs a snapshot.
	if !p.replica.IsCurrent() {
		p.endFeed()
		return
	}
	if p.guest == nil {
		return
	}
	if p.guest.IsAttached() {
		f.seatedAt = p.time.Up
	}
	switch {
	case p.hasWaitedForSeats(p.time.Up - f.seatedAt):
	case !p.isHidden && p.isFarBehind(f.catchUp.IsLosing()):
		// The match will not slow down for a guest.
		p.replica.Suspect()
		p.endFeed()
	default:
		p.guest.tick(p, true)
	}
}
