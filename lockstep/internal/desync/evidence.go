// Package desync compares checksums, and decides who heals.
package desync

// Evidence is what a peer had at a frame on which it differs from others.
type Evidence struct {
	State  []byte // encoded; nil if it was no longer kept
	Result string // of the round, as text
}
