package main

import (
	"github.com/instep-netcode/instep/tests/codecs/messages"
	"testing"
)

func BenchmarkX(b *testing.B) {
	for _, t := range messages.Workload {
		c := contests[t]()
		for i, n := range []string{"msgp", "vt", "benc", "gen", "plain"} {
			b.Run(t.Name()+"_"+n, func(b *testing.B) { c[i].run(b.N) })
		}
	}
}
