package protocol

import "math/bits"

// Seats is a set of up to MaxSeats seats. The zero value is empty.
type Seats struct {
	Low, High uint64 `wire:"varint"` // a bit a seat
}

// Seat returns the set that holds only the given seat. It is empty for a seat that cannot exist.
func Seat(seat int) Seats { return Seats{1 << uint(seat), 1 << uint(seat-64)} }

// FirstSeats returns the set of seats 0 to n-1.
func FirstSeats(n int) Seats { return Seats{1<<uint(n) - 1, 1<<uint(max(0, n-64)) - 1} }

// Has reports whether the seat is in the set.
func (s Seats) Has(seat int) bool { return s.Overlaps(Seat(seat)) }

// IsEmpty reports whether the set has no seat.
func (s Seats) IsEmpty() bool { return s.Low|s.High == 0 }

// Add puts other seats in the set.
func (s *Seats) Add(other Seats) { *s = s.With(other) }

// Remove takes other seats out of the set.
func (s *Seats) Remove(other Seats) { *s = s.Without(other) }

// Without returns the seats that are not among the others.
func (s Seats) Without(other Seats) Seats { return Seats{s.Low &^ other.Low, s.High &^ other.High} }

// With returns the seats that are in either set.
func (s Seats) With(other Seats) Seats { return Seats{s.Low | other.Low, s.High | other.High} }

// Among returns the seats that are in both sets.
func (s Seats) Among(other Seats) Seats { return Seats{s.Low & other.Low, s.High & other.High} }

// Overlaps reports whether the sets have a seat in common.
func (s Seats) Overlaps(other Seats) bool { return s.Low&other.Low|s.High&other.High != 0 }

// Within reports whether every seat is among the others.
func (s Seats) Within(other Seats) bool { return s.Without(other).IsEmpty() }

// Len returns the number of seats.
func (s Seats) Len() int { return bits.OnesCount64(s.Low) + bits.OnesCount64(s.High) }

// First returns the lowest seat of a set that is not empty.
func (s Seats) First() int {
	if s.Low != 0 {
		return bits.TrailingZeros64(s.Low)
	}
	return 64 + bits.TrailingZeros64(s.High)
}

// All yields the seats in order.
func (s Seats) All(yield func(int) bool) {
	// The compiler inlines a long loop body only if yield is called in one place.
	for first := 0; ; first = 64 {
		for ; s.Low != 0; s.Low &= s.Low - 1 {
			if !yield(first + bits.TrailingZeros64(s.Low)) {
				return
			}
		}
		if s.High == 0 {
			return
		}
		s = Seats{Low: s.High}
	}
}
