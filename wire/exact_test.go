package wire_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire"
	"github.com/instep-netcode/instep/wire/internal/trial"
)

type unit struct {
	Name   string
	Path   []int16
	Sprite *int `wire:"-"`
}

type world struct {
	Score  [2]uint8 `wire:"range=0..9"`
	Puck   struct{ Vel struct{ X, Y Num } }
	Trump  Suit
	Heat   float32
	Units  []unit
	ByID   map[int32]*unit
	Boss   *unit
	Shape  Shape
	Gun    *Gun
	Random rand.PCG
	frame  int
	Level  *string `wire:"-"`
	OnGoal func()  `wire:"-"`
}

func newWorld() *world {
	return &world{
		Units: []unit{{Name: "a", Path: []int16{1}}, {Name: "b", Path: []int16{2}}, {Name: "c", Path: []int16{3}}},
		ByID:  map[int32]*unit{1: {Path: []int16{4}}, 2: {}}, Boss: &unit{Path: []int16{}}, Shape: &Polygon{[]int8{5}},
		Gun: rifle, Random: *rand.NewPCG(1, 2), frame: -7, Level: new("cave"),
	}
}

func exactOf[T any](t testing.TB) *wire.Exact[T] {
	exact, err := wire.ExactFor[T]()
	require.NoError(t, err)
	return exact
}

func hashOf[T any](t testing.TB, v *T) uint64 {
	sum, err := exactOf[T](t).Hash(v)
	require.NoError(t, err)
	return sum
}

func copyOf[T any](t testing.TB, v *T) *T {
	copied := new(T)
	require.NoError(t, exactOf[T](t).Copy(copied, v))
	return copied
}

func TestRandomWorlds(t *testing.T) { require.True(t, trial.ExactLaws[world](t, 1)) }

func TestWhatCannotBeRestoredIsRefusedWithItsCure(t *testing.T) {
	_, err := wire.ExactFor[PlainSink]()
	assert.ErrorContains(t, err, `PlainSink.Floats: the tag "half" rounds the value`)
	_, err = wire.ExactFor[struct {
		Speed Num `wire:"range=-4..4,step=0.01"`
	}]()
	assert.ErrorContains(t, err, "Speed: the tag")
	_, err = wire.ExactFor[struct{ inner struct{ done chan int } }]()
	assert.ErrorContains(t, err, "inner.done: a chan cannot be saved; tag the field")
	assert.ErrorIs(t, err, wire.ErrType)
}

func TestACopySharesOnlyConstants(t *testing.T) {
	original := newWorld()
	shallow := *original
	require.NoError(t, exactOf[world](t).Copy(&shallow, original))
	for _, copied := range []*world{copyOf(t, original), &shallow} {
		assert.Equal(t, newWorld(), copied)
		assert.Same(t, rifle, copied.Gun)
		assert.Same(t, original.Level, copied.Level)
		copied.Units[0].Path[0]++
		copied.ByID[1].Path[0]++
		delete(copied.ByID, 2)
		copied.Boss.Name = "changed"
		copied.Shape.(*Polygon).Corners[0]++
		assert.Equal(t, newWorld(), original)
	}
}

func TestNilAndEmptySurviveButHashAlike(t *testing.T) {
	type lists struct {
		S []int
		M map[int]int
	}
	exact, values := exactOf[lists](t), []lists{{}, {[]int{}, map[int]int{}}}
	for _, want := range values {
		for _, old := range []lists{{}, {[]int{1}, map[int]int{1: 1}}} {
			copied, received := copyOf(t, &old), copyOf(t, &old)
			require.NoError(t, exact.Copy(copied, &want))
			snapshot, err := exact.Append(nil, &want)
			require.NoError(t, err)
			require.NoError(t, exact.Unmarshal(snapshot, received))
			assert.Equal(t, []lists{want, want}, []lists{*copied, *received})
		}
	}
	assert.Equal(t, hashOf(t, &values[0]), hashOf(t, &values[1]))
}

func TestRollingBackADeletion(t *testing.T) {
	exact, live := exactOf[world](t), newWorld()
	saved := copyOf(t, live)
	snapshot, err := exact.Append(nil, live)
	require.NoError(t, err)
	for _, rollBack := range []func() error{func() error { return exact.Restore(live, saved) }, func() error { return exact.Unmarshal(snapshot, live) }} {
		live.Units = append(live.Units[:0], live.Units[1:]...) // the spare element shares the last one's Path
		require.NoError(t, rollBack())
		assert.Equal(t, newWorld(), live)
	}
}

func TestRestoreKeepsSkippedFieldsWhereItHasThem(t *testing.T) {
	old, current := new(int), new(int)
	saved, live := newWorld(), newWorld()
	saved.Units[0].Sprite, saved.Units[2].Sprite, saved.Boss.Sprite, saved.ByID[1].Sprite = old, old, old, old
	live.Units, live.Boss, live.Level = live.Units[:1], nil, new("town")
	live.Units[0].Sprite, live.ByID[1].Sprite = current, current
	require.NoError(t, exactOf[world](t).Restore(live, saved))
	assert.Equal(t, "town", *live.Level)
	assert.Same(t, current, live.Units[0].Sprite)
	assert.Same(t, current, live.ByID[1].Sprite)
	assert.Same(t, old, live.Units[2].Sprite)
	assert.Same(t, old, live.Boss.Sprite)
	assert.Equal(t, hashOf(t, saved), hashOf(t, live))
}

func TestAValueOutsideItsTagOnlyEnlargesTheSnapshot(t *testing.T) {
	exact, v := exactOf[world](t), newWorld()
	packed, err := exact.Append(nil, v)
	require.NoError(t, err)
	require.NoError(t, exact.Check(v))
	v.Score[1] = 200
	wide, err := exact.Append(nil, v)
	require.NoError(t, err)
	assert.Greater(t, len(wide), len(packed))
	got := newWorld()
	require.NoError(t, exact.Unmarshal(wide, got))
	assert.Equal(t, v, got)
	assert.ErrorContains(t, exact.Check(v), "world.Score[1]: 200 does not fit")
	assert.NoError(t, exact.CheckSharing(v))
}

func TestWhatASnapshotCannotExpressIsNamedWithItsCure(t *testing.T) {
	for want, spoil := range map[string]func(w *world){
		"world.Boss: shares storage with Units, which a snapshot cannot express; refer to it by index": func(w *world) { w.Boss = &w.Units[1] },
		"Boss: shares storage with Units,":                 func(w *world) { w.Units, w.Boss = w.Units[:1:1], &w.Units[0] },
		"Units[1].Path: shares storage with Units[0].Path": func(w *world) { all := make([]int16, 4); w.Units[0].Path, w.Units[1].Path = all[:2], all[2:] },
		"Boss.Path: shares storage with ByID[1].Path":      func(w *world) { w.Boss.Path = w.ByID[1].Path[:0] },
		"Gun: the *wire_test.Gun does not point into":      func(w *world) { w.Gun = &Gun{} },
	} {
		w := newWorld()
		spoil(w)
		assert.ErrorContains(t, exactOf[world](t).Check(w), want)
		history := historyOf(t, w)
		for _, saved := range []*wire.Saved[world]{nil, savedBy(t, history)} {
			_, err := history.Append(nil, saved)
			assert.ErrorContains(t, err, want)
			assert.ErrorIs(t, err, wire.ErrValue)
		}
	}
}

func TestAPointerIntoTheStateItselfIsRefusedUnlessItLeadsToAConstant(t *testing.T) {
	type state struct {
		Moves [2]int `wire:"-"`
		Score int
		At    *int
	}
	exact, v := exactOf[state](t), new(state)
	v.At = &v.Score
	assert.ErrorContains(t, exact.CheckSharing(v), "At: shares storage with the state itself")
	v.At = &v.Moves[1]
	assert.NoError(t, exact.CheckSharing(v))
}

func TestASharedSliceKeepsItsSpareCapacityInASnapshot(t *testing.T) {
	type state struct{ A, B []int }
	live, loaded := &state{A: make([]int, 1, 4)}, new(state)
	live.B = live.A
	history := historyOf(t, live)
	snapshot, err := history.Append(nil, savedBy(t, history))
	require.NoError(t, err)
	require.NoError(t, history.Exact().Unmarshal(snapshot, loaded))
	loaded.A = append(loaded.A, 0)
	loaded.A[0] = 7
	assert.Equal(t, []int{7}, loaded.B)
}

func TestASharedSliceGainsNoSpareCapacityInASnapshot(t *testing.T) {
	type state struct{ A, B []int32 }
	exact := exactOf[state](t)
	for length := 1; length < 20; length++ { // the allocator rounds most of these up
		full := make([]int32, length)
		data, err := exact.Append(nil, &state{full, full})
		require.NoError(t, err)
		var got state
		require.NoError(t, exact.Unmarshal(data, &got))
		require.Same(t, &got.A[0], &got.B[0])
		got.A = append(got.A, 1)
		got.A[0] = 9
		require.Zero(t, got.B[0], "an append parts slices of %d elements, as it does for the sender", length)
	}
}

func TestALoadKeepsSkippedFieldsHoweverDeepTheyLie(t *testing.T) {
	type leaf struct {
		Value int
		Cache int `wire:"-"`
	}
	type state struct{ Rows map[int][]*leaf }
	exact := exactOf[state](t)
	data, err := exact.Append(nil, &state{map[int][]*leaf{1: {{Value: 2}}}})
	require.NoError(t, err)
	got := state{map[int][]*leaf{1: {{Value: 1, Cache: 7}}}}
	require.NoError(t, exact.Unmarshal(data, &got))
	assert.Equal(t, leaf{Value: 2, Cache: 7}, *got.Rows[1][0])
}

func TestSharingLevelByLevelIsAnErrorNotAHang(t *testing.T) {
	type level struct {
		Ballast     [1 << 18]byte
		Left, Right *level
	}
	top := new(level)
	for range 40 {
		top = &level{Left: top, Right: top}
	}
	_, err := exactOf[level](t).Hash(top)
	assert.ErrorContains(t, err, "too large to compare")
}

func TestCyclesAreErrorsNotHangs(t *testing.T) {
	type knot struct {
		Left, Right *knot
		List        []knot
		Index       map[int]knot
	}
	exact := exactOf[knot](t)
	for _, tie := range []func(k *knot){
		func(k *knot) { k.Left, k.Right = k, k },
		func(k *knot) { k.Left = &knot{Right: &knot{}}; k.Left.Right.Left = k.Left },
		func(k *knot) { k.List = make([]knot, 2); k.List[1].List = k.List },
		func(k *knot) { k.Index = map[int]knot{}; k.Index[0] = *k },
	} {
		k := new(knot)
		tie(k)
		_, hashErr := exact.Hash(k)
		_, appendErr := exact.Append(nil, k)
		for _, err := range []error{hashErr, appendErr, exact.Check(k)} {
			assert.ErrorContains(t, err, "pointers form a cycle")
		}
		_, differs := exact.Diff(k, k)
		assert.False(t, differs)
		assert.Less(t, exact.Size(k), 10_000)
	}
}

func TestDiffNamesTheFirstDifference(t *testing.T) {
	for want, change := range map[wire.Difference]func(w *world){
		{"Puck.Vel.X", "0", "1.25"}:                             func(w *world) { w.Puck.Vel.X, w.frame = 5<<14, 0 },
		{"Trump", "clubs", "hearts"}:                            func(w *world) { w.Trump = 2 },
		{"Trump", "clubs (0x0)", "clubs (0x4)"}:                 func(w *world) { w.Trump = 4 },
		{"Heat", "0", "-0"}:                                     func(w *world) { w.Heat = float32(math.Copysign(0, -1)) },
		{"Units", "3 elements", "1 element"}:                    func(w *world) { w.Units = w.Units[:1] },
		{"Units[1].Name", `"b"`, `"x"`}:                         func(w *world) { w.Units[1].Name = "x" },
		{"ByID[1].Path[0]", "4", "5"}:                           func(w *world) { w.ByID[1].Path[0]++ },
		{"ByID[2]", "present", "absent"}:                        func(w *world) { delete(w.ByID, 2) },
		{"ByID[0]", "absent", "present"}:                        func(w *world) { w.ByID[0] = nil },
		{"Boss", "a wire_test.unit", "nil"}:                     func(w *world) { w.Boss = nil },
		{"Shape", "a *wire_test.Polygon", "a wire_test.Square"}: func(w *world) { w.Shape = Square{} },
		{"Gun", "&{rifle}", "&{pistol}"}:                        func(w *world) { w.Gun = pistol },
		{"Random.AppendBinary()[11]", "0x01", "0x03"}:           func(w *world) { w.Random.Seed(3, 2) },
		{"frame", "-7", "0"}:                                    func(w *world) { w.frame = 0 },
	} {
		changed := newWorld()
		change(changed)
		got, differs := exactOf[world](t).Diff(newWorld(), changed)
		assert.True(t, differs)
		assert.Equal(t, want, got)
		assert.NotEqual(t, hashOf(t, newWorld()), hashOf(t, changed), want)
	}
}

type padded struct {
	A uint8
	B float64
	C [3]int16
	D [3]float32
	E int
	F bool
}

func TestHashSeesEveryFieldButNotPaddingOrNaNPayloads(t *testing.T) {
	list := make([]padded, 700) // several batches
	plain := hashOf(t, &list)
	last := &list[len(list)-1]
	unsafe.Slice(&last.A, 2)[1] = 0xff
	assert.Equal(t, plain, hashOf(t, &list))
	sums := []uint64{plain}
	for _, change := range []func(){
		func() { last.A++ }, func() { last.B = math.Inf(1) }, func() { last.C[2]++ }, func() { last.D[2]++ }, func() { last.E-- }, func() { last.F = true },
		func() { last.B, last.D[1] = math.NaN(), float32(math.NaN()) },
	} {
		change()
		require.NotContains(t, sums, hashOf(t, &list))
		sums = append(sums, hashOf(t, &list))
	}
	last.B, last.D[1] = math.Float64frombits(0xfff8000000000123), math.Float32frombits(0xffc00123)
	assert.Equal(t, sums[len(sums)-1], hashOf(t, &list))
}

func TestSavingAndHashingDoNotAllocate(t *testing.T) {
	type state struct {
		Units  []unit
		Boss   *unit
		Shape  Shape
		Bodies [300]padded
	}
	w := newWorld()
	exact, live := exactOf[state](t), &state{Units: w.Units, Boss: w.Boss, Shape: w.Shape}
	history := historyOf(t, live)
	saved := savedBy(t, history)
	assert.Zero(t, testing.AllocsPerRun(allocRuns, func() {
		if _, err := exact.Hash(live); errors.Join(err, history.Save(saved), history.Restore(saved)) != nil {
			t.Fatal("no round trip")
		}
	}))
	assert.InDelta(t, int(unsafe.Sizeof(*live)), exact.Size(live), 1000)
}

// An emulator restores in place, through a graph that a zero value lacks.
type emulator struct {
	rom    []byte
	shared *[4]byte `wire:"-"`
	bus    bus
	cpu    *cpu
	chips  map[string]any
	onBeep func()
}

type bus struct{ ram []byte }

type cpu struct {
	bus   *bus
	stack []byte // the top of ram
	pc    byte
}

func newEmulator() *emulator {
	e := &emulator{rom: []byte{3, 1, 4}, shared: new([4]byte), bus: bus{make([]byte, 1000)}, onBeep: func() {}}
	e.cpu = &cpu{bus: &e.bus, stack: e.bus.ram[990:]}
	e.chips = map[string]any{"cpu": e.cpu}
	return e
}

func (e *emulator) step() {
	c := e.chips["cpu"].(*cpu)
	c.bus.ram[0] += e.rom[c.pc%3]
	c.stack[0]++
	c.pc++
	e.onBeep()
}

func (e *emulator) AppendBinary(b []byte) ([]byte, error) {
	return append(append(b, e.cpu.pc), e.bus.ram...), nil
}

func (e *emulator) UnmarshalBinary(data []byte) error {
	if len(data) != 1+len(e.bus.ram) {
		return errors.New("not a state of this machine")
	}
	e.cpu.pc = data[0]
	copy(e.bus.ram, data[1:])
	return nil
}

func TestAStateThatSavesItself(t *testing.T) {
	exact, live := exactOf[emulator](t), newEmulator()
	live.step()
	saved, before := copyOf(t, live), hashOf(t, live)
	assert.Same(t, live.shared, saved.shared)
	assert.NoError(t, exact.Check(live))
	assert.Greater(t, exact.Size(live), 1000)

	live.step()
	after := hashOf(t, live)
	assert.Equal(t, before, hashOf(t, saved))
	ahead := copyOf(t, saved)
	ahead.step()
	assert.Equal(t, after, hashOf(t, ahead), "a copy runs as the original does")

	processor := live.cpu
	require.NoError(t, exact.Restore(live, saved))
	assert.Same(t, processor, live.cpu)
	assert.Equal(t, before, hashOf(t, live))

	snapshot, err := exact.Append(nil, ahead)
	require.NoError(t, err)
	require.NoError(t, exact.Unmarshal(snapshot, live))
	assert.Equal(t, after, hashOf(t, live))
	assert.ErrorContains(t, exact.Unmarshal([]byte{2, 0, 0}, live), "UnmarshalBinary: not a state of this machine")
}

// An arena keeps its storage where it cannot be followed, as entity systems often do.
type arena struct{ data unsafe.Pointer }

func (a *arena) AppendBinary(b []byte) ([]byte, error) { return append(b, *(*byte)(a.data)), nil }

func (a *arena) UnmarshalBinary(data []byte) error {
	if a.data == nil {
		a.data = unsafe.Pointer(new(byte))
	}
	*(*byte)(a.data) = data[0]
	return nil
}

func TestStorageBehindAnUnsafePointerIsNotShared(t *testing.T) {
	original := arena{unsafe.Pointer(new(byte(9)))}
	copied := copyOf(t, &original)
	assert.False(t, original.data == copied.data)
	assert.Equal(t, hashOf(t, &original), hashOf(t, copied))
}

func TestEmbeddingASelfSavingTypeKeepsTheOtherFields(t *testing.T) {
	type game struct {
		rand.PCG
		Score int
	}
	assert.Equal(t, &game{Score: 3}, copyOf(t, &game{Score: 3}))
	assert.NotEqual(t, hashOf(t, &game{Score: 3}), hashOf(t, &game{}))
}

func FuzzSnapshot(f *testing.F) {
	exact := exactOf[world](f)
	for seed := range uint64(8) {
		snapshot, err := exact.Append(nil, trial.Value[world](seed, true))
		require.NoError(f, err)
		f.Add(slices.Clip(snapshot))
	}
	aliased := newWorld()
	aliased.Boss, aliased.Units[2].Path = aliased.ByID[1], aliased.Units[0].Path
	snapshot, err := exact.Append(nil, aliased)
	require.NoError(f, err)
	f.Add(snapshot)
	f.Fuzz(func(t *testing.T, data []byte) {
		w := newWorld()
		if err := exact.Unmarshal(data, w); err != nil {
			require.ErrorIs(t, err, wire.ErrData)
		}
		require.NoError(t, exact.CheckSharing(w))
		require.Equal(t, hashOf(t, w), hashOf(t, copyOf(t, w)))
	})
}
