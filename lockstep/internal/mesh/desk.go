package mesh

import (
	"maps"
	"time"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/transfer"
)

// Readers are the peers that a member feeds.
type Readers interface {
	Reader(protocol.PeerID) (transfer.Reader, bool)
	Shed(newcomers, members int)
}

// A Desk is where a member receives newcomers. It checks their requests for seats, passes them on, and
// welcomes those of its own readers that have been admitted.
type Desk struct {
	mesh    *Mesh
	readers Readers
	salt    uint64
	// applied holds each reader's latest application.
	applied map[protocol.PeerID]application

	members   int // at the last roster
	newcomers int // that have not yet been sent their share of the spectators
	shedAt    time.Duration
}

type application struct {
	protocol.Application
	isProved bool
}

// NewDesk returns the desk of a member of the match with the salt.
func NewDesk(m *Mesh, readers Readers, salt uint64) *Desk {
	return &Desk{mesh: m, readers: readers, salt: salt, applied: map[protocol.PeerID]application{}, members: len(m.Roster.Members)}
}

// Receive takes a request from its applicant, whose identity the caller has filled in, or from a member that
// passes it on.
func (d *Desk) Receive(from protocol.PeerID, r *protocol.JoinRequest) protocol.Drop {
	m, a := d.mesh, &r.Application
	switch {
	case a.Peer == 0 || a.Peer == m.Self().Peer || r.Match != m.Roster.Match && !a.Withdrawn:
		return protocol.Stale
	case a.Peer == from:
		return d.receiveDirect(r)
	case m.Roster.Member(from) == nil:
		return protocol.Stranger
	}
	if a.Withdrawn || !d.isAdmitted(a) {
		m.Apply(a, m.cfg.Time.Up)
	}
	return protocol.Kept
}

func (d *Desk) receiveDirect(r *protocol.JoinRequest) protocol.Drop {
	m, a := d.mesh, &r.Application
	reader, isFed := d.readers.Reader(a.Peer)
	last, isKnown := d.applied[a.Peer]
	switch {
	case !a.Withdrawn && (!isFed || reader.Spectator):
		return protocol.Stranger
	case a.Ready && !a.Withdrawn && a.Holds > m.Confirmed:
		return protocol.Stale
	case m.cfg.HasGuests && !a.Withdrawn && a.Holds < m.cfg.Log.First():
		return protocol.Stale
	}
	// A signature takes as long to check as a thousand ticks, and a claim that holds nothing needs none.
	isProved := last.isProved && last.Claim == a.Claim
	if !isProved && m.Roster.HeldByAnother(a.Claim, a.Peer) {
		if !r.Proof.Verify(a.Claim, d.salt, a.Peer) {
			return protocol.Stranger
		}
		isProved = true
	}
	if !isKnown || a.Incarnation >= last.Incarnation {
		d.applied[a.Peer] = application{*a, isProved}
	}
	if !a.Withdrawn && d.welcome(a.Peer) {
		return protocol.Kept
	}
	outcome := m.Apply(a, m.cfg.Time.Up)
	if outcome != protocol.Pending {
		m.cfg.Post.Send(a.Peer, &protocol.JoinReply{Request: reader.Request, Incarnation: a.Incarnation, Outcome: outcome})
	}
	if outcome == protocol.Pending || a.Withdrawn && isKnown {
		d.passOn(&protocol.JoinRequest{Match: m.Roster.Match, Application: *a})
	}
	return protocol.Kept
}

// passOn tells the proposer. While anybody is suspected it tells every member, since any may become the
// proposer, or have to count the applicant's earlier self out.
func (d *Desk) passOn(r *protocol.JoinRequest) {
	m := d.mesh
	for _, link := range m.Exchange.Links {
		isConcerned := link.Peer == m.Proposer() || m.suspicious || r.Application.Withdrawn
		if isConcerned && link.Peer != r.Application.Peer {
			m.cfg.Post.Send(link.Peer, r)
		}
	}
}

func (d *Desk) isAdmitted(a *protocol.Application) bool {
	member := d.mesh.Roster.Member(a.Peer)
	return member != nil && member.Incarnation >= a.Incarnation
}

// welcome reports whether a reader has been admitted, and tells it so.
func (d *Desk) welcome(peer protocol.PeerID) bool {
	m := d.mesh
	a, hasApplied := d.applied[peer]
	reader, isFed := d.readers.Reader(peer)
	if !hasApplied || !isFed || !d.isAdmitted(&a.Application) {
		return false
	}
	if a.Ready && m.Roster.Member(peer).Incarnation == a.Incarnation {
		// A guest has none of the gateways' streams, and needs all that it was admitted as holding.
		if m.cfg.HasGuests {
			a.Holds = m.Roster.Member(peer).Holds
		}
		m.cfg.Post.Send(peer, &protocol.Welcome{Request: reader.Request, Head: m.cfg.Playhead.Head, Admission: m.Admission(a.Holds)})
	}
	return true
}

// Adopt follows a new roster.
func (d *Desk) Adopt() {
	m := d.mesh
	for _, link := range m.Exchange.Links {
		// One that has sent input packets knows already.
		if !link.Direct(m.cfg.Time.Now) {
			d.welcome(link.Peer)
		}
	}
	d.newcomers = max(0, d.newcomers+len(m.Roster.Members)-d.members)
	d.members = len(m.Roster.Members)
	d.shedAt = m.cfg.Time.Up + protocol.ShedAfter
}

// Review forgets the readers that have gone, and shares the spectators with new members.
func (d *Desk) Review() {
	if d.newcomers > 0 && d.mesh.cfg.Time.Up >= d.shedAt {
		d.readers.Shed(d.newcomers, d.members)
		d.newcomers = 0
	}
	if len(d.applied) == 0 {
		return
	}
	maps.DeleteFunc(d.applied, func(peer protocol.PeerID, _ application) bool {
		_, isFed := d.readers.Reader(peer)
		return !isFed
	})
}
