package wire

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire/internal/schema"
)

type customStick struct{ x float32 }

func (s *customStick) EncodeWire(w *Writer) error { return Write(w, &s.x, "range=-1..1,bits=8") }
func (s *customStick) DecodeWire(r *Reader) error { return Read(r, &s.x, "range=-1..1,bits=8") }

func TestVersion1ReachesInsideCustomCodecs(t *testing.T) {
	var stick customStick
	p, err := version1Plan(reflect.TypeOf(stick), "", schema.Message)
	require.NoError(t, err)
	require.NoError(t, p.unmarshal([]byte{128}, p.typ.Var(&stick)))
	assert.Equal(t, float32(1.0/255), stick.x)
	require.NoError(t, Unmarshal([]byte{128}, &stick))
	assert.Zero(t, stick.x)
}
