package sim

import (
	"slices"

	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/schedule"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/lockstep/internal/timeline"
	"github.com/instep-netcode/instep/wire"
)

// Rules are what the match's creator chose.
type Rules struct {
	Players  int `wire:"range=1..128"`
	Lobby    bool
	KeepSeat int `wire:"range=0..1073741823"` // frames
	Seed     uint64
	// Salt makes the keys that hold seats differ from those of any other match.
	Salt     uint64
	Settings []byte
}

// seed returns a round's seed. The first round's is the creator's own.
func (r *Rules) seed(round int) uint64 { return r.Seed + uint64(round-1)*0x9e3779b97f4a7c15 }

// Progress is where a match stands.
type Progress struct {
	Round   int `wire:"range=0..1073741823"` // 0 in the first lobby
	Running bool
	Start   int `wire:"range=0..1073741823"` // the log's frame that is the round's frame 0
	// Length and ResultSum are set once the round has ended.
	Length    protocol.RoundFrame `wire:"range=0..1073741823"`
	ResultSum uint32
	Contested bool
	Forced    bool // the host has said to start

	Seated, Absent, Suspended, Ready protocol.Seats
	HasInput                         protocol.Seats // the player has given an input since taking the seat
}

// number returns the round's frame that is the given frame of the log.
func (p *Progress) number(frame int) protocol.RoundFrame {
	if p.Running {
		return protocol.RoundFrame(frame - p.Start)
	}
	return p.Length
}

// end returns the log's frame that follows the last of a round that has ended.
func (p *Progress) end() int { return p.Start + int(p.Length) }

// A SeatedPlayer is what a match holds of one seat's player.
type SeatedPlayer struct {
	Player  []byte `wire:"maxlen=511"`   // encoded
	Partial []byte `wire:"maxlen=16384"` // the parts so far of a long command
}

// A matchState is all that the log determines, apart from the game's own state and inputs.
type matchState struct {
	Progress
	// Saved states share this slice, so it is replaced, never modified.
	players []SeatedPlayer
	result  wire.Message
}

// happenings are what the actions of one frame did.
type happenings struct {
	joined   []game.Joined
	left     []game.Left
	commands []game.Command
	notices  []any // the engine's events, in order
}

func (h *happenings) clear() {
	h.joined = h.joined[:0]
	h.left = h.left[:0]
	h.commands = h.commands[:0]
	h.notices = h.notices[:0]
}

func (m *matchState) setPlayer(seat int, p SeatedPlayer) {
	m.players = slices.Clone(m.players)
	m.players[seat] = p
}

// apply carries out one action. It ignores what it cannot decode, as every other peer will.
func (m *matchState) apply(seat int, a stream.Action, rules *Rules, codec Codec, h *happenings) {
	wasAbsent := m.Absent.Has(seat)
	switch {
	case a.Kind == stream.Input:
		m.HasInput.Add(protocol.Seat(seat))
		m.Absent.Remove(protocol.Seat(seat))
	case a.Kind == stream.Part || a.Kind == stream.Command:
		m.applyCommand(seat, a, codec, h)
	case len(a.Data) == 0:
	case a.Kind == stream.Signal:
		m.applySignal(protocol.Seat(seat), schedule.Signal(a.Data[0]))
	case a.Kind == stream.Seating:
		m.applyMove(seat, a.Data, rules, codec, h)
	}
	if isAbsent := m.Absent.Has(seat); isAbsent && !wasAbsent {
		h.notices = append(h.notices, game.Suspended{Seat: seat})
	} else if wasAbsent && !isAbsent && m.Seated.Has(seat) {
		h.notices = append(h.notices, game.Returned{Seat: seat})
	}
}

func (m *matchState) applyCommand(seat int, a stream.Action, codec Codec, h *happenings) {
	data, p := a.Data, m.players[seat]
	if len(p.Partial) > 0 || a.Kind == stream.Part {
		data = slices.Concat(p.Partial, data)
		p.Partial = nil
		if a.Kind == stream.Part && len(data) <= protocol.MaxCommand {
			p.Partial = data
		}
		m.setPlayer(seat, p)
	}
	if a.Kind != stream.Command {
		return
	}
	if message, err := codec.decodeMessage(data); err == nil {
		h.commands = append(h.commands, game.Command{Seat: seat, Message: message})
	}
}

func (m *matchState) applySignal(seat protocol.Seats, signal schedule.Signal) {
	switch {
	case signal == schedule.Away:
		m.Absent.Add(seat)
	case m.Running:
	case signal == schedule.Unready:
		m.Ready.Remove(seat)
	default:
		m.Ready.Add(seat)
		m.Forced = m.Forced || signal == schedule.Start
	}
}

func (m *matchState) applyMove(seat int, data []byte, rules *Rules, codec Codec, h *happenings) {
	move, player, one := protocol.Move(data[0]), data[1:], protocol.Seat(seat)
	switch move {
	case protocol.Join, protocol.Admit:
		m.Seated.Add(one)
		if move == protocol.Join && !m.Running && !rules.Lobby {
			m.Ready.Add(one)
		}
		m.setPlayer(seat, SeatedPlayer{Player: slices.Clone(player)})
		joined := game.Joined{Seat: seat, Player: codec.DecodePlayer(player)}
		h.joined = append(h.joined, joined)
		h.notices = append(h.notices, joined)
	case protocol.Return:
		m.Suspended.Remove(one) // The seat stays absent until its first input.
	case protocol.Suspend, protocol.Split:
		m.Absent.Add(one)
		m.Suspended.Add(one)
		m.Contested = m.Contested || move == protocol.Split && m.Running
		m.setPlayer(seat, SeatedPlayer{Player: m.players[seat].Player})
	case protocol.Leave, protocol.Kick:
		for _, set := range []*protocol.Seats{&m.Seated, &m.Absent, &m.Suspended, &m.Ready, &m.HasInput} {
			set.Remove(one)
		}
		m.setPlayer(seat, SeatedPlayer{})
		left := game.Left{Seat: seat, Kicked: move == protocol.Kick}
		h.left = append(h.left, left)
		h.notices = append(h.notices, left)
	}
}

// isReady reports whether the next round can start.
func (m *matchState) isReady(rules *Rules) bool {
	here := m.Seated.Without(m.Suspended)
	startsByItself := !rules.Lobby && here.Len() >= rules.Players
	return here.Within(m.Ready) && (m.Forced || startsByItself)
}

// startRound makes the given frame of the log the next round's frame 0.
func (m *matchState) startRound(frame int) {
	m.Round++
	m.Running = true
	m.Start = frame
	m.Length = 0
	m.ResultSum = 0
	m.Contested = false
	m.Forced = false
	m.result = nil
}

func (m *matchState) endRound(length protocol.RoundFrame, result wire.Message) {
	m.Running = false
	m.Length = length
	m.Ready = protocol.Seats{}
	m.result = result
	m.ResultSum = uint32(timeline.Digest(result))
}

func (m *matchState) seats(codec Codec) []game.SeatInfo {
	seats := make([]game.SeatInfo, len(m.players))
	for seat, p := range m.players {
		if m.Seated.Has(seat) {
			seats[seat] = game.SeatInfo{Player: codec.DecodePlayer(p.Player), Presence: presence(m.Seated, m.Absent, seat), Ready: m.Ready.Has(seat)}
		}
	}
	return seats
}
