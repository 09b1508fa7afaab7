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
	Salt       uint64
	Settings   []byte         // with which the latest round began
	Shape      protocol.Shape `wire:"range=0..2"`
	WaitForAll bool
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

func (p *Progress) sets() [5]*protocol.Seats {
	return [...]*protocol.Seats{&p.Seated, &p.Absent, &p.Suspended, &p.Ready, &p.HasInput}
}

// end returns the log's frame that follows the last of a round that has ended.
func (p *Progress) end() int { return p.Start + int(p.Length) }

// A SeatedPlayer is what a match holds of one seat's player.
type SeatedPlayer struct {
	Player  []byte `wire:"maxlen=511"`   // encoded
	Partial []byte `wire:"maxlen=16384"` // the parts so far of a long command
	Wants   *int   `wire:"range=0..127"` // the seat of another, with whom the player has asked to swap
}

// A matchState is all that the log determines, apart from the game's own state and inputs.
type matchState struct {
	Progress
	// Saved states share this slice, so it is replaced, never modified.
	players []SeatedPlayer
	choices *Choices
	result  wire.Message
}

// happenings are what the actions of one frame did.
type happenings struct {
	joined   []game.Joined
	left     []game.Left
	commands []game.Command
	notices  []any         // the engine's events, in order
	stop     *StoredResult // with which the host ends the round
}

func (h *happenings) clear() {
	h.joined = h.joined[:0]
	h.left = h.left[:0]
	h.commands = h.commands[:0]
	h.notices = h.notices[:0]
	h.stop = nil
}

func (m *matchState) setPlayer(seat int, p SeatedPlayer) {
	m.players = slices.Clone(m.players)
	m.players[seat] = p
}

func (h *Head) matchState(codec Codec) matchState {
	choices := h.Choices
	choices.current = h.Rules.Settings
	return matchState{Progress: h.Progress, players: h.Players, choices: &choices, result: codec.decodeResult(h.Result)}
}

// apply carries out one action of a stream. It ignores what it cannot decode, as every other peer will.
func (m *matchState) apply(from int, a stream.Action, rules *Rules, codec Codec, h *happenings) {
	seat := m.choices.Seat(from)
	wasAbsent := m.Absent.Has(seat)
	switch {
	case a.Kind == stream.Input:
		m.HasInput.Add(protocol.Seat(seat))
		m.Absent.Remove(protocol.Seat(seat))
	case a.Kind == stream.Part || a.Kind == stream.Command:
		m.applyCommand(seat, a, codec, h)
	case len(a.Data) == 0:
	case a.Kind == stream.Signal:
		m.applySignal(seat, a.Data, rules, h)
		seat = m.choices.Seat(from)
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

func (m *matchState) applySignal(seat int, data []byte, rules *Rules, h *happenings) {
	signal, one, rest := schedule.Signal(data[0]), protocol.Seat(seat), data[1:]
	switch {
	case signal == schedule.Away:
		m.Absent.Add(one)
	case signal == schedule.End:
		var result StoredResult
		if m.Running && len(rest) > 0 && rest[0] == byte(m.Round) && wire.Unmarshal(rest[1:], &result) == nil {
			h.stop = &result
		}
	case m.Running:
	case signal == schedule.Unready:
		m.Ready.Remove(one)
	case signal == schedule.Start:
		m.Ready.Add(one)
		m.Forced = true
	case signal == schedule.Ready:
		// Readiness for settings that have changed on its way does not count.
		if len(rest) == 0 || rest[0] == m.choices.Revision || !m.asksReadiness(rules) {
			m.Ready.Add(one)
		}
	case len(rest) == 0:
	case signal == schedule.Player:
		p := m.players[seat]
		p.Player = slices.Clone(rest)
		m.setPlayer(seat, p)
	case signal == schedule.Move && int(rest[0]) < len(m.players):
		m.move(seat, int(rest[0]))
	case signal == schedule.Settings:
		before := m.choices.Revision
		m.choices = m.choices.withPart(rest[0], rest[1:])
		if m.choices.Revision != before && m.asksReadiness(rules) {
			m.Ready = protocol.Seats{}
			m.Forced = false
		}
	}
}

// asksReadiness is false before the first round of a match with no lobby, where coming is being ready.
func (m *matchState) asksReadiness(rules *Rules) bool { return rules.Lobby || m.Round > 0 }

// move gives a player the seat that they want, if it is empty or its player wants theirs. Otherwise the wish stands.
func (m *matchState) move(seat, wanted int) {
	m.players = slices.Clone(m.players)
	theirs := m.players[wanted].Wants
	if m.Seated.Has(wanted) && wanted != seat && (theirs == nil || *theirs != seat) {
		m.players[seat].Wants = &wanted
		return
	}
	m.players[seat].Wants = nil
	if wanted == seat {
		return
	}
	m.players[seat], m.players[wanted] = m.players[wanted], m.players[seat]
	m.forgetWishes(func(other int) bool { return other == seat || other == wanted })
	m.choices = m.choices.swapped(seat, wanted, len(m.players))
	both := protocol.Seat(seat).With(protocol.Seat(wanted))
	for _, set := range m.sets() {
		if set.Among(both).Len() == 1 {
			*set = set.Without(both).With(both.Without(*set))
		}
	}
}

func (m *matchState) forgetWishes(isStale func(wanted int) bool) {
	for seat, p := range m.players {
		if p.Wants != nil && isStale(*p.Wants) {
			p.Wants = nil
			m.setPlayer(seat, p)
		}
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
		// A guest's streams go on where they stopped, in the middle of a command too.
		if !rules.Shape.HasGuests() {
			m.dropPartial(seat)
		}
	case protocol.Replace:
		m.Suspended.Remove(one)
		m.Ready.Remove(one)
		m.setPlayer(seat, SeatedPlayer{Player: slices.Clone(player)})
	case protocol.Order:
		if len(player) > 0 && schedule.Signal(player[0]).IsHosts() {
			m.applySignal(schedule.NoSeat, player, rules, h)
		}
	case protocol.Suspend, protocol.Split:
		m.Absent.Add(one)
		m.Suspended.Add(one)
		m.Contested = m.Contested || move == protocol.Split && m.Running
	case protocol.Hold:
		if len(player) > 0 && player[0] == protocol.Afresh {
			m.dropPartial(seat)
		}
	case protocol.Leave, protocol.Kick:
		for _, set := range m.sets() {
			set.Remove(one)
		}
		m.setPlayer(seat, SeatedPlayer{})
		m.forgetWishes(func(wanted int) bool { return wanted == seat })
		left := game.Left{Seat: seat, Kicked: move == protocol.Kick}
		h.left = append(h.left, left)
		h.notices = append(h.notices, left)
	}
}

func (m *matchState) dropPartial(seat int) {
	p := m.players[seat]
	p.Partial = nil
	m.setPlayer(seat, p)
}

// isReady reports whether the next round can start.
func (m *matchState) isReady(rules *Rules) bool {
	here := m.Seated.Without(m.Suspended)
	startsByItself := !rules.Lobby && here.Len() >= rules.Players
	return !here.IsEmpty() && here.Within(m.Ready) && (m.Forced || startsByItself)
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
	m.choices = m.choices.started()
	m.forgetWishes(func(int) bool { return true })
}

func (m *matchState) endRound(length protocol.RoundFrame, result wire.Message) {
	m.Running = false
	m.Length = length
	m.Ready = protocol.Seats{}
	m.result = result
	m.ResultSum = uint32(timeline.Digest(result))
}

func (m *matchState) seats(codec Codec) []game.SeatInfo { return m.seatsOf(m.decodePlayers(codec)) }

func (m *matchState) decodePlayers(codec Codec) []game.Player {
	players := make([]game.Player, len(m.players))
	for seat := range m.Seated.All {
		players[seat] = codec.DecodePlayer(m.players[seat].Player)
	}
	return players
}

func (m *matchState) seatsOf(players []game.Player) []game.SeatInfo {
	seats := make([]game.SeatInfo, len(players))
	for seat, p := range players {
		if m.Seated.Has(seat) {
			seats[seat] = game.SeatInfo{Player: p, Presence: presence(m.Seated, m.Absent, seat), Ready: m.Ready.Has(seat)}
		}
	}
	return seats
}
