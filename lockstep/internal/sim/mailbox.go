package sim

import (
	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// A mailbox collects events, and leaves those that it handed out untouched until it next does.
type mailbox struct{ filling, handedOut []game.Event }

// Report adds an event.
func (m *mailbox) Report(e game.Event) { m.filling = append(m.filling, e) }

// IsCrowded reports whether events that other peers cause must be dropped, since the game is not taking any.
func (m *mailbox) IsCrowded() bool { return len(m.filling) >= protocol.MaxWaitingEvents }

// TakeEvents returns the events since the last call. They are valid until the next.
func (m *mailbox) TakeEvents() []game.Event {
	if len(m.filling) == 0 {
		return nil
	}
	clear(m.handedOut)
	m.filling, m.handedOut = m.handedOut[:0], m.filling
	return m.handedOut
}
