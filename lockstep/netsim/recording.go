package netsim

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// A Recording holds the delays and losses that probes met on a real link. A
// packet shares the fate of the last probe sent before it, and the recording
// loops. Any number of links may use one at once.
type Recording struct {
	probes []probe // by time, the first at 0
	length time.Duration
}

type probe struct{ sent, delay time.Duration }

const lost = -ms

func newRecording(probes []probe) *Recording {
	// Tools that log on arrival list probes out of order.
	slices.SortStableFunc(probes, func(a, b probe) int { return cmp.Compare(a.sent, b.sent) })
	first := probes[0].sent
	for i := range probes {
		probes[i].sent -= first
	}
	last := probes[len(probes)-1].sent
	spacing := last / time.Duration(max(1, len(probes)-1))
	return &Recording{probes, last + max(1, spacing)}
}

func (r *Recording) at(t time.Duration) (delay time.Duration, delivered bool) {
	t = max(t, 0) % r.length
	next := sort.Search(len(r.probes), func(i int) bool { return r.probes[i].sent > t })
	delay = r.probes[next-1].delay
	return delay, delay != lost
}
