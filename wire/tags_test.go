package wire_test

import (
	"errors"
	"math"
	"net/netip"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire"
)

type taggedCase struct {
	value     any
	tag, want string
}

func assertRefused(t *testing.T, kind error, cases []taggedCase) {
	for _, c := range cases {
		data, err := wire.Append([]byte("kept"), tagged(c.value, c.tag).Interface())
		assert.Equal(t, "kept", string(data))
		if assert.ErrorIs(t, err, kind, c.tag) {
			assert.Regexp(t, `^wire: F\b`, err.Error())
			assert.ErrorContains(t, err, c.want)
		}
	}
}

func TestMistypedTagsNameTheField(t *testing.T) {
	assertRefused(t, wire.ErrType, []taggedCase{
		{0, "rnage=0..9", `unknown tag option "rnage"`},
		{0, "range=0-9", "must be LOW..HIGH"},
		{0, "range=0...9", "must be LOW..HIGH"},
		{0, "range=9..0", "must be LOW..HIGH"},
		{0, "range=0..1e999999999", "must be LOW..HIGH"},
		{0, "range", "needs a value"},
		{0, "varint=1", "takes no value"},
		{0, "bits=3,bits=4", "twice"},
		{0, "-,bits=3", "- alone"},
		{0, "step=5", "needs a range"},
		{0, "range=0..9,step=2", "divides"},
		{0, "range=0..9,step=0", "above zero"},
		{0, "range=0..9,step=1/0", "above zero"},
		{0, "range=0..1.5", "whole numbers"},
		{0, "range=0..9,varint", "does not apply"},
		{0, "half", "does not apply to int"},
		{0, "from=Guard,varint", "earlier integer field"},
		{0, "mix", "needs values with a range"},
		{0, "enum=1|1", "twice"},
		{uint8(0), "enum=1|300", "not a whole uint8"},
		{uint8(0), "range=0..256", "does not fit in uint8"},
		{uint8(0), "range=-1..1", "does not fit in uint8"},
		{uint8(0), "bits=9", "from 1 to 8"},
		{true, "range=0..1", "does not apply to bool"},
		{0.0, "range=0..1", "needs a step or bits"},
		{0.0, "range=0..1,step=1e-30", "finer"},
		{float32(0), "range=0..1e60,bits=8", "does not fit in float32"},
		{0.0, "angle", "needs bits"},
		{0.0, "rotation", "does not apply"},
		{[3]float32{}, "rotation", "four floats"},
		{"", "maxlen=-1", "whole number"},
		{"", "maxlen=1.5", "whole number"},
		{"", "maxlen=1e30", "whole number"},
		{"", "len=1,maxlen=2", "not both"},
		{"", "range=0..9", "does not apply to string"},
		{[]int{}, "key.bits=3", "only a map"},
		{Square{}, "bits=3", "applies to no field"},
		{map[float32]int{}, "key.half", "no exact order"},
		{map[*int]int{}, "", "no exact order"},
		{func() {}, "", "a func cannot be saved"},
		{[]any{}, "", "wire.DefineUnion"},
	})
	for _, tag := range []reflect.StructTag{`wire:range=0..9`, `wire: "bits=3"`, `Wire:"bits=3"`, `json:"f",wire:"bits=3"`} {
		_, err := wire.Marshal(reflect.New(reflect.StructOf([]reflect.StructField{{Name: "F", Type: reflect.TypeFor[int](), Tag: tag}})).Interface())
		assert.ErrorContains(t, err, "F: cannot read the tag", tag)
	}
}

func TestTagsAsPeopleTypeThem(t *testing.T) {
	want := marshal(t, tagged(12, "range=0..1000,step=4").Interface())
	for _, tag := range []string{" Range = 0 .. 1000 , STEP=4, ", "step=4,range=0..1_000", "range=+0..1e3,step=0x4", "range=00..01000,step=4.0"} {
		assert.Equal(t, want, marshal(t, tagged(12, tag).Interface()), tag)
	}
	want = marshal(t, tagged("hi", "maxlen=1000").Interface())
	for _, tag := range []string{"maxlen=1_000", "maxlen=1e3", "maxlen=0x3e8", "maxlen=01000"} {
		assert.Equal(t, want, marshal(t, tagged("hi", tag).Interface()), tag)
	}
}

func TestASecondWireTagIsNotIgnored(t *testing.T) {
	field := reflect.StructField{Name: "F", Type: reflect.TypeFor[int](), Tag: `wire:"bits=3" json:"f" wire:"mix"`}
	_, err := wire.Marshal(reflect.New(reflect.StructOf([]reflect.StructField{field})).Interface())
	assert.ErrorContains(t, err, "F: Go reads only the first wire tag")
}

type (
	hookWithNoResult uint8
	onlyEncodes      uint8
	tagAsBytes       uint8
)

func (*hookWithNoResult) AfterDecode()             {}
func (*onlyEncodes) EncodeWire(*wire.Writer) error { return nil }
func (tagAsBytes) WireTag() []byte                 { return nil }

func TestAMisdeclaredMethodIsNotIgnored(t *testing.T) {
	assertRefused(t, wire.ErrType, []taggedCase{
		{hookWithNoResult(0), "", "AfterDecode() error"},
		{onlyEncodes(0), "", "DecodeWire(*wire.Reader) error"},
		{[]tagAsBytes{}, "", "WireTag() string"},
	})
}

func TestAVariantHeldTheWrongWayIsExplained(t *testing.T) {
	_, err := wire.Marshal(&[1]Shape{&Square{}})
	assert.ErrorContains(t, err, "but wire_test.Square is")
}

func TestNothingIsClampedOrWrapped(t *testing.T) {
	assertRefused(t, wire.ErrValue, []taggedCase{
		{uint8(16), "range=0..15", `16 does not fit the tag "range=0..15"`},
		{uint8(0), "range=1..255", "0 does not fit"},
		{int8(-128), "range=-127..127", "-128 does not fit"},
		{int64(math.MinInt64), "bits=63", "does not fit"},
		{30, "range=0..100,step=25", "30 does not fit"},
		{3, "enum=1|2|4", "3 does not fit"},
		{"mauve", "enum=red|green", `"mauve" does not fit`},
		{[3]uint8{0, 3, 0}, "range=0..2,mix", "F[1]: 3 does not fit"},
		{append(make([]int32, 70), 10), "range=0..9", "F[70]: 10 does not fit"},
		{1.0001, "range=-1..1,step=0.01", "1.0001 does not fit"},
		{float32(math.NaN()), "range=-1..1,step=0.01", "NaN does not fit"},
		{math.Inf(1), "angle,bits=8", "+Inf does not fit"},
		{70000.0, "half", "70000 does not fit"},
		{1e39, "single", "does not fit"},
		{Num(4<<16 + 1), "range=-4..4,step=0.5", "4.0000152587890625 does not fit"},
		{[4]float32{}, "rotation", "not a rotation"},
		{[4]float64{math.NaN()}, "rotation", "not a rotation"},
		{"four", "maxlen=3", "the length is 4"},
		{[]byte{1}, "len=2", "must be 2"},
		{"é", "ascii", "not ASCII"},
		{map[string]string{"k": "long"}, "elem.maxlen=3", `F["k"]: the length is 4`},
		{map[float64]bool{math.NaN(): true, math.NaN(): false}, "", "no order"},
		{[]Shape{Stray{}}, "", "not a variant"},
		{[]Shape{(*Polygon)(nil)}, "", "holds a nil"},
		{&Gun{"pistol"}, "", "does not point into the table"},
		{netip.IPv6Loopback(), "", "need an IPv4 address"},
	})
}

type account interface{ balance() int }

type (
	empty struct{}
	funds int
)

func (empty) balance() int   { return 0 }
func (f funds) balance() int { return int(f) }

var errOverdrawn = errors.New("overdrawn")

func init() {
	wire.DefineProxy(func(a account) (int, error) { return a.balance(), nil }, func(n int) (account, error) {
		if n < 0 {
			return nil, errOverdrawn
		} else if n == 0 {
			return empty{}, nil
		}
		return funds(n), nil
	})
}

func TestAConstructorChoosesTheTypeOrRefuses(t *testing.T) {
	assert.Equal(t, []account{empty{}, funds(5)}, through(t, []account{funds(0), funds(5)}, "range=-9..9"))
	err := wire.Unmarshal(marshal(t, &[]account{funds(-1)}), new([]account))
	require.ErrorIs(t, err, errOverdrawn)
	assert.ErrorIs(t, err, wire.ErrData)
}

func TestDefinitionsThatWouldMisleadPanic(t *testing.T) {
	type late struct{ N int }
	marshal(t, new([1]*late))
	assert.PanicsWithValue(t, "wire: *wire_test.late is defined after its first use; define it earlier, in an init function",
		func() { wire.DefineTable(&late{}) })
	assert.Panics(t, func() { wire.DefineTable(pistol, pistol) })
	assert.Panics(t, func() { wire.DefineUnion[error](errOverdrawn, errBackwards) }, "one type twice")
	assert.Panics(t, func() { wire.DefineUnion(1) })
}

func TestWasIsAboutTheFieldAlone(t *testing.T) {
	type pair struct {
		X int8 `wire:"was=Left|Across"`
		Y int8 `wire:"was=Up, bits=2"`
	}
	type plain struct {
		X int8
		Y int8 `wire:"bits=2"`
	}
	assert.Equal(t, codecOf[plain](t).Fingerprint(), codecOf[pair](t).Fingerprint())
	assert.Equal(t, marshal(t, tagged(plain{1, 1}, "bits=3").Interface()), marshal(t, tagged(pair{1, 1}, "bits=3").Interface()), "it still inherits")
	for _, tag := range []string{"was", "was=A.B", "was=A|", "elem.was=A"} {
		_, err := wire.Marshal(tagged([]int8{}, tag).Interface())
		assert.ErrorIs(t, err, wire.ErrType, tag)
	}
	_, err := wire.CodecFor[struct {
		A, B int8 `wire:"was=C"`
	}]()
	assert.ErrorContains(t, err, "B: was=C is given for A too")
}
