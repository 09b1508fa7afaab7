package fixed_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep/fixed"
)

func TestTurnGivesTheNearestStep(t *testing.T) {
	v := fixed.Vec{X: 1<<36 + 12345, Y: -987654321}
	for a := 0; a < 1<<16; a += 7 {
		sin, cos := math.Sincos(fixed.Angle(a).Radians())
		got := v.Turn(fixed.Angle(a))
		require.InDelta(t, float64(v.X)*cos-float64(v.Y)*sin, float64(got.X), 0.501, a)
		require.InDelta(t, float64(v.X)*sin+float64(v.Y)*cos, float64(got.Y), 0.501, a)
		require.Equal(t, got.Neg(), v.Neg().Turn(fixed.Angle(a)))
	}
	huge := fixed.Vec{X: fixed.Max, Y: fixed.Min}
	assert.Equal(t, huge, huge.Turn(0))
	assert.Equal(t, huge.Perp(), huge.Turn(fixed.QuarterTurn))
	assert.Equal(t, fixed.Max, huge.Turn(fixed.Degrees(45)).X)
}

func TestTurningForTenMinutesKeepsTheLength(t *testing.T) {
	var ends []fixed.Vec
	for _, step := range []fixed.Angle{3, fixed.Degrees(1), fixed.Degrees(-7), fixed.Degrees(100)} {
		v := fixed.V(1, 0)
		for range 10 * 60 * 60 {
			v = v.Turn(step)
		}
		assert.InDelta(t, 1, v.Len().Float(), 0.005, step)
		ends = append(ends, v)
	}
	assert.Equal(t, []fixed.Vec{{X: -38191, Y: -53264}, {X: 64746, Y: -10090}, {X: 31301, Y: 57567}, {X: 2394, Y: -65464}}, ends, "replays depend on these bits")
}
