package schema

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"strconv"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/pack"
)

const noCode = math.MaxUint64

// Integer returns the integer at p, extended to 64 bits.
func (n *Node) Integer(p mem.Ptr) uint64 {
	v := mem.Load(p, n.Size)
	if spare := -(8 * n.Size) & 63; n.Signed {
		return uint64(int64(v<<spare) >> spare)
	}
	return v
}

func (n *Node) base(p mem.Ptr) uint64 {
	if n.Base == nil {
		return 0
	}
	return n.Base.Integer(mem.Add(p, -n.Base.Offset))
}

// wrap reduces v to the type's width, and extends it again.
func (n *Node) wrap(v uint64, signed bool) uint64 {
	spare := 64 - n.Width
	if signed {
		return uint64(int64(v<<spare) >> spare)
	}
	return v << spare >> spare
}

// setInteger fails only where int has 32 bits.
func (n *Node) setInteger(p mem.Ptr, v uint64) bool {
	mem.Store(p, n.Size, v)
	return n.Width == 8*int(n.Size) || n.Integer(p) == v
}

// Code returns the code of the leaf or Varint at p, which is above Top if it has none.
func (n *Node) Code(p mem.Ptr) uint64 {
	code := n.nearestCode(p)
	if n.Zero != nil && code == n.Zero.Twin {
		return n.Zero.Code
	}
	return code
}

func (n *Node) nearestCode(p mem.Ptr) uint64 {
	switch n.Kind {
	case Bool, Float:
		return mem.Load(p, n.Size)
	case Int:
		code := n.wrap(n.Integer(p)-n.base(p)-n.Min, false)
		if n.Step == 1 {
			return code
		}
		return pack.Steps(code, n.Step)
	case Varint:
		if n.Signed || n.Base != nil {
			return pack.Zigzag(int64(n.wrap(n.Integer(p)-n.base(p), true)))
		}
		return n.Integer(p)
	case Half:
		return pack.Half(mem.LoadFloat(p, n.Size))
	case Single:
		return pack.Single(mem.LoadFloat(p, n.Size))
	case Grid:
		return n.Grid.Code(mem.LoadFloat(p, n.Size))
	case Circle:
		return pack.Angle(mem.LoadFloat(p, n.Size), n.Start, n.Period, n.Bits)
	case Turn:
		dropped := n.Width - n.Bits
		return (n.Integer(p) + 1<<(dropped-1)) >> dropped & n.Top
	case Scaled:
		return pack.Rescale(n.Integer(p)-n.Min, n.Span, n.Top)
	case Rotation:
		if n.Size == 16 {
			q := mem.At[[4]float32](p)
			return pack.Rotation(n.Bits/3, q[0], q[1], q[2], q[3])
		}
		q := mem.At[[4]float64](p)
		return pack.Rotation(n.Bits/3, q[0], q[1], q[2], q[3])
	case Enum:
		v := mem.Value(n.Type, p)
		for i, listed := range n.Values {
			if listed.Equal(v) {
				return uint64(i)
			}
		}
	case Table:
		if code, ok := n.Indexes[*mem.At[mem.Ptr](p)]; ok {
			return code
		}
	case Mix:
		var code uint64
		for i := len(n.Fields) - 1; i >= 0; i-- {
			f := &n.Fields[i]
			digit := f.Code(mem.Add(p, f.Offset))
			if digit > f.Top {
				return noCode
			}
			code = code*(f.Top+1) + digit
		}
		return code
	}
	return noCode
}

// Set stores at p the value of a code no greater than Top, and reports whether it has one.
func (n *Node) Set(p mem.Ptr, code uint64) bool {
	if n.Zero != nil && (code == n.Zero.Code || code == n.Zero.Twin) {
		mem.Store(p, n.Size, 0)
		return true
	}
	switch n.Kind {
	case Bool, Float:
		mem.Store(p, n.Size, code)
	case Int:
		return n.setInteger(p, code*n.Step+n.Min+n.base(p))
	case Varint:
		if n.Signed || n.Base != nil {
			code = uint64(pack.Unzigzag(code))
		}
		return n.setInteger(p, code+n.base(p))
	case Half:
		mem.StoreFloat(p, n.Size, pack.FromHalf(code))
	case Single:
		mem.StoreFloat(p, n.Size, pack.FromSingle(code))
	case Grid:
		if g := &n.Grid; n.Size == 4 {
			*mem.At[float32](p) = pack.Value32(code, g.Origin, g.Stride)
		} else {
			*mem.At[float64](p) = pack.Value64(code, g.Origin, g.Stride, g.Divisor)
		}
	case Circle:
		mem.StoreFloat(p, n.Size, pack.FromAngle(code, n.Start, n.Period, n.Bits))
	case Turn:
		return n.setInteger(p, code<<(n.Width-n.Bits))
	case Scaled:
		return n.setInteger(p, pack.Rescale(code, n.Top, n.Span)+n.Min)
	case Rotation:
		if n.Size == 16 {
			q := mem.At[[4]float32](p)
			return pack.SetRotation(code, n.Bits/3, &q[0])
		}
		q := mem.At[[4]float64](p)
		return pack.SetRotation(code, n.Bits/3, &q[0])
	case Enum:
		mem.Value(n.Type, p).Set(n.Values[code])
	case Table:
		*mem.At[mem.Ptr](p) = nil
		if code > 0 {
			*mem.At[mem.Ptr](p) = n.Entries[code-1]
		}
	case Mix:
		for i := range n.Fields {
			f := &n.Fields[i]
			if !f.Set(mem.Add(p, f.Offset), code%(f.Top+1)) {
				return false
			}
			code /= f.Top + 1
		}
	}
	return true
}

// ValueError explains why the leaf at p has no code.
func (n *Node) ValueError(p mem.Ptr) error {
	switch n.Kind {
	case Mix:
		for _, f := range n.Fields {
			if digit := mem.Add(p, f.Offset); f.Code(digit) > f.Top {
				return fault.In(f.Name, f.ValueError(digit))
			}
		}
	case Table:
		return fault.New(fault.ErrValue, "the %v does not point into the table given to wire.DefineTable", n.Type)
	case Rotation:
		return fault.New(fault.ErrValue, "%s is not a rotation; normalize it", n.Format(p))
	}
	return fault.New(fault.ErrValue, "%s does not fit the tag %q", n.Format(p), n.Tag)
}

// CodeError explains why a code has no value.
func (n *Node) CodeError(code uint64) error {
	if code > n.Top {
		return fault.New(fault.ErrData, "code %d is above the highest, %d", code, n.Top)
	}
	return fault.New(fault.ErrData, "code %d is not a valid %v on this machine", code, n.Type)
}

// Format writes the value at p for people.
func (n *Node) Format(p mem.Ptr) string {
	if text, ok := reflect.TypeAssert[fmt.Stringer](reflect.NewAt(n.Type, p)); ok {
		return text.String()
	}
	switch v := mem.Value(n.Type, p); {
	case n.Fraction > 0 && n.Signed:
		return strconv.FormatFloat(math.Ldexp(float64(v.Int()), -n.Fraction), 'f', -1, 64)
	case n.Fraction > 0:
		return strconv.FormatFloat(math.Ldexp(float64(v.Uint()), -n.Fraction), 'f', -1, 64)
	case v.Kind() == reflect.String:
		return fmt.Sprintf("%.80q", v)
	default:
		return fmt.Sprint(v)
	}
}

// Compare orders two map keys.
func (n *Node) Compare(a, b mem.Ptr) int {
	switch {
	case n.Signed:
		return cmp.Compare(int64(n.Integer(a)), int64(n.Integer(b)))
	case n.Width > 0:
	case n.Kind == String || n.Kind == Enum:
		return compareStrings(a, b)
	case n.Kind == Struct || n.Kind == Mix:
		for _, f := range n.Fields {
			if order := f.Compare(mem.Add(a, f.Offset), mem.Add(b, f.Offset)); order != 0 {
				return order
			}
		}
		return 0
	case n.Kind == Array:
		for i := range n.Len.Max {
			if order := n.Elem.Compare(mem.Index(a, i, n.Elem.Size), mem.Index(b, i, n.Elem.Size)); order != 0 {
				return order
			}
		}
		return 0
	case n.Kind == Float:
		return cmp.Compare(mem.LoadFloat(a, n.Size), mem.LoadFloat(b, n.Size))
	case n.Kind == Table:
		return cmp.Compare(n.Code(a), n.Code(b))
	}
	return cmp.Compare(n.Integer(a), n.Integer(b))
}
