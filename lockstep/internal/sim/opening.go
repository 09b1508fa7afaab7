package sim

import (
	"fmt"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
	"github.com/instep-netcode/instep/wire"
)

// maxOpening bounds an opening record once it is decompressed. It has room for three of wire's largest schemas.
const maxOpening = 16 << 20

// An Opening says which game a recording is of, and how that game's values are encoded. Replays store
// it, so a change to it needs a new version of their format.
type Opening struct {
	protocol.Identity
	// InputFields is how the log codes each input against the one before. It is empty if their size varies.
	InputFields []inputField `wire:"maxlen=4096"`
	// The state has the zero schema if it has no snapshots.
	Schemas struct{ Input, Messages, State wire.Schema }

	IsVersion1 bool `wire:"-"` // and so it has only an identity
}

type inputField struct {
	Bits   int `wire:"range=1..64"`
	Analog bool
}

func (s *Sim[S, I]) opening() ([]byte, error) {
	o := Opening{Identity: s.Identity}
	for _, f := range s.inputs.fields {
		o.InputFields = append(o.InputFields, inputField(f))
	}
	o.Schemas.Input = s.inputs.Schema()
	o.Schemas.Messages = s.Codec.Messages.Schema()
	if !s.ByInputs() {
		o.Schemas.State = s.keeper.history.Exact().Schema()
	}
	data, err := wire.Marshal(&o)
	return wire.Compress(nil, data), err
}

// HasSnapshots reports whether checkpoints hold the encoded state. If not, they hold their round's inputs.
func (o *Opening) HasSnapshots() bool { return o.State != 0 }

// DecodeOpening reads the first record of a recording in the given version of the format.
func DecodeOpening(data []byte, version int) (o *Opening, err error) {
	o = &Opening{IsVersion1: version == 1}
	if o.IsVersion1 {
		err = decodeIdentityV1(data, &o.Identity)
	} else {
		err = o.decode(data)
	}
	if err != nil {
		return nil, fmt.Errorf("the opening record: %w", err)
	}
	return o, nil
}

func (o *Opening) decode(data []byte) error {
	data, err := wire.Decompress(nil, data, maxOpening)
	if err != nil {
		return err
	}
	if err := wire.Unmarshal(data, o); err != nil {
		return err
	}
	bits := 0
	for _, f := range o.InputFields {
		bits += f.Bits
	}
	return checkInputSize((bits + 7) / 8)
}

func (o *Opening) inputFields() (fields []stream.Field) {
	for _, f := range o.InputFields {
		fields = append(fields, stream.Field(f))
	}
	return fields
}
