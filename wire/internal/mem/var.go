package mem

import (
	"reflect"
	"unsafe"
)

// A Var is a variable: an address, and the type of what lies there. It is like an addressable
// reflect.Value, but quicker, and it may be an unexported field. The zero Var is no variable.
type Var struct {
	at  unsafe.Pointer
	typ *Type
}

// Exists reports whether v is a variable.
func (v Var) Exists() bool { return v.at != nil }

// Type returns the variable's type.
func (v Var) Type() *Type { return v.typ }

// Address tells variables apart, and orders them. Nothing can be reached through it.
func (v Var) Address() uintptr { return uintptr(v.at) }

// Reflect returns the variable, settable even if it is an unexported field.
func (v Var) Reflect() reflect.Value { return reflect.NewAt(v.typ.of, v.at).Elem() }

// Pointer returns a pointer to the variable, through which its methods can be called.
func (v Var) Pointer() any { return reflect.NewAt(v.typ.of, v.at).Interface() }

// Part returns a part of v.
func (v Var) Part(p *Part) Var {
	require(v.typ == p.outer)
	return Var{unsafe.Add(v.at, p.offset), p.typ}
}

// Image returns the variable's bytes, padding and pointers included. It is not a copy, so it
// changes when the variable does.
func (v Var) Image() string { return unsafe.String((*byte)(v.at), v.typ.size) }

// Bytes returns the memory of a variable that holds no pointer.
func (v Var) Bytes() []byte {
	require(!v.typ.hasPointers)
	return unsafe.Slice((*byte)(v.at), v.typ.size)
}

// Unsigned is the types as which numbers of each size are read.
type Unsigned interface {
	uint8 | uint16 | uint32 | uint64
}

// Number returns a part of v, which must be a boolean or a number of T's size, as a T.
// A boolean may be set only to 0 or 1.
func Number[T Unsigned | float32 | float64](v Var, p *Part) *T {
	require(p.numberKey == v.typ.numberKey(unsafe.Sizeof(T(0))))
	return (*T)(unsafe.Add(v.at, p.offset))
}

// Quad returns a variable that is four floats and nothing else as an array.
func Quad[F float32 | float64](v Var) *[4]F {
	require(!v.typ.hasPointers)
	require(v.typ.size == unsafe.Sizeof([4]F{}))
	return (*[4]F)(v.at)
}

// Bits returns the bits of a boolean or a number.
func (v Var) Bits() uint64 {
	switch v.typ.numberSize {
	case 1:
		return uint64(*(*uint8)(v.at))
	case 2:
		return uint64(*(*uint16)(v.at))
	case 4:
		return uint64(*(*uint32)(v.at))
	}
	require(v.typ.numberSize == 8)
	return *(*uint64)(v.at)
}

// SetBits sets a boolean or a number to as many of the low bits as it holds.
func (v Var) SetBits(bits uint64) {
	switch v.typ.numberSize {
	case 1:
		*(*uint8)(v.at) = uint8(bits)
	case 2:
		*(*uint16)(v.at) = uint16(bits)
	case 4:
		*(*uint32)(v.at) = uint32(bits)
	default:
		require(v.typ.numberSize == 8)
		*(*uint64)(v.at) = bits
	}
}

// Float returns the value of a float of either size.
func (v Var) Float() float64 {
	if v.typ.kind == reflect.Float32 {
		return float64(*(*float32)(v.at))
	}
	require(v.typ.kind == reflect.Float64)
	return *(*float64)(v.at)
}

// SetFloat sets a float of either size.
func (v Var) SetFloat(value float64) {
	if v.typ.kind == reflect.Float32 {
		*(*float32)(v.at) = float32(value)
		return
	}
	require(v.typ.kind == reflect.Float64)
	*(*float64)(v.at) = value
}

// Text returns a variable of any string type as a plain string.
func (v Var) Text() *string {
	require(v.typ.kind == reflect.String)
	return (*string)(v.at)
}

// Target returns the address that a pointer, slice or map holds, or a number that stands for the
// type that an interface holds. It is 0 for nil. Nothing can be reached through it.
func (v Var) Target() uintptr {
	require(v.typ.kind >= reflect.Chan && v.typ.kind <= reflect.Slice || v.typ.kind == reflect.UnsafePointer)
	return uintptr(*(*unsafe.Pointer)(v.at))
}

// IsNil reports whether a pointer, slice, map or interface is nil.
func (v Var) IsNil() bool { return v.Target() == 0 }

// SetZero gives the variable the zero value of its type.
func (v Var) SetZero() {
	switch v.typ.kind {
	case reflect.Pointer, reflect.Map:
		*(*unsafe.Pointer)(v.at) = nil
	case reflect.Slice:
		*(*sliceHeader)(v.at) = sliceHeader{}
	default:
		v.List().Clear()
	}
}

// Elem returns what a pointer points at, which does not exist if the pointer is nil.
func (v Var) Elem() Var {
	require(v.typ.kind == reflect.Pointer)
	if target := *(*unsafe.Pointer)(v.at); target != nil {
		return Var{target, v.typ.elem}
	}
	return Var{}
}

// PointAt makes a pointer point at target.
func (v Var) PointAt(target Var) {
	require(v.typ.kind == reflect.Pointer && v.typ.elem == target.typ)
	*(*unsafe.Pointer)(v.at) = target.at
}
