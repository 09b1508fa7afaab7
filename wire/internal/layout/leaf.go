package layout

import (
	"math"
	"slices"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/pack"
)

// leaf returns what a code stands for. The base is the value of the field that n is relative to.
func (l *Layout) leaf(n *Node, code, base uint64) (Value, error) {
	if code > n.Top {
		return nil, fault.New(fault.ErrData, "code %d is above the highest, %d", code, n.Top)
	}
	switch n.Kind {
	case Bool:
		return code == 1, nil
	case TextEnum:
		return n.Names[code], nil
	case Table:
		return constant(code), nil
	case Rotation:
		return l.rotation(n, code)
	case Float, Grid, Circle:
		return n.float(code), nil
	}
	return n.Integer.wrap(n.integer(code) + base), nil
}

func (n *Node) integer(code uint64) uint64 {
	form := n.Integer
	switch {
	case slices.Contains(n.Zero, code):
		return 0
	case n.Kind == Int:
		return code*form.Step + uint64(form.Min)
	case n.Kind == Turn:
		return code << (int(form.Width) - n.bits())
	case n.Kind == Scaled:
		return pack.Rescale(code, n.Top, form.Step) + uint64(form.Min)
	case n.Kind == IntEnum:
		return n.Numbers[code]
	case form.Signed || form.From != "":
		return uint64(pack.Unzigzag(code))
	}
	return code
}

// wrap reduces a number to the form's width.
func (form *IntegerForm) wrap(bits uint64) integer {
	spare := 64 - form.Width
	if form.Signed {
		return integer{uint64(int64(bits<<spare) >> spare), form}
	}
	return integer{bits << spare >> spare, form}
}

func (n *Node) float(code uint64) Value {
	var v float64
	switch terms := n.Float.Terms; {
	case slices.Contains(n.Zero, code):
	case n.Kind == Grid && n.Float.Double:
		v = pack.Value64(code, terms[0], terms[1], terms[2])
	case n.Kind == Grid:
		return pack.Value32(code, terms[0], terms[1])
	case n.Kind == Circle:
		v = pack.FromAngle(code, terms[0], terms[1], n.bits())
	case n.bits() == 16:
		v = pack.FromHalf(code)
	case n.bits() == 64:
		v = math.Float64frombits(code)
	case n.Float.Double:
		v = pack.FromSingle(code)
	default:
		return math.Float32frombits(uint32(code)) // by way of a float64, a NaN might change
	}
	if n.Float.Double {
		return v
	}
	return float32(v)
}

func (l *Layout) rotation(n *Node, code uint64) (Value, error) {
	var q [4]float64
	if !pack.SetRotation(code, n.bits()/3, &q) {
		return nil, fault.New(fault.ErrData, "code %d is not a rotation", code)
	}
	var v Value
	for i, p := range n.Parts {
		if l.part(n, 0).Float.Double {
			v = with(v, p.Name, q[i])
		} else {
			v = with(v, p.Name, float32(q[i]))
		}
	}
	return v, nil
}
