package schedule

import (
	"slices"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// A Signal is the first byte of a [stream.Signal] action. Replays store these numbers.
type Signal byte

// The signals, each with the bytes that follow it.
const (
	Away  Signal = iota // the seat is absent until its next input
	Ready               // the revision of the settings that it holds for, or nothing if it holds for any
	Unready
	Start
	Player   // the encoded player
	Move     // the seat that the player wants
	Settings // FirstPart and LastPart, and a part of the encoded settings
	End      // the low byte of the round, and the encoded result
)

// The flags of a Settings signal.
const (
	FirstPart = 1 << iota
	LastPart
)

// IsHosts reports whether only the host may give the signal.
func (s Signal) IsHosts() bool { return s == Start || s == Settings || s == End }

// isShared reports whether every seat of a peer gives the signal.
func (s Signal) isShared() bool { return s == Ready || s == Unready || s == Start }

type signal struct {
	from *player // nil if it is the whole peer's
	data []byte
}

func (s signal) kind() Signal { return Signal(s.data[0]) }

// A Readiness is the players' word on whether a round may start.
type Readiness struct {
	Round int
	Ready bool
	// Revision is that of the settings which the players have seen, or -1 if any will do.
	Revision int
}

func (r Readiness) encode() []byte {
	switch {
	case !r.Ready:
		return []byte{byte(Unready)}
	case r.Revision < 0:
		return []byte{byte(Ready)}
	}
	return []byte{byte(Ready), byte(r.Revision)}
}

// signals wait in order, so that no round starts ahead of a choice that was made for it. Each replaces
// those that it makes pointless, which bounds the queue.
type signals struct {
	queue []signal
	last  Readiness
	asked *proposal
}

func (s *signals) withdraw(from *player, kinds ...Signal) {
	s.queue = slices.DeleteFunc(s.queue, func(old signal) bool { return old.from == from && slices.Contains(kinds, old.kind()) })
}

func (s *signals) add(from *player, data []byte) {
	kind := Signal(data[0])
	if kind == Unready {
		s.withdraw(nil, Ready, Start)
	}
	s.withdraw(from, kind)
	s.queue = append(s.queue, signal{from, data})
}

// Signal queues one of the whole peer's.
func (s *signals) Signal(kind Signal, data ...byte) { s.add(nil, append([]byte{byte(kind)}, data...)) }

// SetReady signals the word, unless it is what the players last said.
func (s *signals) SetReady(word Readiness) {
	if word != s.last {
		s.last = word
		s.add(nil, word.encode())
	}
}

// RepeatReadiness signals the last word again on new streams, if it was for a round after the given one.
// From then on, a word for any settings holds only for those of the given revision.
func (s *signals) RepeatReadiness(round int, revision uint8) {
	if s.last.Round > round {
		if s.last.Revision < 0 {
			s.last.Revision = int(revision)
		}
		s.add(nil, s.last.encode())
	}
}

// IsReady reports whether the players have said that they are, for a round after the given one.
func (s *signals) IsReady(round int) bool { return s.last.Ready && s.last.Round > round }

// ForgetReadiness clears the last SetReady when a round ends, so that the next is sent even if it says the same.
func (s *signals) ForgetReadiness() { s.last = Readiness{} }

// A proposal is encoded settings that the host has asked for after a round.
type proposal struct {
	data  []byte
	round int
}

// NextSettings returns the settings last asked for after the round, or else the current ones.
func (s *signals) NextSettings(round int, current []byte) []byte {
	if s.asked != nil && s.asked.round == round {
		return s.asked.data
	}
	return current
}

// ForgetSettings is for a peer that is no longer the host, and whose last settings may never land.
func (s *signals) ForgetSettings() { s.asked = nil }

// SetSettings queues settings in parts, after the round.
func (s *signals) SetSettings(data []byte, round int) {
	s.asked = &proposal{data, round}
	s.withdraw(nil, Settings, Start)
	s.ForgetReadiness()
	for flags := byte(FirstPart); flags&LastPart == 0; flags &^= FirstPart {
		part := data[:min(len(data), protocol.CommandBytesPerFrame)]
		data = data[len(part):]
		if len(data) == 0 {
			flags |= LastPart
		}
		s.queue = append(s.queue, signal{nil, append([]byte{byte(Settings), flags}, part...)})
	}
}
