package wire

import (
	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/pack"
)

// Elements that are nothing but words go through the interpreter in batches, one leaf at a
// time, so that finding out what a leaf is costs nothing per element.

const (
	batchSize  = 32 // elements
	batchWords = 4  // in an element, at most
	batchLeast = 4  // elements; fewer are quicker one by one
)

// A column is one word of each element in a batch.
type column []uint64

func (p *program) batches() bool {
	for i := range p.steps {
		if p.steps[i].kind != wordStep {
			return false
		}
	}
	return len(p.steps) <= batchWords
}

// encodeBatches returns how many elements it wrote. It stops short of any that is at fault.
func (p *program) encodeBatches(w *Writer, first mem.Ptr, count int) (done int) {
	var columns [batchWords][batchSize]uint64
	for count-done >= batchLeast {
		n := min(count-done, batchSize)
		for k := range p.steps {
			if !p.steps[k].word.packColumn(columns[k][:n], mem.Index(first, done, p.size), p.size) {
				return done
			}
		}
		for i := range n {
			for k := range p.steps {
				w.Uint(columns[k][i], p.steps[k].word.bits)
			}
		}
		done += n
	}
	return done
}

// decodeBatches is the reverse of encodeBatches, for elements of the given number of bits.
func (p *program) decodeBatches(r *Reader, first mem.Ptr, count, bits int) (done int) {
	var columns [batchWords][batchSize]uint64
	for count-done >= batchLeast {
		n := min(count-done, batchSize)
		if uint64(n*bits) > r.end-r.pos {
			return done
		}
		start := r.pos
		for k := range p.steps {
			words := column(columns[k][:n])
			for i := range words {
				words[i] = r.peekAt(start + uint64(i*bits))
			}
			if !p.steps[k].word.unpackColumn(words, mem.Index(first, done, p.size), p.size) {
				return done
			}
			start += uint64(p.steps[k].word.bits)
		}
		r.pos += uint64(n * bits)
		done += n
	}
	return done
}

func (w *word) packColumn(words column, first mem.Ptr, stride uintptr) (ok bool) {
	clear(words)
	for j := range w.all {
		l := &w.all[j]
		at, weight := mem.Add(first, l.offset), uint64(1)<<l.shift
		switch l.group {
		case of8:
			ok = packIntegerColumn(words, at, stride, uint8(l.min), l.top, weight)
		case of16:
			ok = packIntegerColumn(words, at, stride, uint16(l.min), l.top, weight)
		case of32:
			ok = packIntegerColumn(words, at, stride, uint32(l.min), l.top, weight)
		case of64:
			ok = packIntegerColumn(words, at, stride, l.min, l.top, weight)
		case floats:
			var over uint64
			for i := range words {
				code := l.node.Grid.Code(float64(*(*float32)(mem.Index(at, i, stride))))
				words[i], over = words[i]|code*weight, over|code
			}
			ok = int64(over) >= 0
		default:
			ok = true
			for i := range words {
				code := l.node.Code(mem.Index(at, i, stride))
				words[i], ok = words[i]|code*weight, ok && code <= l.top
			}
		}
		if !ok {
			return false
		}
	}
	return true
}

func (w *word) unpackColumn(words column, first mem.Ptr, stride uintptr) (ok bool) {
	for j := range w.all {
		l := &w.all[j]
		at := mem.Add(first, l.offset)
		switch l.group {
		case of8:
			ok = unpackIntegerColumn[uint8](words, at, stride, *l)
		case of16:
			ok = unpackIntegerColumn[uint16](words, at, stride, *l)
		case of32:
			ok = unpackIntegerColumn[uint32](words, at, stride, *l)
		case of64:
			ok = unpackIntegerColumn[uint64](words, at, stride, *l)
		case floats:
			var highest uint64
			for i, bits := range words {
				code := bits >> (l.shift & 63) & l.mask
				*(*float32)(mem.Index(at, i, stride)), highest = pack.Value32(code, l.node.Grid.Origin, l.node.Grid.Stride), max(highest, code)
			}
			ok = highest <= l.top
		default:
			ok = true
			for i, bits := range words {
				code := bits >> (l.shift & 63) & l.mask
				ok = ok && code <= l.top && l.node.Set(mem.Index(at, i, stride), code)
			}
		}
		if !ok {
			return false
		}
	}
	return true
}

type unsigned interface {
	uint8 | uint16 | uint32 | uint64
}

func packIntegerColumn[T unsigned](words column, at mem.Ptr, stride uintptr, least T, top, weight uint64) bool {
	for i := range words {
		code := uint64(*(*T)(mem.Index(at, i, stride)) - least)
		if code > top {
			return false
		}
		words[i] |= code * weight
	}
	return true
}

func unpackIntegerColumn[T unsigned](words column, at mem.Ptr, stride uintptr, l leaf) bool {
	for i, bits := range words {
		code := bits >> (l.shift & 63) & l.mask
		if code > l.top {
			return false
		}
		*(*T)(mem.Index(at, i, stride)) = T(code + l.min)
	}
	return true
}
