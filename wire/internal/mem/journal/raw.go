package journal

import (
	"reflect"
	"unsafe"

	"github.com/instep-netcode/instep/wire/internal/mem"
)

const wordSize = unsafe.Sizeof(uintptr(0))

type sliceHeader struct {
	Data     unsafe.Pointer
	Len, Cap int
}

// interfaceWords is the memory of any interface value. Tab stands for its dynamic type.
type interfaceWords struct{ Tab, Data unsafe.Pointer }

func as[T any](p unsafe.Pointer) *T { return (*T)(p) }

func index(first unsafe.Pointer, i int, size uintptr) unsafe.Pointer {
	return unsafe.Add(first, uintptr(i)*size)
}

// bytesAt views memory as bytes. Pointers must not be written through the view.
func bytesAt(p unsafe.Pointer, size uintptr) []byte { return unsafe.Slice((*byte)(p), size) }

// valueAt returns the value at p, settable even if it is an unexported field.
func valueAt(t reflect.Type, p unsafe.Pointer) reflect.Value { return reflect.NewAt(t, p).Elem() }

func addressOf(v mem.Var) unsafe.Pointer { return v.Reflect().Addr().UnsafePointer() }

func varAt(t *mem.Type, p unsafe.Pointer) mem.Var { return t.Pointee(reflect.NewAt(t.Reflect(), p)) }
