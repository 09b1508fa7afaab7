// Package pack holds the arithmetic that wire's run-time codec shares with the code that
// wiregen writes, so that both give the same bits. Programs need not import it.
//
// Products are wrapped in float64() wherever they meet a sum. That forbids a fused
// multiply-add, which would round differently from one machine to the next.
package pack

import (
	"math"
	"math/bits"
	"slices"

	"github.com/x448/float16"
)

// Bit returns 1 for true.
func Bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// Zigzag maps 0, -1, 1, -2… to 0, 1, 2, 3…
func Zigzag(v int64) uint64 { return uint64(v<<1) ^ uint64(v>>63) }

// Unzigzag is the reverse of Zigzag.
func Unzigzag(code uint64) int64 { return int64(code>>1) ^ -int64(code&1) }

// Resize returns s with n elements, in the same storage if it is large enough.
// Elements past the old length are zero.
func Resize[S ~[]E, E any](s S, n int) S {
	if n <= len(s) {
		return s[:n]
	}
	grown := slices.Grow(s, n-len(s))[:n]
	clear(grown[len(s):])
	return grown
}

// Ensure returns p, or a new zero value if p is nil.
func Ensure[P ~*E, E any](p P) P {
	if p == nil {
		return new(E)
	}
	return p
}

// Grid quantizes floats to the codes 0 to Top.
type Grid struct {
	Low, High  float64 // the range, as the field's type rounds it
	Min, Scale float64 // code = (v-Min)*Scale, rounded
	// value = (Origin + code*Stride) / Divisor. These are whole numbers if possible,
	// so that a step of 0.01 gives back exactly the float that 0.07 parses to.
	Origin, Stride, Divisor float64
	Top                     uint64
}

// Code returns the nearest code, or one above Top if v is NaN or out of range.
func (g *Grid) Code(v float64) uint64 {
	if v >= g.Low && v <= g.High {
		return min(uint64(max(int64(float64((v-g.Min)*g.Scale)+0.5), 0)), g.Top)
	}
	return math.MaxUint64
}

// Value returns the number that a code stands for.
func (g *Grid) Value(code uint64) float64 {
	v := (g.Origin + float64(float64(int64(code))*g.Stride)) / g.Divisor
	if v > g.High {
		return g.High
	}
	return v
}

// Rescale returns v*to/from, rounded half up, or the largest uint64 if v exceeds from.
func Rescale(v, from, to uint64) uint64 {
	if v > from {
		return math.MaxUint64
	}
	hi, lo := bits.Mul64(v, to)
	lo, carry := bits.Add64(lo, from/2, 0)
	quotient, _ := bits.Div64(hi+carry, lo, from)
	return quotient
}

// Circle quantizes angles to Steps codes, a power of two.
type Circle struct{ Start, Period, Steps float64 }

// Code returns the nearest code, or the largest uint64 if v is not finite.
func (c *Circle) Code(v float64) uint64 {
	turns := float64((v - c.Start) / c.Period)
	turns -= math.Floor(turns)
	if math.IsNaN(turns) {
		return math.MaxUint64
	}
	return uint64(int64(float64(turns*c.Steps)+0.5) & (int64(c.Steps) - 1))
}

// Value returns the angle that a code stands for, within one period from Start.
func (c *Circle) Value(code uint64) float64 {
	return c.Start + float64(float64(int64(code))/c.Steps*c.Period)
}

// Half returns v as an IEEE 16-bit float, or the largest uint64 if it overflows one.
func Half(v float64) uint64 {
	switch {
	case math.IsNaN(v):
		return 0x7e00
	case math.Abs(v) > 65504 && !math.IsInf(v, 0):
		return math.MaxUint64
	}
	return uint64(float16.Fromfloat32(float32(v)).Bits())
}

// FromHalf is the reverse of Half.
func FromHalf(code uint64) float64 { return float64(float16.Frombits(uint16(code)).Float32()) }

// Single returns v as an IEEE 32-bit float, or the largest uint64 if it overflows one.
func Single(v float64) uint64 {
	switch {
	case math.IsNaN(v):
		return 0x7fc00000
	case math.Abs(v) > math.MaxFloat32 && !math.IsInf(v, 0):
		return math.MaxUint64
	}
	return uint64(math.Float32bits(float32(v)))
}

// FromSingle is the reverse of Single.
func FromSingle(code uint64) float64 { return float64(math.Float32frombits(uint32(code))) }
