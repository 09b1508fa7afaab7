// Package fusion has the ways in which a product meets a sum. The compiler decides
// which of them fuse.
package fusion

func Plain(a, b, c float64) float64     { return a + b*c }
func Single(a, b, c float32) float32    { return b*c - a }
func Negated(a, b, c float64) float64   { return a + -(b * c) }
func Temporary(a, b, c float64) float64 { t := b * c; return a + t }
func InPlace(a, b, c float64) float64   { b *= c; a += b; return a }
func Returned(a, b, c float64) float64  { return a + times(b, c) }
func Passed(a, b, c float64) float64    { return plus(a, b*c) }
func Generic(a, b, c float64) float64   { return madd(a, b, c) }
func Complex(a, b complex128) float64   { return real(a * b) }
func Field(p *Body, c float64)          { p.V *= c; p.X += p.V }
func Vector(p, q Body, c float64) Body  { return p.add(q.scale(c)) }

func Rounded(a, b, c float64) float64   { return a + float64(b*c) }
func Divided(a, b, c float64) float64   { return a + b*c/3 }
func Compared(a, b, c float64) bool     { t := b * c; return t < a }
func Truncated(a int, b, c float64) int { return a + int(b*c) }

type Body struct{ X, V float64 }

func (p Body) add(q Body) Body      { return Body{p.X + q.X, p.V + q.V} }
func (p Body) scale(c float64) Body { return Body{X: p.X * c, V: p.V * c} }

func times(a, b float64) float64              { return a * b }
func plus(a, b float64) float64               { return a + b }
func madd[T ~float32 | ~float64](a, b, c T) T { return a + b*c }
