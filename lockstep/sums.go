package lockstep

import "github.com/instep-netcode/instep/lockstep/internal/feed"

// A sum is the checksum of the confirmed state at a frame of the log.
type sum struct {
	frame         int
	round, number int
	value         uint64
	shared        uint32 // what peers compare: the value, and when the round ended
}

// sums keeps the latest checksums, in frame order.
type sums struct {
	ring        [1024]sum
	first, next int
	shared      feed.Sum // the newest that peers compare

	expected []feed.Sum // from a feeder or a recording, until this peer has its own
}

func (s *sums) at(i int) *sum { return &s.ring[i%len(s.ring)] }

func (s *sums) add(value sum) {
	*s.at(s.next) = value
	s.next++
	s.first = max(s.first, s.next-len(s.ring))
}

// find returns the newest sum that matches, or nil.
func (s *sums) find(match func(*sum) bool) *sum {
	for i := s.next - 1; i >= s.first; i-- {
		if match(s.at(i)) {
			return s.at(i)
		}
	}
	return nil
}

func (s *sums) ofFrame(frame int) *sum {
	if found := s.find(func(v *sum) bool { return v.frame <= frame }); found != nil && found.frame == frame {
		return found
	}
	return nil
}

// forget drops this peer's checksums, which may be of a history that a snapshot has replaced.
func (s *sums) forget() { s.first, s.shared = s.next, feed.NoSum }

// expect notes another's checksum. Past the ring's size they are dropped, since later ones will do.
func (s *sums) expect(other feed.Sum) {
	if other.Frame >= 0 && len(s.expected) < len(s.ring) {
		s.expected = append(s.expected, other)
	}
}

// verify returns this peer's first checksum that differs from the one expected, or nil.
func (s *sums) verify() *sum {
	for len(s.expected) > 0 && s.next > s.first && s.expected[0].Frame <= s.at(s.next-1).frame {
		other := s.expected[0]
		s.expected = s.expected[1:]
		if own := s.ofFrame(other.Frame); own != nil && own.shared != other.Value {
			return own
		}
	}
	return nil
}
