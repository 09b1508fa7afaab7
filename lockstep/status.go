package lockstep

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/exchange"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
)

// Phase is what a peer is doing.
type Phase uint8

// The phases.
const (
	Connecting Phase = iota // looking for the match
	Syncing                 // getting its state, or a seat
	InLobby                 // before the first round
	Running
	Waiting // a round is held up; the status says by whom
	Over    // a round has ended, and a rematch may follow
	Failed  // the status has the error
	Closed  // after Leave
)

func (p Phase) String() string {
	return [...]string{"connecting", "syncing", "in lobby", "running", "waiting", "over", "failed", "closed"}[p]
}

// Status describes a match as one peer sees it.
type Status struct {
	Phase Phase
	Err   error // why the match failed

	Match uint64 // changes when a side goes on alone
	Epoch int    // grows when the members change; 0 until this peer is one, and for a guest
	Round int    // 0 before the first
	// Frame is the round's next frame, and no rollback goes back before Confirmed.
	Frame, Confirmed int

	Seats []SeatStatus
	Local []int // this peer's seats, in the order of Config.Local, up to the first player who has none yet

	Players  int // needed to start
	Lobby    bool
	Settings wire.Message
	Result   wire.Message // once the phase is Over

	Host, Spectating bool // this peer
	Dedicated        bool // the host is, and has no seat
	Closed           bool // to newcomers
	Contested        bool // the match has split
	// Offline says that this peer has lost the others and the server together, so the fault is at its own end.
	Offline bool
	// Congested says that packets are standing in a queue, on the links that Stats marks. The engine then
	// sends less, and the match may run slower until the queue has gone.
	Congested bool

	Feeder     PeerID  // who is sending this peer the match, or 0
	Progress   float64 // of a snapshot that it is receiving, and then of any round that it must run, from 0 to 1
	Spectators int     // that it feeds
}

// SeatStatus describes one seat.
type SeatStatus struct {
	SeatInfo
	Peer                 PeerID // 0 if the seat is not being played, or this peer has no seat
	Holder               PeerID // that plays the seat, or for which it is kept; spectators know it too
	Local, Host, Awaited bool
	Wants                int // the seat that its player has asked to swap to, or else its own number
	// Identity is what the room's server has verified of the seat's player. Package netcode fills it in.
	Identity string
}

// Stats are a peer's measurements and totals.
type Stats struct {
	Delay, Window int // in frames, now
	Frames        int // new ones, in the lobby too
	Stalls        int // frames' worth of time spent waiting
	Rollbacks     int
	Resimulated   int // frames run again
	LastRollback  int // its depth in frames
	Desyncs       int
	Actions, Late int // a guest's that have been confirmed, and how many of them landed later than it asked
	SavedBytes    int
	Peers         []PeerStats    // the other members; a guest has only its gateway
	Dropped       map[string]int // datagrams, by reason: malformed, stale, stranger or overflow
}

// PeerStats describe the link to one peer. Bytes are datagrams' payloads.
type PeerStats struct {
	Peer        PeerID
	RTT, Jitter time.Duration
	Loss        float64 // of packets to it, from 0 to 1
	Offset      float64 // frames by which this peer is ahead of it
	Via         PeerID  // the peer through which it is reached, or 0
	Congested   bool    // its round trip stands far above its usual

	BytesSent, BytesReceived, PacketsSent, PacketsReceived int
}

// A PacketField is a run of bits in a packet: its Name, its width in Bits, and its Value.
type PacketField = exchange.Field

// Phase returns what this peer is doing, without allocating.
func (e *Engine[S, I]) Phase() Phase {
	p := &e.peer
	l, isLeaving := p.state.(*leaving)
	hasPlace := p.member() != nil || p.cfg.Spectate && p.replica.IsCurrent()
	if p.guest != nil {
		hasPlace = !p.guest.Seats.IsEmpty()
	}
	switch {
	case isLeaving && l.done && l.asked:
		return Closed
	case p.err != nil:
		return Failed
	case !hasPlace && p.download.Feeder() == 0 && p.member() == nil:
		return Connecting
	case !hasPlace || !p.replica.IsCurrent() || e.sim.Rebuilt() < 1:
		return Syncing
	case e.sim.Progress().Round == 0:
		return InLobby
	case !e.sim.InRound():
		return Over
	case p.playhead.IsWaiting(p.time) || !p.awaited().IsEmpty():
		return Waiting
	}
	return Running
}

// Frame returns the round's next frame, without allocating.
func (e *Engine[S, I]) Frame() int { return int(e.sim.Number()) }

// Steps returns how many frames have been run, or run again, without allocating.
func (e *Engine[S, I]) Steps() int { return e.sim.Counts().Steps }

// Confirmed returns the newest state that is kept and that no rollback can change: the one before the given
// frame of the round, or -1 before the first round. It is read-only, and valid until the next Update.
func (e *Engine[S, I]) Confirmed() (frame int, state *S) {
	number, state := e.sim.Confirmed()
	return int(number), state
}

// Checksum returns that of the confirmed state before a frame of the round, if it is among the last 1,024 taken.
func (e *Engine[S, I]) Checksum(frame int) (uint64, bool) {
	found := e.sim.Checksums.InRound(e.sim.Progress().Round, protocol.RoundFrame(frame))
	if found == nil {
		return 0, false
	}
	return found.State, true
}

// A seatView is who has the log's streams, as far as this peer knows.
type seatView struct {
	holders        []PeerID // or none, if it knows nothing
	taken, playing protocol.Seats
	host           PeerID
	policy         protocol.JoinPolicy
}

func (p *peer) seats() seatView {
	m, t, fed := p.member(), p.replica.Table, &p.download.Seating
	host, streams := fed.Host, len(p.replica.Log.Streams)
	if m != nil {
		host = m.Roster.Host()
	}
	switch {
	case t != nil:
		return seatView{t.Holders(), t.Taken, t.Taken.Without(t.Suspended), host, t.Policy}
	case m != nil:
		return seatView{protocol.Holders(m.Roster.Owners(), streams), m.Roster.Taken(), m.Roster.Seated(), host, m.Roster.Policy}
	case len(fed.Owners) > 0:
		return seatView{holders: protocol.Holders(fed.Owners, streams), host: host, policy: fed.Policy}
	}
	return seatView{host: host}
}

// Status describes the match.
func (e *Engine[S, I]) Status() Status {
	p, s := &e.peer, e.sim.Summary()
	_, isSearching := p.state.(*searching)
	seats, awaited := p.seats(), p.awaited()
	status := Status{
		Phase: e.Phase(), Err: p.err, Match: p.shown.Match, Epoch: p.shown.Epoch,
		Round: s.Round, Frame: s.Frame, Confirmed: s.Confirmed,
		Players: s.Players, Lobby: s.Lobby, Settings: s.Settings, Result: s.Result, Contested: s.Contested,
		Spectating: p.cfg.Spectate, Dedicated: p.room.Shape == protocol.Dedicated, Closed: seats.policy.IsClosed(p.replica.Started()),
		Offline: isSearching && p.witness.IsLost(), Feeder: p.download.Feeder(), Progress: p.download.Progress(),
	}
	if rebuilt := e.sim.Rebuilt(); rebuilt < 1 {
		status.Progress = rebuilt
	}
	if m := p.member(); m != nil {
		awaited.Add(m.addStatus(p, &status))
	}
	if len(s.Seats) == 0 {
		return status
	}
	status.Seats = make([]SeatStatus, len(s.Seats))
	for seat, info := range s.Seats {
		status.Seats[seat] = SeatStatus{SeatInfo: info, Wants: s.Wants[seat]}
	}
	// The game's state may still be of another match.
	if len(seats.holders) != len(s.Seats) {
		return status
	}
	for stream, holder := range seats.holders {
		seat := &status.Seats[e.sim.Choices().Seat(stream)]
		seat.Holder = holder
		seat.Host = holder != 0 && holder == seats.host
		seat.Awaited = awaited.Has(stream)
		if seats.playing.Has(stream) && !p.cfg.Spectate {
			seat.Peer = holder
		}
	}
	for stream := range p.scheduler.Has().All {
		status.Seats[e.sim.Choices().Seat(stream)].Local = true
	}
	for _, stream := range p.scheduler.Seats() {
		status.Local = append(status.Local, e.sim.Choices().Seat(stream))
	}
	return status
}

// addStatus fills in what only a member knows, and returns the streams of the members that hold the match up.
func (m *member) addStatus(p *peer, status *Status) (awaited protocol.Seats) {
	log, now := p.replica.Log, p.time.Now
	_, status.Spectators = m.uploads.Count()
	status.Host = m.Roster.Host() == p.cfg.Self
	status.Offline = m.IsOffline()
	status.Congested = m.Exchange.Congested(now) > 0
	if status.Phase != Waiting && !m.IsIdle() || !m.wait.Awaited.IsEmpty() {
		return awaited
	}
	for _, link := range m.Exchange.Links {
		switch isSilent := link.Silence(now) > protocol.NoticeableStall; {
		case m.gate != nil && isSilent:
			awaited.Add(p.replica.Table.SeatsOf(link.Peer))
		case m.gate == nil && (isSilent || log.Horizon(link.Seats) == log.Complete()):
			awaited.Add(link.Seats)
		}
	}
	return awaited
}

// Stats returns this peer's measurements.
func (e *Engine[S, I]) Stats() Stats {
	p, counts := &e.peer, e.sim.Counts()
	stats := Stats{
		Window: p.cfg.Window, Frames: counts.Steps - counts.Resimulated, Stalls: int(p.playhead.Stalls), Desyncs: p.healer.Count,
		Rollbacks: counts.Rollbacks, Resimulated: counts.Resimulated, LastRollback: counts.LastRollback,
		SavedBytes: e.sim.SavedBytes(), Dropped: map[string]int{},
	}
	for drop := protocol.Kept + 1; drop < protocol.Drops; drop++ {
		if count := p.post.Dropped[drop]; count > 0 {
			stats.Dropped[drop.String()] = count
		}
	}
	m := p.member()
	if m != nil && m.gate == nil {
		stats.Delay = m.Delay()
		stats.Window = m.Exchange.Window
	}
	if g := p.guest; g != nil {
		stats.Delay = g.Delay()
		stats.Window = g.window(p)
		stats.Actions, stats.Late = g.Punctuality()
	}
	if m == nil && p.guest != nil && p.download.Feeder() != 0 {
		link, traffic := PeerStats{Peer: p.guest.Gateway()}, p.guest.Traffic()
		link.RTT, link.Jitter = p.guest.RoundTrip()
		link.BytesSent, link.PacketsSent = traffic.BytesSent, traffic.PacketsSent
		link.BytesReceived, link.PacketsReceived = traffic.BytesReceived, traffic.PacketsReceived
		stats.Peers = []PeerStats{link}
	}
	if m == nil {
		return stats
	}
	for _, l := range m.Exchange.Links {
		stats.Peers = append(stats.Peers, PeerStats{
			Peer: l.Peer, RTT: l.RTT, Jitter: l.Jitter, Loss: l.Loss(), Offset: p.playhead.Offset(l.ID),
			Via: l.Via(p.time.Now), Congested: l.Congested(p.time.Now),
			BytesSent: l.BytesSent, BytesReceived: l.BytesReceived, PacketsSent: l.PacketsSent, PacketsReceived: l.PacketsReceived,
		})
	}
	return stats
}

// LastPacket splits the input packet sent last into its fields, for showing.
func (e *Engine[S, I]) LastPacket() []PacketField {
	if m := e.peer.member(); m != nil {
		return m.Exchange.LastPacket()
	}
	return nil
}
