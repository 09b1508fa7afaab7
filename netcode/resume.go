package netcode

import (
	"errors"

	"github.com/instep-netcode/instep/lockstep"
)

// Save returns the confirmed match as a file, for Options.Resume.
func (m *Match[S, I]) Save() ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.engine.Save()
}

// saveForPage returns the match for the page's next load, or nil if it has none to keep.
func (m *Match[S, I]) saveForPage() []byte {
	if !m.mu.TryLock() { // a page's event handler must not wait
		return nil
	}
	defer m.mu.Unlock()
	// A dedicated host's match is that host's to keep.
	if m.err != nil || m.mesh.client() == nil || m.mesh.settings.Dedicated || len(m.engine.Status().Local) == 0 {
		return nil
	}
	file, _ := m.engine.Save() // a match that cannot be saved is not kept
	return file
}

// dropStoredMatch replaces an engine that was given the page's stored match and
// has found another in the room, and reports whether it did. The player asked to
// join the room, and knows nothing of what the page stored.
func (m *Match[S, I]) dropStoredMatch() bool {
	if m.unstored == nil || m.err != nil {
		return false
	}
	switch phase := m.engine.Phase(); {
	case phase == lockstep.Connecting:
		return false
	case phase != lockstep.Failed || !errors.Is(m.engine.Status().Err, lockstep.ErrMismatch):
		m.unstored = nil
		return false
	}
	m.engine, m.unstored = m.unstored, nil
	self, _, _ := m.inbox.identity()
	m.engine.Identify(self, false)
	for _, member := range m.mesh.client().Room().Members {
		peer := lockstep.PeerID(member.ID)
		if member.Identity != "" {
			m.engine.SetIdentity(peer, member.Identity)
		}
		if m.mesh.route(peer) != nil {
			m.engine.Connect(peer)
		}
	}
	return true
}

// fitSave gives the room the saved match's number of seats, and offline all its
// players. A file that cannot be read is left for the engine to refuse.
func (o Options) fitSave(offline bool) Options {
	saved, err := lockstep.DescribeSave(o.Resume)
	if o.Resume == nil || err != nil {
		return o
	}
	o.Seats, o.Players = saved.Seats, min(o.Players, saved.Seats)
	if len(o.Local) == 0 && !o.Dedicated && !o.Spectate {
		players := saved.Own
		if offline {
			players = min(len(saved.Names), lockstep.MaxLocal)
		}
		o.Local = make([]lockstep.Player, players) // their names and details are in the file
	}
	if offline {
		o.Players = min(o.Players, max(1, len(o.Local)))
	}
	return o
}
