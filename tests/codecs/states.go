package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"

	"github.com/instep-netcode/instep/tests/codecs/messages"
	"github.com/instep-netcode/instep/wire"
)

// entity is messages.Entity without its tags, as a game's state must not be rounded.
type entity struct {
	ID, Target                      uint16
	Pos, Vel                        [3]float32
	Rotation                        messages.Quat
	Health, Ammunition              int32
	Flags, Kind, Team, State, Owner uint8
	Alive                           bool
	Cooldown                        int32
}

type unit struct {
	Name string
	Path []int32
	Pos  [2]int64
}

// timeStates prints what each operation on a game's state costs, for states of several shapes.
func timeStates(passes int) {
	fmt.Println("| State; µs | Plain copy | Save | Restore | Hash | Snapshot | Its Unmarshal |\n|---|---|---|---|---|---|---|")
	timeState("64 bytes", randomValue[[8]uint64](), 60, passes)
	timeState("64 KB of integers", randomValue[[16 << 10]int32](), 60, passes)
	timeState("64 KB of floats", randomValue[[16 << 10]float32](), 60, passes)
	timeState("64 KB: 1,024 entities with floats and padding", randomValue[[1 << 10]entity](), 60, passes)
	timeState("10 MB of those entities", randomValue[[160 << 10]entity](), 4, passes/20+2)
	timeState("1,000 units, each with a string and a slice", randomValue[[1000]unit](), 60, passes)
	index := map[uint16]*unit{}
	for i, u := range randomValue[[1000]unit]() {
		index[uint16(i)] = &u
	}
	timeState("A map of pointers to those units", &index, 60, passes)
	fmt.Println()
}

func randomValue[T any]() *T {
	v := new(T)
	fill(rand.New(rand.NewPCG(1, 1)), reflect.ValueOf(v).Elem(), "", "")
	return v
}

// timeState saves into a ring of states, as an engine does. A plain copy is an assignment,
// and so shallow.
func timeState[T any](name string, live *T, ringSize, passes int) {
	history, err := wire.NewHistory(live)
	must(err)
	exact, plain, ring, received := history.Exact(), make([]T, ringSize), make([]wire.Saved[T], ringSize), new(T)
	var snapshot []byte
	var runs []func(rounds int) error
	for _, operation := range []func(slot int) error{
		func(slot int) error { plain[slot] = *live; return nil },
		func(slot int) error { return history.Save(&ring[slot]) },
		func(slot int) error { return history.Restore(&ring[slot]) },
		func(int) error { _, err := exact.Hash(live); return err },
		func(int) (err error) { snapshot, err = exact.Append(snapshot[:0], live); return err },
		func(int) error { return exact.Unmarshal(snapshot, received) },
	} {
		slot := 0
		runs = append(runs, func(rounds int) (err error) {
			for ; rounds > 0 && err == nil; rounds-- {
				if err, slot = operation(slot), slot+1; slot == ringSize {
					slot = 0
				}
			}
			return err
		})
		must(runs[len(runs)-1](ringSize))
	}
	times, err := bestTimes(runs, 1, passes)
	must(err)
	fmt.Printf("| %s |", name)
	for _, ns := range times {
		fmt.Printf(" %.*f |", max(0, 2-int(math.Floor(math.Log10(ns/1000)))), ns/1000)
	}
	fmt.Println()
}
