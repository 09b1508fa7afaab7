package layout

import (
	"strings"

	"github.com/instep-netcode/instep/wire/internal/schema"
)

// Of returns the layout of a type's schema.
func Of(n *schema.Node) *Layout {
	b := builder{indexes: map[*schema.Node]uint32{}}
	b.add(n)
	return &b.Layout
}

// OfState returns the layout of a game state's snapshots.
func OfState(packed, wide *schema.Node) *Layout {
	return withRoot(Node{Kind: Snapshot}, []string{"", ""}, []*schema.Node{packed, wide})
}

// OfMessages returns the layout of a registry's messages.
func OfMessages(types []*schema.Node) *Layout {
	names := make([]string, len(types))
	for i, n := range types {
		names[i] = schema.Name(n.Type)
	}
	return withRoot(Node{Kind: Union, Top: uint64(max(len(types), 1) - 1)}, names, types)
}

func withRoot(root Node, names []string, parts []*schema.Node) *Layout {
	b := builder{Layout{make([]Node, 1)}, map[*schema.Node]uint32{}}
	for i, n := range parts {
		root.Parts = append(root.Parts, Part{names[i], b.add(n)})
	}
	b.Nodes[0] = root
	return &b.Layout
}

type builder struct {
	Layout
	indexes map[*schema.Node]uint32
}

var kindOf = map[schema.Kind]Kind{
	schema.Bool: Bool, schema.Int: Int, schema.Float: Float, schema.Half: Float, schema.Single: Float,
	schema.Grid: Grid, schema.Circle: Circle, schema.Turn: Turn, schema.Scaled: Scaled, schema.Rotation: Rotation,
	schema.Enum: IntEnum, schema.Table: Table, schema.Mix: Mix, schema.Varint: Varint, schema.String: String,
	schema.Struct: Struct, schema.Array: Array, schema.Slice: Slice, schema.Map: Map, schema.Pointer: Pointer,
	schema.Union: Union, schema.Binary: Binary, schema.Custom: Custom, schema.Convert: Proxy,
}

func (b *builder) add(from *schema.Node) uint32 {
	if index, known := b.indexes[from]; known {
		return index
	}
	index := uint32(len(b.Nodes))
	b.indexes[from] = index
	b.Nodes = append(b.Nodes, Node{})

	n := Node{Kind: kindOf[from.Kind], Top: from.Top, Integer: integerForm(from), Float: floatForm(from)}
	switch n.Kind {
	case IntEnum:
		n.setValues(from)
	case String, Array, Slice, Map, Binary:
		n.setLength(from)
	case Pointer:
		n.Optional = !from.Required
	case Union:
		n.Optional = true
	case Proxy:
		if from.Lock {
			n.Kind = Lock
		}
	}
	if n.Kind == Binary || n.Kind == Custom {
		n.Names = []string{schema.Name(from.Type), from.Type.String()}
	}
	if from.Zero != nil {
		n.Zero = []uint64{from.Zero.Code, from.Zero.Twin}
	}
	for _, f := range from.Fields {
		n.Parts = append(n.Parts, Part{f.Name, b.add(f.Node)})
	}
	for _, v := range from.Variants {
		n.Parts = append(n.Parts, Part{schema.Name(v.Type), b.add(v.Node)})
	}
	for _, inner := range []*schema.Node{from.Key, from.Elem} {
		if inner != nil {
			n.Parts = append(n.Parts, Part{Node: b.add(inner)})
		}
	}
	b.Nodes[index] = n
	return index
}

func (n *Node) setValues(from *schema.Node) {
	for _, value := range from.Values {
		switch v := value.Reflect(); {
		case v.CanInt():
			n.Numbers = append(n.Numbers, uint64(v.Int()))
		case v.CanUint():
			n.Numbers = append(n.Numbers, v.Uint())
		default:
			n.Kind, n.Names = TextEnum, append(n.Names, v.String())
		}
	}
}

func (n *Node) setLength(from *schema.Node) {
	n.Top, n.Optional = uint64(from.Len.Max), from.KeepsNil
	switch {
	case from.Len.Varint:
		n.Length = VarintLength
	case !from.Len.Exact:
		n.Length = BoundedLength
	}
}

func integerForm(from *schema.Node) *IntegerForm {
	if from.Width == 0 {
		return nil
	}
	form := &IntegerForm{
		Width: uint8(from.Width), Fraction: uint8(from.Fraction), Signed: from.Signed,
		Angle: strings.HasPrefix(from.Tag, "angle"), Min: int64(from.Min), Step: from.Step,
	}
	if from.Kind == schema.Scaled {
		form.Step = from.Span
	}
	if from.Base != nil {
		form.From = from.Base.Name
	}
	return form
}

func floatForm(from *schema.Node) *FloatForm {
	switch from.Kind {
	case schema.Float, schema.Half, schema.Single:
		return &FloatForm{Double: from.Type.Bits() == 64}
	case schema.Grid:
		return &FloatForm{from.Type.Bits() == 64, []float64{from.Grid.Origin, from.Grid.Stride, from.Grid.Divisor}}
	case schema.Circle:
		return &FloatForm{from.Type.Bits() == 64, []float64{from.Start, from.Period}}
	}
	return nil
}
