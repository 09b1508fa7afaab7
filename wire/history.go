package wire

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/instep-netcode/instep/wire/internal/fault"
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/mem/journal"
	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/internal/state"
)

// A History rolls one live state back to its earlier saves. It gives each object its own earlier contents
// at its own address, and writes nothing that has not changed. So constants are safe, and aliases and
// pointer identity survive. It is not safe for concurrent use.
//
// A state is a tree if [ExactFor] accepts its type. It is a graph if it has a method Checksum() uint64, and
// its type is refused or could hold a cycle. A graph has no readable copies and no snapshots. If it holds
// unsafe pointers to memory that nothing else leads to, it must name their types in this method:
//
//	Pointees(name func(unsafe.Pointer, reflect.Type))
type History[T any] struct {
	live     *T
	typed    mem.Typed[T]
	exact    *Exact[T]         // nil for a graph
	recorder *journal.Recorder // nil if assignment copies a T fully
	small    bool              // it does, and a T takes at most 1 KB
}

// A Saved is one save of a [History]. The zero value is ready, and each save reuses its memory.
type Saved[T any] struct {
	state    *T // readable; nil for a graph
	journal  *journal.Journal
	recorder *journal.Recorder
	first    bool
}

// NewHistory returns the history of *live, or an [ErrType] that names the field at fault and the cure.
func NewHistory[T any](live *T) (*History[T], error) {
	h := &History[T]{live: live, typed: mem.TypedFor[T]()}
	exact, err := ExactFor[T]()
	_, hasChecksum := any(live).(interface{ Checksum() uint64 })
	switch {
	case hasChecksum && (err != nil || state.IsRecursive(exact.wide.node)):
		h.recorder = journal.NewRecorder(h.typed.Var(live), journal.Graph)
		return h, nil
	case err != nil:
		return nil, h.withCure(err)
	}
	return treeHistory(live, exact), nil
}

// NewHistoryVersion1 returns a history with the checksums, snapshots and fingerprint that *live had in
// replays of version 1, which had no graphs. The recorded fingerprint tells whether the fields that only
// that version could hold, such as a sync.Once, have been tagged "-" since.
func NewHistoryVersion1[T any](live *T, fingerprint uint64) (*History[T], error) {
	key := version1KeyFor(reflect.TypeFor[T](), schema.Packed, fingerprint)
	exact, err := newExact[T](func(_ reflect.Type, _ string, mode schema.Mode) (*plan, error) {
		key.mode = mode
		return key.plan()
	})
	if err != nil {
		return nil, err
	}
	return treeHistory(live, exact), nil
}

func treeHistory[T any](live *T, exact *Exact[T]) *History[T] {
	h := &History[T]{live: live, typed: mem.TypedFor[T](), exact: exact}
	if !exact.wide.node.Shallow {
		h.recorder = journal.NewRecorder(h.typed.Var(live), journal.Tree)
	}
	h.small = h.recorder == nil && exact.wide.node.Size <= 1<<10
	return h
}

func (h *History[T]) withCure(err error) error {
	return fmt.Errorf("%w. Or give %T a method Checksum() uint64, and it rolls back as it is", err, h.live)
}

// Exact returns the operations on a tree, or nil for a graph.
func (h *History[T]) Exact() *Exact[T] { return h.exact }

// HasMethods reports whether saving, hashing or encoding a tree may call AppendBinary or UnmarshalBinary
// methods of the game's own.
func (h *History[T]) HasMethods() bool { return h.exact != nil && state.HasMethods(h.exact.wide.node) }

// Save records the live state in s. After an error, s must not be restored or read.
func (h *History[T]) Save(s *Saved[T]) error {
	if s.state == nil && h.exact != nil {
		s.state = new(T)
	}
	if h.small {
		*s.state = *h.live
		return nil
	}
	if h.recorder == nil {
		h.assign(s.state, h.live)
		return nil
	}
	return h.record(s, h.recorder)
}

// assign is twice as fast as *dst = *src on 64 KB, since the compiler must allow for overlap.
func (h *History[T]) assign(dst, src *T) { h.typed.Var(dst).Assign(h.typed.Var(src)) }

func (h *History[T]) record(s *Saved[T], recorder *journal.Recorder) error {
	if s.journal == nil {
		s.journal = new(journal.Journal)
		if s.state != nil {
			s.journal.CopyInto(h.typed.Var(s.state))
		}
	}
	s.recorder = recorder
	return h.named(recorder.Save(s.journal))
}

func (h *History[T]) named(err error) error {
	if err == nil {
		return nil
	}
	return fault.In(schema.Name(reflect.TypeFor[T]()), err)
}

// SaveFirst saves a state to which every round goes back. Restoring it restores fields tagged "-" too.
//
// If the state is unbuilt, its methods may not work yet, so it is saved by its structure. Only where that
// leads to memory of unknown type, which shows that something has been built, are they called.
func (h *History[T]) SaveFirst(unbuilt bool) (*Saved[T], error) {
	s := &Saved[T]{first: true}
	switch {
	case h.exact == nil:
		if err := h.record(s, journal.NewRecorder(h.typed.Var(h.live), journal.Structure)); err != nil || !s.journal.Partial() {
			return s, err
		}
	case unbuilt && h.HasMethods():
		if err := h.record(s, journal.NewRecorder(h.typed.Var(h.live), journal.Structure)); err != nil {
			return nil, err
		}
		if !s.journal.Untyped() {
			s.state = new(T)
			journal.Duplicate(h.typed.Var(s.state), h.typed.Var(h.live))
			return s, nil
		}
	}
	s.journal = nil
	return s, h.Save(s)
}

// HashFirst returns a checksum of the live state that calls none of its methods if it is unbuilt.
// It leaves out what only they can tell.
func (h *History[T]) HashFirst(unbuilt bool) (uint64, error) {
	switch {
	case h.exact != nil:
		sum, err := h.exact.hasher.Hash(h.typed.Var(h.live), !unbuilt)
		return sum, h.explain(h.named(err))
	case unbuilt:
		return 0, nil
	}
	return any(h.live).(interface{ Checksum() uint64 }).Checksum(), nil
}

// Hash is [Exact.Hash] for a tree, live or saved. An error for a cycle also says how to make it a graph.
func (h *History[T]) Hash(v *T) (uint64, error) {
	sum, err := h.exact.Hash(v)
	return sum, h.explain(err)
}

func (h *History[T]) explain(err error) error {
	if err != nil && errors.Is(err, ErrValue) && state.IsRecursive(h.exact.wide.node) {
		return h.withCure(err)
	}
	return err
}

// Restore rolls the live state back to s. Fields tagged "-" stay as they are.
func (h *History[T]) Restore(s *Saved[T]) error {
	if h.recorder == nil {
		h.assign(h.live, s.state)
		return nil
	}
	if s.first {
		h.recorder.Forget()
	}
	return h.named(s.recorder.Restore(s.journal, s.first))
}

// Append is [Exact.Append] for a saved tree, or for the live one if s is nil.
func (h *History[T]) Append(dst []byte, s *Saved[T]) (data []byte, err error) {
	switch {
	case s == nil:
		data, err = h.exact.Append(dst, h.live)
	case h.recorder == nil:
		data, err = h.exact.Append(dst, s.state)
	default:
		data, err = h.exact.append(dst, s.state, s.recorder.Origins(s.journal))
	}
	return data, h.explain(err)
}

// Diff returns a difference between two saves. In a graph it is the one nearest to the root.
func (h *History[T]) Diff(a, b *Saved[T]) (d Difference, differs bool) {
	if h.exact != nil {
		return h.exact.Diff(a.state, b.state)
	}
	if found := journal.Diff(a.journal, b.journal); found != nil {
		return Difference(*found), true
	}
	return Difference{}, false
}

// few is how many places a message can name and still be read.
const few = 4

// Suspects names a few places in a save that could make a frame run differently the second time. In a graph
// they are those behind which a rollback restores nothing: closures, channels, handles and fields tagged
// "-". In a tree they are the pointers, to which a snapshot gives new addresses.
func (h *History[T]) Suspects(s *Saved[T]) []string {
	switch {
	case h.recorder == nil:
		return nil
	case h.exact == nil:
		return s.journal.Unseen(few)
	}
	return s.journal.Pointers(few)
}

// Leftovers names a few slices in a save of a tree that now have something past their saved length which
// a rollback or a snapshot does not give back. That matters only to code that reslices them.
func (h *History[T]) Leftovers(s *Saved[T]) []string {
	if h.recorder == nil || h.exact == nil {
		return nil
	}
	return s.journal.Leftovers(few)
}

// Shared names a few objects that changed between two saves of a graph, and to which the save of another
// state leads too, as when both point at one global.
func (h *History[T]) Shared(before, after, other *Saved[T]) []string {
	if h.exact != nil {
		return nil
	}
	return journal.Shared(before.journal, after.journal, other.journal, few)
}

// Unrestored names a few objects of a graph that restoring the save before cannot give back, and that two runs
// from it have left different. Such is a global to which the state first leads in those runs.
func (h *History[T]) Unrestored(before, first, second *Saved[T]) []string {
	if h.exact != nil {
		return nil
	}
	return journal.Unrestored(before.journal, first.journal, second.journal, few)
}

// State returns a readable copy of a tree, which is valid until the next save into s. For a graph it is nil.
func (s *Saved[T]) State() *T { return s.state }

// Size returns about how many bytes the save holds.
func (s *Saved[T]) Size() (size int) {
	if s.state != nil {
		size = int(reflect.TypeFor[T]().Size())
	}
	if s.journal != nil {
		size += s.journal.Size()
	}
	return size
}
