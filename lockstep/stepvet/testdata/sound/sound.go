package sound // want package:"calls of 4 packages"

// This game comes close to every rule without breaking one.

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/fixed"
	"github.com/instep-netcode/instep/lockstep/stepvet/testdata/library"
)

type Unit struct{ ID, Health int }

type Point struct{ X, Y int }

type World struct {
	Units  map[int]*Unit
	Scores map[string]int
	List   []Unit
	Path   []Point
	N      int
	X, V   float64
	Fade   float64
	At     fixed.Vec
	onDraw func()
	onStep func()
}

const debug = false

var (
	template = Unit{Health: 9}
	serials  library.Counter
	squares  []int
	fill     sync.Once
	cubes    = sync.OnceValue(func() []int { return []int{0, 1, 8} })
	buffers  = sync.Pool{New: func() any { return new(strings.Builder) }}
)

func New() *World { return &World{onDraw: func() { fmt.Println(time.Now()) }, onStep: func() {}} }

func (w *World) Draw() { fmt.Println(time.Now(), rand.Int()) }

// console fits io.Writer, and half of drawer, but Step never has one.
type console struct{}

func (console) Write(p []byte) (int, error) { return os.Stdout.Write(p) }
func (console) Paint()                      { fmt.Println() }

type drawer interface {
	Paint()
	Layer() int
}

// Notebook is no game.
type Notebook struct{}

func (Notebook) Step(n int) { time.Sleep(time.Duration(n)) }

func (w *World) Step(f *lockstep.Frame[bool]) {
	w.N = library.Double(f.Rand().IntN(6)) + rand.New(rand.NewPCG(1, 2)).IntN(6) + int(time.Second)
	w.At = w.At.Rotate(fixed.Degrees(w.N)).Unit()
	f.Emit(fmt.Sprint(w.N))
	w.onStep()
	w.interfaces(new(strings.Builder), nil)
	w.floats()
	w.globals()
	w.sorts()
	w.maps()
	w.silenced()
}

func (w *World) interfaces(out io.Writer, d drawer) {
	out.Write(nil)
	d.Paint()
}

func (w *World) floats() {
	w.X += float64(w.V * 0.3)
	w.X += w.V*2 + w.V/3 + 0.1*3
	w.Fade *= 0.9
	if area := w.X * w.V; area > w.Fade*w.Fade {
		w.N = int(area * 10)
	}
	w.X = math.Sqrt(w.X*w.X) + math.Floor(w.V) + math.FMA(w.X, w.V, 1)
}

func (u *Unit) heal()       { u.Health++ }
func (u Unit) healed() Unit { u.heal(); return u }

func prepare() { squares = []int{0, 1, 4} }

func (w *World) globals() {
	unit := template
	unit.heal()
	w.List = append(w.List, unit, template.healed())
	fill.Do(prepare)
	w.N = squares[1] + cubes()[1] + serials.Peek()
	buffer := buffers.Get().(*strings.Builder)
	buffer.Reset()
	buffers.Put(buffer)
}

func byPosition(a, b Point) int { return cmp.Or(cmp.Compare(a.X, b.X), cmp.Compare(a.Y, b.Y)) }

func (w *World) sorts() {
	numbers := []int{3, 1}
	slices.Sort(numbers)
	sort.Sort(sort.Reverse(sort.IntSlice(numbers)))
	sort.Slice(numbers, func(i, j int) bool { return numbers[i] > numbers[j] })
	slices.SortFunc(numbers, func(a, b int) int { return b - a })
	slices.SortFunc(numbers, cmp.Compare)
	slices.SortFunc(w.Path, byPosition)
	slices.SortFunc(w.List, func(a, b Unit) int { return cmp.Or(a.Health-b.Health, a.ID-b.ID) })
	slices.SortStableFunc(w.List, func(a, b Unit) int { return a.Health - b.Health })
}

func (w *World) maps() bool {
	for _, id := range slices.Sorted(maps.Keys(w.Units)) {
		w.N = w.N*31 + id
	}
	var ids []int
	for id := range w.Units {
		ids = append(ids, id)
	}
	sort.Ints(ids)
	names, i := make([]string, len(w.Scores)), 0
	for name := range w.Scores {
		names[i] = name
		i++
	}
	slices.Sort(names)
	units := slices.Collect(maps.Values(w.Units))
	slices.SortFunc(units, func(a, b *Unit) int { return a.ID - b.ID })

	top, low, seen, counts := 0, 99, map[int]bool{}, map[int]int{}
	for id, u := range w.Units {
		u.heal()
		w.N += library.Double(u.Health)
		seen[u.Health] = true
		counts[u.Health]++
		low = min(low, u.Health)
		if u.Health > top {
			top = u.Health
		}
		if u.Health <= 0 {
			delete(w.Units, id)
		}
	}
	for name, score := range w.Scores {
		w.Scores[name] = score/2 + w.Scores[name]
	}
	for u := range maps.Values(w.Units) {
		u.Health--
	}
	dead := false
	for _, u := range w.Units {
		if u.Health == 0 {
			dead = true
			break
		}
	}
	for _, u := range w.Units {
		if u.Health > 9 {
			return true
		}
	}
	return dead
}

func (w *World) silenced() {
	library.Trace()
	if debug && w.N > 0 {
		w.N = os.Getpid()
	}
	fmt.Println(w.N) //stepvet:ignore only a log
	// stepvet:ignore the seed is only shown,
	// and never kept
	library.Seed()
	profile()
	w.logs(time.Time{})
	w.N = time.Unix(int64(w.N), 0).UTC().Hour()
}

var logger = slog.Default()

func (w *World) logs(start time.Time) {
	for id := range w.Units {
		log.Printf("unit %d", id)
		logger.Info("unit", "id", id, "took", time.Since(start).Seconds())
		fmt.Fprintln(os.Stderr, id)
		os.Stdout.WriteString("unit")
		println(id)
	}
}

//stepvet:ignore only measures
func profile() {
	_ = time.Now()
}
