package sim

import (
	"errors"
	"fmt"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
)

// This file holds all that the engine needs to play the replays of version 1. Their seat sets had 16
// bits, their checksums left out a round's result, and wide inputs had a mark for each field. Nothing
// here may change.

type headV1 struct {
	Frame    int `wire:"range=0..1073741823"`
	Digest   uint64
	Checksum uint64

	Players  int `wire:"range=1..16"`
	Lobby    bool
	KeepSeat int `wire:"range=0..1073741823"`
	Seed     uint64
	Settings []byte

	Round             int `wire:"range=0..1073741823"`
	Running           bool
	Start, Length     int `wire:"range=0..1073741823"`
	Contested, Forced bool

	Seated, Absent, Suspended, Ready, HasInput uint16

	Seats []struct {
		Player  []byte `wire:"maxlen=511"`
		Partial []byte `wire:"maxlen=16384"`
		Input   []byte `wire:"maxlen=512"`
	} `wire:"maxlen=16"`
	Result StoredResult
}

func decodeHeadV1(data []byte, h *Head) error {
	var old headV1
	if err := wire.Unmarshal(data, &old); err != nil {
		return err
	}
	*h = Head{
		Base:     protocol.Base{Frame: old.Frame, Digest: old.Digest},
		Checksum: old.Checksum,
		Rules:    Rules{Players: old.Players, Lobby: old.Lobby, KeepSeat: old.KeepSeat, Seed: old.Seed, Settings: old.Settings},
		Progress: Progress{
			Round: old.Round, Running: old.Running, Start: old.Start, Length: protocol.RoundFrame(old.Length),
			Contested: old.Contested, Forced: old.Forced,
			Seated: seatsV1(old.Seated), Absent: seatsV1(old.Absent), Suspended: seatsV1(old.Suspended),
			Ready: seatsV1(old.Ready), HasInput: seatsV1(old.HasInput),
		},
		Result: old.Result,
	}
	for _, seat := range old.Seats {
		h.Inputs = append(h.Inputs, seat.Input)
		h.Players = append(h.Players, SeatedPlayer{Player: seat.Player, Partial: seat.Partial})
	}
	return nil
}

func seatsV1(bits uint16) protocol.Seats { return protocol.Seats{Low: uint64(bits)} }

func decodeIdentityV1(data []byte, identity *protocol.Identity) error {
	var old struct {
		Game, Version                   string `wire:"maxlen=128"`
		FrameRate                       int    `wire:"range=1..240"`
		Input, Messages, State, Initial uint64
	}
	err := wire.Unmarshal(data, &old)
	*identity = protocol.Identity{
		Game: old.Game, Version: old.Version, FrameRate: old.FrameRate,
		Input: old.Input, Messages: old.Messages, State: old.State, Initial: old.Initial,
	}
	return err
}

// keeperOfVersion1 judges the state's type by that version's rules alone, since today's refuse more.
func keeperOfVersion1[S any](o *Opening) keeperMaker[S] {
	return func(state *S, unsaved bool, identity *protocol.Identity) (*keeper[S], error) {
		if unsaved {
			return nil, fmt.Errorf("%w: a recording of version 1 is not of an Unsaved state", protocol.ErrMismatch)
		}
		history, err := wire.NewHistoryVersion1(state, o.State)
		if err != nil {
			return nil, notOfVersion1(err)
		}
		k := &keeper[S]{live: state, history: history}
		k.restorer, _ = any(state).(restorer)
		return k, k.describe(identity, false)
	}
}

func notOfVersion1(cause error) error {
	return fmt.Errorf("%w: the recording is of version 1, which could not hold these types: %w", protocol.ErrMismatch, cause)
}

// readVersion1 makes the playback read inputs and messages as version 1 did, and gives them the identity
// that they had there. With no schemas to go by, the recording's types must be the game's.
func (p *Playback[S, I]) readVersion1() error {
	s := p.sim
	inputs, inputErr := s.inputs.Version1()
	messages, messageErr := s.Codec.Messages.Version1()
	if err := errors.Join(inputErr, messageErr); err != nil {
		return notOfVersion1(err)
	}
	s.Identity.Input, s.Identity.Messages = inputs.Fingerprint(), messages.Fingerprint()
	s.inputs.unmarshal = inputs.Unmarshal
	p.readMessagesWith(messages.Unmarshal)
	s.Log.ReadDenseInputs()
	return nil
}
