package mem

import (
	"reflect"
	"unsafe"
)

// An assignment is dst = src for the values of one type, without the cost of reflect.
type assignment struct {
	runs     []run     // bytes with no pointer among them
	pointers []uintptr // each needs the garbage collector's write barrier
}

type run struct{ offset, size uintptr }

const wordSize = unsafe.Sizeof(unsafe.Pointer(nil))

// largestAssignment is the size above which reflect is as quick.
const largestAssignment = 512

func (a *assignment) add(t reflect.Type, offset uintptr) {
	switch kind := t.Kind(); {
	case !HasPointers(t):
		a.addRun(offset, t.Size())
	case kind == reflect.Struct:
		for f := range t.Fields() {
			a.add(f.Type, offset+f.Offset)
		}
	case kind == reflect.Array:
		for i := range t.Len() {
			a.add(t.Elem(), offset+uintptr(i)*t.Elem().Size())
		}
	case kind == reflect.Interface:
		a.pointers = append(a.pointers, offset, offset+wordSize)
	default: // a pointer and, for a string or slice, its lengths
		a.pointers = append(a.pointers, offset)
		a.addRun(offset+wordSize, t.Size()-wordSize)
	}
}

func (a *assignment) addRun(offset, size uintptr) {
	if last := len(a.runs) - 1; last >= 0 && a.runs[last].offset+a.runs[last].size == offset {
		a.runs[last].size += size
	} else if size > 0 {
		a.runs = append(a.runs, run{offset, size})
	}
}

// HasPointers reports whether the garbage collector looks inside values of the type.
func HasPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct:
		for f := range t.Fields() {
			if HasPointers(f.Type) {
				return true
			}
		}
		return false
	case reflect.Array:
		return t.Len() > 0 && HasPointers(t.Elem())
	}
	return t.Kind() > reflect.Complex128
}

// Assign is v = from.
func (v Var) Assign(from Var) {
	t := v.typ
	require(t == from.typ)
	if t.size > largestAssignment {
		v.Reflect().Set(from.Reflect())
		return
	}
	for _, offset := range t.assignment.pointers {
		*(*unsafe.Pointer)(unsafe.Add(v.at, offset)) = *(*unsafe.Pointer)(unsafe.Add(from.at, offset))
	}
	for _, r := range t.assignment.runs {
		copy(unsafe.Slice((*byte)(unsafe.Add(v.at, r.offset)), r.size), unsafe.Slice((*byte)(unsafe.Add(from.at, r.offset)), r.size))
	}
}
