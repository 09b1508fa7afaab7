// Package fixed is arithmetic, vectors and trigonometry in integers only, so
// that every machine computes the same bits.
//
// A [Num] counts 65,536ths in 64 bits: its step is about 0.000015 and its range
// about ±1.4e14. Squares and dot products therefore fit for lengths up to 11
// million, and [Vec.Len] and [Vec.Unit] work over the whole range.
//
// Add, subtract, negate and compare with Go's operators, and use * and / to
// scale by a whole number, as in 3*One/4. Operators wrap on overflow, as they do
// for any int64. Multiply or divide two Nums with [Num.Mul] and [Num.Div].
//
// Nothing here panics, and only [Vec.Add] and [Vec.Sub] wrap: any other result
// that does not fit becomes [Max] or [Min].
//
// Products, quotients and roots round toward zero, so a mirrored game
// plays out mirrored and friction brings a body to rest. [Vec.Turn] rounds to
// the nearest step instead.
//
// In JSON, flags and other text a Num is a decimal, such as 1.5.
package fixed

import "math"

// Num is a number with 16 binary places. Num(1) is the smallest step; the number
// one is [One].
type Num int64

const fractionBits = 16

// Constants of type Num.
const (
	One  Num = 1 << fractionBits
	Half Num = One / 2
	Pi   Num = 205887
	Max  Num = math.MaxInt64
	Min  Num = -Max
)

// Int returns the whole number n.
func Int(n int) Num { return Ratio(n, 1) }

// Ratio returns a/b.
func Ratio(a, b int) Num { return Num(a).Div(Num(b)) }

// FromFloat returns the Num nearest to f, and zero for NaN. It gives the same
// answer everywhere, but the arithmetic that produced f may not: use it for
// constants and for reading devices.
func FromFloat(f float64) Num {
	switch steps := math.Round(f * float64(One)); {
	case math.IsNaN(steps):
		return 0
	case steps >= float64(Max):
		return Max
	case steps <= float64(Min):
		return Min
	default:
		return Num(steps)
	}
}

// FractionBits tells a codec where the binary point is.
func (Num) FractionBits() int { return fractionBits }

// Float returns n for drawing.
func (n Num) Float() float64 { return float64(float64(n) / float64(One)) }

// Floor returns the greatest whole number that is not above n.
func (n Num) Floor() int { return toInt(n >> fractionBits) }

// Round returns the nearest whole number, taking halves away from zero.
func (n Num) Round() int {
	return toInt(signed((magnitude(n)+uint64(Half))>>fractionBits, n < 0))
}

// Abs returns n without its sign.
func (n Num) Abs() Num { return signed(magnitude(n), false) }

// Clamp returns the number in low..high that is nearest to n.
func (n Num) Clamp(low, high Num) Num { return max(low, min(n, high)) }

// Mul returns n times m.
func (n Num) Mul(m Num) Num { return product(n, m).num() }

// Div returns n divided by m. Dividing by zero gives Max, Min or zero, by the
// sign of n.
func (n Num) Div(m Num) Num { return n.MulDiv(One, m) }

// MulDiv returns n times m divided by d, with one rounding and no overflow in
// between. It divides by zero as Div does.
func (n Num) MulDiv(m, d Num) Num {
	return signed(scale(magnitude(n), magnitude(m), magnitude(d)), (n < 0) != (m < 0) != (d < 0))
}

// Sqrt returns the square root of n, and zero if n is negative.
func (n Num) Sqrt() Num { return Num(product(max(n, 0), One).sqrt()) }

// Lerp returns the number that lies a fraction t of the way from n to m.
func (n Num) Lerp(m, t Num) Num {
	travel := product(m, t).minus(product(n, t))
	if int64(travel.high^travel.high<<1) < 0 {
		return travel.num() // So far out of range that adding n could wrap.
	}
	return travel.plus(product(n, One)).num()
}

// toInt matters only where int has 32 bits.
func toInt(whole Num) int { return int(whole.Clamp(math.MinInt, math.MaxInt)) }
