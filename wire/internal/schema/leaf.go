package schema

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/pack"
)

const noCode = math.MaxUint64

// Integer returns an integer, extended to 64 bits.
func (n *Node) Integer(v mem.Var) uint64 {
	return n.extend(v.Bits())
}

func (n *Node) extend(bits uint64) uint64 {
	spare := -(8 * n.Size) & 63
	if n.Signed {
		return uint64(int64(bits<<spare) >> spare)
	}
	return bits << spare >> spare
}

// narrowInt is whether an int has fewer bits in memory than in the format.
const narrowInt = strconv.IntSize < 64

func (n *Node) fits(value uint64) bool {
	return !narrowInt || n.Width == 8*int(n.Size) || n.extend(value) == value
}

// CodeFrom is CodeOf for a node that may have a Base, which is then the second variable.
func (n *Node) CodeFrom(v, base mem.Var) uint64 {
	if n.Kind != Int && n.Kind != Varint {
		return n.CodeOf(v)
	}
	distance := v.Bits()
	if narrowInt {
		distance = n.extend(distance)
	}
	distance -= n.Min
	if n.Base != nil {
		distance -= n.Base.extend(base.Bits())
	}
	spare := uint(64-n.Width) & 63 // the arithmetic wraps at the type's width
	distance <<= spare
	switch {
	case n.Kind == Varint && (n.Signed || n.Base != nil):
		return pack.Zigzag(int64(distance) >> spare)
	case n.Step > 1:
		return pack.Steps(distance>>spare, n.Step)
	}
	return distance >> spare
}

// SetCodeFrom is the reverse of CodeFrom.
func (n *Node) SetCodeFrom(v, base mem.Var, code uint64) bool {
	if n.Kind != Int && n.Kind != Varint {
		return n.SetCode(v, code)
	}
	if n.Kind == Varint && (n.Signed || n.Base != nil) {
		code = uint64(pack.Unzigzag(code))
	}
	value := code*n.Step + n.Min
	if n.Base != nil {
		value += n.Base.extend(base.Bits())
	}
	v.SetBits(value)
	return n.fits(value)
}

// CodeOf returns the code of a leaf or Varint, which is above Top if it has none.
func (n *Node) CodeOf(v mem.Var) uint64 {
	switch n.Kind {
	case Bool, Float:
		return v.Bits()
	case Int, Varint:
		return n.CodeFrom(v, v)
	case Half:
		return pack.Half(v.Float())
	case Single:
		return pack.Single(v.Float())
	case Grid:
		return n.Zero.Written(n.Grid.Code(v.Float()))
	case Circle:
		return n.Zero.Written(pack.Angle(v.Float(), n.Start, n.Period, n.Bits))
	case Turn:
		dropped := n.Width - n.Bits
		return (n.Integer(v) + 1<<(dropped-1)) >> dropped & n.Top
	case Scaled:
		return n.Zero.Written(pack.Rescale(n.Integer(v)-n.Min, n.Span, n.Top))
	case Rotation:
		if n.Size == 16 {
			return rotationCode[float32](n, v)
		}
		return rotationCode[float64](n, v)
	case Enum:
		if n.Width > 0 {
			return uint64(slices.IndexFunc(n.Values, func(listed mem.Var) bool { return listed.Bits() == v.Bits() }))
		}
		return uint64(slices.IndexFunc(n.Values, func(listed mem.Var) bool { return *listed.Text() == *v.Text() }))
	case Table:
		if code, ok := n.Indexes[v.Target()]; ok {
			return code
		}
	case Mix:
		var code uint64
		for i := len(n.Fields) - 1; i >= 0; i-- {
			f := &n.Fields[i]
			digit := f.CodeOf(v.Part(&f.Part))
			if digit > f.Top {
				return noCode
			}
			code = code*(f.Top+1) + digit
		}
		return code
	}
	return noCode
}

// SetCode stores the value of a code no greater than Top, and reports whether it has one.
func (n *Node) SetCode(v mem.Var, code uint64) bool {
	if n.Zero.Has(code) {
		v.SetBits(0)
		return true
	}
	switch n.Kind {
	case Bool, Float:
		v.SetBits(code)
	case Int, Varint:
		return n.SetCodeFrom(v, v, code)
	case Half:
		v.SetFloat(pack.FromHalf(code))
	case Single:
		v.SetFloat(pack.FromSingle(code))
	case Grid:
		if g := &n.Grid; n.Size == 4 {
			v.SetFloat(float64(pack.Value32(code, g.Origin, g.Stride)))
		} else {
			v.SetFloat(pack.Value64(code, g.Origin, g.Stride, g.Divisor))
		}
	case Circle:
		v.SetFloat(pack.FromAngle(code, n.Start, n.Period, n.Bits))
	case Turn:
		value := code << (n.Width - n.Bits)
		v.SetBits(value)
		return n.fits(value)
	case Scaled:
		value := pack.Rescale(code, n.Top, n.Span) + n.Min
		v.SetBits(value)
		return n.fits(value)
	case Rotation:
		if n.Size == 16 {
			return setRotation[float32](n, v, code)
		}
		return setRotation[float64](n, v, code)
	case Enum:
		v.Assign(n.Values[code])
	case Table:
		if code == 0 {
			v.SetZero()
		} else {
			v.PointAt(n.Entries[code-1])
		}
	case Mix:
		for i := range n.Fields {
			f := &n.Fields[i]
			if !f.SetCode(v.Part(&f.Part), code%(f.Top+1)) {
				return false
			}
			code /= f.Top + 1
		}
	}
	return true
}

func rotationCode[F float32 | float64](n *Node, v mem.Var) uint64 {
	q := mem.Quad[F](v)
	return pack.Rotation(n.Bits/3, q[0], q[1], q[2], q[3])
}

func setRotation[F float32 | float64](n *Node, v mem.Var, code uint64) bool {
	return pack.SetRotation(code, n.Bits/3, mem.Quad[F](v))
}

// Misfit explains why a leaf has no code.
func (n *Node) Misfit(v mem.Var) error {
	switch n.Kind {
	case Mix:
		for _, f := range n.Fields {
			if digit := v.Part(&f.Part); f.CodeOf(digit) > f.Top {
				return fault.In(f.Name, f.Misfit(digit))
			}
		}
	case Table:
		return fault.New(fault.ErrValue, "the %v does not point into the table given to wire.DefineTable", n.Type)
	case Rotation:
		return fault.New(fault.ErrValue, "%s is not a rotation; normalize it", n.Show(v))
	}
	return fault.New(fault.ErrValue, "%s does not fit the tag %q", n.Show(v), n.Tag)
}

// CodeError explains why a code has no value.
func (n *Node) CodeError(code uint64) error {
	if code > n.Top {
		return fault.New(fault.ErrData, "code %d is above the highest, %d", code, n.Top)
	}
	return fault.New(fault.ErrData, "code %d is not a valid %v on this machine", code, n.Type)
}

// Show writes a value for people.
func (n *Node) Show(v mem.Var) string {
	if text, ok := v.Pointer().(fmt.Stringer); ok {
		return text.String()
	}
	switch value := v.Reflect(); {
	case n.Fraction > 0 && n.Signed:
		return strconv.FormatFloat(math.Ldexp(float64(value.Int()), -n.Fraction), 'f', -1, 64)
	case n.Fraction > 0:
		return strconv.FormatFloat(math.Ldexp(float64(value.Uint()), -n.Fraction), 'f', -1, 64)
	case value.Kind() == reflect.String:
		return fmt.Sprintf("%.80q", value)
	default:
		return fmt.Sprint(value)
	}
}

// Order compares two map keys.
func (n *Node) Order(a, b mem.Var) int {
	switch {
	case n.Signed:
		return cmp.Compare(int64(n.Integer(a)), int64(n.Integer(b)))
	case n.Width > 0 || n.Kind == Bool:
		return cmp.Compare(a.Bits(), b.Bits())
	case n.Kind == String || n.Kind == Enum:
		return strings.Compare(*a.Text(), *b.Text())
	case n.Kind == Float:
		return cmp.Compare(a.Float(), b.Float())
	case n.Kind == Table:
		return cmp.Compare(n.CodeOf(a), n.CodeOf(b))
	case n.Kind == Array:
		for i := range n.Len.Max {
			if order := n.Elem.Order(a.Elements().At(i), b.Elements().At(i)); order != 0 {
				return order
			}
		}
	}
	for i := range n.Fields {
		f := &n.Fields[i]
		if order := f.Order(a.Part(&f.Part), b.Part(&f.Part)); order != 0 {
			return order
		}
	}
	return 0
}
