//go:build !js

// Package server is the Instep signaling server: rooms, lobbies and a datagram
// relay over WebSocket, with STUN and TURN beside them. It is an http.Handler,
// to embed in a program; the command instep-signal wraps it.
//
// A client's socket is a session, on whichever instance it reached. A room, and
// each game's lobby, lives on the instance that claimed it. Sessions, rooms and
// lobbies speak only in envelopes, so the same code serves one process and a
// [Cluster].
package server

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/instep-netcode/instep/signaling/protocol"
	"github.com/instep-netcode/instep/signaling/server/internal/relay"
)

// Server serves rooms. A WebSocket to / makes one and a WebSocket to /CODE
// joins one; to mount it elsewhere, use http.StripPrefix. GET /healthz says
// whether it takes new clients.
type Server struct {
	config   Config
	self     Instance
	relay    *relay.Server // nil without Config.UDP
	budget   *relay.Budget
	hook     *iceHook
	gate     *gate
	rooms    *rooms
	lobbies  *lobbies
	counters counters

	draining atomic.Bool
	stopped  context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
	closing  sync.Once

	warnOfProxy sync.Once

	// Locks are taken in this order: rooms, lobbies, this one, a session's.
	mu          sync.Mutex
	sessions    map[uint64]*session
	lastSession uint64
}

// New starts a server, which must be closed.
func New(config Config) (*Server, error) {
	if err := config.complete(); err != nil {
		return nil, fmt.Errorf("signaling server: %w", err)
	}
	s := &Server{config: config, gate: newGate(config.Limits), sessions: map[uint64]*session{}}
	s.self, s.rooms, s.lobbies = config.Cluster.Self(), newRooms(s), newLobbies(s)
	s.stopped, s.stop = context.WithCancel(context.Background())
	err := s.startRelays()
	if err == nil {
		err = config.Cluster.Start(ClusterHandler{Receive: s.receiveEncoded, Interrupted: s.interrupted, Yielded: s.yielded})
	}
	if err != nil {
		_ = s.Close() // the first error says more
		return nil, fmt.Errorf("signaling server: %w", err)
	}
	s.every(time.Second, nil, s.sweep)
	s.every(advertInterval, s.rooms.unadvertised, s.rooms.advertiseAll)
	return s, nil
}

// every runs job at each interval and each wake, until the server stops.
func (s *Server) every(interval time.Duration, wake <-chan struct{}, job func()) {
	s.running.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
			case <-wake:
			case <-s.stopped.Done():
				return
			}
			job()
		}
	})
}

// sweep enforces every deadline, which spares each session and member a timer.
func (s *Server) sweep() {
	now := time.Now()
	for _, c := range s.allSessions() {
		c.sweep(now)
	}
	s.rooms.sweep(now)
	s.lobbies.sweep(now)
	s.gate.sweep(now)
	s.sweepRelays(now)
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		s.serveSocket(w, r)
	case r.URL.Query().Has(protocol.ProbeQuery):
		serveProbe(w)
	case r.URL.Path == "/healthz":
		s.serveHealth(w)
	case s.config.Page != nil:
		s.config.Page.ServeHTTP(w, r)
	default:
		http.Error(w, "This is an Instep signaling server. Open the game, and give it this link.", http.StatusUpgradeRequired)
	}
}

func (s *Server) serveHealth(w http.ResponseWriter) {
	if s.draining.Load() {
		http.Error(w, "stopping", http.StatusServiceUnavailable)
	} else if err := s.config.Cluster.Err(); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	} else {
		_, _ = io.WriteString(w, "ok\n")
	}
}

func serveProbe(w http.ResponseWriter) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(http.StatusNoContent)
}

var (
	errStopping  = protocol.ErrUnavailable.Because("the signaling server is stopping; try again in a moment")
	errGameEnded = protocol.ErrRoomGone.Because("the player whose game held the room has closed it; make a new room")
)

// Drain fails the health check, takes no new members, and waits until no socket
// or TURN allocation is left, or ctx ends. In a cluster, members move to other
// instances at once. Call Close afterwards.
func (s *Server) Drain(ctx context.Context) error {
	s.draining.Store(true)
	if s.clustered() {
		s.dismiss()
	}
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	for stats := s.Stats(); stats.Connections+stats.Allocations > 0; stats = s.Stats() {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Close ends every socket and TURN allocation. Matches on direct links go on,
// and their clients redial.
func (s *Server) Close() (err error) {
	s.closing.Do(func() {
		s.draining.Store(true)
		s.stop()
		s.dismiss()
		s.running.Wait()
		if s.relay != nil {
			err = s.relay.Close()
		}
	})
	return err
}

// dismiss leaves the cluster and sends every client away.
func (s *Server) dismiss() {
	s.config.Cluster.Close()
	// Otherwise rooms would report the first to go to those who are about to.
	s.rooms.mu.Lock()
	defer s.rooms.mu.Unlock()
	why := errStopping
	if s.config.InGame {
		why = errGameEnded
	}
	for _, c := range s.allSessions() {
		c.refuse(why)
	}
}

// register gives c its address and counts it as running, unless the server is closed.
func (s *Server) register(c *session) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped.Err() != nil {
		return false
	}
	s.lastSession++
	c.address = sessionAddress{s.self, s.lastSession}
	s.sessions[s.lastSession] = c
	s.running.Add(1)
	return true
}

func (s *Server) unregister(c *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sessions, c.address.Number)
	s.running.Done()
}

func (s *Server) session(number uint64) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sessions[number]
}

func (s *Server) allSessions() []*session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.AppendSeq(make([]*session, 0, len(s.sessions)), maps.Values(s.sessions))
}
