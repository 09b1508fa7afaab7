// Package arithmetic tells how this build computes with floats.
//
// Builds differ in three ways. Some add a product without rounding it first, and some
// have assembly for a few of math's functions; "instep go" turns both off. A release of
// Go may also change the algorithm of a function.
package arithmetic

import (
	"math"
	"sync"
)

// Probe returns a digest of this build's float results on this processor. Peers whose
// probes differ may compute different states from the same float code.
func Probe() uint64 { return machine() ^ release() }

// Exact reports whether this build's results are the same on every machine, as they
// are with "instep go".
func Exact() bool { return machine() == exactMachine }

// exactMachine is the digest of byMachine in a build that neither fuses nor uses assembly.
const exactMachine = 0xe4b42e5abd369294

var (
	machine = sync.OnceValue(func() uint64 { return digest(byMachine) })
	release = sync.OnceValue(func() uint64 { return digest(byRelease) })
)

// byMachine computes what depends on the machine, unless the build is exact.
func byMachine(x, y float64) []float64 {
	// Some assembly differs from the Go code only on subnormal numbers.
	const subnormal = 0x1p-1025
	return []float64{
		// arm64 fuses a product with a sum or a difference, and amd64 v3 only with a sum.
		x*x + y, x*y - 1, float64(float32(x)*float32(x) + float32(y)),
		math.Exp(x), math.Exp2(x), math.Log(x * subnormal), math.Hypot(x*subnormal, y*subnormal),
	}
}

// byRelease calls the other functions that games use, and that a release of Go may change.
func byRelease(x, y float64) []float64 {
	return []float64{
		math.Sin(x), math.Cos(x), math.Tan(x), math.Asin(min(x, y)), math.Acos(min(x, y)), math.Atan2(x, y),
		math.Sinh(x), math.Cosh(x), math.Tanh(x), math.Log(x), math.Log2(x), math.Log10(x),
		math.Pow(x, y), math.Cbrt(x),
	}
}

// digest is never inlined, so that the compiler cannot work out the results itself.
//
//go:noinline
func digest(compute func(x, y float64) []float64) uint64 {
	const (
		// Two versions of a function agree on most arguments, so one would not tell them apart.
		arguments = 64
		// These are the constants of the FNV-1a hash.
		offset, prime = 14695981039346656037, 1099511628211
	)
	sum := uint64(offset)
	for i := range arguments {
		x := float64(i+1) / 10
		for _, result := range compute(x, 1/x) {
			sum = (sum ^ math.Float64bits(result)) * prime
			sum ^= sum >> 32
		}
	}
	return sum
}
