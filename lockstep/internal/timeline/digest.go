package timeline

import (
	"math"
	"reflect"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/zeebo/xxh3"
)

// A Keyed event says for itself which events are the same one.
type Keyed interface{ EventKey() uint64 }

const (
	// fixedPath is the package whose numbers count as continuous, like floats.
	fixedPath = "github.com/instep-netcode/instep/lockstep/fixed"
	// Values may be cyclic, and may point at large assets, so a walk stops at this depth or this many parts.
	deepest   = 12
	mostParts = 1 << 12
	// A result is digested once a round, and must be covered whole.
	mostResultParts = 1 << 20
)

// Digest hashes all that a value holds, alike on every machine. Funcs and channels do not count.
func Digest(value any) uint64 {
	d := digester{whole: true, parts: mostResultParts}
	d.add(reflect.ValueOf(value), 0)
	return d.sum
}

// keyOf returns a number that events share if they can be the same one. It covers an event's type and
// its discrete fields, but not what they point to, which may be an asset that is large or in use.
func keyOf(value any) uint64 {
	if value == nil {
		return 0
	}
	// A key never leaves the process, so the address of the type will do.
	d := digester{parts: mostParts, sum: uint64(reflect.ValueOf(reflect.TypeOf(value)).Pointer())}
	if own, ok := value.(Keyed); ok {
		d.mix(own.EventKey())
	} else {
		d.add(reflect.Indirect(reflect.ValueOf(value)), 0)
	}
	return d.sum
}

type digester struct {
	whole bool // continuous numbers, maps and what pointers lead to count too
	parts int  // that may still be visited
	sum   uint64
}

func (d *digester) mix(n uint64) { d.sum = protocol.Scramble(d.sum ^ n) }

func (d *digester) add(v reflect.Value, depth int) {
	d.parts--
	if !v.IsValid() || depth > deepest || d.parts < 0 || !d.whole && isContinuous(v.Type()) {
		return
	}
	switch kind := v.Kind(); {
	case kind == reflect.Bool && v.Bool():
		d.mix(1)
	case v.CanInt():
		d.mix(uint64(v.Int()))
	case v.CanUint():
		d.mix(v.Uint())
	case v.CanFloat():
		d.addFloat(v.Float())
	case v.CanComplex():
		d.addFloat(real(v.Complex()))
		d.addFloat(imag(v.Complex()))
	case kind == reflect.String:
		d.mix(xxh3.HashString(v.String()))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			d.add(v.Field(i), depth+1)
		}
	case kind == reflect.Array || kind == reflect.Slice:
		d.mix(uint64(v.Len()))
		for i := 0; i < v.Len() && d.parts > 0; i++ {
			d.add(v.Index(i), depth+1)
		}
	case kind == reflect.Interface && !v.IsNil():
		d.mix(xxh3.HashString(v.Elem().Type().String()))
		d.add(v.Elem(), depth+1)
	case kind == reflect.Pointer && d.whole:
		d.add(v.Elem(), depth+1)
	case kind == reflect.Map && d.whole:
		d.addMap(v, depth)
	default:
		d.mix(0)
	}
}

// addFloat takes all NaNs as one, since their bits differ between processors.
func (d *digester) addFloat(x float64) {
	if x != x {
		x = math.Inf(1)
	}
	d.mix(math.Float64bits(x))
}

// addMap sums its entries, and gives each the same share of the parts, so that their order does not matter.
func (d *digester) addMap(v reflect.Value, depth int) {
	var sum uint64
	share := d.parts / (v.Len() + 1)
	for key, value := range v.Seq2() {
		entry := digester{whole: true, parts: share}
		entry.add(key, depth+1)
		entry.add(value, depth+1)
		sum += entry.sum
	}
	d.parts = share
	d.mix(sum)
}

// isContinuous reports whether a correction can be expected to shift a value of the type a little.
func isContinuous(t reflect.Type) bool {
	kind := t.Kind()
	return kind >= reflect.Float32 && kind <= reflect.Complex128 || t.PkgPath() == fixedPath
}

// isSame reports whether two events with equal keys are the same one.
func isSame(a, b any) bool {
	if _, ok := a.(Keyed); ok {
		return reflect.TypeOf(a) == reflect.TypeOf(b)
	}
	parts := mostParts
	return agree(reflect.ValueOf(a), reflect.ValueOf(b), 0, &parts)
}

// agree reports whether two values have the same types and discrete parts.
func agree(a, b reflect.Value, depth int, parts *int) bool {
	*parts--
	switch {
	case !a.IsValid() || !b.IsValid():
		return a.IsValid() == b.IsValid()
	case a.Type() != b.Type():
		return false
	case depth > deepest || *parts < 0 || a.Kind() == reflect.Func || isContinuous(a.Type()):
		return true
	}
	switch a.Kind() {
	case reflect.Struct:
		for i := range a.NumField() {
			if !agree(a.Field(i), b.Field(i), depth+1, parts) {
				return false
			}
		}
		return true
	case reflect.Array, reflect.Slice:
		same := a.Len() == b.Len()
		for i := 0; same && i < a.Len() && *parts > 0; i++ {
			same = agree(a.Index(i), b.Index(i), depth+1, parts)
		}
		return same
	case reflect.Map:
		for key, value := range a.Seq2() {
			if !agree(value, b.MapIndex(key), depth+1, parts) {
				return false
			}
		}
		return a.Len() == b.Len()
	case reflect.Pointer:
		return a.Equal(b) || agree(a.Elem(), b.Elem(), depth+1, parts)
	case reflect.Interface:
		return agree(a.Elem(), b.Elem(), depth+1, parts)
	}
	return a.Equal(b)
}
