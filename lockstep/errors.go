package lockstep

import (
	"errors"

	"github.com/instep-netcode/instep/lockstep/internal/feed"
)

// The engine's errors wrap these, for [errors.Is]. Their text adds the cause and the cure.
var (
	ErrMismatch  = errors.New("the games differ")
	ErrFull      = errors.New("the match is full")
	ErrClosed    = errors.New("the match is closed to newcomers")
	ErrKicked    = errors.New("the host removed this player from the match")
	ErrNoAnswer  = errors.New("no answer")
	ErrAbandoned = errors.New("every other player has left the match")
	ErrDesync    = errors.New("the game is out of sync")
	ErrTooLarge  = feed.ErrTooLarge
	ErrBusy      = errors.New("too many commands are waiting; send this one on a later tick")
	ErrNotHost   = errors.New("only the host can do that")
	ErrNotReady  = errors.New("not ready to start")
	ErrLeft      = errors.New("this peer has left the match")
)
