// Sample computes with floats, and prints a line for each operation whose results are
// not those of an exact build.
//
// "instep go" runs it to check a toolchain, and tests/portable/run runs it on each kind
// of machine. It imports little, because all that it imports is compiled for the check.
package main

import (
	"math"
	"math/cmplx"
	"strconv"
)

// An operation has the digest of its results in an exact build.
type operation struct {
	name   string
	digest uint64
	apply  func(x, y float64) float64
}

var operations = []operation{
	{"float64", 0x6933cfd6e0cf10f7, func(x, y float64) float64 { return x*y + x/y - y*y }},
	{"float32", 0x4fda9e3932aa8a2a, func(x, y float64) float64 { return float64(float32(x)*float32(y) - float32(x)/float32(y)) }},
	{"complex product", 0xa675e89a7470329b, onComplex(func(z complex128) complex128 { return z * (z + 0.3i) })},
	{"complex division", 0x978725d1ad2cc444, onComplex(func(z complex128) complex128 { return (0.7 + 0.3i) / z })},
	{"cmplx.Exp", 0x7272c8e47c893ab5, onComplex(cmplx.Exp)},
	{"cmplx.Log", 0x31cd421fbe3e22ea, onComplex(cmplx.Log)},
	{"cmplx.Sin", 0x8f59b05ac5b8b46b, onComplex(cmplx.Sin)},
	{"cmplx.Sqrt", 0x9b40a577c78a7524, onComplex(cmplx.Sqrt)},
	{"math.FMA", 0xb4842f77c4b09539, func(x, y float64) float64 { return math.FMA(x, y, 0.3) }},
	{"math.Acos", 0x3a5048c4fb604a2b, onFirst(math.Acos)},
	{"math.Acosh", 0xa45571da6fd69909, onFirst(math.Acosh)},
	{"math.Asin", 0x89acf1ef45e9e34e, onFirst(math.Asin)},
	{"math.Asinh", 0x6a74e2643afccc1a, onFirst(math.Asinh)},
	{"math.Atan", 0xe471ddc6d8367f30, onFirst(math.Atan)},
	{"math.Atanh", 0xd9e3b58b82dc57e7, onFirst(math.Atanh)},
	{"math.Cbrt", 0xac35481b40bc05be, onFirst(math.Cbrt)},
	{"math.Ceil", 0x254424dd4711eb29, onFirst(math.Ceil)},
	{"math.Cos", 0x74bd62a397c90f33, onFirst(math.Cos)},
	{"math.Cosh", 0xfdb31402768c24e7, onFirst(math.Cosh)},
	{"math.Erf", 0x15f5a5fb1d9015b7, onFirst(math.Erf)},
	{"math.Erfc", 0xa2c485aa4083b167, onFirst(math.Erfc)},
	{"math.Erfinv", 0x48ce1d42c0516869, onFirst(math.Erfinv)},
	{"math.Exp", 0x957e60c5fa4a5a27, onFirst(math.Exp)},
	{"math.Exp2", 0x8621d7d6afa45b33, onFirst(math.Exp2)},
	{"math.Expm1", 0xe588e29c4dfbf399, onFirst(math.Expm1)},
	{"math.Floor", 0xc7704c3a17824e27, onFirst(math.Floor)},
	{"math.Gamma", 0x72a953c6feb629dc, onFirst(math.Gamma)},
	{"math.J0", 0x29ebb832a2319360, onFirst(math.J0)},
	{"math.J1", 0x1fb783b6f9b4a97a, onFirst(math.J1)},
	{"math.Log", 0xdd2a850619011f91, onFirst(math.Log)},
	{"math.Log10", 0x63471b3417793cd6, onFirst(math.Log10)},
	{"math.Log1p", 0xc6259bfc0c936b41, onFirst(math.Log1p)},
	{"math.Log2", 0x38e0c06488299da6, onFirst(math.Log2)},
	{"math.Round", 0x2028e8bf46474913, onFirst(math.Round)},
	{"math.RoundToEven", 0x26ce1b3856ef93c5, onFirst(math.RoundToEven)},
	{"math.Sin", 0x4782448c1dee3e79, onFirst(math.Sin)},
	{"math.Sinh", 0x7949e3286728e1a0, onFirst(math.Sinh)},
	{"math.Sqrt", 0x5a1b632024c504f5, onFirst(math.Sqrt)},
	{"math.Tan", 0xa37145d134a41d12, onFirst(math.Tan)},
	{"math.Tanh", 0x02e62b23712b21a9, onFirst(math.Tanh)},
	{"math.Trunc", 0x83ad24f24d025f41, onFirst(math.Trunc)},
	{"math.Y0", 0x17c72d4bd603a7c3, onFirst(math.Y0)},
	{"math.Y1", 0x637cd3edf1d1cb1f, onFirst(math.Y1)},
	{"math.Atan2", 0xe863424129a6c0b4, math.Atan2},
	{"math.Hypot", 0x5c5d659fd0eee722, math.Hypot},
	{"math.Max", 0x6c05bca6bd7a478c, math.Max},
	{"math.Min", 0xc858b18c356ba508, math.Min},
	{"math.Mod", 0x7fad074c295e1dfc, math.Mod},
	{"math.Pow", 0x5e94b63c399a0dbb, math.Pow},
	{"math.Remainder", 0xde6b4fb99c81ccfd, math.Remainder},
}

func onFirst(f func(float64) float64) func(x, y float64) float64 {
	return func(x, _ float64) float64 { return f(x) }
}

func onComplex(f func(complex128) complex128) func(x, y float64) float64 {
	return func(x, y float64) float64 {
		z := f(complex(x, y))
		return real(z) - imag(z)
	}
}

func main() {
	for _, op := range operations {
		if got := digest(op.apply); got != op.digest {
			println(op.name, "differs: its digest is 0x"+strconv.FormatUint(got, 16))
		}
	}
}

// scales are the powers of two below which arguments are drawn. They run from the
// subnormal numbers, through those that games use, to overflow.
var scales = []int{-1023, -30, -3, 0, 1, 3, 6, 10, 30, 70, 1023}

var special = []float64{0, math.Copysign(0, -1), 1, -1, 0.5, 2, math.Inf(1), math.Inf(-1), math.NaN()}

func digest(apply func(x, y float64) float64) uint64 {
	var sum, random uint64
	add := func(result float64) {
		// Machines differ in the bits of a NaN.
		if math.IsNaN(result) {
			result = math.NaN()
		}
		sum = mix(sum ^ math.Float64bits(result))
	}
	draw := func(scale int) float64 {
		random = mix(random)
		return math.Ldexp(float64(int64(random)>>10), scale-53)
	}
	for _, x := range special {
		for _, y := range special {
			add(apply(x, y))
		}
	}
	for _, scale := range scales {
		for range 1000 {
			add(apply(draw(scale), draw(scale)))
		}
	}
	return sum
}

// mix is a step of a linear congruential generator, with its high bits folded down.
func mix(n uint64) uint64 {
	n = n*6364136223846793005 + 1442695040888963407
	return n ^ n>>32
}
