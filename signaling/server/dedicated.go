//go:build !js

package server

import (
	"crypto/hmac"
	"math"
	"slices"
	"time"

	"github.com/instep-netcode/instep/signaling/protocol"
)

// A dedicated host is its room's creator, and the only member that the others
// may talk to. The room is its alone: nobody enters while it is away, and a
// later run of it, known by its key, takes the room over. The match ends with
// the run that held it, so each run gets a new charter and no guests.

// holdTime is how long a room and its code are kept for a dedicated host that has left.
const holdTime = 2 * time.Minute

var (
	errHostRestarted = protocol.ErrHostGone.Because("the room's dedicated host has restarted; join the room again")
	errHostReplaced  = protocol.ErrReplaced.Because("another dedicated host with the same secret has taken this room; give each room its own secret or code")
	errAbandoned     = protocol.ErrRoomGone.Because("the room's dedicated host has been away for %v, and the room has ended", holdTime)
)

// own makes j the request of a dedicated host.
func (j *joinRequest) own(hello *protocol.Hello) {
	j.Mode, j.Quick, j.Former = own, hello.Quick, hello.Former
}

// codeFor returns the code for a dedicated host that names none. It follows
// from the key, so that the same URL leads a later run to the same room.
func (s *Server) codeFor(hello *protocol.Hello) string {
	return protocol.CodeOf(sign(s.secrets()[0], "code "+digest(hello.Game, hello.Key)))
}

func ownerMark(secret, key string) string { return sign(secret, "owner "+key) }

// succeeds reports whether c is from a later run of the same dedicated host.
func (c charter) succeeds(other charter) bool {
	later := c.Born > other.Born || c.Born == other.Born && c.Creator > other.Creator
	return c.dedicated() && c.Owner == other.Owner && later
}

// dedicate gives the room to the dedicated host that j is from, which gets that id unless it has one.
func (r *room) dedicate(j *joinRequest, host protocol.MemberID) {
	r.Owner, r.Creator = ownerMark(r.server.secrets()[0], j.Key), host
	r.Pool, r.quick, r.waiting = j.Pool, j.Quick, j.Quick
	if j.Former != nil && j.Former.Host != 0 {
		r.Creator = j.Former.Host
		r.lead = max(r.lead, int64(j.Former.Last), int64(j.Former.Host))
	}
}

// reclaim empties the room for a new run of its dedicated host, or refuses anybody else.
func (r *room) reclaim(j *joinRequest) *protocol.Refusal {
	isOwner := func(secret string) bool { return hmac.Equal([]byte(r.Owner), []byte(ownerMark(secret, j.Key))) }
	if !slices.ContainsFunc(r.server.secrets(), isOwner) {
		return protocol.ErrDenied.Because("room %s exists and is another's, and only a room's creator can be its dedicated host; "+
			"choose another code, or give the secret that the room was made with", r.Code)
	}
	if host := r.byID(r.Creator); host != nil && j.Former != nil && host.process != j.Process {
		return errHostReplaced // an earlier run has woken, and must not displace the present one
	}
	r.sendAllAway(errHostRestarted)
	// The birth is kept, since bans are signed with it, unless the room's ids are running out.
	born, host := r.Born, r.nextID(time.Now())
	if host > math.MaxUint32/2 {
		born, host = time.Now().UnixNano(), int64(protocol.FirstID)
		r.lastID, r.lead, r.bans = 0, 0, nil
	}
	r.setUp(j, born)
	r.dedicate(j, protocol.MemberID(host))
	r.rebuilt = false
	if j.Lobby != 0 {
		r.lobby = j.Lobby
	}
	return nil
}

// sendAllAway empties a dedicated host's room, and stops holding it.
func (r *room) sendAllAway(why *protocol.Refusal) {
	for _, m := range r.members {
		if m.Dedicated {
			r.dismiss(m, errHostReplaced)
		} else {
			r.dismiss(m, why)
		}
	}
	r.members, r.heldUntil = nil, time.Time{}
}

// lacksHost reports whether the room's dedicated host is away or has left.
func (r *room) lacksHost() bool {
	if !r.dedicated() {
		return false
	}
	host := r.byID(r.Creator)
	return host == nil || host.Away
}

// followDedicatedHost leaves the role empty while that host has left, and holds the room for it.
func (r *room) followDedicatedHost() {
	if r.byID(r.Creator) != nil {
		r.host, r.heldUntil = r.Creator, time.Time{}
		return
	}
	r.host = 0
	if r.heldUntil.IsZero() {
		r.heldUntil = time.Now().Add(holdTime)
	}
}
