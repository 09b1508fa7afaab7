package schema

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/instep-netcode/instep/wire/internal/mem"
)

// A Definition is what a program has said of a type, in place of its structure.
type Definition struct {
	Kind Kind

	Entries []mem.Var // Table
	Indexes map[uintptr]uint64

	Members []reflect.Type // Union

	Proxy    reflect.Type // Convert
	To, From func(dst, src mem.Var) error
	Lock     bool // the proxy only holds a lock's place, and From does nothing

	Codec any // Custom. Only package wire can name its type, which mentions the Writer and Reader.
}

// Proxied returns the definition of a T that is sent as a Proxy.
func Proxied[T, Proxy any](to func(*T) (Proxy, error), from func(*T, *Proxy) error) *Definition {
	values, proxies := mem.TypedFor[T](), mem.TypedFor[Proxy]()
	return &Definition{
		Kind: Convert, Proxy: reflect.TypeFor[Proxy](),
		To: func(dst, src mem.Var) (err error) {
			*proxies.Pointer(dst), err = to(values.Pointer(src))
			return err
		},
		From: func(dst, src mem.Var) error { return from(values.Pointer(dst), proxies.Pointer(src)) },
	}
}

var (
	definitions sync.Map // reflect.Type to *Definition
	used        sync.Map // the types in any schema built so far

	// MethodCodec returns the Custom definition of a type that has codec methods, or nil.
	// Package wire sets it, as the methods mention its Writer and Reader.
	MethodCodec func(reflect.Type) *Definition
)

// Define records a definition. One that comes too late would leave two layouts of a type
// in one program, so it panics.
func Define(typ reflect.Type, def *Definition) {
	if _, late := used.Load(typ); late {
		panic(fmt.Sprintf("wire: %v is defined after its first use; define it earlier, in an init function", typ))
	}
	if _, twice := definitions.LoadOrStore(typ, def); twice {
		panic(fmt.Sprintf("wire: %v is defined twice", typ))
	}
}

func definitionOf(typ reflect.Type) *Definition {
	if def, ok := definitions.Load(typ); ok {
		return def.(*Definition)
	}
	return MethodCodec(typ)
}

// IsTable reports whether values of a type are pointers into a table of constants.
func IsTable(typ reflect.Type) bool {
	def := definitionOf(typ)
	return def != nil && def.Kind == Table
}

// Name returns a type's name without its package or type arguments, or "" if it has none.
func Name(typ reflect.Type) string {
	if typ.Kind() == reflect.Pointer && typ.Name() == "" {
		typ = typ.Elem()
	}
	name, _, _ := strings.Cut(typ.Name(), "[")
	return name
}

// as returns a pointer to a zero value of typ as an I.
func as[I any](typ reflect.Type) (I, bool) {
	if !reflect.PointerTo(typ).Implements(reflect.TypeFor[I]()) {
		var none I
		return none, false
	}
	return reflect.TypeAssert[I](reflect.New(typ))
}

// Declared is like a type assertion on a pointer to a zero value of typ, but fails if one of
// the named methods comes from an embedded field: it would know nothing of the other fields.
func Declared[I any](typ reflect.Type, methods ...string) (I, bool) {
	v, ok := as[I](typ)
	return v, ok && !slices.ContainsFunc(methods, func(name string) bool { return promoted(typ, name) })
}

// checkMethods is for a type with no Definition. It refuses a method that is meant for wire
// but has the wrong form, which would otherwise never be called.
func checkMethods(typ reflect.Type) error {
	has := func(name string) bool { return methodCode(reflect.PointerTo(typ), name) != 0 && !promoted(typ, name) }
	_, hooked := as[Hook](typ)
	_, tagged := as[interface{ WireTag() string }](typ)
	switch {
	case has("EncodeWire") || has("DecodeWire"):
		return typeError("%v must declare both EncodeWire(*wire.Writer) error and DecodeWire(*wire.Reader) error, or neither", typ)
	case has("AfterDecode") && !hooked:
		return typeError("the method of %v must be declared as AfterDecode() error", typ)
	case has("WireTag") && !tagged:
		return typeError("the method of %v must be declared as WireTag() string", typ)
	}
	return nil
}

func promoted(typ reflect.Type, name string) bool {
	if typ.Kind() != reflect.Struct {
		return false
	}
	for f := range typ.Fields() {
		if f.Anonymous && (methodCode(f.Type, name) != 0 || methodCode(reflect.PointerTo(f.Type), name) != 0) {
			// The outer type may still override it. Only the code's position tells.
			return isWrapper(methodCode(typ, name)) && isWrapper(methodCode(reflect.PointerTo(typ), name))
		}
	}
	return false
}

// methodCode returns the entry of a method, or 0 if there is none. The names are spelled
// out because a variable one makes the linker keep every method in the program.
func methodCode(typ reflect.Type, name string) uintptr {
	var method reflect.Method
	var ok bool
	switch name {
	case "AppendBinary":
		method, ok = typ.MethodByName("AppendBinary")
	case "UnmarshalBinary":
		method, ok = typ.MethodByName("UnmarshalBinary")
	case "AfterDecode":
		method, ok = typ.MethodByName("AfterDecode")
	case "EncodeWire":
		method, ok = typ.MethodByName("EncodeWire")
	case "DecodeWire":
		method, ok = typ.MethodByName("DecodeWire")
	case "WireTag":
		method, ok = typ.MethodByName("WireTag")
	case "WireCode":
		method, ok = typ.MethodByName("WireCode")
	}
	switch {
	case !ok:
		return 0
	case !method.Func.IsValid(): // of an interface
		return 1
	}
	return method.Func.Pointer()
}

// isWrapper reports whether the compiler wrote the function at entry, or there is none.
// It looks past the first instruction, which may belong to an inlined callee.
func isWrapper(entry uintptr) bool {
	if entry == 0 {
		return true
	}
	for pc := entry; pc < entry+256; pc++ {
		fn := runtime.FuncForPC(pc)
		if fn == nil || fn.Entry() != runtime.FuncForPC(entry).Entry() {
			break
		}
		if file, _ := fn.FileLine(pc); file == "<autogenerated>" {
			return true
		}
	}
	return false
}
