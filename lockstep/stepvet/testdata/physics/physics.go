// Package physics stands for a library in another module, of which a game uses a part.
package physics

import (
	"math"
	"math/rand/v2"
	"os"
	"time"
)

type Joint interface{ Solve() }

type Space struct {
	Joints []Joint
	OnStep func(*Space)
	Seed   int64
	X, V   float64
}

func (s *Space) Step() {
	s.X += s.V * 0.3
	s.V = math.Sin(s.X)
	s.OnStep(s)
	for _, joint := range s.Joints {
		joint.Solve()
	}
}

// The game uses a pin.
type pin struct{}

func NewPin() Joint { return pin{} }

func (pin) Solve() {
	time.Now()
	time.Now()
	time.Sleep(0)
}

// Only the game's launcher uses a spring.
type spring struct{}

func NewSpring() Joint { return &spring{} }

func (*spring) Solve() { rand.Int() }

// Nothing uses a motor, or the tracing.
type Motor struct{}

func (*Motor) Solve() { os.Getpid() }

func Trace(s *Space) { s.OnStep = func(*Space) { os.Getuid() } }
