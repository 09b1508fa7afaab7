package mem

import (
	"encoding/binary"
	"math"
	"reflect"
	"unsafe"
)

// A Gather copies numbers from memory to their image: little-endian, with no padding, with 64 bits for an
// int, and with one form for all NaNs. Over a list it does each move for all the elements at once, so that
// choosing the move costs nothing per element.
type Gather struct {
	outer  *Type
	size   uintptr // of the image
	moves  []move
	floats []move // each float, to give NaNs one form
	probes []probe
}

type move struct {
	from, to, size uintptr
	convert        *Type // an int of 32 bits, or any number on a big-endian machine
}

// A probe tests the one or two floats in a word of the image at once: adding one to an
// exponent that is all ones, as a NaN's is, carries into the sign.
type probe struct {
	at              uintptr
	exponents, ones uint64
}

// Add appends a boolean or a number to the image. All must be parts of one type.
func (g *Gather) Add(p Part) {
	require(p.typ.numberSize > 0 && (g.outer == nil || g.outer == p.outer))
	g.outer = p.outer
	kind, offset := p.typ.kind, p.offset
	m := move{from: offset, to: g.size, size: p.typ.numberSize}
	if kind == reflect.Int || kind == reflect.Uint {
		m.size = 8
	}
	if m.size != p.typ.numberSize || !LittleEndian && m.size > 1 {
		m.convert = p.typ
	}
	g.size += m.size
	if kind == reflect.Float32 || kind == reflect.Float64 {
		g.floats = append(g.floats, m)
		g.addProbe(m)
	}
	if len(g.moves) > 0 && m.convert == nil {
		if last := &g.moves[len(g.moves)-1]; last.convert == nil && last.from+last.size == offset {
			last.size += m.size
			return
		}
	}
	g.moves = append(g.moves, m)
}

func (g *Gather) addProbe(m move) {
	last := len(g.probes) - 1
	switch {
	case m.size == 8:
		g.probes = append(g.probes, probe{m.to, 0x7ff << 52, 1 << 52})
	case last >= 0 && g.probes[last].at+4 == m.to:
		g.probes[last].exponents |= 0xff << 55
		g.probes[last].ones |= 1 << 55
	default:
		g.probes = append(g.probes, probe{m.to, 0xff << 23, 1 << 23})
	}
}

// Finish is called after the last Add. It cuts short moves into sizes that one instruction copies, and lets
// the last of them overlap.
func (g *Gather) Finish() {
	var moves []move
	for _, m := range g.moves {
		if m.convert != nil || m.size > 64 || len(g.moves) == 1 {
			moves = append(moves, m)
			continue
		}
		piece := uintptr(16)
		for piece > m.size {
			piece /= 2
		}
		for done := uintptr(0); done < m.size; done += piece {
			at := min(done, m.size-piece)
			moves = append(moves, move{from: m.from + at, to: m.to + at, size: piece})
		}
	}
	g.moves = moves
}

// Size returns how many bytes the image of one value takes.
func (g *Gather) Size() int { return int(g.size) }

// dense reports whether values are laid out in memory as in the image.
func (g *Gather) dense() bool {
	return g.size == g.outer.size && len(g.moves) == 1 && g.moves[0].convert == nil
}

// Verbatim reports whether the memory of values is their image.
func (g *Gather) Verbatim() bool { return g.dense() && len(g.floats) == 0 }

// Write fills image with the images of the values. It reads up to a word past them, so image must have
// that much spare capacity.
func (g *Gather) Write(image []byte, values List) {
	require(values.elem == g.outer && len(image) == values.count*int(g.size) && cap(image)-len(image) >= 8)
	to := unsafe.Pointer(unsafe.SliceData(image))
	if g.dense() {
		copy(image, values.Image())
	} else if values.count > 0 {
		for i := range g.moves {
			m := &g.moves[i]
			m.run(unsafe.Add(to, m.to), unsafe.Add(values.first, m.from), g.size, g.outer.size, uintptr(values.count))
		}
	}
	if g.mayHoldNaN(to, values.count) {
		g.unifyNaNs(image)
	}
}

func (m *move) run(to, from unsafe.Pointer, toStride, fromStride, count uintptr) {
	switch {
	case m.convert != nil:
		for i := range count {
			number := Var{unsafe.Add(from, i*fromStride), m.convert}
			bits := number.Bits()
			if m.convert.kind == reflect.Int {
				bits = uint64(*(*int)(number.at))
			}
			var word [8]byte
			binary.LittleEndian.PutUint64(word[:], bits)
			copy(unsafe.Slice((*byte)(unsafe.Add(to, i*toStride)), m.size), word[:])
		}
	case m.size == 16:
		moveEach[[16]byte](to, from, toStride, fromStride, count)
	case m.size == 8:
		moveEach[[8]byte](to, from, toStride, fromStride, count)
	case m.size == 4:
		moveEach[[4]byte](to, from, toStride, fromStride, count)
	case m.size == 2:
		moveEach[[2]byte](to, from, toStride, fromStride, count)
	case m.size == 1:
		moveEach[byte](to, from, toStride, fromStride, count)
	default:
		for i := range count {
			copy(unsafe.Slice((*byte)(unsafe.Add(to, i*toStride)), m.size), unsafe.Slice((*byte)(unsafe.Add(from, i*fromStride)), m.size))
		}
	}
}

func moveEach[Piece any](to, from unsafe.Pointer, toStride, fromStride, count uintptr) {
	for t, f := uintptr(0), uintptr(0); count > 0; count, t, f = count-1, t+toStride, f+fromStride {
		piece := *(*Piece)(unsafe.Add(from, f))
		*(*Piece)(unsafe.Add(to, t)) = piece
	}
}

// mayHoldNaN reports whether any float in count images is a NaN or an infinity.
func (g *Gather) mayHoldNaN(image unsafe.Pointer, count int) bool {
	var carries uint64
	size, end := g.size, uintptr(count)*g.size
	for _, p := range g.probes {
		for at := p.at; at < end; at += size {
			carries |= binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(image, at))[:])&p.exponents + p.ones
		}
	}
	return carries&(1<<63|1<<31) != 0
}

// unifyNaNs is needed because 0/0 gives different bits on different processors.
func (g *Gather) unifyNaNs(image []byte) {
	order := binary.LittleEndian
	for ; len(image) > 0; image = image[g.size:] {
		for _, f := range g.floats {
			if at := image[f.to:]; f.size == 4 && order.Uint32(at)<<1 > 0xff<<24 {
				order.PutUint32(at, 0x7fc00000)
			} else if f.size == 8 && math.IsNaN(math.Float64frombits(order.Uint64(at))) {
				order.PutUint64(at, 0x7ff8<<48)
			}
		}
	}
}
