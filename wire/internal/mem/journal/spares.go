package journal

import (
	"unsafe"

	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// spares is the capacity that the slices of a readable copy have been given beyond their lengths.
type spares struct {
	counts map[unsafe.Pointer]int // by the address of the copy
	bytes  uintptr
}

// CopyTree makes *dst a readable copy of *src that may also be changed, so its slices keep their capacity.
// Each of many slices of one array gets room of its own, so that is bounded as it is in a snapshot.
func CopyTree(dst, src mem.Var) (*Journal, error) {
	j := new(Journal)
	j.CopyInto(dst)
	r := NewRecorder(src, Tree)
	r.spares = &spares{counts: map[unsafe.Pointer]int{}}
	return j, r.Save(j)
}

func (r *Recorder) roomWithSpare(o *object) unsafe.Pointer {
	size := o.spareSize()
	if size == 0 || size > schema.MaxSpare-r.spares.bytes {
		return r.room(o.plan, o.count)
	}
	contents := r.room(o.plan, o.capacity)
	r.spares.counts[contents] = o.capacity - o.length
	r.spares.bytes += size
	return contents
}

func (s *spares) of(contents unsafe.Pointer) int {
	if s == nil {
		return 0
	}
	return s.counts[contents]
}
