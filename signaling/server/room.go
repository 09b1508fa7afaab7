//go:build !js

package server

import (
	"cmp"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/instep-netcode/instep/signaling/protocol"
)

const (
	// awayLimit is how long a place is kept for a member whose socket is down.
	awayLimit = 15 * time.Second
	// rescueTime is how long it is kept even from a newcomer to a full room, if
	// it was a server that failed, since then the member is surely on its way.
	rescueTime = 8 * time.Second
	// Ids follow the room's age in these units, so a room rebuilt from a stale
	// list still repeats none. They last for 497 days.
	idTick = 10 * time.Millisecond
	// Each rebuild puts that clock 1 to 11 s ahead: clear of a recent burst of
	// joins, of another machine's clock, and of a twin that may still be alive.
	minLead, extraLead = 100, 1000
)

// room is the whole of a room's logic. Its caller holds the lock of rooms.
type room struct {
	server *Server
	charter
	maker netip.Prefix

	public, waiting bool
	details         string
	lobby           Instance // zero if unknown, or if the lobby need not know
	members         []*member
	lastID          protocol.MemberID
	lead            int64 // of ids over the room's age
	forgotten       bool  // it has ended, or lives elsewhere
}

type member struct {
	protocol.Member
	key     string
	joined  int64          // its ticket's; zero if it is known only from another's list
	session sessionAddress // zero while away
	// While away: when it is removed, and until when no newcomer displaces it.
	deadline, safeUntil time.Time
}

func (m *member) goAway(now time.Time) {
	m.Away, m.session, m.deadline, m.safeUntil = true, sessionAddress{}, now.Add(awayLimit), time.Time{}
}

func (m *member) awaitRescue(now time.Time) {
	m.goAway(now)
	m.safeUntil = now.Add(rescueTime)
}

func newRoom(s *Server, j *joinRequest) *room {
	r := &room{server: s, maker: j.Address, lobby: j.Lobby}
	if j.Mode == resume {
		r.rebuild(j.Ticket, j.Last)
		return r
	}
	r.charter = charter{
		Game: j.Game, Code: j.Code, Born: time.Now().UnixNano(),
		Players: j.Settings.Players, Spectators: j.Settings.Spectators, Lock: j.Lock,
	}
	r.public, r.details, r.waiting = j.Settings.Public, j.Settings.Details, j.Mode == quick
	return r
}

// rebuild restores a lost room from its first returning member. The signed
// ticket gives what guards the room. The member's own word gives only what it
// could change anyway, and whom to wait for.
func (r *room) rebuild(t *ticket, last *protocol.Room) {
	r.charter, r.lead = t.charter, t.Lead+minLead+rand.Int64N(extraLead)
	if last == nil {
		return
	}
	r.public, r.details, r.waiting = last.Public, last.Details, last.Waiting && r.Lock == ""
	now := time.Now()
	taken := map[bool]int{t.Seats == 0: max(1, t.Seats)}
	for _, known := range last.Members {
		if known.ID != t.Member {
			taken[known.Spectator()] += places(known)
		}
		if taken[known.Spectator()] <= r.capacity(known) && int64(known.ID) < r.idAt(now.Add(time.Hour)) {
			m := &member{Member: known}
			m.awaitRescue(now)
			r.insert(m)
		}
	}
}

func (r *room) idAt(t time.Time) int64 {
	return int64(protocol.Creator) + 1 + r.lead + (t.UnixNano()-r.Born)/int64(idTick)
}

func (r *room) find(match func(*member) bool) *member {
	if i := slices.IndexFunc(r.members, match); i >= 0 {
		return r.members[i]
	}
	return nil
}

func (r *room) byID(id protocol.MemberID) *member {
	return r.find(func(m *member) bool { return m.ID == id })
}

func (r *room) insert(m *member) {
	r.members = append(r.members, m)
	slices.SortFunc(r.members, func(a, b *member) int { return cmp.Compare(a.ID, b.ID) })
	r.lastID = max(r.lastID, m.ID)
}

func (r *room) remove(m *member) {
	r.members = slices.DeleteFunc(r.members, func(other *member) bool { return other == m })
	r.log("member left", "member", m.ID)
}

// dismiss closes m's socket, if it has one.
func (r *room) dismiss(m *member, why *protocol.Refusal) {
	if !m.Away {
		r.server.evict(m.session, why)
	}
}

// handle takes a frame from a member's client. If it is for another member, it
// is readdressed, and handle returns where to forward it.
func (r *room) handle(from *member, frame []byte) (forward sessionAddress) {
	m, err := protocol.Decode(frame)
	if err != nil {
		return forward // the session has checked it
	}
	switch m.Kind {
	case protocol.KindSignal, protocol.KindDatagram:
		to := r.byID(m.Member)
		if to == nil || to.Away {
			r.server.counters.noReceiver.Add(1)
			break
		}
		r.server.counters.forwarded(m.Kind)
		protocol.Readdress(frame, from.ID)
		forward = to.session
	case protocol.KindUpdate:
		r.update(from, m.Update)
	case protocol.KindGoodbye:
		r.remove(from)
		r.publish(nil)
	}
	return forward
}

func (r *room) update(from *member, u *protocol.Update) {
	view := r.view()
	changed := u.Apply(&view)
	if err := protocol.CheckDetails(view.Details); err != nil {
		r.dismiss(from, asRefusal(err))
	} else if from.Spectator() && from.ID != protocol.Creator {
		r.dismiss(from, protocol.ErrDenied.Because("only a player or the room's creator may change the room"))
	} else if changed {
		r.public, r.details, r.waiting = view.Public, view.Details, view.Waiting
		r.publish(nil)
	} else {
		r.send(from, protocol.Encode(view)) // it waits to see its update
	}
}

// expire removes those who have stayed away.
func (r *room) expire(now time.Time) {
	late := func(m *member) bool { return m.Away && now.After(m.deadline) }
	if r.find(late) == nil {
		return
	}
	for m := r.find(late); m != nil; m = r.find(late) {
		r.remove(m)
	}
	r.publish(nil)
}

func (r *room) interrupted(peer Instance) {
	through := func(m *member) bool { return m.session.Instance == peer }
	if r.find(through) == nil {
		return
	}
	for m := r.find(through); m != nil; m = r.find(through) {
		r.dismiss(m, errMoved)
		m.awaitRescue(time.Now())
	}
	r.publish(nil)
}

// publish sends the room to its members but one, and to its lobby. Sending it
// whole leaves no gap between a member's first list and its first update.
func (r *room) publish(except *member) {
	var frame []byte
	for _, m := range r.members {
		if m != except && !m.Away {
			if frame == nil {
				frame = protocol.Encode(r.view())
			}
			r.send(m, frame)
		}
	}
	r.advertise()
}

func (r *room) send(to *member, frame []byte) {
	r.server.reply(to.session, &envelope{Op: opDeliver, Frame: frame})
}

func (r *room) view() protocol.Room {
	view := protocol.Room{
		Code:     r.Code,
		Settings: protocol.Settings{Players: r.Players, Spectators: r.Spectators, Public: r.public, Details: r.details},
		Waiting:  r.waiting,
		Members:  make([]protocol.Member, len(r.members)),
	}
	for i, m := range r.members {
		view.Members[i] = m.Member
	}
	return view
}

// present counts the players and spectators who are not away.
func (r *room) present() (players, spectators int) {
	for _, m := range r.members {
		if !m.Away {
			players += m.Seats
			spectators += places(m.Member) - m.Seats
		}
	}
	return players, spectators
}

func (r *room) advertised() bool { return r.public || r.waiting }

func (r *room) advertise() {
	if r.lobby == 0 {
		if r.advertised() {
			r.server.rooms.wakeAdvertiser()
		}
		return
	}
	a := advert{Born: r.Born, Listing: protocol.Listing{Code: r.Code, Capacity: r.Players, Locked: r.Lock != "", Details: r.details}}
	if host := r.find(func(m *member) bool { return !m.Away }); host != nil {
		a.Host, a.Public, a.Waiting = host.Name, r.public, r.waiting
		a.Players, a.Spectators = r.present()
	}
	r.server.post(r.lobby, &envelope{Op: opAdvert, Name: lobbyName(r.Game), Advert: &a})
	if !r.advertised() {
		r.lobby = 0
	}
}

// log names the room by its birth, because its code lets anyone in.
func (r *room) log(message string, attrs ...any) {
	if log := r.server.config.Logger; log.Enabled(r.server.stopped, slog.LevelDebug) {
		log.Debug(message, append(attrs, "room", strconv.FormatInt(r.Born, 36))...)
	}
}
