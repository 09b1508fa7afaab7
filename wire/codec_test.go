package wire_test

import (
	"bytes"
	"fmt"
	"math"
	"net/netip"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire"
	"github.com/instep-netcode/instep/wire/internal/trial"
)

func codecOf[T any](t testing.TB) *wire.Codec[T] {
	codec, err := wire.CodecFor[T]()
	require.NoError(t, err)
	return codec
}

func marshal(t testing.TB, v any) []byte {
	data, err := wire.Marshal(v)
	require.NoError(t, err)
	return data
}

func roundTrip[T any](t testing.TB, v T) (got T) {
	require.NoError(t, wire.Unmarshal(marshal(t, &v), &got))
	return got
}

// tagged returns a pointer to a struct whose field F holds v under a tag, and is followed by a guard.
func tagged(v any, tag string) reflect.Value {
	holder := reflect.New(reflect.StructOf([]reflect.StructField{
		{Name: "F", Type: reflect.TypeOf(v), Tag: reflect.StructTag(fmt.Sprintf("wire:%q", tag))},
		{Name: "Guard", Type: reflect.TypeFor[uint8]()},
	}))
	holder.Elem().Field(0).Set(reflect.ValueOf(v))
	holder.Elem().Field(1).SetUint(0xa4)
	return holder
}

// through returns v after a trip under a tag, which must be stable and leave the next field alone.
func through[T any](t *testing.T, v T, tag string) T {
	holder := tagged(v, tag)
	data, got := marshal(t, holder.Interface()), reflect.New(holder.Type().Elem())
	require.NoError(t, wire.Unmarshal(data, got.Interface()))
	require.Equal(t, uint64(0xa4), got.Elem().Field(1).Uint())
	require.Equal(t, data, marshal(t, got.Interface()), "%v under %q, encoded again", v, tag)
	return got.Elem().Field(0).Interface().(T)
}

func TestEveryKindOfField(t *testing.T) {
	trial.Agree[PlainSink, FastSink](t, 1)
	trial.Laws[FastSink](t, 2)

	want := *sink()
	got := roundTrip(t, want)
	assert.InDeltaSlice(t, []float32{-0.1826, 0.3651, -0.5477, 0.7303}, got.Rotation[:], 0.001)
	assert.InDelta(t, 1, got.Fine, 3e-6)
	want.Floats[0], want.Single, want.Heading, want.Turn = 0.0999755859375, float64(float32(0.1)), -90, 0
	want.Pos[2], want.Optional.Length, want.Rotation, want.Fine = 100, 7, got.Rotation, got.Fine
	assert.Equal(t, want, got)
}

func TestLengthsOnAPrefixBoundary(t *testing.T) {
	for tag, lengths := range map[string][]int{"": {0, 127, 128, 16383, 16384, 65535, 65536}, "maxlen=127": {127}, "maxlen=128": {127, 128}, "maxlen=256": {255, 256}} {
		for _, n := range lengths {
			text := strings.Repeat("x", n)
			assert.Equal(t, text, through(t, text, tag))
			assert.Len(t, through(t, make([]bool, n), tag), n)
			assert.Len(t, through(t, make([]struct{}, n), tag), n)
		}
	}
}

func TestTheEndsOfAQuantizedRange(t *testing.T) {
	for _, c := range []struct {
		low, high float64
		rest      string
	}{{-1, 1, "step=0.01"}, {0, 1, "bits=8"}, {0, 2.55, "step=0.01"}, {0, 1, "step=0.3"}, {-0.1, 0.1, "bits=3"}, {0.1, 99999.9, "step=0.001"}, {-math.Pi, math.Pi, "step=0.01"}} {
		tag := fmt.Sprintf("range=%v..%v,%s", c.low, c.high, c.rest)
		assert.InDelta(t, c.high, through(t, c.high, tag), 1e-15, tag)
		assert.InDelta(t, c.low, through(t, c.low, tag), 1e-15, tag)
		assert.Equal(t, [2]float32{float32(c.low), float32(c.high)}, through(t, [2]float32{float32(c.low), float32(c.high)}, tag), tag)
	}
	assert.Equal(t, []byte{0xff, 0xa4}, marshal(t, tagged(1.0, "range=0..1,bits=8").Interface()))
	assert.Equal(t, Num(4<<16), through(t, Num(4<<16), "range=-4..4,step=0.01"))
}

func TestQuantizingErrsByHalfAStepAndKeepsDecimals(t *testing.T) {
	for i := -100; i <= 100; i++ {
		v := float64(i) / 100
		assert.Equal(t, v, through(t, v, "range=-1..1,step=0.01"))
		assert.Equal(t, float32(v), through(t, float32(v), "range=-1..1,step=0.01"))
	}
	random := seeded(t, 2)
	for range 500 {
		v := random.Float64()*8 - 4
		if step := 8.0 / 27; math.Abs(v) < step { // zero lies between two codes, and has both
			assert.Zero(t, through(t, v, "range=-4..4,step=0.3"))
		} else {
			assert.InDelta(t, v, through(t, v, "range=-4..4,step=0.3"), step/2)
		}
		assert.InDelta(t, 0, math.Remainder(100*v-through(t, 100*v, "angle=360,bits=6"), 360), 360.0/128)
		n := Num(v * 65536)
		assert.Equal(t, n, through(t, n, "range=-4..4"))
		assert.Equal(t, n, through(t, n, "range=-4..4,step=1/65536"))
		assert.InDelta(t, float64(n), float64(through(t, n, "range=-4..4,step=0.01")), 0.005*65536+1)
	}
}

func TestRotations(t *testing.T) {
	for _, exact := range [][4]float32{{0, 0, 0, 1}, {1, 0, 0, 0}} {
		assert.Equal(t, exact, through(t, exact, "rotation"))
	}
	assert.Equal(t, [4]float32{0, 1, 0, 0}, through(t, [4]float32{0, -1, 0, 0}, "rotation"), "the same rotation")
	assert.Equal(t, [4]float32{0, 0, 0, 1}, through(t, [4]float32{0, 0, 0, 1.0001}, "rotation"))
	random := seeded(t, 3)
	for round := range 6000 {
		width := []int{4, 7, 10, 15, 20}[round%5]
		step := math.Sqrt2 / float64(int(1)<<width-2)
		var q [4]float64
		var squares float64
		for i := range q {
			if q[i] = random.NormFloat64(); round%2 == 0 { // near a tie
				q[i] = float64(random.IntN(3)-1) + 3*step*q[i]
			}
			squares += q[i] * q[i]
		}
		for i := range q {
			q[i] /= math.Sqrt(squares) * (1 - 1e-9) // the squares sum just past 1
		}
		tag := fmt.Sprint("rotation=", width)
		through(t, [4]float32{float32(q[0]), float32(q[1]), float32(q[2]), float32(q[3])}, tag)
		got := through(t, q, tag)
		sign := math.Copysign(1, got[0]*q[0]+got[1]*q[1]+got[2]*q[2]+got[3]*q[3])
		beyondHalf := 0
		for i := range q {
			require.InDelta(t, q[i], sign*got[i], 2*step, "%v at %d bits", q, width)
			if math.Abs(q[i]-sign*got[i]) > 0.501*step {
				beyondHalf++
			}
		}
		require.LessOrEqual(t, beyondHalf, 1, "only the component that is not sent: %v at %d bits", q, width)
	}
	var q struct {
		F [4]float32 `wire:"rotation"`
	}
	assert.ErrorIs(t, wire.Unmarshal([]byte{0, 0, 0, 0}, &q), wire.ErrData, "three components of -0.707")
}

type stamped struct {
	time.Time // has AppendBinary
	Score     uint8
}

type overriding struct {
	time.Time
	Score uint8
}

func (o overriding) AppendBinary(b []byte) ([]byte, error) { return append(b, o.Score), nil }
func (o *overriding) UnmarshalBinary(b []byte) error       { o.Score = b[0]; return nil }

func TestEmbeddingKeepsAddedFields(t *testing.T) {
	type extended struct {
		FastBase
		Added uint8
	}
	type byPointer struct {
		*FastBase
		*Interval
		Added uint8
	}
	assert.Equal(t, extended{FastBase{9}, 200}, roundTrip(t, extended{FastBase{9}, 200}))
	assert.Equal(t, byPointer{Added: 200}, roundTrip(t, byPointer{Added: 200}))
	at := stamped{time.Date(2020, 1, 2, 3, 4, 5, 6, time.UTC), 7}
	assert.Equal(t, at, roundTrip(t, at))
	assert.Equal(t, []byte{1, 7}, marshal(t, &overriding{Score: 7}), "its own method, not the promoted one")
}

type selfish struct{ N int8 }

func (s *selfish) AppendBinary(b []byte) ([]byte, error) { return wire.Append(b, s) }
func (s *selfish) UnmarshalBinary(b []byte) error        { return wire.Unmarshal(b, s) }

func TestAMethodThatHandsItselfBackIsAnError(t *testing.T) {
	_, err := wire.Marshal(&selfish{})
	assert.ErrorContains(t, err, "selfish: AppendBinary or UnmarshalBinary keeps being called from inside itself")
}

type stampedOf[T any] struct {
	time.Time
	Score T
}

type overridingOf[T any] struct{ stampedOf[T] }

func (o *overridingOf[T]) AppendBinary(b []byte) ([]byte, error) { return append(b, 42), nil }
func (o *overridingOf[T]) UnmarshalBinary([]byte) error          { return nil }

func TestEmbeddingInGenericTypes(t *testing.T) {
	assert.Equal(t, stampedOf[int8]{Score: 7}, roundTrip(t, stampedOf[int8]{Score: 7}))
	assert.Equal(t, []byte{1, 42}, marshal(t, &overridingOf[int8]{}))
}

func TestATagOverridesGeneratedCode(t *testing.T) {
	assert.Equal(t, FastBase{15}, through(t, FastBase{15}, ""))
	_, err := wire.Marshal(&struct{ Bases [9]FastBase }{[9]FastBase{8: {16}}})
	assert.ErrorContains(t, err, "Bases[8].ID: 16 does not fit")
}

func allocatedBy(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestAFewBytesCannotAnnounceMuch(t *testing.T) {
	for _, length := range []uint64{1 << 20, wire.MaxLen, wire.MaxLen + 1, 1 << 32, 1 << 61, math.MaxUint64} {
		var w wire.Writer
		w.Varint(length)
		w.Raw(make([]byte, 40))
		for _, v := range []any{new(string), new([]byte), new([][4096]byte), new([]struct{}), new(map[int8]struct{}), new([]*Tree), new(time.Time)} {
			_ = wire.Unmarshal(nil, v) // the first use builds the schema
			assert.Less(t, allocatedBy(func() { assert.ErrorIs(t, wire.Unmarshal(w.Bytes(), v), wire.ErrData) }), uint64(50_000), "%T", v)
		}
	}
}

func TestNestedLengthsCannotClaimTheSameBitsTwice(t *testing.T) {
	var w wire.Writer
	for range 4000 {
		w.Uint(0, 8)
		w.Varint(2000)
	}
	assert.Less(t, allocatedBy(func() { assert.ErrorIs(t, wire.Unmarshal(w.Bytes(), new(Tree)), wire.ErrData) }), uint64(100*len(w.Bytes())))
}

type link struct{ Next *link }

func chain(length int) *link {
	head := new(link)
	for range length - 1 {
		head = &link{head}
	}
	return head
}

func TestNestingIsLimitedAlikeBothWays(t *testing.T) {
	require.NoError(t, wire.Unmarshal(marshal(t, chain(wire.MaxDepth)), new(link)))
	_, err := wire.Marshal(chain(wire.MaxDepth + 1))
	require.ErrorIs(t, err, wire.ErrValue)
	assert.Less(t, len(err.Error()), 200)
	assert.ErrorContains(t, wire.Unmarshal(bytes.Repeat([]byte{0xff}, 1<<20), new(link)), "nested more than 10000 deep")
}

func TestMalformedData(t *testing.T) {
	data := marshal(t, sink())
	for cut := range data {
		assert.ErrorIs(t, wire.Unmarshal(data[:cut], new(FastSink)), wire.ErrData)
	}
	assert.ErrorContains(t, wire.Unmarshal(data[:3], new(FastSink)), "FastSink.Int: the data ends too soon")
	assert.ErrorContains(t, wire.Unmarshal(append(data, 0), new(FastSink)), "left over")
	assert.ErrorContains(t, wire.Unmarshal([]byte{0x10}, new(FastBase)), "left over", "padding must be zero")
	assert.ErrorContains(t, wire.Unmarshal([]byte{2, 5, 0, 5, 0}, new(map[uint8]uint8)), "repeated or out of order")
	assert.ErrorContains(t, wire.Unmarshal([]byte{3}, new(Shape)), "code 3 is above the highest, 2")
	assert.ErrorIs(t, wire.Unmarshal([]byte{0x19}, new(Interval)), errBackwards)
	assert.ErrorIs(t, wire.Unmarshal(nil, FastBase{}), wire.ErrType)
	assert.ErrorIs(t, wire.Unmarshal(nil, (*FastBase)(nil)), wire.ErrType)
	assert.ErrorIs(t, wire.Unmarshal(nil, nil), wire.ErrType)
}

func TestDecodingOverAnOldValue(t *testing.T) {
	type bag struct {
		Lists [][]int8
		Index map[int8]bool
		Extra *int8
	}
	old := bag{[][]int8{{1}, {2}, {3}}, map[int8]bool{9: true}, new(int8)}
	old.Lists = append(old.Lists[:0], old.Lists[1:]...) // leaves {3} twice in the array
	want := bag{Lists: [][]int8{{4}, {5}, {6}}, Index: map[int8]bool{1: false}}
	require.NoError(t, wire.Unmarshal(marshal(t, &want), &old))
	assert.Equal(t, want, old)
}

func TestTypesThatAreNotStructs(t *testing.T) {
	assert.Equal(t, uint8(7), roundTrip(t, uint8(7)))
	assert.Equal(t, [3]Suit{1, 2, 3}, roundTrip(t, [3]Suit{1, 2, 3}))
	assert.Empty(t, marshal(t, &struct{}{}))
	assert.Equal(t, complex(1, -2), roundTrip(t, complex(1, -2)))
	assert.Equal(t, netip.MustParseAddr("192.0.2.1"), roundTrip(t, netip.MustParseAddr("192.0.2.1")))
	assert.Equal(t, marshal(t, sink()), marshal(t, *sink()), "a value, not a pointer")
}

func TestWidths(t *testing.T) {
	type input struct {
		Fire    bool
		Stick   [2]int8
		Buttons uint16
		Nothing uint8 `wire:"range=3..3"`
		Trigger uint8 `wire:"range=0..200"`
		A, B    Suit  `wire:"mix"`
		Aim     Num   `wire:"range=0..0.5"`
	}
	widths, ok := codecOf[input](t).Widths()
	assert.True(t, ok)
	assert.Equal(t, []int{1, 8, 8, 16, 8, 4, 16}, widths)
	assert.Equal(t, []bool{false, true, true, false, true, false, true}, codecOf[input](t).Analog())
	_, ok = codecOf[Polygon](t).Widths()
	assert.False(t, ok)
}

func TestReusedBuffersNeedNoAllocation(t *testing.T) {
	v := struct {
		Name  string
		Items []Square
		Base  *FastBase
		Pos   [3]float32 `wire:"range=-1..1,bits=9"`
	}{"unchanged", make([]Square, 50), &FastBase{}, [3]float32{}}
	buf := marshal(t, &v)
	assert.Zero(t, testing.AllocsPerRun(allocRuns, func() {
		data, err := wire.Append(buf[:0], &v)
		if err != nil || wire.Unmarshal(data, &v) != nil {
			t.Fatal("no round trip")
		}
	}))
}

func TestConcurrentUse(t *testing.T) {
	want := marshal(t, sink())
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 50 {
				var v struct{ FastSink }
				assert.NoError(t, wire.Unmarshal(want, &v))
				got, err := wire.Marshal(&v)
				assert.NoError(t, err)
				assert.Equal(t, want, got)
			}
		})
	}
	group.Wait()
}

func FuzzUnmarshal(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(marshal(f, trial.Value[PlainSink](seed, false)))
	}
	f.Fuzz(func(t *testing.T, data []byte) { trial.AgreeOnBytes(t, data, new(PlainSink), new(FastSink)) })
}

func TestAPointerToAPointerIsRefused(t *testing.T) {
	pointer := &struct{ N uint8 }{7}
	var w wire.Writer
	require.NoError(t, wire.Write(&w, &pointer, ""), "as a part it is an optional value")
	_, err := wire.Marshal(&pointer)
	require.ErrorIs(t, err, wire.ErrType)
	require.ErrorIs(t, wire.Unmarshal([]byte{7}, &pointer), wire.ErrType)
}
