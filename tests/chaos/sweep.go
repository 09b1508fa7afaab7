package chaos

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A Kind is a broken promise.
type Kind string

// The kinds of violation.
const (
	Diverged   Kind = "peers diverged"
	TookBack   Kind = "a confirmed frame was taken back"
	Rewound    Kind = "a side that played on yielded to one that had not"
	Misjudged  Kind = "an event got a wrong verdict"
	Misapplied Kind = "an action was not applied exactly once"
	Stuck      Kind = "play did not resume"
	Failed     Kind = "a peer failed without cause"
	Panicked   Kind = "panic"
)

// A Violation is the first promise that a seed broke.
type Violation struct {
	Seed   uint64
	Kind   Kind
	At     time.Duration
	Detail string
}

func (v *Violation) Error() string {
	return fmt.Sprintf("seed %d: %s at %.3fs: %s", v.Seed, v.Kind, v.At.Seconds(), v.Detail)
}

// A Tally counts what happened in some runs, to show that they tested something.
type Tally map[string]int

func (t Tally) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprintf(&text, "%12d  %s\n", t[name], name)
	}
	return text.String()
}

// Sweep runs consecutive seeds, several at a time, and returns the violations in order of seed.
func Sweep(from uint64, seeds, workers int) (Tally, []*Violation) {
	var (
		taken      atomic.Int64
		group      sync.WaitGroup
		mutex      sync.Mutex
		total      = Tally{}
		violations []*Violation
	)
	for range workers {
		group.Go(func() {
			for n := taken.Add(1); n <= int64(seeds); n = taken.Add(1) {
				tally, violation := Run(from+uint64(n-1), nil)
				mutex.Lock()
				for name, count := range tally {
					total[name] += count
				}
				if violation != nil {
					violations = append(violations, violation)
				}
				mutex.Unlock()
			}
		})
	}
	group.Wait()
	slices.SortFunc(violations, func(a, b *Violation) int { return cmp.Compare(a.Seed, b.Seed) })
	return total, violations
}
