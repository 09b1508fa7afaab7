package timeline

import (
	"fmt"
	"math"
	"testing"

	"github.com/instep-netcode/instep/lockstep/fixed"
	game "github.com/instep-netcode/instep/lockstep/internal/game"
	"github.com/stretchr/testify/require"
)

type keyedEvent struct{ ID, X int }

func (k keyedEvent) EventKey() uint64 { return uint64(k.ID) }

func TestWhichEventsAreTheSame(t *testing.T) {
	type hit struct {
		Seat  int
		Pan   float64
		At    fixed.Vec
		Play  func()
		Name  *string
		Parts map[string]float32
	}
	type cycle struct{ next *cycle }
	loop := func() *cycle {
		c := new(cycle)
		c.next = c
		return c
	}
	for i, c := range []struct {
		a, b any
		same bool
	}{
		{hit{Seat: 1, Pan: math.NaN(), Play: func() {}}, hit{Seat: 1, Pan: 2, At: fixed.Vec{X: 3}}, true},
		{&hit{Name: new("a"), Parts: map[string]float32{"x": 1}}, &hit{Name: new("a"), Parts: map[string]float32{"x": 2}}, true},
		{func() {}, func() {}, true},
		{loop(), loop(), true},
		{keyedEvent{1, 5}, keyedEvent{1, 6}, true},
		{nil, nil, true},
		{hit{Seat: 1}, hit{Seat: 2}, false},
		{hit{Name: new("a")}, hit{Name: new("b")}, false},
		{hit{Parts: map[string]float32{"x": 1}}, hit{Parts: map[string]float32{"y": 1}}, false},
		{int8(1), int16(1), false},
		{keyedEvent{1, 5}, keyedEvent{2, 5}, false},
	} {
		var got []game.Event
		e := Events{Report: func(event game.Event) { got = append(got, event) }}
		e.Emit(10, 10, c.a)
		e.doubt(5)
		e.Emit(12, 12, c.b)
		require.Equal(t, c.same, len(got) == 1, "case %d", i)
		e.settle(20)
		require.Equal(t, game.Confirmed, got[len(got)-1].Fate)
		require.Equal(t, 12, got[len(got)-1].Frame, "the verdict is of the last run")
	}
}

func TestADigestCoversAllOfAResult(t *testing.T) {
	type result struct {
		Score map[string]int
		Time  *float64
	}
	sample := func(score int, time float64) uint64 {
		return Digest(result{map[string]int{"a": 1, "b": score, "c": 3}, &time})
	}
	require.Equal(t, sample(2, 1.5), sample(2, 1.5))
	require.NotEqual(t, sample(2, 1.5), sample(3, 1.5))
	require.NotEqual(t, sample(2, 1.5), sample(2, 1.25))
}

// BenchmarkRollback runs three frames again, all of whose events have changed.
func BenchmarkRollback(b *testing.B) {
	type spark struct{ ID, X int }
	for _, n := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			e, frame := Events{Report: func(game.Event) {}}, 0
			emit := func(x int) {
				for i := range 3 * n {
					e.Emit(frame+i/n, 0, spark{i % n, x})
				}
			}
			for ; b.Loop(); frame += 10 {
				b.StopTimer()
				e.settle(frame)
				emit(0)
				b.StartTimer()
				e.doubt(frame)
				emit(1)
			}
		})
	}
}

func TestACrowdOfOneTypeDoesNotHideAnother(t *testing.T) {
	type spark struct{ X float64 }
	type boom struct{ X float64 }
	heard := 0
	e := Events{Report: func(game.Event) { heard++ }}
	for range 2 * mostTries {
		e.Emit(10, 10, spark{})
	}
	e.Emit(10, 10, boom{})
	e.doubt(5)
	e.Emit(10, 10, boom{})
	require.Equal(t, 2*mostTries+1, heard)
}
