package fixed

import "math/bits"

// Vec is a point or a direction in the plane.
type Vec struct{ X, Y Num }

// V returns the vector with whole coordinates x and y.
func V(x, y int) Vec { return Vec{Int(x), Int(y)} }

// Add returns v+w. Like the operator, it wraps on overflow.
func (v Vec) Add(w Vec) Vec { return Vec{v.X + w.X, v.Y + w.Y} }

// Sub returns v-w. Like the operator, it wraps on overflow.
func (v Vec) Sub(w Vec) Vec { return Vec{v.X - w.X, v.Y - w.Y} }

// Neg returns v reversed.
func (v Vec) Neg() Vec { return Vec{-v.X, -v.Y} }

// Mul returns v scaled by n.
func (v Vec) Mul(n Num) Vec { return Vec{v.X.Mul(n), v.Y.Mul(n)} }

// Div returns v divided by n.
func (v Vec) Div(n Num) Vec { return Vec{v.X.Div(n), v.Y.Div(n)} }

// Dot returns the dot product, rounded once.
func (v Vec) Dot(w Vec) Num { return v.dot(w).num() }

// Cross returns v.X*w.Y - v.Y*w.X, rounded once.
func (v Vec) Cross(w Vec) Num { return product(v.X, w.Y).minus(product(v.Y, w.X)).num() }

// LenSq returns the square of v's length, which is cheaper than Len.
func (v Vec) LenSq() Num { return v.Dot(v) }

// Len returns v's length, to the last place however short or long v is.
func (v Vec) Len() Num { return signed(v.dot(v).sqrt(), false) }

// Unit returns the vector of length one in v's direction, or zero for zero.
func (v Vec) Unit() Vec { return v.WithLen(One) }

// WithLen returns the vector of that length in v's direction, or zero for zero.
// Each coordinate is within two steps of the truth for lengths up to 1e13.
func (v Vec) WithLen(length Num) Vec {
	// A short vector's own length is too coarse to divide by.
	v = v.magnified()
	current := v.dot(v).sqrt()
	resize := func(n Num) Num {
		return signed(scale(magnitude(n), magnitude(length), current), (n < 0) != (length < 0))
	}
	return Vec{resize(v.X), resize(v.Y)}
}

// Limit returns v, shortened to that length if it is longer.
func (v Vec) Limit(length Num) Vec {
	if v.Len() <= length {
		return v
	}
	return v.WithLen(length)
}

// Perp returns v turned by a quarter, from +X toward +Y.
func (v Vec) Perp() Vec { return Vec{-v.Y, v.X} }

// Rotate returns v turned by a, from +X toward +Y. It rounds toward zero, so a
// vector that is rotated on every frame shrinks: use [Vec.Turn] for that.
func (v Vec) Rotate(a Angle) Vec {
	unit := a.Vec()
	return Vec{v.Dot(Vec{unit.X, -unit.Y}), v.Dot(Vec{unit.Y, unit.X})}
}

// Turn returns v turned by a, from +X toward +Y. It is slower than [Vec.Rotate],
// but rounds to the nearest step, so a vector that is turned again and again
// neither shrinks nor grows steadily.
func (v Vec) Turn(a Angle) Vec {
	sin, cos := a.fineSin(), (a + QuarterTurn).fineSin()
	x := product(v.X, cos).minus(product(v.Y, sin))
	y := product(v.X, sin).plus(product(v.Y, cos))
	return Vec{x.nearest(fineBits), y.nearest(fineBits)}
}

// Angle returns v's direction, as [Atan2] does.
func (v Vec) Angle() Angle { return Atan2(v.Y, v.X) }

// Lerp returns the point that lies a fraction t of the way from v to w.
func (v Vec) Lerp(w Vec, t Num) Vec { return Vec{v.X.Lerp(w.X, t), v.Y.Lerp(w.Y, t)} }

// Floats returns the coordinates for drawing.
func (v Vec) Floats() (x, y float64) { return v.X.Float(), v.Y.Float() }

// String returns v as "(x, y)".
func (v Vec) String() string { return "(" + v.X.String() + ", " + v.Y.String() + ")" }

func (v Vec) dot(w Vec) wide { return product(v.X, w.X).plus(product(v.Y, w.Y)) }

// magnified doubles v for as long as it fits.
func (v Vec) magnified() Vec {
	shift := max(bits.LeadingZeros64(magnitude(v.X)|magnitude(v.Y))-1, 0)
	return Vec{v.X << shift, v.Y << shift}
}
