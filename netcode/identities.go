package netcode

import (
	"maps"
	"sync"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/signaling"
)

// identities remembers who the members are, since a seat is kept for longer than a place in the room.
type identities struct {
	mu     sync.Mutex
	byPeer map[lockstep.PeerID]string
}

// fill gives each seat its member's identity, and forgets those who have neither a place nor a seat.
func (ids *identities) fill(seats []lockstep.SeatStatus, room signaling.Room) {
	ids.mu.Lock()
	defer ids.mu.Unlock()
	if ids.byPeer == nil {
		ids.byPeer = map[lockstep.PeerID]string{}
	}
	maps.DeleteFunc(ids.byPeer, func(peer lockstep.PeerID, _ string) bool {
		_, present := room.Member(signaling.MemberID(peer))
		return !present && !seated(seats, peer)
	})
	for _, member := range room.Members {
		if member.Identity != "" { // a rebuilt room has none for a member who is not back yet
			ids.byPeer[lockstep.PeerID(member.ID)] = member.Identity
		}
	}
	for i := range seats {
		seats[i].Identity = ids.byPeer[seats[i].Holder]
	}
}
