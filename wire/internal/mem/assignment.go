package mem

import (
	"reflect"
	"unsafe"
)

// An Assignment is dst.f = src.f for some parts of a value, without the cost of reflect.
type Assignment struct {
	outer    *Type
	runs     []part    // bytes with no pointer among them
	pointers []uintptr // each needs the garbage collector's write barrier
	large    []part    // long arrays with pointers, which reflect does better
}

type part struct {
	offset, size uintptr
	typ          reflect.Type
}

const wordSize = unsafe.Sizeof(Ptr(nil))

// Include adds a part. All parts must be of one outer type.
func (a *Assignment) Include(p Part) {
	require(a.outer == nil || a.outer == p.outer)
	a.outer = p.outer
	a.Add(p.typ.of, p.offset)
}

// Apply does the assignment.
func (a *Assignment) Apply(dst, src Var) {
	require(a.outer == nil || dst.typ == a.outer && src.typ == a.outer)
	a.Run(dst.at, src.at)
}

// Add includes the value of type t at an offset.
func (a *Assignment) Add(t reflect.Type, offset uintptr) {
	switch kind := t.Kind(); {
	case !hasPointers(t):
		a.addRun(offset, t.Size())
	case kind == reflect.Struct:
		for f := range t.Fields() {
			a.Add(f.Type, offset+f.Offset)
		}
	case kind == reflect.Array && t.Len() > 16:
		a.large = append(a.large, part{offset: offset, typ: t})
	case kind == reflect.Array:
		for i := range t.Len() {
			a.Add(t.Elem(), offset+uintptr(i)*t.Elem().Size())
		}
	case kind == reflect.Interface:
		a.pointers = append(a.pointers, offset, offset+wordSize)
	default: // a pointer and, for a string or slice, its lengths
		a.pointers = append(a.pointers, offset)
		a.addRun(offset+wordSize, t.Size()-wordSize)
	}
}

func (a *Assignment) addRun(offset, size uintptr) {
	if last := len(a.runs) - 1; last >= 0 && a.runs[last].offset+a.runs[last].size == offset {
		a.runs[last].size += size
	} else if size > 0 {
		a.runs = append(a.runs, part{offset: offset, size: size})
	}
}

func hasPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct:
		for f := range t.Fields() {
			if hasPointers(f.Type) {
				return true
			}
		}
		return false
	case reflect.Array:
		return t.Len() > 0 && hasPointers(t.Elem())
	}
	return t.Kind() > reflect.Complex128
}

// Run does the assignment.
func (a *Assignment) Run(dst, src Ptr) {
	for _, offset := range a.pointers {
		*(*Ptr)(Add(dst, offset)) = *(*Ptr)(Add(src, offset))
	}
	for i := range a.runs {
		offset, size := a.runs[i].offset, a.runs[i].size
		copy(Bytes(Add(dst, offset), size), Bytes(Add(src, offset), size))
	}
	for _, p := range a.large {
		Assign(p.typ, Add(dst, p.offset), Add(src, p.offset))
	}
}
