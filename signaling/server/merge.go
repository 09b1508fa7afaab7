//go:build !js

package server

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Two rooms can wait for the same players: one was full for a moment, or its
// only member was away, when the other was made. The lobby then tells the
// younger to move its members into the older. They keep their ids, so that
// their match and its links go on.

// move is a lobby's order to a room.
type move struct {
	instance Instance // where the room lives
	from, to string   // codes
}

// queue is the rooms that wait for the same players.
type queue struct {
	size int
	pool string
}

// planMoves pairs waiting rooms, and keeps the seats for those who are to move.
func (l *lobby) planMoves(now time.Time) (moves []move) {
	queues := map[queue]candidates{}
	for _, e := range slices.SortedFunc(maps.Values(l.waiting), byAge) {
		e.lapse(now)
		if e.Players == 0 {
			continue // it is still to be made, or holds only spectators
		}
		if e.Dedicated {
			continue // its match is its host's alone, and cannot be joined with another
		}
		q := queue{e.Capacity, e.Pool}
		if queues[q] == nil {
			queues[q] = candidates{}
		}
		older := queues[q]
		target := older.targetFor(e)
		if target == nil {
			older.add(e)
			continue
		}
		delete(older, target.free())
		target.promise(e.Players, now)
		target.Identities = slices.Concat(target.Identities, e.Identities)
		older.add(target)
		delete(l.waiting, e.Code)
		moves = append(moves, move{e.Instance, e.Code, target.Code})
	}
	return moves
}

func byAge(a, b *entry) int { return cmp.Or(cmp.Compare(a.Born, b.Born), cmp.Compare(a.Code, b.Code)) }

// candidates holds the oldest room with each number of free seats. Leaving the
// others to the next sweep keeps the work linear.
type candidates map[int]*entry

func (c candidates) add(e *entry) {
	if rival := c[e.free()]; rival == nil || byAge(e, rival) < 0 {
		c[e.free()] = e
	}
}

// targetFor returns the oldest candidate that e's members can move to, or nil.
func (c candidates) targetFor(e *entry) (best *entry) {
	if !e.Mergeable || e.expected > e.Players {
		return nil
	}
	for free, other := range c {
		if free >= e.Players && e.mayJoin(other) && (best == nil || byAge(other, best) < 0) {
			best = other
		}
	}
	return best
}

// mayJoin is false if the other room would turn one of e's members away, which would part them.
func (e *entry) mayJoin(other *entry) bool {
	isThere := func(identity string) bool { return slices.Contains(other.Identities, identity) }
	return !slices.Contains(e.Avoid, other.Code) && !slices.ContainsFunc(e.Identities, isThere)
}

// identityDigests stand for the players' identities, and are short since each advert carries them.
func (r *room) identityDigests() (digests []string) {
	for _, m := range r.members {
		if m.Identity != "" && m.Seats > 0 {
			digests = append(digests, digest("identity", m.Identity)[:markLength])
		}
	}
	return digests
}

// canMove is false for a room with bans, which a move would lose, and while
// somebody is away, who would be left behind.
func (r *room) canMove() bool {
	return r.waiting && r.mergeable && !r.dedicated() && len(r.bans) == 0 && r.find(func(m *member) bool { return m.Away }) == nil
}

// moveTo empties the room. Each member resumes with a ticket that names the other room.
func (r *room) moveTo(code string) {
	for _, m := range r.members {
		t := r.ticket(m)
		t.MoveTo = code
		r.server.reply(m.session, &envelope{Op: opTicket, Ticket: t})
		r.dismiss(m, errMoved)
	}
	r.log("room merged into another")
	r.members = nil
	r.advertise()
}
