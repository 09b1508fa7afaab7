package rtc

import "time"

const (
	// An attempt gets firstPatience, and each further one twice that of the last.
	firstPatience = 4 * time.Second
	lastPatience  = time.Minute
	// Chromium lets a page make 500 connections, and may never free those that it
	// has closed. So once a link has made this many without coming up, the limit
	// on its patience doubles with each further one.
	freeConnections = 3
	maxDoublings    = 10
)

// backoff says how long an attempt may take before the next is made. The zero
// value is that of a link that has just been up.
type backoff struct {
	failures    int
	connections int
}

func (b *backoff) patience() time.Duration {
	limit := lastPatience << min(max(b.connections-freeConnections, 0), maxDoublings)
	return min(firstPatience<<min(b.failures, 2*maxDoublings), limit)
}
