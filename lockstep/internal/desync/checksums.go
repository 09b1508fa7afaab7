package desync

import (
	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/lockstep/internal/stream"
)

// A Checksum is that of the confirmed state at a frame of the log.
type Checksum struct {
	Frame  int
	Round  int
	Number protocol.RoundFrame
	State  uint64
	// Shared is what peers compare. Once a round has ended, it also covers its length and result.
	Shared uint32
}

// Checksums keeps a peer's latest checksums, and those that it is expected to reach.
type Checksums struct {
	ring        [protocol.ChecksumsKept]Checksum
	first, next int
	latest      stream.Sum // the newest that peers compare
	hasLatest   bool
	verified    int
	expected    []stream.Sum // from a feeder or a recording, until this peer has its own
}

func (c *Checksums) at(i int) *Checksum { return &c.ring[i%len(c.ring)] }

// Add takes this peer's checksums in order of frame. Compared says whether peers compare this one.
func (c *Checksums) Add(sum Checksum, compared bool) {
	*c.at(c.next) = sum
	c.next++
	c.first = max(c.first, c.next-len(c.ring))
	if compared {
		c.latest = stream.Sum{Frame: sum.Frame, Value: sum.Shared}
		c.hasLatest = true
	}
}

// Latest returns the newest checksum that peers compare, or stream.NoSum.
func (c *Checksums) Latest() stream.Sum {
	if !c.hasLatest {
		return stream.NoSum
	}
	return c.latest
}

func (c *Checksums) newest(match func(*Checksum) bool) *Checksum {
	for i := c.next - 1; i >= c.first; i-- {
		if match(c.at(i)) {
			return c.at(i)
		}
	}
	return nil
}

// At returns the checksum of a frame of the log, or nil.
func (c *Checksums) At(frame int) *Checksum {
	found := c.newest(func(s *Checksum) bool { return s.Frame <= frame })
	if found == nil || found.Frame != frame {
		return nil
	}
	return found
}

// Before returns the newest checksum up to a frame, or stream.NoSum.
func (c *Checksums) Before(frame int) stream.Sum {
	found := c.newest(func(s *Checksum) bool { return s.Frame <= frame })
	if found == nil {
		return stream.NoSum
	}
	return stream.Sum{Frame: found.Frame, Value: found.Shared}
}

// Verified returns the last frame whose checksum Verify has compared.
func (c *Checksums) Verified() int { return c.verified }

// InRound returns the checksum of a frame of the latest round, or nil.
func (c *Checksums) InRound(round int, number protocol.RoundFrame) *Checksum {
	found := c.newest(func(s *Checksum) bool { return s.Round != round || s.Number <= number })
	if found == nil || found.Round != round || found.Number != number {
		return nil
	}
	return found
}

// Forget drops this peer's checksums, which may be of a history that has been replaced.
func (c *Checksums) Forget() {
	c.first = c.next
	c.hasLatest = false
	c.verified = 0
}

// Expect notes another's checksum. Past the ring's size they are dropped, since later ones will do.
func (c *Checksums) Expect(other stream.Sum) {
	if other.Frame >= 0 && len(c.expected) < len(c.ring) {
		c.expected = append(c.expected, other)
	}
}

// ExpectNothing drops the checksums that came with a log that has been given up.
func (c *Checksums) ExpectNothing() { c.expected = nil }

// Verify returns this peer's first checksum that differs from the one expected, or nil.
func (c *Checksums) Verify() *Checksum {
	for len(c.expected) > 0 && c.next > c.first && c.expected[0].Frame <= c.at(c.next-1).Frame {
		other := c.expected[0]
		c.expected = c.expected[1:]
		c.verified = other.Frame
		if own := c.At(other.Frame); own != nil && own.Shared != other.Value {
			return own
		}
	}
	return nil
}
