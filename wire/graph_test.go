package wire_test

import (
	"bytes"
	"container/list"
	"crypto/sha256"
	"hash"
	"log"
	"math/rand/v2"
	"os"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unique"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire"
)

// graph makes any value a graph state.
type graph[T any] struct {
	V      T
	_      func()
	hidden func(name func(unsafe.Pointer, reflect.Type))
}

func (*graph[T]) Checksum() uint64 { return 0 }

func (g *graph[T]) Pointees(name func(unsafe.Pointer, reflect.Type)) {
	if g.hidden != nil {
		g.hidden(name)
	}
}

// rollBack saves the state, spoils it, lets the collector free all that it can, and restores it.
func rollBack[T any](t *testing.T, live *graph[T], spoil func(v *T)) {
	history := historyOf(t, live)
	require.Nil(t, history.Exact())
	saved := savedBy(t, history)
	spoil(&live.V)
	runtime.GC()
	for range 1000 { // take whatever was freed
		garbage = []any{new(int), new(string), make([]int, 2), strings.Repeat("x", 8)}
	}
	require.NoError(t, history.Restore(saved))
}

var garbage any

func saveError[T any](t *testing.T, v T) error {
	return historyOf(t, &graph[T]{V: v}).Save(new(wire.Saved[graph[T]]))
}

func TestAGraphNeedsOnlyAChecksum(t *testing.T) {
	_, err := wire.NewHistory(&struct{ Body any }{})
	require.ErrorIs(t, err, wire.ErrType)
	assert.ErrorContains(t, err, "Body")
	assert.ErrorContains(t, err, "a method Checksum() uint64")

	type ring struct{ Next *ring }
	loop := new(ring)
	loop.Next = loop
	_, err = historyOf(t, loop).Hash(loop)
	assert.ErrorContains(t, err, "a method Checksum() uint64")
}

func TestSubslicesAndSpareCapacityRollBack(t *testing.T) {
	type state struct{ Tail, Head, Stack []int }
	all := []int{1, 2, 3, 4}
	live := &graph[state]{V: state{all[2:], all[:1], []int{5, 6}[:1]}}
	rollBack(t, live, func(v *state) {
		clear(all)
		v.Stack = append(v.Stack, 9, 9)
		_ = append(v.Stack[:0], 9)
		v.Tail = nil
	})
	assert.Equal(t, []int{1, 2, 3, 4}, all)
	assert.Same(t, &all[2], &live.V.Tail[0])
	assert.Equal(t, []int{5, 6}, live.V.Stack[:2])
}

func TestEveryByteOfAMostlyEmptyArrayRollsBack(t *testing.T) {
	for _, size := range []int{31, 255, 256, 777, 800} {
		live := &graph[[]byte]{V: make([]byte, size)}
		history, saved := historyOf(t, live), new(wire.Saved[graph[[]byte]])
		for used := 0; used <= size; used += 85 {
			// The save's memory is reused, and so holds other bytes where this one has zeros.
			copy(live.V, bytes.Repeat([]byte{9}, size))
			require.NoError(t, history.Save(saved))
			clear(live.V[used:])
			want := slices.Clone(live.V)
			for at := range size {
				require.NoError(t, history.Save(saved))
				live.V[at]++
				require.NoError(t, history.Restore(saved))
				require.Equal(t, want, live.V, "byte %d, with %d in use", at, used)
			}
		}
	}
}

func TestEmptyRowsRollBackAsOthersDo(t *testing.T) {
	type row struct {
		Lock  sync.Mutex
		Count *int
		Name  string
		Cache int `wire:"-"`
	}
	const rows = 100
	for last := range rows - 1 {
		live := &graph[[]row]{V: make([]row, rows)}
		live.V[last].Count = new(7)
		history := historyOf(t, live)
		saved := savedBy(t, history)
		for range 2 { // the first restore fills in the save's zeros
			*live.V[last].Count++
			live.V[rows-1] = row{Count: new(1), Name: "late", Cache: 5}
			live.V[rows-1].Lock.Lock()
			require.NoError(t, history.Restore(saved))
			require.Equal(t, 7, *live.V[last].Count)
			require.Nil(t, live.V[rows-1].Count)
			require.Empty(t, live.V[rows-1].Name)
			require.Equal(t, 5, live.V[rows-1].Cache)
			require.False(t, live.V[rows-1].Lock.TryLock())
		}
	}
}

func TestEmptyRowsHideNoPoolOrSyncMap(t *testing.T) {
	live := &graph[[]sync.Pool]{V: make([]sync.Pool, 100)}
	history := historyOf(t, live)
	saved := savedBy(t, history)
	live.V[99].Put(new(1))
	require.NoError(t, history.Restore(saved))
	assert.Nil(t, live.V[99].Get())
	assert.ErrorContains(t, saveError(t, make([]sync.Map, 64)), "a sync.Map cannot be rolled back")
}

func TestEmptyRowsAreZerosToDiffAndShared(t *testing.T) {
	live := &graph[[]int64]{V: slices.Repeat([]int64{9}, 128)}
	history := historyOf(t, live)
	reused := savedBy(t, history)
	require.NoError(t, history.Save(reused))
	clear(live.V)
	require.NoError(t, history.Save(reused))
	fresh := savedBy(t, history)
	_, differs := history.Diff(reused, fresh)
	assert.False(t, differs)
	assert.Empty(t, history.Shared(reused, fresh, fresh))

	empty := savedBy(t, history)
	live.V[127] = 1
	changed := savedBy(t, history)
	got, _ := history.Diff(empty, changed)
	assert.Equal(t, wire.Difference{Path: "V[127]", A: "0", B: "1"}, got)
	assert.Len(t, history.Shared(empty, changed, changed), 1)
}

func TestAPoolIsEmptiedByARollback(t *testing.T) {
	type state struct {
		Pool  sync.Pool
		InUse *int
	}
	live := &graph[state]{V: state{Pool: sync.Pool{New: func() any { return new(int) }}, InUse: new(7)}}
	history := historyOf(t, live)
	saved := savedBy(t, history)
	live.V.Pool.Put(live.V.InUse)
	require.NoError(t, history.Restore(saved))
	assert.Zero(t, *live.V.Pool.Get().(*int))
}

func TestALockIsNeverWrittenAndMayNotBeHeld(t *testing.T) {
	type table struct {
		sync.RWMutex
		Rows int
	}
	live := &graph[map[string]*table]{V: map[string]*table{"t": {}}}
	rollBack(t, live, func(v *map[string]*table) {
		(*v)["t"].Lock()
		(*v)["t"].Rows++
	})
	assert.Zero(t, live.V["t"].Rows)
	assert.False(t, live.V["t"].TryLock())
	err := saveError(t, live.V)
	require.ErrorIs(t, err, wire.ErrValue)
	assert.ErrorContains(t, err, `graph.V["t"].RWMutex: the lock is held between frames, and cannot be rolled back; unlock it`)
}

func TestTheProcessIsNoPartOfAGraph(t *testing.T) {
	type state struct {
		Logger *log.Logger
		Out    *os.File
		When   time.Time
		Name   unique.Handle[string]
		Sounds chan int
		Cache  *int `wire:"-"`
		Type   reflect.Type
	}
	var text strings.Builder
	live := &graph[state]{V: state{log.New(&text, "", 0), os.Stdout, time.Now(), unique.Make("a"), make(chan int, 1), new(int), reflect.TypeFor[int]()}}
	assert.Less(t, savedBy(t, historyOf(t, live)).Size(), 600)
	before := live.V
	rollBack(t, live, func(v *state) {
		v.Logger.SetPrefix("> ")
		v.Logger.Print("goal")
		v.Sounds <- 1
		*v.Cache++
		*v = state{Cache: v.Cache}
	})
	assert.True(t, before == live.V)
	assert.Equal(t, "> goal\n", text.String())
	assert.Equal(t, [2]int{1, 1}, [2]int{len(live.V.Sounds), *live.V.Cache})
}

func TestTheStandardLibrarysDataRollsBack(t *testing.T) {
	type state struct {
		Random *rand.Rand
		Queue  *list.List
		Text   *strings.Builder
		Digest hash.Hash
		Latest atomic.Pointer[int]
		Any    atomic.Value
		Once   sync.Once
	}
	step := func(v *state) []any {
		v.Queue.PushBack(v.Random.Int())
		v.Text.WriteByte('x')
		_, _ = v.Digest.Write([]byte{1})
		*v.Latest.Load()++
		*v.Any.Load().(*int)++
		ran := false
		v.Once.Do(func() { ran = true })
		return []any{v.Queue.Len(), v.Queue.Back().Value, v.Text.String(), v.Digest.Sum(nil), *v.Latest.Load(), *v.Any.Load().(*int), ran}
	}
	live := &graph[state]{V: state{Random: rand.New(rand.NewPCG(1, 2)), Queue: list.New(), Text: new(strings.Builder), Digest: sha256.New()}}
	live.V.Latest.Store(new(int))
	live.V.Any.Store(new(int))
	var first []any
	rollBack(t, live, func(v *state) { first = step(v) })
	assert.Equal(t, first, step(&live.V))
}

func TestUnsafePointersIntoTypedMemoryNeedNoHelp(t *testing.T) {
	type column struct {
		Data          reflect.Value
		First, Second unsafe.Pointer
		Type          reflect.Type
		TypeAddress   unsafe.Pointer
	}
	names, typ := []string{"a", strings.Repeat("b", 8)}, reflect.TypeFor[string]()
	live := &graph[column]{V: column{reflect.ValueOf(names), unsafe.Pointer(&names[0]), unsafe.Pointer(&names[1]), typ, reflect.ValueOf(typ).UnsafePointer()}}
	rollBack(t, live, func(v *column) {
		*(*string)(v.Second) = "spoiled"
		*v = column{}
	})
	assert.Equal(t, "bbbbbbbb", *(*string)(live.V.Second))
}

func TestOtherUnsafePointersMustBeNamed(t *testing.T) {
	type component struct{ Path []int }
	first, removed := &component{[]int{1}}, new(component)
	storage := [][]unsafe.Pointer{nil, []unsafe.Pointer{unsafe.Pointer(first), unsafe.Pointer(removed)}[:1]}
	err := saveError(t, storage)
	require.ErrorIs(t, err, wire.ErrValue)
	assert.ErrorContains(t, err, "graph.V[1][0]: the type behind this unsafe.Pointer is unknown")
	assert.ErrorContains(t, err, "Pointees(name func(unsafe.Pointer, reflect.Type))")

	live := &graph[[][]unsafe.Pointer]{V: storage}
	live.hidden = func(name func(unsafe.Pointer, reflect.Type)) { name(live.V[1][0], reflect.TypeFor[component]()) }
	rollBack(t, live, func(*[][]unsafe.Pointer) {
		first.Path[0]++
		first.Path = nil
	})
	assert.Equal(t, []int{1}, first.Path)
}

type _Ctype_world struct{ bodies int32 } // as cgo names it

func TestWhatCannotRollBackIsNamedWithItsCure(t *testing.T) {
	assert.ErrorContains(t, saveError(t, []any{1, new(sync.Map)}), "graph.V[1]: a sync.Map cannot be rolled back; use a plain map")
	assert.ErrorContains(t, saveError(t, struct{ World *_Ctype_world }{&_Ctype_world{1}}), "graph.V.World: memory that C owns")
	assert.ErrorContains(t, saveError(t, reflect.ValueOf(map[int]int{})), "graph.V: a reflect.Value that holds a map[int]int")
}

func TestDiffAndSuspectsExplainAGraph(t *testing.T) {
	type body struct {
		Next  *body
		Speed [2]float64
		Tags  map[string]int
		Hit   func()
	}
	hits := 0
	live := &graph[map[string]any]{V: map[string]any{}}
	history := historyOf(t, live)
	build := func(speed float64, tag int) *wire.Saved[graph[map[string]any]] {
		live.V["ball"] = []*body{{Next: &body{Speed: [2]float64{0, speed}, Tags: map[string]int{"a": tag}, Hit: func() { hits++ }}}}
		return savedBy(t, history)
	}
	_, differs := history.Diff(build(1, 1), build(1, 1))
	assert.False(t, differs, "addresses do not count")
	got, _ := history.Diff(build(1, 1), build(2, 1))
	assert.Equal(t, wire.Difference{Path: `V["ball"][0].Next.Speed[1]`, A: "1", B: "2"}, got)
	got, _ = history.Diff(build(1, 1), build(1, 2))
	assert.Equal(t, wire.Difference{Path: `V["ball"][0].Next.Tags["a"]`, A: "1", B: "2"}, got)
	assert.Equal(t, []string{`V["ball"][0].Next.Hit`}, history.Suspects(build(1, 1)))
}

// A web is a random graph of cells, which are made, dropped and rewired.
type web struct {
	cells []*cell
	byKey map[*cell]any
}

type cell struct {
	value int
	label string
	next  *cell
	inner *int
	held  any
	part  []int
	act   func(int) int
}

type boxedCell struct {
	to    *cell
	extra int
}

func (w *web) step(random *rand.Rand) {
	a, b := w.cells[random.IntN(len(w.cells))], w.cells[random.IntN(len(w.cells))]
	n := random.IntN(1000)
	switch random.IntN(9) {
	case 0:
		w.cells = append(w.cells, &cell{value: n, part: make([]int, 3, 5)})
	case 1:
		if len(w.cells) > 1 {
			w.cells = append(w.cells[:0], w.cells[1:]...)
		}
	case 2:
		a.next, a.inner = b, &b.value
	case 3:
		a.held = []any{b, boxedCell{b, n}, n, b.part}[n%4]
	case 4:
		a.part = append(b.part[min(1, len(b.part)):], n)
	case 5:
		w.byKey[a] = b.held
	case 6:
		delete(w.byKey, a)
	case 7:
		a.label, a.act = strings.Repeat("z", n%20), func(v int) int { return v + n }
	default:
		a.value += n
		if a.inner != nil {
			*a.inner++
		}
		for i := range a.part {
			a.part[i]++
		}
	}
}

func (w *web) digest() (sum int) {
	var add func(v any, depth int)
	add = func(v any, depth int) {
		sum *= 31
		switch v := v.(type) {
		case int:
			sum += v
		case []int:
			for _, n := range v {
				add(n, depth)
			}
		case boxedCell:
			add(v.to, depth)
		case *cell:
			if v == nil || depth > 2 {
				return
			}
			sum += v.value + strings.Count(v.label, "z")
			if v.act != nil {
				sum = v.act(sum)
			}
			for _, part := range []any{v.next, v.held, v.part, w.byKey[v]} {
				add(part, depth+1)
			}
		}
	}
	for _, c := range w.cells {
		add(c, 0)
	}
	return sum
}

func TestAGraphPlaysAlikeAfterWrongFramesUnderAStressedCollector(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1))
	for seed := range uint64(10) {
		newWeb := func() web { return web{[]*cell{{}}, map[*cell]any{}} }
		straight, live := newWeb(), &graph[web]{V: newWeb()}
		history, saved := historyOf(t, live), new(wire.Saved[graph[web]])
		for frame := range uint64(200) {
			require.NoError(t, history.Save(saved))
			wrong := rand.New(rand.NewPCG(seed, ^frame))
			for range 20 {
				live.V.step(wrong)
			}
			require.NoError(t, history.Restore(saved))
			straight.step(rand.New(rand.NewPCG(seed, frame)))
			live.V.step(rand.New(rand.NewPCG(seed, frame)))
			require.Equal(t, straight.digest(), live.V.digest(), "seed %d, frame %d", seed, frame)
		}
	}
}

func newLargeWeb(cells int) *graph[web] {
	live := &graph[web]{V: web{byKey: map[*cell]any{}}}
	for range cells {
		live.V.cells = append(live.V.cells, &cell{part: make([]int, 3)})
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 3 * cells {
		live.V.step(random)
	}
	return live
}

func TestAGraphOfSteadyShapeAllocatesNothing(t *testing.T) {
	live := newLargeWeb(200)
	history := historyOf(t, live)
	saved := savedBy(t, history)
	require.NoError(t, history.Restore(saved))
	assert.Zero(t, testing.AllocsPerRun(allocRuns, func() {
		if history.Save(saved) != nil || history.Restore(saved) != nil {
			t.Fatal("no round trip")
		}
	}))
}

func TestFillingEmptyRowsAllocatesNothing(t *testing.T) {
	live := &graph[[]int]{V: make([]int, 10_000)}
	history := historyOf(t, live)
	saved := savedBy(t, history)
	require.NoError(t, history.Save(saved))
	used := 0
	assert.Zero(t, testing.AllocsPerRun(allocRuns, func() {
		err := history.Save(saved)
		used = (used + 100) % len(live.V)
		live.V[used] = 1
		if err != nil || history.Restore(saved) != nil {
			t.Fatal("no round trip")
		}
		live.V[used] = 1
	}))
}

func TestALongChainNeedsNoDeepStack(t *testing.T) {
	live := &graph[*cell]{}
	for i := range 100_000 {
		live.V = &cell{value: i, next: live.V}
	}
	rollBack(t, live, func(v **cell) { (*v).next.next = nil })
	assert.Equal(t, 99_997, live.V.next.next.value)
}

func BenchmarkGraph(b *testing.B) {
	live := newLargeWeb(5000)
	history := historyOf(b, live)
	saved := savedBy(b, history)
	b.Run("save", func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, history.Save(saved))
		}
	})
	b.Run("restore", func(b *testing.B) {
		for b.Loop() {
			for _, c := range live.V.cells {
				c.value++
			}
			require.NoError(b, history.Restore(saved))
		}
	})
}
