package lockstep

import (
	"errors"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/sim"
)

// The engine's errors wrap these, for [errors.Is]. Their text adds the cause and the cure.
var (
	ErrMismatch   = protocol.ErrMismatch
	ErrFull       = protocol.ErrFull
	ErrClosed     = protocol.ErrClosed
	ErrKicked     = errors.New("the host removed this player from the match")
	ErrNoAnswer   = protocol.ErrNoAnswer
	ErrAbandoned  = protocol.ErrAbandoned
	ErrHostGone   = errors.New("the match's dedicated host has gone")
	ErrBadSave    = sim.ErrBadSave
	ErrInRound    = errors.New("that cannot be done during a round")
	ErrDesync     = protocol.ErrDesync
	ErrTooLarge   = protocol.ErrTooLarge
	ErrNoSnapshot = protocol.ErrNoSnapshot
	ErrTooSlow    = sim.ErrTooSlow
	ErrInexact    = errors.New(`this build does not compute with floats exactly; make it with "instep go build"`)
	ErrBusy       = errors.New("too many commands are waiting; send this one on a later tick")
	ErrNotHost    = errors.New("only the host can do that")
	ErrNotReady   = errors.New("not ready")
	ErrLeft       = errors.New("this peer has left the match")
)
