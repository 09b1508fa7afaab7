package schema

import (
	"cmp"
	"encoding"
	"math"
	"math/bits"
	"reflect"
	"slices"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
)

// Mode is what a schema is for.
type Mode uint8

const (
	// Message follows every tag and custom codec.
	Message Mode = iota
	// Packed is for game states: it refuses whatever loses information, keeps nil apart
	// from empty, and looks through custom codecs, which may be lossy.
	Packed
	// Wide is Packed without the tags, so that any value fits.
	Wide
)

// Marshaler is a type that saves and restores itself.
type Marshaler interface {
	encoding.BinaryAppender
	encoding.BinaryUnmarshaler
}

// Hook is a type that wants a call once it is decoded.
type Hook interface{ AfterDecode() error }

type nodeKey struct {
	typ reflect.Type
	tag string
}

type builder struct {
	mode     Mode
	version1 bool // see version1.go
	untags   bool // likewise
	nodes    map[nodeKey]*Node
}

// Build returns the schema of a type under a tag.
func Build(typ reflect.Type, tagText string, mode Mode) (*Node, error) {
	return (&builder{mode: mode}).build(typ, tagText)
}

func (b *builder) build(typ reflect.Type, tagText string) (*Node, error) {
	t, err := parseTag(tagText)
	if err != nil {
		return nil, err
	}
	b.nodes = map[nodeKey]*Node{}
	root, err := b.node(typ, t)
	if err != nil {
		return nil, fault.In(Name(typ), err)
	}
	done := map[*Node]bool{}
	measure := func(n *Node) {
		n.measure(done)
		used.Store(n.Type, true)
	}
	measure(root)
	root.Walk(measure)
	return root, nil
}

func (b *builder) node(typ reflect.Type, t tag) (*Node, error) {
	if own, ok := Declared[interface{ WireTag() string }](typ, "WireTag"); ok && len(t) == 0 {
		var err error
		if t, err = parseTag(own.WireTag()); err != nil {
			return nil, err
		}
	}
	if t.has("was") {
		return nil, typeError("tag option was applies only to a field of a struct")
	}
	if b.mode == Wide {
		t = nil
	}
	key := nodeKey{typ, t.String()}
	if n := b.nodes[key]; n != nil {
		return n, nil
	}
	n := b.newNode(typ, t)
	b.nodes[key] = n
	if err := b.fill(n, t); err != nil {
		return nil, err
	}
	if b.version1 {
		n.Zero = nil
	}
	if b.mode == Packed && n.lossy() {
		return nil, typeError("the tag %q rounds the value, and a game's state must be restored exactly; "+
			"remove it, or use an integer or fixed-point number with a range alone", t)
	}
	return n, nil
}

func (b *builder) newNode(typ reflect.Type, t tag) *Node {
	_, hooked := Declared[Hook](typ, "AfterDecode")
	return &Node{Type: typ, Mem: mem.TypeOf(typ), Size: typ.Size(), Tag: t.String(), Hooked: hooked && b.mode == Message}
}

func (n *Node) lossy() bool { return n.Kind >= Half && n.Kind <= Rotation }

func (b *builder) fill(n *Node, t tag) (err error) {
	if def := definitionOf(n.Type); def != nil && (b.mode == Message || def.Kind == Table || def.Kind == Union) {
		return b.defined(n, def, t)
	}
	if b.mode == Message {
		if err := checkMethods(n.Type); err != nil {
			return err
		}
	}
	if _, ok := Declared[Marshaler](n.Type, "AppendBinary", "UnmarshalBinary"); ok && (len(t) == 0 || t.has("len") || t.has("maxlen")) {
		n.Kind, n.Skipped = Binary, b.skippedFields(n.Type)
		n.Elem, _ = b.node(reflect.TypeFor[byte](), nil)
		n.Len, err = t.length()
		return cmp.Or(err, t.only(n.Type, "len", "maxlen"))
	}
	def, err := b.standard(n.Type)
	if err != nil {
		return err
	}
	if def != nil {
		return b.defined(n, def, t)
	}
	if t.has("rotation") && n.Type.Kind() != reflect.Pointer {
		if err := b.rotation(n, t); err != nil || n.Kind == Rotation {
			return err
		}
	}
	switch kind := n.Type.Kind(); kind {
	case reflect.Bool:
		n.setTop(1)
		return t.only(n.Type)
	case reflect.Float32, reflect.Float64:
		return n.float(t)
	case reflect.Complex64, reflect.Complex128:
		part := reflect.TypeFor[float64]()
		if kind == reflect.Complex64 {
			part = reflect.TypeFor[float32]()
		}
		n.Kind, n.Len = Array, Length{Max: 2, Exact: true}
		n.Elem, err = b.node(part, t)
	case reflect.String:
		return b.text(n, t)
	case reflect.Struct:
		return b.structure(n, t)
	case reflect.Array:
		n.Kind, n.Len = Array, Length{Max: n.Type.Len(), Exact: true}
		n.Elem, err = b.node(n.Type.Elem(), t)
	case reflect.Pointer:
		n.Kind = Pointer
		n.Elem, err = b.node(n.Type.Elem(), t)
	case reflect.Slice, reflect.Map:
		return b.collection(n, t)
	case reflect.Interface:
		return typeError("%v could hold anything; list its types with wire.DefineUnion, tag the field `wire:\"-\"`, "+
			"or give the type that holds it AppendBinary and UnmarshalBinary", n.Type)
	case reflect.Func, reflect.Chan, reflect.UnsafePointer, reflect.Uintptr:
		return typeError("a %v cannot be saved; tag the field `wire:\"-\"` if it never changes, "+
			"or give the type that holds it AppendBinary and UnmarshalBinary", kind)
	default:
		return n.integer(t)
	}
	return err
}

func (b *builder) text(n *Node, t tag) (err error) {
	if t.has("enum") {
		return n.enum(t)
	}
	n.Kind = String
	character := tag{}
	if t.has("ascii") {
		character["bits"] = "7"
	}
	n.Elem, _ = b.node(reflect.TypeFor[byte](), character)
	n.Len, err = t.length()
	return cmp.Or(err, t.only(n.Type, "len", "maxlen", "ascii"))
}

func (b *builder) collection(n *Node, t tag) (err error) {
	n.Kind, n.KeepsNil = Slice, b.mode != Message
	if n.Len, err = t.length(); err != nil {
		return err
	}
	key, elem := t.inner()
	if n.Type.Kind() == reflect.Map {
		n.Kind = Map
		if n.Key, err = b.node(n.Type.Key(), key); err != nil {
			return err
		}
		if !n.Key.orderable() {
			return typeError("keys of type %v have no exact order; use integers, strings, or structs and arrays of them", n.Key.Type)
		}
	} else if len(key) > 0 {
		return typeError("only a map has keys, and this is %v", n.Type)
	}
	n.Elem, err = b.node(n.Type.Elem(), elem)
	return err
}

// orderable reports whether values of n sort alike everywhere, and stay distinct when sent.
func (n *Node) orderable() bool {
	switch n.Kind {
	case Bool, Int, Varint, Float, Enum, String, Table:
		return true
	case Struct, Array, Mix:
		return len(n.Skipped) == 0 && !slices.ContainsFunc(n.children(), func(part *Node) bool { return !part.orderable() })
	}
	return false
}

// rotation makes n a Rotation if it is four floats. Other containers pass the tag on.
func (b *builder) rotation(n *Node, t tag) (err error) {
	var parts []Field
	var types []reflect.Type
	switch n.Type.Kind() {
	case reflect.Array:
		for i := range min(n.Type.Len(), 5) {
			parts = append(parts, Field{Name: fault.Index(i), Part: n.Mem.Element(i)})
			types = append(types, n.Type.Elem())
		}
	case reflect.Struct:
		for f := range n.Type.Fields() {
			parts, types = append(parts, Field{Name: f.Name, Part: n.Mem.Field(f.Index[0])}), append(types, f.Type)
		}
	}
	if len(parts) == 0 || !reflect.Zero(types[0]).CanFloat() {
		return nil
	}
	if len(parts) != 4 || len(slices.Compact(types)) != 1 {
		return typeError("a rotation is four floats of one type, and %v is not", n.Type)
	}
	width := 10
	if t["rotation"] != "" {
		if width, err = t.count("rotation", 4, 20); err != nil {
			return err
		}
	}
	component := &Node{Type: types[0], Mem: mem.TypeOf(types[0]), Size: types[0].Size()}
	for i := range parts {
		parts[i].Node = component
	}
	n.Kind, n.Fields = Rotation, parts
	n.setTop(ones(2 + 3*width))
	return cmp.Or(component.float(nil), t.only(n.Type, "rotation"))
}

func (b *builder) skippedFields(typ reflect.Type) (skipped []reflect.StructField) {
	if typ.Kind() == reflect.Struct {
		for f := range typ.Fields() {
			if text, _ := b.fieldTag(f); text == "-" || f.Name == "_" && f.Type.Size() > 0 {
				skipped = append(skipped, f)
			}
		}
	}
	return skipped
}

// structure lays out a struct. A tag on it applies to each field that has none of its own.
func (b *builder) structure(n *Node, inherited tag) error {
	n.Kind, n.Skipped = Struct, b.skippedFields(n.Type)
	var earlier []Field
	var mixing string
	unused := len(inherited) > 0
	for f := range n.Type.Fields() {
		text, err := b.fieldTag(f)
		if text == "-" || f.Name == "_" {
			continue
		}
		t, parseErr := parseTag(text)
		was, wasErr := t.formerNames()
		if err = cmp.Or(err, parseErr, wasErr); err != nil {
			return fault.In(f.Name, err)
		}
		t = t.without("was")
		if len(t) == 0 {
			t, unused = inherited, false
		}
		if b.mode == Wide {
			t = nil
		}
		field := Field{Name: f.Name, Was: was, Part: n.Mem.Field(f.Index[0])}
		if t.has("from") {
			field.Node, err = b.relative(f, t, earlier)
		} else {
			field.Node, err = b.node(f.Type, t.without("mix"))
		}
		if err == nil && t.has("mix") {
			err = n.addDigits(field, mixing == "mix="+t["mix"])
			mixing = "mix=" + t["mix"]
		} else {
			n.Fields, mixing = append(n.Fields, field), ""
		}
		if err != nil {
			return fault.In(f.Name, err)
		}
		earlier = append(earlier, field)
	}
	if unused {
		return typeError("%q applies to no field of %v, as each has its own tag", inherited, n.Type)
	}
	n.Declared = earlier
	return checkFormerNames(earlier)
}

// checkFormerNames refuses a former name that would give one stored field to two fields.
func checkFormerNames(fields []Field) error {
	owners := map[string]string{}
	for _, f := range fields {
		for _, name := range f.Was {
			if owner, taken := owners[name]; taken {
				return fault.In(f.Name, typeError("was=%s is given for %s too", name, owner))
			}
			owners[name] = f.Name
		}
	}
	return nil
}

func (b *builder) relative(f reflect.StructField, t tag, earlier []Field) (*Node, error) {
	i := slices.IndexFunc(earlier, func(e Field) bool { return e.Name == t["from"] })
	if i < 0 || earlier[i].Width == 0 || earlier[i].lossy() || earlier[i].Hooked {
		return nil, typeError("from=%s must name an earlier integer field that is sent exactly", t["from"])
	}
	if zero := reflect.Zero(f.Type); !zero.CanInt() && !zero.CanUint() || t.has("mix") {
		return nil, typeError("from applies only to an integer without mix")
	}
	n := b.newNode(f.Type, t)
	n.Base = &Field{Name: earlier[i].Name, Part: earlier[i].Part, Node: earlier[i].Node}
	if err := n.integer(t.without("from")); err != nil {
		return nil, err
	}
	if n.lossy() {
		return nil, typeError("from does not go with a step that rounds")
	}
	return n, nil
}

// addDigits adds the leaves of f to the struct's last Mix, or starts a new one if told
// to or if the number would pass 64 bits.
func (n *Node) addDigits(f Field, extend bool) error {
	var parts []Field
	switch {
	case f.Hooked || f.Base != nil:
		return typeError("mix does not go with AfterDecode or from")
	case f.Kind == Array:
		for i := range f.Len.Max {
			parts = append(parts, Field{Name: fault.Index(i), Part: f.Mem.Element(i), Node: f.Elem})
		}
	case f.Kind == Struct || f.Kind == Mix:
		parts = f.Fields
	case !f.IsLeaf() || f.Top == math.MaxUint64:
		return typeError("mix needs values with a range, and %v has none", f.Type)
	default:
		if extend && len(n.Fields) > 0 && n.Fields[len(n.Fields)-1].Kind == Mix {
			mix := n.Fields[len(n.Fields)-1].Node
			if over, count := bits.Mul64(mix.Top+1, f.Top+1); over == 0 {
				mix.Fields = append(mix.Fields, f)
				mix.setTop(count - 1)
				return nil
			}
		}
		mix := &Node{Kind: Mix, Type: n.Type, Mem: n.Mem, Fields: []Field{f}}
		mix.setTop(f.Top)
		n.Fields = append(n.Fields, Field{Part: n.Mem.Whole(), Node: mix})
	}
	for i, part := range parts {
		digit := Field{Name: fault.Join(f.Name, part.Name), Part: f.Part.Then(part.Part), Node: part.Node}
		if err := n.addDigits(digit, extend || i > 0); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) defined(n *Node, def *Definition, t tag) (err error) {
	n.Kind, n.Definition = def.Kind, def
	switch def.Kind {
	case Convert:
		n.Elem, err = b.node(def.Proxy, t)
		return err
	case Table:
		n.setTop(uint64(len(def.Entries)))
	case Union:
		n.setTop(uint64(len(def.Members)))
		for _, member := range def.Members {
			node, err := b.node(member, nil)
			if err != nil {
				return fault.In("("+Name(member)+")", err)
			}
			if node.Kind == Pointer && b.mode == Message {
				// The union's tag already tells nil from a value.
				node = &Node{Kind: Pointer, Type: member, Mem: node.Mem, Size: node.Size, Required: true}
				if node.Elem, err = b.node(member.Elem(), nil); err != nil {
					return err
				}
			}
			n.Variants = append(n.Variants, Variant{node, n.Mem.Holding(node.Mem)})
		}
	}
	return t.only(n.Type)
}
