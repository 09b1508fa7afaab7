package schema

import "github.com/instep-netcode/instep/wire/internal/mem"

// These serve callers that still reach values by raw address.

func (n *Node) at(p mem.Ptr) mem.Var { return mem.VarAt(n.Mem, p) }

// Code is CodeOf by address.
func (n *Node) Code(p mem.Ptr) uint64 { return n.CodeOf(n.at(p)) }

// ValueError is Misfit by address.
func (n *Node) ValueError(p mem.Ptr) error { return n.Misfit(n.at(p)) }

// Format is Show by address.
func (n *Node) Format(p mem.Ptr) string { return n.Show(n.at(p)) }

// Compare is Order by address.
func (n *Node) Compare(a, b mem.Ptr) int { return n.Order(n.at(a), n.at(b)) }

// Saved is Marshaled by address.
func (n *Node) Saved(p mem.Ptr, use func(data []byte) error) error { return n.Marshaled(n.at(p), use) }

// Load is Unmarshal by address.
func (n *Node) Load(p mem.Ptr, data []byte) error { return n.Unmarshal(n.at(p), data) }

// VariantOf is VariantIn by address.
func (n *Node) VariantOf(p mem.Ptr) (int, error) { return n.VariantIn(n.at(p)) }

// SetNil is SetZero by address.
func (n *Node) SetNil(p mem.Ptr) { n.at(p).SetZero() }

// Target is Identity by address.
func (n *Node) Target(p mem.Ptr) uintptr { return n.Identity(n.at(p)) }

// Address returns where the value held by an interface of this variant lies.
func (v *Variant) Address(held *mem.Interface) mem.Ptr {
	if _, direct := v.Words(); direct {
		return mem.Of(&held.Data)
	}
	return held.Data
}

// Open makes an interface hold this variant, and returns where its value may be written.
func (v *Variant) Open(held *mem.Interface) (at mem.Ptr, kept bool) {
	tab, direct := v.Words()
	kept = held.Tab == tab
	old := held.Data
	if !direct { // a boxed value may be shared, so it must not be changed
		held.Data = mem.New(v.Type)
		if kept {
			mem.Assign(v.Type, held.Data, old)
		}
	} else if !kept {
		held.Data = nil
	}
	held.Tab = tab
	return v.Address(held), kept
}
