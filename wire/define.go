package wire

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// Custom is a type that writes and reads its own bits. DecodeWire may be given any bits at
// all, and must use [Reader.Claim] before it allocates for a length that it has read.
type Custom interface {
	EncodeWire(w *Writer) error
	DecodeWire(r *Reader) error
}

// Checked is a type that wants a call each time it has been decoded, to refuse a value or
// to fill in fields tagged "-". The hooks of its fields have run by then.
type Checked interface{ AfterDecode() error }

// Tagged is a type, such as an enum, with a tag for the fields that give it none.
type Tagged interface{ WireTag() string }

func init() {
	schema.MethodCodec = func(typ reflect.Type) *schema.Definition {
		if _, ok := schema.Declared[Custom](typ, "EncodeWire", "DecodeWire"); !ok {
			return nil
		}
		return &schema.Definition{Kind: schema.Custom, Codec: codec{
			encode: func(w *Writer, v mem.Var) error { return v.Pointer().(Custom).EncodeWire(w) },
			decode: func(r *Reader, v mem.Var) error { return v.Pointer().(Custom).DecodeWire(r) },
		}}
	}
}

// A codec is the functions of a type that writes and reads its own bits.
type codec struct {
	encode func(*Writer, mem.Var) error
	decode func(*Reader, mem.Var) error
}

// DefineCodec does for any type, such as one from another package, what [Custom] does.
//
// Call it, like each Define function, from an init function. They panic if the type has
// already been defined or used, as it would then have two layouts.
func DefineCodec[T any](encode func(*Writer, *T) error, decode func(*Reader, *T) error) {
	typed := mem.TypedFor[T]()
	schema.Define(reflect.TypeFor[T](), &schema.Definition{Kind: schema.Custom, Codec: codec{
		encode: func(w *Writer, v mem.Var) error { return encode(w, typed.Pointer(v)) },
		decode: func(r *Reader, v mem.Var) error { return decode(r, typed.Pointer(v)) },
	}})
}

// DefineProxy has each T sent as a Proxy. The constructor may refuse a value and, if T is
// an interface, chooses the concrete type. A tag on a T applies to its Proxy.
func DefineProxy[T, Proxy any](describe func(T) (Proxy, error), construct func(Proxy) (T, error)) {
	if reflect.TypeFor[T]() == reflect.TypeFor[Proxy]() {
		panic(fmt.Sprintf("wire: %v cannot be its own proxy", reflect.TypeFor[T]()))
	}
	schema.Define(reflect.TypeFor[T](), schema.Proxied(
		func(v *T) (Proxy, error) { return describe(*v) },
		func(v *T, proxy *Proxy) error {
			built, err := construct(*proxy)
			if err == nil {
				*v = built
			}
			return err
		}))
}

// DefineUnion lists the types that the interface I may hold, by one value of each.
// An I is sent as its type's place in the list, or as nil, and then its value.
func DefineUnion[I any](variants ...I) {
	union := reflect.TypeFor[I]()
	def := &schema.Definition{Kind: schema.Union}
	for _, v := range variants {
		member := reflect.TypeOf(v)
		if union.Kind() != reflect.Interface || member == nil || slices.Contains(def.Members, member) {
			panic(fmt.Sprintf("wire: DefineUnion[%v] needs an interface type, and one value of each type that it may hold", union))
		}
		def.Members = append(def.Members, member)
	}
	schema.Define(union, def)
}

// DefineTable says that every *T is nil or one of the given constants, and so is sent as an
// index. A game's state may hold such pointers, and its copies share the constants.
func DefineTable[T any](constants ...*T) {
	def := &schema.Definition{Kind: schema.Table, Indexes: map[uintptr]uint64{0: 0}}
	typ := mem.TypeOf(reflect.TypeFor[T]())
	for _, constant := range constants {
		entry := typ.Var(constant)
		if _, repeated := def.Indexes[entry.Address()]; repeated {
			panic(fmt.Sprintf("wire: DefineTable needs distinct %T that are not nil", constant))
		}
		def.Entries = append(def.Entries, entry)
		def.Indexes[entry.Address()] = uint64(len(def.Entries))
	}
	schema.Define(reflect.TypeFor[*T](), def)
}
