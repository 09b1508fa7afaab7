package sim

import (
	"errors"
	"fmt"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
)

// Save encodes the newest state that is kept from before the final frame. If there is none, as in the first
// lobby or for a state of which no copies are kept, it encodes the newest confirmed one.
func Save[S, I any](s *Sim[S, I], final int, now *Ownership, saver protocol.Claim) ([]byte, error) {
	w, frame := s.timeline.Confirmed()
	if settled := s.timeline.Settled(); settled == s.Head() && settled <= final {
		w, frame = s.live, settled
	} else if anchor, ok := s.anchor(); ok && frame > final {
		w, frame = s.timeline.ConfirmedAt(anchor), anchor
	}
	snapshot, err := s.snapshot(w, frame)
	if err != nil {
		return nil, err
	}
	opening, err := s.opening()
	if err != nil {
		return nil, err
	}
	return encodeSave(opening, now.at(frame, s.Log, saver), snapshot)
}

// OpenSave reads a saved match, and converts its checkpoint to the game's present types.
func OpenSave[S, I any](s *Sim[S, I], file []byte) (*SavedMatch, error) {
	m, err := DecodeSave(file)
	if err != nil {
		return nil, err
	}
	if err := m.LoadState(); err != nil {
		return nil, err
	}
	m.isResumed = true
	own, saved := s.Identity, &m.Opening.Identity
	// A tree is stored whole and by field name. Any other state is made again, by the same code.
	if !s.ByInputs() && m.Opening.HasSnapshots() {
		own = *saved
		own.Game = s.Identity.Game
		own.FrameRate = s.Identity.FrameRate
	}
	if err := own.Compare(saved, "in the saved match"); err != nil || s.ByInputs() {
		return m, err
	}
	if s.Identity.Input != saved.Input {
		clear(m.Inputs)
		m.Progress.HasInput = protocol.Seats{}
	}
	if s.Identity.Messages != saved.Messages {
		err = convertMessages(&m.Head, &m.Opening.Schemas.Messages, s.Codec.Messages)
	}
	if err == nil && s.Identity.State != saved.State && m.Progress.Round > 0 {
		m.schema = &m.Opening.Schemas.State
		// Init has yet to run, so a trial is the only way to tell now.
		if trial := s.keeper.history.Exact().UnmarshalStored(m.schema, m.State, new(S)); errors.Is(trial, wire.ErrChanged) {
			err = trial
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w: the saved match does not fit this version's types: %w", protocol.ErrMismatch, err)
	}
	return m, nil
}

// convertMessages encodes a head's settings, details and result again, with the present registry.
func convertMessages(h *Head, schema *wire.Schema, messages *wire.Registry) (failure error) {
	convert := func(data *[]byte, limit int) {
		if len(*data) == 0 || failure != nil {
			return
		}
		var message wire.Message
		message, failure = messages.UnmarshalStored(schema, (*data)[1:])
		if failure == nil {
			*data, failure = Codec{Messages: messages}.EncodeOptional(message, limit)
		}
	}
	convert(&h.Rules.Settings, protocol.MaxSettings)
	convert(&h.Choices.Next, protocol.MaxSettings)
	convert(&h.Result.Message, protocol.MaxSettings)
	for i := range h.Players {
		var p storedPlayer
		if wire.Unmarshal(h.Players[i].Player, &p) != nil {
			continue
		}
		convert(&p.Details, protocol.MaxDetails)
		if failure == nil {
			h.Players[i].Player, failure = wire.Marshal(&p)
		}
	}
	return failure
}
