package pack

import "math"

// Which component is largest cannot be predicted, so the usual paths here do not branch on it.

const (
	unitSlack = 0.02 // how far the squared length of a rotation may be from 1
	tieSteps  = 2.5  // rounding moves the gap between two components by less than this
)

// kept lists the components that are sent when each is dropped.
var kept = [4][4]uint8{{1, 2, 3}, {0, 2, 3}, {0, 1, 3}, {0, 1, 2}}

// A lattice is the codes of one component. Their number is odd, so that zero is one of them.
type lattice struct {
	middle      int64
	scale, step float64
}

var lattices = func() (all [32]lattice) {
	for width := 2; width < len(all); width++ {
		middle := int64(1)<<(width-1) - 1
		scale := float64(middle) * math.Sqrt2
		all[width] = lattice{middle, scale, 1 / scale}
	}
	return all
}()

// Rotation packs a unit quaternion as the index of its largest component and the other
// three, of the given width each. It returns the largest uint64 if it is not of unit length.
func Rotation[F ~float32 | ~float64](width int, a, b, c, d F) uint64 {
	q := [4]float64{float64(a), float64(b), float64(c), float64(d)}
	squares := (float64(q[0]*q[0]) + float64(q[1]*q[1])) + (float64(q[2]*q[2]) + float64(q[3]*q[3]))
	scale := lattices[width&31].scale
	if !(squares > 1-5e-7 && squares < 1+5e-7) {
		if !(math.Abs(squares-1) <= unitSlack) {
			return math.MaxUint64
		}
		scale /= math.Sqrt(squares)
	}
	// Magnitudes order as their bits do. The lowest two bits make room for the index.
	const magnitude = math.MaxInt64 &^ 3
	m0, m1 := math.Float64bits(q[0])&magnitude|3, math.Float64bits(q[1])&magnitude|2
	m2, m3 := math.Float64bits(q[2])&magnitude|1, math.Float64bits(q[3])&magnitude
	left, right := max(m0, m1), max(m2, m3)
	first, second := max(left, right), max(min(left, right), min(m0, m1), min(m2, m3))

	if (math.Float64frombits(first)-math.Float64frombits(second))*scale < tieSteps {
		return tiedRotation[F](width, &q, scale, ^first&3)
	}
	return dropComponent(width, &q, scale, ^first&3)
}

func dropComponent(width int, q *[4]float64, scale float64, dropped uint64) uint64 {
	scale = math.Copysign(scale, q[dropped&3]) // q and -q are the same rotation
	offset, sent := float64(lattices[width&31].middle)+0.5, &kept[dropped&3]
	shift := uint(width) & 63
	code := Quantize(q[sent[2]&3], scale, offset)
	code = code<<shift | Quantize(q[sent[1]&3], scale, offset)
	code = code<<shift | Quantize(q[sent[0]&3], scale, offset)
	return code<<2 | dropped
}

// tiedRotation is for when rounding may change which component is largest. So that a decoded
// rotation encodes to the same bits again, it prefers the first code that gives it back exactly.
func tiedRotation[F ~float32 | ~float64](width int, q *[4]float64, scale float64, largest uint64) uint64 {
	decode := func(code uint64) [4]float64 {
		var v [4]F
		SetRotation(code, width, &v[0], &v[1], &v[2], &v[3])
		return [4]float64{float64(v[0]), float64(v[1]), float64(v[2]), float64(v[3])}
	}
	nearest := dropComponent(width, q, scale, largest)
	scale = lattices[width&31].scale
	for _, v := range [...][4]float64{*q, decode(nearest)} {
		for i := range uint64(4) {
			if (math.Abs(v[largest])-v[i])*scale < 2*tieSteps {
				if code := dropComponent(width, &v, scale, i); decode(code) == v {
					return code
				}
			}
		}
	}
	return nearest
}

// SetRotation is the reverse of Rotation. It reports whether the code is a rotation.
func SetRotation[F ~float32 | ~float64](code uint64, width int, a, b, c, d *F) bool {
	l, shift := &lattices[width&31], uint(width)&63
	dropped, digits, mask := code&3, code>>2, 2*l.middle+1
	i, j, k := int64(digits)&mask, int64(digits>>shift)&mask, int64(digits>>shift>>shift)
	x, y, z := float64(i-l.middle)*l.step, float64(j-l.middle)*l.step, float64(k-l.middle)*l.step
	rest := (1 - float64(x*x)) - (float64(y*y) + float64(z*z))
	if rest < 0 || i == mask || j == mask || uint64(k) >= uint64(mask) {
		return false
	}
	q, sent := [4]*F{a, b, c, d}, &kept[dropped]
	*q[sent[0]&3], *q[sent[1]&3], *q[sent[2]&3], *q[dropped] = F(x), F(y), F(z), F(math.Sqrt(rest))
	return true
}
