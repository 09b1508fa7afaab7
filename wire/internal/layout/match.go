package layout

import (
	"reflect"
	"slices"
	"strings"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// matchFields returns, for each of a struct's fields, the stored name that it takes, or "".
// A field takes its own name, unless another needs that as its former one. Then it falls back on
// its own former names, so that a chain of renamings is followed.
func matchFields(fields []schema.Field, stored []string) []string {
	taken := make([]string, len(fields))
	for i, f := range fields {
		if slices.Contains(stored, f.Name) {
			taken[i] = f.Name
		}
	}
	renamed := make([]bool, len(fields))
	for again := true; again; {
		again = false
		for i, f := range fields {
			former := slices.IndexFunc(f.Was, func(name string) bool { return slices.Contains(stored, name) })
			if taken[i] != "" || renamed[i] || former < 0 {
				continue
			}
			if other := slices.Index(taken, f.Was[former]); other >= 0 {
				taken[other], again = "", true
			}
			taken[i], renamed[i] = f.Was[former], true
		}
	}
	return taken
}

// matches remembers the last match of each struct, since the elements of a list all need the same.
type matches struct{ last map[*schema.Node]match }

type match struct {
	stored  record
	sources []int
}

// sources returns, for each of a struct's fields, its index among the stored ones, or -1. A stored
// field that none takes, and that the struct does not drop, is an error.
func (m *matches) sources(n *schema.Node, fields []schema.Field, stored record) ([]int, error) {
	last, ok := m.last[n]
	if ok && slices.EqualFunc(last.stored, stored, func(a, b field) bool { return a.name == b.name }) {
		return last.sources, nil
	}
	names := make([]string, len(stored))
	for i := range stored {
		names[i] = stored[i].name
	}
	taken := matchFields(fields, names)
	for _, name := range names {
		if name == "" || !slices.Contains(taken, name) && !drops(n.Type, name) {
			return nil, fault.In(name, removed(n.Type, name))
		}
	}
	sources := make([]int, len(fields))
	for i, name := range taken {
		sources[i] = slices.Index(names, name)
	}
	if m.last == nil {
		m.last = map[*schema.Node]match{}
	}
	m.last[n] = match{stored, sources}
	return sources, nil
}

// drops reports whether a struct says to drop a stored field: a blank field has its name
// as a former one.
func drops(typ reflect.Type, name string) bool {
	for f := range typ.Fields() {
		option, names, _ := strings.Cut(strings.ReplaceAll(f.Tag.Get("wire"), " ", ""), "=")
		if f.Name == "_" && strings.EqualFold(option, "was") && slices.Contains(strings.Split(names, "|"), name) {
			return true
		}
	}
	return false
}

// matchVariant returns the index of the type that a stored variant has, or -1.
func matchVariant(types []*schema.Node, name string, ordinal int) int {
	for i, n := range types {
		if schema.Name(n.Type) != name {
			continue
		}
		if ordinal == 0 {
			return i
		}
		ordinal--
	}
	return -1
}

func variantsOf(union *schema.Node) []*schema.Node {
	types := make([]*schema.Node, len(union.Variants))
	for i, v := range union.Variants {
		types[i] = v.Node
	}
	return types
}

// Codec returns the type, among all that the roots reach, whose codec wrote a Custom node.
// It may have moved to another package since, as long as no other has its name.
func Codec(stored *Node, roots []*schema.Node) (typ reflect.Type, ok bool) {
	var namesakes []reflect.Type
	visit := func(n *schema.Node) {
		if n.Kind == schema.Custom && schema.Name(n.Type) == stored.Names[0] && !slices.Contains(namesakes, n.Type) {
			namesakes = append(namesakes, n.Type)
		}
	}
	for _, root := range roots {
		visit(root)
		root.Walk(visit)
	}
	if len(namesakes) > 1 {
		namesakes = slices.DeleteFunc(namesakes, func(t reflect.Type) bool { return t.String() != stored.Names[1] })
	}
	if len(namesakes) != 1 {
		return nil, false
	}
	return namesakes[0], true
}

// HasCustom reports whether any part of l was written by a type's own codec.
func (l *Layout) HasCustom() bool {
	return slices.ContainsFunc(l.Nodes, func(n Node) bool { return n.Kind == Custom })
}

// Compare counts, by name and form, the fields and variants that only the stored layout has, and
// those that only the current one has.
func Compare(stored, current *Layout) (changed, added int) {
	before, after := stored.traits(), current.traits()
	common := 0
	for t := range before {
		if after[t] {
			common++
		}
	}
	return len(before) - common, len(after) - common
}

type trait struct {
	name    string
	kind    Kind
	top     uint64
	integer IntegerForm
}

func (l *Layout) traits() map[trait]bool {
	traits := map[trait]bool{}
	add := func(name string, n *Node) {
		t := trait{name: name, kind: n.Kind, top: n.Top}
		if n.Integer != nil {
			t.integer = *n.Integer
		}
		traits[t] = true
	}
	add("", &l.Nodes[0])
	for _, n := range l.Nodes {
		for _, p := range n.Parts {
			add(p.Name, &l.Nodes[p.Node])
		}
	}
	return traits
}

// HasMessage reports whether a registry's layout has a type of that name.
func (l *Layout) HasMessage(name string) bool {
	return slices.ContainsFunc(l.Nodes[0].Parts, func(p Part) bool { return p.Name == name })
}
