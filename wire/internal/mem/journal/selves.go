package journal

import (
	"bytes"
	"unsafe"
)

// selves are the values in a tree that save themselves, with AppendBinary and UnmarshalBinary.
type selves struct {
	saved []self
	tape  tape
	data  []byte

	// UnmarshalBinary restores in place, so a readable copy is first given the shape of its original. That is
	// slow, so a shape is used again while the same original is copied to the same address.
	shapes, earlierShapes map[unsafe.Pointer]shape
}

type self struct {
	link     *link
	address  unsafe.Pointer
	contents unsafe.Pointer // raw bytes of the value alone
	end      int            // of what AppendBinary gave, in data
	object   int            // with offset, for errors
	offset   uintptr
}

type shape struct {
	original unsafe.Pointer
	epoch    int
	size     int
}

func (s *selves) reset() {
	clear(s.saved)
	clear(s.earlierShapes)
	s.saved, s.data = s.saved[:0], s.data[:0]
	s.shapes, s.earlierShapes = s.earlierShapes, s.shapes
	s.tape.reset()
}

func (s *selves) size() int {
	size := len(s.data)
	for _, shape := range s.shapes {
		size += shape.size
	}
	return size
}

func (r *Recorder) saveSelf(l *link, from, to unsafe.Pointer, offset uintptr) {
	s, p := &r.journal.selves, l.elem
	start := len(s.data)
	err := l.node.Marshaled(varAt(l.node.Mem, from), func(data []byte) error {
		s.data = append(s.data, data...)
		return nil
	})
	if err == nil {
		err = r.copySelf(l, from, to, s.data[start:])
	}
	if err != nil {
		r.fail(offset, l.typ, err)
		return
	}
	contents := r.raw(p.size)
	copy(bytesAt(contents, p.size), bytesAt(from, p.size))
	s.tape.keepAlive(p.state.pointers, from, 1, 0)
	s.tape.keepAlive(p.skipped.pointers, from, 1, 0)
	s.saved = append(s.saved, self{l, from, contents, len(s.data), r.current, offset})
}

func (r *Recorder) copySelf(l *link, from, to unsafe.Pointer, data []byte) error {
	s, p := &r.journal.selves, l.elem
	if len(p.links) == 0 {
		p.assign(to, from)
		return nil
	}
	if s.shapes == nil {
		s.shapes = map[unsafe.Pointer]shape{}
	}
	// The entries of a map come in any order, so their addresses say nothing.
	earlier := s.earlierShapes[to]
	if earlier.original == from && earlier.epoch == r.epoch && r.journal.objects[r.current].role != mapValues {
		p.skipped.assign(to, from)
		if l.node.Unmarshal(varAt(l.node.Mem, to), data) == nil {
			s.shapes[to] = earlier
			return nil
		}
	}
	s.shapes[to] = shape{from, r.epoch, duplicate(l.typ, to, from)}
	return l.node.Unmarshal(varAt(l.node.Mem, to), data)
}

func (r *Recorder) restoreSelves(j *Journal, skipped bool) error {
	start := 0
	for i := range j.selves.saved {
		s := &j.selves.saved[i]
		data := j.selves.data[start:s.end:s.end]
		start = s.end
		if err := r.restoreSelf(s, data, skipped); err != nil {
			return j.locate(s.object, s.offset, s.link.typ, err)
		}
	}
	return nil
}

func (r *Recorder) restoreSelf(s *self, data []byte, skipped bool) error {
	p, node := s.link.elem, s.link.node
	live := varAt(node.Mem, s.address)
	if skipped {
		p.skipped.restore(s.address, s.contents)
	}
	if s.link.typ == r.plan.typ && s.address == r.root { // nothing can have taken the whole state's place
		return node.Unmarshal(live, data)
	}
	// Another value may have been assigned here, such as a constant. UnmarshalBinary must not write into that.
	if p.pointsElsewhere(s.address, s.contents) {
		p.state.restore(s.address, s.contents)
		return node.Unmarshal(live, data)
	}
	unchanged := false
	err := node.Marshaled(live, func(current []byte) error {
		unchanged = bytes.Equal(current, data)
		return nil
	})
	if err == nil && unchanged {
		return nil
	}
	return node.Unmarshal(live, data)
}

func (p *plan) pointsElsewhere(value, saved unsafe.Pointer) bool {
	for _, offset := range p.state.pointers {
		if *as[unsafe.Pointer](unsafe.Add(value, offset)) != *as[unsafe.Pointer](unsafe.Add(saved, offset)) {
			return true
		}
	}
	return false
}
