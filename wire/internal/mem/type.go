package mem

import (
	"reflect"
	"sync"
	"unsafe"
)

// A Type is a Go type. There is one *Type for each, so that a check is one comparison.
type Type struct {
	of, pointer reflect.Type
	pointerID   unsafe.Pointer // the first word of an interface that holds a pointer to it
	kind        reflect.Kind
	size        uintptr
	numberSize  uintptr // 0 unless it is a boolean, an integer or a float
	hasPointers bool
	direct      bool  // an interface holds the value itself, not its address
	elem        *Type // of a pointer, slice or array
	length      int   // of an array
	assignment  assignment
}

var (
	typesMu sync.Mutex
	types   = map[reflect.Type]*Type{}
)

// TypeOf returns the Type of t. It takes a lock, so callers keep the result.
func TypeOf(t reflect.Type) *Type {
	typesMu.Lock()
	defer typesMu.Unlock()
	return intern(t)
}

func intern(of reflect.Type) *Type {
	if known := types[of]; known != nil {
		return known
	}
	t := &Type{of: of, pointer: reflect.PointerTo(of), kind: of.Kind(), size: of.Size(), hasPointers: HasPointers(of)}
	types[of] = t
	t.pointerID = wordsOf(reflect.Zero(t.pointer).Interface()).typ
	t.direct = t.size == wordSize && wordsOf(reflect.Zero(of).Interface()).data == nil
	if t.size <= largestAssignment {
		t.assignment.add(of, 0)
	}
	switch {
	case t.kind <= reflect.Float64:
		t.numberSize = t.size
	case t.kind == reflect.Complex64:
		t.elem, t.length = intern(reflect.TypeFor[float32]()), 2
	case t.kind == reflect.Complex128:
		t.elem, t.length = intern(reflect.TypeFor[float64]()), 2
	case t.kind == reflect.Array:
		t.elem, t.length = intern(of.Elem()), of.Len()
	case t.kind == reflect.Pointer, t.kind == reflect.Slice:
		t.elem = intern(of.Elem())
	}
	return t
}

// Reflect returns the type as package reflect has it.
func (t *Type) Reflect() reflect.Type { return t.of }

// Len returns the length of an array type.
func (t *Type) Len() int { return t.length }

// HasPointers reports whether the garbage collector looks inside values of the type.
func (t *Type) HasPointers() bool { return t.hasPointers }

// New allocates a zero value.
func (t *Type) New() Var { return Var{reflect.New(t.of).UnsafePointer(), t} }

// Pointee returns what a pointer to a value of the type points at. It must not be nil.
func (t *Type) Pointee(pointer reflect.Value) Var {
	require(pointer.Type() == t.pointer || pointer.Kind() == reflect.Pointer && pointer.Type().Elem() == t.of)
	at := pointer.UnsafePointer()
	require(at != nil)
	return Var{at, t}
}

// A Part is a field or an element, at any depth, of the values of one type.
type Part struct {
	outer, typ *Type
	offset     uintptr
	numberKey  uintptr // see Type.numberKey
}

func (t *Type) part(typ *Type, offset uintptr) Part {
	return Part{t, typ, offset, t.numberKey(typ.numberSize)}
}

// numberKey stands for a type and for the size of a number in it, so that one comparison checks both.
// Types are never freed, and lie more than 8 bytes apart.
func (t *Type) numberKey(size uintptr) uintptr { return uintptr(unsafe.Pointer(t)) + size }

// Whole returns the part that is all of a value.
func (t *Type) Whole() Part { return t.part(t, 0) }

// Field returns field i of a struct, exported or not.
func (t *Type) Field(i int) Part {
	field := t.of.Field(i)
	return t.part(TypeOf(field.Type), field.Offset)
}

// Element returns element i of an array. A complex number counts as an array of two.
func (t *Type) Element(i int) Part {
	require(i >= 0 && i < t.length)
	return t.part(t.elem, uintptr(i)*t.elem.size)
}

// Then returns a part of p as a part of the value that holds p.
func (p Part) Then(inner Part) Part {
	require(p.typ == inner.outer)
	return p.outer.part(inner.typ, p.offset+inner.offset)
}

// Join returns, as an array of bytes, p and the part that follows it with no gap.
// Neither may hold a pointer.
func (p Part) Join(next Part) Part {
	require(p.outer == next.outer && p.offset+p.typ.size == next.offset && !p.typ.hasPointers && !next.typ.hasPointers)
	return p.outer.part(TypeOf(reflect.ArrayOf(int(p.typ.size+next.typ.size), reflect.TypeFor[byte]())), p.offset)
}

// Type returns the part's own type.
func (p Part) Type() *Type { return p.typ }

// Offset returns how many bytes of the outer value come before the part.
func (p Part) Offset() uintptr { return p.offset }

// Typed converts between a *T and a Var, without looking T up each time.
type Typed[T any] struct{ typ *Type }

// TypedFor returns the conversions for T.
func TypedFor[T any]() Typed[T] { return Typed[T]{TypeOf(reflect.TypeFor[T]())} }

// Var returns *p.
func (t Typed[T]) Var(p *T) Var {
	require(p != nil)
	return Var{unsafe.Pointer(p), t.typ}
}

// Pointer returns the address of v, which must be a T.
func (t Typed[T]) Pointer(v Var) *T {
	require(v.typ == t.typ)
	return (*T)(v.at)
}

// require panics on a misuse that would otherwise reach memory of another type.
func require(ok bool) {
	if !ok {
		panic("wire: a variable is used as a type that it does not have, or is nil")
	}
}
