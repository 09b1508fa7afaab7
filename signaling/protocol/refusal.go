package protocol

import "fmt"

// Cause is the code of a refusal. Test for one with errors.Is.
type Cause string

// The causes. Package signaling describes each.
const (
	ErrBadURL      Cause = "bad_url"
	ErrUnreachable Cause = "unreachable"
	ErrInvalid     Cause = "invalid"
	ErrNoRoom      Cause = "no_room"
	ErrFull        Cause = "full"
	ErrPassword    Cause = "password"
	ErrDenied      Cause = "denied"
	ErrKicked      Cause = "kicked"
	ErrNotLocked   Cause = "not_locked"
	ErrOrigin      Cause = "origin"
	ErrVersion     Cause = "version"
	ErrProtocol    Cause = "protocol"
	ErrTooLarge    Cause = "too_large"
	ErrRateLimited Cause = "rate_limited"
	ErrUnavailable Cause = "unavailable"
	ErrReplaced    Cause = "replaced"
	ErrRoomGone    Cause = "room_gone"
	ErrHostGone    Cause = "host_gone"
	ErrClosed      Cause = "closed"
)

func (c Cause) Error() string { return "signaling: " + string(c) }

// Because returns a refusal with this cause and a reason made by fmt.Sprintf.
func (c Cause) Because(format string, args ...any) *Refusal {
	return &Refusal{Cause: c, Reason: fmt.Sprintf(format, args...)}
}

// Refusal is an error with a code for programs and a reason for people.
type Refusal struct {
	Cause  Cause  `json:"code"`
	Reason string `json:"reason"`
}

func (r Refusal) Error() string { return r.Reason }

// Unwrap returns the cause.
func (r Refusal) Unwrap() error { return r.Cause }

// NotHost refuses a change of the room. The client gives it early, and the server because it trusts no client.
var NotHost = ErrDenied.Because("only the room's host or its creator may change it")

// NotToGuests refuses a signal or datagram between two guests of a dedicated host. It is given as NotHost is.
var NotToGuests = ErrDenied.Because("in a room with a dedicated host, the others exchange messages with that host alone")
