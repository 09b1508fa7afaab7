package journal

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/instep-netcode/instep/wire/internal/fault"
)

// locate gives an error the path from the root to the value of type t at an offset in an object.
func (j *Journal) locate(at int, offset uintptr, t reflect.Type, err error) error {
	for {
		o := &j.objects[at]
		err = fault.In(j.step(o, offset, t), err)
		if at == 0 || o.role == named {
			return err
		}
		at, offset, t = int(o.parent), o.offset, nil
	}
}

// path is locate for a message that is not an error.
func (j *Journal) path(at int, offset uintptr, t reflect.Type) string {
	text := j.locate(at, offset, t, fault.New(fault.ErrValue, "")).Error()
	return strings.Trim(strings.TrimPrefix(text, "wire:"), ": ")
}

// step returns the path within an object to the value of type t at an offset, or to the innermost one there.
func (j *Journal) step(o *object, offset uintptr, t reflect.Type) string {
	i := int(offset / max(o.plan.size, 1))
	return fault.Join(j.element(o, i), fieldAt(o.plan.typ, offset-uintptr(i)*o.plan.size, t))
}

func (j *Journal) element(o *object, i int) string {
	switch o.role {
	case elements:
		return fault.Index(i)
	case mapKeys:
		return "[a key]"
	case mapValues:
		for _, m := range j.maps {
			if m.values.start == o.address {
				return keyStep(m.keys.at(i))
			}
		}
	case named:
		return "Pointees(" + o.plan.typ.String() + ")"
	}
	return ""
}

func keyStep(key reflect.Value) string {
	if key.Kind() == reflect.Pointer { // fmt would print all that it points at
		return fmt.Sprintf("[%p]", key.UnsafePointer())
	}
	return "[" + format(key) + "]"
}

func format(v reflect.Value) string {
	if v.Kind() == reflect.String {
		return fmt.Sprintf("%.80q", v)
	}
	return fmt.Sprintf("%.80s", fmt.Sprint(v))
}

func fieldAt(t reflect.Type, offset uintptr, want reflect.Type) string {
	switch {
	case t == want && offset == 0, isSealed(t):
	case t.Kind() == reflect.Array && t.Elem().Size() > 0:
		size := t.Elem().Size()
		return fault.Join(fault.Index(offset/size), fieldAt(t.Elem(), offset%size, want))
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			if offset >= f.Offset && offset-f.Offset < f.Type.Size() {
				return fault.Join(f.Name, fieldAt(f.Type, offset-f.Offset, want))
			}
		}
	}
	return ""
}
