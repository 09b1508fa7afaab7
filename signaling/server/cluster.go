//go:build !js

package server

import (
	"context"
	"crypto/rand"
)

// Instance names one running server. It is never zero, and a restart changes it.
type Instance uint64

// Cluster is all that differs between one process and many: who holds a name,
// and how a message gets there. Package natscluster implements it. Only Start,
// Locate and Close may wait for other instances, and no lock that another
// method needs may be held while the handler is called.
type Cluster interface {
	// Self returns this instance.
	Self() Instance
	// Start joins the cluster.
	Start(ClusterHandler) error
	// Locate returns the instance that holds name. If none does it returns zero
	// or, with claim, takes the name for this instance.
	Locate(ctx context.Context, name string, claim bool) (Instance, error)
	// Holds reports whether this instance holds name.
	Holds(name string) bool
	// Release gives up name, if it is held.
	Release(name string)
	// Send delivers message to another instance, in order. If it is lost, both
	// ends are told through Interrupted.
	Send(to Instance, message []byte)
	// Settled is false for a while after an instance is lost: a name that
	// nobody holds may be that of a room which its members are about to rebuild.
	Settled() bool
	// Secrets returns keys that every instance knows. The first is for signing.
	Secrets() []string
	// Err says why this instance is cut off from the others, if it is.
	Err() error
	// Close leaves the cluster. It may be called again, or without Start.
	Close()
}

// ClusterHandler is how a [Cluster] calls its server.
type ClusterHandler struct {
	// Receive takes a message from another instance's Send.
	Receive func(message []byte)
	// Interrupted says that peer is gone, or that messages to or from it were lost.
	Interrupted func(peer Instance)
	// Yielded says that another instance has name too, and keeps it.
	Yielded func(name string)
}

// alone is the cluster of one, which holds every name.
type alone struct{ secrets []string }

func newAlone() alone { return alone{[]string{rand.Text()}} }

func (alone) Self() Instance                                           { return 1 }
func (alone) Start(ClusterHandler) error                               { return nil }
func (a alone) Locate(context.Context, string, bool) (Instance, error) { return a.Self(), nil }
func (alone) Holds(string) bool                                        { return true }
func (alone) Release(string)                                           {}
func (alone) Send(Instance, []byte)                                    {}
func (alone) Settled() bool                                            { return true }
func (a alone) Secrets() []string                                      { return a.secrets }
func (alone) Err() error                                               { return nil }
func (alone) Close()                                                   {}

func (s *Server) clustered() bool {
	_, single := s.config.Cluster.(alone)
	return !single
}

// interrupted makes every member that depends on peer resume, which repairs
// whatever was lost: clients hold all that a room needs.
func (s *Server) interrupted(peer Instance) {
	s.rooms.interrupted(peer)
	for _, c := range s.allSessions() {
		if at := c.place.Load(); at != nil && at.instance == peer {
			c.refuse(errMoved)
		}
	}
}

func (s *Server) yielded(name string) {
	s.rooms.dissolve(name)
	s.lobbies.dissolve(name)
}
