package lockstep

import (
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/exchange"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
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

// noticeableStall is how long a round is held up before its phase says so.
const noticeableStall = 200 * time.Millisecond

// Status describes a match as one peer sees it.
type Status struct {
	Phase Phase
	Err   error // why the match failed

	Match uint64 // changes when a side goes on alone
	Epoch int    // grows when the roster changes; 0 until this peer is seated
	Round int    // 0 before the first
	// Frame is the round's next frame, and all before Confirmed are final.
	Frame, Confirmed int

	Seats []SeatStatus
	Local []int // this peer's seats, in the order of Config.Local; empty until it is seated

	Players  int // needed to start
	Lobby    bool
	Settings wire.Message
	Result   wire.Message // once the phase is Over

	Host, Spectating bool    // this peer
	Closed           bool    // to newcomers
	Contested        bool    // the match has split
	Feeder           PeerID  // who is sending this peer the match, or 0
	Progress         float64 // of a snapshot that it is receiving, from 0 to 1
	Spectators       int     // that it feeds
}

// SeatStatus describes one seat.
type SeatStatus struct {
	SeatInfo
	Peer                 PeerID // 0 if the seat is not being played, or this peer has no seat
	Local, Host, Awaited bool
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
	SavedBytes    int
	Peers         []PeerStats    // the other seated peers
	Dropped       map[string]int // datagrams, by reason: malformed, stale, stranger or overflow
}

// PeerStats describe the link to one peer. Bytes are datagrams' payloads.
type PeerStats struct {
	Peer        PeerID
	RTT, Jitter time.Duration
	Loss        float64 // of packets to it, from 0 to 1
	Offset      float64 // frames by which this peer is ahead of it
	Via         PeerID  // the peer through which it is reached, or 0

	BytesSent, BytesReceived, PacketsSent, PacketsReceived int
}

// A PacketField is a run of bits in a packet: its Name, its width in Bits, and its Value.
type PacketField = exchange.Field

// Phase returns what this peer is doing, without allocating.
func (e *Engine[S, I]) Phase() Phase {
	watching := e.cfg.Spectate && e.sim.Loaded() && !e.intake.void
	switch l := e.leaving; {
	case l != nil && l.done && l.asked:
		return Closed
	case e.err != nil:
		return Failed
	case e.node == nil && !watching && e.intake.feeder == 0:
		return Connecting
	case e.node == nil && !watching || e.intake.void:
		return Syncing
	}
	phase := phaseOf(e.sim.Progress().Round, e.sim.InRound())
	if phase == Running && e.uptime-e.ranAt > noticeableStall && e.clock.Stalled() {
		return Waiting
	}
	return phase
}

func phaseOf(round int, inRound bool) Phase {
	switch {
	case round == 0:
		return InLobby
	case inRound:
		return Running
	}
	return Over
}

// Frame returns the round's next frame, without allocating.
func (e *Engine[S, I]) Frame() int { return int(e.sim.Number()) }

// Steps returns how many frames have been run, or run again, without allocating.
func (e *Engine[S, I]) Steps() int { return e.sim.Counts().Steps }

// Confirmed returns the newest final state that is kept: the one before the given frame of the round.
// Before the first round the frame is -1. The state is read-only, and valid until the next Update.
func (e *Engine[S, I]) Confirmed() (frame int, state *S) {
	number, state := e.sim.Confirmed()
	return int(number), state
}

// Checksum returns that of the final state before a frame of the round, if it is among the last 1,024 taken.
func (e *Engine[S, I]) Checksum(frame int) (uint64, bool) {
	found := e.sim.Checksums.InRound(e.sim.Progress().Round, protocol.RoundFrame(frame))
	if found == nil {
		return 0, false
	}
	return found.State, true
}

func statusOf(s sim.Summary) Status {
	status := Status{
		Round: s.Round, Frame: s.Frame, Confirmed: s.Confirmed, Players: s.Players, Lobby: s.Lobby,
		Settings: s.Settings, Result: s.Result, Contested: s.Contested,
	}
	for _, seat := range s.Seats {
		status.Seats = append(status.Seats, SeatStatus{SeatInfo: seat})
	}
	return status
}

// Status describes the match.
func (e *Engine[S, I]) Status() Status {
	status := statusOf(e.sim.Summary())
	status.Phase, status.Err, status.Match, status.Epoch = e.Phase(), e.err, e.shown.Match, e.shown.Epoch
	status.Spectating, status.Spectators = e.cfg.Spectate, e.spectators()
	status.Feeder, status.Progress = e.intake.feeder, e.intake.receiver.Progress()
	if e.node == nil || len(status.Seats) != len(e.sim.Log.Streams) {
		return status
	}
	host := e.host()
	status.Host, status.Closed = host == e.cfg.Self, e.node.Roster.IsClosed(e.started())
	for seat := range e.member.seats.All {
		status.Local = append(status.Local, seat)
	}
	for _, m := range e.node.Roster.Members {
		link := e.exchange.Link(m.Peer)
		awaited := link != nil && (status.Phase == Waiting || !e.member.quorate) &&
			(link.Silence(e.now) > noticeableStall || e.sim.Log.Horizon(m.Seats) == e.sim.Log.Complete())
		for seat := range m.Seats.All {
			s := &status.Seats[seat]
			s.Peer, s.Local, s.Host, s.Awaited = m.Peer, link == nil, m.Peer == host, awaited
		}
	}
	return status
}

// Stats returns this peer's measurements.
func (e *Engine[S, I]) Stats() Stats {
	counts := e.sim.Counts()
	stats := Stats{
		Window: e.cfg.Window, Frames: counts.Steps - counts.Resimulated, Stalls: int(e.stalls), Desyncs: e.healing.count,
		Rollbacks: counts.Rollbacks, Resimulated: counts.Resimulated, LastRollback: counts.LastRollback,
		SavedBytes: e.sim.SavedBytes(), Dropped: map[string]int{},
	}
	for drop := protocol.Kept + 1; drop < protocol.Drops; drop++ {
		if count := e.out.Dropped[drop]; count > 0 {
			stats.Dropped[drop.String()] = count
		}
	}
	if e.node == nil {
		return stats
	}
	stats.Delay, stats.Window = e.delay(), e.exchange.Window
	for _, l := range e.exchange.Links {
		stats.Peers = append(stats.Peers, PeerStats{
			Peer: l.Peer, RTT: l.RTT, Jitter: l.Jitter, Loss: l.Loss(), Offset: e.clock.Offset(l.ID), Via: l.Via(e.now),
			BytesSent: l.BytesSent, BytesReceived: l.BytesReceived, PacketsSent: l.PacketsSent, PacketsReceived: l.PacketsReceived,
		})
	}
	return stats
}

// LastPacket splits the input packet sent last into its fields, for showing.
func (e *Engine[S, I]) LastPacket() []PacketField {
	if e.node == nil {
		return nil
	}
	return e.exchange.LastPacket()
}
