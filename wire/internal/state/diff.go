package state

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// A Difference is a place where two states differ, and what each has there.
type Difference struct{ Path, A, B string }

func (d *Difference) in(step string) *Difference {
	d.Path = fault.Join(step, d.Path)
	return d
}

// Diff returns the first difference between two states, or nil. It does not look past a cycle.
func Diff(n *schema.Node, a, b mem.Var) *Difference {
	return (&differ{}).value(n, a, b, schema.Nesting{})
}

type differ struct {
	effort  effort
	endless bool
}

func (d *differ) value(n *schema.Node, a, b mem.Var, nest schema.Nesting) *Difference {
	switch {
	case d.endless || n.Flat && a.Image() == b.Image():
		return nil
	case n.Kind == schema.Struct:
		for i := range n.Fields {
			f := &n.Fields[i]
			if found := d.value(f.Node, a.Part(&f.Part), b.Part(&f.Part), nest); found != nil {
				return found.in(f.Name)
			}
		}
		return nil
	case n.Kind == schema.Array:
		return d.elements(n.Elem, a.Elements(), b.Elements(), nest)
	case n.Kind == schema.Binary:
		return diffBinary(n, a, b)
	case n.Kind == schema.Convert:
		x, errA := proxyOf(n, a)
		y, errB := proxyOf(n, b)
		if errA == nil && errB == nil && d.value(n.Elem, x, y, nest) == nil {
			return nil
		}
		return &Difference{A: n.Show(a), B: n.Show(b)}
	case n.Shallow:
		return diffLeaf(n, a, b)
	}
	d.endless = enter(n, a, &nest, &d.effort) != nil
	return d.reference(n, a, b, nest)
}

func (d *differ) reference(n *schema.Node, a, b mem.Var, nest schema.Nesting) *Difference {
	switch n.Kind {
	case schema.Slice:
		x, y := a.Elements(), b.Elements()
		if x.Len() != y.Len() {
			return &Difference{A: elementCount(x.Len()), B: elementCount(y.Len())}
		}
		return d.elements(n.Elem, x, y, nest)
	case schema.Map:
		return d.entries(n, a, b, nest)
	}
	if a.IsNil() != b.IsNil() {
		return &Difference{A: heldType(a), B: heldType(b)}
	}
	if a.IsNil() {
		return nil
	}
	if n.Kind == schema.Pointer {
		return d.value(n.Elem, a.Elem(), b.Elem(), nest)
	}
	i, x, errA := heldBy(n, a)
	j, y, errB := heldBy(n, b)
	if errA != nil || errB != nil || i != j {
		return &Difference{A: heldType(a), B: heldType(b)}
	}
	return d.value(n.Variants[i].Node, x, y, nest)
}

func elementCount(n int) string {
	if n == 1 {
		return "1 element"
	}
	return strconv.Itoa(n) + " elements"
}

func heldType(v mem.Var) string {
	if v.IsNil() {
		return "nil"
	}
	return "a " + v.Reflect().Elem().Type().String()
}

func diffLeaf(n *schema.Node, a, b mem.Var) *Difference {
	switch n.Kind {
	case schema.Float:
		if math.IsNaN(a.Float()) && math.IsNaN(b.Float()) {
			return nil
		}
	case schema.String, schema.Table:
		if a.Reflect().Equal(b.Reflect()) {
			return nil
		}
	}
	found := &Difference{A: n.Show(a), B: n.Show(b)}
	if found.A == found.B { // a String method has rounded the difference away
		found.A += rawForm(n, a)
		found.B += rawForm(n, b)
	}
	return found
}

func rawForm(n *schema.Node, v mem.Var) string {
	if n.Kind == schema.String {
		return fmt.Sprintf(" (in full %q)", *v.Text())
	}
	return fmt.Sprintf(" (%#x)", n.CodeOf(v))
}

func (d *differ) elements(elem *schema.Node, a, b mem.List, nest schema.Nesting) *Difference {
	for i := range a.Len() {
		if found := d.value(elem, a.At(i), b.At(i), nest); found != nil {
			return found.in(fault.Index(i))
		}
	}
	return nil
}

func (d *differ) entries(n *schema.Node, a, b mem.Var, nest schema.Nesting) *Difference {
	x, y := n.PairsOf(a).Sort(), n.PairsOf(b).Sort()
	defer x.Release()
	defer y.Release()
	for i := range max(x.Len(), y.Len()) {
		order := cmp.Compare(y.Len(), x.Len())
		if i < x.Len() && i < y.Len() {
			order = n.Key.Order(x.Key(i), y.Key(i))
		}
		if order < 0 {
			return &Difference{x.Step(i), "present", "absent"}
		}
		if order > 0 {
			return &Difference{y.Step(i), "absent", "present"}
		}
		found := d.value(n.Key, x.Key(i), y.Key(i), nest) // 0 and -0 sort together
		if found == nil {
			found = d.value(n.Elem, x.Value(i), y.Value(i), nest)
		}
		if found != nil {
			return found.in(x.Step(i))
		}
	}
	return nil
}

func diffBinary(n *schema.Node, a, b mem.Var) *Difference {
	x, y := savedOrError(n, a), savedOrError(n, b)
	for i := range min(len(x), len(y)) {
		if x[i] != y[i] {
			return &Difference{fmt.Sprintf("AppendBinary()[%d]", i), fmt.Sprintf("0x%02x", x[i]), fmt.Sprintf("0x%02x", y[i])}
		}
	}
	if len(x) != len(y) {
		return &Difference{"AppendBinary()", fmt.Sprint(len(x), " bytes"), fmt.Sprint(len(y), " bytes")}
	}
	return nil
}

func savedOrError(n *schema.Node, v mem.Var) (saved string) {
	if err := n.Marshaled(v, func(data []byte) error { saved = string(data); return nil }); err != nil {
		return err.Error()
	}
	return saved
}
