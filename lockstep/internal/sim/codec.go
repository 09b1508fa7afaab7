package sim

import (
	"fmt"

	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
)

// A Codec encodes the game's own values for the log and for checkpoints: players, settings and results.
type Codec struct {
	Messages *wire.Registry
	// decoder, if it is set, reads messages in place of the registry, as a recording holds them.
	decoder func(data []byte) (wire.Message, error)
}

func (c Codec) decodeMessage(data []byte) (wire.Message, error) {
	if c.decoder != nil {
		return c.decoder(data)
	}
	return c.Messages.Unmarshal(data)
}

// Replays store this type.
type storedPlayer struct {
	Name    string `wire:"maxlen=128"`
	Details []byte `wire:"maxlen=256"`
}

// A StoredResult has at most one field set. Results of other types are not stored.
type StoredResult struct {
	Int     *int
	Bool    *bool
	Text    *string
	Message []byte
}

// EncodeOptional gives nothing for nil. A message takes a byte more, since its own code may be empty.
func (c Codec) EncodeOptional(m wire.Message, limit int) ([]byte, error) {
	if m == nil {
		return nil, nil
	}
	data, err := c.Messages.Append([]byte{1}, m)
	if err == nil && len(data) > limit {
		err = fmt.Errorf("%w: %T takes %d bytes, and may take %d", protocol.ErrTooLarge, m, len(data), limit)
	}
	return data, err
}

// DecodeOptional gives nil for what it cannot decode.
func (c Codec) DecodeOptional(data []byte) wire.Message {
	if len(data) == 0 {
		return nil
	}
	m, err := c.decodeMessage(data[1:])
	if err != nil {
		return nil
	}
	return m
}

// EncodePlayer fails if the name or the details are too large.
func (c Codec) EncodePlayer(p game.Player) ([]byte, error) {
	if len(p.Name) > protocol.MaxName {
		return nil, fmt.Errorf("%w: the name takes %d bytes, and may take %d", protocol.ErrTooLarge, len(p.Name), protocol.MaxName)
	}
	details, err := c.EncodeOptional(p.Details, protocol.MaxDetails)
	if err != nil {
		return nil, err
	}
	return wire.Marshal(&storedPlayer{p.Name, details})
}

// DecodePlayer gives the zero Player for what it cannot decode.
func (c Codec) DecodePlayer(data []byte) game.Player {
	var p storedPlayer
	if wire.Unmarshal(data, &p) != nil {
		return game.Player{}
	}
	return game.Player{Name: protocol.OneLine(p.Name), Details: c.DecodeOptional(p.Details)}
}

func (c Codec) encodeResult(result wire.Message) (stored StoredResult) {
	switch value := result.(type) {
	case int:
		stored.Int = &value
	case bool:
		stored.Bool = &value
	case string:
		stored.Text = &value
	default:
		if data, err := c.EncodeOptional(result, protocol.MaxSettings); err == nil {
			stored.Message = data
		}
	}
	return stored
}

// EncodeResult encodes the result with which a host ends a round, for a signal.
func (c Codec) EncodeResult(result wire.Message) ([]byte, error) {
	stored := c.encodeResult(result)
	if result != nil && stored.Int == nil && stored.Bool == nil && stored.Text == nil {
		if _, err := c.EncodeOptional(result, protocol.MaxDetails); err != nil {
			return nil, err
		}
	}
	if stored.Text != nil && len(*stored.Text) > protocol.MaxDetails {
		return nil, fmt.Errorf("%w: the text takes %d bytes, and may take %d", protocol.ErrTooLarge, len(*stored.Text), protocol.MaxDetails)
	}
	return wire.Marshal(&stored)
}

func (c Codec) decodeResult(stored StoredResult) wire.Message {
	switch {
	case stored.Int != nil:
		return *stored.Int
	case stored.Bool != nil:
		return *stored.Bool
	case stored.Text != nil:
		return *stored.Text
	}
	return c.DecodeOptional(stored.Message)
}
