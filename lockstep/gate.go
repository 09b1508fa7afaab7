package lockstep

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/clock"
	"github.com/instep-netcode/instep/lockstep/internal/gateway"
	"github.com/instep-netcode/instep/lockstep/internal/guestlink"
	"github.com/instep-netcode/instep/lockstep/internal/mesh"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/seating"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/lockstep/internal/transfer"
	"github.com/instep-netcode/instep/wire"
)

// A gate is the duty of a member in a match with guests. Its mesh runs on the gateways' streams
// and by a clock of its own, whether or not this peer's game is being called.
type gate struct {
	*gateway.Gateway
	resolver seating.Resolver
	playhead clock.Playhead
	playedAt time.Duration
	crew     gateway.Crew
	roll     gateway.Roll
	kept     mesh.Wait       // times the kept seats
	delay    *transfer.Delay // nil unless a dedicated host holds spectators back
}

// newGate is for a member that will hold the gateways' streams from a frame on, and write the one given.
func newGate(p *peer, frame, via int) *gate {
	r := &p.replica
	batches := stream.NewLog(stream.NewLayout(nil, func([]byte) bool { return false }))
	batches.Reset(protocol.Base{Frame: frame, Inputs: make([][]byte, protocol.MaxMembers)})
	return &gate{
		Gateway: gateway.New(gateway.Config{
			Table: r.Table, Log: r.Log, Time: &p.time, Self: p.cfg.Self, Via: via, Salt: p.candidate.Salt(), Dedicated: p.cfg.Dedicated,
		}),
		resolver: seating.Resolver{Table: r.Table, Batches: batches, Log: r.Log},
		playedAt: p.time.Now - 1,
	}
}

// createGate is for the peer that makes the match. It moves all that the first roster says of seats into the log.
func createGate(p *peer, first *protocol.Roster) *gate {
	r := &p.replica
	r.Table = seating.NewTable(r.Confirmed, len(r.Log.Streams))
	g := newGate(p, r.Confirmed, 0)
	g.resolver.Open(first.Policy, first.Kept, first.Banned)
	*first = protocol.Roster{Stamp: first.Stamp, Lineage: first.Lineage, Provisional: first.Provisional, Floor: first.Floor}
	if p.cfg.Dedicated && p.cfg.SpectatorDelay > 0 {
		g.delay = transfer.NewDelay(p.cfg.frames(p.cfg.SpectatorDelay), p.cfg.FrameRate, r.Confirmed)
	}
	return g
}

func (g *gate) begin(p *peer, m *member) {
	g.adopt(p, m)
	if p.guest != nil {
		p.guest.turn(p, p.cfg.Self)
	}
}

func (*gate) adopt(p *peer, m *member) { p.room.Members = m.Roster.Peers() }

// end leaves this peer its seats, which do not go with its place in the roster. Its next feeder checks its log.
func (*gate) end(p *peer) {
	p.shown.Epoch = 0
	p.scheduler.ForgetSettings()
	p.guest.unfitUntil = p.time.Up + protocol.UnfitFor
}

// idle has nothing to do, since a gateway plays on every tick.
func (*gate) idle(*peer, *member) {}

func (g *gate) receive(p *peer, m *member, from PeerID, message wire.Message) protocol.Drop {
	switch message := message.(type) {
	case protocol.SeatRequest:
		return g.receiveRequest(p, m, from, &message)
	case protocol.Resize:
		return g.Resize(from, &message)
	case protocol.JoinRequest:
		return g.receiveApplication(m, from, &message)
	case protocol.Attendance:
		if sender := m.Roster.Member(from); sender != nil {
			g.roll.Hear(sender.ID, message, p.time.Up)
			return protocol.Kept
		}
	}
	return protocol.Stranger
}

// receiveApplication takes a request to be a member, which a guest may make only if it has been asked to.
func (g *gate) receiveApplication(m *member, from PeerID, r *protocol.JoinRequest) protocol.Drop {
	a, admitted := &r.Application, m.Roster.Member(from)
	a.Identity = 0
	isAsked := from == g.crew.Nominee() || admitted != nil && admitted.Incarnation == a.Incarnation
	if a.Peer == from && (len(a.Players) != 1 || !isAsked && !a.Withdrawn) {
		return protocol.Stranger
	}
	return m.desk.Receive(from, r)
}

func (g *gate) receiveRequest(p *peer, m *member, from PeerID, r *protocol.SeatRequest) protocol.Drop {
	g.Started = p.replica.Started()
	if r.Application.Peer != from || r.Match != m.Roster.Match && from != p.cfg.Self && !r.Application.Withdrawn {
		return protocol.Stale
	}
	r.Application.Identity = p.identity(from)
	outcome, drop := g.Apply(r)
	reply := &protocol.JoinReply{ToGuest: true, Request: uint32(r.Turn), Outcome: outcome}
	switch {
	case outcome == protocol.Pending:
	case from != p.cfg.Self:
		p.post.Send(from, reply)
	case outcome != protocol.Withdrawn:
		p.guest.receiveReply(p, from, reply)
	}
	return drop
}

func (g *gate) receiveUp(p *peer, m *member, from PeerID, data []byte, at time.Duration) protocol.Drop {
	var up guestlink.Up
	if !up.Read(data) {
		return protocol.Malformed
	}
	drop := g.Receive(from, &up, g.playhead.At(at))
	if drop != protocol.Stranger && drop != protocol.Stale {
		m.uploads.SetLive(from, !up.Missing, up.Holds.To(p.replica.Confirmed), m.source(p), p.time.Up)
	}
	return drop
}

// decide queues the host's decision, which a match that is waiting for a player must move on to confirm.
func (g *gate) decide(p *peer, r seating.Request) {
	g.Request(r)
	g.roll.Excuse(p.time.Up)
}

// isDormant reports whether this is a dedicated host with nobody to play for.
func (g *gate) isDormant(p *peer, m *member) bool {
	return p.cfg.Dedicated && g.IsIdle() && !m.uploads.IsBusy() && !p.scheduler.HasNews() && p.replica.Head() == p.replica.Confirmed
}

// play writes this member's stream for the frames that are due, and extends the log by those now confirmed.
func (g *gate) play(p *peer, m *member) {
	if g.playedAt == p.time.Now {
		return
	}
	r := &p.replica
	g.playedAt = p.time.Now
	g.Started = r.Started()
	if p.cfg.Dedicated && p.scheduler.HasNews() {
		p.scheduler.Schedule(g.Gateway, 0, 0, true)
	}
	affordable := protocol.Never
	isAlone := m.hasNoCompany()
	switch {
	case g.isDormant(p, m) || !m.wait.Awaited.IsEmpty() || isAlone && !r.IsWhole() || isAlone && p.isHidden && !p.cfg.Dedicated:
		affordable = 0
	case p.cfg.Dedicated && !p.isHidden:
		// A host that is too slow for its game slows the match, since nobody else can vouch for a frame.
		affordable = r.Head() + p.cfg.FrameRate - g.playhead.Head
	}
	m.Play(affordable, m.Window(protocol.Never))
	g.resolver.Resolve(m.Confirmed)
	m.confirm(p)
}

func (g *gate) update(p *peer, m *member) int {
	if p.guest == nil {
		// This comes first, so that the first snapshot is of the state from which the match began.
		if r := &p.replica; g.delay != nil && r.IsWhole() {
			g.delay.Keep(r.Simulation, m.source(p), r.Checksums.Before(g.delay.Limit(r.Confirmed)))
		}
		g.play(p, m)
		return p.replica.Confirmed
	}
	p.guest.play(p)
	p.guest.tick(p, true)
	if p.isLeaving() {
		return 0
	}
	g.play(p, m)
	return p.guest.target(p)
}

// tick sends the guests their datagrams, and reports whether this peer is still in the match.
func (g *gate) tick(p *peer, m *member) bool {
	if p.guest != nil {
		p.guest.tick(p, true)
	}
	if p.isLeaving() {
		return false
	}
	// A player with no company has no reason to run ahead of their own game.
	if p.isHidden || p.guest == nil || !m.hasNoCompany() {
		g.play(p, m)
	}
	g.Send(p.replica.Final, p.replica.Checksums.Latest(), m.uploads.Feeds, func(to PeerID, down *guestlink.Down) {
		if to == p.cfg.Self {
			p.guest.Down(to, down, p.replica.Confirmed, p.time.Now)
			p.guest.SetLive(true)
		} else {
			p.post.Add(to, down.Append(p.post.Buffer()))
		}
	})
	return true
}

func (g *gate) review(p *peer, m *member) bool {
	g.Review()
	g.keepSeats(p, m)
	batches := g.resolver.Batches
	if keep := min(m.Confirmed, p.replica.Confirmed) - protocol.MaxLead; keep-batches.First() > protocol.MaxLead/4 {
		batches.Trim(keep)
	}
	if p.cfg.Dedicated {
		return false
	}
	var guests []gateway.Candidate
	for guest := range g.Guests {
		if reader, ok := m.uploads.Reader(guest.Peer); ok {
			guest.Trip = reader.Trip
			guests = append(guests, guest)
		}
	}
	plan := g.crew.Review(gateway.Situation{
		Table: p.replica.Table, Roster: &m.Roster, Self: p.cfg.Self, Guests: guests,
		IsIdle: m.IsIdle(),
		// Round trips are timed by horizons, so they seem long while those stand still.
		IsStrained: p.isHidden || m.Exchange.IsStrained() && !g.playhead.Stalled(),
	}, p.time.Up)
	for _, peer := range plan.Dismiss {
		m.uploads.Dismiss(peer)
	}
	if plan.Promote != 0 {
		p.post.Send(plan.Promote, &protocol.Promotion{})
	}
	// A guest that was admitted and never heard of it would hold up the others.
	for _, link := range m.Exchange.Links {
		if m.uploads.FeedsGuest(link.Peer) && !link.Direct(p.time.Now) {
			p.post.Send(link.Peer, &protocol.Promotion{})
		}
	}
	return plan.StepsDown
}

// hasPlayers reports whether a member has players of its own, who have not come back as another peer.
func (g *gate) hasPlayers(member PeerID) bool {
	seats := g.resolver.Table.SeatsOf(member)
	return !seats.IsEmpty() && !seats.Overlaps(g.Replaced)
}

// keepSeats finds the players for whom the match must wait, and frees the seats that have been kept long enough.
func (g *gate) keepSeats(p *peer, m *member) {
	t, rules, now := p.replica.Table, p.replica.MatchRules(), p.time.Up
	keepSeat, ownerless := p.cfg.duration(rules.KeepSeat), t.Ownerless()
	if rules.WaitForAll {
		own, isDue := g.roll.Own(g.Attendance(), now)
		for _, link := range m.Exchange.Links {
			if isDue {
				p.post.Send(link.Peer, &own)
			}
		}
		all := g.roll.Gather(own, now)
		g.Replaced = all.Replaced
		var missing protocol.Seats
		g.Patience = protocol.GuestPatience
		if p.replica.InRound() {
			g.Patience = max(keepSeat, g.Patience)
			missing = t.Taken.Without(all.Seats).Without(ownerless)
		}
		if !missing.IsEmpty() {
			missing.Remove(g.resolver.Leaving())
		}
		m.wait.Note(missing, protocol.AttendanceEvery, keepSeat, now)
		if g.Supplant(m.wait.Awaited) {
			g.roll.Excuse(now)
		}
	}
	// The lobby soon gives a silent player's seat away, but keeps those of a saved match for the whole time.
	g.kept.Note(t.Suspended, protocol.LobbyKeepsSeat, keepSeat, now)
	lapsed := g.kept.Overdue.With(m.wait.Overdue.Among(t.Suspended)).With(ownerless)
	for seat := range g.kept.Awaited.All {
		if !g.Started && t.Seats[seat].Peer != 0 {
			lapsed.Add(protocol.Seat(seat))
		}
	}
	if m.Proposer() == p.cfg.Self && !m.IsIdle() {
		g.Release(lapsed)
	}
}
