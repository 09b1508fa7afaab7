//go:build !js

package server

import (
	"cmp"
	"crypto/hmac"
	"math"
	"slices"
	"time"

	"github.com/instep-netcode/instep/signaling/protocol"
)

var (
	errReplaced   = protocol.ErrReplaced.Because("this player has joined the room again from elsewhere; go on there")
	errSuperseded = protocol.ErrUnavailable.Because("this member has resumed on another socket")
	errKicked     = protocol.ErrKicked.Because("the host has removed this player from the room; play in another")
	// errNotThere tells a session that quick match must never send it to this room.
	errNotThere = protocol.ErrUnavailable.Because("quick match found no room that takes this player; try again")
)

// admit lets a newcomer or a returning member in, and tells everyone.
func (r *room) admit(session sessionAddress, j *joinRequest, isNew bool) *protocol.Refusal {
	m, refusal := r.applicant(j, isNew)
	if refusal != nil {
		return refusal
	}
	old := r.byID(m.ID)
	if old != nil && old.joined != 0 && old.joined != m.joined {
		// Otherwise the two would evict each other for ever.
		return protocol.ErrRoomGone.Because("the room was split for a time, and gave this member's id to another; join it afresh")
	}
	sameKey := r.find(func(other *member) bool { return other != old && m.key != "" && other.key == m.key })
	if sameKey != nil && sameKey.Dedicated {
		return protocol.ErrInvalid.Because("this player has the key or secret of the room's dedicated host; give it one of its own")
	}
	if sameKey != nil && sameKey.ID > m.ID {
		return errReplaced
	}
	displaced, fits := r.makeWay(m.Member, old, sameKey)
	if !fits {
		return r.full(j)
	}
	if old != nil {
		m.Resumes = old.Resumes + 1
		r.dismiss(old, errSuperseded)
		r.members = slices.DeleteFunc(r.members, func(other *member) bool { return other == old })
	}
	if sameKey != nil {
		r.dismiss(sameKey, errReplaced)
		r.remove(sameKey)
		if r.host == sameKey.ID && !m.Spectator() {
			r.host = m.ID
		}
	}
	for _, ghost := range displaced {
		r.remove(ghost)
	}
	m.session = session
	r.insert(m)
	if j.Mode == resume {
		r.restore(m, j)
	}
	r.stopWaitingIfFull()
	r.log("member entered", "member", m.ID, "name", m.Name, "resumed", j.Mode == resume)
	r.publish(m)
	r.server.reply(session, &envelope{Op: opAdmitted, Room: &r.published, Ticket: r.ticket(m)})
	return nil
}

// applicant returns the member that j would be, if it may come in at all.
func (r *room) applicant(j *joinRequest, isNew bool) (*member, *protocol.Refusal) {
	now := time.Now()
	m := &member{
		Member: protocol.Member{Name: j.Name, Identity: j.Identity, Seats: j.Seats},
		key:    j.Key, process: j.Process, address: j.Address, wantsChanges: j.Changes, joined: now.UnixNano(),
	}
	if j.Ticket != nil {
		m.ID, m.joined = j.Ticket.Member, j.Ticket.Joined
	}
	var refusal *protocol.Refusal
	switch {
	case j.Mode == resume:
		m.key = j.Ticket.Key
		refusal = r.checkReturn(m, j.Ticket)
	case isNew:
		m.ID = cmp.Or(r.Creator, protocol.FirstID)
	case j.Mode == createOnly:
		refusal = errMoved
	case j.Mode == quick:
		refusal = r.checkQuick(m, j)
	default:
		refusal = r.checkInvited(m, j)
	}
	if refusal != nil {
		return nil, refusal
	}
	m.Dedicated = r.hostedBy(m.ID)
	if m.ID == 0 {
		next := r.nextID(now)
		if next > math.MaxUint32 {
			return nil, protocol.ErrFull.Because("room %s is too old for new members; make a new room", r.Code)
		}
		m.ID = protocol.MemberID(next)
	} else if j.Mode == quick {
		// A merged member brings its id, which the room's clock must not reach later.
		r.lead += max(0, int64(m.ID)+1-r.idAt(now))
	}
	return m, nil
}

func (r *room) checkReturn(m *member, t *ticket) *protocol.Refusal {
	if r.succeeds(t.charter) && t.hostedBy(t.Member) {
		return errHostReplaced
	}
	if r.succeeds(t.charter) {
		return errHostRestarted
	}
	if t.charter != r.charter {
		return protocol.ErrRoomGone.Because("the room has ended, and %s is now another; join it afresh", r.Code)
	}
	if r.bans.has(r.signer(), m.personalTraits()) {
		return errKicked
	}
	return nil
}

func (r *room) checkQuick(m *member, j *joinRequest) *protocol.Refusal {
	merging := j.Ticket != nil
	namesake := r.byID(m.ID)
	switch {
	case r.bans.has(r.signer(), m.allTraits()), r.lacksHost():
		return errNotThere
	case r.find(m.isTwin) != nil:
		return errNotThere
	case merging && r.dedicated(): // it brings a match of its own
		return errNotThere
	case namesake != nil && namesake.joined == m.joined:
		return nil // it has merged already, but lost the welcome
	case namesake != nil, merging && m.ID == cmp.Or(r.Creator, protocol.FirstID):
		return errNotThere
	case merging && m.Spectator() && r.quick:
		return nil // the players whom it watches may just have filled the room
	case !r.waiting, r.Players != j.Settings.Players, r.Pool != j.Pool:
		return errMoved
	}
	return nil
}

// isTwin reports whether other is a second player with m's identity, and not one whose place m would take.
// One that is away counts, since it may be playing on over its links.
func (m *member) isTwin(other *member) bool {
	if m.Identity == "" || m.Identity != other.Identity || m.Seats == 0 || other.Seats == 0 {
		return false
	}
	isReturning := m.ID == other.ID || m.key != "" && m.key == other.key
	return !isReturning
}

// checkInvited checks a newcomer who has the room's code.
func (r *room) checkInvited(m *member, j *joinRequest) *protocol.Refusal {
	switch {
	case r.Lock == "" && j.Lock != "" && j.MustLock:
		return protocol.ErrNotLocked.Because("room %s exists already and has no password, so strangers can enter it; choose another code, or join it with no password", r.Code)
	case r.Lock != "" && j.Lock == "":
		return protocol.ErrPassword.Because("room %s needs a password; ask its host", r.Code)
	case r.Lock != "" && !hmac.Equal([]byte(r.Lock), []byte(j.Lock)):
		return protocol.ErrPassword.Because("that is not the password of room %s; mind its letter case", r.Code)
	case r.bans.has(r.signer(), m.allTraits()):
		return errKicked
	case r.lacksHost():
		return protocol.ErrHostGone.Because("the dedicated host of room %s is away; try again in a moment", r.Code)
	}
	return nil
}

// reseat changes how many players a member brings, if they fit.
func (r *room) reseat(m *member, seats int) {
	wish := m.Member
	wish.Seats = seats
	displaced, fits := r.makeWay(wish, m, nil)
	if m.Seats == 0 || m.Seats == seats || !fits {
		return
	}
	for _, ghost := range displaced {
		r.remove(ghost)
	}
	m.Seats = seats
	r.stopWaitingIfFull()
	r.server.reply(m.session, &envelope{Op: opTicket, Ticket: r.ticket(m)})
	r.publish(nil)
}

func (r *room) stopWaitingIfFull() {
	if players, _ := r.present(); players >= r.Players {
		r.waiting = false
	}
}

// places returns how much of the room's capacity m takes.
func places(m protocol.Member) int {
	if m.Spectator() {
		return 1
	}
	return m.Seats
}

// capacity returns how many places the room has for m's kind.
func (r *room) capacity(m protocol.Member) int {
	if m.Spectator() {
		return r.Spectators
	}
	return r.Players
}

// makeWay reports whether m fits in the stead of old and sameKey, and which
// members who are away must go for it: the longest away first.
func (r *room) makeWay(m protocol.Member, old, sameKey *member) (displaced []*member, fits bool) {
	lacking, now := places(m)-r.capacity(m), time.Now()
	var ghosts []*member
	for _, other := range r.members {
		if other != old && other != sameKey && other.Spectator() == m.Spectator() {
			lacking += places(other.Member)
			if other.Away && now.After(other.safeUntil) {
				ghosts = append(ghosts, other)
			}
		}
	}
	slices.SortStableFunc(ghosts, func(a, b *member) int { return a.deadline.Compare(b.deadline) })
	for _, ghost := range ghosts {
		if lacking > 0 {
			lacking -= places(ghost.Member)
			displaced = append(displaced, ghost)
		}
	}
	return displaced, lacking <= 0
}

func (r *room) full(j *joinRequest) *protocol.Refusal {
	switch {
	case j.Seats == 0:
		return protocol.ErrFull.Because("room %s is full: it takes %d spectators; try again later", r.Code, r.Spectators)
	case j.Mode == quick:
		return errMoved // the lobby will name another
	default:
		return protocol.ErrFull.Because("room %s is full: it takes %d players; wait for one to leave, or make another room", r.Code, r.Players)
	}
}
