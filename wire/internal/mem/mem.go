// Package mem is wire's only use of unsafe: reaching a value by its address.
// Callers must take every offset, size and type from reflect.
package mem

import (
	"encoding/binary"
	"reflect"
	"unsafe"
)

// Ptr is the address of a value whose type the caller knows.
type Ptr = unsafe.Pointer

// LittleEndian is whether this machine keeps numbers in the order that wire does.
var LittleEndian = binary.NativeEndian.Uint16([]byte{1, 0}) == 1

// Slice is the memory of any slice.
type Slice struct {
	Data     Ptr
	Len, Cap int
}

// Interface is the memory of any interface value. Tab identifies its dynamic type.
type Interface struct{ Tab, Data Ptr }

// Of forgets the type of v.
func Of[T any](v *T) Ptr { return Ptr(v) }

// At gives the value at p its type.
func At[T any](p Ptr) *T { return (*T)(p) }

// Add returns the address offset bytes after p, inside the same value.
func Add(p Ptr, offset uintptr) Ptr { return unsafe.Add(p, offset) }

// Index returns the address of element i of an array.
func Index(p Ptr, i int, size uintptr) Ptr { return unsafe.Add(p, uintptr(i)*size) }

// Bytes views memory as bytes. Pointers must not be written through the view.
func Bytes(p Ptr, size uintptr) []byte { return unsafe.Slice((*byte)(p), size) }

// Word returns the 8 bytes of b from index i, little-endian, without checking that it has them.
func Word(b []byte, i uint64) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(Ptr(unsafe.SliceData(b)), i))[:])
}

// SetWord is the reverse of Word, and checks as little.
func SetWord(b []byte, i int, word uint64) {
	binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(Ptr(unsafe.SliceData(b)), i))[:], word)
}

// View returns the bytes of s, which must not be changed.
func View(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// String takes over b, which must not be changed afterwards.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Value returns the value at p, settable even if it is an unexported field.
func Value(t reflect.Type, p Ptr) reflect.Value { return reflect.NewAt(t, p).Elem() }

// New allocates a zero value of type t.
func New(t reflect.Type) Ptr { return reflect.New(t).UnsafePointer() }

// Assign is *dst = *src for values of type t.
func Assign(t reflect.Type, dst, src Ptr) { Value(t, dst).Set(Value(t, src)) }

// Unpack returns the two words of v.
func Unpack(v any) Interface { return *(*Interface)(Ptr(&v)) }

// Pack is the reverse of Unpack.
func Pack(words Interface) any { return *At[any](Of(&words)) }

// Cast reinterprets a value as another type with the same layout.
func Cast[To, From any](v From) To { return *At[To](Of(&v)) }

// Hide returns p, hidden from escape analysis, so that what it points at may stay on the
// stack through an indirect call. The callee must not keep it.
func Hide[T any](p *T) *T {
	address := uintptr(Ptr(p))
	return *(**T)(Ptr(&address))
}

// Load reads an unsigned integer of 1, 2, 4 or 8 bytes.
func Load(p Ptr, size uintptr) uint64 {
	switch size {
	case 1:
		return uint64(*(*uint8)(p))
	case 2:
		return uint64(*(*uint16)(p))
	case 4:
		return uint64(*(*uint32)(p))
	}
	return *(*uint64)(p)
}

// Store writes the low bytes of v as an integer of 1, 2, 4 or 8 bytes.
func Store(p Ptr, size uintptr, v uint64) {
	switch size {
	case 1:
		*(*uint8)(p) = uint8(v)
	case 2:
		*(*uint16)(p) = uint16(v)
	case 4:
		*(*uint32)(p) = uint32(v)
	default:
		*(*uint64)(p) = v
	}
}

// LoadFloat reads a float of 4 or 8 bytes.
func LoadFloat(p Ptr, size uintptr) float64 {
	if size == 4 {
		return float64(*At[float32](p))
	}
	return *At[float64](p)
}

// StoreFloat writes a float of 4 or 8 bytes.
func StoreFloat(p Ptr, size uintptr, v float64) {
	if size == 4 {
		*At[float32](p) = float32(v)
	} else {
		*At[float64](p) = v
	}
}

// Resize sets the length of the slice of type t at p, keeping its elements and, if it
// can, its storage. With wipe, elements past the old length are zeroed: after a deletion
// they still point at storage that live elements own.
func Resize(t reflect.Type, p Ptr, n int, wipe bool) *Slice {
	s := At[Slice](p)
	old := s.Len
	if n > s.Cap {
		Value(t, p).Grow(n - old)
	}
	s.Len = n
	if wipe && n > old {
		elements := Value(t, p)
		for i := old; i < n; i++ {
			elements.Index(i).SetZero()
		}
	}
	return s
}

// Empty returns a slice that has no storage and is not nil.
func Empty() Slice { return Slice{Data: Ptr(&nothing)} }

// VarAt returns the variable of type t at p.
func VarAt(t *Type, p Ptr) Var { return Var{p, t} }

// Ptr returns the variable's address.
func (v Var) Ptr() Ptr { return v.at }

// Words returns the first word of an interface that holds the type, and whether the second is the value.
func (d *Dynamic) Words() (Ptr, bool) { return d.id, d.direct }
