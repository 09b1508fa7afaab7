// Package protocol holds what every part of the engine shares: the names of peers, members and seats,
// the limits and timeouts, and the control messages with their transport. docs/protocol.md specifies it.
//
// A frame in this package, and in any part that does not say otherwise, is a frame of the log.
package protocol

import "math/bits"

// A PeerID names one run of one process. Links run between peers.
type PeerID uint32

// A MemberID names a member for as long as it is in the roster. It has nothing to do with seats.
type MemberID uint8

// Members is a set of members.
type Members uint16

// With returns the set with the member added.
func (m Members) With(id MemberID) Members { return m | 1<<id }

// Has reports whether the member is in the set.
func (m Members) Has(id MemberID) bool { return m>>id&1 != 0 }

// Len returns the number of members.
func (m Members) Len() int { return bits.OnesCount16(uint16(m)) }

// First returns the lowest id in a set that is not empty.
func (m Members) First() MemberID { return MemberID(bits.TrailingZeros16(uint16(m))) }

// All yields the members in order of id.
func (m Members) All(yield func(MemberID) bool) {
	for m != 0 && yield(m.First()) {
		m &= m - 1
	}
}

// A RoundFrame counts from the start of a round, as the game does. The log's frames, which are plain
// ints, count from the making of the match and run on across rounds.
type RoundFrame int

// A Stamp names a roster.
type Stamp struct {
	Match uint64
	Epoch int `wire:"varint"`
}

// Scramble spreads nearby numbers apart, as SplitMix64 does. Replays depend on its exact values.
func Scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
