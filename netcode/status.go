package netcode

import (
	"errors"
	"maps"
	"sync"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/signaling"
)

// Status is where a match stands: its phase, seats and result, and its room.
type Status struct {
	lockstep.Status
	Room Room // zero until it has been entered, and without Join
}

// Room is the room on the signaling server: its Code, Members and settings.
type Room struct {
	signaling.Room
	URL       string // the link to invite others with
	Connected bool   // to the server, which a match on direct links can do without
	// Err says why the room has gone for good, as after a restart of a server
	// that has no fixed secret. A match on direct links plays on, but nobody can
	// join it and its links cannot be mended. It is nil while there is hope.
	Err error
}

// Stats say how a match is going, and count from its beginning.
type Stats struct {
	lockstep.Stats
	// Peers are the other members, or a guest's gateway. A spectator has the peer
	// that feeds it and a dedicated host has its players, each with the Path alone.
	Peers []PeerStats
	Path  Path // the worst of the peers'
}

// PeerStats describe the link to one peer.
type PeerStats struct {
	lockstep.PeerStats
	Path Path
}

// Path is the way that datagrams take to a peer. Greater is worse.
type Path uint8

const (
	Direct Path = iota // from peer to peer
	TURN               // over WebRTC, through a relay
	Peer               // through another player
	Server             // through the room's WebSocket
)

func (p Path) String() string { return [...]string{"direct", "turn", "peer", "server"}[p] }

// MarshalText returns the same as String.
func (p Path) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// Status returns where the match stands. It allocates; Phase and Frame do not.
func (m *Match[S, I]) Status() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.status()
}

func (m *Match[S, I]) status() Status {
	status := Status{Status: m.engine.Status()}
	if m.err != nil {
		status.Phase, status.Err = m.phase(), m.err
	}
	if client := m.mesh.client(); client != nil {
		status.Room = Room{Room: client.Room(), URL: client.URL(), Connected: client.Connected()}
		m.identities.fill(status.Seats, status.Room.Room)
		if err := client.Err(); !errors.Is(err, signaling.ErrClosed) {
			status.Room.Err = err
		}
	}
	return status
}

// Stats returns the match's counters, and those of each link. It allocates.
func (m *Match[S, I]) Stats() Stats {
	m.mu.Lock()
	defer m.mu.Unlock()
	stats := Stats{Stats: m.engine.Stats()}
	peers := stats.Stats.Peers
	if feeder := m.engine.Status().Feeder; feeder != 0 && len(peers) == 0 {
		peers = []lockstep.PeerStats{{Peer: feeder}}
	}
	if m.dedicated {
		peers = guestsOf(m.engine.Status().Seats)
	}
	for _, peer := range peers {
		path, linked := m.mesh.path(peer.Peer)
		if peer.Via != 0 {
			path = Peer
		} else if !linked {
			continue
		}
		stats.Peers = append(stats.Peers, PeerStats{peer, path})
		stats.Path = max(stats.Path, path)
	}
	stats.Dropped = m.inbox.dropped.with(stats.Dropped)
	m.mesh.countDropped(stats.Dropped)
	return stats
}

// guestsOf lists each peer that plays in a seat once.
func guestsOf(seats []lockstep.SeatStatus) (guests []lockstep.PeerStats) {
	listed := map[lockstep.PeerID]bool{0: true}
	for _, seat := range seats {
		if !listed[seat.Peer] {
			listed[seat.Peer] = true
			guests = append(guests, lockstep.PeerStats{Peer: seat.Peer})
		}
	}
	return guests
}

// counts are numbers of things dropped, by reason.
type counts struct {
	mu sync.Mutex
	by map[string]int
}

func (c *counts) add(reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.by == nil {
		c.by = map[string]int{}
	}
	c.by[reason]++
}

// with returns these counts and others, whose reasons differ, in a new map.
func (c *counts) with(others map[string]int) map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := map[string]int{}
	maps.Copy(all, others)
	maps.Copy(all, c.by)
	return all
}
