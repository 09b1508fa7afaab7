// Package arithmetic tells how this build computes with floats.
//
// Builds differ in two ways. Some add a product without rounding it first, and some
// have assembly for a few of math's functions. "instep go" turns both off.
package arithmetic

import (
	"math"
	"sync"
)

// exact is the probe of every build that does neither. It changes only if the probe
// does, or if a Go release changes the algorithm of one of math's functions.
const exact = 0x91449045513af9da

// Probe returns a digest of this build's float results on this processor. Peers whose
// probes differ may compute different states from the same float code.
func Probe() uint64 { return probe() }

// Exact reports whether this build gives the results that "instep go" gives everywhere.
func Exact() bool { return Probe() == exact }

var probe = sync.OnceValue(func() uint64 { return digest(0.1) })

// digest is never inlined, so that the compiler cannot work out its results from first.
//
//go:noinline
func digest(first float64) uint64 {
	const (
		// Two versions of a function agree on most arguments, so one would not tell them apart.
		arguments = 64
		// These are the constants of the FNV-1a hash.
		offset, prime = 14695981039346656037, 1099511628211
	)
	sum := uint64(offset)
	x := first
	for range arguments {
		y := 1 / x
		for _, result := range [...]float64{
			x*y - 1, float64(float32(x)*float32(y) - 1),
			math.Exp(x), math.Exp2(x), math.Log(x), math.Hypot(x, y), math.Pow(x, y),
			math.Sin(x), math.Cos(x), math.Atan2(x, y),
		} {
			sum = (sum ^ math.Float64bits(result)) * prime
			sum ^= sum >> 32
		}
		x += first
	}
	return sum
}
