//go:build !js

package server

import (
	"crypto/hmac"
	"math"
	"slices"
	"time"

	"github.com/instep-netcode/instep/signaling/protocol"
)

var (
	errReplaced   = protocol.ErrReplaced.Because("this player has joined the room again from elsewhere; go on there")
	errSuperseded = protocol.ErrUnavailable.Because("this member has resumed on another socket")
)

// admit seats a newcomer or a returning member, and tells everyone.
func (r *room) admit(session sessionAddress, j *joinRequest, isNew bool) *protocol.Refusal {
	m, refusal := r.identify(j, isNew)
	if refusal != nil {
		return refusal
	}
	old := r.byID(m.ID)
	if old != nil && old.joined != 0 && old.joined != m.joined {
		// Otherwise the two would evict each other for ever.
		return protocol.ErrRoomGone.Because("the room was split for a time, and gave this member's id to another; join it afresh")
	}
	sameKey := r.find(func(other *member) bool { return other != old && m.key != "" && other.key == m.key })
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
	}
	for _, ghost := range displaced {
		r.remove(ghost)
	}
	m.session = session
	r.insert(m)
	if players, _ := r.present(); players >= r.Players {
		r.waiting = false
	}
	r.log("member entered", "member", m.ID, "name", m.Name, "resumed", j.Mode == resume)
	r.publish(m)
	view := r.view()
	r.server.reply(session, &envelope{Op: opAdmitted, Room: &view, Ticket: &ticket{
		charter: r.charter, Member: m.ID, Joined: m.joined, Lead: r.lead, Name: m.Name, Seats: m.Seats, Key: m.key,
	}})
	return nil
}

// identify returns the member that j would be, if it may come in at all.
func (r *room) identify(j *joinRequest, isNew bool) (*member, *protocol.Refusal) {
	m := &member{Member: protocol.Member{ID: protocol.Creator, Name: j.Name, Seats: j.Seats}, key: j.Key, joined: time.Now().UnixNano()}
	next := max(int64(r.lastID)+1, r.idAt(time.Now()))
	switch {
	case j.Mode == resume && j.Ticket.charter != r.charter:
		return nil, protocol.ErrRoomGone.Because("the room has ended, and %s is now another; join it afresh", r.Code)
	case j.Mode == resume:
		m.ID, m.key, m.joined = j.Ticket.Member, j.Ticket.Key, j.Ticket.Joined
	case isNew:
	case j.Mode == createOnly, j.Mode == quick && (!r.waiting || r.Players != j.Settings.Players):
		return nil, errMoved
	case r.Lock != "" && j.Lock == "":
		return nil, protocol.ErrPassword.Because("room %s needs a password; ask its host", r.Code)
	case r.Lock != "" && !hmac.Equal([]byte(r.Lock), []byte(j.Lock)):
		return nil, protocol.ErrPassword.Because("that is not the password of room %s; mind its letter case", r.Code)
	case next > math.MaxUint32:
		return nil, protocol.ErrFull.Because("room %s is too old for new members; make a new room", r.Code)
	default:
		m.ID = protocol.MemberID(next)
	}
	return m, nil
}

func places(m protocol.Member) int { return max(1, m.Seats) }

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
