package sim

import (
	"fmt"

	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
)

// A keeper looks after the game's live state. It is the only part that saves, hashes or encodes a
// state, or calls any method of it but Step.
//
// A state is of one of three kinds. A tree has a history, checksums and snapshots, all from its type.
// A graph has a history and its own checksum. An Unsaved state has only the checksum.
type keeper[S any] struct {
	live     *S
	history  *wire.History[S] // nil if the state is Unsaved
	first    *wire.Saved[S]   // likewise
	isTree   bool
	hasHooks bool // saving or encoding a tree calls methods of the game's
	touched  bool // the live state is no longer the first one
	// restorer is the live state, or nil. It is looked up once, since Go's cache of such assertions allocates.
	restorer restorer

	// If set, these replace the usual ways, for a replay that was made with other types.
	hashState   func(*S) (uint64, error)
	decodeState func(data []byte, live *S) error
}

type (
	checksummer interface{ Checksum() uint64 }
	initializer interface{ Init(game.Setup) }
	restorer    interface{ Restored() }
)

// A keeperMaker is newKeeper, or what stands for it in a replay of version 1.
type keeperMaker[S any] func(state *S, unsaved bool, identity *protocol.Identity) (*keeper[S], error)

// newKeeper also fills in the state's part of the identity, in which only a tree has a schema. If the state
// has an Init, no other method of it is called before that, since Init may build what they use.
func newKeeper[S any](state *S, unsaved bool, identity *protocol.Identity) (k *keeper[S], err error) {
	k = &keeper[S]{live: state}
	k.restorer, _ = any(state).(restorer)
	if unsaved {
		if _, ok := any(state).(checksummer); !ok {
			return nil, fmt.Errorf("with Unsaved, %T needs a method Checksum() uint64", state)
		}
		if !k.hasInit() {
			identity.Initial = k.checksum()
		}
		return k, nil
	}
	k.history, err = wire.NewHistory(state)
	if err != nil {
		return nil, err
	}
	return k, k.describe(identity, k.hasInit())
}

func (k *keeper[S]) describe(identity *protocol.Identity, unbuilt bool) (err error) {
	k.isTree = k.history.Exact() != nil
	k.hasHooks = k.history.HasMethods()
	if k.isTree {
		identity.State = k.history.Exact().Fingerprint()
	}
	identity.Initial, err = k.history.HashFirst(unbuilt)
	if err != nil {
		return err
	}
	k.first, err = k.history.SaveFirst(unbuilt)
	return err
}

// isSaved reports whether the state can roll back.
func (k *keeper[S]) isSaved() bool { return k.history != nil }

func (k *keeper[S]) hasInit() bool {
	_, ok := any(k.live).(initializer)
	return ok
}

// hash takes a tree, or else the live state.
func (k *keeper[S]) hash(state *S) (uint64, error) {
	switch {
	case k.hashState != nil:
		return k.hashState(state)
	case k.isTree:
		return k.history.Hash(state)
	}
	return k.checksum(), nil
}

// checksum returns the live state's own.
func (k *keeper[S]) checksum() uint64 { return any(k.live).(checksummer).Checksum() }

// description returns what the live state says of itself, or "".
func (k *keeper[S]) description() string {
	if state, ok := any(k.live).(interface{ Describe() string }); ok {
		return state.Describe()
	}
	return ""
}

// restore takes a state that was saved during a round.
func (k *keeper[S]) restore(saved *wire.Saved[S]) error {
	err := k.history.Restore(saved)
	if err == nil {
		k.restored()
	}
	return err
}

func (k *keeper[S]) restored() {
	if k.restorer != nil {
		k.restorer.Restored()
	}
}

// canBeginAgain reports whether the live state can be brought back to the start of a round.
func (k *keeper[S]) canBeginAgain() bool { return k.isSaved() || k.hasInit() }

// reset gives the live state the value with which the match was made. Unlike a rollback, it also takes
// back what the last Init put in fields tagged "-".
func (k *keeper[S]) reset() error {
	if !k.touched || !k.isSaved() {
		return nil
	}
	return k.history.Restore(k.first)
}

// begin gives the live state the value from which a round starts.
func (k *keeper[S]) begin(setup game.Setup) error {
	wasReset := k.touched && k.isSaved()
	if err := k.reset(); err != nil {
		return err
	}
	k.touched = true
	if state, ok := any(k.live).(initializer); ok {
		state.Init(setup)
	}
	if wasReset {
		k.restored()
	}
	return nil
}

// decode replaces a live tree.
func (k *keeper[S]) decode(data []byte) error {
	decode := k.decodeState
	if decode == nil {
		decode = k.history.Exact().Unmarshal
	}
	err := decode(data, k.live)
	if err == nil {
		k.restored()
	}
	return err
}

// decodeStored is decode for a tree that was saved with another schema. Added fields keep what Init gave them.
func (k *keeper[S]) decodeStored(schema *wire.Schema, data []byte) error {
	err := k.history.Exact().UnmarshalStored(schema, data, k.live)
	if err == nil {
		k.restored()
	}
	return err
}

// compare returns the first difference between an encoded tree and the live one. Its Path is empty if
// there is none to be found.
func (k *keeper[S]) compare(encoded []byte) (difference wire.Difference) {
	exact, other := k.history.Exact(), new(S)
	if exact.Copy(other, k.live) == nil && exact.Unmarshal(encoded, other) == nil {
		difference, _ = exact.Diff(other, k.live)
	}
	return difference
}
