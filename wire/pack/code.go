package pack

import (
	"reflect"

	"github.com/instep-netcode/instep/wire/internal/mem"
)

// Functions is what wiregen writes for one type. V is a pointer to it.
type Functions[V any] struct {
	Append    func(dst []byte, v V) ([]byte, error)
	Unmarshal func(data []byte, v V) error

	// These two are for a value inside another. They are nil if the code calls the [Runtime],
	// as explaining a failure would then take time exponential in its depth.
	Write func(out []byte, carry uint64, by uint, v V) ([]byte, uint64, uint, bool)
	Read  func(data []byte, at int, by uint, v V) (int, uint, bool)
}

// Code is how package wire finds the functions of a type, which gives it from a WireCode method.
type Code struct {
	Type  reflect.Type
	Stamp uint64 // of the schema that the functions follow
	Typed any    // the Functions as they were written
	Functions[mem.Var]
}

// NewCode returns the Code of a T.
func NewCode[T any](stamp uint64, f Functions[*T]) *Code {
	typed := mem.TypedFor[T]()
	code := &Code{Type: reflect.TypeFor[T](), Stamp: stamp, Typed: f}
	code.Append = func(dst []byte, v mem.Var) ([]byte, error) { return f.Append(dst, typed.Pointer(v)) }
	code.Unmarshal = func(data []byte, v mem.Var) error { return f.Unmarshal(data, typed.Pointer(v)) }
	if f.Write != nil {
		code.Write = func(out []byte, carry uint64, by uint, v mem.Var) ([]byte, uint64, uint, bool) {
			return f.Write(out, carry, by, typed.Pointer(v))
		}
		code.Read = func(data []byte, at int, by uint, v mem.Var) (int, uint, bool) {
			return f.Read(data, at, by, typed.Pointer(v))
		}
	}
	return code
}

// An Interpreter handles the parts that generated code leaves to it, and explains what that
// code, which carries no messages, has refused. Each v is a pointer.
type Interpreter interface {
	Write(out []byte, carry uint64, by uint, v any, tag string) ([]byte, uint64, uint, bool)
	Read(data []byte, at int, by uint, v any, tag string) (int, uint, bool)
	AppendError(v any) error
	UnmarshalError(data []byte, v any) error
}

// Runtime is set by package wire, which imports this package.
var Runtime Interpreter
