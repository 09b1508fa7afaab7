package gen

import (
	"fmt"
	"reflect"

	"github.com/instep-netcode/instep/wire/internal/schema"
)

// length handles the length of a string or slice. When decoding, it returns an expression for it.
func (fn *function) length(n *schema.Node, at place) string {
	defer fn.flush()
	form, count := n.Len, fmt.Sprintf("uint64(len(%s))", at.value)
	switch {
	case form.Exact:
		if fn.encodes {
			fn.refuseIf("len(%s) != %d", at.value, form.Max)
		}
		return fmt.Sprint(form.Max)
	case form.Varint && fn.encodes:
		fn.flush()
		fn.writeVarint(fn.bounded(count, uint64(form.Max)))
	case form.Varint:
		fn.flush()
		fn.readVarint()
		fn.bounded("code", uint64(form.Max))
	default:
		fn.run = append(fn.run, item{
			bits:    form.Bits,
			prepare: func() string { return fn.bounded(count, uint64(form.Max)) },
			accept:  func(code string) { fn.bounded(code, uint64(form.Max)) },
		})
	}
	return "code"
}

func (fn *function) text(n *schema.Node, at place) {
	count, ascii, text := fn.length(n, at), !n.Elem.IsByte(), convert("string", n, at)
	if ascii {
		fn.leaveDirect()
	}
	switch {
	case fn.encodes && ascii:
		fn.refuseIfWriter("!w.ASCII(%s)", text)
	case fn.encodes:
		fn.writeBytes("[]byte(" + at.value + ")") // which the compiler does not copy
	case ascii:
		fn.assign(n, at, fmt.Sprintf("r.ASCII(%s)", count), "string")
	case fn.direct:
		fn.require(count, 8)
		fn.assign(n, at, fmt.Sprintf("%s.Text(%s, data[at:], %d, int(%s))", fn.use("pack"), text, fn.phase, count), "string")
		fn.line("at += len(%s)", at.value)
	default:
		fn.assign(n, at, fmt.Sprintf("r.Retext(%s, %s)", text, count), "string")
	}
}

func (fn *function) writeBytes(bytes string) {
	switch {
	case !fn.direct:
		fn.put("PutBytes", "%s", bytes)
	default:
		fn.appendDirect("AppendBytes", bytes)
	}
}

// isUnrolled reports whether an array is written out, not looped over.
func isUnrolled(n *schema.Node) bool {
	return n.Len.Max <= unrolledElements && n.Elem.Fixed && n.Elem.MinBits <= 128 || n.Elem.IsLeaf() && n.MinBits <= 128 && n.Len.Max <= 16
}

func (fn *function) array(n *schema.Node, at place) {
	if isUnrolled(n) {
		for i := range n.Len.Max {
			fn.value(n.Elem, at.field(fmt.Sprintf("[%d]", i)))
		}
		return
	}
	if fn.flush(); fn.period(n.Elem) == 0 {
		fn.leaveDirect()
	}
	if !fn.encodes && !fn.measured {
		fn.requireAll(n)
	}
	fn.elements(n, at)
}

// requireAll refuses data that has no room for a list of a fixed length.
func (fn *function) requireAll(n *schema.Node) {
	if fn.direct {
		fn.require(fmt.Sprint(n.Len.Max), n.Elem.MinBits)
	} else {
		fn.refuseIf("!r.Has(%d)", int64(n.Len.Max)*int64(n.Elem.MinBits))
	}
}

func (fn *function) slice(n *schema.Node, at place) {
	count := fn.length(n, at)
	if fn.period(n.Elem) == 0 {
		fn.leaveDirect()
	}
	if !fn.encodes {
		switch {
		case n.Len.Exact:
			fn.requireAll(n)
		case fn.direct:
			fn.require(count, n.Elem.MinBits)
		default:
			fn.refuseIf("!r.Claim(code, %d)", n.Elem.MinBits)
		}
		fn.line("%[1]s = %[2]s.Resize(%[1]s, int(%[3]s))", at.value, fn.use("pack"), count)
	}
	fn.elements(n, at)
}

func (fn *function) bytes(at place) {
	switch {
	case fn.encodes:
		fn.writeBytes(at.value + "[:]")
	case fn.direct:
		fn.line("%[1]s.Bytes(%[2]s[:], data[at:], %[3]d)\nat += len(%[2]s)", fn.use("pack"), at.value, fn.phase)
	default:
		fn.line("r.Raw(%s[:])", at.value)
	}
}

// elements goes through a list in groups, which make whole bytes in the direct form and
// otherwise share a word. Any elements that are left over go one by one.
func (fn *function) elements(n *schema.Node, at place) {
	if n.Elem.IsByte() && n.Elem.Type == reflect.TypeFor[byte]() {
		fn.bytes(at)
		return
	}
	group, bits := 1, n.Elem.MinBits
	if fn.direct {
		if group = fn.period(n.Elem); fn.encodes {
			fn.reserve(fmt.Sprintf("len(%s)/%d*%d", at.value, group, group*bits/8))
		}
	} else if n.Elem.Fixed && n.Elem.Flat && bits > 0 {
		group = max(1, min(wordBits/bits, unrolledElements))
	}
	fn.loop(n.Elem, at.value+"[:]", group)
	if group == 1 || n.Len.Exact && n.Len.Max%group == 0 {
		return
	}
	if rest := fmt.Sprintf("%[1]s[len(%[1]s)/%[2]d*%[2]d:]", at.value, group); fn.direct && at.last {
		fn.lastElements(n.Elem, rest, group-1)
	} else {
		fn.leaveDirect()
		fn.loop(n.Elem, rest, 1)
	}
}

// lastElements keeps to the direct form for up to most elements that end a message,
// as each number of them can have its own ending.
func (fn *function) lastElements(element *schema.Node, slice string, most int) {
	phase, finish := fn.phase, "return nil"
	if fn.encodes {
		finish = "return out, nil"
	}
	fn.line("if list := %s; len(list) > 0 {", slice)
	for i := range most {
		if i > 0 {
			fn.flush()
			fn.line("if len(list) == %d {", i)
			fn.emitRun(true)
			fn.line("%s\n}", finish)
		}
		fn.value(element, place{value: fmt.Sprintf("list[%d]", i)})
	}
	fn.emitRun(true)
	fn.line("%s\n}", finish)
	fn.phase = phase
}

func (fn *function) loop(element *schema.Node, slice string, group int) {
	outer := fn.measured
	fn.measured = element.Fixed
	fn.depth++
	list := fmt.Sprint("list", fn.depth)
	fn.line("for %[1]s := %[2]s; len(%[1]s) >= %[3]d; %[1]s = %[1]s[%[3]d:] {", list, slice, group)
	for i := range group {
		fn.value(element, place{value: fmt.Sprintf("%s[%d]", list, i)})
	}
	fn.flush()
	// Knowing that the next slice is not empty, the compiler just adds to its pointer.
	fn.line("if len(%s) < %d {\nbreak\n}\n}", list, 2*group)
	fn.depth--
	fn.measured = outer
}
