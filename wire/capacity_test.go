package wire_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire"
)

type depot struct {
	Empty  []int
	Full   []byte
	Rows   [][]int16
	Same   [][]int16
	ByName map[string][]byte
	Shape  Shape
	Boxed  *[]int
}

func newDepot() *depot {
	rows := append(make([][]int16, 0, 5), make([]int16, 1, 7), nil, []int16{})
	return &depot{
		Empty: make([]int, 0, 100_000), Full: make([]byte, 3), Rows: rows, Same: rows,
		ByName: map[string][]byte{"a": make([]byte, 2, 9), "b": make([]byte, 5)},
		Shape:  &Polygon{make([]int8, 1, 4)}, Boxed: new(make([]int, 2, 3)),
	}
}

func (d *depot) capacities() []int {
	return []int{
		cap(d.Empty), cap(d.Full), cap(d.Rows), cap(d.Rows[0]), cap(d.Rows[1]), cap(d.Rows[2]), cap(d.Same),
		cap(d.ByName["a"]), cap(d.ByName["b"]), cap(d.Shape.(*Polygon).Corners), cap(*d.Boxed),
	}
}

func TestASnapshotKeepsEverySlicesCapacity(t *testing.T) {
	live := newDepot()
	history, err := wire.NewHistory(live)
	require.NoError(t, err)
	var saved wire.Saved[depot]
	require.NoError(t, history.Save(&saved))
	stored := history.Exact().Schema()
	for _, from := range []*wire.Saved[depot]{nil, &saved} {
		snapshot, err := history.Append(nil, from)
		require.NoError(t, err)
		var loaded depot
		require.NoError(t, history.Exact().Unmarshal(snapshot, &loaded))
		assert.Equal(t, live.capacities(), loaded.capacities())

		var edited struct {
			Added  bool
			Empty  []int
			Full   []byte
			Rows   [][]int16
			Same   [][]int16
			ByName map[string][]byte
			Shape  Shape
			Boxed  *[]int
		}
		require.NoError(t, loadByName(t, &stored, snapshot, &edited))
		loaded = depot{edited.Empty, edited.Full, edited.Rows, edited.Same, edited.ByName, edited.Shape, edited.Boxed}
		assert.Equal(t, live.capacities(), loaded.capacities())
	}
}

func TestACopyKeepsEverySlicesCapacity(t *testing.T) {
	var copied, restored depot
	require.NoError(t, exactFor[depot](t).Copy(&copied, newDepot()))
	require.NoError(t, exactFor[depot](t).Restore(&restored, newDepot()))
	assert.Equal(t, newDepot().capacities(), copied.capacities())
	assert.Equal(t, newDepot().capacities(), restored.capacities())
}

func loadByName[T any](t *testing.T, stored *wire.Schema, snapshot []byte, v *T) error {
	return exactFor[T](t).UnmarshalStored(stored, snapshot, v)
}

func TestTheLargestSpareCapacityGivesWay(t *testing.T) {
	exact := exactFor[[3][]byte](t)
	snapshot, err := exact.Append(nil, &[3][]byte{make([]byte, 1, 16<<20), make([]byte, 0, 64), make([]byte, 0, 1<<20)})
	require.NoError(t, err)
	var loaded [3][]byte
	require.NoError(t, exact.Unmarshal(snapshot, &loaded))
	assert.Equal(t, []int{1, 64, 1 << 20}, []int{cap(loaded[0]), cap(loaded[1]), cap(loaded[2])})
}

func TestSpareCapacityIsNotTrusted(t *testing.T) {
	type hoard struct {
		Coins   []int64
		Nil     []int64
		Pointer *uint8
		Filler  [4]bool // ends the value on a whole byte
	}
	exact := exactFor[hoard](t)
	stored := exact.Schema()
	bare, err := exact.Append(nil, &hoard{Coins: []int64{}, Pointer: new(uint8)})
	require.NoError(t, err)
	withSpares := func(numbers ...uint64) []byte {
		snapshot := append(slices.Clone(bare), 0)
		for _, number := range numbers {
			snapshot = binary.AppendUvarint(snapshot, number)
		}
		return snapshot
	}
	var loaded hoard
	require.NoError(t, exact.Unmarshal(withSpares(1, 0, 9), &loaded))
	require.Equal(t, 9, cap(loaded.Coins))
	for name, snapshot := range map[string][]byte{
		"too much": withSpares(1, 0, 1<<40), "nil": withSpares(1, 1, 1), "a pointer": withSpares(1, 2, 1),
		"no slot": withSpares(1, 3, 1), "twice": withSpares(2, 0, 1, 0, 1), "cut short": withSpares(1<<40, 0, 1),
	} {
		assert.ErrorIs(t, exact.Unmarshal(snapshot, new(hoard)), wire.ErrData, name)
		_, err := stored.Inspect(snapshot)
		assert.ErrorIs(t, err, wire.ErrData, name)
	}
	assert.ErrorIs(t, exact.Unmarshal(withSpares(1, 0, 5<<20), new(hoard)), wire.ErrData, "the limit is in bytes")
}

// A cartridge points at one of its own banks.
type cartridge struct {
	banks   [2]byte
	current *byte
}

func (c *cartridge) AppendBinary(dst []byte) ([]byte, error) { return append(dst, c.banks[:]...), nil }

func (c *cartridge) UnmarshalBinary(data []byte) error {
	copy(c.banks[:], data)
	c.current = &c.banks[1]
	return nil
}

func TestAValueThatSavesItselfIsLoadedWhereItStays(t *testing.T) {
	exact := exactFor[[]cartridge](t)
	snapshot, err := exact.Append(nil, new(make([]cartridge, 1, 8)))
	require.NoError(t, err)
	var loaded []cartridge
	require.NoError(t, exact.Unmarshal(snapshot, &loaded))
	assert.Equal(t, 8, cap(loaded))
	assert.Same(t, &loaded[0].banks[1], loaded[0].current)
}

func TestAnAddedSliceKeepsItsCapacity(t *testing.T) {
	type before struct{ Day int }
	type after struct {
		Day   int
		Depot *depot
	}
	stored := exactFor[before](t).Schema()
	snapshot, err := exactFor[before](t).Append(nil, &before{3})
	require.NoError(t, err)
	loaded := after{Depot: newDepot()}
	require.NoError(t, loadByName(t, &stored, snapshot, &loaded))
	assert.Equal(t, newDepot().capacities(), loaded.Depot.capacities())
}

func TestRowsOfOneArrayDoNotEachGetAllOfIt(t *testing.T) {
	grid := make([]byte, 1<<20)
	var loaded struct{ Rows [][]byte }
	for row := range 1 << 10 {
		loaded.Rows = append(loaded.Rows, grid[row:row+1])
	}
	require.NoError(t, wire.Load(save(t, struct{}{}), &loaded))
	spare := 0
	for _, row := range loaded.Rows {
		spare += cap(row) - len(row)
	}
	assert.LessOrEqual(t, spare, 32<<20)
}

func TestSpareCapacityIsBoundedWhenElementsHaveGrown(t *testing.T) {
	exact := exactFor[[2][]uint8](t)
	stored := exact.Schema()
	snapshot, err := exact.Append(nil, &[2][]uint8{make([]uint8, 1, 15<<20), make([]uint8, 0, 64)})
	require.NoError(t, err)
	var loaded [2][]uint64
	require.NoError(t, loadByName(t, &stored, snapshot, &loaded))
	assert.Equal(t, []int{1, 64}, []int{cap(loaded[0]), cap(loaded[1])})
}

func TestAHistoryOfVersion1ReadsItsOwnSnapshots(t *testing.T) {
	live := newDepot()
	history, err := wire.NewHistoryVersion1(live, 0)
	require.NoError(t, err)
	snapshot, err := history.Append(nil, nil)
	require.NoError(t, err)
	var loaded depot
	require.NoError(t, history.Exact().Unmarshal(snapshot, &loaded))
	assert.Equal(t, live, &loaded)
}

func TestASliceOfEmptyElementsKeepsItsCapacity(t *testing.T) {
	live := make([]struct{}, 1, 8)
	history, err := wire.NewHistory(&live)
	require.NoError(t, err)
	var saved wire.Saved[[]struct{}]
	require.NoError(t, history.Save(&saved))
	for _, from := range []*wire.Saved[[]struct{}]{nil, &saved} {
		snapshot, err := history.Append(nil, from)
		require.NoError(t, err)
		var loaded []struct{}
		require.NoError(t, history.Exact().Unmarshal(snapshot, &loaded))
		assert.Equal(t, 8, cap(loaded))
	}
	var copied []struct{}
	require.NoError(t, history.Exact().Copy(&copied, &live))
	assert.Equal(t, 8, cap(copied))
}
