// Package journal saves all the memory that a value leads to, and later gives each object its earlier
// contents back at its own address. So a restore keeps aliases and cycles, and never writes a constant.
//
// It works by raw address inside, and takes only checked variables from outside.
package journal

import (
	"reflect"
	"unsafe"

	"github.com/instep-netcode/instep/wire/internal/mem"
)

// A Mode is a way of saving.
type Mode uint8

const (
	// Tree also makes a readable copy, and leaves self-saving values to their methods. The type must have a
	// Wide schema. Slices are saved to their length.
	Tree Mode = iota
	// Graph saves by structure alone, and slices to their capacity. It fails on what it could not restore.
	Graph
	// Structure is Graph, except that it passes over what it could not restore.
	Structure
)

// A Journal is one save. The zero value is ready, and each save reuses the memory of the one before.
type Journal struct {
	mode    Mode
	objects []object // the root is first
	tape    tape     // of the objects, in their order
	maps    []savedMap
	pools   []savedPool
	selves  selves
	store   store
	stale   int // how many objects the save before had

	readable     unsafe.Pointer
	readableType reflect.Type

	partial bool
	untyped bool // it holds an unsafe pointer or a reflect.Value
}

// An object is a value, or a run of an array's elements, as it was when saved.
type object struct {
	address unsafe.Pointer
	// contents is the readable copy in a tree. Otherwise it is raw bytes, whose pointers keep nothing alive.
	contents unsafe.Pointer
	plan     *plan
	count    int // the elements saved
	length   int // those of them that are in use
	capacity int // from address to the array's end
	// zeroBlocks at the end were all zero. Contents has room for them, but holds only the copied elements.
	zeroBlocks uint16

	// Where it was first reached, for errors.
	role   role
	parent int32
	offset uintptr // within the parent
}

// A role is what an object is to its parent.
type role uint8

const (
	pointee role = iota
	elements
	mapKeys
	mapValues
	named // by the state's Pointees method
)

func (o *object) size() uintptr { return uintptr(o.count) * o.plan.size }

// A tape holds what the objects' contents cannot. For a tree, those are the original pointers and capacities,
// in order. For raw bytes, they are pointers that keep their targets alive.
type tape struct {
	pointers   []unsafe.Pointer
	capacities []int
}

func (t *tape) reset() {
	clear(t.pointers)
	t.pointers, t.capacities = t.pointers[:0], t.capacities[:0]
}

// CopyInto says where saves in Tree mode put the readable copy. All that it points at is the journal's,
// and is overwritten by the next save.
func (j *Journal) CopyInto(v mem.Var) { j.readable, j.readableType = addressOf(v), v.Type().Reflect() }

// Partial reports whether a save in Structure mode met memory that it could not follow.
func (j *Journal) Partial() bool { return j.partial }

// Untyped reports whether the save met an unsafe pointer, or anything else that Duplicate cannot copy.
func (j *Journal) Untyped() bool { return j.untyped || j.partial }

// Size returns about how many bytes the journal holds.
func (j *Journal) Size() int {
	size := len(j.objects)*int(unsafe.Sizeof(object{})) + len(j.tape.pointers)*int(wordSize)
	for i := range j.maps {
		size += j.maps[i].copySize()
	}
	return size + j.store.size() + j.selves.size()
}

// finish lets go of the objects that only the save before had.
func (j *Journal) finish() { clear(j.objects[len(j.objects):max(j.stale, len(j.objects))]) }

func (j *Journal) reset(mode Mode) {
	j.stale = len(j.objects)
	clear(j.maps)
	clear(j.pools)
	j.objects, j.maps, j.pools = j.objects[:0], j.maps[:0], j.pools[:0]
	j.mode, j.partial, j.untyped = mode, false, false
	j.tape.reset()
	j.selves.reset()
	j.store.reset()
}
