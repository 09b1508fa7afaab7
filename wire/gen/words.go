package gen

import "fmt"

// flush emits the waiting run.
func (fn *function) flush() {
	if len(fn.run) > 0 {
		fn.emitRun(false)
	}
}

func (fn *function) emitRun(last bool) {
	run := fn.run
	fn.run = nil
	switch {
	case fn.direct && fn.encodes:
		fn.writeDirect(run, last)
	case fn.direct:
		fn.readDirect(run, last)
	case fn.encodes:
		if used := fn.fillWords(run, 0, func() { fn.put("Put", "word, 64") }); used > 0 {
			fn.put("Put", "word, %d", used)
		}
	default:
		fn.readRun(run)
	}
}

func bitsOf(run []item) (total int) {
	for _, it := range run {
		total += it.bits
	}
	return total
}

// fillWords adds a run to the used bits of word, in which a field may span two words.
// It has each full word written, and returns how many bits are left over.
func (fn *function) fillWords(run []item, used int, write func()) int {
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
			write()
			if used -= 64; used > 0 {
				fn.line("word = code >> %d", it.bits-used)
			}
		}
	}
	return used
}

func (fn *function) readRun(run []item) {
	const size = wordBits
	total := bitsOf(run)
	if total > 0 && !fn.measured {
		fn.refuseIf("!r.Has(%d)", total)
	}
	at := 0
	for _, it := range run {
		shift := at % size
		if it.bits == 0 {
			it.accept("0")
			continue
		}
		if shift == 0 {
			fn.line("%s = r.Take(%d)", fn.local("word"), min(size, total-at))
		}
		code, mask := shifted("word", ">>", shift), uint64(1)<<it.bits-1
		for got := size - shift; got < it.bits; got += size {
			if code != "code" {
				fn.line("%s = %s", fn.local("code"), code)
			}
			fn.line("word = r.Take(%d)", min(size, total-at-got))
			fn.line("code |= word << %d & %#x", got, mask)
			code = "code"
		}
		if at += it.bits; shift+it.bits < size && at < total {
			code = fmt.Sprintf("%s & %#x", code, mask)
		}
		it.accept(code)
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
