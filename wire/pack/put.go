package pack

import (
	"encoding/binary"

	"github.com/instep-netcode/instep/wire/internal/mem"
)

// These write bits as a wire.Writer does, but take and return its state, so that it can stay
// in registers: the bytes so far, the bits not yet among them, and how many those are (0 to 63).

// Put writes a word that has no bit set above the given number of bits.
func Put(out []byte, pending uint64, used uint, word uint64, bits uint) ([]byte, uint64, uint) {
	pending |= word << (used & 63)
	if used+bits < 64 {
		return out, pending, used + bits
	}
	return binary.LittleEndian.AppendUint64(out, pending), word >> 1 >> (^used & 63), used + bits - 64
}

// PutVarint writes v in groups of 7 bits, each followed by a bit that says if more follow.
func PutVarint(out []byte, pending uint64, used uint, v uint64) ([]byte, uint64, uint) {
	var word uint64
	var size uint
	for ; v >= 0x80; v >>= 7 {
		word |= (v&0x7f | 0x80) << (size & 63)
		if size += 8; size == 64 {
			out, pending, used = Put(out, pending, used, word, 64)
			word, size = 0, 0
		}
	}
	return Put(out, pending, used, word|v<<(size&63), size+8)
}

// PutBytes writes the bytes of p.
func PutBytes(out []byte, pending uint64, used uint, p []byte) ([]byte, uint64, uint) {
	if len(p) < 8 {
		return Put(out, pending, used, Short(p), 8*uint(len(p)))
	}
	if len(p) > 32 {
		whole := used &^ 7
		out, pending = AppendBytes(Flush(out, pending, whole), pending>>(whole&63), used&7, p)
		return out, pending, used & 7
	}
	for i := 0; i+8 <= len(p); i += 8 {
		word := mem.Word(p, uint64(i))
		out = binary.LittleEndian.AppendUint64(out, pending|word<<(used&63))
		pending = word >> 1 >> (^used & 63)
	}
	rest := uint(len(p) & 7)
	return Put(out, pending, used, mem.Word(p, uint64(len(p)-8))>>8>>(56-8*rest), 8*rest)
}

// Flush appends the pending bits, padded to a byte, and touches nothing beyond that.
// Here, 64 bits may be pending.
func Flush(out []byte, pending uint64, used uint) []byte {
	n := (used + 7) / 8
	if n == 8 {
		return binary.LittleEndian.AppendUint64(out, pending)
	}
	if n&4 != 0 {
		out, pending = binary.LittleEndian.AppendUint32(out, uint32(pending)), pending>>32
	}
	if n&2 != 0 {
		out, pending = binary.LittleEndian.AppendUint16(out, uint16(pending)), pending>>16
	}
	if n&1 != 0 {
		out = append(out, byte(pending))
	}
	return out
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
