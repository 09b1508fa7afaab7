package schema

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/instep-netcode/instep/wire/internal/mem"
)

// The private fields of the standard library's types differ between machines and releases, and
// may lead to the process's own globals. So such a type is sent as a proxy that is declared
// here and filled through its methods, or else it is refused. The proxies are part of the format.

var standardRoots = strings.Fields(`archive bufio bytes cmp compress container context crypto database debug embed
	encoding errors expvar flag fmt go hash html image index internal io iter log maps math mime net os path plugin
	reflect regexp runtime slices sort strconv strings structs sync syscall testing text time unicode unique weak`)

// IsStandard reports whether a package is in the standard library. The lack of a dot in its
// path would not tell, since a game's module may be called just "game".
func IsStandard(pkgPath string) bool {
	root, _, _ := strings.Cut(pkgPath, "/")
	return slices.Contains(standardRoots, root)
}

// standard returns the definition of a struct that has private fields of the standard library,
// or an error if there is none. For any other type it returns neither.
func (b *builder) standard(typ reflect.Type) (*Definition, error) {
	if b.version1 {
		return version1Types[typ], nil
	}
	owner := privateOwner(typ)
	if owner == "" {
		return nil, nil
	}
	def := standardTypes[typ]
	for _, known := range renamable {
		if def == nil && typ.ConvertibleTo(known) {
			def = renamed(standardTypes[known], known)
		}
	}
	switch {
	case def != nil && def.Lock && b.mode != Message:
		return lock[struct{}](), nil
	case def != nil:
		return def, nil
	}
	return nil, typeError("%v has fields that are private to package %s; keep its value in a type of your own, "+
		"tag the field `wire:\"-\"`, or give the type that holds it AppendBinary and UnmarshalBinary", typ, owner)
}

// privateOwner returns the package of the standard library that keeps a field of typ private, or "".
func privateOwner(typ reflect.Type) string {
	if typ.Kind() == reflect.Struct {
		for f := range typ.Fields() {
			if f.Name != "_" && IsStandard(f.PkgPath) {
				return f.PkgPath
			}
		}
	}
	return ""
}

// renamable has the types that a program may declare its own name for, as in "type Gold big.Int".
var renamable = []reflect.Type{reflect.TypeFor[big.Int](), reflect.TypeFor[big.Rat](), reflect.TypeFor[big.Float]()}

// renamed returns the definition of known for another type with the same fields.
func renamed(def *Definition, known reflect.Type) *Definition {
	typ, pointer := mem.TypeOf(known), reflect.PointerTo(known)
	asKnown := func(v mem.Var) mem.Var { return typ.Pointee(v.Reflect().Addr().Convert(pointer)) }
	adapted := *def
	adapted.To = func(dst, src mem.Var) error { return def.To(dst, asKnown(src)) }
	adapted.From = func(dst, src mem.Var) error { return def.From(asKnown(dst), src) }
	return &adapted
}

var standardTypes = map[reflect.Type]*Definition{
	// A message has room for each lock, so that bytes which were stored with that room still decode.
	reflect.TypeFor[sync.Mutex]():     lock[[2]uint32](),
	reflect.TypeFor[sync.RWMutex]():   lock[[6]uint32](),
	reflect.TypeFor[sync.WaitGroup](): lock[[3]uint32](),

	reflect.TypeFor[atomic.Int32]():  exactly((*atomic.Int32).Load, func(v *atomic.Int32, n *int32) { v.Store(*n) }),
	reflect.TypeFor[atomic.Int64]():  exactly((*atomic.Int64).Load, func(v *atomic.Int64, n *int64) { v.Store(*n) }),
	reflect.TypeFor[atomic.Uint32](): exactly((*atomic.Uint32).Load, func(v *atomic.Uint32, n *uint32) { v.Store(*n) }),
	reflect.TypeFor[atomic.Uint64](): exactly((*atomic.Uint64).Load, func(v *atomic.Uint64, n *uint64) { v.Store(*n) }),
	reflect.TypeFor[atomic.Bool]():   exactly(describeFlag, func(v *atomic.Bool, f *flag) { v.Store(f.Set != 0) }),

	reflect.TypeFor[big.Int]():      exactly(describeInt, func(v *big.Int, i *integer) { *v = *i.value() }),
	reflect.TypeFor[big.Rat]():      exactly(describeRat, restoreRat),
	reflect.TypeFor[big.Float]():    Proxied(describeFloat, restoreFloat),
	reflect.TypeFor[bytes.Buffer](): Proxied(describeBuffer, restoreBuffer),
}

// exactly is Proxied for conversions that cannot fail.
func exactly[T, Proxy any](to func(*T) Proxy, from func(*T, *Proxy)) *Definition {
	return Proxied(
		func(v *T) (Proxy, error) { return to(v), nil },
		func(v *T, proxy *Proxy) error {
			from(v, proxy)
			return nil
		})
}

// lock returns the definition of a type that is neither read nor written, and is sent as a zero Room.
func lock[Room any]() *Definition {
	leave := func(_, _ mem.Var) error { return nil }
	return &Definition{Kind: Convert, Proxy: reflect.TypeFor[Room](), To: leave, From: leave, Lock: true}
}

// A flag is a struct so that it differs from an atomic.Uint32 in fingerprints.
type flag struct{ Set uint32 }

func describeFlag(v *atomic.Bool) flag {
	if v.Load() {
		return flag{1}
	}
	return flag{}
}

type integer struct {
	Negative bool
	Digits   []uint64 // lowest first
}

func describeInt(v *big.Int) integer {
	magnitude := v.FillBytes(make([]byte, (v.BitLen()+63)/64*8))
	described := integer{Negative: v.Sign() < 0}
	for end := len(magnitude); end > 0; end -= 8 {
		described.Digits = append(described.Digits, binary.BigEndian.Uint64(magnitude[end-8:]))
	}
	return described
}

// value is always in new memory, since a copy of a big.Int shares its digits with the original.
func (i *integer) value() *big.Int {
	magnitude := make([]byte, 0, 8*len(i.Digits))
	for _, digit := range slices.Backward(i.Digits) {
		magnitude = binary.BigEndian.AppendUint64(magnitude, digit)
	}
	return signed(new(big.Int).SetBytes(magnitude), i.Negative)
}

func signed(magnitude *big.Int, negative bool) *big.Int {
	if negative {
		return magnitude.Neg(magnitude)
	}
	return magnitude
}

// A fraction's denominator of 0 stands for 1.
type fraction struct{ Numerator, Denominator integer }

func describeRat(v *big.Rat) fraction { return fraction{describeInt(v.Num()), describeInt(v.Denom())} }

// restoreRat avoids SetFrac, whose search for a common factor takes quadratic time.
func restoreRat(v *big.Rat, f *fraction) {
	*v = big.Rat{}
	v.SetInt(f.Numerator.value())
	if denominator := f.Denominator.value(); denominator.Sign() != 0 {
		v.Denom().Abs(denominator)
	}
}

// A finite float is Mantissa, with its point above its highest digit, times 2 to the Exponent.
type float struct {
	Precision uint32
	Mode      uint8
	Unused    int8
	Form      uint8
	Mantissa  integer
	Exponent  int32
}

const (
	zeroForm = iota
	finiteForm
	infiniteForm
)

func describeFloat(v *big.Float) (float, error) {
	f := float{Precision: uint32(v.Prec()), Mode: uint8(v.Mode())}
	switch {
	case v.IsInf():
		f.Form = infiniteForm
	case v.Sign() != 0:
		mantissa := new(big.Float)
		f.Form, f.Exponent = finiteForm, int32(v.MantExp(mantissa))
		digits, _ := mantissa.SetMantExp(mantissa, int(v.MinPrec()+63)/64*64).Int(nil)
		f.Mantissa = describeInt(digits)
	}
	f.Mantissa.Negative = v.Signbit()
	return f, nil
}

func restoreFloat(v *big.Float, f *float) error {
	if f.Mode > uint8(big.ToPositiveInf) || f.Form > infiniteForm {
		return errors.New("the big.Float has an unknown form or rounding mode")
	}
	restored := new(big.Float)
	switch f.Form {
	case infiniteForm:
		restored.SetInf(false)
	case finiteForm:
		restored.SetInt(f.Mantissa.value())
		restored.SetMantExp(restored, -64*len(f.Mantissa.Digits))
		restored.SetMantExp(restored, int(f.Exponent))
	}
	if restored.Signbit() != f.Mantissa.Negative {
		restored.Neg(restored)
	}
	*v = *restored.SetMode(big.RoundingMode(f.Mode)).SetPrec(uint(f.Precision))
	return nil
}

type buffer struct {
	Bytes  []byte
	Read   uint64 // how many of them have been read already
	Unused int8
}

func describeBuffer(v *bytes.Buffer) (buffer, error) {
	if v.Len() == 0 { // nil or empty, it must be described alike
		return buffer{}, nil
	}
	return buffer{Bytes: v.Bytes()}, nil
}

func restoreBuffer(v *bytes.Buffer, b *buffer) error {
	if b.Read > uint64(len(b.Bytes)) {
		return errors.New("the bytes.Buffer has been read past its end")
	}
	*v = *bytes.NewBuffer(slices.Clone(b.Bytes[b.Read:]))
	return nil
}
