package trial

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Prelude declares what the random types refer to, and needs package wire and errors.
const Prelude = `
type Fixed int32

func (Fixed) FractionBits() int { return 8 }

type Weapon uint8

func (Weapon) WireTag() string { return "range=0..5" }

type Even uint16

func (e *Even) AfterDecode() error {
	if *e == 12345 {
		return errors.New("unlucky")
	}
	return nil
}

type Small uint32

func (s *Small) EncodeWire(w *wire.Writer) error { w.Golomb(uint64(*s), 2); return nil }
func (s *Small) DecodeWire(r *wire.Reader) error { *s = Small(r.Golomb(2)); return nil }

type (
	Flag   bool
	Label  string
	Metres float32
	Octet  byte
	Blob   []byte
	Vec    struct{ X, Y float32 }
	Cell   struct{ x, y int16 }
	Quat   struct{ X, Y, Z, W float64 }
	Pair[T any] struct{ A, B T }
	Tree   struct {
		Value int8
		Kids  []Tree
		Next  *Tree
	}
	Shape  interface{}
	Gun    struct{ Damage int }
)

func init() {
	wire.DefineUnion[Shape](Cell{}, &Tree{}, Label(""), struct{ P *int8 }{})
	wire.DefineTable(&Gun{1}, &Gun{2})
}
`

// Types returns the source of random struct types named prefix0, prefix1 and so on.
// Each may hold those before it.
func Types(seed uint64, prefix string, count int) string {
	var source strings.Builder
	for i := range count {
		g := typer{rand.New(rand.NewPCG(seed, uint64(i))), prefix, i}
		fmt.Fprintf(&source, "type %s%d %s\n", prefix, i, g.structure(0))
	}
	return source.String()
}

// offsetFields are what generated code treats specially while it knows where bytes begin.
var offsetFields = []string{
	"A string; B Label `wire:\"maxlen=31\"`; C []byte; D [70]byte; E int64 `wire:\"varint\"`; F uint64; G uint64 `wire:\"bits=61\"`",
	"A []struct{ X uint8 `wire:\"range=0..4\"`; Y uint8 `wire:\"range=0..99\"` }",
	"A [13]Weapon; B [9]Even; C []uint16 `wire:\"range=0..4000\"`; D []Weapon",
}

// Offsets is how many types OffsetTypes declares.
const Offsets = 24

// OffsetTypes is like Types, but puts chosen fields at each bit of a byte.
func OffsetTypes(prefix string) (source string) {
	for i := range Offsets {
		source += fmt.Sprintf("type %sOffset%d struct{ Before [%d]bool; %s }\n", prefix, i, i%8, offsetFields[i/8])
	}
	return source
}

type typer struct {
	*rand.Rand
	prefix  string
	earlier int
}

func (g typer) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g typer) structure(depth int) string {
	fields, scalars := "", g.IntN(3) == 0
	for i := range g.IntN(12 - 4*depth) {
		typ, tag := g.field(depth)
		switch kind := g.IntN(12); {
		case kind == 0:
			fields += fmt.Sprintf("Base%d %s\n", i, g.pick("uint8", "int16", "uint32", "int", "uint64 `wire:\"bits=40\"`"))
			typ, tag = g.pick("uint8", "int16", "uint32", "int64"), fmt.Sprintf("from=Base%d,%s", i, g.pick("varint", "range=-4..27", "range=0..90,step=10"))
		case kind <= 2:
			for j := range g.IntN(4) {
				typ, tag = g.ranged()
				fields += fmt.Sprintf("M%d_%d %s `wire:\"%s,mix\"`\n", i, j, g.pick("", "", "[3]", "[30]")+typ, tag)
			}
		case kind == 3:
			tag = "-"
		case scalars:
			typ, tag = g.scalar()
		}
		fields += fmt.Sprintf("%s%d %s `wire:%q`\n", g.pick("F", "f"), i, typ, tag)
	}
	return "struct {\n" + fields + "}"
}

func (g typer) field(depth int) (typ, tag string) {
	if depth > 1 || g.IntN(2) == 0 {
		return g.leaf()
	}
	typ, tag = g.field(depth + 1)
	inner := func(option string) string {
		if tag == "" {
			return option
		}
		return strings.TrimPrefix(option+",elem."+strings.ReplaceAll(tag, ",", ",elem."), ",")
	}
	switch g.IntN(7) {
	case 0:
		return g.pick("[0]", "[1]", "[3]", "[5]", "[20]", "[40]") + typ, tag
	case 1, 2:
		return "[]" + typ, inner(g.pick("", "", "maxlen=3", "maxlen=127", "len=2"))
	case 3:
		return "*" + typ, tag
	case 4:
		key, keyTag, _ := strings.Cut(g.pick("string:", "int8:key.range=-3..3", "Cell:maxlen=9", "uint64:key.varint"), ":")
		return "map[" + key + "]" + typ, inner(keyTag)
	case 5:
		if g.earlier > 0 {
			return fmt.Sprint(g.prefix, g.IntN(min(g.earlier, 8))), ""
		}
	}
	return g.structure(depth + 1), ""
}

func (g typer) leaf() (typ, tag string) {
	if g.IntN(3) > 0 {
		return g.scalar()
	}
	typ, tag, _ = strings.Cut(g.pick("string:", "Label:maxlen=31", "string:len=3", "string:ascii", "Label:ascii,maxlen=20", "[]byte:",
		"Blob:maxlen=200", "[]Octet:", "[9]byte:", "int32:varint", "uint64:varint", "int:varint", "uint8:varint",
		"Small:", "Tree:", "Shape:", "*Gun:", "complex64:", "struct{}:", "image.Point:range=-9..9", "time.Month:range=1..12",
		"rand.PCG:", "atomic.Int32:", "sync.Mutex:", "big.Int:", "big.Float:", "time.Time:", "map[string]string:", "map[Weapon]Pair[Label]:", "[]Vec:"), ":")
	return typ, tag
}

func (g typer) ranged() (typ, tag string) {
	if g.IntN(3) == 0 {
		typ, tag, _ = strings.Cut(g.pick("bool:", "Weapon:", "uint16:range=0..14605,step=115", "int8:enum=-1|4|9", "Label:enum=red|green|blue",
			"Fixed:range=-2..2,step=0.3", "Vec:range=0..1,step=0.25", "uint8:range=7..7", "int8:range=-128..127"), ":")
		return typ, tag
	}
	width := 8 << g.IntN(4)
	span := g.Uint64() >> (64 - width) >> (1 + g.IntN(width-1))
	if room := uint64(1)<<(width-1) - span; g.IntN(2) == 0 {
		low := -int64(g.Uint64N(room))
		return fmt.Sprint("int", width), fmt.Sprintf("range=%d..%d", low, low+int64(span))
	} else {
		low := g.Uint64N(room) * 2
		return fmt.Sprint("uint", width), fmt.Sprintf("range=%d..%d", low, low+span)
	}
}

func (g typer) scalar() (typ, tag string) {
	switch g.IntN(4) {
	case 0:
		return g.ranged()
	case 1:
		return g.pick("bool", "Flag", "uint8", "int8", "int16", "uint32", "int64", "uint64", "int", "uint", "float32", "float64", "Metres", "Even", "Fixed", "Cell", "Pair[int16]"), ""
	case 2:
		return g.pick("float32", "float64", "Metres", "Vec"), g.pick("half", "single", "range=-1..1,step=0.01", "range=-pi..pi,bits=9",
			"range=0.1..1000.7,step=0.003", "range=-10..25,step=0.3", "angle=-100..260,bits=5", "range=-100000..100000,step=0.01", "angle,bits=7", "angle=-180..180,bits=16")
	}
	typ, tag, _ = strings.Cut(g.pick("Quat:rotation", "[4]float32:rotation=4", "[4]Metres:rotation=20", "uint16:angle,bits=6", "int8:angle,bits=3",
		"int:bits=12", "uint64:bits=63", "Fixed:range=-4..4", "Fixed:range=-100..100,bits=7", "Cell:bits=9", "Pair[Weapon]:"), ":")
	return typ, tag
}
