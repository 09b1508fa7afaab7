//go:build !js

package server

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/instep-netcode/instep/signaling/protocol"
)

const (
	advertInterval = 3 * time.Second
	// advertLifetime also keeps an unused lobby.
	advertLifetime = 10 * time.Second
	// promiseTime is how long quick match counts on a player it has sent to a room.
	promiseTime = 4 * time.Second
)

// advert is what a room tells its game's lobby. One that is neither Public nor
// Waiting withdraws the room.
type advert struct {
	protocol.Listing
	Born            int64
	Public, Waiting bool
	Instance        Instance // where the room lives
	Pool            string   `json:",omitempty"`
	Mergeable       bool     `json:",omitempty"`
	Avoid           []string `json:",omitempty"` // the codes of rooms not to merge into
	Identities      []string `json:",omitempty"` // digests of its players', if it may take part in a merge
}

type entry struct {
	advert
	expires time.Time
	// expected is Players plus those on their way, who count until the time
	// promised. Otherwise a crowd that arrives at once would all be sent to one room.
	expected int
	promised time.Time
}

// lapse stops counting on players who were promised seats and have not come.
func (e *entry) lapse(now time.Time) {
	if now.After(e.promised) {
		e.expected = e.Players
	}
}

func (e *entry) promise(seats int, now time.Time) {
	e.expected += seats
	e.promised = now.Add(promiseTime)
}

// release stops counting on a player whom the room has turned away.
func (e *entry) release(seats int) { e.expected = max(e.Players, e.expected-seats) }

func (e *entry) free() int { return e.Capacity - e.expected }

// goesBefore puts rooms with players first, and then the oldest. Dedicated rooms never
// merge, so a player who was sent to an empty one would wait apart from the others.
func (e *entry) goesBefore(other *entry) bool {
	if hasPlayers := e.expected > 0; hasPlayers != (other.expected > 0) {
		return hasPlayers
	}
	return byAge(e, other) < 0
}

// lobby is one game's list and quick-match queue, each by room code.
type lobby struct {
	game            string
	public, waiting map[string]*entry
	used            time.Time
}

// lobbies are those that live on this instance.
type lobbies struct {
	server *Server

	mu     sync.Mutex
	byName map[string]*lobby
}

func newLobbies(s *Server) *lobbies { return &lobbies{server: s, byName: map[string]*lobby{}} }

// locate returns the instance with a game's lobby, opening it here if there is none.
func (ls *lobbies) locate(ctx context.Context, game string) (Instance, error) {
	cluster, name := ls.server.config.Cluster, lobbyName(game)
	instance, err := cluster.Locate(ctx, name, true)
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if instance == ls.server.self && ls.byName[name] == nil && cluster.Holds(name) {
		ls.byName[name] = &lobby{game: game, public: map[string]*entry{}, waiting: map[string]*entry{}, used: time.Now()}
	}
	return instance, err
}

func (ls *lobbies) receive(e *envelope) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l, now := ls.byName[e.Name], time.Now()
	if l == nil {
		if e.Op != opAdvert {
			ls.server.decline(e.Session, errMoved)
		}
		return
	}
	l.used = now
	switch e.Op {
	case opAdvert:
		l.note(*e.Advert, now)
	case opList:
		ls.server.reply(e.Session, &envelope{Op: opListed, Frame: protocol.Encode(l.list())})
	case opQuick:
		ls.server.reply(e.Session, &envelope{Op: opMatched, Code: l.match(e.Join, now)})
	}
}

func (ls *lobbies) dissolve(name string) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	delete(ls.byName, name)
}

func (ls *lobbies) sweep(now time.Time) {
	// The orders are sent unlocked, since a room that gets one tells its lobby.
	for game, moves := range ls.tidy(now) {
		for _, m := range moves {
			ls.server.post(m.instance, &envelope{Op: opMove, Name: roomName(game, m.from), Code: m.to})
		}
	}
}

// tidy drops what is stale, and returns by game the rooms that are to merge.
func (ls *lobbies) tidy(now time.Time) map[string][]move {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	moves := map[string][]move{}
	stale := func(_ string, e *entry) bool { return now.After(e.expires) }
	for name, l := range ls.byName {
		maps.DeleteFunc(l.public, stale)
		maps.DeleteFunc(l.waiting, stale)
		if now.Sub(l.used) > advertLifetime {
			delete(ls.byName, name)
			ls.server.config.Cluster.Release(name)
		} else if len(l.waiting) > 1 {
			moves[l.game] = l.planMoves(now)
		}
	}
	return moves
}

func (l *lobby) note(a advert, now time.Time) {
	e := &entry{advert: a, expires: now.Add(advertLifetime), expected: a.Players}
	if old := l.waiting[a.Code]; old != nil {
		departed := max(0, old.Players-a.Players)
		e.expected, e.promised = max(a.Players, old.expected-departed), old.promised
	}
	delete(l.public, a.Code)
	delete(l.waiting, a.Code)
	if a.Public {
		l.public[a.Code] = e
	}
	if a.Waiting {
		l.waiting[a.Code] = e
	}
}

func (l *lobby) list() protocol.Listings {
	full := func(e *entry) int { return e.Players / max(1, e.Capacity) }
	order := func(a, b *entry) int { return cmp.Or(cmp.Compare(full(a), full(b)), cmp.Compare(b.Born, a.Born)) }
	var best []*entry // picked in one pass: rooms wait on the lock that a full sort would hold
	for _, e := range l.public {
		if len(best) < protocol.MaxListings || order(e, best[len(best)-1]) < 0 {
			at, _ := slices.BinarySearchFunc(best, e, order)
			best = slices.Insert(best, at, e)[:min(len(best)+1, protocol.MaxListings)]
		}
	}
	rooms := make([]protocol.Listing, len(best))
	for i, e := range best {
		rooms[i] = e.Listing
	}
	return protocol.Listings{Rooms: rooms}
}

// match returns the code of the best waiting room that suits j, or a fresh
// code for the room that is to be made.
func (l *lobby) match(j *joinRequest, now time.Time) string {
	if refuser := l.waiting[j.RefusedBy]; refuser != nil {
		refuser.release(j.Seats)
	}
	var best *entry
	for _, e := range l.waiting {
		e.lapse(now)
		suits := e.Capacity == j.Settings.Players && e.Pool == j.Pool && e.free() >= j.Seats && !slices.Contains(j.Avoid, e.Code)
		if suits && (best == nil || e.goesBefore(best)) {
			best = e
		}
	}
	if best == nil {
		best = &entry{expires: now.Add(advertLifetime)}
		best.Code, best.Capacity, best.Pool, best.Born = protocol.FreshCode(), j.Settings.Players, j.Pool, now.UnixNano()
		l.waiting[best.Code] = best
	}
	best.promise(j.Seats, now)
	return best.Code
}
