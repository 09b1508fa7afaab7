package address_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire/internal/address"
)

func TestTablesAndSetsAgreeWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var table address.Table
	var set address.Set
	for _, span := range []int{100, 1 << 30, 100_000, 10} {
		table.Reset()
		set.Reset()
		want := map[address.Key]int{}
		for i := range 1000 {
			k := address.Key{Address: uintptr(1 + random.IntN(span)), Kind: random.Uint32N(3)}
			last, known := want[k]
			index, found := table.Find(k).Index()
			require.Equal(t, []any{last, known, known, !known}, []any{index, found, set.Has(k), set.Add(k)}, k)
			table.Set(table.Find(k), k, i)
			want[k] = i
		}
	}
}

func TestASetForgetsOnlyTheKeyRemoved(t *testing.T) {
	var set address.Set
	set.Reset()
	key, neighbour := address.Key{Address: 64}, address.Key{Address: 72}
	require.False(t, set.Remove(key))
	set.Add(key)
	set.Add(neighbour)
	require.True(t, set.Remove(key))
	require.False(t, set.Remove(key))
	require.False(t, set.Has(key))
	require.True(t, set.Has(neighbour))
}

func TestRangesFindExactlyTheOverlaps(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var ranges address.Ranges
	for range 500 {
		ranges.Reset()
		// They lie around the end of a page.
		const base = 4000
		taken := make([]bool, 400)
		for isNew := true; isNew; {
			start, size := random.IntN(200), random.IntN(1<<random.IntN(8)+1)
			isNew = !slices.Contains(taken[start:start+size], true)
			require.Equal(t, isNew, ranges.Add(uintptr(base+start), uintptr(size)), "%d bytes from %d", size, start)
			for i := range size {
				taken[start+i] = true
			}
		}
	}
}
