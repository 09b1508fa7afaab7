package gen

import (
	"fmt"
	"strings"

	"github.com/instep-netcode/instep/wire/internal/schema"
)

// A whole message starts on a byte, and strings and varints are whole bytes long. So it is
// often known here at which bit of a byte each field lies, and the code can move bytes
// directly, by constant shifts. It hands over to a Writer or Reader where that knowledge ends.
//
// When encoding, out has the finished bytes and pending has the bits of the next. When decoding,
// data[at] is the first byte that is not finished.

// groupLeaves bounds the code that a loop may repeat in order to advance by whole bytes.
const groupLeaves = 48

// leaveDirect ends the run and the direct form.
func (fn *function) leaveDirect() {
	if fn.flush(); !fn.direct {
		return
	}
	if fn.direct = false; fn.encodes {
		if fn.phase == 0 {
			fn.line("%s = 0", fn.local("pending"))
		}
		fn.line("%s = %d", fn.local("used"), fn.phase)
	} else {
		fn.line("%s = new(wire.Reader)\nr.ResetAt(data, %s, %d)", fn.local("r"), fn.local("at"), fn.phase)
	}
}

// period returns how few elements make whole bytes, or 0 if they do not suit the direct form.
func (fn *function) period(element *schema.Node) int {
	period := 1
	for period*(element.MinBits%8)%8 != 0 {
		period *= 2
	}
	leaves, straight := fn.leaves(element)
	if !straight || element.MinBits == 0 || period > 1 && period*leaves > groupLeaves {
		return 0
	}
	return period
}

// leaves counts the leaves of n, and reports whether they are all of it and make one run.
func (fn *function) leaves(n *schema.Node) (count int, straight bool) {
	switch {
	case fn.delegates(n):
		return 0, false
	case n.Kind == schema.Array:
		count, straight = fn.leaves(n.Elem)
		return count * n.Len.Max, straight && isUnrolled(n)
	case n.Kind != schema.Struct && n.Kind != schema.Mix:
		return 1, n.IsLeaf()
	}
	for _, f := range n.Fields {
		more, straight := fn.leaves(f.Node)
		if count += more; !straight {
			return 0, false
		}
	}
	return count, true
}

func (fn *function) reserve(bytes any) {
	if fn.body.Len() == 0 { // starting again keeps the usual path free of calls
		fn.line("if !%[2]s.Fits(out, %[1]v) {\nreturn wireAppend%[3]s(%[2]s.Grow(out, %[1]v), v)\n}", bytes, fn.use("pack"), fn.root.Type.Name())
		return
	}
	fn.line("if !%[2]s.Fits(out, %[1]v) {\nout = %[2]s.Grow(out, %[1]v)\n}", bytes, fn.use("pack"))
}

// require refuses data that has no room for count elements of so many bits.
func (fn *function) require(count string, bits int) {
	fn.refuseIf("!%s.Holds(data[%s:], %s)", fn.use("pack"), fn.local("at"), plus(fmt.Sprintf("%s*%d", count, bits), uint64(fn.phase)))
}

// appendDirect calls a function of package pack that writes whole bytes after the carry.
func (fn *function) appendDirect(function, argument string) {
	carry, overhang := "0", "_"
	if fn.phase > 0 {
		carry, overhang = "pending", "pending"
	}
	fn.line("out, %s = %s.%s(out, %s, %d, %s)", overhang, fn.use("pack"), function, carry, fn.phase, argument)
}

// writeDirect emits a run. It pads the last of a message, and otherwise carries any odd bits.
func (fn *function) writeDirect(run []item, last bool) {
	end := fn.phase + bitsOf(run)
	size := end / 8
	if last {
		size = (end + 7) / 8
	}
	if size > 0 {
		if !fn.measured {
			fn.reserve(size)
		}
		fn.line("out, %s = %s.Extend(out, %d)", fn.local("to"), fn.use("pack"), size)
	}
	if fn.phase > 0 {
		fn.line("%s = pending", fn.local("word"))
	}
	written := 0
	store := func(bytes int) {
		eachPiece(bytes, func(offset, size int) {
			piece := shifted("word", ">>", 8*offset)
			switch size {
			case 1:
				fn.line("to[%d] = byte(%s)", written, piece)
			case 8:
				fn.line("%s.LittleEndian.PutUint64(to[%d:], word)", fn.use("binary"), written)
			default:
				fn.line("%s.LittleEndian.PutUint%d(to[%d:], uint%[2]d(%[4]s))", fn.use("binary"), 8*size, written, piece)
			}
			written += size
		})
	}
	run, refusals := fn.joinSmallBytes(run)
	used := fn.fillWords(run, fn.phase, func() { store(8) })
	store(size - written)
	for _, condition := range refusals {
		fn.refuseIf("%s", condition)
	}
	if fn.phase = end % 8; fn.phase > 0 && !last {
		fn.line("%s = %s", fn.local("pending"), shifted("word", ">>", used-fn.phase))
	}
}

// readDirect emits a run. The last of a message must leave nothing but zero padding.
func (fn *function) readDirect(run []item, last bool) {
	end := fn.phase + bitsOf(run)
	size := (end + 7) / 8
	switch at := fn.local("at"); {
	case last && end%8 > 0:
		fn.refuseIf("len(data)-%s != %d || data[len(data)-1]>>%d != 0", at, size, end%8)
	case last:
		fn.refuseIf("len(data)-%s != %d", at, size)
	case end > fn.phase && !fn.measured:
		fn.refuseIf("len(data)-%s < %d", at, size)
	}
	if end > fn.phase {
		fn.line("%s = data[at : at+%[2]d : at+%[2]d]", fn.local("in"), size)
	}
	bit, low, high := fn.phase, 0, 0 // word has the bits from low to high
	for i := range run {
		it := &run[i]
		if it.bits == 0 {
			it.accept("0")
			continue
		}
		if bit+it.bits > high {
			first, bytes := min(bit/8, max(size-8, 0)), min(size, 8)
			fn.loadWord(first, bytes)
			low, high = 8*first, 8*(first+bytes)
			fn.checkTogether(run[i:], bit-low, high-low)
		}
		code := shifted("word", ">>", bit-low)
		if bit+it.bits > high { // it touches nine bytes
			fn.line("%s = %s | uint64(in[%d])<<%d", fn.local("code"), code, high/8, high-bit)
			code = "code"
		}
		if bit += it.bits; bit != high && it.bits < 64 && (!last || bit < end) {
			code = fmt.Sprintf("%s & %#x", code, uint64(1)<<it.bits-1)
		}
		it.accept(code)
	}
	if fn.phase = end % 8; end >= 8 && !last {
		fn.line("at += %d", end/8)
	}
}

func (fn *function) loadWord(first, bytes int) {
	var pieces []string
	eachPiece(bytes, func(offset, size int) {
		load := fmt.Sprintf("in[%d]", first+offset)
		if size > 1 {
			load = fmt.Sprintf("%s.LittleEndian.Uint%d(in[%d:])", fn.use("binary"), 8*size, first+offset)
		}
		if size < 8 {
			load = "uint64(" + load + ")"
		}
		pieces = append(pieces, shifted(load, "<<", 8*offset))
	})
	fn.line("%s = %s", fn.local("word"), strings.Join(pieces, " | "))
}

// eachPiece cuts at most 8 bytes into the sizes that one instruction moves.
func eachPiece(bytes int, visit func(offset, size int)) {
	offset := 0
	for size := 8; size > 0; size /= 2 {
		if bytes&size != 0 {
			visit(offset, size)
			offset += size
		}
	}
}
