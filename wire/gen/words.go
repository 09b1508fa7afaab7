package gen

import (
	"fmt"
	"strings"
)

// flush emits the waiting run as whole words, in which a field may span two.
func (fn *function) flush() {
	run := fn.run
	fn.run = nil
	if fn.encodes() {
		fn.writeRun(run)
	} else {
		fn.readRun(run)
	}
}

func (fn *function) writeRun(run []item) {
	used := 0
	for _, it := range run {
		code := it.prepare()
		if it.bits == 0 {
			continue
		}
		if used+it.bits > 64 && code != "code" {
			fn.line("%s = %s", fn.local("code"), code)
			code = "code"
		}
		if used == 0 {
			fn.line("%s = %s", fn.local("word"), code)
		} else {
			fn.line("word |= %s << %d", operand(code), used)
		}
		if used += it.bits; used >= 64 {
			fn.writeWord(64)
			if used -= 64; used > 0 {
				fn.line("word = code >> %d", it.bits-used)
			}
		}
	}
	if used > 0 {
		fn.writeWord(used)
	}
}

func (fn *function) writeWord(bits int) {
	if fn.form&direct == 0 {
		fn.put("Put", "word, %d", bits)
		return
	}
	eachPiece(bits, func(offset, size int) {
		piece := shifted("word", ">>", 8*offset)
		switch size {
		case 1:
			fn.line("out[%d] = byte(%s)", fn.written, piece)
		case 8:
			fn.line("%s.LittleEndian.PutUint64(out[%d:], word)", fn.use("binary"), fn.written)
		default:
			fn.line("%s.LittleEndian.PutUint%d(out[%d:], uint%[2]d(%[4]s))", fn.use("binary"), 8*size, fn.written, piece)
		}
		fn.written += size
	})
}

func (fn *function) readRun(run []item) {
	total := 0
	for _, it := range run {
		total += it.bits
	}
	size := 64
	if fn.form&direct == 0 {
		size = wordBits
		if total > 0 && !fn.measured {
			fn.refuseIf("!r.Has(%d)", total)
		}
	}
	at := 0
	for _, it := range run {
		shift := at % size
		if it.bits == 0 {
			it.accept("0")
			continue
		}
		if shift == 0 {
			fn.readWord(at, min(size, total-at))
		}
		code, mask := shifted("word", ">>", shift), uint64(1)<<it.bits-1
		for got := size - shift; got < it.bits; got += size {
			if code != "code" {
				fn.line("%s = %s", fn.local("code"), code)
			}
			fn.readWord(at+got, min(size, total-at-got))
			fn.line("code |= word << %d & %#x", got, mask)
			code = "code"
		}
		if at += it.bits; shift+it.bits < size && at < total {
			code = fmt.Sprintf("%s & %#x", code, mask)
		}
		it.accept(code)
	}
}

// readWord loads the word that starts at a bit of a run. Its bits past the run are zero.
func (fn *function) readWord(at, bits int) {
	if fn.form&direct == 0 {
		fn.line("%s = r.Take(%d)", fn.local("word"), bits)
		return
	}
	var pieces []string
	eachPiece(bits, func(offset, size int) {
		load := fmt.Sprintf("data[%d]", at/8+offset)
		if size > 1 {
			load = fmt.Sprintf("%s.LittleEndian.Uint%d(data[%d:])", fn.use("binary"), 8*size, at/8+offset)
		}
		if size < 8 {
			load = "uint64(" + load + ")"
		}
		pieces = append(pieces, shifted(load, "<<", 8*offset))
	})
	fn.line("%s = %s", fn.local("word"), strings.Join(pieces, " | "))
}

// eachPiece cuts the bytes that hold some bits into the sizes that one instruction moves.
func eachPiece(bits int, visit func(offset, size int)) {
	offset := 0
	for size := 8; size > 0; size /= 2 {
		if (bits+7)/8&size != 0 {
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
