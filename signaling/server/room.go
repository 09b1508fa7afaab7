//go:build !js

package server

import (
	"cmp"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"sync"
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
	// A quick room's ids start at random below this, so that two can merge.
	maxFirstQuickID = 1 << 24
)

// room is the whole of a room's logic. Its caller holds the lock of rooms.
type room struct {
	server *Server
	charter
	maker netip.Prefix

	public, quick      bool
	waiting, mergeable bool
	details            string
	host               protocol.MemberID
	awaitHostUntil     time.Time // after a rebuild, nobody else gets the role before then
	heldUntil          time.Time // set while a dedicated host has left: when the room ends without it
	bans               bans
	avoid              []string // the codes of rooms that keep its creator out

	members  []*member
	departed []*member // the latest
	lastID   protocol.MemberID
	lead     int64 // of ids over the room's age

	policy    policy        // as in the members' tickets
	published protocol.Room // as the members know it
	lobby     Instance      // zero if unknown, or if the lobby need not know
	rebuilt   bool          // from its members' tickets
	forgotten bool          // it has ended, or lives elsewhere
}

type member struct {
	protocol.Member
	key, process string // digests
	address      netip.Prefix
	joined       int64          // its ticket's; zero if it is known only from another's list
	session      sessionAddress // zero while away
	wantsChanges bool           // in place of the whole room
	wasHost      bool
	// deadline is when a member who is away or kicked is removed. Until
	// safeUntil, no newcomer displaces one who is away.
	deadline, safeUntil time.Time
}

func (m *member) goAway(now time.Time) {
	m.Away, m.session, m.deadline, m.safeUntil = true, sessionAddress{}, now.Add(awayLimit), time.Time{}
	if m.Kicked {
		m.deadline = now
	}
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
	r.setUp(j, time.Now().UnixNano())
	if j.Mode == own {
		r.dedicate(j, protocol.FirstID)
	}
	if j.Mode == quick {
		r.quick, r.waiting, r.Pool, r.avoid = true, true, j.Pool, j.Avoid
		if j.Ticket != nil {
			r.Creator = j.Ticket.Member
		} else if j.Changes { // a client that takes whole rooms knows its creator by the first id
			r.Creator = protocol.FirstID + 1 + rand.N[protocol.MemberID](maxFirstQuickID)
		}
	}
	return r
}

// setUp takes the settings of the room's creator.
func (r *room) setUp(j *joinRequest, born int64) {
	r.charter = charter{
		Game: j.Game, Code: j.Code, Born: born,
		Players: j.Settings.Players, Spectators: j.Settings.Spectators, Lock: j.Lock,
	}
	r.public, r.details = j.Settings.Public, j.Settings.Details
}

// nextID returns a newcomer's id, which may be too large for one.
func (r *room) nextID(now time.Time) int64 { return max(int64(r.lastID)+1, r.idAt(now)) }

func (r *room) idAt(t time.Time) int64 {
	return int64(protocol.FirstID) + 1 + r.lead + (t.UnixNano()-r.Born)/int64(idTick)
}

func (r *room) find(match func(*member) bool) *member {
	if i := slices.IndexFunc(r.members, match); i >= 0 {
		return r.members[i]
	}
	return nil
}

func (r *room) byID(id protocol.MemberID) *member {
	i, found := slices.BinarySearchFunc(r.members, id, func(m *member, id protocol.MemberID) int { return cmp.Compare(m.ID, id) })
	if !found {
		return nil
	}
	return r.members[i]
}

func (r *room) insert(m *member) {
	r.members = append(r.members, m)
	slices.SortFunc(r.members, func(a, b *member) int { return cmp.Compare(a.ID, b.ID) })
	r.lastID = max(r.lastID, m.ID)
}

func (r *room) remove(m *member) {
	r.members = slices.DeleteFunc(r.members, func(other *member) bool { return other == m })
	r.departed = append(r.departed, m)
	r.departed = slices.Delete(r.departed, 0, max(0, len(r.departed)-maxDeparted))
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
		if !r.published.Carries(from.ID, m.Member) {
			r.dismiss(from, protocol.NotToGuests)
			break
		}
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
	if err := u.Check(); err != nil {
		r.dismiss(from, asRefusal(err))
		return
	}
	if u.Seats != 0 {
		r.reseat(from, u.Seats)
		return
	}
	view := r.view()
	if !view.Obeys(from.ID) {
		// A host's update may cross the news that it has lost the role.
		if !from.wasHost {
			r.dismiss(from, protocol.NotHost)
		}
		return
	}
	changed := u.Apply(&view)
	r.public, r.details, r.host = view.Public, view.Details, view.Host
	r.quick, r.waiting, r.mergeable = view.Quick, view.Waiting, view.Mergeable
	for _, id := range u.Kick {
		changed = r.kick(from, id) || changed
	}
	for _, identity := range u.Ban {
		changed = r.banIdentity(from, identity) || changed
	}
	if changed {
		r.publish(nil)
	} else { // its client repeats an update until it hears of the room
		r.send(from, r.news(protocol.Change{})(from))
	}
}

// expire removes those who have stayed away or were kicked, and everybody if a dedicated host has not come back.
func (r *room) expire(now time.Time) {
	if !r.heldUntil.IsZero() && now.After(r.heldUntil) {
		r.sendAllAway(errAbandoned)
		return
	}
	late := func(m *member) bool { return (m.Away || m.Kicked) && now.After(m.deadline) }
	hostIsLate := !r.awaitHostUntil.IsZero() && now.After(r.awaitHostUntil)
	if hostIsLate {
		r.awaitHostUntil = time.Time{}
	} else if r.find(late) == nil {
		return
	}
	for m := r.find(late); m != nil; m = r.find(late) {
		r.dismiss(m, errKicked) // one that is away has no socket to close
		r.remove(m)
	}
	r.publish(nil)
}

// appointHost gives the role to the player with the lowest id, if its holder has gone.
func (r *room) appointHost() {
	if r.dedicated() {
		r.followDedicatedHost()
		return
	}
	host := r.byID(r.host)
	if host == nil && r.host != 0 && time.Now().Before(r.awaitHostUntil) {
		return
	}
	if host == nil || host.Kicked {
		host = r.find(func(m *member) bool { return !m.Spectator() && !m.Kicked })
	}
	r.host = 0
	if host != nil {
		r.host, host.wasHost = host.ID, true
	}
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

// publish tells the lobby, and all members but one, how the room has changed.
func (r *room) publish(except *member) {
	r.appointHost()
	newPolicy := r.signPolicy()
	before := r.published
	r.published = r.view()
	news := r.news(protocol.Diff(before, r.published))
	for _, m := range r.members {
		if m == except || m.Away {
			continue
		}
		if newPolicy {
			r.server.reply(m.session, &envelope{Op: opTicket, Ticket: r.ticket(m)})
		}
		r.send(m, news(m))
	}
	r.advertise()
}

// news returns what gives each member's frame for a change, and encodes each form once at most.
func (r *room) news(change protocol.Change) func(*member) []byte {
	partial := sync.OnceValue(func() []byte { return protocol.Encode(change) })
	whole := sync.OnceValue(func() []byte { return protocol.Encode(r.published) })
	return func(m *member) []byte {
		if m.wantsChanges {
			return partial()
		}
		return whole()
	}
}

func (r *room) send(to *member, frame []byte) {
	r.server.reply(to.session, &envelope{Op: opDeliver, Frame: frame})
}

func (r *room) view() protocol.Room {
	view := protocol.Room{
		Code:     r.Code,
		Settings: protocol.Settings{Players: r.Players, Spectators: r.Spectators, Public: r.public, Details: r.details, Dedicated: r.dedicated()},
		Waiting:  r.waiting, Quick: r.quick, Mergeable: r.mergeable, Creator: r.Creator, Host: r.host,
		Members: make([]protocol.Member, len(r.members)),
	}
	for i, m := range r.members {
		view.Members[i] = m.Member
	}
	return view
}

// present counts the players and spectators who are not away.
func (r *room) present() (players, spectators int) {
	for _, m := range r.members {
		if !m.Away && !m.Dedicated {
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
	a := advert{
		Listing: protocol.Listing{Code: r.Code, Capacity: r.Players, Locked: r.Lock != "", Dedicated: r.dedicated(), Details: r.details},
		Born:    r.Born, Instance: r.server.self, Pool: r.Pool, Mergeable: r.canMove(), Avoid: r.avoid,
	}
	if anybody := r.find(func(m *member) bool { return !m.Away }); anybody != nil && !r.lacksHost() {
		a.Host, a.Public, a.Waiting = cmp.Or(r.byID(r.host), anybody).Name, r.public, r.waiting
		a.Players, a.Spectators = r.present()
	}
	if a.Waiting && !a.Dedicated {
		a.Identities = r.identityDigests()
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
