package fixed_test

import (
	"testing"

	"github.com/instep-netcode/instep/lockstep/fixed"
)

func BenchmarkOperations(b *testing.B) {
	for _, op := range []struct {
		name string
		run  func(fixed.Num) fixed.Num
	}{
		{"Mul", func(n fixed.Num) fixed.Num { return n.Mul(fixed.Pi) }},
		{"Div", func(n fixed.Num) fixed.Num { return n.Div(fixed.Pi) }},
		{"Sqrt", fixed.Num.Sqrt},
		{"Sin", func(n fixed.Num) fixed.Num { return fixed.Angle(n).Sin() }},
		{"Atan2", func(n fixed.Num) fixed.Num { return fixed.Num(fixed.Atan2(n, fixed.Pi)) }},
		{"Unit", func(n fixed.Num) fixed.Num { return fixed.Vec{X: n, Y: fixed.Pi}.Unit().X }},
	} {
		b.Run(op.name, func(b *testing.B) {
			for n := fixed.One; b.Loop(); n += 7 {
				op.run(n)
			}
		})
	}
}
