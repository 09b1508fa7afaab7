// Package library stands for someone else's code, two packages deep.
package library

import (
	"math/rand/v2"
	"os"

	"github.com/instep-netcode/instep/lockstep/stepvet/testdata/library/inner"
)

func Seed() int64 { return inner.Stamp() }

func Double(n int) int { return 2 * n }

type Counter struct{ n int }

func (c *Counter) Next() int { c.n++; return c.n }
func (c *Counter) Peek() int { return c.n }

type System interface{ Run(frame int) }

func RunAll(systems []System) {
	for _, s := range systems {
		s.Run(0)
	}
}

func Pick[T any](from []T) T { return from[rand.IntN(len(from))] }

func Trace() {
	os.Stderr.WriteString("step") //stepvet:ignore only a log
}

// Noisy has faults of two causes.
func Noisy() int64 { return inner.Stamp() + rand.Int64() }

// Chatty logged at first, and has since come to read the clock.
func Chatty() int64 {
	println("step")
	return inner.Stamp()
}
