package arithmetic

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// tests/portable/run repeats this on each machine, with and without "instep go".
func TestExactAcrossMachines(t *testing.T) {
	switch {
	case strings.Contains(os.Getenv("GOCOMPILEDEBUG"), "fmahash=qn"), runtime.GOARCH == "wasm":
		assert.True(t, Exact(), "the probe is %#x", Probe())
	default:
		assert.False(t, Exact(), "every other plain build fuses, or has assembly in math")
	}
}

func TestTheDigestDependsOnItsArgumentsAlone(t *testing.T) {
	assert.Equal(t, digest(0.1), Probe())
	assert.NotEqual(t, digest(0.2), Probe())
}

func BenchmarkDigest(b *testing.B) {
	for b.Loop() {
		digest(0.1)
	}
}
