package netsim

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A layout says where a recording's rows hold a probe's send time and delay.
type layout struct {
	sent, delay column
	count       int  // of all columns
	named       bool // a heading named both
}

type column struct {
	index int
	unit  float64 // in nanoseconds
}

// plainLayout is that of a recording with no heading.
var plainLayout = layout{sent: column{0, 1e6}, delay: column{1, 1e6}, count: 2}

// The words that a column's name is known by.
var (
	word       = regexp.MustCompile(`\p{Lu}+\p{Ll}*|\p{Ll}+`)
	sentWords  = []string{"sent", "send", "time", "timestamp", "t", "ts", "elapsed", "tx"}
	delayWords = []string{"delay", "latency", "lag", "owd", "rtt", "ping"}
	units      = map[string]float64{
		"s": 1e9, "sec": 1e9, "secs": 1e9, "second": 1e9, "seconds": 1e9,
		"ms": 1e6, "msec": 1e6, "millis": 1e6, "milliseconds": 1e6,
		"us": 1e3, "µs": 1e3, "μs": 1e3, "usec": 1e3, "micros": 1e3, "microseconds": 1e3,
		"ns": 1, "nsec": 1, "nanos": 1, "nanoseconds": 1,
	}
	refusedUnits = []string{"min", "mins", "minutes", "h", "hours", "frames", "ticks"}
)

// readHeading returns the layout that a line above the probes gives, which is
// plainLayout if the line is only a title.
func readHeading(cells []string) (layout, error) {
	names := make([][]string, len(cells))
	var sent, delay []int
	for i, cell := range cells {
		for _, w := range word.FindAllString(cell, -1) {
			names[i] = append(names[i], strings.ToLower(w))
		}
		switch {
		case hasAny(names[i], delayWords):
			delay = append(delay, i)
		case hasAny(names[i], sentWords):
			sent = append(sent, i)
		}
	}
	l := plainLayout
	switch {
	case len(sent) == 1 && len(delay) == 1:
		l = layout{sent: column{sent[0], 1e6}, delay: column{delay[0], 1e6}, count: len(cells), named: true}
	case len(cells) != 2:
		return l, nil
	case slices.Contains(delay, 0) || slices.Contains(sent, 1):
		return l, errors.New(`the heading does not say which column is which: write "time_ms,delay_ms" or the reverse, and start a title with #`)
	}
	return l, errors.Join(l.sent.setUnit(names), l.delay.setUnit(names))
}

func (c *column) setUnit(names [][]string) error {
	name := names[c.index]
	known := false
	for _, w := range name {
		if unit, ok := units[w]; ok {
			c.unit, known = unit, true
		}
	}
	if !known && hasAny(name, refusedUnits) {
		return fmt.Errorf("the unit of %q is not one of s, ms, us and ns", strings.Join(name, " "))
	}
	if slices.Contains(name, "rtt") {
		c.unit /= 2
	}
	return nil
}

func hasAny(words, wanted []string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return slices.Contains(wanted, w) })
}
