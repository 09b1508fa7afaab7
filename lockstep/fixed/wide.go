package fixed

import (
	"math"
	"math/bits"
)

// wide is a 128-bit two's complement number with 32 binary places: an exact
// product of Nums, or a sum of such products.
type wide struct{ high, low uint64 }

func product(a, b Num) wide {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return wide{high - uint64(a>>63&b) - uint64(b>>63&a), low}
}

func (w wide) plus(v wide) wide {
	low, carry := bits.Add64(w.low, v.low, 0)
	return wide{w.high + v.high + carry, low}
}

func (w wide) minus(v wide) wide {
	low, borrow := bits.Sub64(w.low, v.low, 0)
	return wide{w.high - v.high - borrow, low}
}

// num rounds toward zero and saturates.
func (w wide) num() Num {
	// No sum of two products reaches -2^127, so those bits can only mean +2^127.
	negative := int64(w.high) < 0 && w != wide{high: 1 << 63}
	if negative {
		w = wide{}.minus(w)
	}
	steps := w.high<<(64-fractionBits) | w.low>>fractionBits
	if w.high>>fractionBits != 0 {
		steps = math.MaxUint64
	}
	return signed(steps, negative)
}

// nearest divides by 2^places, rounds halves away from zero, and saturates.
// The magnitude of w must be below 2^127.
func (w wide) nearest(places int) Num {
	negative := int64(w.high) < 0
	if negative {
		w = wide{}.minus(w)
	}
	w = w.plus(wide{low: 1 << (places - 1)})
	if w.high>>places != 0 {
		return signed(math.MaxUint64, negative)
	}
	return signed(w.high<<(64-places)|w.low>>places, negative)
}

// sqrt reads w as unsigned, at most 2^127, and rounds down.
func (w wide) sqrt() uint64 {
	length := bits.Len64(w.low)
	if w.high != 0 {
		length = 64 + bits.Len64(w.high)
	}
	if length == 0 {
		return 0
	}
	// Newton's method falls steadily from any guess that is not too low.
	root := uint64(1)<<((length+1)/2) - 1
	for {
		other, _ := bits.Div64(w.high, w.low, root)
		if other >= root {
			return root
		}
		root = other + (root-other)/2
	}
}

// scale returns a*b/c, saturating.
func scale(a, b, c uint64) uint64 {
	high, low := bits.Mul64(a, b)
	if high|low == 0 {
		return 0
	}
	if high >= c {
		return math.MaxUint64
	}
	quotient, _ := bits.Div64(high, low, c)
	return quotient
}

func magnitude(n Num) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

func signed(steps uint64, negative bool) Num {
	n := Num(min(steps, uint64(Max)))
	if negative {
		return -n
	}
	return n
}
