package wire

import (
	"reflect"
	"sync"

	"github.com/instep-netcode/instep/wire/internal/schema"
)

type version1Key struct {
	typ   reflect.Type
	tag   string
	mode  schema.Mode
	untag bool
}

var version1Plans sync.Map // version1Key to *plan

// version1Plan returns the plan that reads what files and replays of version 1 hold for a type,
// and that has the fingerprint which they carry. [schema.BuildVersion1] lists the differences.
func version1Plan(typ reflect.Type, tag string, mode schema.Mode) (*plan, error) {
	return version1Key{typ: typ, tag: tag, mode: mode}.plan()
}

// version1KeyFor returns the way to lay out a type that gives the stored fingerprint, or else the plain way.
func version1KeyFor(typ reflect.Type, mode schema.Mode, fingerprint uint64) version1Key {
	key := version1Key{typ: typ, mode: mode, untag: true}
	p, err := key.plan()
	key.untag = err == nil && p.fingerprint() == fingerprint
	return key
}

func (key version1Key) plan() (*plan, error) {
	if found, ok := version1Plans.Load(key); ok {
		return found.(*plan), nil
	}
	node, err := schema.BuildVersion1(key.typ, key.tag, key.mode, key.untag)
	if err != nil {
		return nil, err
	}
	p, err := planOfNode(node, false)
	if err != nil {
		return nil, err
	}
	p.version1 = true
	version1Plans.Store(key, p)
	return p, nil
}

// readVersion1 is [Read] for a custom codec that a plan of version 1 has called.
func readVersion1(r *Reader, v any, tag string) error {
	pointer := reflect.ValueOf(v)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return notPointerError(v)
	}
	p, err := version1Plan(pointer.Type().Elem(), tag, schema.Message)
	if err != nil {
		return err
	}
	return p.program.decode(r, p.node.Mem.Pointee(pointer))
}
