package gen

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/instep-netcode/instep/wire/internal/schema"
)

// The expressions here mirror Code and Set in package schema.

// convert returns the value at a place as a predeclared type.
func convert(to string, n *schema.Node, at place) string {
	if n.Type.PkgPath() == "" && n.Type.Name() == to {
		return at.value
	}
	return to + "(" + at.value + ")"
}

// literal writes a constant that a float field holds exactly.
func literal(v float64, n *schema.Node) string { return strconv.FormatFloat(v, 'g', -1, 8*int(n.Size)) }

// plus adds a constant of 64 bits, written as a subtraction if it is negative.
func plus(expression string, constant uint64) string {
	switch {
	case constant == 0:
		return expression
	case int64(constant) < 0:
		return fmt.Sprintf("%s - %d", expression, -constant)
	}
	return fmt.Sprintf("%s + %d", expression, constant)
}

// bounded emits a check of a code, and returns the variable that then holds it.
func (fn *function) bounded(code string, top uint64) string {
	if code == fn.local("code") {
		fn.refuseIf("code > %d", top)
	} else {
		fn.refuseIf("code = %s; code > %d", code, top)
	}
	return "code"
}

func (fn *function) checkedCode(n *schema.Node, at place) string {
	switch {
	case n.Kind == schema.Mix:
		fn.line("%s = 0", fn.local("mix"))
		weight := uint64(1)
		for _, digit := range n.Fields {
			fn.line("mix += %s * %d", operand(fn.checkedCode(digit.Node, at.field(digit.Name))), weight)
			weight *= digit.Top + 1
		}
		if n.Bits == 0 {
			fn.line("_ = mix")
		}
		return "mix"
	case n.Kind == schema.Grid:
		low, high := literal(n.Grid.Low, n), literal(n.Grid.High, n)
		if n.Size == 4 && low == "-"+high {
			fn.refuseIf("%s.Exceeds(&%s, %s)", fn.use("pack"), at.value, high)
		} else {
			fn.refuseIf("!(%[1]s >= %[2]s && %[1]s <= %[3]s)", at.value, low, high)
		}
		return fn.code(n, at)
	case n.Kind == schema.Bool, n.Kind == schema.Float, n.Kind == schema.Turn,
		n.Kind == schema.Int && n.Top == math.MaxUint64>>(64-n.Width):
		return fn.code(n, at)
	}
	return fn.bounded(fn.code(n, at), n.Top)
}

// code returns a uint64 expression for the code of a leaf, which is above Top if it has none.
func (fn *function) code(n *schema.Node, at place) string {
	float := convert("float64", n, at)
	switch n.Kind {
	case schema.Bool:
		return fmt.Sprintf("%s.Bit(%s)", fn.use("pack"), convert("bool", n, at))
	case schema.Int, schema.Varint:
		return fn.integerCode(n, at)
	case schema.Float:
		if n.Bits == 32 {
			return fmt.Sprintf("uint64(%s.Float32bits(%s))", fn.use("math"), convert("float32", n, at))
		}
		return fmt.Sprintf("%s.Float64bits(%s)", fn.use("math"), float)
	case schema.Half:
		return fmt.Sprintf("%s.Half(%s)", fn.use("pack"), float)
	case schema.Single:
		return fmt.Sprintf("%s.Single(%s)", fn.use("pack"), float)
	case schema.Grid:
		return fmt.Sprintf("%s.Quantize(%s, %v, %v)", fn.use("pack"), float, n.Grid.Scale, n.Grid.Offset)
	case schema.Circle:
		return fmt.Sprintf("%s.Angle(%s, %v, %v, %d)", fn.use("pack"), float, n.Start, n.Period, n.Bits)
	case schema.Turn:
		dropped := n.Width - n.Bits
		return fmt.Sprintf("(uint64(%s) + %d) >> %d & %#x", at.value, uint64(1)<<(dropped-1), dropped, n.Top)
	case schema.Scaled:
		return fmt.Sprintf("%s.Rescale(%s, %d, %d)", fn.use("pack"), plus(convert("uint64", n, at), -n.Min), n.Span, n.Top)
	case schema.Rotation:
		return fmt.Sprintf("%s.Rotation(%d, %s)", fn.use("pack"), n.Bits/3, components(n, at))
	}
	return fmt.Sprintf("%s.Index(%s, %s)", fn.use("pack"), at.value, enumValues(n))
}

func (fn *function) integerCode(n *schema.Node, at place) string {
	unsigned := fmt.Sprint("uint", n.Width)
	code := convert(unsigned, n, at)
	if n.Base != nil {
		code += " - " + convert(unsigned, n.Base.Node, at.parent.field(n.Base.Name))
	}
	if n.Kind == schema.Varint && (n.Signed || n.Base != nil) {
		return fmt.Sprintf("%s.Zigzag(int64(int%d(%s)))", fn.use("pack"), n.Width, code)
	}
	spare := 64 - n.Width
	if code = plus(code, uint64(int64(-n.Min<<spare)>>spare)); n.Width < 64 {
		code = "uint64(" + code + ")"
	}
	if n.Step > 1 {
		return fmt.Sprintf("%s.Steps(%s, %d)", fn.use("pack"), code, n.Step)
	}
	return code
}

// store emits what checks a code of the given width, and sets the leaf to its value.
func (fn *function) store(n *schema.Node, at place, code string, bits int) {
	if n.Top < math.MaxUint64>>(64-bits) {
		code = fn.bounded(code, n.Top)
	} else if bits == 0 { // a variable, as the arithmetic below would overflow constants
		fn.line("%s = 0", fn.local("code"))
		code = "code"
	}
	fn.storeValid(n, at, code)
}

// storeValid is store for a code that is known to be at most Top.
func (fn *function) storeValid(n *schema.Node, at place, code string) {
	switch n.Kind {
	case schema.Bool:
		fn.line("%s = %s != 0", at.value, code)
	case schema.Int, schema.Varint:
		fn.storeInteger(n, at, code)
	case schema.Float:
		if n.Bits == 32 {
			code = "uint32(" + code + ")"
		}
		fn.assign(n, at, fmt.Sprintf("%s.Float%dfrombits(%s)", fn.use("math"), n.Bits, code), fmt.Sprint("float", n.Bits))
	case schema.Half:
		fn.assign(n, at, fmt.Sprintf("%s.FromHalf(%s)", fn.use("pack"), code), "float64")
	case schema.Single:
		fn.assign(n, at, fmt.Sprintf("%s.FromSingle(%s)", fn.use("pack"), code), "float64")
	case schema.Grid:
		if g := n.Grid; n.Size == 4 {
			fn.assign(n, at, fmt.Sprintf("%s.Value32(%s, %v, %v)", fn.use("pack"), code, g.Origin, g.Stride), "float32")
		} else {
			fn.assign(n, at, fmt.Sprintf("%s.Value64(%s, %v, %v, %v)", fn.use("pack"), code, g.Origin, g.Stride, g.Divisor), "float64")
		}
	case schema.Circle:
		fn.assign(n, at, fmt.Sprintf("%s.FromAngle(%s, %v, %v, %d)", fn.use("pack"), code, n.Start, n.Period, n.Bits), "float64")
	case schema.Turn:
		fn.assign(n, at, shifted(operand(code), "<<", n.Width-n.Bits), "uint64")
	case schema.Scaled:
		fn.assign(n, at, plus(fmt.Sprintf("%s.Rescale(%s, %d, %d)", fn.use("pack"), code, n.Top, n.Span), n.Min), "uint64")
	case schema.Rotation:
		fn.refuseIf("!%s.SetRotation(%s, %d, &%s)", fn.use("pack"), code, n.Bits/3, at.field(n.Fields[0].Name).value)
	case schema.Enum:
		fn.line("%s.SetEnum(&%s, %s, %s)", fn.use("pack"), at.value, code, enumValues(n))
	case schema.Mix:
		fn.line("%s = %s", fn.local("mix"), code)
		for i, digit := range n.Fields {
			if i > 0 {
				fn.line("mix /= %d", n.Fields[i-1].Top+1)
			}
			fn.storeValid(digit.Node, at.field(digit.Name), fmt.Sprintf("mix %% %d", digit.Top+1))
		}
	}
}

func (fn *function) storeInteger(n *schema.Node, at place, code string) {
	if n.Kind == schema.Varint && (n.Signed || n.Base != nil) {
		code = fmt.Sprintf("uint64(%s.Unzigzag(%s))", fn.use("pack"), code)
	}
	if n.Step > 1 {
		code = fmt.Sprintf("%s * %d", operand(code), n.Step)
	}
	if n.Base != nil {
		code += " + " + convert("uint64", n.Base.Node, at.parent.field(n.Base.Name))
	}
	fn.assign(n, at, plus(code, n.Min), "uint64")
}

// assign sets a number or string from an expression of the given type.
func (fn *function) assign(n *schema.Node, at place, value, from string) {
	name, kind := n.Type.Name(), n.Type.Kind()
	switch pkg := n.Type.PkgPath(); {
	case kind == reflect.Int || kind == reflect.Uint: // may have only 32 bits
		fn.refuseIf("!%s.SetInt(&%s, %s)", fn.use("pack"), at.value, value)
	case pkg == "" && name == from:
		fn.line("%s = %s", at.value, value)
	case pkg == "" || pkg == fn.root.Type.PkgPath() && name == schema.Name(n.Type) && !isLocalName(name):
		fn.line("%s = %s(%s)", at.value, name, value)
	default:
		setter := map[string]string{"uint64": "SetInt", "string": "SetString", "float32": "SetFloat", "float64": "SetFloat"}[from]
		fn.line("%s.%s(&%s, %s)", fn.use("pack"), setter, at.value, value)
	}
}

// isLocalName reports whether a variable in generated code might hide a type of this name.
func isLocalName(name string) bool {
	switch strings.TrimRight(name, "0123456789") {
	case "v", "w", "r", "code", "word", "mix", "data", "out", "pending", "used", "list", "at", "in", "to", "start":
		return true
	}
	return false
}

func components(n *schema.Node, at place) string {
	var parts []string
	for _, f := range n.Fields {
		parts = append(parts, at.field(f.Name).value)
	}
	return strings.Join(parts, ", ")
}

func enumValues(n *schema.Node) string {
	var values []string
	for _, v := range n.Values {
		switch {
		case v.CanInt():
			values = append(values, fmt.Sprint(v.Int()))
		case v.CanUint():
			values = append(values, fmt.Sprint(v.Uint()))
		default:
			values = append(values, fmt.Sprintf("%q", v.String()))
		}
	}
	return strings.Join(values, ", ")
}
