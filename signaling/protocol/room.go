package protocol

import (
	"cmp"
	"slices"
)

// MemberID names a member within a room. It is never zero and never reused,
// and a newcomer gets a higher one than any member has.
type MemberID uint32

// FirstID is the id of a room's creator, unless the room says otherwise.
const FirstID MemberID = 1

// Member is one client in a room.
type Member struct {
	ID   MemberID `json:"id"`
	Name string   `json:"name,omitempty"`
	// Identity is what the server's hook has verified, such as an account's id.
	Identity string `json:"identity,omitempty"`
	// Seats is how many players the member brings: 0 for a spectator.
	Seats int `json:"seats,omitempty"`
	// Dedicated marks the room's dedicated host, which has no seat and is no spectator.
	Dedicated bool `json:"dedicated,omitempty"`
	// Away means that its socket is down and its place is being kept.
	Away bool `json:"away,omitempty"`
	// Resumes counts the times it has come back on a new socket.
	Resumes int `json:"resumes,omitempty"`
	// Kicked means that it is banned, and has a moment left to say goodbye.
	Kicked bool `json:"kicked,omitempty"`
}

// Spectator reports whether the member came only to watch.
func (m Member) Spectator() bool { return m.Seats == 0 && !m.Dedicated }

// Settings are what a room's creator chooses.
type Settings struct {
	// Players and Spectators are the room's capacity.
	Players    int `json:"players"`
	Spectators int `json:"spectators"`
	// Public rooms appear in their game's list.
	Public bool `json:"public,omitempty"`
	// Details is the game's own text about the room, such as its map.
	Details string `json:"details,omitempty"`
	// Dedicated means that the creator is the host for good, and takes no seat.
	Dedicated bool `json:"dedicated,omitempty"`
}

// MostSpectators returns the limit of Spectators.
func (s Settings) MostSpectators() int {
	if s.Dedicated {
		return MaxDedicatedSpectators
	}
	return MaxSpectators
}

// Weight returns how many members' allowances m gets, of messages, relayed
// bytes, queues and TURN allocations. It is above 1 for a member that may have
// to serve more than a [SmallRoom].
func (s Settings) Weight(m Member) int {
	if m.Spectator() || s.Dedicated && !m.Dedicated {
		return 1
	}
	return max(1, (s.Players+s.Spectators+SmallRoom-1)/SmallRoom)
}

// Room is what every member knows of its room.
type Room struct {
	Code string `json:"code"`
	Settings
	// Waiting means that quick match sends players here now.
	Waiting bool `json:"waiting,omitempty"`
	// Quick means that quick match made the room, and that it may wait again.
	Quick bool `json:"quick,omitempty"`
	// Mergeable means that while it waits, its members may be moved to an older waiting room.
	Mergeable bool `json:"mergeable,omitempty"`
	// Creator is the member that made the room, if that is not [FirstID].
	Creator MemberID `json:"creator,omitempty"`
	// Host is the member that hosts the match, or zero if there is no player, or a dedicated host has left.
	Host MemberID `json:"host,omitempty"`
	// Members are in the order of their ids.
	Members []Member `json:"members"`
}

// Member returns the member with that id.
func (r Room) Member(id MemberID) (Member, bool) {
	i, found := r.search(id)
	if !found {
		return Member{}, false
	}
	return r.Members[i], true
}

func (r Room) search(id MemberID) (int, bool) {
	return slices.BinarySearchFunc(r.Members, id, func(m Member, id MemberID) int { return cmp.Compare(m.ID, id) })
}

// CreatedBy reports whether that member made the room.
func (r Room) CreatedBy(id MemberID) bool { return id == cmp.Or(r.Creator, FirstID) }

// Obeys reports whether that member may change the room.
func (r Room) Obeys(id MemberID) bool {
	m, present := r.Member(id)
	return present && !m.Kicked && (id == r.Host || r.CreatedBy(id))
}

// Carries reports whether the server passes signals and datagrams between two members.
func (r Room) Carries(a, b MemberID) bool { return !r.Dedicated || r.CreatedBy(a) || r.CreatedBy(b) }

// FreeSeats returns how many more players fit, if those who are away give way.
func (r Room) FreeSeats() int {
	free := r.Players
	for _, m := range r.Members {
		if !m.Away {
			free -= m.Seats
		}
	}
	return free
}

// SameBesideMembers reports whether two rooms differ in their members at most.
func (r Room) SameBesideMembers(other Room) bool {
	return r.Code == other.Code && r.Settings == other.Settings && r.Waiting == other.Waiting && r.Quick == other.Quick &&
		r.Mergeable == other.Mergeable && r.Creator == other.Creator && r.Host == other.Host
}

// Change is the difference between two states of a room. Its size does not
// grow with the room's, so telling everybody of a join takes linear traffic.
type Change struct {
	// Room, which lists no members, is set if anything but they changed.
	Room *Room `json:"room,omitempty"`
	// Members have entered or changed.
	Members []Member   `json:"members,omitempty"`
	Left    []MemberID `json:"left,omitempty"`
}

// Diff returns the change that leads from one state of a room to another.
func Diff(before, after Room) Change {
	var change Change
	old := before.Members // those not passed yet; both lists are in order of id
	for _, m := range after.Members {
		for ; len(old) > 0 && old[0].ID < m.ID; old = old[1:] {
			change.Left = append(change.Left, old[0].ID)
		}
		if len(old) == 0 || old[0] != m {
			change.Members = append(change.Members, m)
		}
		if len(old) > 0 && old[0].ID == m.ID {
			old = old[1:]
		}
	}
	for _, m := range old {
		change.Left = append(change.Left, m.ID)
	}
	if !before.SameBesideMembers(after) {
		after.Members = nil
		change.Room = &after
	}
	return change
}

// Apply returns the room after the change. It leaves room's members as they were.
func (c Change) Apply(room Room) Room {
	members := append(make([]Member, 0, len(room.Members)+len(c.Members)), room.Members...)
	if len(c.Left) > 0 {
		members = slices.DeleteFunc(members, func(m Member) bool { return slices.Contains(c.Left, m.ID) })
	}
	if c.Room != nil {
		room = *c.Room
	}
	room.Members = members
	for _, m := range c.Members {
		if i, found := room.search(m.ID); found {
			room.Members[i] = m
		} else {
			room.Members = slices.Insert(room.Members, i, m)
		}
	}
	return room
}

// Update asks for a change of the fields that it sets.
type Update struct {
	// Seats is the sender's own number of players. Any player may send it, with no other field.
	Seats int `json:"seats,omitempty"`

	Details *string `json:"details,omitempty"`
	// Public, when false, also takes the room out of quick match for good.
	Public *bool `json:"public,omitempty"`
	// StopWaiting takes the room out of quick match for good.
	StopWaiting bool `json:"stop_waiting,omitempty"`
	// Waiting can become true only in a Quick room with a free seat.
	Waiting   *bool `json:"waiting,omitempty"`
	Mergeable *bool `json:"mergeable,omitempty"`
	// Host hands the role to another player.
	Host MemberID `json:"host,omitempty"`
	// Kick bans these members, who may have left already.
	Kick []MemberID `json:"kick,omitempty"`
	// Ban keeps these identities out, whether or not the room knows a member by them.
	Ban []string `json:"ban,omitempty"`
}

// Apply changes all that u sets but Seats, Kick and Ban, and reports whether room was not so already.
func (u Update) Apply(room *Room) bool {
	before := *room
	if u.Details != nil {
		room.Details = *u.Details
	}
	if u.Public != nil {
		room.Public = *u.Public
	}
	if u.Waiting != nil {
		room.Waiting = *u.Waiting && room.Quick && room.FreeSeats() > 0
	}
	if u.Mergeable != nil {
		room.Mergeable = *u.Mergeable
	}
	if u.StopWaiting || u.Public != nil && !*u.Public {
		room.Quick, room.Waiting = false, false
	}
	if next, _ := room.Member(u.Host); !next.Spectator() && !next.Kicked && !room.Dedicated {
		room.Host = u.Host
	}
	return !before.SameBesideMembers(*room)
}
