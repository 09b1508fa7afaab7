package layout

import (
	"reflect"
	"slices"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// Codecs are the two things that assigning needs of package wire.
type Codecs struct {
	// Fits returns an error unless v can be encoded under a tag.
	Fits func(v reflect.Value, tag string) error
	// DecodeCustom runs v's own codec on data from a bit onwards, and returns how many bits it took.
	DecodeCustom func(v reflect.Value, data []byte, start uint64) (bits uint64, err error)
}

// Assign gives a stored value to v, which must be detached. Fields that the stored value lacks are
// left as they are, or inside a slice or map are zero. What would be lost is an [ErrChanged].
func Assign(n *schema.Node, v reflect.Value, stored Value, codecs Codecs) error {
	a := assigner{Codecs: codecs}
	return a.value(n, v, stored)
}

// AssignState is [Assign] for a snapshot, in which a value may have outgrown its tag.
func AssignState(packed, wide *schema.Node, v reflect.Value, stored Value) error {
	a := assigner{ignoreTags: true, shared: map[sharing]reflect.Value{}}
	snap, ok := stored.(snapshot)
	switch {
	case !ok:
		return misfit(packed, stored)
	case snap.wide:
		return a.value(wide, v, snap.state)
	}
	return a.value(packed, v, snap.state)
}

// AssignMessage is [Assign] for a message that has one of several types. It returns a new one.
func AssignMessage(types []*schema.Node, stored Value, codecs Codecs) (reflect.Value, error) {
	a := assigner{Codecs: codecs}
	message, ok := stored.(variant)
	if !ok {
		return reflect.Value{}, fault.New(ErrChanged, "the data holds %s, and not a registry's message", describe(stored))
	}
	return a.variant(types, message, reflect.Value{})
}

// Overlay is [AssignMessage] onto a message v, which keeps all that the stored one does not say, at any depth.
// It reports false if the stored message is of another type.
func Overlay(types []*schema.Node, v reflect.Value, stored Value, codecs Codecs) (sameType bool, err error) {
	a := assigner{Codecs: codecs, overlays: true}
	message, _ := stored.(variant)
	i := matchVariant(types, message.name, message.ordinal)
	if i < 0 || types[i].Type != v.Type() {
		return false, nil
	}
	return true, a.value(types[i], v, message.value)
}

// maxMemory bounds what one assignment allocates. A stored bit can stand for an element of any size,
// if all its fields count as added.
const maxMemory = 1 << 30

type assigner struct {
	Codecs
	ignoreTags bool
	overlays   bool // what is not stored is kept, even inside a list or a union
	depth      int
	lists      int // slices and maps that hold the value at hand
	shared     map[sharing]reflect.Value
	matches    matches
	memory     uint64
	spare      uint64 // capacity for the stored slice at hand, until it has been made
	spares     schema.SpareBudget
}

type sharing struct {
	first *reference
	typ   reflect.Type
}

// reserve counts the memory of so many values of each type, before it is allocated.
func (a *assigner) reserve(count uint64, types ...*schema.Node) error {
	for _, n := range types {
		a.memory += count * min(uint64(n.Type.Size()), maxMemory+1)
	}
	if a.memory > maxMemory {
		return fault.New(fault.ErrData, "the value would take over %d MiB, the most that may be read by a stored schema", maxMemory>>20)
	}
	return nil
}

func (a *assigner) value(n *schema.Node, v reflect.Value, stored Value) error {
	if a.depth >= 2*maxDepth {
		return fault.New(fault.ErrData, "nested more than %d deep", 2*maxDepth)
	}
	a.depth++
	err := a.contents(n, v, stored)
	a.depth--
	if err == nil && n.Hooked && n.Kind != schema.Custom { // DecodeCustom calls the hook itself
		err = fault.Wrap(fault.ErrData, v.Addr().Interface().(schema.Hook).AfterDecode())
	}
	return err
}

func (a *assigner) contents(n *schema.Node, v reflect.Value, stored Value) error {
	if n.Kind == schema.Convert {
		return a.proxy(n, v, stored)
	}
	switch stored := stored.(type) {
	case rounded:
		if n.Kind != schema.Pointer {
			return a.rounded(n, v, stored)
		}
	case *reference:
		return a.reference(n, v, stored)
	case nil:
		if slices.Contains([]schema.Kind{schema.Pointer, schema.Slice, schema.Map, schema.Union}, n.Kind) {
			v.SetZero()
			return nil
		}
	case pointer:
		if n.Kind != schema.Pointer {
			return a.contents(n, v, stored.target)
		}
		return a.pointer(n, v, stored.target)
	}
	switch n.Kind {
	case schema.Pointer:
		return a.pointer(n, v, stored)
	case schema.Struct, schema.Rotation, schema.Array, schema.Slice:
		return a.compound(n, v, stored)
	case schema.Map:
		return a.entries(n, v, stored)
	case schema.Union:
		return a.union(n, v, stored)
	case schema.Binary, schema.Custom:
		return a.opaque(n, v, stored)
	case schema.Table:
		return setConstant(n, v, stored)
	}
	if !setPlain(n, v, stored) {
		return misfit(n, stored)
	}
	return a.checkTag(n, v, stored)
}

// rounded passes over a number that is now rounded in another way, since the two cannot be compared.
func (a *assigner) rounded(n *schema.Node, v reflect.Value, stored rounded) error {
	if !isSameLeaf(stored.leaf, &Of(n).Nodes[0]) {
		return nil
	}
	return a.contents(n, v, stored.value)
}

func setPlain(n *schema.Node, v reflect.Value, stored Value) (ok bool) {
	switch v.Kind() {
	case reflect.Bool:
		flag, ok := stored.(bool)
		v.SetBool(flag)
		return ok
	case reflect.String:
		text, ok := stored.(string)
		v.SetString(text)
		return ok
	}
	return setNumber(n, v, stored)
}

func (a *assigner) checkTag(n *schema.Node, v reflect.Value, stored Value) error {
	if a.ignoreTags || n.Tag == "" || n.Base != nil || a.Fits(v, n.Tag) == nil {
		return nil
	}
	return misfit(n, stored)
}

func setConstant(n *schema.Node, v reflect.Value, stored Value) error {
	code, ok := stored.(constant)
	if !ok || uint64(code) > n.Top {
		return misfit(n, stored)
	}
	n.SetCode(varOf(n, v), uint64(code))
	return nil
}

func (a *assigner) proxy(n *schema.Node, v reflect.Value, stored Value) error {
	if n.Lock && stored == nil {
		return nil
	}
	if n.Lock {
		return misfit(n, stored)
	}
	if err := a.reserve(1, n.Elem); err != nil {
		return err
	}
	proxy := reflect.New(n.Elem.Type).Elem()
	if a.overlays {
		if err := n.To(varOf(n.Elem, proxy), varOf(n, v)); err != nil {
			return fault.Wrap(fault.ErrValue, err)
		}
	}
	if err := a.value(n.Elem, proxy, stored); err != nil {
		return err
	}
	return fault.Wrap(fault.ErrData, n.From(varOf(n, v), varOf(n.Elem, proxy)))
}

// reference keeps what a snapshot shares shared.
func (a *assigner) reference(n *schema.Node, v reflect.Value, ref *reference) error {
	if ref.first != nil {
		ref = ref.first
	}
	if !ref.shared {
		a.spare = ref.spare
		return a.contents(n, v, ref.value)
	}
	if n.Kind != schema.Pointer && n.Kind != schema.Slice && n.Kind != schema.Map {
		return fault.New(ErrChanged, "the stored value is shared with another field, and a %v cannot be", n.Type)
	}
	if earlier, ok := a.shared[sharing{ref, n.Type}]; ok {
		v.Set(earlier)
		return nil
	}
	a.spare = ref.spare
	if err := a.contents(n, v, ref.value); err != nil {
		return err
	}
	a.shared[sharing{ref, n.Type}] = copyOf(v)
	return nil
}

func (a *assigner) pointer(n *schema.Node, v reflect.Value, target Value) error {
	if v.IsNil() {
		if err := a.reserve(1, n.Elem); err != nil {
			return err
		}
		v.Set(reflect.New(n.Elem.Type))
	}
	return a.value(n.Elem, v.Elem(), target)
}

func (a *assigner) compound(n *schema.Node, v reflect.Value, stored Value) (err error) {
	switch parts := stored.(type) {
	case record:
		if v.Kind() != reflect.Struct {
			return misfit(n, stored)
		}
		err = a.fields(n, v, parts)
	case byteSlice:
		err = a.bytes(n, v, parts)
	case byteArray:
		err = a.bytes(n, v, parts)
	case list:
		err = a.elements(n, v, parts)
	default:
		return misfit(n, stored)
	}
	if err == nil && n.Kind == schema.Rotation {
		return a.checkTag(n, v, stored)
	}
	return err
}

func (a *assigner) fields(n *schema.Node, v reflect.Value, stored record) error {
	fields := n.Declared
	if n.Kind == schema.Rotation {
		fields = n.Fields
	}
	sources, err := a.matches.sources(n, fields, stored)
	if err != nil {
		return err
	}
	for i := range fields {
		f := &fields[i]
		part := fieldOf(n, v, f)
		if sources[i] < 0 {
			if a.lists > 0 && !a.overlays { // what an element held before belongs to some other element
				part.SetZero()
			}
			continue
		}
		value := stored[sources[i]].value
		err := a.value(f.Node, part, value)
		if err == nil && f.Base != nil && !a.ignoreTags && f.CodeFrom(varOf(f.Node, part), varOf(f.Base.Node, fieldOf(n, v, f.Base))) > f.Top {
			err = misfit(f.Node, value)
		}
		if err != nil {
			return fault.In(f.Name, err)
		}
	}
	return nil
}

func (a *assigner) bytes(n *schema.Node, v reflect.Value, data []byte) error {
	isList := n.Kind == schema.Slice || n.Kind == schema.Array
	if !isList || n.Elem.Type.Kind() != reflect.Uint8 || !n.Elem.IsByte() || n.Elem.Fraction > 0 {
		if len(data) > MaxValues {
			return misfit(n, byteSlice(data))
		}
		return a.elements(n, v, listOf(data))
	}
	if !a.resize(n, v, len(data)) {
		return misfit(n, byteSlice(data))
	}
	copy(v.Bytes(), data)
	return nil
}

func (a *assigner) elements(n *schema.Node, v reflect.Value, stored list) error {
	if n.Kind == schema.Slice {
		if err := a.reserve(uint64(len(stored)), n.Elem); err != nil {
			return err
		}
		a.lists++
		defer func() { a.lists-- }()
	}
	if v.Kind() == reflect.Struct || !a.resize(n, v, len(stored)) {
		return misfit(n, stored)
	}
	element := n.Elem
	if n.Kind == schema.Rotation {
		element = n.Fields[0].Node
	}
	for i := range stored {
		if err := a.value(element, elementOf(n, v, i), stored[i]); err != nil {
			return fault.At(i, err)
		}
	}
	return nil
}

// resize makes room for count elements, and reports whether v may have that many.
func (a *assigner) resize(n *schema.Node, v reflect.Value, count int) bool {
	spare := int(a.spare)
	a.spare = 0
	switch {
	case n.Kind == schema.Rotation:
		return count == len(n.Fields)
	case n.Kind == schema.Array:
		for i := count; i < n.Len.Max && a.lists > 0 && !a.overlays; i++ {
			elementOf(n, v, i).SetZero()
		}
		return count <= n.Len.Max
	case !a.allowsLength(n, count):
		return false
	}
	// The elements may have grown since, so too much spare capacity is no sign of damage.
	resized := reflect.MakeSlice(n.Type, count, count+a.spares.Take(spare, n.Elem))
	reflect.Copy(resized, v) // for the elements' skipped fields
	v.Set(resized)
	return true
}

func (a *assigner) allowsLength(n *schema.Node, count int) bool {
	return a.ignoreTags || count == n.Len.Max || count < n.Len.Max && !n.Len.Exact
}

func (a *assigner) entries(n *schema.Node, v reflect.Value, stored Value) error {
	all, ok := stored.(entries)
	if !ok || !a.allowsLength(n, len(all)) {
		return misfit(n, stored)
	}
	if err := a.reserve(uint64(len(all)), n.Key, n.Elem); err != nil {
		return err
	}
	a.lists++
	defer func() { a.lists-- }()
	old := copyOf(v)
	v.Set(reflect.MakeMapWithSize(n.Type, len(all)))
	for i, e := range all {
		key, value := reflect.New(n.Key.Type).Elem(), reflect.New(n.Elem.Type).Elem()
		if err := a.value(n.Key, key, e.key); err != nil {
			return err
		}
		if before := old.MapIndex(key); before.IsValid() {
			value.Set(before) // for its skipped fields
		}
		if err := a.value(n.Elem, value, e.value); err != nil {
			return fault.At(key, err)
		}
		v.SetMapIndex(key, value)
		if v.Len() <= i {
			return fault.At(key, fault.New(ErrChanged, "two stored keys have become the same"))
		}
	}
	return nil
}

func (a *assigner) union(n *schema.Node, v reflect.Value, stored Value) error {
	held, ok := stored.(variant)
	if !ok {
		return misfit(n, stored)
	}
	value, err := a.variant(variantsOf(n), held, v.Elem())
	if err == nil {
		v.Set(value)
	}
	return err
}

// variant returns a new value. The old one is invalid if there is none.
func (a *assigner) variant(types []*schema.Node, stored variant, old reflect.Value) (reflect.Value, error) {
	i := matchVariant(types, stored.name, stored.ordinal)
	if i < 0 {
		return reflect.Value{}, fault.New(ErrChanged, "the stored value is a %s, which is no longer among the types listed for it; "+
			"list a type of that name again", stored.name)
	}
	if err := a.reserve(1, types[i]); err != nil {
		return reflect.Value{}, err
	}
	v := reflect.New(types[i].Type).Elem()
	if a.overlays && old.IsValid() && old.Type() == v.Type() {
		v.Set(old)
	}
	return v, fault.In("("+stored.name+")", a.value(types[i], v, stored.value))
}

// opaque assigns what only the type's own methods can read.
func (a *assigner) opaque(n *schema.Node, v reflect.Value, stored Value) error {
	name := schema.Name(n.Type)
	if b, ok := stored.(blob); ok && n.Kind == schema.Binary && b.typeName == name && a.allowsLength(n, len(b.data)) {
		return n.Unmarshal(varOf(n, v), b.data)
	}
	c, ok := stored.(custom)
	if !ok || n.Kind != schema.Custom || c.typeName != name {
		return misfit(n, stored)
	}
	bits, err := a.DecodeCustom(v, c.data, c.start)
	if err == nil && bits != c.bits {
		err = fault.New(ErrChanged, "the codec of %v wrote %d bits, and now reads %d", n.Type, c.bits, bits)
	}
	return err
}
