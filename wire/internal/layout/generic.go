package layout

import (
	"encoding/json"
	"math"
	"strconv"
)

// Generic returns v in plain Go types that encoding/json can write. Package wire documents them.
func Generic(v Value) any { return (&generalizer{ids: map[*reference]int{}}).value(v) }

type generalizer struct{ ids map[*reference]int }

func (g *generalizer) value(v Value) any {
	switch v := v.(type) {
	case integer:
		return v.generic()
	case float32:
		return finite(v)
	case float64:
		return finite(v)
	case constant:
		if v == 0 {
			return nil
		}
		return map[string]any{"$constant": uint64(v - 1)}
	case record:
		fields := make(map[string]any, len(v))
		for _, f := range v {
			fields[f.name] = g.value(f.value)
		}
		return fields
	case byteSlice:
		return []byte(v)
	case byteArray:
		return g.value(listOf(v))
	case list:
		elements := make([]any, len(v))
		for i := range v {
			elements[i] = g.value(v[i])
		}
		return elements
	case entries:
		return g.entries(v)
	case pointer:
		return g.value(v.target)
	case snapshot:
		return g.value(v.state)
	case variant:
		return map[string]any{v.name: g.value(v.value)}
	case blob:
		return map[string]any{"$type": v.typeName, "$bytes": v.data}
	case custom:
		return map[string]any{"$type": v.typeName, "$bytes": v.aligned(), "$bits": v.bits}
	case *reference:
		return g.reference(v)
	}
	return v
}

// entries gives a map if every key has a plain text, and otherwise a list of pairs.
func (g *generalizer) entries(all entries) any {
	byKey, pairs := make(map[string]any, len(all)), make([]any, 0, len(all))
	for _, e := range all {
		key, value := g.value(e.key), g.value(e.value)
		pairs = append(pairs, []any{key, value})
		switch key := key.(type) {
		case string:
			byKey[key] = value
		case bool, int64, uint64, float32, float64:
			text, _ := json.Marshal(key) // they are finite, so it cannot fail
			byKey[string(text)] = value
		}
	}
	if len(byKey) == len(all) {
		return byKey
	}
	return pairs
}

// reference does not repeat a shared value, since that could take exponential room.
func (g *generalizer) reference(ref *reference) any {
	switch {
	case ref.first != nil:
		return map[string]any{"$ref": int64(g.ids[ref.first])}
	case ref.shared:
		g.ids[ref] = len(g.ids) + 1
		return map[string]any{"$id": int64(g.ids[ref]), "$value": g.value(ref.value)}
	}
	return g.value(ref.value)
}

func (v integer) generic() any {
	switch fraction := int(v.form.Fraction); {
	case fraction > 0 && v.form.Signed:
		return math.Ldexp(float64(int64(v.bits)), -fraction)
	case fraction > 0:
		return math.Ldexp(float64(v.bits), -fraction)
	case v.form.Signed:
		return int64(v.bits)
	}
	return v.bits
}

// finite spells out the floats that JSON has no numbers for.
func finite[F float32 | float64](v F) any {
	if wide := float64(v); math.IsNaN(wide) || math.IsInf(wide, 0) {
		return strconv.FormatFloat(wide, 'g', -1, 64)
	}
	return v
}

var byteForm = IntegerForm{Width: 8, Step: 1}

// everyByte saves an allocation for each element of a list of bytes.
var everyByte = func() (values [256]Value) {
	for i := range values {
		values[i] = integer{uint64(i), &byteForm}
	}
	return values
}()

func listOf(data []byte) list {
	elements := make(list, len(data))
	for i, b := range data {
		elements[i] = everyByte[b]
	}
	return elements
}

// aligned returns the codec's bits from the start of a byte.
func (c custom) aligned() []byte {
	data := make([]byte, (c.bits+7)/8)
	for i := range c.bits {
		at := c.start + i
		data[i/8] |= c.data[at/8] >> (at % 8) & 1 << (i % 8)
	}
	return data
}
