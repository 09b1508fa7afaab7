package state

import (
	"slices"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/mem/journal"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// effort counts the work of a walk that treats shared memory as copies. A few hundred pointers that share
// their targets level by level would keep such a walk going for years.
type effort uint64

// spend counts one reference, and the bytes that lie directly behind it.
func (e *effort) spend(bytes uintptr) error {
	const perReference, limit = 256, 8 << 30
	*e += effort(bytes) + perReference
	if *e > limit {
		return fault.New(fault.ErrValue, "the state is too large to compare, with shared memory counted once for each way to it; "+
			"refer to things by index, or list constants with wire.DefineTable")
	}
	return nil
}

// enter goes down a pointer, slice, map or union, and stops a walk that would never end.
func enter(n *schema.Node, v mem.Var, nest *schema.Nesting, e *effort) error {
	if v.IsNil() {
		return nil
	}
	var bytes uintptr
	switch n.Kind {
	case schema.Slice:
		bytes = uintptr(v.Elements().Len()) * n.Elem.Size
	case schema.Pointer:
		bytes = n.Elem.Size
	}
	if n.Recursive {
		if err := nest.Enter(n.Identity(v), fault.ErrValue); err != nil {
			return err
		}
	}
	return e.spend(bytes)
}

func proxyOf(n *schema.Node, v mem.Var) (mem.Var, error) {
	proxy := n.Elem.Mem.New()
	return proxy, fault.Wrap(fault.ErrValue, n.To(proxy, v))
}

// savesItself reports whether n is served by methods of the game's own.
func savesItself(n *schema.Node) bool {
	return n.Kind == schema.Binary && !schema.IsStandard(n.Type.PkgPath())
}

// staysInPlace reports whether n saves itself and cannot be replaced by a duplicate. An emulator's
// closures, for example, would go on using the original.
func staysInPlace(n *schema.Node) bool { return savesItself(n) && !journal.IsPlain(n.Type) }

// HasMethods reports whether saving a value of the schema may call methods of the game's own.
func HasMethods(root *schema.Node) bool { return contains(root, savesItself) }

// IsRecursive reports whether a value of the schema could hold a cycle.
func IsRecursive(root *schema.Node) bool {
	return contains(root, func(n *schema.Node) bool { return n.Recursive })
}

func contains(root *schema.Node, test func(*schema.Node) bool) bool {
	found := test(root)
	root.Walk(func(n *schema.Node) { found = found || test(n) })
	return found
}

// A walker visits the slots of a state: its pointers, slices and maps, nil or not. It numbers them in the
// order in which a snapshot holds them.
type walker struct {
	// visit reports whether to go on into what the slot holds afterwards.
	visit func(slot int, n *schema.Node, v mem.Var) (bool, error)
	// leave, if set, is called when all that is inside a slot has been visited.
	leave func(slot int, v mem.Var)
	// binary, if set, is given each value with AppendBinary.
	binary func(n *schema.Node, v mem.Var)
	writes bool // the calls above change values, so maps and unions are given them back

	slots int
	depth int
	path  []step
}

func (w *walker) value(n *schema.Node, v mem.Var) error {
	switch {
	case n.Shallow:
	case n.Kind == schema.Struct:
		for i := range n.Fields {
			if f := &n.Fields[i]; !f.Shallow {
				if err := w.inside(f.Node, v.Part(&f.Part), step{name: f.Name}); err != nil {
					return err
				}
			}
		}
	case n.Kind == schema.Array:
		return w.elements(n.Elem, v.Elements())
	case n.Kind == schema.Binary:
		if w.binary != nil {
			w.binary(n, v)
		}
	case n.Kind == schema.Convert:
		return w.proxy(n, v)
	case n.Kind == schema.Union:
		return w.union(n, v)
	default:
		return w.slot(n, v)
	}
	return nil
}

// A step is a part of a path, kept cheap until it is printed.
type step struct {
	name    string
	index   int
	entries *schema.Pairs
}

func (s step) String() string {
	switch {
	case s.entries != nil:
		return s.entries.Step(s.index)
	case s.name != "":
		return s.name
	}
	return fault.Index(s.index)
}

func (w *walker) inside(n *schema.Node, v mem.Var, s step) error {
	w.path = append(w.path, s)
	err := w.value(n, v)
	w.path = w.path[:len(w.path)-1]
	if err != nil {
		return fault.In(s.String(), err)
	}
	return nil
}

// where returns the path to the slot that is being visited.
func (w *walker) where() string {
	var steps []string
	for _, s := range w.path {
		steps = append(steps, s.String())
	}
	if len(steps) > 16 {
		steps = slices.Replace(steps, 8, len(steps)-8, "…")
	}
	return fault.Join(steps...)
}

func (w *walker) slot(n *schema.Node, v mem.Var) error {
	slot := w.slots
	w.slots++
	enters, err := w.visit(slot, n, v)
	if err != nil || !enters || v.IsNil() {
		return err
	}
	if n.Recursive {
		w.depth++
		defer func() { w.depth-- }()
		if w.depth > schema.MaxDepth {
			return fault.New(fault.ErrValue, "nested more than %d deep", schema.MaxDepth)
		}
	}
	switch n.Kind {
	case schema.Slice:
		err = w.elements(n.Elem, v.Elements())
	case schema.Map:
		err = w.entries(n, v)
	default:
		err = w.value(n.Elem, v.Elem())
	}
	if w.leave != nil {
		w.leave(slot, v)
	}
	return err
}

func (w *walker) elements(elem *schema.Node, list mem.List) error {
	for i := 0; i < list.Len() && !elem.Shallow; i++ {
		if err := w.inside(elem, list.At(i), step{index: i}); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) entries(n *schema.Node, v mem.Var) error {
	if n.Elem.Shallow {
		return nil
	}
	entries := n.PairsOf(v).Sort()
	defer entries.Release()
	for i := range entries.Len() {
		if err := w.inside(n.Elem, entries.Value(i), step{index: i, entries: entries}); err != nil {
			return err
		}
	}
	if w.writes {
		entries.Store(v)
	}
	return nil
}

func (w *walker) union(n *schema.Node, v mem.Var) error {
	if v.IsNil() {
		return nil
	}
	i, held, err := heldBy(n, v)
	if err != nil {
		return err
	}
	variant := n.Variants[i].Node
	err = w.value(variant, held)
	if w.writes && !variant.Shallow {
		v.Reflect().Set(held.Reflect())
	}
	return err
}

// heldBy returns which variant a union holds, and a copy of its value.
func heldBy(n *schema.Node, v mem.Var) (int, mem.Var, error) {
	i, err := n.VariantIn(v)
	if err != nil {
		return 0, mem.Var{}, err
	}
	held := n.Variants[i].Mem.New()
	n.Variants[i].Get(v, held)
	return i, held, nil
}

// proxy only counts the slots that a type of the standard library has in a snapshot.
func (w *walker) proxy(n *schema.Node, v mem.Var) error {
	if n.Elem.Shallow {
		return nil
	}
	proxy, err := proxyOf(n, v)
	if err != nil {
		return err
	}
	counter := walker{visit: func(int, *schema.Node, mem.Var) (bool, error) { return true, nil }}
	err = counter.value(n.Elem, proxy)
	w.slots += counter.slots
	return err
}

func copyOf(v mem.Var) mem.Var {
	copied := v.Type().New()
	copied.Assign(v)
	return copied
}
