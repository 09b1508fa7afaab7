package wire_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire"
)

func historyOf[T any](t testing.TB, live *T) *wire.History[T] {
	history, err := wire.NewHistory(live)
	require.NoError(t, err)
	return history
}

func savedBy[T any](t testing.TB, history *wire.History[T]) *wire.Saved[T] {
	saved := new(wire.Saved[T])
	require.NoError(t, history.Save(saved))
	return saved
}

// A bitset saves itself, and restores in place.
type bitset struct{ words []byte }

func (b *bitset) AppendBinary(data []byte) ([]byte, error) { return append(data, b.words...), nil }

func (b *bitset) UnmarshalBinary(data []byte) error {
	b.words = append(b.words[:0], data...)
	return nil
}

// A rig holds one of each kind of reference. Each leads to its own memory, to a constant, or to another rig's.
type rig struct {
	Number *int
	List   []int16
	Index  map[string]int
	Shape  Shape
	Gold   big.Int
	Purse  *big.Int
	Flags  bitset
	Mask   *bitset
	When   time.Time
}

type yard struct {
	mu     sync.Mutex
	Main   rig
	Rigs   []rig
	Named  map[int]rig
	Shared [2]*rig
	Log    bytes.Buffer
	Steps  atomic.Int64
	Random rand.PCG
}

func newRig(n int) rig {
	return rig{
		Number: &n, List: []int16{int16(n), 1, 2, 3}, Index: map[string]int{"n": n}, Shape: &Polygon{[]int8{int8(n)}},
		Gold: *big.NewInt(int64(n) << 40), Purse: big.NewInt(int64(n)), Flags: bitset{[]byte{byte(n), 1}}, Mask: &bitset{[]byte{byte(n)}},
		When: time.Unix(int64(n), 0).UTC(),
	}
}

func (r *rig) String() string {
	if r.Number == nil {
		return "empty"
	}
	return fmt.Sprint(*r.Number, r.List, r.Index, r.Shape, &r.Gold, r.Purse, r.Flags, r.Mask, r.When)
}

func (y *yard) rigs() []*rig {
	all := []*rig{&y.Main, y.Shared[0], y.Shared[1]}
	for i := range y.Rigs {
		all = append(all, &y.Rigs[i])
	}
	for _, key := range slices.Sorted(maps.Keys(y.Named)) {
		all = append(all, new(y.Named[key]))
	}
	return all
}

func (y *yard) values() string { return fmt.Sprint(y.rigs(), y.Log.String(), y.Steps.Load(), y.Random) }

// addresses lists where every reference leads.
func (y *yard) addresses() (all []string) {
	for _, r := range y.rigs() {
		all = append(all, strings.Fields(fmt.Sprintf("%p %p %p %p %p %p", r.Number, r.List, r.Index, r.Shape, r.Purse, r.Mask))...)
	}
	return append(all, fmt.Sprintf("%p", y.Shared[0]), fmt.Sprintf("%p", y.Shared[1]))
}

// sharing says which references lead to the same place, whatever that is.
func (y *yard) sharing() (first []int) {
	all := y.addresses()
	for _, address := range all {
		first = append(first, slices.Index(all, address))
	}
	return first
}

// A mutator changes a yard as a game would: it writes to what the yard owns, and only points at constants.
type mutator struct {
	*rand.Rand
	constants []rig
	overlaps  bool // it also takes overlapping subslices and inner pointers
}

func newMutator(seed uint64, overlaps bool) (mutator, *yard) {
	m := mutator{rand.New(rand.NewPCG(seed, 0)), []rig{newRig(101), newRig(102), newRig(103)}, overlaps}
	return m, &yard{Main: newRig(1), Named: map[int]rig{}, Shared: [2]*rig{new(newRig(2)), new(m.constants[0])}}
}

func (m mutator) constantsNow() string {
	return fmt.Sprint(&m.constants[0], &m.constants[1], &m.constants[2])
}

func (m mutator) step(y *yard) {
	all := y.rigs()
	r, other := all[m.IntN(len(all))], all[m.IntN(len(all))]
	switch m.IntN(12) {
	case 0:
		*r = m.constants[m.IntN(3)]
	case 1:
		r.Number, r.List, r.Index, r.Shape, r.Purse, r.Mask = other.Number, other.List, other.Index, other.Shape, other.Purse, other.Mask
		r.Gold, r.Flags = *new(big.Int).Set(&other.Gold), bitset{slices.Clone(other.Flags.words)}
	case 2:
		*r = newRig(m.IntN(50))
	case 3:
		y.Rigs = append(y.Rigs, newRig(m.IntN(50)))
	case 4:
		if len(y.Rigs) > 0 {
			y.Rigs = append(y.Rigs[:0], y.Rigs[1:]...)
		}
	case 5:
		y.Named[m.IntN(4)] = newRig(m.IntN(50))
	case 6:
		delete(y.Named, m.IntN(4))
	case 7:
		y.Shared[m.IntN(2)] = []*rig{y.Shared[0], new(newRig(m.IntN(50)))}[m.IntN(2)]
	case 8:
		if m.overlaps {
			r.List = r.List[min(1, len(r.List)-1):]
		}
		if m.overlaps && len(y.Rigs) > 0 {
			y.Shared[0] = &y.Rigs[0]
		}
	default:
		if *r.Number < 100 {
			*r.Number = m.IntN(50)
			r.List[0]++
			r.Index[fmt.Sprint(m.IntN(3))]++
			r.Shape.(*Polygon).Corners[0]++
			r.Gold.Add(&r.Gold, big.NewInt(1))
			r.Purse.Add(r.Purse, big.NewInt(1))
			r.Flags.words[0]++
			r.Mask.words[0]++
		}
	}
	y.Log.WriteByte('a' + byte(y.Random.Uint64()%26))
	y.Log.Next(m.IntN(2))
	y.Steps.Add(1)
}

func TestRollbacksRestoreTheStateAndNothingElse(t *testing.T) {
	for seed := range uint64(30) {
		m, live := newMutator(seed, true)
		constants, history := m.constantsNow(), historyOf(t, live)
		var ring [4]struct {
			saved     wire.Saved[yard]
			values    string
			addresses []string
		}
		for frame := range 40 {
			slot := &ring[frame%len(ring)]
			require.NoError(t, history.Save(&slot.saved))
			slot.values, slot.addresses = live.values(), live.addresses()
			for range 3 {
				m.step(live)
			}
			if earlier := &ring[m.IntN(len(ring))]; m.IntN(3) == 0 && earlier.addresses != nil {
				require.NoError(t, history.Restore(&earlier.saved))
				require.Equal(t, earlier.values, live.values(), "seed %d", seed)
				require.Equal(t, earlier.addresses, live.addresses(), "seed %d", seed)
				require.Equal(t, hashOf(t, live), hashOf(t, earlier.saved.State()), "seed %d", seed)
			}
			require.Equal(t, slot.values, slot.saved.State().values(), "seed %d", seed)
			require.Equal(t, constants, m.constantsNow(), "seed %d", seed)
		}
	}
}

func TestLoadsAndCopiesKeepAliasesAndWriteOnlyFreshMemory(t *testing.T) {
	exact := exactOf[yard](t)
	for seed := range uint64(30) {
		m, live := newMutator(seed, false)
		other, target := newMutator(seed+100, true)
		constants, history := other.constantsNow(), historyOf(t, live)
		viaSnapshot := func(saved *wire.Saved[yard]) error {
			snapshot, err := history.Append(nil, saved)
			return errors.Join(err, exact.Unmarshal(snapshot, target))
		}
		for _, load := range []func() error{
			func() error { return viaSnapshot(nil) },
			func() error { return viaSnapshot(savedBy(t, history)) },
			func() error { return exact.Copy(target, live) },
			func() error { return exact.Restore(target, live) },
		} {
			for range 15 {
				m.step(live)
				other.step(target)
			}
			held := *target.Shared[1]
			heldBefore, values, addresses := held.String(), live.values(), live.addresses()
			require.NoError(t, load(), "seed %d", seed)
			require.Equal(t, values, target.values(), "seed %d", seed)
			require.Equal(t, live.sharing(), target.sharing(), "seed %d", seed)
			require.Equal(t, addresses, live.addresses(), "seed %d", seed)
			require.Equal(t, constants, other.constantsNow(), "seed %d", seed)
			require.Equal(t, heldBefore, held.String(), "seed %d", seed)
			for _, address := range target.addresses() {
				require.NotContains(t, addresses, address, "seed %d", seed)
			}
		}
	}
}

// The race detector sees a write even if it stores what was there.
func TestMatchesInOneProcessMayShareConstants(t *testing.T) {
	constant := newRig(101)
	var matches sync.WaitGroup
	for range 2 {
		matches.Go(func() {
			live := &yard{Main: constant, Shared: [2]*rig{&constant}}
			history := historyOf(t, live)
			saved := savedBy(t, history)
			live.Main = newRig(1)
			assert.NoError(t, history.Restore(saved))
			assert.Equal(t, constant.String(), live.Main.String())
		})
	}
	matches.Wait()
}

func TestARollbackKeepsATimeAsItWas(t *testing.T) {
	for _, then := range []time.Time{time.Date(2020, 3, 1, 0, 0, 0, 0, time.FixedZone("Moon", 3600)), time.Now()} {
		live := &struct{ At []*time.Time }{[]*time.Time{new(then)}}
		history := historyOf(t, live)
		saved := savedBy(t, history)
		*live.At[0] = time.Unix(0, 0).UTC()
		require.NoError(t, history.Restore(saved))
		assert.True(t, then == *live.At[0] && then == *saved.State().At[0]) //nolint:staticcheck // Equal ignores the zone
	}
}

func TestARollbackKeepsEmptyMapsUsableAndLocksAsTheyAre(t *testing.T) {
	live := &yard{Named: map[int]rig{}}
	history := historyOf(t, live)
	saved := savedBy(t, history)
	live.Named = nil
	live.mu.Lock()
	require.NoError(t, history.Restore(saved))
	assert.False(t, live.mu.TryLock())
	assert.NotNil(t, live.Named)
	assert.NotNil(t, saved.State().Named)
	assert.Nil(t, live.Main.Index)
}

func TestARollbackLeavesSkippedFields(t *testing.T) {
	type state struct {
		Units []unit
		ByID  map[int]unit
		Level *int `wire:"-"`
	}
	old, current := new(int), new(int)
	live := &state{[]unit{{Name: "a", Sprite: old}, {Name: "b", Sprite: old}}, map[int]unit{1: {Sprite: old}, 2: {Sprite: old}}, old}
	history := historyOf(t, live)
	saved := savedBy(t, history)
	first, err := history.SaveFirst(true)
	require.NoError(t, err)
	live.Units = slices.Delete(live.Units, 1, 2)
	live.Units[0].Sprite, live.ByID[1], live.Level = current, unit{Name: "x", Sprite: current}, current
	delete(live.ByID, 2)
	require.NoError(t, history.Restore(saved))
	kept := func() []bool {
		return []bool{live.Units[0].Sprite == old, live.Units[1].Sprite == old, live.ByID[1].Sprite == old, live.ByID[2].Sprite == old, live.Level == old}
	}
	assert.Equal(t, []bool{false, true, false, true, false}, kept())
	assert.Empty(t, live.ByID[1].Name)
	require.NoError(t, history.Restore(first))
	assert.Equal(t, []bool{true, true, true, true, true}, kept())
}

// A console's methods panic until its machine is built.
type console struct {
	Rounds  []int
	machine *emulator
}

func (c *console) AppendBinary(b []byte) ([]byte, error) { return c.machine.AppendBinary(b) }
func (c *console) UnmarshalBinary(b []byte) error        { return c.machine.UnmarshalBinary(b) }

func TestTheFirstStateIsKeptWithoutItsMethods(t *testing.T) {
	live := &console{Rounds: []int{1}}
	history := historyOf(t, live)
	first, err := history.SaveFirst(true)
	require.NoError(t, err)
	_, err = history.HashFirst(true)
	require.NoError(t, err)
	saved := new(wire.Saved[console])
	for _, size := range []int{1000, 2000} {
		live.machine, live.Rounds[0] = newEmulator(), 2
		live.machine.bus.ram = make([]byte, size)
		require.NoError(t, history.Save(saved))
		assert.Equal(t, hashOf(t, live), hashOf(t, saved.State()))
		require.NoError(t, history.Restore(first))
		assert.Equal(t, &console{Rounds: []int{1}}, live)
		assert.Equal(t, live, first.State())
	}
}

func TestVersion1KeepsItsFingerprintChecksumAndSnapshot(t *testing.T) {
	type bank struct {
		mu    sync.Mutex
		Gold  big.Int
		Count atomic.Int32
		Names []string
	}
	history, err := wire.NewHistoryVersion1(new(bank), 0xe28b3e19bde1d7fc)
	require.NoError(t, err)
	exact := history.Exact()
	loaded := new(bank)
	require.NoError(t, exact.Unmarshal(unhex(t, "00000000000000000e401f00000000000038000000183010e6e606"), loaded))
	assert.Equal(t, "-1000 7 [ann]", fmt.Sprint(&loaded.Gold, loaded.Count.Load(), loaded.Names))
	assert.True(t, loaded.mu.TryLock())
	sum, err := exact.Hash(loaded)
	require.NoError(t, err)
	assert.Equal(t, [2]uint64{0xe28b3e19bde1d7fc, 0x6b5d490773d1d201}, [2]uint64{exact.Fingerprint(), sum})
}
