package mem

import (
	"reflect"
	"unsafe"
)

// A List is consecutive variables of one type.
type List struct {
	first unsafe.Pointer
	elem  *Type
	count int
}

type sliceHeader struct {
	first            unsafe.Pointer
	length, capacity int
}

// List returns the list whose only element is v.
func (v Var) List() List { return List{v.at, v.typ, 1} }

// Elements returns the elements of a slice or an array, or the two parts of a complex number.
func (v Var) Elements() List {
	if v.typ.kind == reflect.Slice {
		header := (*sliceHeader)(v.at)
		return List{header.first, v.typ.elem, header.length}
	}
	require(v.typ.kind != reflect.Pointer && v.typ.elem != nil)
	return List{v.at, v.typ.elem, v.typ.length}
}

// Storage returns the elements of a slice up to its capacity.
func (v Var) Storage() List {
	header := v.header()
	return List{header.first, v.typ.elem, header.capacity}
}

func (v Var) header() *sliceHeader {
	require(v.typ.kind == reflect.Slice)
	return (*sliceHeader)(v.at)
}

// SetSlice makes a slice use the given storage, with so many elements of it as its length.
func (v Var) SetSlice(storage List, length int) {
	require(v.typ.elem == storage.elem && length >= 0 && length <= storage.count)
	*v.header() = sliceHeader{storage.first, length, storage.count}
}

// Resize sets the length of a slice and returns its elements. It keeps those that there were
// and, if it is large enough, their storage. With wipe, the rest are zeroed: after a deletion
// they still point at memory that live elements own.
func (v Var) Resize(length int, wipe bool) List {
	header := v.header()
	old := header.length
	require(length >= 0)
	if length > header.capacity {
		v.Reflect().Grow(length - old)
	}
	header.length = length
	if wipe && length > old {
		v.Elements().Slice(old, length).Clear()
	}
	return v.Elements()
}

var nothing struct{}

// NewList allocates zero values. A slice that is set to an empty one is not nil.
func (t *Type) NewList(count int) List {
	if count == 0 {
		return List{unsafe.Pointer(&nothing), t, 0}
	}
	return List{reflect.MakeSlice(reflect.SliceOf(t.of), count, count).UnsafePointer(), t, count}
}

// Len returns the number of elements.
func (l List) Len() int { return l.count }

// Type returns the type of each element.
func (l List) Type() *Type { return l.elem }

// Address is [Var.Address] for the start of the list.
func (l List) Address() uintptr { return uintptr(l.first) }

// At returns element i.
func (l List) At(i int) Var {
	require(uint(i) < uint(l.count))
	return Var{unsafe.Add(l.first, uintptr(i)*l.elem.size), l.elem}
}

// Slice returns the elements from start up to end.
func (l List) Slice(start, end int) List {
	require(0 <= start && start <= end && end <= l.count)
	if start == end { // its own address may lie past the end of l
		return List{l.first, l.elem, 0}
	}
	return List{l.At(start).at, l.elem, end - start}
}

// Array returns the elements from i on as an array of the given type, which they must fill.
func (l List) Array(i int, array *Type) Var {
	require(array.kind == reflect.Array)
	require(array.elem == l.elem)
	require(array.length <= l.count-i)
	return Var{l.At(i).at, array}
}

func (l List) size() uintptr { return uintptr(l.count) * l.elem.size }

// Image is [Var.Image] for all of the elements.
func (l List) Image() string { return unsafe.String((*byte)(l.first), l.size()) }

// Bytes is [Var.Bytes] for all of the elements.
func (l List) Bytes() []byte {
	require(!l.elem.hasPointers)
	return unsafe.Slice((*byte)(l.first), l.size())
}

// Numbers is [Number] for each element of a list.
func Numbers[T Unsigned](l List) []T {
	require(l.elem.numberSize == unsafe.Sizeof(T(0)))
	return unsafe.Slice((*T)(l.first), l.count)
}

// Reflect returns a slice of the elements.
func (l List) Reflect() reflect.Value { return reflect.SliceAt(l.elem.of, l.first, l.count) }

// Assign copies the elements of a list of the same type and length, which must not overlap l.
func (l List) Assign(from List) {
	require(l.elem == from.elem && l.count == from.count)
	switch {
	case !l.elem.hasPointers:
		copy(l.Bytes(), from.Bytes())
	case l.count > shortList:
		reflect.Copy(l.Reflect(), from.Reflect())
	default:
		for i := range l.count {
			l.At(i).Assign(from.At(i))
		}
	}
}

// shortList is the length up to which going one by one is quicker than asking reflect.
const shortList = 16

// Clear sets each element to zero.
func (l List) Clear() {
	switch {
	case !l.elem.hasPointers:
		clear(l.Bytes())
	case l.count > shortList || l.elem.size > unsafe.Sizeof(zeros):
		l.Reflect().Clear()
	default:
		for i := range l.count {
			l.At(i).Assign(Var{unsafe.Pointer(&zeros), l.elem})
		}
	}
}

// zeros is read as the zero value of any type that it has room for.
var zeros [largestAssignment / 8]uint64
