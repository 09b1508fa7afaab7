//go:build orbits

// Package orbits holds games that need other machines to test. The script run, two
// folders up, says what each test must do. The build tag checks that tags are passed on.
package orbits

import (
	"math"
	"runtime"
	"testing"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/locksteptest"
)

// Orbits is float code written with no care. Its motion is chaotic, so that a
// difference in one bit grows.
type Orbits struct {
	Ships [2]struct {
		Position, Velocity [2]float64
		Heat               float32
	}
}

func (o *Orbits) Step(f *lockstep.Frame[uint8]) {
	for seat, heading := range f.Inputs() {
		ship := &o.Ships[seat]
		x, y := ship.Position[0], ship.Position[1]
		pull := math.Pow(math.Hypot(x, y)+0.3, -1.7)
		drag := math.Exp(-0.01 * math.Log(2+float64(ship.Heat)))
		thrust := complex(math.Sincos(float64(heading)+math.Atan2(y, x))) / complex(3+pull, f.Rand().NormFloat64())
		ship.Velocity[0] = ship.Velocity[0]*drag - x*pull + real(thrust)
		ship.Velocity[1] = ship.Velocity[1]*drag - y*pull + imag(thrust)
		ship.Position[0] += ship.Velocity[0] / 60
		ship.Position[1] += ship.Velocity[1] / 60
		ship.Heat = ship.Heat*0.9 + float32(math.Tanh(pull))
	}
}

// Wide overflows an int on 32-bit machines.
type Wide struct{ Sum int64 }

func (w *Wide) Step(f *lockstep.Frame[uint8]) { w.Sum += int64(f.Number() << 30) }

func newOrbits() *Orbits { return new(Orbits) }

var opts = locksteptest.Options[uint8]{Seed: 1}

func TestOrbits(t *testing.T) { locksteptest.AcrossMachines(t, newOrbits, opts) }

func TestTwoGames(t *testing.T) {
	locksteptest.AcrossMachines(t, newOrbits, opts, locksteptest.I386)
	locksteptest.AcrossMachines(t, func() *Wide { return new(Wide) }, opts, locksteptest.I386)
}

func TestSkipped(t *testing.T) {
	if runtime.GOARCH == "386" {
		t.Skip()
	}
	locksteptest.AcrossMachines(t, newOrbits, opts, locksteptest.I386)
}
