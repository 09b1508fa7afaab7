package schema

import (
	"reflect"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
)

// A Variant is one dynamic type of an interface.
type Variant struct {
	*Node
	mem.Dynamic
}

// VariantIn returns which of a Union's variants an interface that is not nil holds.
func (n *Node) VariantIn(v mem.Var) (int, error) {
	for i := range n.Variants {
		if n.Variants[i].In(v) {
			return i, nil
		}
	}
	held := v.Reflect().Elem().Type()
	for i := range n.Variants {
		if n.Variants[i].Type == held { // the runtime may keep two tables for one type
			return i, nil
		}
	}
	for _, variant := range n.Variants {
		if variant.Type == reflect.PointerTo(held) || held == reflect.PointerTo(variant.Type) {
			return 0, fault.New(fault.ErrValue, "%v is not a variant of %v, but %v is; use that, or add it to wire.DefineUnion", held, n.Type, variant.Type)
		}
	}
	return 0, fault.New(fault.ErrValue, "%v is not a variant of %v; add it to wire.DefineUnion", held, n.Type)
}

// Borrow returns a zero variable of the node's type, for a proxy or for a copy of what an
// interface holds. Nothing may point into it once it has been given to Return.
func (n *Node) Borrow() *mem.Var {
	if v, ok := n.spareVars.Get().(*mem.Var); ok {
		return v
	}
	return new(n.Mem.New())
}

// Return takes back what Borrow gave.
func (n *Node) Return(v *mem.Var) {
	v.SetZero()
	n.spareVars.Put(v)
}

// ReturnDecoded is Return for a variable that was decoded and then copied. It leaves it to the
// garbage collector if a hook or a codec could have made the copy point into it.
func (n *Node) ReturnDecoded(v *mem.Var) {
	if n.Shallow || n.Kind == Pointer {
		n.Return(v)
	}
}
