package wire_test

import (
	"fmt"
	"math"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// checkZero checks that zero is exact under a tag, and that no other code has lost its meaning.
func checkZero[T float32 | float64 | Num](t *testing.T, tag string) {
	assert.Zero(t, math.Float64bits(float64(through(t, T(0), tag))), "%T %s", T(0), tag)
	now, err := schema.Build(reflect.TypeFor[T](), tag, schema.Message)
	require.NoError(t, err)
	before, err := schema.BuildVersion1(reflect.TypeFor[T](), tag, schema.Message, false)
	require.NoError(t, err)
	require.Equal(t, before.Top, now.Top, tag)
	var got, was T
	moved := 0
	for code := range now.Top + 1 {
		now.SetCode(now.Mem.Var(&got), code)
		before.SetCode(now.Mem.Var(&was), code)
		if got != was {
			moved++
			require.Zero(t, got, "code %d of %s", code, tag)
		}
		again := now.CodeOf(now.Mem.Var(&got))
		require.True(t, again == code || got == 0 && now.Zero.Has(again), "code %d of %s", code, tag)
	}
	assert.LessOrEqual(t, moved, 2, tag)
	assert.Equal(t, moved > 0, now.Fingerprint() != before.Fingerprint(), tag)
}

func TestZeroIsExactInAnyRangeThatHoldsIt(t *testing.T) {
	random := seeded(t, 4)
	for round := range 120 {
		low, high := random.IntN(400), 1+random.IntN(400)
		if round%3 == 0 {
			low = high
		}
		for _, steps := range []string{fmt.Sprint("bits=", 1+random.IntN(8)), fmt.Sprintf("step=%d/100", 30+random.IntN(100))} {
			tag := fmt.Sprintf("range=-%d/10..%d/10,%s", low, high, steps)
			checkZero[float32](t, tag)
			checkZero[float64](t, tag)
			checkZero[Num](t, tag)
		}
		checkZero[float64](t, fmt.Sprintf("angle=-%d..%d,bits=%d", low, high, 1+random.IntN(8)))
	}
	for _, tag := range []string{"range=-pi..pi,bits=9", "range=-pi..0,step=0.01", "range=-pi..pi,step=0.1", "angle=-pi..pi,bits=7", "angle=-357..3,bits=4"} {
		checkZero[float32](t, tag)
		checkZero[float64](t, tag)
	}
}

func TestBothCodesBesideZeroMeanZero(t *testing.T) {
	var stick struct {
		X float32 `wire:"range=-1..1,bits=8"`
	}
	for code, want := range map[byte]float32{126: -3.0 / 255, 127: 0, 128: 0, 129: 3.0 / 255} {
		require.NoError(t, wire.Unmarshal([]byte{code}, &stick))
		assert.Equal(t, want, stick.X, "code %d", code)
	}
	stick.X = -0.001
	assert.Equal(t, []byte{128}, marshal(t, &stick), "so that its decoded form is the same base for a delta")
}

func TestAnEmptyMapCanBeWrittenTo(t *testing.T) {
	type bags struct {
		Common map[string]int
		Inner  map[int8]map[string]bool
	}
	got := roundTrip(t, bags{map[string]int{}, map[int8]map[string]bool{1: {}}})
	assert.NotNil(t, got.Common)
	assert.NotNil(t, got.Inner[1])

	fast := FastSink(*sink())
	fast.Prices = map[string]int8{}
	assert.NotNil(t, roundTrip(t, fast).Prices)
}
