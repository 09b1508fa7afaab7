package mesh

import (
	"bytes"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
)

// A Resizer asks the roster for the seats that a member's couch players need, and gives up the rest.
type Resizer struct{ asked protocol.Resize }

// Ask repeats the request for the seats that are to go, or else for the encoded player's, if there is one.
func (r *Resizer) Ask(m *Mesh, drop protocol.Seats, add []byte) {
	if add != nil {
		vacancies := m.Roster.Vacancies(m.Self().Owner, m.cfg.Log.Every(), m.Started)
		if _, outcome := vacancies.Pick(1, protocol.Seats{}); outcome != protocol.Pending {
			add = nil
		}
	}
	if drop.IsEmpty() && add == nil {
		r.asked = protocol.Resize{}
		return
	}
	self := m.Self()
	// The frame must stay as it is while the request is repeated, or the others would never hold it.
	if old := &r.asked; old.Holds == 0 || old.Revision != self.Revision || old.Drop != drop || !bytes.Equal(old.Add, add) {
		holds := max(m.ownStream.Horizon, self.AddedAt+1)
		r.asked = protocol.Resize{Incarnation: self.Incarnation, Revision: self.Revision, Drop: drop, Add: add, Holds: holds}
	}
	if proposer := m.Proposer(); proposer == self.Peer {
		m.Resize(self.Peer, &r.asked, m.cfg.Time.Up)
	} else {
		m.cfg.Post.Send(proposer, &r.asked)
	}
}
