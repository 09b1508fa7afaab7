//go:build !js

package server

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/instep-netcode/instep/signaling/protocol"
)

// joinMode says what to do if the room exists, and if it does not.
type joinMode uint8

const (
	joinOnly joinMode = iota
	joinOrCreate
	createOnly
	quick  // joins only a room that is waiting, and makes one that is
	resume // rebuilds the room if need be
	own    // makes a room with a dedicated host, or reclaims it
)

// joinRequest is a checked hello, with digests in place of its secrets.
type joinRequest struct {
	Mode           joinMode
	Game, Code     string
	Address        netip.Prefix
	Name, Identity string
	Seats          int
	Lock, Key      string
	Process        string
	Changes        bool // as in the hello
	// MustLock means that the client would rather make the room than enter it unlocked.
	MustLock bool
	Settings protocol.Settings
	Lobby    Instance `json:",omitempty"` // of the game, if mayAdvertise

	// With own.
	Quick  bool                `json:",omitempty"` // quick match is to send players to the room
	Former *protocol.FormerIDs `json:",omitempty"`

	// With quick, and Pool with own too.
	Pool  string   `json:",omitempty"`
	Avoid []string `json:",omitempty"` // the codes of rooms that keep this client out
	// RefusedBy is the code of the room that has just done so, where the lobby still keeps its seats.
	RefusedBy string `json:",omitempty"`

	// With resume, and with quick for a member whose room has merged.
	Ticket *ticket        `json:",omitempty"`
	Last   *protocol.Room `json:",omitempty"`
}

// resume makes j the request of the member that holds t.
func (j *joinRequest) resume(t *ticket, last *protocol.Room) {
	j.Mode, j.Ticket, j.Last = resume, t, last
	j.Game, j.Code, j.Name, j.Identity, j.Seats = t.Game, t.Code, t.Name, t.Identity, t.Seats
	if t.MoveTo == "" {
		return
	}
	// If the other room has filled or ended meanwhile, the member is a quick
	// match's newcomer like any other, and may come to make a room.
	j.Mode, j.Code, j.Pool = quick, t.MoveTo, t.Pool
	j.Settings = protocol.Settings{Players: t.Players, Spectators: t.Spectators, Public: !t.Policy.Unlisted}
	if last != nil {
		j.Settings.Details = last.Details
	}
}

// mayAdvertise reports whether the request may make a room that a lobby must know of.
func (j *joinRequest) mayAdvertise() bool {
	if j.Mode == resume {
		return j.Last != nil && (j.Last.Public || j.Last.Waiting)
	}
	return j.Mode == quick || j.Quick || j.Mode != joinOnly && j.Settings.Public
}

func (j *joinRequest) noRoom() *protocol.Refusal {
	return protocol.ErrNoRoom.Because("there is no room %s for the game %q; check the code, and that its host is still there", j.Code, j.Game)
}

func (j *joinRequest) tooManySeats() *protocol.Refusal {
	return protocol.ErrInvalid.Because("%d seats do not fit in a room for %d players; make the room larger", j.Seats, j.Settings.Players)
}

// rooms are those that live on this instance. One lock serves them all, since
// nothing done under it waits.
type rooms struct {
	server *Server
	// unadvertised says that some room does not know where its lobby is.
	unadvertised chan struct{}

	mu     sync.Mutex
	byName map[string]*room
	made   map[netip.Prefix]int
}

func newRooms(s *Server) *rooms {
	return &rooms{server: s, unadvertised: make(chan struct{}, 1), byName: map[string]*room{}, made: map[netip.Prefix]int{}}
}

func (rs *rooms) receive(e *envelope) {
	// Signals and datagrams are most of the work, so they are written unlocked.
	if to := rs.handle(e); to != (sessionAddress{}) {
		rs.server.reply(to, &envelope{Op: opDeliver, Frame: e.Frame, Relay: e.Relay})
	}
}

// handle acts on e, and returns where its frame is to be forwarded, if anywhere.
func (rs *rooms) handle(e *envelope) (forward sessionAddress) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r := rs.byName[e.Name]
	var from *member
	if r != nil {
		from = r.find(func(m *member) bool { return m.session == e.Session })
	}
	switch {
	case e.Op == opJoin:
		rs.join(r, e)
	case e.Op == opMove:
		if r != nil && r.canMove() {
			r.moveTo(e.Code)
			rs.removeIfEmpty(r)
		}
	case from == nil && e.Op == opFrame:
		rs.server.evict(e.Session, errMoved)
	case from == nil: // the late close of a socket that was replaced
	case e.Op == opDetach:
		from.goAway(time.Now())
		r.publish(nil)
	default:
		forward = r.handle(from, e.Frame)
		rs.removeIfEmpty(r)
	}
	return forward
}

func (rs *rooms) join(r *room, e *envelope) {
	var refusal *protocol.Refusal
	if r != nil && e.Join.Mode == resume && e.Join.Ticket.succeeds(r.charter) {
		// A guest of the host's earlier run was the first back after a failure.
		r.sendAllAway(errHostRestarted)
		rs.forget(r)
		r = nil
	}
	isNew := r == nil
	if !isNew && e.Join.Mode == own {
		refusal = r.reclaim(e.Join)
		if refusal != nil {
			rs.server.decline(e.Session, refusal)
			return
		}
		isNew = true
	} else if isNew {
		r, refusal = rs.open(e.Name, e.Join)
		if refusal != nil {
			rs.server.config.Cluster.Release(e.Name)
			rs.server.decline(e.Session, refusal)
			return
		}
	}
	refusal = r.admit(e.Session, e.Join, isNew)
	if refusal != nil {
		rs.server.decline(e.Session, refusal)
		rs.removeIfEmpty(r)
	}
}

func (rs *rooms) open(name string, j *joinRequest) (*room, *protocol.Refusal) {
	s := rs.server
	switch limits := s.config.Limits; {
	case j.Mode == joinOnly:
		return nil, j.noRoom()
	case !s.config.Cluster.Holds(name): // released since the session looked
		return nil, errMoved
	case len(rs.byName) >= limits.Rooms:
		return nil, protocol.ErrUnavailable.Because("the signaling server has all the %d rooms that it allows; try again later", limits.Rooms)
	case rs.made[j.Address] >= limits.RoomsPerAddress:
		return nil, protocol.ErrRateLimited.Because("your network already has %d rooms on the signaling server; close some", limits.RoomsPerAddress)
	case j.Mode != resume && j.Seats > j.Settings.Players:
		return nil, j.tooManySeats()
	}
	r := newRoom(s, j)
	rs.byName[name] = r
	rs.made[r.maker]++
	r.log("room opened", "game", r.Game, "rebuilt", j.Mode == resume)
	return r, nil
}

func (rs *rooms) removeIfEmpty(r *room) {
	if len(r.members) == 0 && r.heldUntil.IsZero() {
		rs.forget(r)
		rs.server.config.Cluster.Release(roomName(r.Game, r.Code))
	}
}

func (rs *rooms) forget(r *room) {
	delete(rs.byName, roomName(r.Game, r.Code))
	r.forgotten = true
	rs.made[r.maker]--
	if rs.made[r.maker] == 0 {
		delete(rs.made, r.maker)
	}
	r.log("room closed")
}

// dissolve sends a room's members to find it on the instance that keeps it.
func (rs *rooms) dissolve(name string) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if r := rs.byName[name]; r != nil {
		for _, m := range r.members {
			r.dismiss(m, errMoved)
		}
		rs.forget(r)
	}
}

// each locks for one room at a time, so that thousands hold up no datagram.
func (rs *rooms) each(visit func(*room)) {
	rs.mu.Lock()
	all := slices.AppendSeq(make([]*room, 0, len(rs.byName)), maps.Values(rs.byName))
	rs.mu.Unlock()
	for _, r := range all {
		rs.mu.Lock()
		if !r.forgotten {
			visit(r)
		}
		rs.mu.Unlock()
	}
}

func (rs *rooms) sweep(now time.Time) {
	rs.each(func(r *room) {
		r.expire(now)
		rs.removeIfEmpty(r)
	})
}

func (rs *rooms) interrupted(peer Instance) {
	rs.each(func(r *room) { r.interrupted(peer) })
	rs.wakeAdvertiser()
}

func (rs *rooms) wakeAdvertiser() {
	select {
	case rs.unadvertised <- struct{}{}:
	default:
	}
}

// advertiseAll finds each game's lobby and repeats every advert to it. This is
// how a lobby is rebuilt, and how it knows that a room is still there.
func (rs *rooms) advertiseAll() {
	lobbyOf := map[string]Instance{}
	rs.each(func(r *room) {
		if r.advertised() {
			lobbyOf[r.Game] = 0
		}
	})
	ctx, cancel := context.WithTimeout(rs.server.stopped, joinTimeout)
	defer cancel()
	for game := range lobbyOf {
		lobbyOf[game], _ = rs.server.lobbies.locate(ctx, game) // the next round tries again
	}
	rs.each(func(r *room) {
		if lobby := lobbyOf[r.Game]; lobby != 0 && r.advertised() {
			r.lobby = lobby
			r.advertise()
		}
	})
}
