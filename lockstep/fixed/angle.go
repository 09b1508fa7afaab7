package fixed

import (
	"math"
	"math/bits"
)

// Angle counts 65,536ths of a turn, from +X toward +Y. Sums and differences wrap
// around the circle, and int16(b-a) is the shortest way from a to b.
type Angle uint16

// Parts of a turn.
const (
	QuarterTurn Angle = 1 << 14
	HalfTurn    Angle = 1 << 15
)

// The series below work with 30 binary places, so that a product fits in 64 bits.
const (
	seriesBits = 30
	seriesOne  = 1 << seriesBits
	seriesPi   = 3373259426
	tanEighth  = 444758426 // tan(pi/8)
)

// Degrees returns the Angle nearest to d degrees.
func Degrees(d int) Angle { return Angle((((d%360+360)%360)<<16 + 180) / 360) }

// WireTag tells a codec that an Angle wraps around, and is not a set of buttons.
func (Angle) WireTag() string { return "angle,bits=16" }

// Radians returns a, from 0 up to 2π, for drawing.
func (a Angle) Radians() float64 { return float64(float64(a) * (math.Pi / float64(HalfTurn))) }

// Sin returns the sine, within 0.51 of a step, and exact at each quarter turn.
func (a Angle) Sin() Num {
	folded := min(a%HalfTurn, HalfTurn-a%HalfTurn)
	x := int64(folded) * seriesPi / int64(HalfTurn)
	square := x * x >> seriesBits
	sum := int64(seriesOne)
	sum = seriesOne - square*sum>>seriesBits/(10*11)
	sum = seriesOne - square*sum>>seriesBits/(8*9)
	sum = seriesOne - square*sum>>seriesBits/(6*7)
	sum = seriesOne - square*sum>>seriesBits/(4*5)
	sum = seriesOne - square*sum>>seriesBits/(2*3)
	const excess = 2*seriesBits - fractionBits
	return signed(uint64(x*sum+1<<(excess-1))>>excess, a >= HalfTurn)
}

// fineBits is the number of binary places in a sine whose error no vector can show.
const fineBits = 62

// fineSin returns the sine times 2^fineBits.
func (a Angle) fineSin() Num {
	const one, halfPi = 1 << fineBits, 7244019458077122842
	folded := min(a%HalfTurn, HalfTurn-a%HalfTurn)
	if folded == QuarterTurn {
		return signed(one, a >= HalfTurn)
	}
	times := func(a, b uint64) uint64 {
		high, low := bits.Mul64(a, b)
		return high<<(64-fineBits) | low>>fineBits
	}
	x := times(halfPi, uint64(folded)*(one/uint64(QuarterTurn)))
	square, sum := times(x, x), uint64(one)
	for n := uint64(22); n > 0; n -= 2 {
		sum = one - times(square, sum)/(n*(n+1))
	}
	return signed(times(x, sum), a >= HalfTurn)
}

// Cos returns the cosine, as exactly as Sin.
func (a Angle) Cos() Num { return (a + QuarterTurn).Sin() }

// Vec returns the vector of length one that points along a.
func (a Angle) Vec() Vec { return Vec{a.Cos(), a.Sin()} }

// Atan2 returns the direction of (x, y), within 0.51 of an Angle's step, and
// zero for the origin.
func Atan2(y, x Num) Angle {
	across, up := magnitude(x), magnitude(y)
	a := atan(int64(scale(min(across, up), seriesOne, max(across, up))))
	if up > across {
		a = QuarterTurn - a
	}
	if x < 0 {
		a = HalfTurn - a
	}
	if y < 0 {
		a = -a
	}
	return a
}

// atan takes a slope from 0 to seriesOne.
func atan(slope int64) Angle {
	var radians int64
	if slope > tanEighth {
		// The series is slow near one, so measure from the diagonal.
		radians = seriesPi / 4
		slope = (slope - seriesOne) << seriesBits / (slope + seriesOne)
	}
	square := slope * slope >> seriesBits
	var sum int64
	for _, term := range [...]int64{seriesOne / 13, seriesOne / 11, seriesOne / 9, seriesOne / 7, seriesOne / 5, seriesOne / 3, seriesOne} {
		sum = term - square*sum>>seriesBits
	}
	radians += slope * sum >> seriesBits
	return Angle((radians*int64(HalfTurn) + seriesPi/2) / seriesPi)
}
