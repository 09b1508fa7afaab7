package stream

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/instep-netcode/instep/wire"
	"github.com/stretchr/testify/require"
)

func randomFields(rng *rand.Rand, bits int) (fields []Field) {
	for bits > 0 {
		widest := []int{1, widestPlain, 64}[rng.IntN(3)]
		f := Field{Bits: 1 + rng.IntN(min(widest, bits)), Analog: rng.IntN(2) == 0}
		fields = append(fields, f)
		bits -= f.Bits
	}
	return fields
}

func TestAnInputThatFitsAWordIsCodedLikeAnyOther(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		bits := 1 + rng.IntN(64)
		l := NewLayout(randomFields(rng, bits), nil)
		encode := func(word uint64) []byte {
			var w wire.Writer
			w.Uint(word, bits)
			return w.Bytes()
		}
		old := rng.Uint64()
		previous := encode(old)
		input := encode(old ^ rng.Uint64()&rng.Uint64()&rng.Uint64())
		// A spare byte changes no field, but sends the input the long way.
		padded := append(slices.Clone(previous), 0)
		require.False(t, l.fitsWord(padded))

		var short, long wire.Writer
		l.write(&short, previous, input)
		l.write(&long, padded, input)
		require.Equal(t, long.Len(), short.Len())
		require.Equal(t, long.Bytes(), short.Bytes())

		read := func(code, previous []byte) []byte {
			var r wire.Reader
			r.Reset(code)
			got, _ := l.read(&r, previous, nil)
			return got
		}
		require.Equal(t, input, read(short.Bytes(), previous))
		noise := encode(rng.Uint64())
		require.Equal(t, read(noise, padded), read(noise, previous))
	}
}
