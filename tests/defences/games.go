// Package defences holds small broken games, one for each kind of fault. Its test
// shows which of stepvet, an audit and a match's checksums catches each.
package defences

import (
	"encoding/binary"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/fixed"
)

type frame = lockstep.Frame[uint8]

func mix(sum uint64, n int) uint64 { return sum*0x100000001b3 + uint64(n) }

// Sound does what the others attempt, correctly.
type Sound struct {
	Health map[int]int
	At     fixed.Vec
	Sum    uint64
}

func (g *Sound) Init(lockstep.Setup) { g.Health = map[int]int{1: 1, 2: 2, 3: 3} }

func (g *Sound) Step(f *frame) {
	for _, id := range slices.Sorted(maps.Keys(g.Health)) {
		g.Health[id] += f.Rand().IntN(6)
		g.Sum = mix(g.Sum, g.Health[id]+f.Number())
	}
	g.At = g.At.Add(fixed.Degrees(int(f.Inputs()[0])).Vec())
}

// MapOrder lets units act in the order of a map.
type MapOrder struct {
	Health map[int]int
	Sum    uint64
}

func (g *MapOrder) Init(lockstep.Setup) { g.Health = map[int]int{1: 1, 2: 2, 3: 3} }

func (g *MapOrder) Step(*frame) {
	for id := range g.Health {
		g.Sum = mix(g.Sum, id)
	}
}

// Clock notes the time of day.
type Clock struct{ Stamp int64 }

func (g *Clock) Step(*frame) { g.Stamp = time.Now().UnixNano() }

// GlobalRandom rolls the process's dice.
type GlobalRandom struct{ Total int }

func (g *GlobalRandom) Step(*frame) { g.Total += rand.IntN(6) }

// Goroutines applies results as they come in.
type Goroutines struct{ Sum uint64 }

func (g *Goroutines) Step(*frame) {
	var lock sync.Mutex
	var workers sync.WaitGroup
	for unit := range 4 {
		workers.Add(1)
		go func() {
			defer workers.Done()
			lock.Lock()
			defer lock.Unlock()
			g.Sum = mix(g.Sum, unit)
		}()
	}
	workers.Wait()
}

// Select takes whichever of two ready channels Go picks.
type Select struct{ Sum uint64 }

func (g *Select) Step(*frame) {
	ready := make(chan struct{})
	close(ready)
	select {
	case <-ready:
		g.Sum = mix(g.Sum, 1)
	case <-ready:
		g.Sum = mix(g.Sum, 2)
	}
}

// PackageVariable numbers its units from a counter that no rollback restores.
type PackageVariable struct{ Newest int }

var serial int

func (g *PackageVariable) Step(*frame) {
	serial++
	g.Newest = serial
}

// File reads its waves of enemies as it goes.
type File struct {
	Script *os.File `wire:"-"`
	Sum    uint64
}

func (g *File) Step(*frame) {
	var wave [1]byte
	if _, err := g.Script.Read(wave[:]); err == nil {
		g.Sum = mix(g.Sum, int(wave[0]))
	}
}

// UnstableSort leaves the order of equal scores to the Go release that built it.
type UnstableSort struct{ Ranking [20]struct{ Name, Score int } }

func (g *UnstableSort) Step(f *frame) {
	g.Ranking[f.Number()%20] = struct{ Name, Score int }{f.Number(), int(f.Inputs()[0] % 3)}
	slices.SortFunc(g.Ranking[:], func(a, b struct{ Name, Score int }) int { return a.Score - b.Score })
}

// FusedFloat adds a product, which some machines do with one rounding and some with two.
type FusedFloat struct{ Speed float64 }

func (g *FusedFloat) Step(f *frame) { g.Speed = multiplyAdd(g.Speed, 0.9, float64(f.Inputs()[0])) }

// On amd64, fusion depends on where the operands are. A real call puts them in registers.
//
//go:noinline
func multiplyAdd(a, b, c float64) float64 { return a*b + c }

// InexactMath calls a function whose last bit depends on the machine.
type InexactMath struct{ Bits uint64 }

func (g *InexactMath) Step(f *frame) { g.Bits += math.Float64bits(math.Sin(float64(f.Number()))) }

// HiddenState changes what it declared to be read-only.
type HiddenState struct {
	Cooldown int `wire:"-"`
	Sum      uint64
}

func (g *HiddenState) Step(*frame) {
	g.Cooldown++
	g.Sum = mix(g.Sum, g.Cooldown)
}

// PartialSave saves itself, and forgets its speed.
type PartialSave struct{ position, speed uint64 }

func (g *PartialSave) Step(*frame) {
	g.speed++
	g.position += g.speed
}

func (g *PartialSave) AppendBinary(data []byte) ([]byte, error) {
	return binary.AppendUvarint(data, g.position), nil
}

func (g *PartialSave) UnmarshalBinary(data []byte) error {
	g.position, _ = binary.Uvarint(data)
	return nil
}

// Rerun skips more than sound and picture when a frame runs again.
type Rerun struct{ Shots int }

func (g *Rerun) Step(f *frame) {
	if !f.Rerun() {
		g.Shots++
	}
}

// LocalSetting reads a preference that differs from player to player.
type LocalSetting struct {
	Difficulty int `wire:"-"`
	Damage     int
}

func (g *LocalSetting) Step(*frame) { g.Damage += g.Difficulty }
