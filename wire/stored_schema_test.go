package wire_test

import (
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire"
	"github.com/instep-netcode/instep/wire/internal/layout"
)

// throughAFile returns a schema as a later program would find it.
func throughAFile(t testing.TB, s wire.Schema) *wire.Schema {
	var stored wire.Schema
	require.NoError(t, wire.Unmarshal(marshal(t, &s), &stored))
	return &stored
}

func inspected(t *testing.T, s *wire.Schema, data []byte) string {
	value, err := s.Inspect(data)
	require.NoError(t, err)
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func TestValuesAreReadByAStoredSchema(t *testing.T) {
	type before struct {
		Dial  dial
		Stick float32 `wire:"range=-1..1,bits=8"`
	}
	type after struct {
		Stick float64
		Jump  bool
		Dial  dial
	}
	stored, data := throughAFile(t, codecOf[before](t).Schema()), marshal(t, &before{dial{1}, 0})
	var got after
	require.NoError(t, codecOf[after](t).UnmarshalStored(stored, data, &got))
	assert.Equal(t, after{Dial: dial{1}}, got)
	_, err := stored.Inspect(data)
	assert.ErrorIs(t, err, wire.ErrType)
	assert.ErrorIs(t, codecOf[after](t).UnmarshalStored(&wire.Schema{}, data, &got), wire.ErrData)
}

func TestMessagesAreKnownByName(t *testing.T) {
	before := wire.NewRegistry(Square{}, Stray{}, hero{})
	stored := throughAFile(t, before.Schema())
	type hero struct {
		_     struct{} `wire:"was=Slots|Mana"`
		Name  string
		Level int
	}
	after := wire.NewRegistry(Tree{}, Polygon{}, hero{}, Suit(0), &Square{})
	for sent, want := range map[wire.Message]wire.Message{Square{3}: Square{3}, ann: hero{Name: "Ann", Level: 7}, Stray{}: nil} {
		data, err := before.Append(nil, sent)
		require.NoError(t, err)
		got, err := after.UnmarshalStored(stored, data)
		assert.Equal(t, want, got)
		if want == nil {
			assert.ErrorIs(t, err, wire.ErrChanged)
		}
	}
	data, err := before.Append(nil, ann)
	require.NoError(t, err)
	assert.JSONEq(t, `{"hero": {"Name": "Ann", "Level": 7, "Slots": [2, 1], "Mana": -300}}`, inspected(t, stored, data))
}

type (
	league struct {
		mu      sync.Mutex //nolint:unused // its layout is what is tested
		Round   int8       `wire:"range=0..9"`
		Leader  *Square
		Squares []*Square
		Rows    [2][]int16
		Names   map[string]float32
		Shape   Shape
		Gun     *Gun
		Random  rand.PCG
		Gold    big.Int
		Tree    Tree
		Over    bool
	}
	editedLeague struct {
		Weather string
		Over    bool
		Tree    Tree
		Gold    big.Int
		Random  rand.PCG
		Gun     *Gun
		Shape   reorderedShape
		Names   map[string]float64
		Rows    [3][]int32
		Squares []*Square
		Captain *Square `wire:"was=Leader"`
		Round   int
	}
	reorderedShape interface{}
)

func init() { wire.DefineUnion[reorderedShape](Stray{}, &Polygon{}, Square{}) }

func newLeague(round int8) *league {
	leader, row := &Square{4}, append(make([]int16, 0, 5), -1, 2)
	return &league{
		Round: round, Leader: leader, Squares: []*Square{{1}, leader}, Rows: [2][]int16{row, row},
		Names: map[string]float32{"a": 0.1, "b": float32(math.NaN())}, Shape: &Polygon{[]int8{3}}, Gun: rifle,
		Random: *rand.NewPCG(1, 2), Gold: *big.NewInt(-5), Tree: Tree{Next: &Tree{Kids: []Tree{{Value: 1}}}}, Over: true,
	}
}

func exactFor[T any](t testing.TB) *wire.Exact[T] {
	exact, err := wire.ExactFor[T]()
	require.NoError(t, err)
	return exact
}

func TestAnEditedStateLoadsAndKeepsItsOldHash(t *testing.T) {
	before, after := exactFor[league](t), exactFor[editedLeague](t)
	stored := throughAFile(t, before.Schema())
	oldHash, err := after.StoredHash(stored)
	require.NoError(t, err)
	for _, round := range []int8{3, -100} { // the second has outgrown its tag
		snapshot, err := before.Append(nil, newLeague(round))
		require.NoError(t, err)
		got := editedLeague{Weather: "rain"}
		require.NoError(t, after.UnmarshalStored(stored, snapshot, &got))
		assert.Equal(t, "rain", got.Weather)
		assert.Equal(t, int(round), got.Round)
		assert.Same(t, got.Captain, got.Squares[1])
		assert.Same(t, &got.Rows[0][0], &got.Rows[1][0])
		assert.Equal(t, 5, cap(got.Rows[1]))
		assert.Contains(t, inspected(t, stored, snapshot), `"Squares":[{"Side":1},{"$ref":1}]`)

		want, err := before.Hash(newLeague(round))
		require.NoError(t, err)
		sum, err := oldHash(&got)
		require.NoError(t, err)
		assert.Equal(t, want, sum)
		got.Captain.Side++
		sum, err = oldHash(&got)
		require.NoError(t, err)
		assert.NotEqual(t, want, sum)
	}
	_, err = exactFor[struct{ Round int }](t).StoredHash(stored)
	assert.ErrorIs(t, err, wire.ErrChanged)
	assert.ErrorContains(t, err, "Leader")
}

func TestASchemaCannotAskForEndlessWork(t *testing.T) {
	self, next := []layout.Part{{Name: "A"}}, []layout.Part{{Name: "A", Node: 1}}
	var doubling []layout.Node
	for i := range uint32(100) {
		doubling = append(doubling, layout.Node{Kind: layout.Struct, Parts: []layout.Part{{Name: "A", Node: i + 1}, {Name: "B", Node: i + 1}}})
	}
	for name, nodes := range map[string][]layout.Node{
		"a struct inside itself": {{Kind: layout.Struct, Parts: self}},
		"a proxy of itself":      {{Kind: layout.Proxy, Parts: self}},
		"a vast array of naught": {{Kind: layout.Array, Top: math.MaxInt32, Parts: next}, {Kind: layout.Struct}},
		"2^100 empty structs":    append(doubling, layout.Node{Kind: layout.Struct}),
	} {
		var s wire.Schema
		require.NoError(t, s.UnmarshalBinary(append(make([]byte, 8), marshal(t, &layout.Layout{Nodes: nodes})...)), name)
		assert.Less(t, allocatedBy(func() {
			_, err := s.Inspect([]byte{0})
			assert.ErrorIs(t, err, wire.ErrData, name)
		}), uint64(20<<20), name)
	}
}

func TestAFewBitsCannotAskForEndlessMemory(t *testing.T) {
	var pages []struct{ Text [1 << 20]byte }
	assert.ErrorIs(t, wire.Load(save(t, make([]struct{}, 50_000)), &pages), wire.ErrData)
}

// Changing a schema's nodes reaches more of its reader than changing its bytes does.
func TestNoSchemaMakesItsReaderPanic(t *testing.T) {
	type messages struct{ Sink PlainSink }
	exact, codec := exactFor[league](t), codecOf[messages](t)
	snapshot, err := exact.Append(nil, newLeague(3))
	require.NoError(t, err)
	schemas, values := []wire.Schema{exact.Schema(), codec.Schema()}, [][]byte{snapshot, marshal(t, &messages{*sink()})}
	seeds, read := 4000, 0
	if testing.Short() {
		seeds = 400
	}
	for seed := range uint64(seeds) {
		described, err := schemas[seed%2].AppendBinary(nil)
		require.NoError(t, err)
		var l layout.Layout
		require.NoError(t, wire.Unmarshal(described[8:], &l))
		random := rand.New(rand.NewPCG(seed, 0))
		for range 1 + random.IntN(2) {
			mutate(&l, random)
		}
		var s wire.Schema
		if s.UnmarshalBinary(append(make([]byte, 8), marshal(t, &l)...)) != nil {
			continue
		}
		require.NotPanics(t, func() {
			if _, err := s.Inspect(values[seed%2]); err == nil {
				read++
			}
			state := newLeague(3)
			_ = codec.UnmarshalStored(&s, values[seed%2], new(messages))
			_ = exact.UnmarshalStored(&s, values[seed%2], state)
			if hash, err := exact.StoredHash(&s); err == nil {
				_, _ = hash(state)
			}
		}, "seed %d", seed)
	}
	assert.Greater(t, read, seeds/10)
}

func mutate(l *layout.Layout, random *rand.Rand) {
	n, other := &l.Nodes[random.IntN(len(l.Nodes))], l.Nodes[random.IntN(len(l.Nodes))]
	switch part := random.IntN(max(1, len(n.Parts))); random.IntN(8) {
	case 0:
		n.Kind = layout.Kind(random.IntN(26))
	case 1:
		n.Top = random.Uint64() >> random.IntN(65)
	case 2:
		n.Optional, n.Length = other.Optional, other.Length
	case 3:
		n.Integer, n.Float, n.Zero = other.Integer, other.Float, other.Zero
	case 4:
		n.Parts = other.Parts
	case 5:
		*n = other
	case 6:
		if len(n.Parts) > 0 {
			n.Parts[part].Node = uint32(random.IntN(len(l.Nodes)))
		}
	default:
		if len(n.Parts) > 0 {
			n.Parts[part].Name = []string{"", ".", "[", "[0]", "A[1].B", "Score", "Value"}[random.IntN(7)]
		}
	}
}

func FuzzStoredState(f *testing.F) {
	before, after := exactFor[league](f), exactFor[editedLeague](f)
	described, err := new(before.Schema()).AppendBinary(nil)
	require.NoError(f, err)
	for _, round := range []int8{3, -100} {
		snapshot, err := before.Append(nil, newLeague(round))
		require.NoError(f, err)
		f.Add(described, snapshot)
	}
	f.Fuzz(func(t *testing.T, described, snapshot []byte) {
		var s wire.Schema
		if err := s.UnmarshalBinary(described); err != nil {
			require.ErrorIs(t, err, wire.ErrData)
			return
		}
		var state editedLeague
		_, _ = s.Inspect(snapshot)
		_ = after.UnmarshalStored(&s, snapshot, &state)
		_, _ = registry.UnmarshalStored(&s, snapshot)
		if hash, err := after.StoredHash(&s); err == nil {
			_, _ = hash(&state)
		}
	})
}
