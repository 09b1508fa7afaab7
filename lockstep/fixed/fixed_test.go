package fixed_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/lockstep/fixed"
)

var edges = []fixed.Num{0, 1, -1, fixed.One, -fixed.One, fixed.Half, fixed.Max, fixed.Min, math.MinInt64, 1 << 32, 1<<47 - 1}

// sample yields every quadruple of edge cases, then numbers of every size.
func sample(yield func([4]fixed.Num) bool) {
	for i := range len(edges) * len(edges) * len(edges) * len(edges) {
		var four [4]fixed.Num
		for j := range four {
			four[j], i = edges[i%len(edges)], i/len(edges)
		}
		if !yield(four) {
			return
		}
	}
	source := rand.NewPCG(1, 2)
	next := func() fixed.Num { return fixed.Num(source.Uint64()) >> (source.Uint64() % 64) }
	for range 20000 {
		if !yield([4]fixed.Num{next(), next(), next(), next()}) {
			return
		}
	}
}

func times(a, b fixed.Num) *big.Int {
	return new(big.Int).Mul(big.NewInt(int64(a)), big.NewInt(int64(b)))
}

func plus(a, b *big.Int) *big.Int  { return new(big.Int).Add(a, b) }
func minus(a, b *big.Int) *big.Int { return new(big.Int).Sub(a, b) }

func over(a *big.Int, d fixed.Num) fixed.Num {
	if d != 0 {
		if a = new(big.Int).Quo(a, big.NewInt(int64(d))); a.IsInt64() {
			return max(fixed.Num(a.Int64()), fixed.Min)
		}
	}
	return fixed.Num(a.Sign()) * fixed.Max
}

func TestArithmeticIsExactThenTruncatedAndSaturated(t *testing.T) {
	for four := range sample {
		a, b, c, d := four[0], four[1], four[2], four[3]
		v, w := fixed.Vec{X: a, Y: b}, fixed.Vec{X: c, Y: d}
		require.Equal(t, over(times(a, b), fixed.One), a.Mul(b), "Mul %d", four)
		require.Equal(t, over(times(a, fixed.One), b), a.Div(b), "Div %d", four)
		require.Equal(t, over(times(a, b), c), a.MulDiv(b, c), "MulDiv %d", four)
		require.Equal(t, over(new(big.Int).Sqrt(times(max(a, 0), fixed.One)), 1), a.Sqrt(), "Sqrt %d", four)
		require.Equal(t, over(plus(times(a, fixed.One), minus(times(b, c), times(a, c))), fixed.One), a.Lerp(b, c), "Lerp %d", four)
		require.Equal(t, over(plus(times(a, c), times(b, d)), fixed.One), v.Dot(w), "Dot %d", four)
		require.Equal(t, over(minus(times(a, d), times(b, c)), fixed.One), v.Cross(w), "Cross %d", four)
		require.Equal(t, over(new(big.Int).Sqrt(plus(times(a, a), times(b, b))), 1), v.Len(), "Len %d", four)
	}
}

func TestDirectionsHoldAtEverySize(t *testing.T) {
	for four := range sample {
		v := fixed.Vec{X: four[0], Y: four[1]}
		if v == (fixed.Vec{}) {
			require.Zero(t, v.Unit())
			require.Zero(t, v.Angle())
			continue
		}
		radians := math.Atan2(float64(v.Y), float64(v.X))
		require.InDelta(t, 0, math.Remainder(float64(v.Angle())-radians*32768/math.Pi, 65536), 0.51, "%d", v)

		length := four[2] % (1 << 40)
		resized := v.WithLen(length)
		require.InDelta(t, math.Cos(radians)*float64(length), float64(resized.X), 2, "%d", four)
		require.InDelta(t, math.Sin(radians)*float64(length), float64(resized.Y), 2, "%d", four)
		require.LessOrEqual(t, v.Limit(length.Abs()).Len(), length.Abs(), "%d", four)
	}
}

func TestEveryAngle(t *testing.T) {
	for i := range 1 << 16 {
		a := fixed.Angle(i)
		require.InDelta(t, math.Sin(a.Radians())*65536, float64(a.Sin()), 0.51, "angle %d", i)
		require.InDelta(t, math.Cos(a.Radians())*65536, float64(a.Cos()), 0.51, "angle %d", i)
		require.Equal(t, -a.Sin(), (-a).Sin())
		require.Equal(t, a, a.Vec().Angle())
	}
}

func TestStringNamesOneNum(t *testing.T) {
	for n := -2 * fixed.One; n <= 2*fixed.One; n++ {
		f, err := strconv.ParseFloat(n.String(), 64)
		require.NoError(t, err)
		require.Equal(t, n, fixed.FromFloat(f))
	}
	assert.Equal(t, "0.1", fixed.FromFloat(0.1).String())
	assert.Equal(t, "-0.00002", fixed.Num(-1).String())
	assert.Equal(t, "140737488355327.99998", fixed.Max.String())
}

func TestConversions(t *testing.T) {
	assert.Equal(t, []int{2, 3, -3, -3, 0}, []int{
		fixed.Ratio(5, 2).Floor(), fixed.Ratio(5, 2).Round(),
		fixed.Ratio(-5, 2).Floor(), fixed.Ratio(-5, 2).Round(), (1 - fixed.Half).Round(),
	})
	assert.Equal(t, []fixed.Num{0, fixed.Max, fixed.Min, fixed.Pi}, []fixed.Num{
		fixed.FromFloat(math.NaN()), fixed.FromFloat(1e300), fixed.FromFloat(math.Inf(-1)), fixed.FromFloat(math.Pi),
	})
	assert.Equal(t, fixed.Degrees(270), fixed.Degrees(-450))
	assert.Equal(t, fixed.V(-4, 3), fixed.V(3, 4).Rotate(fixed.Degrees(90)))
	assert.Equal(t, fixed.V(-4, 3), fixed.V(3, 4).Perp())
}
