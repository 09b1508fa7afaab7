package gen

import (
	"fmt"
	"strings"
)

// The code moves whole bytes, and keeps its place inside a byte in the variable "by", as package
// pack describes. A message starts on a byte, and strings and varints are whole bytes long, so
// that variable is often a constant, and the compiler then folds the shifts and tests on it.

// flush emits the waiting run.
func (fn *function) flush() {
	run := fn.run
	fn.run = nil
	bits := 0
	for _, it := range run {
		bits += it.bits
	}
	if fn.encodes {
		fn.writeRun(run, bits)
	} else {
		fn.readRun(run, bits)
	}
}

// reserve makes room for a number of bytes, unless that has been done already.
func (fn *function) reserve(bytes any) {
	if !fn.measured {
		fn.line("if !wirepack.Fits(out, %[1]v) {\nout = wirepack.Grow(out, %[1]v)\n}", bytes)
	}
}

// require refuses data that has no room for a number of bits.
func (fn *function) require(bits any) { fn.refuseIf("!wirepack.Holds(data, at, by, %v)", bits) }

// advance moves past a number of bits that have been read.
func (fn *function) advance(bits any) {
	fn.line("at, by = at+int((uint64(by)+%[1]v)/8), (by+uint(%[1]v))%%8", bits)
}

func (fn *function) writeRun(run []item, bits int) {
	if bits >= 8 {
		fn.reserve(bits / 8)
		fn.line("out, %s = wirepack.Extend(out, %d)", fn.local("to"), bits/8)
	}
	filled := 0
	for _, it := range run {
		code, used := it.prepare(), filled%64
		if it.bits == 0 {
			continue
		}
		filled += it.bits
		if used+it.bits > 64 && code != "code" {
			fn.line("%s = %s", fn.local("code"), code)
			code = "code"
		}
		if used == 0 {
			fn.line("%s = %s", fn.local("word"), code)
		} else {
			fn.line("word |= %s << %d", operand(code), used)
		}
		if used+it.bits >= 64 {
			fn.storeWord(filled/64*8-8, 8)
		}
		if used+it.bits > 64 {
			fn.line("word = code >> %d", 64-used)
		}
	}
	if bits%64 > 0 {
		fn.storeWord(bits/64*8, bits%64/8)
	}
	if bits%8 > 0 {
		fn.line("out, carry, by = wirepack.Carry(out, carry, by, %d)", bits%8)
	}
}

// storeWord writes up to 8 bytes from carry and word, and leaves the rest in carry.
func (fn *function) storeWord(first, bytes int) {
	fn.line("carry |= word << by")
	eachPiece(bytes, func(offset, size int) {
		piece := shifted("carry", ">>", 8*offset)
		if size == 1 {
			fn.line("to[%d] = byte(%s)", first+offset, piece)
		} else {
			fn.line("wirebinary.LittleEndian.PutUint%d(to[%d:], uint%[1]d(%[3]s))", 8*size, first+offset, piece)
		}
	})
	if bytes > 0 {
		fn.line("carry = word >> (%d - by)", 8*bytes)
	}
}

func (fn *function) readRun(run []item, bits int) {
	if bits > 0 {
		if !fn.measured {
			fn.require(bits)
		}
		fn.line("%s = data[at : at+%[2]d : at+%[2]d]", fn.local("in"), (bits+7)/8)
	}
	taken := 0
	for _, it := range run {
		if it.bits == 0 {
			it.accept("0")
			continue
		}
		used := taken % 64
		if used == 0 {
			fn.loadWord(taken/8, bits)
		}
		taken += it.bits
		code := shifted("word", ">>", used)
		if used+it.bits > 64 {
			fn.line("%s = %s", fn.local("code"), code)
			fn.loadWord(taken/64*8, bits)
			code = fmt.Sprintf("(code | word<<%d)", 64-used)
		}
		if used+it.bits != 64 && it.bits < 64 {
			code = fmt.Sprintf("%s & %#x", code, uint64(1)<<it.bits-1)
		}
		it.accept(code)
	}
	if bits%8 > 0 {
		fn.advance(bits)
	} else if bits > 0 {
		fn.line("at += %d", bits/8)
	}
}

// loadWord reads the word that starts at a byte of a run of so many bits.
func (fn *function) loadWord(first, bits int) {
	word, size := fn.local("word"), (bits+7)/8
	bytes := min(size-first, 8)
	if size >= 8 { // one load that starts too early is quicker than several
		fn.line("%s = wirebinary.LittleEndian.Uint64(in[%d:]) >> (%s)", word, first+bytes-8, plus("by", uint64(64-8*bytes)))
	} else {
		var pieces []string
		eachPiece(bytes, func(offset, size int) {
			load := fmt.Sprintf("in[%d]", offset)
			if size > 1 {
				load = fmt.Sprintf("wirebinary.LittleEndian.Uint%d(in[%d:])", 8*size, offset)
			}
			pieces = append(pieces, shifted("uint64("+load+")", "<<", 8*offset))
		})
		fn.line("%s = %s >> by", word, operand(strings.Join(pieces, " | ")))
	}
	if first+bytes < size {
		fn.line("word |= uint64(in[%d]) << (64 - by)", first+8)
	} else if spare := 8*size - bits; spare < 7 { // the run may reach into one more byte
		fn.line("if by > %d {\nword |= uint64(data[at+%d]) << (%d - by)\n}", spare, size, 8*bytes)
	}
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

func shifted(value, operator string, by int) string {
	if by == 0 {
		return value
	}
	return fmt.Sprintf("%s %s %d", value, operator, by)
}

// operand puts an expression in brackets if it has an operator outside any.
func operand(expression string) string {
	depth := 0
	for _, r := range expression {
		switch {
		case r == '(':
			depth++
		case r == ')':
			depth--
		case r == ' ' && depth == 0, r == '"':
			return "(" + expression + ")"
		}
	}
	return expression
}
