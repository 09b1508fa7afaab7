package layout

import (
	"math"
	"math/big"
	"reflect"
	"strings"

	"github.com/instep-netcode/instep/wire/internal/schema"
)

// setNumber gives an integer or float variable a stored number, and reports whether it holds
// exactly that number.
func setNumber(n *schema.Node, v reflect.Value, number Value) bool {
	if v.CanFloat() {
		return setFloat(v, number)
	}
	whole, ok := number.(integer)
	from, to := 0, n.Fraction
	if ok {
		from = int(whole.form.Fraction)
		if whole.form.Angle && strings.HasPrefix(n.Tag, "angle") { // each makes one turn over its whole type
			from, to = int(whole.form.Width), n.Width
		}
	}
	if ok && from == to {
		return setInteger(v, whole.bits, whole.form.Signed && int64(whole.bits) < 0)
	}
	exact := exactly(number, from)
	if exact == nil || !exact.SetMantExp(exact, to).IsInt() {
		return false
	}
	scaled, _ := exact.Int(nil)
	if scaled.IsInt64() {
		return setInteger(v, uint64(scaled.Int64()), scaled.Sign() < 0)
	}
	return scaled.IsUint64() && setInteger(v, scaled.Uint64(), false)
}

func setInteger(v reflect.Value, bits uint64, negative bool) bool {
	if v.CanInt() {
		v.SetInt(int64(bits))
		return v.Int() == int64(bits) && v.Int() < 0 == negative
	}
	v.SetUint(bits)
	return v.Uint() == bits && !negative
}

func setFloat(v reflect.Value, number Value) bool {
	switch number := number.(type) {
	case float32:
		v.Set(reflect.ValueOf(number).Convert(v.Type())) // unlike SetFloat, this keeps a NaN's bits
		return true
	case float64:
		v.SetFloat(number)
		return v.Float() == number || math.IsNaN(number)
	case integer:
		nearest, accuracy := exactly(number, int(number.form.Fraction)).Float64()
		v.SetFloat(nearest)
		return accuracy == big.Exact && v.Float() == nearest
	}
	return false
}

// exactly returns a number's value, or nil if it is a NaN or no number.
func exactly(number Value, fractionBits int) *big.Float {
	exact := new(big.Float)
	switch number := number.(type) {
	case float32:
		return exactly(float64(number), 0)
	case float64:
		if !math.IsNaN(number) {
			return exact.SetFloat64(number)
		}
	case integer:
		exact.SetUint64(number.bits)
		if number.form.Signed {
			exact.SetInt64(int64(number.bits))
		}
		return exact.SetMantExp(exact, -fractionBits)
	}
	return nil
}
