package sim

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
)

// A Checkpoint is a match as it stands before some confirmed frame. An engine that makes a match, a peer
// that enters one and a replay all start from one.
//
// Its encoding, a snapshot, is the length of its head (uvarint), the head, and then the game's state.
type Checkpoint struct {
	Head
	// State is the game's, encoded. It is empty before the first round, and may be at a round's start.
	State []byte
	// Snapshot is what the checkpoint was decoded from, if it was.
	Snapshot []byte

	// These are set if it comes from a saved match.
	isResumed bool
	schema    *wire.Schema // of the state, if its type has been edited since
}

// A Head is all of a checkpoint but the game's state. Replays store it, so a change to it needs a new
// version of their format.
type Head struct {
	protocol.Base
	Checksum uint64 // of the state
	Rules    Rules
	Progress Progress
	Players  []SeatedPlayer `wire:"maxlen=128"`
	Result   StoredResult
	Choices  Choices
}

// ErrBadSnapshot says that bytes are not a checkpoint of this game.
var ErrBadSnapshot = errors.New("the snapshot is damaged")

// FirstCheckpoint returns that of a new match with empty seats. Two new matches may begin with the same
// actions, so the id tells their logs apart.
func FirstCheckpoint(id uint64, rules Rules, seats int) *Checkpoint {
	base := protocol.Base{Digest: id, Inputs: make([][]byte, seats)}
	return &Checkpoint{Head: Head{Base: base, Rules: rules, Players: make([]SeatedPlayer, seats)}}
}

// encode returns the start of a snapshot, to which the state is to be appended.
func (h *Head) encode() ([]byte, error) {
	encoded, err := wire.Marshal(h)
	return append(binary.AppendUvarint(nil, uint64(len(encoded))), encoded...), err
}

// DecodeCheckpoint reads a snapshot, and keeps it.
func DecodeCheckpoint(snapshot []byte) (*Checkpoint, error) {
	return decodeCheckpoint(snapshot, func(data []byte, h *Head) error { return wire.Unmarshal(data, h) })
}

func decodeCheckpoint(snapshot []byte, decodeHead func([]byte, *Head) error) (*Checkpoint, error) {
	size, n := binary.Uvarint(snapshot)
	if n <= 0 || size > uint64(len(snapshot)-n) {
		return nil, ErrBadSnapshot
	}
	end := n + int(size)
	c := &Checkpoint{State: snapshot[end:], Snapshot: snapshot}
	if err := decodeHead(snapshot[n:end], &c.Head); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadSnapshot, err)
	}
	if !c.isConsistent() {
		return nil, ErrBadSnapshot
	}
	return c, nil
}

// StartsRound reports whether the checkpoint is at a round's frame 0, where Init gives the state.
func (h *Head) StartsRound() bool { return h.Progress.Running && h.Frame == h.Progress.Start }

func (h *Head) isConsistent() bool {
	p, seats := &h.Progress, len(h.Players)
	seatsFit := len(h.Inputs) == seats && h.Rules.Players <= seats && p.Seated.Within(protocol.FirstSeats(seats))
	roundFits := p.Start <= h.Frame && (p.Round > 0 || !p.Running)
	wantsNoSeat := func(p SeatedPlayer) bool { return p.Wants != nil && *p.Wants >= seats }
	return seatsFit && roundFits && h.Choices.fit(seats) && !slices.ContainsFunc(h.Players, wantsNoSeat)
}
