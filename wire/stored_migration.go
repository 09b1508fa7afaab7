package wire

import (
	"cmp"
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

// A candidate is a route, and the plan of its first type.
type candidate[T any] struct {
	route[T]
	plan *plan
}

// nearestRoute is for a file of a type that no route starts from. It must not bypass a migration that it
// is older than, nor repeat one that it is newer than. Only the types tell which, and never the values:
// between migrations a type grows, so the file's is older than a type that holds all that it could.
func nearestRoute[T any](file *storedFile, candidates []candidate[T]) (route[T], error) {
	stored, _, err := file.read()
	if err != nil {
		return route[T]{}, err
	}
	byFit := map[layout.Fit][]candidate[T]{}
	for _, c := range candidates {
		fit := layout.FitOf(stored, c.plan.node, layoutCodecs)
		byFit[fit] = append(byFit[fit], c)
	}
	direct := candidates[0]
	holding := byFit[layout.Holds]
	if len(holding) == 0 {
		narrowing := byFit[layout.Narrows]
		if len(narrowing) == 0 || narrowing[len(narrowing)-1].plan == direct.plan {
			return direct.route, nil // If that fails, it names the field.
		}
		return route[T]{}, unclearRoute(direct.start, narrowing[len(narrowing)-1].start)
	}
	nearer := func(a, b candidate[T]) int {
		changedA, addedA := layout.Compare(stored, schemaOfPlan(a.plan).layout)
		changedB, addedB := layout.Compare(stored, schemaOfPlan(b.plan).layout)
		if changedA == 0 && changedB == 0 {
			return cmp.Compare(addedA, addedB)
		}
		return cmp.Compare(changedA, changedB)
	}
	nearest := slices.MinFunc(holding, nearer)
	for _, other := range holding {
		if other.plan == nearest.plan {
			continue
		}
		// If the nearest has something that the other lacks, the file may be from after that was removed.
		hasGrown := layout.FitOf(schemaOfPlan(nearest.plan).layout, other.plan.node, layoutCodecs) == layout.Holds
		if !hasGrown || nearer(nearest, other) == 0 {
			return route[T]{}, unclearRoute(nearest.start, other.start)
		}
	}
	return nearest.route, nil
}

func unclearRoute(a, b reflect.Type) error {
	return fault.New(ErrChanged, "the data may be as much like a %v as a %v, so it is not clear which migrations it has had; "+
		"give Load a wire.Migrate from the very struct that was saved", a, b)
}
