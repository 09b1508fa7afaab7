package lockstep

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/guest"
	"github.com/instep-netcode/instep/lockstep/internal/guestlink"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/schedule"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// A guestRole is how a peer plays in a match with guests. It outlasts the peer's states, since its seats do: it
// goes on predicting while the peer looks for a gateway, and through the peer's own while that is a member.
type guestRole struct {
	*guest.Guest
	hasApplied bool          // to be a member
	unfitUntil time.Duration // since it has lost or given up its place as one
}

func newGuestRole(p *peer) *guestRole {
	return &guestRole{Guest: guest.New(guest.Config{
		Self: p.cfg.Self, Log: p.replica.Log, Scheduler: p.scheduler, Playhead: &p.playhead, Time: &p.time,
		FrameRate: p.cfg.FrameRate, FixedDelay: p.cfg.Delay.orAutomatic(),
	})}
}

// turn takes a gateway, and asks it for seats.
func (g *guestRole) turn(p *peer, gateway PeerID) {
	g.Turn(gateway)
	g.ask(p, gateway == p.cfg.Self)
}

func (g *guestRole) ask(p *peer, isReady bool) {
	every := protocol.AskFeederEvery
	if p.download.HasBegun() && !p.download.IsWhole() {
		every = protocol.ApplyEvery
	}
	if g.ShouldAsk(every) {
		g.send(p, *g.Request(p.candidate.Request(p.entered), isReady))
	}
}

// send passes a control message to the gateway, which may be this peer's own.
func (g *guestRole) send(p *peer, message wire.Message) {
	if m := p.member(); m != nil {
		m.gate.receive(p, m, p.cfg.Self, message)
	} else {
		p.post.Send(g.Gateway(), message)
	}
}

func (g *guestRole) receiveReply(p *peer, from PeerID, reply *protocol.JoinReply) protocol.Drop {
	switch {
	case !g.IsAbout(from, reply):
		return protocol.Stale
	case reply.Outcome == protocol.Spent:
		g.startAgain(p)
	default:
		p.onReply(reply.Outcome)
	}
	return protocol.Kept
}

// startAgain is for a guest whose seats have gone. It asks as a newcomer would.
func (g *guestRole) startAgain(p *peer) {
	g.Restart()
	g.Turn(g.Gateway())
}

// follow acts on what the confirmed log says of this peer's seats.
func (g *guestRole) follow(p *peer) {
	t := p.replica.Table
	if t == nil {
		return
	}
	if g.Seats.IsEmpty() {
		p.recognise(t.SeatsOf(p.cfg.Self))
	}
	switch g.Follow(t, p.replica.Final) {
	case guest.Unseated:
		if t.Banned.HasClaim(p.candidate.Claim) {
			p.reportLost(p.scheduler.Cut(g.Cut(t)))
			g.Restart()
			p.fail(ErrKicked)
			return
		}
		g.startAgain(p)
	case guest.Seated:
		p.reportLost(p.scheduler.Cut(g.Cut(t)))
		g.Settle()
		p.announceSeats(g.Seats)
	case guest.Returned:
		p.reportLost(p.scheduler.Cut(g.Cut(t)))
	case guest.Resized:
		p.reportLost(p.scheduler.Cut(g.Cut(t)))
		p.repeatReadiness()
	case guest.Nothing:
	}
}

// announceSeats follows a peer's getting seats. A round that needs no lobby waits for a newcomer's signal,
// so that it never starts with a player who left on the way in.
func (p *peer) announceSeats(seats protocol.Seats) {
	move, _ := p.replica.Log.Streams[seats.First()].LastSeating()
	isNew := move == protocol.Admit || p.guest != nil && !p.replica.Started()
	if isNew && !p.replica.MatchRules().Lobby {
		p.scheduler.Signal(schedule.Ready)
	} else {
		p.repeatReadiness()
	}
}

func (p *peer) repeatReadiness() {
	progress := p.replica.Progress()
	round := progress.Round
	// A round whose start is only predicted may yet turn out to wait for the new seats.
	if progress.Running && progress.Start >= p.replica.Confirmed {
		round--
	}
	p.scheduler.RepeatReadiness(round, p.replica.Choices().Revision)
}

// recognise lets a new process's couch players find their own kept seats, in whatever order they had them.
func (p *peer) recognise(seats protocol.Seats) {
	for seat := range seats.All {
		if move, _ := p.replica.Log.Streams[seat].LastSeating(); move != protocol.Return {
			continue
		}
		// Players with no name and no details cannot be told apart, so they take what is left, in order.
		encoded := p.replica.Player(seat)
		if player := p.replica.Codec.DecodePlayer(encoded); player.Name != "" || player.Details != nil {
			p.scheduler.Recognise(seat, encoded)
		}
	}
}

// window returns how far the playhead may pass the confirmed frame.
func (g *guestRole) window(p *peer) int {
	if !p.awaited().IsEmpty() {
		return 0
	}
	return max(0, min(p.cfg.Window, p.budget.Steps-p.replica.Spacing()))
}

// play moves the playhead on, and schedules this peer's actions.
func (g *guestRole) play(p *peer) {
	g.follow(p)
	if g.IsPlaying() {
		g.Play(p.replica.Confirmed, g.window(p))
	} else {
		p.playhead.Restart(p.cfg.FrameRate, float64(p.replica.Confirmed), p.time)
	}
}

// target puts this peer's unconfirmed actions in the log, and returns the frame to run toward.
func (g *guestRole) target(p *peer) int {
	r := &p.replica
	g.follow(p)
	if !g.IsPlaying() {
		return r.Confirmed
	}
	if r.Table != nil {
		g.Guess(r.Confirmed)
	}
	return min(p.playhead.Head, r.Confirmed+g.window(p))
}

// idle takes the place of play while the game is not being called.
func (g *guestRole) idle(p *peer) {
	if m := p.member(); m != nil && m.hasNoCompany() {
		p.playhead.Advance(p.time.Now)
		p.playhead.Hold(p.playhead.Head - 1)
		return
	}
	if !p.isWaitedFor() {
		p.scheduler.Away()
	}
	g.play(p)
}

// tick sends the gateway what is due. It may end the peer's state.
func (g *guestRole) tick(p *peer, isReady bool) {
	g.follow(p)
	if p.isLeaving() {
		return
	}
	if p.room.Shape == protocol.Gateways && p.member() == nil && g.HasLostGateway() {
		p.room.Blame(g.Gateway())
		p.endFeed()
		return
	}
	g.ask(p, isReady)
	p.reportLost(p.scheduler.Sweep())
	if resize := g.Resize(); resize != nil {
		g.send(p, *resize)
	}
	if isReady || !g.Seats.IsEmpty() {
		g.sendUp(p)
	}
}

func (g *guestRole) sendUp(p *peer) {
	g.Hidden = p.isHidden
	g.Unfit = p.time.Up < g.unfitUntil
	up, m := g.Up(p.replica.Confirmed), p.member()
	switch {
	case up == nil:
	case m != nil:
		m.gate.Receive(p.cfg.Self, up, m.gate.playhead.At(p.time.Now))
	default:
		data := up.Append(p.post.Buffer())
		g.Traffic().BytesSent += len(data)
		g.Traffic().PacketsSent++
		p.post.Add(g.Gateway(), data)
	}
}

func (g *guestRole) receiveDown(p *peer, from PeerID, data []byte, at time.Duration) protocol.Drop {
	var down guestlink.Down
	if !down.Read(data) {
		return protocol.Malformed
	}
	r := &p.replica
	end, ok := g.Down(from, &down, r.Confirmed, at)
	if !ok {
		return protocol.Stale
	}
	g.Traffic().BytesReceived += len(data)
	g.Traffic().PacketsReceived++
	if !p.download.HasBegun() {
		return protocol.Kept
	}
	start := end
	if len(down.Frames) > 0 {
		start -= stream.CountFrames(down.Frames)
	}
	isLive := r.Table != nil && start <= r.Confirmed
	if end >= r.Confirmed {
		g.SetLive(isLive)
	}
	// If these do not follow on, the feed's lane is what must prove alive.
	if !isLive {
		return protocol.Kept
	}
	p.download.Hear(p.time.Up)
	if len(down.Frames) > 0 && r.Frames(max(0, start), down.Frames, down.Unsettled) != nil {
		return protocol.Malformed
	}
	return protocol.Kept
}

// leave schedules what still waits, and returns the message that gives up this guest's seats.
func (g *guestRole) leave(p *peer) *protocol.SeatRequest {
	g.Flush()
	withdrawal := g.Request(p.candidate.Request(p.entered), false)
	withdrawal.Application.Withdrawn = true
	if m := p.member(); m != nil {
		for up := g.Unsent(); up != nil; up = g.Unsent() {
			m.gate.Receive(p.cfg.Self, up, 0)
		}
		g.send(p, *withdrawal)
	}
	return withdrawal
}
