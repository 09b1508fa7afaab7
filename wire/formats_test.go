package wire_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire"
	"github.com/instep-netcode/instep/wire/internal/trial"
)

type onePointer struct{ N *int8 }

var registry = wire.NewRegistry(FastSink{}, &Square{}, Stray{}, onePointer{}, Suit(0))

func TestRegistryDecodesWhicheverArrives(t *testing.T) {
	for _, m := range []wire.Message{FastSink(roundTrip(t, *sink())), Square{3}, Stray{}, onePointer{new(int8(4))}, onePointer{}, Suit(2)} {
		data, err := registry.Append(nil, m)
		require.NoError(t, err)
		got, err := registry.Unmarshal(data)
		require.NoError(t, err)
		assert.Equal(t, m, got)
	}
	data, err := registry.Append(nil, &Square{3})
	require.NoError(t, err)
	assert.Equal(t, []byte{1 | 3<<3}, data)

	assert.Equal(t, []string{"FastSink", "Square", "Stray", "onePointer", "Suit"}, registry.Names())
	m, err := registry.New("Square")
	require.NoError(t, err)
	assert.Equal(t, &Square{}, m)
}

func TestRegistryErrors(t *testing.T) {
	errorOf := func(_ any, err error) error { return err }
	for _, r := range []*wire.Registry{nil, wire.NewRegistry(), registry} {
		assert.NoError(t, r.Err())
		assert.ErrorContains(t, errorOf(r.Append(nil, Tree{})), "Tree is not a registered message type")
		assert.ErrorIs(t, errorOf(r.Append(nil, nil)), wire.ErrType)
		assert.ErrorIs(t, errorOf(r.Unmarshal([]byte{7})), wire.ErrData)
		assert.ErrorIs(t, errorOf(r.Unmarshal(nil)), wire.ErrData)
		assert.ErrorIs(t, errorOf(r.New("Tree")), wire.ErrType)
	}
	assert.ErrorIs(t, errorOf(registry.Append(nil, (*Square)(nil))), wire.ErrValue)
	assert.ErrorContains(t, errorOf(registry.Append(nil, Square{16})), "Square.Side: 16")
	for _, r := range []*wire.Registry{wire.NewRegistry(Square{}, struct{ F func() }{}), wire.NewRegistry(Square{}, &Square{}), wire.NewRegistry(nil)} {
		assert.ErrorIs(t, r.Err(), wire.ErrType)
		assert.Equal(t, r.Err(), errorOf(r.Append(nil, Square{})))
		assert.Equal(t, r.Err(), errorOf(r.Unmarshal([]byte{0})))
	}
	assert.Equal(t, wire.NewRegistry().Fingerprint(), (*wire.Registry)(nil).Fingerprint())
	assert.NotEqual(t, wire.NewRegistry(Stray{}, empty{}).Fingerprint(), wire.NewRegistry(empty{}, Stray{}).Fingerprint())
}

func TestFingerprintsTellLayoutsApart(t *testing.T) {
	seen := map[string]string{}
	for _, c := range []taggedCase{
		{value: 0}, {value: uint(0)}, {value: Num(0)}, {value: 0.0}, {value: ""}, {value: new(int)}, {value: [1]int{}}, {value: []int{}},
		{value: 0, tag: "range=0..9"}, {value: 0, tag: "range=0..10"}, {value: 0, tag: "range=-1..8"}, {value: 0, tag: "range=0..18,step=2"},
		{value: 0, tag: "varint"}, {value: 1, tag: "enum=1|2"}, {value: 1, tag: "enum=2|1"}, {value: 0.0, tag: "half"},
		{value: 0.0, tag: "range=0..1,bits=8"}, {value: 0.0, tag: "range=0..2,bits=8"}, {value: 0.0, tag: "angle=1,bits=8"},
		{value: "", tag: "ascii"}, {value: "", tag: "maxlen=0"}, {value: "", tag: "len=0"},
		{value: struct{ A, B int }{}}, {value: struct{ B, A int }{}},
		{value: [2]int{}, tag: "range=0..2"}, {value: [2]int{}, tag: "range=0..2,mix"},
	} {
		key := string(binary.LittleEndian.AppendUint64(nil, wire.NewRegistry(tagged(c.value, c.tag).Interface()).Fingerprint()))
		name := tagged(c.value, c.tag).Type().String()
		assert.Empty(t, seen[key], name)
		seen[key] = name
	}
	assert.Equal(t, codecOf[struct{ N int }](t).Fingerprint(), codecOf[struct{ N int64 }](t).Fingerprint())
}

func TestDeltasAreSmallWhenLittleChanges(t *testing.T) {
	type entity struct {
		Pos  [2]int32
		Name string
	}
	codec, base := codecOf[[]entity](t), make([]entity, 100)
	size := func(v []entity) int {
		delta, err := codec.AppendDelta(nil, &base, &v)
		require.NoError(t, err)
		got := slices.Clone(base)
		require.NoError(t, codec.UnmarshalDelta(delta, &got, &got))
		require.Equal(t, v, got)
		return len(delta)
	}
	assert.Equal(t, 1, size(base))
	moved := slices.Clone(base)
	moved[40].Pos[1] = -1
	assert.Equal(t, 14, size(moved), "a bit for each entity, and little more")
	assert.Equal(t, 25, size(append(moved, entity{Name: "x"})))
	assert.Equal(t, 3, size(base[:2]))
}

func TestCompressionIsUsedOnlyWhenItHelps(t *testing.T) {
	for _, c := range []struct {
		data []byte
		most int
	}{{nil, 1}, {[]byte{1, 2, 3}, 4}, {make([]byte, 100_000), 200}} {
		packed := wire.Compress([]byte("head"), c.data)
		assert.LessOrEqual(t, len(packed)-4, c.most)
		got, err := wire.Decompress([]byte("head"), packed[4:], len(c.data))
		require.NoError(t, err)
		assert.Equal(t, "head"+string(c.data), string(got))
	}
	bomb := wire.Compress(nil, make([]byte, 10<<20))
	assert.Less(t, allocatedBy(func() {
		_, err := wire.Decompress(nil, bomb, 1000)
		assert.ErrorContains(t, err, "limit of 1000")
	}), uint64(200_000))
	for _, bad := range [][]byte{nil, {2}, bomb[:50], append(bomb, 0)} {
		_, err := wire.Decompress(nil, bad, 20<<20)
		assert.ErrorIs(t, err, wire.ErrData)
	}
}

func save[T any](t testing.TB, v T) []byte {
	data, err := wire.Save(&v)
	require.NoError(t, err)
	return data
}

// FuzzEnvelopes feeds the decoders that wrap a value: deltas, registries and stored files.
func FuzzEnvelopes(f *testing.F) {
	codec, stored := codecOf[FastSink](f), save(f, FastSink(*sink()))
	for seed := range uint64(4) {
		v := trial.Value[FastSink](seed, false)
		delta, _ := codec.AppendDelta(nil, (*FastSink)(sink()), v)
		message, _ := registry.Append(nil, v)
		f.Add(delta)
		f.Add(message)
		f.Add(wire.Compress(nil, marshal(f, v)))
	}
	near := (*FastSink)(sink())
	near.Tree.Next.Value++
	delta, _ := codec.AppendDelta(nil, (*FastSink)(sink()), near)
	f.Add(delta)
	f.Fuzz(func(t *testing.T, data []byte) {
		file := append(bytes.Clone(stored[:13]), data...)
		file = binary.LittleEndian.AppendUint32(file, crc32.ChecksumIEEE(file))
		_, err := registry.Unmarshal(data)
		for _, err := range []error{err, codec.UnmarshalDelta(data, (*FastSink)(sink()), new(FastSink)), wire.Load(file, new(FastSink))} {
			if err != nil {
				require.ErrorIs(t, err, wire.ErrData)
			}
		}
	})
}
