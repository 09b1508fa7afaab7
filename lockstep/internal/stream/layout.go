package stream

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/instep-netcode/instep/lockstep/internal/protocol"
	"github.com/instep-netcode/instep/wire"
)

// A Field is one leaf of an input.
type Field struct {
	Bits   int
	Analog bool // only its latest value matters
}

// A Layout codes an input against the one before it. No length depends on the earlier input, so a
// reader can skip what it already has.
//
//	each field    changed (1 bit, left out if the input has one field), then if it is set:
//	  1 bit wide    nothing
//	  2 to 5 bits   the new value
//	  wider         class (2 bits), then a small difference, one flipped bit, or the new value
//
// In a wide input, of more than 32 runs, each group of 16 runs first has a bit that is set if any of
// them changed, and nothing more if it is clear.
//
// An input whose size varies has no fields, and is sent whole after its length.
type Layout struct {
	runs          []run
	size, longest int  // bytes of an input, and at most of its code
	sparse        bool // the input is wide
	valid         func(input []byte) bool
}

// A run is one field, or several of one bit each, whose "changed" bits can be coded at once.
type run struct {
	Field
	flags bool
}

// NewLayout describes inputs made of the fields. Inputs from the network must pass valid.
func NewLayout(fields []Field, valid func(input []byte) bool) Layout {
	var runs []run
	total, marks := 0, 0
	for _, f := range fields {
		if total += f.Bits; f.Bits > widestPlain {
			marks += 1 + classBits
		} else if f.Bits > 1 {
			marks++
		}
		if last := len(runs) - 1; f.Bits == 1 && last >= 0 && runs[last].flags && runs[last].Bits < 64 {
			runs[last].Bits++
		} else {
			runs = append(runs, run{f, f.Bits == 1})
		}
	}
	sparse := len(runs) > 2*groupSize
	if sparse {
		marks += len(runs)/groupSize + 1
	}
	return Layout{runs, (total + 7) / 8, (total + marks + 7) / 8, sparse, valid}
}

const (
	wordSize    = 8 // bytes
	groupSize   = 16
	widestPlain = 5
	classBits   = 2
	classMiddle = 2 // a wide difference for an analog field, one flipped bit for a mask
	classWhole  = 3
)

func (f Field) allBits() uint64 { return 1<<uint(f.Bits) - 1 }

func (f Field) isMask() bool { return !f.Analog && f.Bits > 8 }

func (f Field) payloadBits(class int) int {
	switch {
	case class == classWhole:
		return f.Bits
	case class == classMiddle && f.isMask():
		return bits.Len(uint(f.Bits - 1))
	}
	return max(1, f.Bits*(class+1)/4)
}

// Zigzag maps 0, -1, 1, -2, ... to 0, 1, 2, 3, ...
func Zigzag(n int64) uint64 { return uint64(n<<1 ^ n>>63) }

// Unzigzag undoes Zigzag.
func Unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

func (f Field) writeChange(w *wire.Writer, old, value uint64) {
	if f.Bits <= widestPlain {
		w.Uint(value, f.Bits)
		return
	}
	spare := 64 - f.Bits
	rank := Zigzag(int64((value-old)<<spare)>>spare) - 1
	class, payload := classWhole, value
	for c := range classWhole {
		if c == classMiddle && f.isMask() {
			if bits.OnesCount64(old^value) == 1 {
				class, payload = c, uint64(bits.TrailingZeros64(old^value))
			}
			break
		}
		size := uint64(1) << f.payloadBits(c)
		if rank < size {
			class, payload = c, rank
			break
		}
		rank -= size
	}
	w.Uint(uint64(class), classBits)
	w.Uint(payload, f.payloadBits(class))
}

func (f Field) readChange(r *wire.Reader, old uint64) uint64 {
	if f.Bits <= widestPlain {
		return r.Uint(f.Bits)
	}
	class := int(r.Uint(classBits))
	payload := r.Uint(f.payloadBits(class))
	switch {
	case class == classWhole:
		return payload
	case class == classMiddle && f.isMask():
		return old ^ 1<<payload
	}
	for c := range class {
		payload += 1 << f.payloadBits(c)
	}
	return old + uint64(Unzigzag(payload+1))
}

func (l *Layout) write(w *wire.Writer, previous, input []byte) {
	if len(l.runs) == 0 {
		writeData(w, input)
		return
	}
	if l.fitsWord(previous) && l.fitsWord(input) {
		l.writeWord(w, wordOf(previous), wordOf(input))
		return
	}
	var olds, values wire.Reader
	olds.Reset(previous) // reads zeros if there is no previous input
	values.Reset(input)
	if !l.sparse {
		for _, f := range l.runs {
			l.writeRun(w, f, olds.Uint(f.Bits), values.Uint(f.Bits))
		}
		return
	}
	for group := range slices.Chunk(l.runs, groupSize) {
		var old, value [groupSize]uint64
		for i, f := range group {
			old[i] = olds.Uint(f.Bits)
			value[i] = values.Uint(f.Bits)
		}
		w.Bool(old != value)
		for i := 0; i < len(group) && old != value; i++ {
			l.writeRun(w, group[i], old[i], value[i])
		}
	}
}

func (l *Layout) writeRun(w *wire.Writer, f run, old, value uint64) {
	switch {
	case f.flags:
		w.Uint(old^value, f.Bits)
	case len(l.runs) == 1:
		f.writeChange(w, old, value)
	default:
		w.Bool(old != value)
		if old != value {
			f.writeChange(w, old, value)
		}
	}
}

// read appends the input to dst.
func (l *Layout) read(r *wire.Reader, previous, dst []byte) ([]byte, bool) {
	if len(l.runs) == 0 {
		return readData(r, dst)
	}
	if l.fitsWord(previous) {
		dst = binary.LittleEndian.AppendUint64(dst, l.readWord(r, wordOf(previous)))
		return dst[:len(dst)-wordSize+l.size], true
	}
	var olds wire.Reader
	var values wire.Writer
	olds.Reset(previous)
	values.Reset(dst)
	changed := true
	for i, f := range l.runs {
		if l.sparse && i%groupSize == 0 {
			changed = r.Bool()
		}
		value := olds.Uint(f.Bits)
		if changed {
			value = l.readRun(r, f, value)
		}
		values.Uint(value, f.Bits)
	}
	return values.Bytes(), true
}

func (l *Layout) readRun(r *wire.Reader, f run, old uint64) uint64 {
	switch {
	case f.flags:
		return old ^ r.Uint(f.Bits)
	case len(l.runs) == 1 || r.Bool():
		return f.readChange(r, old)
	}
	return old
}

// fitsWord reports whether the input can be coded as one number, as most games' can. The code is the same,
// but shifting fields out of a number is much cheaper than starting a reader on a few bytes.
func (l *Layout) fitsWord(input []byte) bool {
	return len(input) == l.size && l.size <= wordSize && !l.sparse
}

func wordOf(input []byte) (word uint64) {
	for i := len(input) - 1; i >= 0; i-- {
		word = word<<8 | uint64(input[i])
	}
	return word
}

func (l *Layout) writeWord(w *wire.Writer, previous, input uint64) {
	for _, f := range l.runs {
		l.writeRun(w, f, previous&f.allBits(), input&f.allBits())
		previous >>= uint(f.Bits)
		input >>= uint(f.Bits)
	}
}

func (l *Layout) readWord(r *wire.Reader, previous uint64) (input uint64) {
	var at uint
	for _, f := range l.runs {
		value := l.readRun(r, f, previous>>at&f.allBits())
		input |= (value & f.allBits()) << at
		at += uint(f.Bits)
	}
	return input
}

func writeData(w *wire.Writer, data []byte) {
	w.Golomb(uint64(len(data)), 1)
	w.Raw(data)
}

func readData(r *wire.Reader, dst []byte) ([]byte, bool) {
	size := r.Golomb(1)
	if size > protocol.MaxAction {
		return dst, false
	}
	dst = append(dst, make([]byte, size)...)
	r.Raw(dst[len(dst)-int(size):])
	return dst, true
}
