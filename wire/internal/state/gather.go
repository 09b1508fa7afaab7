package state

import (
	"encoding/binary"
	"math"

	"github.com/instep-netcode/instep/wire/internal/mem"
	"github.com/instep-netcode/instep/wire/internal/schema"
)

// A gather copies a run of numbers from memory to their image. Over an array it does each
// move for a whole batch of elements, so that choosing the move costs nothing per element.
type gather struct {
	size   uintptr // of the image
	moves  []move
	floats []move // each float, to give NaNs one form
	probes []probe
}

type move struct {
	from, to, size uintptr
	convert        *schema.Node // an int of 32 bits, or any number on a big-endian machine
}

// A probe tests the one or two floats in a word of the image at once: adding one to an
// exponent that is all ones, as a NaN's is, carries into the sign.
type probe struct {
	at              uintptr
	exponents, ones uint64
}

func (g *gather) add(n *schema.Node, offset uintptr) {
	m := move{from: offset, to: g.size, size: max(n.Size, uintptr(n.Width/8))}
	if m.size != n.Size || !mem.LittleEndian && n.Size > 1 {
		m.convert = n
	}
	g.size += m.size
	if n.Kind == schema.Float {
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

func (g *gather) addProbe(m move) {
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

// finish cuts short moves into sizes that one instruction copies, letting the last overlap.
func (g *gather) finish() {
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

// dense reports whether values of the given size are laid out in memory as in the image.
func (g *gather) dense(size uintptr) bool {
	return g.size == size && len(g.moves) == 1 && g.moves[0].convert == nil
}

// verbatim reports whether their memory is the image.
func (g *gather) verbatim(size uintptr) bool { return g.dense(size) && len(g.floats) == 0 }

func (g *gather) write(s *sink, first mem.Ptr, count int, stride uintptr) {
	if g.verbatim(stride) {
		s.write(mem.Bytes(first, uintptr(count)*stride))
		return
	}
	batch := count
	if count > 1 {
		batch = batchBytes/int(g.size) + 1
	}
	for done := 0; done < count; done += batch {
		n, from := min(batch, count-done), mem.Index(first, done, stride)
		image := s.extend(n * int(g.size))
		to := mem.Of(&image[0])
		if g.dense(stride) {
			copy(image, mem.Bytes(from, uintptr(len(image))))
		} else {
			for i := range g.moves {
				m := &g.moves[i]
				m.run(mem.Add(to, m.to), mem.Add(from, m.from), g.size, stride, n)
			}
		}
		if g.mayHoldNaN(to, n) {
			g.unifyNaNs(image)
		}
	}
}

func (m *move) run(to, from mem.Ptr, toStride, fromStride uintptr, count int) {
	switch {
	case m.convert != nil:
		for i := range count {
			var word [8]byte
			binary.LittleEndian.PutUint64(word[:], m.convert.Integer(mem.VarAt(m.convert.Mem, mem.Index(from, i, fromStride))))
			copy(mem.Bytes(mem.Index(to, i, toStride), m.size), word[:])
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
			copy(mem.Bytes(mem.Index(to, i, toStride), m.size), mem.Bytes(mem.Index(from, i, fromStride), m.size))
		}
	}
}

func moveEach[Piece any](to, from mem.Ptr, toStride, fromStride uintptr, count int) {
	for t, f := uintptr(0), uintptr(0); count > 0; count, t, f = count-1, t+toStride, f+fromStride {
		piece := *(*Piece)(mem.Add(from, f))
		*(*Piece)(mem.Add(to, t)) = piece
	}
}

// mayHoldNaN reports whether any float in count images is a NaN or an infinity.
func (g *gather) mayHoldNaN(image mem.Ptr, count int) bool {
	var carries uint64
	size, end := g.size, uintptr(count)*g.size
	for _, p := range g.probes {
		for at := p.at; at < end; at += size {
			carries |= binary.LittleEndian.Uint64((*[8]byte)(mem.Add(image, at))[:])&p.exponents + p.ones
		}
	}
	return carries&(1<<63|1<<31) != 0
}

// unifyNaNs is needed because 0/0 gives different bits on different processors.
func (g *gather) unifyNaNs(image []byte) {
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
