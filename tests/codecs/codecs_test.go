package main

import (
	"math"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/tests/codecs/messages"
)

func TestEveryCodecGivesTheValueBack(t *testing.T) {
	require.Len(t, contests, len(messages.Workload)+len(messages.Others)+len(messages.Programs))
	for typ, newContest := range contests {
		c := newContest()
		for _, i := range c.entered() {
			e := c[i]
			err := e.run(samples + 1) // ends on the first sample, decoded over the others
			require.NoError(t, err)
			sent, received := e.leaves()
			require.Len(t, received, len(sent), "%v by %s", typ, codecNames[i])
			for j, want := range sent {
				if e.rounded && want.Kind() == reflect.Float32 { // q and -q are one rotation
					require.InDelta(t, math.Abs(want.Float()), math.Abs(received[j].Float()), 0.032, "%v by %s", typ, codecNames[i])
				} else {
					require.True(t, want.Equal(received[j]), "%v by %s: sent %v, got %v", typ, codecNames[i], want, received[j])
				}
			}
		}
	}
}

func TestBothWireCodecsGiveTheSameBytes(t *testing.T) {
	for typ, newContest := range contests {
		c := newContest()
		require.Equal(t, c[noSetUp].encoded, c[generated].encoded, typ)
	}
}

func TestWorkloadSizesAndAllocations(t *testing.T) {
	sizes := []float64{5, 10, 160, 11, 49, 27, 25502}
	strings := []float64{0, 0, 0, 1, 1, 0, 0}
	for i, typ := range messages.Workload {
		c := contests[typ]()
		for _, e := range c[generated:] {
			assert.Equal(t, sizes[i], e.meanBytes(), typ)
			assert.Equal(t, strings[i]*samples, testing.AllocsPerRun(5, func() { _ = e.run(samples) }), typ)
		}
	}
}
