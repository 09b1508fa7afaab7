package pack

import "math"

// unitSlack is how far the squared length of a rotation may be from 1.
const unitSlack = 0.02

// Rotation packs a unit quaternion as the index of its largest component and the other
// three, of the given width each. It returns the largest uint64 if q is not of unit length.
func Rotation[F ~float32 | ~float64](q [4]F, width int) uint64 {
	var unit [4]float64
	var squares float64
	largest := 0
	for i, c := range q {
		unit[i] = float64(c)
		squares += float64(unit[i] * unit[i])
		if math.Abs(unit[i]) > math.Abs(unit[largest]) {
			largest = i
		}
	}
	if !(math.Abs(squares-1) <= unitSlack) {
		return math.MaxUint64
	}
	scale := stepsPerUnit(width) / math.Sqrt(squares)
	tied := false
	for i := range unit {
		unit[i] = float64(unit[i] * scale)
	}
	for i, c := range unit {
		tied = tied || i != largest && math.Abs(unit[largest])-math.Abs(c) < 8
	}
	code := dropComponent(unit, largest, width)
	if !tied {
		return code
	}
	// Rounding can change which component is largest. So that a decoded rotation encodes
	// to the same bits again, prefer the first code that gives the value back exactly.
	if exact, ok := exactRotation(q, width); ok {
		return exact
	}
	decoded, _ := FromRotation[F](code, width)
	if exact, ok := exactRotation(decoded, width); ok {
		return exact
	}
	return code
}

func exactRotation[F ~float32 | ~float64](q [4]F, width int) (uint64, bool) {
	var steps [4]float64
	for i, c := range q {
		steps[i] = float64(float64(c) * stepsPerUnit(width))
	}
	for i := range q {
		code := dropComponent(steps, i, width)
		if decoded, ok := FromRotation[F](code, width); ok && decoded == q {
			return code, true
		}
	}
	return 0, false
}

// middle is the code of zero. An odd number of codes is used, so that there is one.
func middle(width int) int64 { return 1<<(width-1) - 1 }

func stepsPerUnit(width int) float64 { return float64(middle(width)) * math.Sqrt2 }

func dropComponent(steps [4]float64, dropped, width int) uint64 {
	code, shift, mid := uint64(dropped), 2, middle(width)
	for i, c := range steps {
		if i == dropped {
			continue
		}
		if steps[dropped] < 0 {
			c = -c // q and -q are the same rotation
		}
		code |= uint64(min(max(int64(c+(float64(mid)+0.5)), 0), 2*mid)) << shift
		shift += width
	}
	return code
}

// FromRotation is the reverse of Rotation. It reports whether the code is a rotation.
func FromRotation[F ~float32 | ~float64](code uint64, width int) (q [4]F, ok bool) {
	dropped, mid, step := int(code&3), middle(width), 1/stepsPerUnit(width)
	code >>= 2
	rest := 1.0
	for i := range q {
		if i == dropped {
			continue
		}
		digit := int64(code & (1<<width - 1))
		if digit > 2*mid {
			return q, false
		}
		code >>= width
		c := float64(digit-mid) * step
		rest -= float64(c * c)
		q[i] = F(c)
	}
	if rest < 0 {
		return q, false
	}
	q[dropped] = F(math.Sqrt(rest))
	return q, true
}
