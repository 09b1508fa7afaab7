package gen

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/instep-netcode/instep/wire/internal/schema"
)

type form uint8

const (
	encoding form = 1 << iota
	decoding
	direct // to or from bytes at known offsets, not through a Writer or Reader
)

// unrolledElements is the length up to which a small array is written out, not looped over.
const unrolledElements = 4

// wordBits is the most that Reader.Take reads at once.
const wordBits = 56

// A function is the body of one generated function. Leaves wait in run until something of
// variable size comes, so that they can share words.
type function struct {
	*unit
	form       form
	refuse     string // the statement for a value or code that is out of range
	body       strings.Builder
	run        []item
	locals     []string
	written    int // bytes, in the direct form
	depth      int
	usesWriter bool
	refuses    bool
	measured   bool // the data is known to hold what is being read
	straight   bool // it is one run
}

// An item is a field in a run. When encoding, prepare emits any checks and returns the code.
// When decoding, accept emits what stores the code.
type item struct {
	bits    int
	prepare func() string
	accept  func(code string)
}

// A place is a Go expression for a value.
type place struct {
	value   string
	pointer string // to the value, if that is the shorter way to its fields
	parent  *place // the struct that it is a field of
}

func pointee(pointer string) place { return place{value: "(*" + pointer + ")", pointer: pointer} }

func (p place) field(path string) place {
	switch {
	case path == "": // a Mix
		return p
	case path[0] == '[':
		return place{value: p.value + path}
	case p.pointer != "":
		return place{value: p.pointer + "." + path, parent: &p}
	}
	return place{value: p.value + "." + path, parent: &p}
}

func (u *unit) function(form form, refuse string) *function {
	fn := &function{unit: u, form: form, refuse: refuse, straight: true}
	fn.value(u.root, pointee("v"))
	fn.flush()
	return fn
}

func (fn *function) line(format string, args ...any) { fmt.Fprintf(&fn.body, format+"\n", args...) }

func (fn *function) refuseIf(format string, args ...any) {
	fn.refuses = true
	fn.line("if %s {\n%s\n}", fmt.Sprintf(format, args...), fn.refuse)
}

// local returns the name of a uint64 variable, which the function will declare.
func (fn *function) local(name string) string {
	if !slices.Contains(fn.locals, name) {
		fn.locals = append(fn.locals, name)
	}
	return name
}

func (fn *function) declarations() string {
	if len(fn.locals) == 0 {
		return ""
	}
	return "var " + strings.Join(fn.locals, ", ") + " uint64\n"
}

// writerState is the variables that hold the state of a Writer while encoding.
const writerState = "out, pending, used"

func (fn *function) put(function, format string, args ...any) {
	fn.line("%[1]s = %[2]s.%[3]s(%[1]s, %[4]s)", writerState, fn.use("pack"), function, fmt.Sprintf(format, args...))
}

// refuseIfWriter is refuseIf for a condition that uses the Writer itself.
func (fn *function) refuseIfWriter(format string, args ...any) {
	fn.usesWriter = true
	fn.line("w.Resume(%s)", writerState)
	fn.refuseIf(format, args...)
	fn.line("%s = w.Suspend()", writerState)
}

func (fn *function) encodes() bool { return fn.form&encoding != 0 }

// interrupt ends the run, before something that is not part of one.
func (fn *function) interrupt() {
	fn.flush()
	fn.straight = false
}

func (fn *function) value(n *schema.Node, at place) {
	if fn.delegates(n) {
		if fn.interrupt(); fn.encodes() {
			fn.refuseIfWriter("wire.Write(w, &%s, %q) != nil", at.value, n.Tag)
		} else {
			fn.refuseIf("wire.Read(r, &%s, %q) != nil", at.value, n.Tag)
		}
		return
	}
	switch n.Kind {
	case schema.Struct:
		for _, f := range n.Fields {
			fn.value(f.Node, at.field(f.Name))
		}
	case schema.Varint:
		fn.interrupt()
		if fn.encodes() {
			fn.put("PutVarint", "%s", fn.code(n, at))
		} else {
			fn.store(n, at, "r.Varint()", 64)
		}
	case schema.String:
		fn.text(n, at)
	case schema.Array:
		fn.array(n, at)
	case schema.Slice:
		fn.slice(n, at)
	case schema.Pointer:
		fn.pointer(n, at)
	default:
		fn.run = append(fn.run, item{
			bits:    n.Bits,
			prepare: func() string { return fn.checkedCode(n, at) },
			accept:  func(code string) { fn.store(n, at, code, n.Bits) },
		})
	}
	if n.Hooked && !fn.encodes() {
		fn.run = append(fn.run, item{accept: func(string) {
			if fn.form&direct == 0 {
				fn.refuseIf("r.Err() != nil")
			}
			fn.refuseIf("%s.AfterDecode() != nil", at.value)
		}})
	}
}

// length handles the length of a string or slice. When decoding, it returns an expression for it.
func (fn *function) length(n *schema.Node, at place) string {
	defer fn.interrupt()
	form, count := n.Len, fmt.Sprintf("uint64(len(%s))", at.value)
	switch {
	case form.Exact:
		if fn.encodes() {
			fn.refuseIf("len(%s) != %d", at.value, form.Max)
		}
		return fmt.Sprint(form.Max)
	case form.Varint && fn.encodes():
		fn.flush()
		fn.put("PutVarint", "%s", fn.bounded(count, uint64(form.Max)))
	case form.Varint:
		fn.flush()
		fn.line("%s = r.Varint()", fn.local("code"))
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
	switch {
	case fn.encodes() && ascii:
		fn.refuseIfWriter("!w.ASCII(%s)", text)
	case fn.encodes():
		fn.put("PutBytes", "[]byte(%s)", at.value) // which the compiler does not copy
	case ascii:
		fn.assign(n, at, fmt.Sprintf("r.ASCII(%s)", count), "string")
	default:
		fn.assign(n, at, fmt.Sprintf("r.Retext(%s, %s)", text, count), "string")
	}
}

func (fn *function) array(n *schema.Node, at place) {
	if n.Len.Max <= unrolledElements && n.Elem.Fixed && n.Elem.MinBits <= 128 || n.Elem.IsLeaf() && n.MinBits <= 128 && n.Len.Max <= 16 {
		for i := range n.Len.Max {
			fn.value(n.Elem, at.field(fmt.Sprintf("[%d]", i)))
		}
		return
	}
	if fn.interrupt(); !fn.encodes() && !fn.measured {
		fn.refuseIf("!r.Has(%d)", int64(n.Len.Max)*int64(n.Elem.MinBits))
	}
	fn.elements(n, at)
}

func (fn *function) slice(n *schema.Node, at place) {
	count := fn.length(n, at)
	if !fn.encodes() {
		if n.Len.Exact {
			fn.refuseIf("!r.Has(%d)", int64(n.Len.Max)*int64(n.Elem.MinBits))
		} else {
			fn.refuseIf("!r.Claim(code, %d)", n.Elem.MinBits)
			count = "int(code)"
		}
		fn.line("%[1]s = %[2]s.Resize(%[1]s, %[3]s)", at.value, fn.use("pack"), count)
	}
	fn.elements(n, at)
}

func (fn *function) elements(n *schema.Node, at place) {
	if n.Elem.IsByte() && n.Elem.Type == reflect.TypeFor[byte]() {
		if fn.encodes() {
			fn.put("PutBytes", "%s[:]", at.value)
		} else {
			fn.line("r.Raw(%s[:])", at.value)
		}
		return
	}
	outer := fn.measured
	fn.measured = n.Elem.Fixed
	fn.depth++
	index, list := fmt.Sprint("i", fn.depth), fmt.Sprint("list", fn.depth)
	if perWord := min(wordBits/max(n.Elem.MinBits, 1), unrolledElements); n.Elem.Fixed && n.Elem.Flat && n.Elem.MinBits > 0 && perWord > 1 {
		// Small elements share a word, and the last few are left to the loop below.
		fn.line("for %[1]s := %[2]s[:]; len(%[1]s) >= %[3]d; %[1]s = %[1]s[%[3]d:] {", list, at.value, perWord)
		for i := range perWord {
			fn.value(n.Elem, place{value: fmt.Sprintf("%s[%d]", list, i)})
		}
		fn.flush()
		fn.line("}\nfor %s, %s := 0, %s[len(%[3]s)/%[4]d*%[4]d:]; %[1]s < len(%[2]s); %[1]s++ {", index, list, at.value, perWord)
	} else {
		fn.line("for %s, %s := 0, %s[:]; %[1]s < len(%[2]s); %[1]s++ {", index, list, at.value)
	}
	element := fmt.Sprint("e", fn.depth)
	fn.line("%s := &%s[%s]", element, list, index)
	if n.Elem.MinBits == 0 {
		fn.line("_ = %s", element) // it may have no fields
	}
	fn.value(n.Elem, pointee(element))
	fn.flush()
	fn.line("}")
	fn.depth--
	fn.measured = outer
}

func (fn *function) pointer(n *schema.Node, at place) {
	fn.run = append(fn.run, item{
		bits:    1,
		prepare: func() string { return fmt.Sprintf("%s.Bit(%s != nil)", fn.use("pack"), at.value) },
		accept:  func(code string) { fn.line("if %s == 0 {\n%s = nil\n} else {", code, at.value) },
	})
	if fn.interrupt(); fn.encodes() {
		fn.line("if %s != nil {", at.value)
	} else {
		fn.refuseIf("!r.Claim(1, %d)", n.Elem.MinBits)
		fn.line("%[1]s = %[2]s.Ensure(%[1]s)", at.value, fn.use("pack"))
	}
	fn.value(n.Elem, pointee(at.value))
	fn.flush()
	fn.line("}")
}
