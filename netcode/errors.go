package netcode

import (
	"errors"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/signaling"
)

// roomLost is the error of a mesh that lost its room, and later its last link.
// The other players have gone by then, so a match under way may go on alone.
type roomLost struct{ error }

func (e roomLost) Unwrap() error { return e.error }

// sharedError is a refusal of the room's for which the engine has an error too.
// Either may come first, so it matches both.
type sharedError struct {
	error
	engine error
}

func (e sharedError) Unwrap() []error { return []error{e.error, e.engine} }

func withEngineError(err error) error {
	switch {
	case errors.Is(err, signaling.ErrKicked):
		return sharedError{err, lockstep.ErrKicked}
	case errors.Is(err, signaling.ErrHostGone):
		return sharedError{err, lockstep.ErrHostGone}
	}
	return err
}
