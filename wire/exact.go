package wire

import (
	"reflect"
	"sync"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/mem/journal"
	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/internal/state"
)

// Exact copies, hashes, compares and snapshots a game's state, losing nothing.
// It is safe for concurrent use on different values. For rollbacks, see [History].
//
// Custom codecs, proxies and AfterDecode play no part, as they may change a value. A type
// with its own AppendBinary and UnmarshalBinary is served by those.
type Exact[T any] struct {
	packed, wide *plan // with the tags, and without
	hasher       *state.Hasher
	typed        mem.Typed[T]
}

var exacts sync.Map // reflect.Type to its *Exact

// ExactFor returns the operations on T. If a T cannot be restored exactly, it returns an
// [ErrType] that names the field and the cure.
func ExactFor[T any]() (*Exact[T], error) {
	typ := reflect.TypeFor[T]()
	found, ok := exacts.Load(typ)
	if !ok {
		e, err := newExact[T](newPlan)
		if err != nil {
			return nil, err
		}
		found, _ = exacts.LoadOrStore(typ, e)
	}
	return found.(*Exact[T]), nil
}

func newExact[T any](planOf func(reflect.Type, string, schema.Mode) (*plan, error)) (*Exact[T], error) {
	packed, err := planOf(reflect.TypeFor[T](), "", schema.Packed)
	if err != nil {
		return nil, err
	}
	wide, err := planOf(reflect.TypeFor[T](), "", schema.Wide)
	if err != nil {
		return nil, err
	}
	return &Exact[T]{packed, wide, state.NewHasher(wide.node), mem.TypedFor[T]()}, nil
}

// Copy makes *dst a deep copy of *src, in fresh memory. Nil stays nil, empty stays empty, and
// a pointer, slice or map that src holds twice is held twice by dst. Slices keep their capacity,
// with up to 16 MiB of it spare. Fields tagged "-" are assigned, so the two share what those point at.
//
// A value with AppendBinary and UnmarshalBinary is copied through them. Its destination is
// first given the same shape as the source, so that UnmarshalBinary can restore in place: all
// that the source points at is duplicated, cycles included, except funcs, channels, handles
// such as files, and fields tagged "-". Tag a ROM so.
func (e *Exact[T]) Copy(dst, src *T) error {
	if e.wide.node.Shallow || dst == src {
		*dst = *src
		return nil
	}
	_, err := e.copy(dst, src)
	return err
}

func (e *Exact[T]) copy(dst, src *T) (*journal.Journal, error) {
	j, err := journal.CopyTree(e.typed.Var(dst), e.typed.Var(src))
	return j, e.wide.named(err)
}

// Restore is like Copy, but leaves dst's fields tagged "-" as they are; only elements, entries
// and pointers that dst lacks take theirs from src.
func (e *Exact[T]) Restore(dst, src *T) error {
	if e.wide.node.Shallow || e.typed.Var(dst).Reflect().IsZero() && e.wide.node.Kind == schema.Binary {
		return e.Copy(dst, src)
	}
	fresh := new(T)
	if err := e.Copy(fresh, src); err != nil {
		return err
	}
	if err := state.Graft(e.wide.node, e.typed.Var(fresh), e.typed.Var(dst)); err != nil {
		return e.wide.named(err)
	}
	*dst = *fresh
	return nil
}

// Hash returns a checksum of *v that is the same on every machine. It does not tell nil from
// empty, one NaN from another, or shared memory from copies of it.
func (e *Exact[T]) Hash(v *T) (uint64, error) {
	sum, err := e.hasher.Hash(e.typed.Var(v), true)
	return sum, e.wide.named(err)
}

// Append appends a snapshot of *v: the value as its tags pack it or, if something in it has
// outgrown its tag, at full width. A pointer, slice or map that is met again is written as a
// back-reference. Any other sharing is an [ErrValue] that names the field and the cure.
// Slices keep their capacity, with up to 16 MiB of it spare, but not what lies past their length.
func (e *Exact[T]) Append(dst []byte, v *T) ([]byte, error) {
	return e.append(dst, v, journal.Origins{})
}

func (e *Exact[T]) append(dst []byte, v *T, origins journal.Origins) ([]byte, error) {
	if e.wide.version1 { // It has no trailer.
		return e.encode(dst, e.typed.Var(v), nil, nil)
	}
	value, aliases, err := e.withoutAliases(v, origins)
	if err != nil {
		return dst, err
	}
	spares, err := state.FindSpares(e.wide.node, e.typed.Var(v), origins, aliases)
	if err != nil {
		return dst, e.wide.named(err)
	}
	return e.encode(dst, value, aliases, spares)
}

func (e *Exact[T]) encode(dst []byte, value mem.Var, aliases []state.Alias, spares []state.Spare) ([]byte, error) {
	var w Writer
	w.Reset(dst)
	w.Bool(false)
	if e.packed.program.encode(&w, value) != nil {
		w.Reset(dst)
		w.Bool(true)
		if err := e.wide.program.encode(&w, value); err != nil {
			return dst, e.wide.named(err)
		}
	}
	writeTrailer(&w, aliases, spares)
	return w.Bytes(), nil
}

func (e *Exact[T]) withoutAliases(v *T, origins journal.Origins) (mem.Var, []state.Alias, error) {
	value := e.typed.Var(v)
	aliases, err := state.FindAliases(e.wide.node, value, origins)
	if err == nil && len(aliases) > 0 {
		value, err = state.WithoutAliases(e.wide.node, value, aliases)
	}
	return value, aliases, e.wide.named(err)
}

// writeTrailer writes what a state's encoding does not say about its memory, if there is anything.
func writeTrailer(w *Writer, aliases []state.Alias, spares []state.Spare) {
	if len(aliases) == 0 && len(spares) == 0 {
		return
	}
	writeSlots(w, aliases, func(a state.Alias) (int, int) { return a.Slot, a.First })
	writeSlots(w, spares, func(s state.Spare) (int, int) { return s.Slot, s.Count })
}

// writeSlots writes a list that gives some slots a number each.
func writeSlots[E any](w *Writer, list []E, parts func(E) (slot, number int)) {
	w.Varint(uint64(len(list)))
	previous := 0
	for _, entry := range list {
		slot, number := parts(entry)
		w.Varint(uint64(slot - previous))
		w.Varint(uint64(number))
		previous = slot
	}
}

// Unmarshal loads a snapshot into *v, in fresh memory, and leaves fields tagged "-" as they are.
// After an error *v may be partly overwritten, so give it a Copy of a state that matters.
func (e *Exact[T]) Unmarshal(data []byte, v *T) error {
	return e.wide.named(e.unmarshal(data, v))
}

func (e *Exact[T]) unmarshal(data []byte, v *T) error {
	value := e.typed.Var(v)
	if err := state.Detach(e.wide.node, value, e.wide.version1); err != nil {
		return err
	}
	var r Reader
	if err := e.decode(&r, data, value); err != nil {
		return err
	}
	if e.wide.version1 { // It has no trailer.
		return fault.Wrap(ErrData, r.Finish())
	}
	aliases, spares := readTrailer(&r)
	if r.Finish() != nil {
		return fault.Wrap(ErrData, r.Err())
	}
	moved, err := state.Reserve(e.wide.node, value, spares)
	if err != nil {
		return fault.Wrap(ErrData, err)
	}
	// UnmarshalBinary may point a value at its own parts, so it must run where the value will stay.
	if moved {
		if err := e.decode(&r, data, value); err != nil {
			return err
		}
	}
	if len(aliases) == 0 {
		return nil
	}
	return fault.Wrap(ErrData, state.Link(e.wide.node, value, aliases))
}

// decode reads a snapshot up to its trailer.
func (e *Exact[T]) decode(r *Reader, data []byte, value mem.Var) error {
	r.Reset(data)
	layout := e.packed
	if r.Bool() {
		layout = e.wide
	}
	r.version1 = layout.version1
	return layout.program.decode(r, value)
}

// readTrailer reads nothing if only the last byte's padding is left, or if both lists would be empty.
func readTrailer(r *Reader) (aliases []state.Alias, spares []state.Spare) {
	if r.Remaining() < 8 {
		return nil, nil
	}
	start := *r
	aliases = readSlots(r, func(slot, first int) state.Alias { return state.Alias{Slot: slot, First: first} })
	spares = readSlots(r, func(slot, count int) state.Spare { return state.Spare{Slot: slot, Count: count} })
	if len(aliases) == 0 && len(spares) == 0 {
		*r = start
	}
	return aliases, spares
}

func readSlots[E any](r *Reader, entry func(slot, number int) E) (list []E) {
	const leastBits, most = 2 * 8, 1<<30 - 1
	number := func() int { return int(min(r.Varint(), most)) }
	count := number()
	if !r.Has(uint64(count) * leastBits) {
		return nil
	}
	slot := 0
	for range count {
		slot = min(slot+number(), most)
		list = append(list, entry(slot, number()))
	}
	return list
}

// Check looks for what the type alone cannot show: sharing that a snapshot cannot express,
// and values that do not fit their tags. It allocates.
func (e *Exact[T]) Check(v *T) error {
	value, _, err := e.withoutAliases(v, journal.Origins{})
	if err != nil {
		return err
	}
	return e.wide.named(e.packed.program.encode(new(Writer), value))
}

// CheckSharing is the part of Check whose faults make Append fail: cycles, pointers into the
// middle of something, and slices that overlap. A value outside its tag only makes snapshots larger.
func (e *Exact[T]) CheckSharing(v *T) error {
	_, err := state.FindAliases(e.wide.node, e.typed.Var(v), journal.Origins{})
	return e.wide.named(err)
}

// A Difference is a place where two states differ, and what each has there.
type Difference struct{ Path, A, B string }

// Diff returns the first difference that Hash would see, in the order of the fields.
func (e *Exact[T]) Diff(a, b *T) (d Difference, differs bool) {
	if found := state.Diff(e.wide.node, e.typed.Var(a), e.typed.Var(b)); found != nil {
		return Difference(*found), true
	}
	return Difference{}, false
}

// Size returns about how many bytes a copy of *v holds. It makes one to find out.
func (e *Exact[T]) Size(v *T) int {
	size := int(e.wide.node.Size)
	if e.wide.node.Shallow {
		return size
	}
	j, _ := e.copy(new(T), v) // Copy reports a failure
	return size + j.Size()
}

// Fingerprint identifies the layout of T and the names of its fields.
// It does not depend on package paths or on the machine.
func (e *Exact[T]) Fingerprint() uint64 { return e.packed.fingerprint() }
