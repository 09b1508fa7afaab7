package pack

import (
	"math"
	"math/bits"
)

// Which component is largest cannot be predicted, so the usual paths here do not branch on it.

const (
	unitSlack = 0.02 // how far the squared length of a rotation may be from 1
	tieSteps  = 2.5  // rounding moves the gap between two components by less than this
)

// A lattice is the codes of one component. Their number is odd, so that zero is one of them.
type lattice struct {
	middle, count       int64 // count includes one code that is not used
	scale, offset, step float64
}

var lattices = func() (all [32]lattice) {
	for width := 2; width < len(all); width++ {
		middle := int64(1)<<(width-1) - 1
		scale := float64(middle) * math.Sqrt2
		all[width] = lattice{middle, 1 << width, scale, float64(middle) + 0.5, 1 / scale}
	}
	return all
}()

// Rotation packs a unit quaternion as the index of its largest component and the other
// three, of the given width each. It returns the largest uint64 if it is not of unit length.
func Rotation[F ~float32 | ~float64](width int, a, b, c, d F) uint64 {
	x, y, z, w := float64(a), float64(b), float64(c), float64(d)
	q := [4]float64{x, y, z, w}
	squares := (float64(x*x) + float64(y*y)) + (float64(z*z) + float64(w*w))
	l := &lattices[width&31]
	scale := l.scale
	// Positive floats order as their bits do, so this is !(squares > 1-5e-7 && squares < 1+5e-7).
	if least := math.Float64bits(1-5e-7) + 1; math.Float64bits(squares)-least >= math.Float64bits(1+5e-7)-least {
		if !(math.Abs(squares-1) <= unitSlack) {
			return math.MaxUint64
		}
		scale /= math.Sqrt(squares)
	}
	left, belowLeft := sorted(rank(x, 0), rank(y, 1))
	right, belowRight := sorted(rank(z, 2), rank(w, 3))
	first, second := sorted(left, right)
	second = max(second, belowLeft, belowRight)

	largest := ^first >> 1 & 3
	if (math.Float64frombits(first>>1)-math.Float64frombits(second>>1))*scale < tieSteps {
		return tiedRotation[F](width, &q, scale, largest)
	}
	return l.drop(&q, scale*signs[first&1], largest)
}

// rank orders components below 2 by their magnitude. Its lowest bit is the sign, and the next
// two say which component it is.
func rank(v float64, index uint64) uint64 {
	return bits.RotateLeft64((math.Float64bits(v)|3)^index, 1)
}

// sorted orders two numbers of 63 bits. For a result that indexes an array, max would branch.
func sorted(a, b uint64) (larger, smaller uint64) {
	swap := (a - b) & uint64(int64(a-b)>>63)
	return a - swap, b + swap
}

// drop sends the components that follow the dropped one, wrapping around. As q and -q are the
// same rotation, the scale has the sign of the dropped one.
func (l *lattice) drop(q *[4]float64, scale float64, dropped uint64) uint64 {
	return uint64((int64(float64(q[(dropped+3)&3]*scale)+l.offset)*l.count+
		int64(float64(q[dropped^2]*scale)+l.offset))*l.count+
		int64(float64(q[(dropped+1)&3]*scale)+l.offset))*4 + dropped
}

var signs = [2]float64{1, -1}

// tiedRotation is for when rounding may change which component is largest. So that a decoded
// rotation encodes to the same bits again, it prefers the first code that gives it back exactly.
func tiedRotation[F ~float32 | ~float64](width int, q *[4]float64, scale float64, largest uint64) uint64 {
	decode := func(code uint64) [4]float64 {
		var v [4]F
		SetRotation(code, width, &v)
		return [4]float64{float64(v[0]), float64(v[1]), float64(v[2]), float64(v[3])}
	}
	l := &lattices[width&31]
	nearest := l.drop(q, math.Copysign(scale, q[largest]), largest)
	scale = l.scale
	for _, v := range [...][4]float64{*q, decode(nearest)} {
		for i := range uint64(4) {
			if (math.Abs(v[largest])-v[i])*scale < 2*tieSteps {
				if code := l.drop(&v, math.Copysign(scale, v[i]), i); decode(code) == v {
					return code
				}
			}
		}
	}
	return nearest
}

// Quad returns four zeros of the given number's type.
func Quad[F ~float32 | ~float64](F) (q [4]F) { return q }

// SetRotation is the reverse of Rotation. It reports whether the code is a rotation.
func SetRotation[F ~float32 | ~float64](code uint64, width int, q *[4]F) bool {
	l, shift := &lattices[width&31], uint(width)&63
	dropped, digits, mask := code&3, code>>2, 2*l.middle+1
	i, j, k := int64(digits)&mask, int64(digits>>shift)&mask, int64(digits>>shift>>shift)
	x, y, z := float64(i-l.middle)*l.step, float64(j-l.middle)*l.step, float64(k-l.middle)*l.step
	rest := (1 - float64(x*x)) - (float64(y*y) + float64(z*z))
	if rest < 0 || i == mask || j == mask || uint64(k) >= uint64(mask) {
		return false
	}
	q[(dropped+1)&3], q[dropped^2], q[(dropped+3)&3], q[dropped] = F(x), F(y), F(z), F(math.Sqrt(rest))
	return true
}
