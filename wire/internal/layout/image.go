package layout

import (
	"cmp"
	"encoding/binary"
	"math"
	"reflect"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// Hasher returns a function that gives a state the hash which it had under l: that of the stored
// fields alone, in their old order and at their old widths. If one of them has gone, or has become
// another kind of thing, the error is an [ErrChanged].
func (l *Layout) Hasher(wide *schema.Node) (func(state reflect.Value) (uint64, error), error) {
	if !l.IsState() {
		return nil, fault.New(ErrChanged, "the stored schema is not that of a game's state")
	}
	c := imageCompiler{layout: l, known: map[imagePair]*imager{}}
	root, err := c.compile(l.part(&l.Nodes[0], 1), wide)
	if err != nil {
		return nil, err
	}
	return func(state reflect.Value) (uint64, error) {
		var img image
		root(&img, state)
		return xxh3.Hash(img.data), img.err
	}, nil
}

// An image is what a state's hash is taken of. docs/wire-format.md specifies it.
type image struct {
	data  []byte
	depth int
	err   error
}

func (img *image) number(v uint64, size int) {
	img.data = binary.LittleEndian.AppendUint64(img.data, v)[:len(img.data)+size]
}

// An imager adds a value to an image.
type imager func(img *image, v reflect.Value)

type imagePair struct {
	stored  *Node
	current *schema.Node
}

type imageCompiler struct {
	layout *Layout
	known  map[imagePair]*imager
}

func (c *imageCompiler) compile(stored *Node, n *schema.Node) (imager, error) {
	pair := imagePair{stored, n}
	if later := c.known[pair]; later != nil {
		return func(img *image, v reflect.Value) {
			if img.depth > maxDepth {
				img.err = fault.New(fault.ErrValue, "pointers form a cycle, or are nested more than %d deep", maxDepth)
			}
			if img.err == nil {
				img.depth++
				(*later)(img, v)
				img.depth--
			}
		}, nil
	}
	if len(c.known) > maxDepth {
		return nil, fault.New(fault.ErrData, "the stored schema has too many parts")
	}
	c.known[pair] = new(imager)
	add, err := c.imager(stored, n)
	*c.known[pair] = add
	return add, err
}

func (c *imageCompiler) imager(stored *Node, n *schema.Node) (imager, error) {
	isList := func(kind Kind) bool { return kind == Slice || kind == Array }
	kind := kindOf[n.Kind]
	switch {
	case stored.Kind == Lock:
		return func(*image, reflect.Value) {}, nil
	case kind != stored.Kind && (!isList(kind) || !isList(stored.Kind)):
	case kind == Int && int(stored.Integer.Fraction) == n.Fraction:
		return func(img *image, v reflect.Value) { img.number(bitsOf(v), int(stored.Integer.Width)/8) }, nil
	case kind == Bool, kind == Float, kind == String, kind == Table, kind == Binary:
		return plainImager(stored, n), nil
	case kind == Struct:
		return c.fields(stored, n)
	case kind == Union:
		return c.union(stored, n)
	case kind == Map:
		return c.entries(stored, n)
	case kind == Pointer, kind == Proxy, isList(kind):
		inner, err := c.compile(c.layout.part(stored, 0), n.Elem)
		return containerImager(stored, n, inner), err
	}
	return nil, fault.New(ErrChanged, "it was not a %v", n.Type)
}

func plainImager(stored *Node, n *schema.Node) imager {
	return func(img *image, v reflect.Value) {
		switch stored.Kind {
		case Bool:
			img.number(varOf(n, v).Bits(), 1)
		case Float:
			img.float(v.Float(), stored.Float.Double)
		case Table:
			img.number(n.CodeOf(varOf(n, v)), 8)
		case String:
			img.number(uint64(v.Len()), 8)
			img.data = append(img.data, v.String()...)
		default:
			err := n.Marshaled(varOf(n, v), func(data []byte) error {
				img.number(uint64(len(data)), 8)
				img.data = append(img.data, data...)
				return nil
			})
			img.err = cmp.Or(img.err, err)
		}
	}
}

func (img *image) float(v float64, double bool) {
	switch {
	case math.IsNaN(v) && double:
		img.number(0x7ff8000000000000, 8)
	case math.IsNaN(v):
		img.number(0x7fc00000, 4)
	case double:
		img.number(math.Float64bits(v), 8)
	default:
		img.number(uint64(math.Float32bits(float32(v))), 4)
	}
}

func containerImager(stored *Node, n *schema.Node, inner imager) imager {
	return func(img *image, v reflect.Value) {
		switch {
		case stored.Kind == Proxy:
			proxy := reflect.New(n.Elem.Type).Elem()
			if err := n.To(varOf(n.Elem, proxy), varOf(n, v)); err != nil {
				img.err = fault.Wrap(fault.ErrValue, err)
			}
			inner(img, proxy)
		case stored.Kind != Pointer:
			img.elements(stored, n, v, inner)
		case v.IsNil():
			img.number(0, 8)
		default:
			img.number(1, 8)
			inner(img, v.Elem())
		}
	}
}

func (img *image) elements(stored *Node, n *schema.Node, v reflect.Value, element imager) {
	count := n.Len.Max
	if n.Kind == schema.Slice {
		count = v.Len()
	}
	if stored.Kind == Slice {
		img.number(uint64(count), 8)
	} else {
		count = min(count, int(stored.Top)) // an array may have grown
	}
	for i := range count {
		element(img, elementOf(n, v, i))
	}
}

func (c *imageCompiler) fields(stored *Node, n *schema.Node) (imager, error) {
	var names []string
	for _, p := range stored.Parts {
		names = append(names, p.Name)
	}
	taken := matchFields(n.Declared, names)
	var steps []imager
	for i, name := range names {
		part, at := c.layout.part(stored, i), slices.Index(taken, name)
		if part.Kind == Lock {
			continue
		}
		if at < 0 || name == "" {
			return nil, fault.In(name, fault.New(ErrChanged, "the field has gone"))
		}
		f := &n.Declared[at]
		add, err := c.compile(part, f.Node)
		if err != nil {
			return nil, fault.In(f.Name, err)
		}
		steps = append(steps, func(img *image, v reflect.Value) { add(img, fieldOf(n, v, f)) })
	}
	return func(img *image, v reflect.Value) {
		for _, step := range steps {
			step(img, v)
		}
	}, nil
}

func (c *imageCompiler) union(stored *Node, n *schema.Node) (imager, error) {
	variants, namesakes := map[reflect.Type]imager{}, map[string]int{}
	types := variantsOf(n)
	for i, p := range stored.Parts {
		at := matchVariant(types, p.Name, namesakes[p.Name])
		namesakes[p.Name]++
		if at < 0 {
			continue
		}
		add, err := c.compile(c.layout.part(stored, i), types[at])
		if err != nil {
			return nil, fault.In("("+p.Name+")", err)
		}
		variants[types[at].Type] = func(img *image, v reflect.Value) {
			img.number(uint64(i+1), 8)
			add(img, copyOf(v))
		}
	}
	return func(img *image, v reflect.Value) {
		if v.IsNil() {
			img.number(0, 8)
		} else if add := variants[v.Elem().Type()]; add != nil {
			add(img, v.Elem())
		} else {
			img.number(math.MaxUint64, 8) // no stored state held this new variant
		}
	}, nil
}

func (c *imageCompiler) entries(stored *Node, n *schema.Node) (imager, error) {
	addKey, err := c.compile(c.layout.part(stored, 0), n.Key)
	if err != nil {
		return nil, err
	}
	addValue, err := c.compile(c.layout.part(stored, 1), n.Elem)
	return func(img *image, v reflect.Value) {
		img.number(uint64(v.Len()), 8)
		start := len(img.data)
		var sum uint64
		for key, value := range v.Seq2() {
			addKey(img, copyOf(key))
			addValue(img, copyOf(value))
			sum += xxh3.Hash(img.data[start:])
			img.data = img.data[:start]
		}
		img.number(sum, 8)
	}, err
}
