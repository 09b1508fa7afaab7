package netcode

import (
	"slices"
	"sync"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/signaling"
)

const (
	// tendEvery is how often the room is compared with the match.
	tendEvery = 250 * time.Millisecond
	// tendEmptyEvery takes its place while a dedicated host is alone and rests, unless the mesh is stirred.
	tendEmptyEvery = 5 * time.Second
)

// steward keeps the room in step with the match, which the server cannot see:
// it says who the host is, and whether quick match should send more players.
type steward struct {
	mu sync.Mutex
	// The match may name this peer its host some seconds before the room does.
	// What the game asks for meanwhile waits here.
	public  *bool
	details *string
	kicks   []signaling.MemberID
	bans    []string // identities
}

// request notes a change of the room, and sends it if the room will obey.
func (s *steward) request(client *signaling.Client, note func(*steward)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	note(s)
	if client.Room().Obeys(client.ID()) {
		s.sendRequests(client)
	}
}

// The errors of the client's methods are ignored below. They mean that it has
// ended or lost the role, and then there is nothing left to keep in step.

func (s *steward) sendRequests(client *signaling.Client) {
	if s.public != nil {
		_ = client.SetPublic(*s.public)
	}
	if s.details != nil {
		_ = client.SetDetails(*s.details)
	}
	for _, member := range s.kicks {
		_ = client.Kick(member)
	}
	for _, identity := range s.bans {
		_ = client.Ban(identity)
	}
	s.public, s.details, s.kicks, s.bans = nil, nil, nil, nil
}

func (s *steward) tend(client *signaling.Client, room signaling.Room, match lockstep.Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !match.Host {
		s.public, s.details = nil, nil // they are now the next host's to choose
	}
	// Couch players come and go. If the room has no space yet, the next round asks again.
	if self, _ := room.Member(client.ID()); len(match.Local) > 0 && len(match.Local) != self.Seats {
		_ = client.SetSeats(len(match.Local))
	}
	if !room.Obeys(client.ID()) {
		return
	}
	s.sendRequests(client)
	if host := hostOf(match); room.Host == client.ID() && host != room.Host && !room.Dedicated {
		if _, present := room.Member(host); present {
			_ = client.SetHost(host)
		}
	}
	if match.Host && room.Quick {
		waiting, mergeable := queueing(room, match)
		if waiting != room.Waiting {
			_ = client.SetWaiting(waiting)
		}
		if mergeable != room.Mergeable {
			_ = client.SetMergeable(mergeable)
		}
	}
}

// hostOf returns zero if this peer does not know the host.
func hostOf(match lockstep.Status) signaling.MemberID {
	for _, seat := range match.Seats {
		if seat.Host {
			return signaling.MemberID(seat.Peer)
		}
	}
	return 0
}

// queueing returns whether quick match should send players to the room, and
// whether it may move the room's members to another. Both hold again when a
// visitor leaves the lobby, but a match under way never reopens to strangers.
func queueing(room signaling.Room, match lockstep.Status) (waiting, mergeable bool) {
	empty := emptySeats(match.Seats)
	open := !match.Closed && empty > 0 && room.FreeSeats() > 0
	if room.Dedicated {
		return open, false // it outlasts its players, and its game says when it is closed
	}
	inLobby := match.Round == 0
	waiting = open && (inLobby || room.Waiting)
	// The two counts differ while a player is still on the way to a seat.
	mergeable = waiting && inLobby && empty == room.FreeSeats()
	return waiting, mergeable
}

func emptySeats(seats []lockstep.SeatStatus) (empty int) {
	for _, seat := range seats {
		if seat.Presence == lockstep.Empty {
			empty++
		}
	}
	return empty
}

func seated(seats []lockstep.SeatStatus, peer lockstep.PeerID) bool {
	return slices.ContainsFunc(seats, func(seat lockstep.SeatStatus) bool { return seat.Holder == peer })
}

// tendRoom runs until the match has ended.
func (m *Match[S, I]) tendRoom() {
	ticker := time.NewTicker(tendEvery)
	defer ticker.Stop()
	partners := map[lockstep.PeerID]bool{}
	var stirred <-chan struct{} // set only while a dedicated host is alone
	for {
		select {
		case <-ticker.C:
		case <-stirred:
		case <-m.terminated:
			return
		}
		client := m.mesh.client()
		if client == nil {
			continue
		}
		status := m.Status()
		m.steward.tend(client, status.Room.Room, status.Status)
		m.mesh.followMatch(status)
		if !m.mesh.linksAll() {
			m.listPartners(partners)
			m.mesh.followPartners(partners)
		}
		stirred = nil
		if m.dedicated && len(status.Room.Members) == 1 {
			stirred = m.mesh.stirred
		}
		if stirred != nil && m.rests() {
			ticker.Reset(tendEmptyEvery)
		} else {
			ticker.Reset(tendEvery)
		}
	}
}

func (m *Match[S, I]) listPartners(into map[lockstep.PeerID]bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(into)
	for peer := range m.engine.Partners {
		into[peer] = true
	}
}
