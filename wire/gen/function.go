package gen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/instep-netcode/instep/wire/internal/schema"
)

// A function is the body of a generated function. Leaves wait in run until something of
// variable size comes, so that they can share words.
type function struct {
	unit
	encodes   bool
	body      strings.Builder
	run       []item
	locals    []string
	depth     int
	refuses   bool
	callsBack bool // it leaves a part to the run-time codec
	measured  bool // there is known to be room for what is being read or written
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

func (u unit) emit(encodes bool) *function {
	fn := &function{unit: u, encodes: encodes}
	fn.value(u.root, pointee("v"))
	fn.flush()
	return fn
}

func (fn *function) line(format string, args ...any) { fmt.Fprintf(&fn.body, format+"\n", args...) }

func (fn *function) refuseIf(format string, args ...any) {
	fn.refuses = true
	fn.line("if %s {\ngoto refuse\n}", fmt.Sprintf(format, args...))
}

// localTypes has the variables that are not uint64.
var localTypes = map[string]string{"in": "[]byte", "to": "[]byte", "ok": "bool", "size": "int", "texts": "wirepack.Strings"}

// local returns the name of a variable, which the function will declare.
func (fn *function) local(name string) string {
	if !slices.Contains(fn.locals, name) {
		fn.locals = append(fn.locals, name)
	}
	return name
}

// source returns the body, followed by how it ends and by what it does on a refusal.
func (fn *function) source(ending, refusal string) string {
	var text strings.Builder
	for _, name := range fn.locals {
		fmt.Fprintf(&text, "var %s %s\n", name, cmp.Or(localTypes[name], "uint64"))
	}
	if slices.Contains(fn.locals, "texts") && fn.root.Strings > 1 {
		text.WriteString("texts.Several = true\n")
	}
	text.WriteString(fn.body.String() + ending)
	if fn.refuses || strings.Contains(ending, "goto refuse") {
		text.WriteString("\nrefuse:\n" + refusal)
	}
	return text.String()
}

func (fn *function) value(n *schema.Node, at place) {
	if fn.delegates(n) {
		fn.delegate(n, at)
		return
	}
	switch n.Kind {
	case schema.Struct:
		for _, f := range n.Fields {
			fn.value(f.Node, at.field(f.Name))
		}
	case schema.Varint:
		fn.flush()
		if fn.encodes {
			fn.writeVarint(fn.code(n, at))
		} else {
			fn.store(n, at, fn.readVarint(), 64)
		}
	case schema.String:
		fn.text(n, at)
	case schema.Binary:
		fn.binary(n, at)
	case schema.Array:
		fn.array(n, at)
	case schema.Slice:
		fn.slice(n, at)
	case schema.Map:
		fn.entries(n, at)
	case schema.Pointer:
		fn.pointer(n, at)
	default:
		fn.run = append(fn.run, item{
			bits:    n.Bits,
			prepare: func() string { return fn.checkedCode(n, at) },
			accept:  func(code string) { fn.store(n, at, code, n.Bits) },
		})
	}
	if n.Hooked {
		fn.afterDecoding(func() { fn.refuseIf("%s.AfterDecode() != nil", at.value) })
	}
}

// afterDecoding has something emitted once the fields so far have been stored.
func (fn *function) afterDecoding(emit func()) {
	if !fn.encodes {
		fn.run = append(fn.run, item{accept: func(string) { emit() }})
	}
}

func (fn *function) delegate(n *schema.Node, at place) {
	fn.flush()
	fn.callsBack = true
	if ok := fn.local("ok"); fn.encodes {
		fn.line("out, carry, by, %s = wirepack.Runtime.Write(out, carry, by, &%s, %q)", ok, at.value, n.Tag)
	} else {
		fn.line("at, by, %s = wirepack.Runtime.Read(data, at, by, &%s, %q)", ok, at.value, n.Tag)
	}
	fn.refuseIf("!ok")
}

func (fn *function) writeVarint(code string) {
	fn.line("out, carry = wirepack.AppendVarint(out, carry, by, %s)", code)
}

// readVarint returns the variable that it leaves the number in.
func (fn *function) readVarint() string {
	fn.line("%s, %s = wirepack.ShortVarint(data, at, by)\nat += size", fn.local("code"), fn.local("size"))
	fn.line("if size == 0 {\ncode, at = wirepack.Varint(data, at, by)")
	fn.refuseIf("at < 0")
	fn.line("}")
	return "code"
}

func (fn *function) pointer(n *schema.Node, at place) {
	fn.run = append(fn.run, item{
		bits:    1,
		prepare: func() string { return fmt.Sprintf("wirepack.Bit(%s != nil)", at.value) },
		accept:  func(code string) { fn.line("%s = %s", fn.local("code"), code) },
	})
	fn.flush()
	if fn.encodes {
		fn.line("if %s != nil {", at.value)
	} else {
		fn.line("if code == 0 {\n%s = nil\n} else {", at.value)
		fn.require(n.Elem.MinBits)
		fn.line("%[1]s = wirepack.Ensure(%[1]s)", at.value)
	}
	fn.value(n.Elem, pointee(at.value))
	fn.flush()
	fn.line("}")
}
