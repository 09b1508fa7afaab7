package ease_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/instep-netcode/instep/netcode/ease"
)

type line = [1]float64

func ExamplePoint() {
	var puck ease.Point[[2]float64]
	now := time.Now()
	fmt.Println(puck.At(now, 1, [2]float64{0, 0}, [2]float64{1, 0}, 1))

	// A rollback finds that the puck was 8 units lower all along.
	for frame := 2; frame <= 5; frame++ {
		now = now.Add(50 * time.Millisecond)
		x := float64(frame)
		fmt.Println(puck.At(now, frame, [2]float64{x - 1, 8}, [2]float64{x, 8}, 1))
	}
	// Output:
	// [1 0]
	// [2 0]
	// [3 4]
	// [4 6]
	// [5 7]
}

// draw shows a 60 Hz game, at the given moment in frames.
func draw(p *ease.Point[line], moment float64, path func(frame float64) float64) float64 {
	frame, t := math.Modf(moment)
	now := time.Unix(0, int64(moment*float64(time.Second)/60))
	return p.At(now, int(frame), line{path(frame)}, line{path(frame + 1)}, t)[0]
}

func TestHonestMotionIsNotDelayedAtAnyRefreshRate(t *testing.T) {
	bounce := func(frame float64) float64 { return 3 * math.Abs(frame-31) }
	for _, hertz := range []float64{15, 30, 50, 60, 144} {
		var p ease.Point[line]
		for moment := 0.3; moment < 60; moment += 60 / hertz {
			assert.InDelta(t, bounce(moment), draw(&p, moment, bounce), 1e-9, "%v Hz", hertz)
		}
	}
}

func TestCorrectionIsEasedAtAnyRefreshRate(t *testing.T) {
	predicted := func(frame float64) float64 { return frame }
	actual := func(frame float64) float64 { return frame + 20 }
	for _, hertz := range []float64{30, 60, 144} {
		var p ease.Point[line]
		draw(&p, 10.1, predicted)
		moment := 10.1 + 60/hertz
		assert.InDelta(t, predicted(moment), draw(&p, moment, actual), 1e-9, "no jump at %v Hz", hertz)
		assert.InDelta(t, actual(moment+3)-10, draw(&p, moment+3, actual), 1e-3, "half is left after 50 ms")
		assert.InDelta(t, actual(moment+60), draw(&p, moment+60, actual), 1e-3)
	}
}

func TestJumpsAreShownAtOnce(t *testing.T) {
	at := func(x float64) func(float64) float64 { return func(float64) float64 { return x } }
	p := ease.Point[line]{Snap: 10}
	draw(&p, 5, at(0))
	assert.Equal(t, 50.0, draw(&p, 6, at(50)), "a correction past Snap")
	assert.Equal(t, 90.0, p.At(time.Time{}, 7, line{50}, line{90}, 0.5)[0], "a teleport between two frames")
	draw(&p, 8, at(90))
	assert.Equal(t, 91.0, draw(&p, 0, at(91)), "a new round")
	p.Reset()
	assert.Equal(t, 93.0, draw(&p, 1, at(93)), "after Reset")
	draw(&p, 2, at(math.NaN()))
	assert.Equal(t, 94.0, draw(&p, 3, at(94)), "NaN does not linger")
}
