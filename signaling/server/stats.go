//go:build !js

package server

import (
	"maps"
	"sync"
	"sync/atomic"

	"github.com/instep-netcode/instep/signaling/protocol"
)

// Stats are one instance's figures.
type Stats struct {
	// What there is now. Members include those who are away.
	Connections, Rooms, Members, Allocations int

	// Totals since the start.
	Signals, Datagrams, TURNBytes uint64
	// Dropped counts signals, datagrams and TURN packets by the reason.
	Dropped map[string]uint64
	// Refusals counts refused sockets by the refusal's code.
	Refusals map[protocol.Cause]uint64
}

type counters struct {
	signals, datagrams               atomic.Uint64
	overRate, slowReader, noReceiver atomic.Uint64

	mu       sync.Mutex
	refusals map[protocol.Cause]uint64
}

func (c *counters) forwarded(kind protocol.Kind) {
	if kind == protocol.KindSignal {
		c.signals.Add(1)
	} else {
		c.datagrams.Add(1)
	}
}

func (c *counters) refused(cause protocol.Cause) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.refusals == nil {
		c.refusals = map[protocol.Cause]uint64{}
	}
	c.refusals[cause]++
}

// Stats returns the server's figures.
func (s *Server) Stats() Stats {
	c := &s.counters
	stats := Stats{
		Signals:   c.signals.Load(),
		Datagrams: c.datagrams.Load(),
		Dropped:   map[string]uint64{"over_rate": c.overRate.Load(), "slow_reader": c.slowReader.Load(), "no_receiver": c.noReceiver.Load()},
	}
	c.mu.Lock()
	stats.Refusals = maps.Clone(c.refusals)
	c.mu.Unlock()
	s.mu.Lock()
	stats.Connections = len(s.sessions)
	s.mu.Unlock()
	s.rooms.each(func(r *room) {
		stats.Rooms++
		stats.Members += len(r.members)
	})
	if s.relay != nil {
		turn := s.relay.Stats()
		stats.Allocations, stats.TURNBytes = turn.Allocations, turn.Bytes
		stats.Dropped["turn_over_rate"], stats.Dropped["turn_forbidden"] = turn.OverRate, turn.Forbidden
	}
	return stats
}
