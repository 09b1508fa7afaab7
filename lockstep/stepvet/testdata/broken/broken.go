package broken // want package:"calls of 3 packages"

import (
	"cmp"
	"container/heap"
	"fmt"
	"hash/maphash"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sort"
	"sync/atomic"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/stepvet/testdata/library"
)

type Unit struct{ Serial, Health int }

type World struct {
	Units   map[int]*Unit
	List    []Unit
	N       int
	X, V    float64
	systems []library.System
	onHit   func()
	rules   []func(*World)
	queue   queue
}

var (
	frames  int
	serials library.Counter
	spawned atomic.Int64
	dice    = rand.New(rand.NewPCG(1, 2))
	cache   = map[int]int{}
	scratch [4]Unit
	opcodes = [...]func(){nap}
)

func New() *World {
	w := &World{onHit: func() { fmt.Scanln() }}    // want `I/O: uses fmt.Scanln`
	w.addRule(func(w *World) { w.N = rand.Int() }) // want `randomness: uses rand.Int`
	return w
}

func (w *World) addRule(rule func(*World)) { w.rules = append(w.rules, rule) }

func (w *World) Init(lockstep.Setup) { w.N = os.Getpid() } // want `I/O: uses os.Getpid \(broken.World.Init\)`

func (w *World) Step(f *lockstep.Frame[bool]) {
	w.N = int(library.Seed())          // want `^clock: uses time.Now at .*/inner/inner.go:5 \(broken.World.Step -> library.Seed -> inner.Stamp\); count frames with Frame.Number$`
	library.Pick(w.List)               // want `randomness: uses rand.IntN at .*library.go:\d+ .*; draw from Frame.Rand`
	maphash.MakeSeed()                 // want `randomness`
	w.X = f.Rand().NormFloat64()       // want `inexact math`
	w.X = math.Sin(w.X)                // want `inexact math: uses math.Sin`
	w.X += w.V * 0.3                   // want `fused float`
	w.X = real(1i / complex(w.X, w.V)) // want `fused float: .* complex division`
	w.zones(time.Time{})
	w.notOnlyLogs(nil)
	w.indirect()
	w.globals()
	w.concurrent(nil)
	w.sorts()
	w.maps(f)
}

func (w *World) zones(at time.Time) {
	w.N = time.Unix(0, 0).Hour()     // want `time zone: uses time.Unix`
	w.N = at.Local().Hour()          // want `time zone: uses time.Time.Local`
	w.N = at.In(time.Local).Hour()   // want `time zone: uses time.Local`
	time.LoadLocation("Europe/Oslo") // want `time zone`
}

func (w *World) stamp(at time.Time) int { w.N = at.Second(); return w.N }

func (w *World) notOnlyLogs(file *os.File) {
	fmt.Println(w.stamp(time.Now())) // want `clock`
	fmt.Println(rand.Int())          // want `randomness`
	file.WriteString("log")          // want `I/O`
}

type timer struct{}

func (timer) Run(int) { time.Sleep(1) } // want `clock: uses time.Sleep \(broken.World.Step -> broken.World.indirect -> library.RunAll -> broken.timer.Run\)`

func nap() { <-time.After(1) } // want `clock` `concurrency`

type queue struct{ sort.IntSlice }

func (q *queue) Push(any) { os.Getwd() } // want `I/O`
func (q *queue) Pop() any { return nil }

func (w *World) indirect() {
	library.RunAll(w.systems)
	w.onHit()
	opcodes[w.N]()
	for _, rule := range w.rules {
		rule(w)
	}
	heap.Push(&w.queue, 1)
}

func heal(u *Unit) { u.Health++ }

func (w *World) globals() {
	frames++          // want `package variable: changes broken.frames`
	serials.Next()    // want `changes broken.serials`
	spawned.Add(1)    // want `changes broken.spawned`
	dice.IntN(6)      // want `changes broken.dice`
	delete(cache, 1)  // want `changes broken.cache`
	heal(&scratch[0]) // want `changes broken.scratch`
	alias := scratch[:]
	alias[0].Health = 1 // want `changes broken.scratch`
	fmt.Fscan(os.Stdin) // want `I/O: uses os.Stdin`
}

func (w *World) concurrent(c chan int) {
	go heal(nil) // want `starts a goroutine`
	select {     // want `selects`
	case <-c:
	default:
	}
}

func (w *World) sorts() {
	sort.Slice(w.List, func(i, j int) bool { return w.List[i].Health < w.List[j].Health })  // want `unstable sort`
	slices.SortFunc(w.List, func(a, b Unit) int { return cmp.Compare(a.Health, b.Health) }) // want `unstable sort`
	order, weights := []int{0, 1}, []int{5, 5}
	slices.SortFunc(order, func(a, b int) int { return weights[a] - weights[b] }) // want `unstable sort`
}

func (w *World) hurt(u *Unit) { w.List = append(w.List, *u) }

func (w *World) maps(f *lockstep.Frame[bool]) int {
	for _, u := range w.Units { // want `map order: the result of ranging over w.Units`
		w.List = append(w.List, *u)
	}
	w.N = w.List[0].Health
	for _, u := range w.Units { // want `map order`
		w.hurt(u)
	}
	for _, u := range w.Units { // want `map order`
		u.Health = f.Rand().IntN(9)
	}
	for _, u := range w.Units { // want `map order`
		w.N++
		u.Serial = w.N
	}
	for _, u := range w.Units { // want `map order`
		w.X += float64(u.Health)
	}
	for _, u := range w.Units { // want `map order`
		u.Health--
		break
	}
	for id, u := range w.Units { // want `map order`
		u.Health += w.Units[id+1].Health
	}
	for id := range w.Units { // want `map order`
		delete(w.Units, id+1)
	}
	for u := range maps.Values(w.Units) { // want `map order`
		delete(w.Units, u.Serial+1)
	}
	for id := range w.Units { // want `map order`
		f.Emit(id)
	}
	for id := range w.Units { // want `map order`
		w.N += id
		w.N *= 31
	}
	best := 0
	for id, u := range w.Units { // want `map order`
		if u.Health > best {
			best = u.Health
			w.N = id
		}
	}
	units := slices.Collect(maps.Values(w.Units)) // want `map order: uses maps.Values`
	slices.SortStableFunc(units, func(a, b *Unit) int { return a.Health - b.Health })
	for id := range w.Units { // want `map order`
		return id
	}
	return 0
}
