package protocol

import (
	"fmt"
	"strings"
)

// An Identity is all that peers must share to play together. Replays store it.
type Identity struct {
	Game, Version                   string `wire:"maxlen=128"`
	FrameRate                       int    `wire:"range=1..240"`
	Input, Messages, State, Initial uint64
}

// Compare explains how another's identity differs. Where is a phrase such as "at peer 2".
func (own *Identity) Compare(other *Identity, where string) error {
	if *own == *other {
		return nil
	}
	if own.Game != other.Game {
		return fmt.Errorf("%w: the game is %q here and %q %s", ErrMismatch, own.Game, other.Game, where)
	}
	var causes []string
	add := func(differs bool, format string, args ...any) {
		if differs {
			causes = append(causes, fmt.Sprintf(format, args...))
		}
	}
	add(own.Version != other.Version, "the version is %q here and %q", own.Version, other.Version)
	add(own.FrameRate != other.FrameRate, "the frame rate is %d here and %d", own.FrameRate, other.FrameRate)
	add(own.Input != other.Input, "the input has another schema")
	add(own.Messages != other.Messages, "the commands and other messages have another schema")
	add(own.State != other.State, "the state has another schema")
	add(own.State == other.State && own.Initial != other.Initial, "the initial state has other values")
	cure := "use the same release of the game"
	if len(causes) == 1 && own.State == other.State && own.Initial != other.Initial {
		cure = "start from equal states, and set up what varies in Init, from Settings and the seed"
	}
	return fmt.Errorf("%w: %s %s; %s", ErrMismatch, strings.Join(causes, " "+where+", and "), where, cure)
}
