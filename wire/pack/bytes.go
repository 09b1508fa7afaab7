package pack

import (
	"encoding/binary"
	"slices"

	"github.com/instep-netcode/instep/wire/internal/mem"
)

// While writing, out has the finished bytes, and carry has the first bits of the next one.
// While reading, data[at] is the first byte that is not finished. Either way, the next field
// starts so many bits into that byte as "by" says, from 0 to 7.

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

// Carry takes note that carry has gained 1 to 7 bits, and writes its byte if that is full.
func Carry(out []byte, carry uint64, by, gained uint) ([]byte, uint64, uint) {
	if by+gained >= 8 {
		out, carry = append(out, byte(carry)), carry>>8
	}
	return out, carry, (by + gained) & 7
}

// Flush appends up to 64 bits, padded to a byte, and touches nothing beyond that.
func Flush(out []byte, word uint64, bits uint) []byte {
	n := (bits + 7) / 8
	if n == 8 {
		return binary.LittleEndian.AppendUint64(out, word)
	}
	if n&4 != 0 {
		out, word = binary.LittleEndian.AppendUint32(out, uint32(word)), word>>32
	}
	if n&2 != 0 {
		out, word = binary.LittleEndian.AppendUint16(out, uint16(word)), word>>16
	}
	if n&1 != 0 {
		out = append(out, byte(word))
	}
	return out
}

// Holds reports whether that many bits remain to be read.
func Holds(data []byte, at int, by uint, bits uint64) bool {
	return uint64(by)+bits <= 8*uint64(len(data)-at)
}

// Ends reports whether only the zero padding of the last byte remains.
func Ends(data []byte, at int, by uint) bool {
	if by == 0 {
		return at == len(data)
	}
	return at == len(data)-1 && data[at]>>by == 0
}

// Short reads at most 8 bytes as a little-endian number, by loads that may overlap.
func Short(p []byte) uint64 {
	n := len(p)
	if n >= 4 {
		return uint64(binary.LittleEndian.Uint32(p)) | uint64(binary.LittleEndian.Uint32(p[n-4:]))<<(8*(n-4)&63)
	}
	if n == 0 {
		return 0
	}
	return uint64(p[0]) | uint64(p[n/2])<<(8*(n/2)&63) | uint64(p[n-1])<<(8*(n-1)&63)
}

// putShort is the reverse of Short, for 1 to 7 bytes.
func putShort(p []byte, word uint64) {
	n := len(p)
	if n >= 4 {
		binary.LittleEndian.PutUint32(p, uint32(word))
		binary.LittleEndian.PutUint32(p[n-4:n], uint32(word>>(8*(n-4)&63)))
		return
	}
	p[0], p[n/2], p[n-1] = byte(word), byte(word>>(8*(n/2)&63)), byte(word>>(8*(n-1)&63))
}

// AppendBytes writes p.
func AppendBytes(out []byte, carry uint64, by uint, p []byte) ([]byte, uint64) {
	n := len(p)
	by &= 7
	if n < 8 {
		word := carry | Short(p)<<by
		return Flush(out, word, 8*uint(n)), word >> (8 * n & 63)
	}
	if by == 0 {
		return append(out, p...), 0
	}
	if !Fits(out, n) {
		out = Grow(out, n)
	}
	out, to := Extend(out, n)
	if n < 16 { // two words that overlap cover most names
		binary.LittleEndian.PutUint64(to[n-8:], binary.LittleEndian.Uint64(p[n-8:])<<by)
	} else {
		Bytes(to[1:], p, 8-by)
	}
	binary.LittleEndian.PutUint64(to, carry|binary.LittleEndian.Uint64(p)<<by)
	return out, uint64(p[n-1]) << by >> 8
}

// Bytes fills dst from src, which must hold enough.
func Bytes(dst, src []byte, by uint) {
	n := len(dst)
	by &= 7
	if by == 0 || n == 0 {
		copy(dst, src)
		return
	}
	src = src[:n+1]
	if n < 8 {
		putShort(dst, Short(src)>>by)
		return
	}
	// One shift finishes 7 bytes, and the next store overwrites the eighth.
	i := 0
	for ; i < n-56; i += 56 {
		from, to := (*[57]byte)(src[i:i+57]), (*[57]byte)(dst[i:i+57])
		binary.LittleEndian.PutUint64(to[0:], binary.LittleEndian.Uint64(from[0:])>>by)
		binary.LittleEndian.PutUint64(to[7:], binary.LittleEndian.Uint64(from[7:])>>by)
		binary.LittleEndian.PutUint64(to[14:], binary.LittleEndian.Uint64(from[14:])>>by)
		binary.LittleEndian.PutUint64(to[21:], binary.LittleEndian.Uint64(from[21:])>>by)
		binary.LittleEndian.PutUint64(to[28:], binary.LittleEndian.Uint64(from[28:])>>by)
		binary.LittleEndian.PutUint64(to[35:], binary.LittleEndian.Uint64(from[35:])>>by)
		binary.LittleEndian.PutUint64(to[42:], binary.LittleEndian.Uint64(from[42:])>>by)
		binary.LittleEndian.PutUint64(to[49:], binary.LittleEndian.Uint64(from[49:])>>by)
	}
	for ; i < n-22; i += 21 {
		from, to := (*[22]byte)(src[i:i+22]), (*[22]byte)(dst[i:i+22])
		binary.LittleEndian.PutUint64(to[0:], binary.LittleEndian.Uint64(from[0:])>>by)
		binary.LittleEndian.PutUint64(to[7:], binary.LittleEndian.Uint64(from[7:])>>by)
		binary.LittleEndian.PutUint64(to[14:], binary.LittleEndian.Uint64(from[14:])>>by)
	}
	for ; i < n-8; i += 7 {
		binary.LittleEndian.PutUint64(dst[i:i+8], binary.LittleEndian.Uint64(src[i:i+8])>>by)
	}
	binary.LittleEndian.PutUint64(dst[n-8:n], Word((*[9]byte)(src[n-8:n+1]), by))
}

// Word returns the 64 bits that start in the first of 9 bytes.
func Word(src *[9]byte, by uint) uint64 {
	// The second load supplies the top bits, and agrees with the first where they overlap.
	return binary.LittleEndian.Uint64(src[:])>>(by&7) | binary.LittleEndian.Uint64(src[1:])<<(8-by&7)
}

// Strings makes the strings of one message. Its zero value is ready to use.
type Strings struct {
	Several bool // the message may hold more than one, so that it pays to allocate for them together
	strings mem.Strings
}

// sharedBytes bounds an allocation that strings share, since any one of them keeps it all alive.
const sharedBytes = 128

// Text reads n bytes from src, which must hold enough. If they are the same as old, it
// returns that and allocates nothing.
func (s *Strings) Text(old string, src []byte, by uint, n int) string {
	if n >= 8 && n < 16 && n < len(src) { // two words that overlap cover most names
		first, last := Word((*[9]byte)(src[:9]), by), Word((*[9]byte)(src[n-8:n+1]), by)
		if len(old) == n && binary.LittleEndian.Uint64([]byte(old)) == first && binary.LittleEndian.Uint64([]byte(old[n-8:])) == last {
			return old
		}
		return s.strings.New(n, s.more(src, n), func(text []byte) {
			binary.LittleEndian.PutUint64(text[n-8:n], last)
			binary.LittleEndian.PutUint64(text, first)
		})
	}
	if len(old) == n && isShifted([]byte(old), src, by) {
		return old
	}
	return s.strings.New(n, s.more(src, n), func(text []byte) { Bytes(text, src, by) })
}

// more returns how many bytes of later strings to allocate for, along with the n that src starts with.
func (s *Strings) more(src []byte, n int) int {
	if s.Several {
		return max(min(len(src), sharedBytes)-n, 0)
	}
	return 0
}

func isShifted(text, src []byte, by uint) bool {
	for ; len(text) >= 8; text, src = text[7:], src[7:] {
		if (binary.LittleEndian.Uint64(text)^binary.LittleEndian.Uint64(src)>>(by&7))<<8 != 0 {
			return false
		}
	}
	return Short(text) == Short(src[:min(len(src), 8)])>>(by&7)&(1<<(8*len(text)&63)-1)
}

// AppendASCII writes text at 7 bits a character, and reports whether it is all ASCII.
func AppendASCII(out []byte, carry uint64, by uint, text []byte) ([]byte, uint64, uint, bool) {
	var seen byte
	for group := range slices.Chunk(text, 8) {
		for _, character := range group {
			seen |= character
			carry |= uint64(character) << (by & 63)
			by += 7
		}
		out = Flush(out, carry, by&^7)
		carry, by = carry>>(by&56), by&7
	}
	return out, carry, by, seen < 0x80
}

// ASCII reads n characters of 7 bits from src, which must hold enough.
func ASCII(src []byte, by uint, n int) string {
	return new(mem.Strings).New(n, 0, func(text []byte) {
		for group := range slices.Chunk(text, 8) {
			word := Short(src[:min(len(src), 8)]) >> (by & 7)
			for i := range group {
				group[i], word = byte(word&0x7f), word>>7
			}
			src = src[min(len(src), 7):]
		}
	})
}

// AppendVarint writes v in groups of 7 bits, each followed by a bit that says if more follow.
func AppendVarint(out []byte, carry uint64, by uint, v uint64) ([]byte, uint64) {
	for ; v >= 0x80; v >>= 7 {
		carry |= (v&0x7f | 0x80) << (by & 7)
		out, carry = append(out, byte(carry)), carry>>8
	}
	carry |= v << (by & 7)
	return append(out, byte(carry)), carry >> 8
}

// ShortVarint is an inlined Varint for a number of one or two bytes that does not end the data.
// For any other, size is 0.
func ShortVarint(data []byte, at int, by uint) (v uint64, size int) {
	if in := data[at:]; len(in) >= 4 {
		word := uint64(binary.LittleEndian.Uint32(in)) >> by
		if word&0x80 == 0 {
			return word & 0x7f, 1
		}
		if word&0xff00-0x100 < 0x7f00 {
			return word&0x7f | word>>1&0x3f80, 2
		}
	}
	return 0, 0
}

// Varint reads a varint, and returns the index of the byte in which the next field starts.
// That is -1 if the number is cut short, too large or padded.
func Varint(data []byte, at int, by uint) (v uint64, next int) {
	over := int(by+7) / 8 // 1 if each group reaches into another byte
	for shift := uint(0); at+over < len(data); shift += 7 {
		group := data[at]>>by | data[at+over]<<(8-by)
		if shift > 0 && group == 0 || shift == 63 && group > 1 {
			break
		}
		v |= uint64(group&0x7f) << (shift & 63)
		at++
		if group < 0x80 {
			return v, at
		}
	}
	return 0, -1
}
