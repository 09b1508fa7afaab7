package gen

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/instep-netcode/instep/wire/internal/schema"
)

// The expressions here mirror CodeOf and SetCode in package schema.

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
	fn.refuseIf("%s > %d", fn.held(code), top)
	return "code"
}

// held puts a code in a variable, and returns that.
func (fn *function) held(code string) string {
	if code != fn.local("code") {
		fn.line("code = %s", code)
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
		if low, high := literal(n.Grid.Low, n), literal(n.Grid.High, n); n.Size == 4 && low == "-"+high {
			fn.refuseIf("wirepack.Exceeds(%s, %s)", convert("float32", n, at), high)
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
	if n.Zero != nil && n.Zero.Twin != n.Zero.Code {
		return fmt.Sprintf("wirepack.Replace(%s, %d, %d)", fn.nearestCode(n, at), n.Zero.Twin, n.Zero.Code)
	}
	return fn.nearestCode(n, at)
}

func (fn *function) nearestCode(n *schema.Node, at place) string {
	float := convert("float64", n, at)
	switch n.Kind {
	case schema.Bool:
		return fmt.Sprintf("wirepack.Bit(%s)", convert("bool", n, at))
	case schema.Int, schema.Varint:
		return fn.integerCode(n, at)
	case schema.Float:
		if n.Bits == 32 {
			return fmt.Sprintf("uint64(wiremath.Float32bits(%s))", convert("float32", n, at))
		}
		return fmt.Sprintf("wiremath.Float64bits(%s)", float)
	case schema.Half:
		return fmt.Sprintf("wirepack.Half(%s)", float)
	case schema.Single:
		return fmt.Sprintf("wirepack.Single(%s)", float)
	case schema.Grid:
		return fmt.Sprintf("wirepack.Quantize(%s, %v, %v)", float, n.Grid.Scale, n.Grid.Offset)
	case schema.Circle:
		return fmt.Sprintf("wirepack.Angle(%s, %v, %v, %d)", float, n.Start, n.Period, n.Bits)
	case schema.Turn:
		dropped := n.Width - n.Bits
		return fmt.Sprintf("(uint64(%s) + %d) >> %d & %#x", at.value, uint64(1)<<(dropped-1), dropped, n.Top)
	case schema.Scaled:
		return fmt.Sprintf("wirepack.Rescale(%s, %d, %d)", plus(convert("uint64", n, at), -n.Min), n.Span, n.Top)
	case schema.Rotation:
		return fmt.Sprintf("wirepack.Rotation(%d, %s)", n.Bits/3, components(n, at))
	}
	return fmt.Sprintf("wirepack.Index(%s, %s)", at.value, enumValues(n))
}

func (fn *function) integerCode(n *schema.Node, at place) string {
	unsigned := fmt.Sprint("uint", n.Width)
	code := convert(unsigned, n, at)
	if n.Base != nil {
		code += " - " + convert(unsigned, n.Base.Node, at.parent.field(n.Base.Name))
	}
	if n.Kind == schema.Varint && (n.Signed || n.Base != nil) {
		return fmt.Sprintf("wirepack.Zigzag(int64(int%d(%s)))", n.Width, code)
	}
	spare := 64 - n.Width
	code = plus(code, uint64(int64(-n.Min<<spare)>>spare))
	if n.Width < 64 {
		code = "uint64(" + code + ")"
	}
	if n.Step > 1 {
		return fmt.Sprintf("wirepack.Steps(%s, %d)", code, n.Step)
	}
	return code
}

// store emits what checks a code of the given width, and sets the leaf to its value.
func (fn *function) store(n *schema.Node, at place, code string, bits int) {
	if n.Top < math.MaxUint64>>(64-bits) {
		code = fn.bounded(code, n.Top)
	} else if bits == 0 { // a variable, as the arithmetic below would overflow constants
		code = fn.held("0")
	}
	fn.storeValid(n, at, code)
}

// storeValid is store for a code that is known to be at most Top.
func (fn *function) storeValid(n *schema.Node, at place, code string) {
	if zero := n.Zero; zero != nil {
		code = fn.held(code)
		condition := fmt.Sprint("code == ", zero.Code)
		if zero.Twin != zero.Code {
			condition += fmt.Sprint(" || code == ", zero.Twin)
		}
		fn.line("if %s {\n%s = 0\n} else {", condition, at.value)
		defer fn.line("}")
	}
	switch n.Kind {
	case schema.Bool:
		fn.line("%s = %s != 0", at.value, code)
	case schema.Int, schema.Varint:
		fn.storeInteger(n, at, code)
	case schema.Float:
		if n.Bits == 32 {
			code = "uint32(" + code + ")"
		}
		fn.assign(n, at, fmt.Sprintf("wiremath.Float%dfrombits(%s)", n.Bits, code), fmt.Sprint("float", n.Bits))
	case schema.Half:
		fn.assign(n, at, fmt.Sprintf("wirepack.FromHalf(%s)", code), "float64")
	case schema.Single:
		fn.assign(n, at, fmt.Sprintf("wirepack.FromSingle(%s)", code), "float64")
	case schema.Grid:
		if g := n.Grid; n.Size == 4 {
			fn.assign(n, at, fmt.Sprintf("wirepack.Value32(%s, %v, %v)", code, g.Origin, g.Stride), "float32")
		} else {
			fn.assign(n, at, fmt.Sprintf("wirepack.Value64(%s, %v, %v, %v)", code, g.Origin, g.Stride, g.Divisor), "float64")
		}
	case schema.Circle:
		fn.assign(n, at, fmt.Sprintf("wirepack.FromAngle(%s, %v, %v, %d)", code, n.Start, n.Period, n.Bits), "float64")
	case schema.Turn:
		fn.assign(n, at, shifted(operand(code), "<<", n.Width-n.Bits), "uint64")
	case schema.Scaled:
		fn.assign(n, at, plus(fmt.Sprintf("wirepack.Rescale(%s, %d, %d)", code, n.Top, n.Span), n.Min), "uint64")
	case schema.Rotation:
		fn.line("{\nq := wirepack.Quad(%s)", at.field(n.Fields[0].Name).value)
		fn.refuseIf("!wirepack.SetRotation(%s, %d, &q)", code, n.Bits/3)
		fn.line("%s = q[0], q[1], q[2], q[3]\n}", components(n, at))
	case schema.Enum:
		fn.line("wirepack.SetEnum(&%s, %s, %s)", at.value, code, enumValues(n))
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
		code = fmt.Sprintf("uint64(wirepack.Unzigzag(%s))", code)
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
		fn.refuseIf("!wirepack.SetInt(&%s, %s)", at.value, value)
	case pkg == "" && name == from:
		fn.line("%s = %s", at.value, value)
	case pkg == "" || pkg == fn.root.Type.PkgPath() && name == schema.Name(n.Type) && !isLocalName(name):
		fn.line("%s = %s(%s)", at.value, name, value)
	default:
		setter := map[string]string{"uint64": "SetInt", "string": "SetString", "float32": "SetFloat", "float64": "SetFloat"}[from]
		fn.line("wirepack.%s(&%s, %s)", setter, at.value, value)
	}
}

// isLocalName reports whether a variable in generated code might hide a type of this name.
func isLocalName(name string) bool {
	switch strings.TrimRight(name, "0123456789") {
	case "v", "code", "word", "mix", "data", "dst", "out", "carry", "by", "at", "in", "to", "ok", "size", "texts", "list", "i":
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
	for _, listed := range n.Values {
		switch v := listed.Reflect(); {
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
