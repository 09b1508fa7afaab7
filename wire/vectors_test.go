package wire_test

import (
	"encoding/hex"
	"math"
	"os"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"github.com/instep-netcode/instep/wire"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// What is pinned here is in users' files. It must never change.

func vectors() []taggedCase {
	return []taggedCase{
		{[3]bool{true, false, true}, "", "05"},
		{int16(-2), "", "feff"},
		{int(1), "", "0100000000000000"},
		{int8(-3), "range=-4..3", "01"},
		{int8(-3), "bits=4", "05"},
		{uint16(14605), "range=0..14605,step=115", "7f"},
		{uint32(300), "varint", "ac02"},
		{int32(-65), "varint", "8101"},
		{uint8(8), "enum=1|2|4|8", "03"},
		{[3]uint8{2, 0, 1}, "range=0..2,mix", "0b"},
		{float32(1.5), "", "0000c03f"},
		{0.1, "half", "662e"},
		{0.1, "single", "cdcccc3d"},
		{0.07, "range=-1..1,step=0.01", "6b"},
		{float32(0.25), "range=0..1,bits=10", "0001"},
		{-90.0, "angle=360,bits=9", "8001"},
		{uint16(0x4100), "angle,bits=7", "21"},
		{[4]float32{0, 0, 0, 1}, "rotation", "fff7df7f"},
		{[4]float64{0.36, -0.8, 0.48, 0}, "rotation", "91f2df3e"},
		{Num(-98304), "range=-4..4", "008002"},
		{Num(-98304), "range=-4..4,step=0.01", "fa00"},
		{"hi", "", "026869"},
		{"hi", "maxlen=31", "022d0d"},
		{"K7Q", "len=3,ascii", "cb5b14"},
		{[]uint8{1, 6}, "maxlen=3,bits=3", "c6"},
		{make([]struct{}, 9), "", "090000"},
		{map[int8]bool{1: false, -1: true}, "", "02ff0300"},
		{[2]*uint8{nil, new(uint8(255))}, "", "fe03"},
		{[2]Shape{Square{9}, nil}, "", "25"},
		{rifle, "", "02"},
		{Action{Keys: 0b10001, Sender: 3, HostFrame: 1000, Scheduled: 1002}, "", "71d0070004"},
	}
}

func unhex(t *testing.T, text string) []byte {
	data, err := hex.DecodeString(text)
	require.NoError(t, err)
	return data
}

func TestPinnedVectors(t *testing.T) {
	for _, c := range vectors() {
		holder := reflect.New(reflect.StructOf([]reflect.StructField{tagged(c.value, c.tag).Type().Elem().Field(0)}))
		holder.Elem().Field(0).Set(reflect.ValueOf(c.value))
		assert.Equal(t, c.want, hex.EncodeToString(marshal(t, holder.Interface())), "%#v %s", c.value, c.tag)
		holder.Elem().SetZero()
		require.NoError(t, wire.Unmarshal(unhex(t, c.want), holder.Interface()))
		assert.Equal(t, c.want, hex.EncodeToString(marshal(t, holder.Interface())), "%#v %s, decoded", c.value, c.tag)
	}
}

func TestTheSpecificationListsEachExample(t *testing.T) {
	text, err := os.ReadFile("../docs/wire-format.md")
	require.NoError(t, err)
	for _, c := range append(vectors(), taggedCase{want: pinnedGolomb}, taggedCase{want: pinnedImage}, taggedCase{want: pinnedDelta}, taggedCase{want: pinnedFile}) {
		assert.Contains(t, string(text), "`"+c.want+"`")
	}
}

const (
	pinnedGolomb = "a902fa00"
	pinnedImage  = "01feffffffffffffff0200000000000000686901000000000000000000c07f0000000000000000"
	pinnedDelta  = "3215"
	pinnedFile   = "5749524501d4343a990d5be4e40071d007000456031dcc"
	pinnedSink   = "fdffffffffffffff05f9ffffffffff51643397fffd6666e61e0000e01f00c0c509c459bea880c07b1d3c873e056d3855ee6d798b0e04080c14c4c3a540840584d87f4905fe032c05dcd8990e00000000000040000000000000008040408000800300a8fd01"
)

func TestPinnedGolomb(t *testing.T) {
	var w wire.Writer
	w.Golomb(0, 0)
	w.Golomb(5, 0)
	w.Golomb(5, 2)
	w.Golomb(1000, 3)
	assert.Equal(t, pinnedGolomb, hex.EncodeToString(w.Bytes()))
}

func TestPinnedValueOfEveryKind(t *testing.T) {
	assert.Equal(t, pinnedSink, hex.EncodeToString(marshal(t, sink())))
	assert.Equal(t, pinnedSink, hex.EncodeToString(marshal(t, (*FastSink)(sink()))))
	assert.Equal(t, uint64(0x4c92ef2a6d3a6ab), codecOf[PlainSink](t).Fingerprint())
	version1, err := schema.BuildVersion1(reflect.TypeFor[PlainSink](), "", schema.Message, false)
	require.NoError(t, err)
	assert.Equal(t, uint64(0xdc6c792c6ca8e464), version1.Fingerprint())

	// Decoded floats must be the same everywhere too, to the last bit.
	var plain PlainSink
	var fast FastSink
	require.NoError(t, wire.Unmarshal(unhex(t, pinnedSink), &plain))
	require.NoError(t, wire.Unmarshal(unhex(t, pinnedSink), &fast))
	assert.Equal(t, plain, PlainSink(fast))
	assert.Equal(t, uint64(0xa349e14c6423a1b2), hashOf(t, &struct {
		Pos      [3]float32
		Rotation [4]float32
		Fine     float64
	}{plain.Pos, plain.Rotation, plain.Fine}))
}

var pinnedAction = Action{Keys: 0b10001, Sender: 3, HostFrame: 1000, Scheduled: 1002}

func TestPinnedDelta(t *testing.T) {
	next, got := pinnedAction, Action{}
	next.HostFrame, next.Scheduled = 1003, 1005
	delta, err := codecOf[Action](t).AppendDelta(nil, &pinnedAction, &next)
	require.NoError(t, err)
	assert.Equal(t, pinnedDelta, hex.EncodeToString(delta))
	require.NoError(t, codecOf[Action](t).UnmarshalDelta(unhex(t, pinnedDelta), &pinnedAction, &got))
	assert.Equal(t, next, got)
}

func TestPinnedFile(t *testing.T) {
	n, err := schema.Build(reflect.TypeFor[Action](), "", schema.Message)
	require.NoError(t, err)
	assert.Equal(t, "{Keys:u8(0,1,31);Sender:u8(0,1,15);HostFrame:u32(0,1,16777215);Scheduled:u32-HostFrame(0,1,31);}", n.Describe())
	var got Action
	require.NoError(t, wire.Load(unhex(t, pinnedFile), &got))
	assert.Equal(t, pinnedAction, got)

	var zeros []byte
	require.NoError(t, wire.Load(unhex(t, "5749524501f47f73890dbe7dfd017ac1ce300a46c12818f600100000ffff45204be1"), &zeros))
	assert.Equal(t, make([]byte, 1000), zeros, "a compressed file")
}

func TestPinnedHashes(t *testing.T) {
	type state struct {
		A bool
		B int
		C string
		D []float32
		E *int8
	}
	assert.Equal(t, xxh3.Hash(unhex(t, pinnedImage)), hashOf(t, &state{true, -2, "hi", []float32{float32(math.NaN())}, nil}))

	// A large image is gathered in batches, and must hash as if it were whole.
	list := make([]padded, 3000)
	for i := range list {
		list[i] = padded{uint8(i), float64(i), [3]int16{1, 2, int16(-i)}, [3]float32{0.5}, -i, i%3 == 0}
	}
	var image wire.Writer
	image.Uint(uint64(len(list)), 64)
	for i := range list {
		require.NoError(t, wire.Write(&image, &list[i], ""))
		image.Uint(0, 7)
	}
	assert.Equal(t, xxh3.Hash(image.Bytes()), hashOf(t, &list))

	assert.Equal(t, uint64(0x8d1904f8a5e902cf), hashOf(t, newWorld()))
	assert.Equal(t, uint64(0x7088708e9fad99ff), exactOf[world](t).Fingerprint())
	snapshot, err := exactOf[world](t).Append(nil, newWorld())
	require.NoError(t, err)
	assert.Equal(t, uint64(0xa0f68f22594f0a73), xxh3.Hash(snapshot))
}
