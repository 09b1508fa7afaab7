//go:build !js

package server

import (
	"encoding/json"

	"github.com/instep-netcode/instep/signaling/protocol"
	"github.com/instep-netcode/instep/signaling/server/internal/relay"
)

// op is what an envelope asks for. Instances of different releases meet during
// an upgrade, so add to the end.
type op uint8

const (
	// From a session to a room.
	opJoin   op = iota + 1 // Join; answered by opAdmitted or opDeclined
	opFrame                // Frame, from the client
	opDetach               // the socket has closed

	// To a lobby.
	opAdvert // Advert, from a room
	opList   // answered by opListed or opDeclined
	opQuick  // Join; answered by opMatched or opDeclined

	// To a session.
	opAdmitted // Ticket and Room
	opListed   // Frame
	opMatched  // Code
	opDeclined // Refusal: the request failed
	opDeliver  // Frame, for the client
	opEvict    // Refusal: the socket must close
	opTicket   // Ticket, which replaces the member's

	// From a lobby to a room.
	opMove // Code, of the room to merge into
)

// sessionAddress names a session throughout the cluster.
type sessionAddress struct {
	Instance Instance `json:"i"`
	Number   uint64   `json:"n"`
}

// envelope is a message between a session and a room or lobby. Its receiver
// must not keep it, its Frame or its Room, which the sender goes on using. It
// passes by pointer so that forwarding fits in a session's first 4 KB of stack.
type envelope struct {
	Op      op             `json:"op"`
	Name    string         `json:"name,omitempty"` // the room or lobby
	Session sessionAddress `json:"session,omitzero"`

	Relay *relay.Site `json:"relay,omitempty"` // with a signal: where its sender's TURN allocations are

	Frame   []byte            `json:"frame,omitempty"`
	Code    string            `json:"code,omitempty"`
	Join    *joinRequest      `json:"join,omitempty"`
	Advert  *advert           `json:"advert,omitempty"`
	Ticket  *ticket           `json:"ticket,omitempty"`
	Room    *protocol.Room    `json:"room,omitempty"`
	Refusal *protocol.Refusal `json:"refusal,omitempty"`
}

// A code has no slash, so these names cannot collide.
func roomName(game, code string) string { return code + "/" + game }
func lobbyName(game string) string      { return "/" + game }

// errMoved tells a session to look for its room again, or its client to resume.
var errMoved = protocol.ErrUnavailable.Because("the room is moving to another server; try again in a moment")

// post hands e to an instance. If that is this one, it is handled before post returns.
func (s *Server) post(to Instance, e *envelope) {
	if to == s.self {
		s.receive(e)
	} else {
		s.config.Cluster.Send(to, mustMarshal(*e))
	}
}

func (s *Server) reply(to sessionAddress, e *envelope) {
	e.Session = to
	s.post(to.Instance, e)
}

func (s *Server) decline(to sessionAddress, why *protocol.Refusal) {
	s.reply(to, &envelope{Op: opDeclined, Refusal: why})
}

func (s *Server) evict(to sessionAddress, why *protocol.Refusal) {
	s.reply(to, &envelope{Op: opEvict, Refusal: why})
}

func (s *Server) receive(e *envelope) {
	switch e.Op {
	case opJoin, opFrame, opDetach, opMove:
		s.rooms.receive(e)
	case opAdvert, opList, opQuick:
		s.lobbies.receive(e)
	default:
		if c := s.session(e.Session.Number); c != nil {
			c.receive(e)
		}
	}
}

func (s *Server) receiveEncoded(message []byte) {
	var e envelope
	if json.Unmarshal(message, &e) != nil || !e.complete() {
		s.config.Logger.Warn("dropped a malformed message from the cluster")
		return
	}
	s.receive(&e)
}

// complete reports whether e has the parts that its op needs.
func (e *envelope) complete() bool {
	switch e.Op {
	case opJoin, opQuick:
		return e.Join != nil
	case opAdvert:
		return e.Advert != nil
	case opAdmitted:
		return e.Ticket != nil && e.Room != nil
	case opTicket:
		return e.Ticket != nil
	case opMove:
		return e.Code != ""
	case opDeclined, opEvict:
		return e.Refusal != nil
	case opFrame, opListed, opDeliver:
		return len(e.Frame) > 0
	default:
		return e.Op == opDetach || e.Op == opList || e.Op == opMatched
	}
}

func mustMarshal[T envelope | ticket](v T) []byte {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err) // these hold nothing that JSON cannot
	}
	return text
}
