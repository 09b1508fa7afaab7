package wire

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/layout"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// A Migration makes a T from the stored form of an earlier type. See [Migrate].
type Migration[T any] struct{ routes []route[T] }

// Migrate returns the migration that decodes an Old and hands it to upgrade. The earlier
// migrations, which lead to Old, are followed first where they apply.
func Migrate[Old, T any](upgrade func(old *Old, v *T) error, earlier ...Migration[Old]) Migration[T] {
	var m Migration[T]
	for _, toOld := range routesTo(earlier) {
		m.routes = append(m.routes, route[T]{toOld.start, func(file *storedFile, v *T) error {
			old := new(Old)
			if err := toOld.load(file, old); err != nil {
				return err
			}
			if _, err := detachFor(file, v); err != nil {
				return err
			}
			return upgrade(old, v)
		}})
	}
	return m
}

// A route decodes a file into the type that it starts from, and upgrades that to a T.
type route[T any] struct {
	start reflect.Type
	load  func(file *storedFile, v *T) error
}

// routesTo returns the direct route first, and then those of the migrations.
func routesTo[T any](migrations []Migration[T]) []route[T] {
	routes := []route[T]{{reflect.TypeFor[T](), loadDirectly[T]}}
	for _, m := range migrations {
		routes = append(routes, m.routes...)
	}
	return routes
}

func detachFor[T any](file *storedFile, v *T) (*plan, error) {
	p, err := file.planFor(reflect.TypeFor[T]())
	if err == nil {
		layout.Detach(p.node, reflect.ValueOf(v).Elem())
	}
	return p, err
}

func loadDirectly[T any](file *storedFile, v *T) error {
	p, err := detachFor(file, v)
	if err != nil {
		return err
	}
	if p.fingerprint() == file.fingerprint {
		return p.unmarshal(file.body, p.node.Mem.Pointee(reflect.ValueOf(v)))
	}
	return file.assignTo(p, reflect.ValueOf(v).Elem())
}

func (f *storedFile) assignTo(p *plan, v reflect.Value) error {
	_, value, err := f.read()
	if err != nil {
		return err
	}
	return p.named(layout.Assign(p.node, v, value, layoutCodecs))
}

// chooseRoute prefers a route from the very type that was saved.
func chooseRoute[T any](file *storedFile, routes []route[T]) (route[T], error) {
	var candidates []candidate[T]
	for i, r := range routes {
		p, err := file.planFor(r.start)
		switch {
		case err != nil && i > 0 && isOfVersion1(r.start): // so no later file can be of this type
		case err != nil || p.fingerprint() == file.fingerprint:
			return r, err
		case !slices.ContainsFunc(candidates, func(c candidate[T]) bool { return c.plan == p }):
			candidates = append(candidates, candidate[T]{route: r, plan: p})
		}
	}
	if own := candidates[0].plan; file.version == 1 {
		return route[T]{}, own.named(fault.New(ErrChanged, "the data is of version 1, which has no schema, and its fingerprint "+
			"is %016x where this type's is %016x; keep the old struct under another name, and give Load a wire.Migrate from it",
			file.fingerprint, own.fingerprint()))
	}
	if len(candidates) == 1 {
		return routes[0], nil
	}
	return nearestRoute(file, candidates)
}

func isOfVersion1(typ reflect.Type) bool {
	_, err := version1Plan(typ, "", schema.Message)
	return err == nil
}

// A candidate is a route, and how its first type differs from the one that was saved.
type candidate[T any] struct {
	route[T]
	plan           *plan
	changed, added int
}

// nearestRoute is for a file of a type that no route starts from. It may be older than a
// migration, and then must not bypass it. Types mostly grow, so among those that the data fits,
// the right one has the fewest of the stored fields changed, and then the fewest added.
func nearestRoute[T any](file *storedFile, candidates []candidate[T]) (route[T], error) {
	stored, _, err := file.read()
	if err != nil {
		return route[T]{}, err
	}
	var fitting []candidate[T]
	for _, c := range candidates {
		if !errors.Is(file.assignTo(c.plan, reflect.New(c.start).Elem()), ErrChanged) {
			c.changed, c.added = layout.Compare(stored, schemaOfPlan(c.plan).layout)
			fitting = append(fitting, c)
		}
	}
	if len(fitting) == 0 {
		return candidates[0].route, nil // which fails, and names the field
	}
	nearer := func(a, b candidate[T]) int {
		if a.changed == 0 && b.changed == 0 {
			return cmp.Compare(a.added, b.added)
		}
		return cmp.Compare(a.changed, b.changed) // a tie goes to the newer type, which comes first
	}
	slices.SortStableFunc(fitting, nearer)
	if len(fitting) > 1 && fitting[1].changed == 0 && nearer(fitting[0], fitting[1]) == 0 {
		return route[T]{}, fault.New(ErrChanged, "the data is as much like a %v as a %v; give Load a wire.Migrate from the "+
			"very struct that was saved", fitting[0].start, fitting[1].start)
	}
	return fitting[0].route, nil
}
