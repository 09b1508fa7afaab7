package gen

import (
	"fmt"
	"reflect"

	"github.com/instep-netcode/instep/wire/internal/schema"
)

// length handles the length of a string, slice or map. When decoding, it refuses a length that
// the data has no room for, and leaves it in the variable code.
func (fn *function) length(n *schema.Node, at place) {
	form, count := n.Len, fmt.Sprintf("uint64(len(%s))", at.value)
	if form.Bits > 0 {
		fn.run = append(fn.run, item{
			bits:    form.Bits,
			prepare: func() string { return fn.bounded(count, uint64(form.Max)) },
			accept:  func(code string) { fn.bounded(code, uint64(form.Max)) },
		})
	}
	fn.flush()
	switch {
	case form.Bits > 0:
	case form.Varint && fn.encodes:
		fn.writeVarint(fn.bounded(count, uint64(form.Max)))
	case form.Varint:
		fn.bounded(fn.readVarint(), uint64(form.Max))
	case fn.encodes:
		fn.refuseIf("len(%s) != %d", at.value, form.Max)
	default:
		fn.line("%s = %d", fn.local("code"), form.Max)
	}
	if least, _ := n.ElementBits(); !fn.encodes {
		fn.require(fmt.Sprint("code*", least))
	}
}

func (fn *function) text(n *schema.Node, at place) {
	fn.length(n, at)
	bytes := "[]byte(" + at.value + ")" // which the compiler does not copy
	switch ascii := !n.Elem.IsByte(); {
	case fn.encodes && ascii:
		fn.line("out, carry, by, %s = wirepack.AppendASCII(out, carry, by, %s)", fn.local("ok"), bytes)
		fn.refuseIf("!ok")
	case fn.encodes:
		fn.bytes(bytes)
	case ascii:
		fn.assign(n, at, "wirepack.ASCII(data[at:], by, int(code))", "string")
		fn.advance("code*7")
	default:
		fn.assign(n, at, fmt.Sprintf("%s.Text(%s, data[at:], by, int(code))", fn.local("texts"), convert("string", n, at)), "string")
		fn.line("at += int(code)")
	}
}

// bytes writes or fills a slice of bytes.
func (fn *function) bytes(slice string) {
	if fn.encodes {
		fn.line("out, carry = wirepack.AppendBytes(out, carry, by, %s)", slice)
	} else {
		fn.line("wirepack.Bytes(%[1]s, data[at:], by)\nat += len(%[1]s)", slice)
	}
}

// binary handles a type such as time.Time, whose bytes seldom outgrow a buffer on the stack.
func (fn *function) binary(n *schema.Node, at place) {
	fn.flush()
	fn.line("{\nvar room [32]byte")
	if fn.encodes {
		fn.line("text, err := %s.AppendBinary(room[:0])", at.value)
		fn.refuseIf("err != nil")
		fn.length(n, place{value: "text"})
		fn.bytes("text")
	} else {
		fn.length(n, at)
		fn.line("text := wirepack.Reuse(room[:], int(code))")
		fn.bytes("text")
		fn.refuseIf("%s.UnmarshalBinary(text) != nil", at.value)
	}
	fn.line("}")
}

// isUnrolled reports whether an array is written out, not looped over.
func isUnrolled(n *schema.Node) bool {
	return n.Len.Max <= 4 && n.Elem.Fixed && n.Elem.MinBits <= 128 || n.Elem.IsLeaf() && n.MinBits <= 128 && n.Len.Max <= 16
}

func (fn *function) array(n *schema.Node, at place) {
	if isUnrolled(n) {
		for i := range n.Len.Max {
			fn.value(n.Elem, at.field(fmt.Sprintf("[%d]", i)))
		}
		return
	}
	fn.flush()
	if !fn.encodes && !fn.measured {
		fn.require(int64(n.Len.Max) * int64(n.Elem.MinBits))
	}
	fn.elements(n, at)
}

func (fn *function) slice(n *schema.Node, at place) {
	fn.length(n, at)
	switch {
	case fn.encodes:
	case n.Elem.Shallow:
		fn.line("%[1]s = wirepack.Reuse(%[1]s, int(code))", at.value)
	default:
		fn.line("%[1]s = wirepack.Resize(%[1]s, int(code))", at.value)
	}
	fn.elements(n, at)
}

// elements goes through a list in groups, and then through any that are left over.
func (fn *function) elements(n *schema.Node, at place) {
	if n.Elem.IsByte() && n.Elem.Type == reflect.TypeFor[byte]() {
		fn.bytes(at.value + "[:]")
		return
	}
	if fn.encodes && n.Elem.Fixed {
		fn.reserve(fmt.Sprintf("int((uint64(by)+uint64(len(%s))*%d)/8)", at.value, n.Elem.MinBits))
	}
	outer := fn.measured
	fn.measured = n.Elem.Fixed
	group := fn.groupSize(n.Elem)
	fn.loop(n.Elem, at.value+"[:]", group)
	if group > 1 && (!n.Len.Exact || n.Len.Max%group != 0) {
		fn.loop(n.Elem, fmt.Sprintf("%[1]s[len(%[1]s)/%[2]d*%[2]d:]", at.value, group), 1)
	}
	fn.measured = outer
}

func (fn *function) loop(element *schema.Node, slice string, group int) {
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
}

// groupLeaves bounds the code that a loop may repeat in order to advance by whole bytes.
const groupLeaves = 48

// groupSize returns how few elements make whole bytes, or 1 if that would take too much code.
func (fn *function) groupSize(element *schema.Node) int {
	group := 1
	for group*(element.MinBits%8)%8 != 0 {
		group *= 2
	}
	if group*fn.leaves(element) > groupLeaves {
		return 1
	}
	if element.IsLeaf() {
		return 8
	}
	return group
}

// leaves counts the leaves of n, but gives more than groupLeaves unless they make one run.
func (fn *function) leaves(n *schema.Node) (count int) {
	switch {
	case fn.delegates(n):
	case n.Kind == schema.Array && isUnrolled(n):
		return n.Len.Max * fn.leaves(n.Elem)
	case n.Kind == schema.Struct || n.Kind == schema.Mix:
		for _, f := range n.Fields {
			count += fn.leaves(f.Node)
		}
		return count
	case n.IsLeaf():
		return 1
	}
	return groupLeaves + 1
}

func (fn *function) entries(n *schema.Node, at place) {
	fn.length(n, at)
	fn.depth++
	list, i := fmt.Sprint("list", fn.depth), fmt.Sprint("i", fn.depth)
	key, value := place{value: list + "[" + i + "].Key"}, place{value: list + "[" + i + "].Value"}
	if fn.encodes {
		fn.line("{\n%s := wirepack.Sorted(wirepack.Room(%s), %[2]s)", list, at.value)
	} else {
		fn.line("{\n%s := wirepack.Reuse(wirepack.Room(%s), int(code))", list, at.value)
	}
	fn.line("for %s := range %s {", i, list)
	fn.value(n.Key, key)
	fn.afterDecoding(func() {
		fn.refuseIf("%[1]s > 0 && %[2]s[%[1]s-1].Key >= %[3]s", i, list, key.value)
		if !n.Elem.Shallow {
			fn.line("%s = %s[%s]", value.value, at.value, key.value)
		}
	})
	fn.value(n.Elem, value)
	fn.flush()
	fn.line("}")
	if !fn.encodes {
		fn.line("%[1]s = wirepack.Store(%[1]s, %[2]s)", at.value, list)
	}
	fn.line("}")
	fn.depth--
}
