package layout

import (
	"math"
	"math/bits"
	"slices"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// Limits on a layout, far above those of real types.
const (
	MaxSize = 4 << 20 // bytes of its encoding
	maxName = 1 << 10 // bytes of a part's name
)

// Check refuses a layout that no type has, and so makes every other method safe to call.
func (l *Layout) Check() error {
	if len(l.Nodes) == 0 {
		return fault.New(fault.ErrData, "the stored schema is empty")
	}
	// A node's shape may depend on those of its parts, so all must be whole first.
	for _, valid := range []func(*Node) bool{l.isWhole, l.hasShape} {
		for i := range l.Nodes {
			if !valid(&l.Nodes[i]) {
				return fault.New(fault.ErrData, "node %d of the stored schema is malformed", i)
			}
		}
	}
	return nil
}

// isWhole reports whether n has all that its kind refers to.
func (l *Layout) isWhole(n *Node) bool {
	names := make(map[string]bool, len(n.Parts))
	for _, p := range n.Parts {
		if uint64(p.Node) >= uint64(len(l.Nodes)) || len(p.Name) > maxName || l.Nodes[p.Node].Kind == Snapshot {
			return false
		}
		if n.Kind == Struct && p.Name != "" && names[p.Name] {
			return false
		}
		if l.Nodes[p.Node].Kind == Mix && n.Kind != Struct {
			return false
		}
		names[p.Name] = true
	}
	if len(n.Zero) > 2 || n.Length > VarintLength {
		return false
	}
	switch n.Kind {
	case Int, Turn, Scaled, IntEnum, Varint:
		form := n.Integer
		return form != nil && slices.Contains([]uint8{8, 16, 32, 64}, form.Width) && form.Fraction <= form.Width
	case Float, Grid, Circle:
		return n.Float != nil
	}
	return n.Kind < kinds
}

func (l *Layout) hasShape(n *Node) bool {
	switch n.Kind {
	case Bool:
		return n.Top == 1
	case Float:
		return n.Top == math.MaxUint16 || n.Top == math.MaxUint32 || n.Top == math.MaxUint64 && n.Float.Double
	case Grid:
		return len(n.Float.Terms) == 3
	case Circle:
		return len(n.Float.Terms) == 2 && n.bits() <= 20
	case Turn:
		return n.bits() <= int(n.Integer.Width)
	case Scaled:
		return n.Top > 0
	case Rotation:
		return len(n.Parts) == 4 && n.bits() >= 14 && n.bits()%3 == 2 && l.part(n, 0).Kind == Float
	case IntEnum:
		return len(n.Numbers) > 0 && n.Top == uint64(len(n.Numbers)-1)
	case TextEnum:
		return len(n.Names) > 0 && n.Top == uint64(len(n.Names)-1)
	case Mix:
		return l.digitsMultiply(n)
	case String:
		return len(n.Parts) == 1 && n.Top <= schema.MaxLen && (l.part(n, 0).Top == 0x7f || l.part(n, 0).Top == 0xff)
	case Array:
		return len(n.Parts) == 1 && n.Top <= math.MaxInt32 && n.Length == ExactLength && !n.Optional
	case Slice:
		return len(n.Parts) == 1 && n.Top <= schema.MaxLen
	case Map:
		return len(n.Parts) == 2 && n.Top <= schema.MaxLen
	case Pointer, Proxy, Lock:
		return len(n.Parts) == 1
	case Binary:
		return len(n.Names) == 2 && n.Top <= schema.MaxLen
	case Custom:
		return len(n.Names) == 2
	case Snapshot:
		return len(n.Parts) == 2
	}
	return true
}

// digitsMultiply reports whether a Mix has exactly as many codes as its digits have together.
func (l *Layout) digitsMultiply(n *Node) bool {
	count := uint64(1)
	for i := range n.Parts {
		digit := l.part(n, i)
		over, product := bits.Mul64(count, digit.Top+1)
		if !digit.isLeaf() || over != 0 || product == 0 {
			return false
		}
		count = product
	}
	return count-1 == n.Top
}
