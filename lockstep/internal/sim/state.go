package sim

import (
	"fmt"

	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
)

// A keeper looks after the game's live state. It is the only part that copies, hashes or encodes a
// state, or calls any method of it but Step.
type keeper[S any] struct {
	live    *S
	exact   *wire.Exact[S] // nil if the state is Unsaved
	initial *S             // likewise
	touched bool           // the live state is no longer the initial one

	// Looking for shared pointers is slow, so it is done seldom, and only if the size has changed.
	lookedAtSize, nextLook int
}

type checksummer interface{ Checksum() uint64 }

// newKeeper also fills in the state's part of the identity.
func newKeeper[S any](state *S, unsaved bool, identity *protocol.Identity) (k *keeper[S], err error) {
	k = &keeper[S]{live: state}
	if unsaved {
		if _, ok := any(state).(checksummer); !ok {
			return nil, fmt.Errorf("with Unsaved, %T needs a method Checksum() uint64", state)
		}
	} else {
		k.exact, err = wire.ExactFor[S]()
		if err != nil {
			return nil, err
		}
		identity.State = k.exact.Fingerprint()
		k.initial = new(S)
		if err = k.exact.CheckSharing(state); err != nil {
			return nil, err
		}
		if err = k.exact.Copy(k.initial, state); err != nil {
			return nil, err
		}
	}
	identity.Initial, err = k.hash(state)
	return k, err
}

// isSaved reports whether the state can be copied and encoded.
func (k *keeper[S]) isSaved() bool { return k.exact != nil }

// hasHooks reports whether encoding or copying the state calls a method of it.
func (k *keeper[S]) hasHooks() bool {
	_, ok := any(k.live).(interface{ AppendBinary([]byte) ([]byte, error) })
	return ok
}

func (k *keeper[S]) hash(state *S) (uint64, error) {
	if k.exact == nil {
		return any(state).(checksummer).Checksum(), nil
	}
	return k.exact.Hash(state)
}

func (k *keeper[S]) size() int { return max(1, k.exact.Size(k.live)) }

func (k *keeper[S]) save(saved *S) error { return k.exact.Copy(saved, k.live) }

// restore takes a state that was saved during a round, or else in the first lobby.
func (k *keeper[S]) restore(saved *S, inRound bool) error {
	err := k.exact.Restore(k.live, saved)
	// Restored may count on Init having run.
	if err == nil && inRound {
		k.restored()
	}
	return err
}

func (k *keeper[S]) restored() {
	if state, ok := any(k.live).(interface{ Restored() }); ok {
		state.Restored()
	}
}

// reset gives the live state the value with which the match was made. Unlike a rollback, it also takes
// back what the last Init put in fields tagged "-".
func (k *keeper[S]) reset() error {
	if !k.touched || k.initial == nil {
		return nil
	}
	return k.exact.Copy(k.live, k.initial)
}

// begin gives the live state the value from which a round starts.
func (k *keeper[S]) begin(setup game.Setup) error {
	wasReset := k.touched && k.initial != nil
	if err := k.reset(); err != nil {
		return err
	}
	k.touched = true
	if state, ok := any(k.live).(interface{ Init(game.Setup) }); ok {
		state.Init(setup)
	}
	if wasReset {
		k.restored()
	}
	return nil
}

func (k *keeper[S]) encode(dst []byte, state *S) ([]byte, error) { return k.exact.Append(dst, state) }

// decode replaces the live state.
func (k *keeper[S]) decode(data []byte) error {
	err := k.exact.Unmarshal(data, k.live)
	if err == nil {
		k.restored()
	}
	return err
}

// compare returns the first difference between an encoded state and the live one. Its Path is empty if
// there is none to be found.
func (k *keeper[S]) compare(encoded []byte) (difference wire.Difference) {
	other := new(S)
	if k.exact.Copy(other, k.live) == nil && k.exact.Unmarshal(encoded, other) == nil {
		difference, _ = k.exact.Diff(other, k.live)
	}
	return difference
}

// inspect fails if the live state, of the given size, has come to hold what a snapshot would lose.
func (k *keeper[S]) inspect(size, frame, frameRate int) error {
	const secondsALook = 10
	if size == k.lookedAtSize || frame < k.nextLook {
		return nil
	}
	k.lookedAtSize = size
	k.nextLook = frame + secondsALook*frameRate
	return k.exact.CheckSharing(k.live)
}
