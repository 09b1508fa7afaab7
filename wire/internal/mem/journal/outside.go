package journal

import (
	"reflect"

	"github.com/instep-netcode/instep/wire/internal/address"
)

// This file finds the memory in a graph that outlives a run, as a global does. A journal keeps its objects
// alive, so two journals that hold one address hold the same object.

// Shared names the first few objects that changed from one save to the next, and that a save of another
// state holds too.
func Shared(before, after, other *Journal, most int) []string {
	return changes(before, after, other.addresses().Has, most)
}

// Unrestored names the first few objects that two runs from one save both came to, and left different,
// although that save does not hold them.
func Unrestored(before, first, second *Journal, most int) []string {
	restored := before.addresses()
	return changes(first, second, func(k address.Key) bool { return !restored.Has(k) }, most)
}

func (j *Journal) addresses() *address.Set {
	set := new(address.Set)
	set.Reset()
	for i := range j.objects {
		set.Add(j.objects[i].key())
	}
	for i := range j.maps {
		set.Add(j.maps[i].key())
	}
	return set
}

func (o *object) key() address.Key { return o.plan.keyAt(o.address) }

func (m *savedMap) key() address.Key { return address.Key{Address: uintptr(m.address)} }

// changes names the wanted objects and maps that both saves hold, with different contents.
func changes(a, b *Journal, wanted func(address.Key) bool, most int) (names []string) {
	objects := byKey(a.objects, (*object).key, wanted)
	for i := 0; i < len(b.objects) && len(objects) > 0 && len(names) < most; i++ {
		o := &b.objects[i]
		if old := objects[o.key()]; old != nil && o.differsFrom(old) {
			names = append(names, b.nameOf(i))
		}
	}
	maps := byKey(a.maps, (*savedMap).key, wanted)
	for i := 0; i < len(b.maps) && len(names) < most; i++ {
		m := &b.maps[i]
		if old := maps[m.key()]; old != nil && m.digest() != old.digest() {
			names = append(names, withType(b.path(m.parent, m.offset, m.link.typ), m.link.typ))
		}
	}
	return names
}

func byKey[T any](list []T, keyOf func(*T) address.Key, wanted func(address.Key) bool) map[address.Key]*T {
	found := map[address.Key]*T{}
	for i := range list {
		if k := keyOf(&list[i]); wanted(k) {
			found[k] = &list[i]
		}
	}
	return found
}

func (o *object) differsFrom(old *object) bool {
	o.fillInZeros()
	old.fillInZeros()
	return !equal(o.contents, old.contents, min(o.size(), old.size()))
}

func (j *Journal) nameOf(at int) string {
	o := &j.objects[at]
	switch o.role {
	case named:
		return j.element(o, 0)
	case elements:
		return withType(j.path(int(o.parent), o.offset, nil), reflect.SliceOf(o.plan.typ))
	}
	return withType(j.path(int(o.parent), o.offset, nil), reflect.PointerTo(o.plan.typ))
}

// withType adds the type, since a path through a library's private fields says little alone.
func withType(path string, t reflect.Type) string { return path + " (a " + t.String() + ")" }
