package wire

import (
	"encoding/binary"
	"math/bits"

	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/pack"
)

// A Writer appends bits to a byte slice, least significant first. Its zero value is ready
// to use. To undo writes, copy the Writer beforehand and assign the copy back.
type Writer struct {
	buf      []byte
	pending  uint64 // bits not yet in buf
	used     uint   // how many: 0 to 63
	start    int    // len(buf) at Reset
	nest     schema.Nesting
	measured *[]uint64 // if not nil, it gains the size of each outermost custom codec's output
}

// Reset starts a new run of bits after the bytes already in buf.
func (w *Writer) Reset(buf []byte) {
	*w = Writer{}
	w.buf, w.start = buf, len(buf)
}

// Len returns the number of bits written since Reset.
func (w *Writer) Len() int { return (len(w.buf)-w.start)*8 + int(w.used) }

// Bytes returns the buffer given to Reset followed by all that was written, padded with
// zero bits to a whole byte. Writing may go on afterwards, and overwrites the padding.
func (w *Writer) Bytes() []byte { return pack.Flush(w.buf, w.pending, w.used) }

// Uint writes the low bits of v, from 0 to 64 of them.
func (w *Writer) Uint(v uint64, bits int) {
	// Written to stay within the compiler's budget for inlining.
	v &= 1<<uint(bits) - 1
	w.pending |= v << (w.used & 63)
	w.used += uint(bits)
	if w.used >= 64 {
		w.buf = binary.LittleEndian.AppendUint64(w.buf, w.pending)
		w.used -= 64
		w.pending = v >> (uint(bits) - w.used)
	}
}

// put is Uint for a number that has no bit set above the given ones.
func (w *Writer) put(v uint64, bits uint) {
	used := w.used & 63
	w.pending |= v << used
	w.used = (used + bits) & 63
	if used+bits >= 64 {
		w.buf = binary.LittleEndian.AppendUint64(w.buf, w.pending)
		w.pending = v >> 1 >> (63 - used)
	}
}

// Bool writes one bit.
func (w *Writer) Bool(b bool) { w.Uint(pack.Bit(b), 1) }

// Golomb writes v in the exp-Golomb code of order k, from 0 to 63.
// Values below 1<<k take k+1 bits, and each doubling takes two more.
func (w *Writer) Golomb(v uint64, k int) {
	high := v>>uint(k) + 1
	zeros := bits.Len64(high) - 1
	if high == 0 {
		zeros = 64
	}
	if total := 2*zeros + 1 + k; total <= 64 {
		w.Uint((v<<uint(zeros)|high&lowBits(zeros))<<uint(zeros+1)|1<<uint(zeros), total)
		return
	}
	w.Uint(0, zeros)
	w.Uint(1, 1)
	w.Uint(high, zeros)
	w.Uint(v, k)
}

// Varint writes v in groups of 7 bits, each followed by a bit that says if more follow.
func (w *Writer) Varint(v uint64) {
	if v < 1<<14 {
		more := (v + 0x3f80) >> 14 // 1 if it takes two groups
		w.put(v&0x7f|more<<7|v>>7<<8, 8+8*uint(more))
		return
	}
	var word uint64
	var bits uint
	for ; v >= 0x80; v >>= 7 {
		if bits == 56 {
			w.put(word, bits)
			word, bits = 0, 0
		}
		word |= uint64(byte(v)|0x80) << (bits & 63)
		bits += 8
	}
	w.put(word|v<<(bits&63), bits+8)
}

// settled moves the whole bytes among the pending bits to buf, as package pack needs, and returns it.
func (w *Writer) settled() []byte {
	whole := w.used &^ 7
	w.buf = pack.Flush(w.buf, w.pending, whole)
	w.pending, w.used = w.pending>>(whole&63), w.used&7
	return w.buf
}

// Raw writes the bytes of p, with no length and no alignment.
func (w *Writer) Raw(p []byte) {
	n := len(p)
	switch {
	case n < 8:
		w.put(pack.Short(p), 8*uint(n))
	case n <= shortRaw:
		out, pending, used := w.buf, w.pending, w.used&63
		for i := 0; i <= n-8; i += 8 {
			word := binary.LittleEndian.Uint64(p[i : i+8])
			out, pending = binary.LittleEndian.AppendUint64(out, pending|word<<used), word>>1>>(63-used)
		}
		w.buf, w.pending = out, pending
		if rest := 8 * uint(n%8); rest > 0 {
			w.put(binary.LittleEndian.Uint64(p[n-8:n])>>((64-rest)&63), rest)
		}
	default:
		out := w.settled()
		w.buf, w.pending = pack.AppendBytes(out, w.pending, w.used, p)
	}
}

// shortRaw is the length up to which bytes are quicker to write as numbers.
const shortRaw = 32

// Text is Raw for a string.
func (w *Writer) Text(s string) { w.Raw([]byte(s)) }

// ASCII writes s at 7 bits a character, with no length, and reports whether it is all ASCII.
func (w *Writer) ASCII(s string) (ok bool) {
	out := w.settled()
	w.buf, w.pending, w.used, ok = pack.AppendASCII(out, w.pending, w.used, []byte(s))
	return ok
}

func lowBits(n int) uint64 { return 1<<uint(n) - 1 }
