package arithmetic

import (
	"math"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// tests/portable/run repeats this on each machine.
func TestExactAcrossMachines(t *testing.T) {
	if strings.Contains(os.Getenv("GOCOMPILEDEBUG"), "fmahash=qn") || runtime.GOARCH == "wasm" {
		assert.True(t, Exact(), "the digest is %#x", machine())
	} else {
		assert.False(t, Exact(), "every other plain build fuses, or has assembly in math")
	}
}

func TestOneBitOfOneResultChangesTheDigest(t *testing.T) {
	for _, compute := range []func(x, y float64) []float64{byMachine, byRelease} {
		for changed := range compute(1, 1) {
			assert.NotEqual(t, digest(compute), digest(func(x, y float64) []float64 {
				results := compute(x, y)
				assert.False(t, math.IsNaN(results[changed]), "the bits of a NaN differ even between exact builds")
				if x == 2 {
					results[changed] = math.Nextafter(results[changed], math.Inf(1))
				}
				return results
			}))
		}
	}
}

func BenchmarkFirstProbe(b *testing.B) {
	for b.Loop() {
		digest(byMachine)
		digest(byRelease)
	}
}
