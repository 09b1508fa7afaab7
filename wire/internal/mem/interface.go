package mem

import (
	"reflect"
	"unsafe"
)

// interfaceWords is the memory of an interface value. It is only ever read.
type interfaceWords struct{ typ, data unsafe.Pointer }

func wordsOf(v any) interfaceWords { return *(*interfaceWords)(unsafe.Pointer(&v)) }

// TypeID returns a number that stands for the type of v, to hash by.
func TypeID(v any) uintptr { return uintptr(wordsOf(v).typ) }

// Var returns what pointer points at. It does not exist if pointer is nil or is for another type.
func (t *Type) Var(pointer any) Var {
	if words := wordsOf(pointer); words.typ == t.pointerID && words.data != nil {
		return Var{words.data, t}
	}
	return Var{}
}

// A Dynamic is one type that an interface type can hold.
type Dynamic struct {
	iface, typ *Type
	id         unsafe.Pointer
}

// Holding returns how the interface type t holds values of another type.
func (t *Type) Holding(typ *Type) Dynamic {
	require(t.kind == reflect.Interface && typ.kind != reflect.Interface)
	sample := t.New()
	sample.Reflect().Set(reflect.Zero(typ.of))
	return Dynamic{t, typ, (*interfaceWords)(sample.at).typ}
}

// In reports whether the interface v holds this type. It is quick, but may miss a type that
// a plugin has loaded a second time.
func (d *Dynamic) In(v Var) bool { return v.typ == d.iface && (*interfaceWords)(v.at).typ == d.id }

// Get copies what the interface v holds, which must be of this type, into another variable.
// What an interface holds cannot be a Var, since it may be shared or in read-only memory.
func (d *Dynamic) Get(v, into Var) {
	require(d.In(v) || v.typ == d.iface && v.Reflect().Elem().Type() == d.typ.of)
	require(into.typ == d.typ)
	into.setHeld((*interfaceWords)(v.at).data)
}

// Set gives v a value of its own type.
func (v Var) Set(value any) {
	require(reflect.TypeOf(value) == v.typ.of)
	v.setHeld(wordsOf(value).data)
}

func (v Var) setHeld(data unsafe.Pointer) {
	if v.typ.direct {
		*(*unsafe.Pointer)(v.at) = data
	} else {
		v.Assign(Var{data, v.typ})
	}
}
