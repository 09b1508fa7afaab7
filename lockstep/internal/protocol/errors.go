package protocol

import (
	"errors"
	"fmt"
)

// The errors that more than one part returns. Package lockstep exports them.
var (
	ErrMismatch   = errors.New("the games differ")
	ErrFull       = errors.New("the match is full")
	ErrClosed     = errors.New("the match is closed to newcomers")
	ErrNoAnswer   = errors.New("no answer")
	ErrAbandoned  = errors.New("every other player has left the match")
	ErrDesync     = errors.New("the game is out of sync")
	ErrTooLarge   = errors.New("too large")
	ErrNoSnapshot = errors.New("the game's state cannot be sent")
)

// ErrNoMoreSpectators is the error of a spectator that comes too late.
var ErrNoMoreSpectators = fmt.Errorf("%w: it has all the spectators that it can take", ErrFull)
