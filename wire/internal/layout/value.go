package layout

import (
	"strconv"
	"strings"
)

// A Value is stored data, apart from any Go type. It is nil for a nil pointer, slice, map or
// union, a bool, float32, float64 or string, or else one of the types in this file.
type Value interface{}

type (
	// An integer has its bits extended to 64.
	integer struct {
		bits uint64
		form *IntegerForm
	}

	// A constant is a pointer into a table: 0 for nil, or 1 + an index.
	constant uint64

	record []field
	field  struct {
		name  string
		value Value
	}

	list      []Value
	byteSlice []byte // lists of bytes are often large, so they are kept as they are
	byteArray []byte

	entries []entry
	entry   struct{ key, value Value }

	pointer struct{ target Value }

	// A rounded is a value with the leaf that rounded it. Only [Overlay] is given these.
	rounded struct {
		value Value
		leaf  *Node
	}

	// A snapshot is a game's state, which was stored with its tags or, if wide, without.
	snapshot struct {
		wide  bool
		state Value
	}

	variant struct {
		name    string
		ordinal int // among the variants of that name, which may be of several packages
		value   Value
	}

	// A blob is what a type's AppendBinary gave.
	blob struct {
		typeName string
		data     []byte
	}

	// A custom is what a type's own codec wrote.
	custom struct {
		typeName    string
		data        []byte // all that was read
		start, bits uint64
	}

	// A reference is a pointer, slice or map in a snapshot. Several may lead to one value.
	reference struct {
		value  Value
		node   *Node
		first  *reference // the earlier one whose value it has, or nil
		spare  uint64     // a slice's capacity beyond its length
		shared bool       // it is some other's first
		last   int        // the ordinal of the last reference inside it
	}
)

// with returns v with a value added at a path such as "Pos[0].X". The digits of a mix come in the
// order of their fields, so a path can only continue the last field or element, or start the next.
func with(v Value, path string, leaf Value) Value {
	if path == "" {
		return leaf
	}
	path = strings.TrimPrefix(path, ".")
	end := len(path)
	if i := strings.IndexAny(path[min(1, end):], ".["); i >= 0 {
		end = i + 1
	}
	step, rest := path[:end], path[end:]
	if strings.HasPrefix(step, "[") {
		elements, _ := v.(list)
		if len(elements) == 0 || step != "["+strconv.Itoa(len(elements)-1)+"]" {
			elements = append(elements, nil)
		}
		elements[len(elements)-1] = with(elements[len(elements)-1], rest, leaf)
		return elements
	}
	fields, _ := v.(record)
	if len(fields) == 0 || fields[len(fields)-1].name != step {
		fields = append(fields, field{name: step})
	}
	last := &fields[len(fields)-1]
	last.value = with(last.value, rest, leaf)
	return fields
}
