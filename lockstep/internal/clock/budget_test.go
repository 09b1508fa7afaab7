package clock

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestBudget(t *testing.T) {
	const ms = time.Millisecond
	steady := func(t Update) []Update { return slices.Repeat([]Update{t}, 40) }
	light, heavy := steady(Update{1, 0, 5 * time.Microsecond, 16 * ms}), steady(Update{1, 0, 2 * ms, 14 * ms})
	for name, c := range map[string]struct {
		ticks []Update
		want  int
	}{
		"one tick proves nothing":   {light[:1], untimedSteps},
		"a light game":              {light, MostSteps},
		"a clock too coarse for it": {steady(Update{1, 0, 0, 16 * ms}), MostSteps},
		"one hiccup":                {slices.Concat(light, []Update{{1, 0, 300 * ms, 16 * ms}}), MostSteps},
		"a heavy game":              {heavy, 6},
		"one that was light":        {slices.Concat(light, []Update{{400, 0, 800 * ms, 16 * ms}}), 6},
		"one that calls at 15 Hz":   {steady(Update{4, 0, 8 * ms, 58 * ms}), 21},
		"one that paused":           {slices.Concat(heavy, []Update{{1, 0, 2 * ms, time.Hour}}), 6},
		"a hopeless one":            {steady(Update{1, 0, 50 * ms, 0}), fewestSteps},
	} {
		var watch Stopwatch
		var got Budget
		for _, tick := range c.ticks {
			got = watch.After(tick, time.Second/60)
		}
		assert.Equal(t, c.want, got.Frames, name)
	}
}

func TestCheapRerunsWidenTheBudgetButNotTheFrames(t *testing.T) {
	const frame, rerun = 5 * time.Millisecond, 500 * time.Microsecond
	var watch Stopwatch
	var got Budget
	for i := range 100 {
		reruns := i % 2 * 6
		got = watch.After(Update{Frames: 1, Reruns: reruns, Busy: frame + time.Duration(reruns)*rerun}, time.Second/60)
	}
	assert.Equal(t, Budget{Steps: 15, Frames: 2}, got)
}
