package netsim

import "time"

// A Clock is one machine's idea of the time. The zero value keeps true time.
type Clock struct {
	Offset time.Duration // what it reads at true time zero
	Drift  float64       // 0.01 runs 1% fast and -0.01 1% slow; it must exceed -1
}

// Read returns what the clock shows at a true time.
func (c Clock) Read(now time.Duration) time.Duration {
	return c.Offset + now + time.Duration(float64(now)*c.Drift)
}

// When returns the first true time at which the clock shows reading or more.
func (c Clock) When(reading time.Duration) time.Duration {
	now := time.Duration(float64(reading-c.Offset) / (1 + c.Drift))
	for c.Read(now) >= reading {
		now--
	}
	for c.Read(now) < reading {
		now++
	}
	return now
}
