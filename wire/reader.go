package wire

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/bits"

	"github.com/instep-netcode/instep/wire/internal/schema"
	"github.com/instep-netcode/instep/wire/pack"
)

// A Reader takes back what a [Writer] wrote. After its first failure, such as a read past
// the end, every read gives zero and Err says why, so one check at the end is enough.
type Reader struct {
	data     []byte
	pos, end uint64 // in bits
	tail     uint64 // the last 8 bytes or fewer, so that no load overruns data
	tailPos  uint64
	claimed  uint64 // bits that lengths have promised so far
	failure  failure
	version1 bool // see version1.go
	strings  pack.Strings
	nest     schema.Nesting
}

type failure uint8

const (
	truncated failure = iota + 1
	badNumber
	badLength
	leftOver
)

type dataError struct{ error }

func (e dataError) Unwrap() []error { return []error{ErrData, e.error} }

var failures = [...]error{
	truncated: dataError{fmt.Errorf("the data ends too soon: %w", io.ErrUnexpectedEOF)},
	badNumber: dataError{fmt.Errorf("a variable-length number is too large or is padded")},
	badLength: dataError{fmt.Errorf("a length is over the limit of %d", MaxLen)},
	leftOver:  dataError{fmt.Errorf("data is left over after the value")},
}

// Reset starts reading data.
func (r *Reader) Reset(data []byte) {
	*r = Reader{data: data, end: 8 * uint64(len(data))}
	r.tail, r.tailPos = tailOf(data)
}

func tailOf(data []byte) (tail, pos uint64) {
	if start := len(data) - 8; start >= 0 {
		return binary.LittleEndian.Uint64(data[start:]), 8 * uint64(start)
	}
	return pack.Short(data), 0
}

// Err returns the first failure, which matches [ErrData], or nil.
func (r *Reader) Err() error { return failures[r.failure] }

// Remaining returns the number of bits not yet read.
func (r *Reader) Remaining() int { return int(min(r.end-r.pos, math.MaxInt)) }

// Finish fails unless only the zero padding of the last byte remains, and returns Err.
func (r *Reader) Finish() error {
	if left := r.end - r.pos; left >= 8 || r.tail>>(r.pos-r.tailPos) != 0 {
		r.fail(leftOver)
	}
	return r.Err()
}

func (r *Reader) fail(why failure) {
	if r.failure == 0 {
		r.failure = why
	}
	r.pos = r.end
}

// peek returns the next 64 bits, with zeros past the end.
func (r *Reader) peek() uint64 {
	if r.pos >= r.tailPos {
		return r.tail >> (r.pos - r.tailPos)
	}
	return pack.Word((*[9]byte)(r.data[r.pos/8:r.pos/8+9]), uint(r.pos))
}

// Uint reads a number of 0 to 64 bits.
func (r *Reader) Uint(bits int) uint64 {
	if !r.Has(uint64(bits)) {
		return 0
	}
	v := r.peek()
	r.pos += uint64(bits)
	return v & lowBits(bits)
}

// Has fails unless that many bits remain, and reports whether they do.
func (r *Reader) Has(bits uint64) bool {
	if bits > r.end-r.pos {
		r.fail(truncated)
		return false
	}
	return true
}

// Bool reads one bit.
func (r *Reader) Bool() bool {
	if !r.Has(1) {
		return false
	}
	r.pos++
	return r.data[(r.pos-1)/8]>>((r.pos-1)%8)&1 != 0
}

// Golomb reads a number in the exp-Golomb code of order k.
func (r *Reader) Golomb(k int) uint64 {
	word := r.peek()
	zeros := bits.TrailingZeros64(word)
	if total := uint64(2*zeros + 1 + k); total <= min(64, r.end-r.pos) {
		r.pos += total
		word >>= uint(zeros + 1)
		return (word&lowBits(zeros)+lowBits(zeros))<<uint(k) | word>>uint(zeros)&lowBits(k)
	}
	r.Uint(zeros)
	marked := r.Bool()
	high, carry := bits.Add64(r.Uint(zeros), lowBits(zeros), 0)
	low := r.Uint(k)
	if !marked || carry != 0 || bits.Len64(high)+k > 64 {
		r.fail(badNumber)
	}
	if r.failure != 0 {
		return 0
	}
	return high<<uint(k) | low
}

// Varint reads what [Writer.Varint] wrote. It fails on any longer form of the same number.
func (r *Reader) Varint() uint64 {
	word := r.peek()
	if word&0x80 == 0 && r.end-r.pos >= 8 {
		r.pos += 8
		return word & 0x7f
	}
	if word&0xff00-0x100 < 0x7f00 && r.end-r.pos >= 16 {
		r.pos += 16
		return word&0x7f | word>>1&0x3f80
	}
	if size := uint64(bits.TrailingZeros64(^word&0x8080808080808080)) + 1; size <= min(64, r.end-r.pos) {
		word &= math.MaxUint64 >> ((64 - size) & 63)
		if word>>((size-8)&63) != 0 {
			r.pos += size
			word = word&0x007f007f007f007f | word>>1&0x3f803f803f803f80
			word = word&0x00003fff00003fff | word>>2&0x0fffc0000fffc000
			return word&0xfffffff | word>>4&(0xfffffff<<28)
		}
	}
	var v uint64
	for shift := uint(0); ; shift += 7 {
		group := r.Uint(8)
		if shift > 0 && group == 0 || shift == 63 && group > 1 {
			r.fail(badNumber)
			return 0
		}
		v |= group & 0x7f << shift
		if group < 0x80 {
			return v
		}
	}
}

// Raw fills dst, with zeros if too little remains.
func (r *Reader) Raw(dst []byte) {
	pos, n := r.pos, len(dst)
	if !r.Has(8 * uint64(n)) {
		clear(dst)
		return
	}
	r.pos += 8 * uint64(n)
	pack.Bytes(dst, r.data[pos/8:], uint(pos&7))
}

// Text reads n bytes as a string. It allocates nothing if the data is too short.
func (r *Reader) Text(n uint64) string {
	if !r.holds(n, 8) {
		return ""
	}
	return r.text("", int(n))
}

// text reads n bytes that are known to be there. If they are the same as old, it returns that.
func (r *Reader) text(old string, n int) string {
	pos := r.pos
	r.pos += 8 * uint64(n)
	return r.strings.Text(old, r.data[pos/8:], uint(pos&7), n)
}

// ASCII reads n characters of 7 bits. It allocates nothing if the data is too short.
func (r *Reader) ASCII(n uint64) string {
	if !r.holds(n, 7) {
		return ""
	}
	pos := r.pos
	r.pos += 7 * n
	return pack.ASCII(r.data[pos/8:], uint(pos&7), int(n))
}

// Claim checks a length just read, before anything is allocated for it: it fails unless
// the data has room for n elements of at least bitsEach bits. All claims together must fit
// the data too, so that nested lengths cannot promise the same bits twice.
func (r *Reader) Claim(n uint64, bitsEach int) bool {
	bits := n * uint64(bitsEach)
	r.claimed += bits
	if n > MaxLen {
		r.fail(badLength)
	} else if bits > r.end-r.pos || r.claimed > r.end {
		r.fail(truncated)
	}
	return r.failure == 0
}

func (r *Reader) holds(n uint64, bitsEach int) bool {
	if n > MaxLen {
		r.fail(badLength)
	} else if n*uint64(bitsEach) > r.end-r.pos {
		r.fail(truncated)
	}
	return r.failure == 0
}
