package state

import (
	"bytes"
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
func Diff(n *schema.Node, a, b mem.Ptr) *Difference { return (&differ{}).value(n, a, b) }

type differ struct {
	nest   schema.Nesting
	cyclic bool
}

func (d *differ) value(n *schema.Node, a, b mem.Ptr) *Difference {
	switch {
	case d.cyclic || n.Flat && bytes.Equal(mem.Bytes(a, n.Size), mem.Bytes(b, n.Size)):
		return nil
	case n.Kind == schema.Struct:
		for _, f := range n.Fields {
			if found := d.value(f.Node, mem.Add(a, f.Offset), mem.Add(b, f.Offset)); found != nil {
				return found.in(f.Name)
			}
		}
		return nil
	case n.Kind == schema.Array:
		return d.elements(n.Elem, a, b, n.Len.Max)
	case n.Kind == schema.Binary:
		return diffBinary(n, a, b)
	case n.Shallow:
		return diffLeaf(n, a, b)
	}
	outer := d.nest
	defer func() { d.nest = outer }()
	if d.cyclic = n.Recursive && d.nest.Enter(n.Target(a), fault.ErrValue) != nil; d.cyclic {
		return nil
	}
	switch n.Kind {
	case schema.Slice:
		x, y := mem.At[mem.Slice](a), mem.At[mem.Slice](b)
		if x.Len != y.Len {
			return &Difference{A: elementCount(x.Len), B: elementCount(y.Len)}
		}
		return d.elements(n.Elem, x.Data, y.Data, x.Len)
	case schema.Map:
		return d.entries(n, a, b)
	}
	if x, y := heldType(n, a), heldType(n, b); x != y {
		return &Difference{A: x, B: y}
	} else if x == "nil" {
		return nil
	}
	if n.Kind == schema.Pointer {
		return d.value(n.Elem, *mem.At[mem.Ptr](a), *mem.At[mem.Ptr](b))
	}
	i, errA := n.VariantOf(a)
	j, errB := n.VariantOf(b)
	if errA != nil || errB != nil || i != j {
		return &Difference{A: fmt.Sprint(mem.Value(n.Type, a)), B: fmt.Sprint(mem.Value(n.Type, b))}
	}
	variant := &n.Variants[i]
	return d.value(variant.Node, variant.Address(mem.At[mem.Interface](a)), variant.Address(mem.At[mem.Interface](b)))
}

func elementCount(n int) string {
	if n == 1 {
		return "1 element"
	}
	return strconv.Itoa(n) + " elements"
}

func heldType(n *schema.Node, p mem.Ptr) string {
	if v := mem.Value(n.Type, p); !v.IsNil() {
		return "a " + v.Elem().Type().String()
	}
	return "nil"
}

func diffLeaf(n *schema.Node, a, b mem.Ptr) *Difference {
	switch n.Kind {
	case schema.Float:
		if math.IsNaN(mem.LoadFloat(a, n.Size)) && math.IsNaN(mem.LoadFloat(b, n.Size)) {
			return nil
		}
	case schema.String, schema.Table:
		if mem.Value(n.Type, a).Equal(mem.Value(n.Type, b)) {
			return nil
		}
	}
	found := &Difference{A: n.Format(a), B: n.Format(b)}
	if found.A == found.B { // a String method has rounded the difference away
		found.A += rawForm(n, a)
		found.B += rawForm(n, b)
	}
	return found
}

func rawForm(n *schema.Node, p mem.Ptr) string {
	if n.Kind == schema.String {
		return fmt.Sprintf(" (in full %q)", *mem.At[string](p))
	}
	return fmt.Sprintf(" (%#x)", n.Code(p))
}

func (d *differ) elements(elem *schema.Node, a, b mem.Ptr, count int) *Difference {
	for i := range count {
		if found := d.value(elem, mem.Index(a, i, elem.Size), mem.Index(b, i, elem.Size)); found != nil {
			return found.in(fault.Index(i))
		}
	}
	return nil
}

func (d *differ) entries(n *schema.Node, a, b mem.Ptr) *Difference {
	x, y := n.EntriesOf(a).Sort(), n.EntriesOf(b).Sort()
	defer x.Release()
	defer y.Release()
	for i := range max(x.Len(), y.Len()) {
		order := cmp.Compare(y.Len(), x.Len())
		if i < x.Len() && i < y.Len() {
			order = n.Key.Compare(x.Key(i), y.Key(i))
		}
		if order < 0 {
			return &Difference{x.Step(i), "present", "absent"}
		}
		if order > 0 {
			return &Difference{y.Step(i), "absent", "present"}
		}
		found := d.value(n.Key, x.Key(i), y.Key(i)) // 0 and -0 sort together
		if found == nil {
			found = d.value(n.Elem, x.Value(i), y.Value(i))
		}
		if found != nil {
			return found.in(x.Step(i))
		}
	}
	return nil
}

func diffBinary(n *schema.Node, a, b mem.Ptr) *Difference {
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

func savedOrError(n *schema.Node, p mem.Ptr) (saved string) {
	if err := n.Saved(p, func(data []byte) error { saved = string(data); return nil }); err != nil {
		return err.Error()
	}
	return saved
}
