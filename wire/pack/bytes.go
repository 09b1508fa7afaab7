package pack

import (
	"encoding/binary"
	"slices"

	"github.com/instep-netcode/instep/wire/internal/mem"
)

// These move whole bytes that lie 0 to 7 bits above a byte boundary. Those that write take the
// bits below that point as a carry, and return the bits that overhang their last byte.

// Grow returns a copy of out with room for n more bytes.
//
//go:noinline
func Grow(out []byte, n int) []byte { return slices.Grow(out, n) }

// Fits reports whether out has room for n more bytes.
func Fits(out []byte, n int) bool { return uint(len(out)+n) <= uint(cap(out)) }

// Extend lengthens out by n bytes, for which it must have room.
func Extend(out []byte, n int) (all, added []byte) {
	end := len(out) + n
	return out[:end], out[len(out):end:end]
}

// Holds reports whether data has that many bits.
func Holds(data []byte, bits uint64) bool { return bits <= 8*uint64(len(data)) }

// AppendBytes writes p.
func AppendBytes(out []byte, carry uint64, by uint, p []byte) ([]byte, uint64) {
	at, n := len(out), len(p)
	if n < 8 || n >= 16 || !Fits(out, n) {
		return appendAnyBytes(out, carry, by&7, p)
	}
	// Two words that overlap cover most names.
	out, last := out[:at+n], mem.Word(p, uint64(n-8))
	mem.SetWord(out, at+n-8, last<<(by&7))
	mem.SetWord(out, at, carry|mem.Word(p, 0)<<(by&7))
	return out, last >> 56 << (by & 7) >> 8
}

func appendAnyBytes(out []byte, carry uint64, by uint, p []byte) ([]byte, uint64) {
	n := len(p)
	switch {
	case n < 8:
		word := carry | Short(p)<<by
		return Flush(out, word, 8*uint(n)), word >> (8 * n & 63)
	case by == 0:
		return append(out, p...), 0
	}
	out, to := Extend(slices.Grow(out, n), n)
	to[0] = byte(carry) | p[0]<<by
	Bytes(to[1:], p, 8-by)
	return out, uint64(p[n-1]) << by >> 8
}

// Bytes fills dst from src, which must hold enough.
func Bytes(dst, src []byte, by uint) {
	n := len(dst)
	if by &= 7; by == 0 || n == 0 {
		copy(dst, src)
		return
	}
	if src = src[:n+1]; n < 8 {
		word := Short(src) >> by
		for i := range dst {
			dst[i], word = byte(word), word>>8
		}
		return
	}
	// One shift finishes 7 bytes, and the next store overwrites the eighth.
	i := 0
	for ; i < n-56; i += 56 {
		from, to := (*[57]byte)(src[i:i+57]), (*[57]byte)(dst[i:i+57])
		order := binary.LittleEndian
		order.PutUint64(to[0:], order.Uint64(from[0:])>>by)
		order.PutUint64(to[7:], order.Uint64(from[7:])>>by)
		order.PutUint64(to[14:], order.Uint64(from[14:])>>by)
		order.PutUint64(to[21:], order.Uint64(from[21:])>>by)
		order.PutUint64(to[28:], order.Uint64(from[28:])>>by)
		order.PutUint64(to[35:], order.Uint64(from[35:])>>by)
		order.PutUint64(to[42:], order.Uint64(from[42:])>>by)
		order.PutUint64(to[49:], order.Uint64(from[49:])>>by)
	}
	for ; i < n-8; i += 7 {
		mem.SetWord(dst, i, mem.Word(src, uint64(i))>>by)
	}
	mem.SetWord(dst, n-8, wordAt(src, n-8, by))
}

// wordAt returns the 64 bits that start in src[i], without checking that src has them.
func wordAt(src []byte, i int, by uint) uint64 {
	// The second load supplies the top bits, and agrees with the first where they overlap.
	return mem.Word(src, uint64(i))>>(by&7) | mem.Word(src, uint64(i+overhang(by)))<<(-by&7)
}

// overhang returns 1 if bytes at this offset reach into one more byte, and otherwise 0.
func overhang(by uint) int { return int((by + 7) / 8) }

// Text reads n bytes from src, which must hold enough. If they are the same as old, it
// returns that and allocates nothing.
func Text(old string, src []byte, by uint, n int) string {
	if n < 8 || n > 15 || n+overhang(by) > len(src) {
		return anyText(old, src, by, n)
	}
	// Two words, which may overlap, cover most names.
	first, last := wordAt(src, 0, by), wordAt(src, n-8, by)
	if same := mem.View(old); len(same) == n && mem.Word(same, 0) == first && mem.Word(same, uint64(n-8)) == last {
		return old
	}
	text := new([15]byte)[:n] // quicker than make
	mem.SetWord(text, n-8, last)
	mem.SetWord(text, 0, first)
	return mem.String(text)
}

func anyText(old string, src []byte, by uint, n int) string {
	if src = src[:n+overhang(by)]; by == 0 {
		if string(src) == old {
			return old
		}
		return string(src)
	}
	if same := mem.View(old); len(same) == n {
		i := 0
		for i+8 <= n && mem.Word(same, uint64(i)) == wordAt(src, i, by) {
			i += 8
		}
		if n-i < 8 && Short(same[i:]) == Short(src[i:])>>by&(1<<(8*(n-i))-1) {
			return old
		}
	}
	text := make([]byte, n)
	Bytes(text, src, by)
	return mem.String(text)
}

// AppendVarint writes what PutVarint does.
func AppendVarint(out []byte, carry uint64, by uint, v uint64) ([]byte, uint64) {
	for ; v >= 0x80; v >>= 7 {
		carry |= (v&0x7f | 0x80) << (by & 7)
		out, carry = append(out, byte(carry)), carry>>8
	}
	carry |= v << (by & 7)
	return append(out, byte(carry)), carry >> 8
}

// Varint reads a varint that starts in data[at], and returns the index of the byte in which
// the next field starts. That is -1 if the number is cut short, too large or padded.
func Varint(data []byte, at int, by uint) (v uint64, next int) {
	over := overhang(by)
	for shift := uint(0); at+over < len(data); shift += 7 {
		group := (uint64(data[at]) | uint64(data[at+over])<<8) >> (by & 7) & 0xff
		if shift > 0 && group == 0 || shift == 63 && group > 1 {
			break
		}
		v |= group & 0x7f << (shift & 63)
		if at++; group < 0x80 {
			return v, at
		}
	}
	return 0, -1
}
