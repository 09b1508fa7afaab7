// Package trial makes random types and values, and checks what must hold for all of them.
// Only tests import it.
package trial

import (
	"math"
	"math/rand/v2"
	"reflect"
	"time"

	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// Value returns a random T. The same seed and layout give the same value. If wild, a few
// fields may not fit their tags.
func Value[T any](seed uint64, wild bool) *T {
	n, err := schema.Build(reflect.TypeFor[T](), "", schema.Message)
	if err != nil {
		panic(err)
	}
	v := new(T)
	filler{rand.New(rand.NewPCG(seed, 0)), wild, 0}.value(n, n.Mem.Var(v))
	return v
}

type filler struct {
	*rand.Rand
	wild  bool
	depth int
}

func (f filler) strays() bool { return f.wild && f.IntN(30) == 0 }

// upTo favours the ends of the range, and numbers of every size.
func (f filler) upTo(top uint64) uint64 {
	switch v := f.Uint64() >> f.IntN(64); f.IntN(6) {
	case 0:
		return top
	case 1:
		return 0
	default:
		return min(v, top-v%(top/2+1))
	}
}

func (f filler) length(form schema.Length) int {
	switch {
	case f.strays():
		return f.IntN(6)
	case form.Exact:
		return form.Max
	case f.depth > 3:
		return 0
	case f.depth < 2 && f.IntN(8) == 0:
		return min(form.Max, 120+f.IntN(16))
	}
	return min(form.Max, f.IntN(8))
}

func (f filler) value(n *schema.Node, p mem.Var) {
	v := p.Reflect()
	if n.Kind >= schema.Slice {
		f.depth++
	}
	switch n.Kind {
	case schema.Struct, schema.Mix:
		for _, field := range n.Fields {
			if field.Base == nil {
				f.value(field.Node, p.Part(&field.Part))
			} else {
				f.relative(&field, p)
			}
		}
	case schema.String:
		text := make([]byte, f.length(n.Len))
		for i := range text {
			text[i] = byte(f.upTo(n.Elem.Top))
			if f.strays() {
				text[i] = 0x80
			}
		}
		v.SetString(string(text))
	case schema.Array, schema.Slice:
		if n.Kind == schema.Slice {
			p.Resize(f.length(n.Len), true)
		}
		for i := range p.Elements().Len() {
			f.value(n.Elem, p.Elements().At(i))
		}
	case schema.Map:
		entries := n.NewPairs(f.length(n.Len))
		for i := range entries.Len() {
			f.value(n.Key, entries.Key(i))
			f.value(n.Elem, entries.Value(i))
		}
		if entries.Len() > 0 {
			entries.Store(p)
		}
	case schema.Pointer:
		if n.Required || f.depth < 5 && f.IntN(3) > 0 {
			p.PointAt(n.Elem.Mem.New())
			f.value(n.Elem, p.Elem())
		}
	case schema.Union:
		if i := f.IntN(len(n.Variants) + 1); i > 0 && f.depth < 5 {
			held := n.Variants[i-1].Mem.New()
			f.value(n.Variants[i-1].Node, held)
			v.Set(held.Reflect())
		}
	case schema.Convert:
		proxy := n.Elem.Mem.New()
		f.value(n.Elem, proxy)
		_ = n.From(p, proxy) // if it refuses, the value stays zero
	case schema.Binary, schema.Custom:
		if v.CanUint() {
			v.SetUint(f.Uint64N(100))
		} else if at, ok := p.Pointer().(*time.Time); ok {
			*at = time.Unix(f.Int64N(1<<32), f.Int64N(1e9)).UTC()
		}
	default:
		f.leaf(n, p)
	}
	if n.Hooked && v.Addr().Interface().(schema.Hook).AfterDecode() != nil {
		v.SetZero()
	}
}

func (f filler) leaf(n *schema.Node, p mem.Var) {
	switch v := p.Reflect(); {
	case n.Width > 0 && f.strays():
		p.SetBits(f.Uint64())
	case v.CanFloat() && f.strays():
		v.SetFloat([]float64{math.NaN(), math.Inf(1), -1e30, 1e5}[f.IntN(4)])
	case n.Kind == schema.Grid && f.IntN(2) == 0: // between two steps
		v.SetFloat(n.Grid.Low + float64(f.Float64()*(n.Grid.High-n.Grid.Low)))
	case n.Kind == schema.Circle:
		v.SetFloat(float64(f.IntN(20000)-10000) / 7)
	default:
		for !n.SetCode(p, f.upTo(n.Top)) { // not every code is a rotation, or an int of 32 bits
		}
	}
}

func (f filler) relative(field *schema.Field, outer mem.Var) {
	v, base := outer.Part(&field.Part), outer.Part(&field.Base.Part)
	field.SetCodeFrom(v, base, f.upTo(field.Top))
	if f.strays() {
		v.SetBits(f.Uint64())
	}
}
