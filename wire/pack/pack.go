// Package pack is for the code that wiregen writes. Programs must not import it, as any release
// may change it. It also holds the arithmetic which that code shares with the run-time codec,
// so that both give the same bits.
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

// Reuse is Resize for elements that are zero already, or will be overwritten whole.
func Reuse[S ~[]E, E any](s S, n int) S {
	if n > cap(s) {
		s = slices.Grow(s[:0], n)
	}
	return s[:n]
}

// Ensure returns p, or a new zero value if p is nil.
func Ensure[P ~*E, E any](p P) P {
	if p == nil {
		return new(E)
	}
	return p
}

// Exceeds reports whether v is NaN or outside -limit..limit, by one integer comparison.
func Exceeds(v, limit float32) bool { return math.Float32bits(v)<<1 > math.Float32bits(limit)<<1 }

// Replace returns code, unless it is the one that another must stand in for.
func Replace(code, unwanted, replacement uint64) uint64 {
	if code == unwanted {
		return replacement
	}
	return code
}

// Quantize returns the code of a float that is within its range. The offset includes the
// half that rounds it.
func Quantize(v, scale, offset float64) uint64 { return uint64(int64(float64(v*scale) + offset)) }

// Value32 returns the float32 that a quantized code stands for.
func Value32(code uint64, first, step float64) float32 {
	return float32((float64(int64(code)) + first) * step)
}

// Value64 returns the float64 that a quantized code stands for. With whole numbers for its
// arguments, a step of 0.01 gives back exactly the float that 0.07 parses to.
func Value64(code uint64, origin, stride, divisor float64) float64 {
	return (float64(float64(int64(code))*stride) + origin) / divisor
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

// Angle returns the nearest of the 1<<bits codes around a circle that begins at start,
// or the largest uint64 if v is not finite.
func Angle(v, start, period float64, bits int) uint64 {
	turns := float64((v - start) / period)
	turns -= math.Floor(turns)
	if math.IsNaN(turns) {
		return math.MaxUint64
	}
	return Quantize(turns, float64(int(1)<<bits), 0.5) & (1<<bits - 1)
}

// FromAngle returns the angle that a code stands for, within one period from start.
func FromAngle(code uint64, start, period float64, bits int) float64 {
	return start + float64(float64(int64(code))/float64(int(1)<<bits)*period)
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
