package wire

import (
	"reflect"
	"sync"

	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/internal/state"
)

// Exact copies, hashes, compares and snapshots a game's state, losing nothing.
// It is safe for concurrent use on different values.
//
// A state owns all that it points at, except through fields tagged "-" and pointers into
// a table ([DefineTable]). Custom codecs, proxies and AfterDecode play no part, as they may
// change a value. A type with its own AppendBinary and UnmarshalBinary is served by those.
type Exact[T any] struct{ *exact }

type exact struct {
	packed, wide *plan // with the tags, and without
	copier       *state.Copier
	hasher       *state.Hasher
}

var exacts sync.Map // reflect.Type to *exact

// ExactFor returns the operations on T. If a T cannot be restored exactly, it returns an
// [ErrType] that names the field and the cure.
func ExactFor[T any]() (*Exact[T], error) {
	typ := reflect.TypeFor[T]()
	found, ok := exacts.Load(typ)
	if !ok {
		packed, err := newPlan(typ, "", schema.Packed)
		if err != nil {
			return nil, err
		}
		wide, err := newPlan(typ, "", schema.Wide)
		if err != nil {
			return nil, err
		}
		found, _ = exacts.LoadOrStore(typ, &exact{packed, wide, state.NewCopier(wide.node), state.NewHasher(wide.node)})
	}
	return &Exact[T]{found.(*exact)}, nil
}

// Copy makes *dst a deep copy of *src, in the storage that dst already has. Nil stays nil
// and empty stays empty. Fields tagged "-" are assigned, so the two share what those point at.
//
// A value with AppendBinary and UnmarshalBinary is copied through them. If its destination
// is still zero, that is first given the same shape as the source, so that UnmarshalBinary
// can restore in place: all that the source points at is duplicated, cycles included,
// except funcs, channels, handles such as files, and fields tagged "-". Tag a ROM so.
func (e *Exact[T]) Copy(dst, src *T) error { return e.copy(dst, src, false) }

// Restore rolls *dst back to *src. It is like Copy, but leaves fields tagged "-" as they
// are; only elements, entries and pointers that dst lacks take theirs from src.
func (e *Exact[T]) Restore(dst, src *T) error { return e.copy(dst, src, true) }

func (e *Exact[T]) copy(dst, src *T, keep bool) error {
	if e.wide.node.Shallow {
		// For *dst = *src the compiler must allow for overlap, and copies 64 KB at half this speed.
		mem.At[[1]T](mem.Of(dst))[0] = *src
		return nil
	}
	if err := e.copier.Copy(mem.Of(dst), mem.Of(src), keep); err != nil {
		return e.wide.named(err)
	}
	return nil
}

// Hash returns a checksum of *v that is the same on every machine.
// It does not tell nil from empty, nor one NaN from another.
func (e *Exact[T]) Hash(v *T) (uint64, error) {
	sum, err := e.hasher.Hash(mem.Of(v))
	return sum, e.wide.named(err)
}

// Append appends a snapshot of *v: one bit, then the value as its tags pack it or, if
// something in it has outgrown its tag, at full width.
func (e *Exact[T]) Append(dst []byte, v *T) ([]byte, error) {
	var w Writer
	w.Reset(dst)
	w.Bool(false)
	if e.packed.program.encode(&w, e.wide.typ.Var(v)) == nil {
		return w.Bytes(), nil
	}
	w.Reset(dst)
	w.Bool(true)
	if err := e.wide.program.encode(&w, e.wide.typ.Var(v)); err != nil {
		return dst, e.wide.named(err)
	}
	return w.Bytes(), nil
}

// Unmarshal restores a snapshot into *v in place, leaving fields tagged "-" as they are.
// After an error *v may be partly overwritten, so give it a Copy of a state that matters.
func (e *Exact[T]) Unmarshal(data []byte, v *T) error {
	var r Reader
	r.Reset(data)
	if r.Bool() {
		return e.wide.decodeRest(&r, e.wide.typ.Var(v))
	}
	return e.packed.decodeRest(&r, e.wide.typ.Var(v))
}

// Check looks for what the type alone cannot show: shared or cyclic pointers, slices or
// maps that share storage, and values that do not fit their tags. It allocates.
func (e *Exact[T]) Check(v *T) error {
	if err := e.CheckSharing(v); err != nil {
		return err
	}
	_, err := e.packed.append(nil, e.wide.typ.Var(v))
	return err
}

// CheckSharing is the part of Check whose faults make a copy behave differently from its
// original. A value outside its tag only makes snapshots larger.
func (e *Exact[T]) CheckSharing(v *T) error {
	return e.wide.named(state.CheckSharing(e.wide.node, mem.Of(v)))
}

// A Difference is a place where two states differ, and what each has there.
type Difference struct{ Path, A, B string }

// Diff returns the first difference that Hash would see, in the order of the fields.
func (e *Exact[T]) Diff(a, b *T) (d Difference, differs bool) {
	if found := state.Diff(e.wide.node, mem.Of(a), mem.Of(b)); found != nil {
		return Difference(*found), true
	}
	return Difference{}, false
}

// Size returns about how many bytes a copy of *v holds. It follows every pointer.
func (e *Exact[T]) Size(v *T) int { return state.Size(e.wide.node, mem.Of(v)) }

// Fingerprint identifies the layout of T and the names of its fields.
// It does not depend on package paths or on the machine.
func (e *Exact[T]) Fingerprint() uint64 { return e.packed.fingerprint() }
