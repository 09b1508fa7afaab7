package netcode

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestBudget(t *testing.T) {
	const ms = time.Millisecond
	steady := func(t tick) []tick { return slices.Repeat([]tick{t}, 40) }
	light, heavy := steady(tick{1, 5 * time.Microsecond, 16 * ms}), steady(tick{1, 2 * ms, 14 * ms})
	for name, c := range map[string]struct {
		ticks []tick
		want  int
	}{
		"one tick proves nothing":   {light[:1], untimedSteps},
		"a light game":              {light, mostSteps},
		"a clock too coarse for it": {steady(tick{1, 0, 16 * ms}), mostSteps},
		"one hiccup":                {slices.Concat(light, []tick{{1, 300 * ms, 16 * ms}}), mostSteps},
		"a heavy game":              {heavy, 6},
		"one that was light":        {slices.Concat(light, []tick{{400, 800 * ms, 16 * ms}}), 6},
		"one that calls at 15 Hz":   {steady(tick{4, 8 * ms, 58 * ms}), 21},
		"one that paused":           {slices.Concat(heavy, []tick{{1, 2 * ms, time.Hour}}), 6},
		"a hopeless one":            {steady(tick{1, 50 * ms, 0}), fewestSteps},
	} {
		b, got := budget{frame: time.Second / 60}, 0
		for _, tick := range c.ticks {
			got = b.after(tick)
		}
		assert.Equal(t, c.want, got, name)
	}
}
