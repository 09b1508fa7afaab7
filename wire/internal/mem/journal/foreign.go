package journal

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/instep-netcode/instep/wire/internal/schema"
)

// This file decides where a state ends. Behind a logger, a file or an Ebiten image lies memory that belongs
// to the whole process, and that other goroutines write.

const instep = "github.com/instep-netcode/instep/"

var (
	outsidePackages = []string{
		"github.com/hajimehoshi/ebiten", "github.com/ebitengine",
		instep + "lockstep", instep + "netcode", instep + "signaling",
	}
	// The types of these are data, although they lie among the packages above.
	dataPackages = []string{
		"bytes", "container", "hash", "image", "index", "math", "strings", "sync/atomic",
		instep + "lockstep/fixed", instep + "netcode/ease",
	}
	lockTypes = []reflect.Type{reflect.TypeFor[sync.Mutex](), reflect.TypeFor[sync.RWMutex](), reflect.TypeFor[sync.WaitGroup]()}
	// A pointer to one of these is followed, although its package is left alone.
	valueTypes = []string{"reflect.Value", "ebiten.GeoM", "ebiten.ColorScale"}
)

func isFrom(t reflect.Type, packages []string) bool {
	path := t.PkgPath()
	return !strings.HasSuffix(path, "_test") && slices.ContainsFunc(packages, func(root string) bool {
		return path == root || strings.HasPrefix(path, root+"/")
	})
}

// isSealed reports whether the pointers in a struct must not be followed.
func isSealed(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || isFrom(t, dataPackages) || !isStandard(t) && !isFrom(t, outsidePackages) {
		return false
	}
	for f := range t.Fields() {
		if !f.IsExported() {
			return true
		}
	}
	return false
}

// isHandle reports whether a pointer to the type stands for something outside the state. What can be
// marshaled, such as a time or a digest, is a value.
func isHandle(t reflect.Type) bool {
	return isSealed(t) && t.PkgPath() != "sync" && !slices.Contains(valueTypes, t.String()) &&
		!reflect.PointerTo(t).Implements(reflect.TypeFor[schema.Marshaler]())
}

func isFromC(t reflect.Type) bool { return strings.HasPrefix(t.Name(), "_Ctype_") }

// atomicPointer returns the type *T of an atomic.Pointer[T], whose memory is that pointer alone.
func atomicPointer(t reflect.Type) (reflect.Type, bool) {
	if t.PkgPath() != "sync/atomic" || !strings.HasPrefix(t.Name(), "Pointer[") {
		return nil, false
	}
	return t.Field(0).Type.Elem(), true
}

// savesItself reports whether a tree leaves values of the type to their AppendBinary and UnmarshalBinary.
// The standard library's are better saved as they are: the methods of time.Time, for one, lose its zone.
func savesItself(t reflect.Type) bool {
	_, declared := schema.Declared[schema.Marshaler](t, "AppendBinary", "UnmarshalBinary")
	return declared && !isStandard(t)
}

func isStandard(t reflect.Type) bool {
	return schema.IsStandard(t.PkgPath()) || isFrom(t, []string{"vendor"})
}

func isLock(t reflect.Type) bool {
	return slices.ContainsFunc(lockTypes, t.ConvertibleTo)
}
