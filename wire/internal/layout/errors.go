package layout

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// ErrChanged is exported and documented by package wire.
var ErrChanged = errors.New("wire: the type has changed")

func removed(typ reflect.Type, name string) error {
	return fault.New(ErrChanged, "the field was stored, and %v has none of that name; if it was renamed, tag it `wire:\"was=%s\"`; "+
		"to drop it, add the field _ struct{} `wire:\"was=%[2]s\"`; or give a migration", typ, name)
}

func misfit(n *schema.Node, stored Value) error {
	target := n.Type.String()
	if n.Tag != "" {
		target += fmt.Sprintf(" `wire:%q`", n.Tag)
	}
	return fault.New(ErrChanged, "the stored value is %s, which does not fit %s; widen the field, give a migration, "+
		"or rename the field and drop its old name", describe(stored), target)
}

func describe(stored Value) string {
	switch v := stored.(type) {
	case string:
		return fmt.Sprintf("%.80q", v)
	case integer:
		return fmt.Sprint(v.generic())
	case nil, bool, float32, float64:
		return fmt.Sprint(v)
	case constant:
		return fmt.Sprintf("entry %d of a table", v)
	case list, byteSlice, byteArray:
		return fmt.Sprintf("a list of %d", reflect.ValueOf(v).Len())
	case entries:
		return fmt.Sprintf("a map of %d", len(v))
	case variant:
		return "the variant " + v.name
	case blob:
		return "a " + v.typeName + " from AppendBinary"
	case custom:
		return "a " + v.typeName + " from its own codec"
	case snapshot:
		return "a game's state"
	}
	return "a struct"
}
