package layout

import (
	"reflect"

	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// The functions here take a value that has an address, and the schema of its type.

func varOf(n *schema.Node, v reflect.Value) mem.Var { return n.Mem.Pointee(v.Addr()) }

// fieldOf returns a field of a struct or a component of a rotation, settable even if unexported.
func fieldOf(n *schema.Node, v reflect.Value, f *schema.Field) reflect.Value {
	return varOf(n, v).Part(&f.Part).Reflect()
}

// elementOf returns an element of a slice or an array, or a part of a complex number.
func elementOf(n *schema.Node, v reflect.Value, i int) reflect.Value {
	if v.CanComplex() {
		return varOf(n, v).Part(new(n.Mem.Element(i))).Reflect()
	}
	return v.Index(i)
}

// copyOf returns a copy that has an address.
func copyOf(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

func bitsOf(integer reflect.Value) uint64 {
	if integer.CanInt() {
		return uint64(integer.Int())
	}
	return integer.Uint()
}
