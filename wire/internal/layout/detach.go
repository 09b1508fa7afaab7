package layout

import (
	"reflect"

	"github.com/instep-netcode/instep/wire/internal/mem/journal"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// Detach gives v a copy of its own of all the memory that decoding into it could write, so that
// decoding changes nothing that v shared with other values, or with itself. Skipped fields and
// constants stay shared. Slices keep their capacity, since one that is not stored may be a pool.
func Detach(n *schema.Node, v reflect.Value) { (&detacher{open: map[uintptr]bool{}}).value(n, v) }

type detacher struct {
	open   map[uintptr]bool // the references that lead to the value at hand
	spares schema.SpareBudget
}

func (d *detacher) value(n *schema.Node, v reflect.Value) {
	if n.Shallow || staysInPlace(n) {
		return
	}
	switch n.Kind {
	case schema.Struct:
		for i := range n.Declared {
			d.value(n.Declared[i].Node, fieldOf(n, v, &n.Declared[i]))
		}
	case schema.Array:
		d.elements(n, v)
	case schema.Binary, schema.Custom: // their methods may restore in place
		journal.Duplicate(varOf(n, v), varOf(n, v))
	case schema.Union:
		d.union(n, v)
	case schema.Pointer, schema.Slice, schema.Map:
		if !v.IsNil() {
			d.reference(n, v)
		}
	}
}

// staysInPlace reports whether n is, or points at, a value with its own methods that a duplicate
// could not replace. An emulator's closures, for example, would go on using the original.
func staysInPlace(n *schema.Node) bool {
	if n.Kind == schema.Pointer {
		n = n.Elem
	}
	return (n.Kind == schema.Binary || n.Kind == schema.Custom) && !journal.IsPlain(n.Type)
}

func (d *detacher) elements(n *schema.Node, v reflect.Value) {
	if !n.Elem.Shallow {
		for i := range v.Len() {
			d.value(n.Elem, v.Index(i))
		}
	}
}

func (d *detacher) union(n *schema.Node, v reflect.Value) {
	for _, variant := range n.Variants {
		if !v.IsNil() && v.Elem().Type() == variant.Type {
			held := copyOf(v.Elem())
			d.value(variant.Node, held)
			v.Set(held)
		}
	}
}

func (d *detacher) reference(n *schema.Node, v reflect.Value) {
	if n.Recursive {
		address := v.Pointer()
		if d.open[address] || len(d.open) > schema.MaxDepth { // a cycle has no end to copy
			v.SetZero()
			return
		}
		d.open[address] = true
		defer delete(d.open, address)
	}
	switch n.Kind {
	case schema.Pointer:
		v.Set(copyOf(v.Elem()).Addr())
		d.value(n.Elem, v.Elem())
	case schema.Slice:
		spare := d.spares.Take(v.Cap()-v.Len(), n.Elem)
		v.Set(reflect.AppendSlice(reflect.MakeSlice(n.Type, 0, v.Len()+spare), v))
		d.elements(n, v)
	default:
		copied := reflect.MakeMapWithSize(n.Type, v.Len())
		for key, value := range v.Seq2() {
			value = copyOf(value)
			d.value(n.Elem, value)
			copied.SetMapIndex(key, value)
		}
		v.Set(copied)
	}
}
