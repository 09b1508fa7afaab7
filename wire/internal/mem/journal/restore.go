package journal

import (
	"bytes"
	"runtime"
	"unsafe"
)

// Restore gives every object in the journal its saved contents, and writes nothing that has not changed.
// Fields tagged "-" stay as they are, unless skipped is set.
func (r *Recorder) Restore(j *Journal, skipped bool) error {
	rest, objects, tree := j.tape, j.objects, j.mode == Tree
	for i := range objects {
		o := &objects[i]
		switch {
		case tree && !o.plan.flat:
			rest.restoreReadable(o, skipped)
		case o.zeroBlocks > 0:
			o.restoreWithZeros(skipped)
		case equal(o.address, o.contents, o.size()):
		case o.plan.flat:
			copy(bytesAt(o.address, o.size()), bytesAt(o.contents, o.size()))
		default:
			o.restoreRaw(skipped)
		}
	}
	// A self-saving value may lie in a map's entry, so the maps come after.
	if err := r.restoreSelves(j, skipped); err != nil {
		return err
	}
	r.scratch.reset()
	for i := range j.maps {
		j.maps[i].restore(&r.scratch, skipped)
	}
	for _, pool := range j.pools {
		pool.empty()
	}
	return nil
}

func (o *object) restoreRaw(skipped bool) {
	p, count := o.plan, o.copied()
	if p.dense {
		p.assignDense(o.address, o.contents, count)
		return
	}
	for i := range count {
		to, from := index(o.address, i, p.size), index(o.contents, i, p.size)
		if skipped || o.wasCleared(to) {
			p.skipped.restore(to, from)
		}
		p.state.restore(to, from)
	}
}

// wasCleared reports whether an element has no fields tagged "-" of its own to keep, as after slices.Delete.
func (o *object) wasCleared(element unsafe.Pointer) bool {
	return o.role == elements && !o.plan.skipped.empty() && isZero(element, o.plan.size)
}

// restoreReadable takes the object's pointers and capacities off the tape.
func (t *tape) restoreReadable(o *object, skipped bool) {
	p := o.plan
	for i := range o.count {
		to, from := index(o.address, i, p.size), index(o.contents, i, p.size)
		if skipped || o.wasCleared(to) {
			p.skipped.restore(to, from)
		}
		for k, offset := range p.state.pointers {
			update(as[unsafe.Pointer](unsafe.Add(to, offset)), t.pointers[k])
		}
		for k, offset := range p.state.capacities {
			update(as[int](unsafe.Add(to, offset)), t.capacities[k])
		}
		t.pointers, t.capacities = t.pointers[len(p.state.pointers):], t.capacities[len(p.state.capacities):]
		p.state.restoreRuns(to, from)
	}
}

func update[T comparable](at *T, value T) {
	if *at != value {
		*at = value
	}
}

func (l *layout) restore(to, from unsafe.Pointer) {
	l.restorePointers(to, from)
	l.restoreRuns(to, from)
}

func (l *layout) restorePointers(to, from unsafe.Pointer) {
	for _, offset := range l.pointers {
		update(as[unsafe.Pointer](unsafe.Add(to, offset)), *as[unsafe.Pointer](unsafe.Add(from, offset)))
	}
}

func (l *layout) restoreRuns(to, from unsafe.Pointer) {
	for _, r := range l.runs {
		restoreBytes(unsafe.Add(to, r.offset), unsafe.Add(from, r.offset), r.size)
	}
}

func restoreBytes(to, from unsafe.Pointer, size uintptr) {
	if !equal(to, from, size) {
		copy(bytesAt(to, size), bytesAt(from, size))
	}
}

func equal(a, b unsafe.Pointer, size uintptr) bool {
	if runtime.GOARCH == "wasm" {
		return equalWords(a, b, size)
	}
	return bytes.Equal(bytesAt(a, size), bytesAt(b, size))
}

// equalWords is for wasm, where the runtime compares one byte at a time, and a word may have any address.
func equalWords(a, b unsafe.Pointer, size uintptr) bool {
	const stride = unsafe.Sizeof([4]uint64{})
	done := uintptr(0)
	for ; done+stride <= size; done += stride {
		x, y := as[[4]uint64](unsafe.Add(a, done)), as[[4]uint64](unsafe.Add(b, done))
		if (x[0]^y[0])|(x[1]^y[1])|(x[2]^y[2])|(x[3]^y[3]) != 0 {
			return false
		}
	}
	return bytes.Equal(bytesAt(a, size)[done:], bytesAt(b, size)[done:])
}
