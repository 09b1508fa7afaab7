package pack

import (
	"cmp"
	"slices"
)

// An Entry is a key and a value of a map.
type Entry[K cmp.Ordered, V any] struct {
	Key   K
	Value V
}

// smallMap is how many entries are kept on the stack, and are sorted as they arrive.
const smallMap = 16

// Room returns an empty list for the entries of a map. It is inlined, so a small map needs
// no allocation.
func Room[M ~map[K]V, K cmp.Ordered, V any](M) []Entry[K, V] { return make([]Entry[K, V], 0, smallMap) }

// Sorted returns the entries of m in order of key, in the given room if it is enough.
func Sorted[M ~map[K]V, K cmp.Ordered, V any](room []Entry[K, V], m M) []Entry[K, V] {
	entries := slices.Grow(room, len(m))
	small := len(m) <= smallMap
	for key, value := range m {
		i := len(entries)
		entries = entries[:i+1]
		for ; small && i > 0 && key < entries[i-1].Key; i-- {
			entries[i] = entries[i-1]
		}
		entries[i] = Entry[K, V]{key, value}
	}
	if !small {
		slices.SortFunc(entries, func(a, b Entry[K, V]) int { return cmp.Compare(a.Key, b.Key) })
	}
	return entries
}

// Store makes m, or a new map if it is nil, hold these entries and no others.
func Store[M ~map[K]V, K cmp.Ordered, V any](m M, entries []Entry[K, V]) M {
	if m == nil {
		m = make(M, len(entries))
	}
	clear(m)
	for i := range entries {
		m[entries[i].Key] = entries[i].Value
	}
	return m
}
