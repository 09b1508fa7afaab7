package schema

import (
	"math/big"
	"reflect"
	"slices"
	"sync"
)

// BuildVersion1 is [Build] for reading the files and replays of version 1, in which:
//   - no code stands for zero unless the steps of its range lead there;
//   - a type of the standard library is laid out by its private fields, as Go 1.26 has them;
//   - a big.Int has the words of the machine that reads it.
//
// The layouts of big.Int and of the mutexes are written out here, so that they outlast that Go.
//
// With untag, it ignores the tag "-" on a field whose type of the standard library is refused nowadays.
// That tag is the usual cure, so a file may be from before it was added.
func BuildVersion1(typ reflect.Type, tagText string, mode Mode, untag bool) (*Node, error) {
	return (&builder{mode: mode, version1: true, untags: untag}).build(typ, tagText)
}

func (b *builder) fieldTag(f reflect.StructField) (string, error) {
	text, err := fieldTag(f)
	if text == "-" && b.untags && b.isOnlyOfVersion1(f.Type) {
		return "", nil
	}
	return text, err
}

func (b *builder) isOnlyOfVersion1(typ reflect.Type) bool {
	containers := []reflect.Kind{reflect.Pointer, reflect.Array, reflect.Slice, reflect.Map}
	inner := typ
	for depth := 0; depth < MaxDepth && slices.Contains(containers, inner.Kind()); depth++ {
		inner = inner.Elem()
	}
	if privateOwner(inner) == "" {
		return false
	}
	_, errNow := Build(typ, "", b.mode)
	_, errThen := BuildVersion1(typ, "", b.mode, false)
	return errNow != nil && errThen == nil
}

// The names of these fields are in fingerprints.
//
//nolint:unused // they are reached by their layout
type (
	intVersion1 struct {
		neg bool
		abs []big.Word
	}
	mutexVersion1 struct {
		mu struct {
			state int32
			sema  uint32
		}
	}
	rwMutexVersion1 struct {
		w                       mutexVersion1
		writerSem, readerSem    uint32
		readerCount, readerWait struct{ v int32 }
	}
)

var version1Types = map[reflect.Type]*Definition{
	reflect.TypeFor[sync.Mutex]():   lock[mutexVersion1](),
	reflect.TypeFor[sync.RWMutex](): lock[rwMutexVersion1](),
	reflect.TypeFor[big.Int](): exactly(
		func(v *big.Int) intVersion1 { return intVersion1{v.Sign() < 0, v.Bits()} },
		func(v *big.Int, old *intVersion1) { *v = *signed(new(big.Int).SetBits(slices.Clone(old.abs)), old.neg) }),
}
