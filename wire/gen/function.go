package gen

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/instep-netcode/instep/wire/internal/schema"
)

// unrolledElements is the length up to which a small array is written out, not looped over.
const unrolledElements = 4

// wordBits is the most that Reader.Take reads at once.
const wordBits = 56

// A function is the body of one generated function. Leaves wait in run until something of
// variable size comes, so that they can share words.
type function struct {
	*unit
	encodes    bool
	whole      bool // it is for a whole message, not a part of one
	direct     bool // see direct.go
	phase      int  // in the direct form, the bit of a byte at which the run starts
	body       strings.Builder
	run        []item
	locals     []string
	depth      int
	usesWriter bool
	refuses    bool
	measured   bool // there is known to be room for what is being read or written
}

// An item is a field in a run. When encoding, prepare emits any checks and returns the code.
// When decoding, accept emits what stores the code.
type item struct {
	bits    int
	prepare func() string
	accept  func(code string)

	// For a leaf; see checks.go.
	top         uint64
	acceptValid func(code string) // accept for a code that is known to be at most top
	smallByte   string            // the code, if isSmallByte
}

// A place is a Go expression for a value.
type place struct {
	value   string
	pointer string // to the value, if that is the shorter way to its fields
	parent  *place // the struct that it is a field of
	last    bool   // nothing is left to do after it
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

// emit writes the body of a function of which only encodes and whole are set.
func (u *unit) emit(fn *function) *function {
	fn.unit, fn.direct = u, fn.whole
	root := pointee("v")
	root.last = true
	fn.value(u.root, root)
	fn.emitRun(true)
	return fn
}

func (fn *function) line(format string, args ...any) { fmt.Fprintf(&fn.body, format+"\n", args...) }

func (fn *function) refuseIf(format string, args ...any) {
	fn.refuses = true
	refuse := "return false"
	if fn.whole {
		refuse = "goto refuse"
	}
	fn.line("if %s {\n%s\n}", fmt.Sprintf(format, args...), refuse)
}

// localTypes has the variables that are not uint64.
var localTypes = map[string]string{"at": "int", "used": "uint", "in": "[]byte", "to": "[]byte", "r": "*wire.Reader"}

// local returns the name of a variable, which the function will declare.
func (fn *function) local(name string) string {
	if !slices.Contains(fn.locals, name) {
		fn.locals = append(fn.locals, name)
	}
	return name
}

func (fn *function) declarations() (text string) {
	byType := map[string][]string{}
	for _, name := range fn.locals {
		typ := cmp.Or(localTypes[name], "uint64")
		byType[typ] = append(byType[typ], name)
	}
	for _, typ := range slices.Sorted(maps.Keys(byType)) {
		text += fmt.Sprintf("var %s %s\n", strings.Join(byType[typ], ", "), typ)
	}
	return text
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

func (fn *function) value(n *schema.Node, at place) {
	if fn.delegates(n) {
		if fn.leaveDirect(); fn.encodes {
			fn.refuseIfWriter("wire.Write(w, &%s, %q) != nil", at.value, n.Tag)
		} else {
			fn.refuseIf("wire.Read(r, &%s, %q) != nil", at.value, n.Tag)
		}
		return
	}
	at.last = at.last && !n.Hooked
	switch n.Kind {
	case schema.Struct:
		for i, f := range n.Fields {
			field := at.field(f.Name)
			field.last = at.last && i == len(n.Fields)-1
			fn.value(f.Node, field)
		}
	case schema.Varint:
		if fn.flush(); fn.encodes {
			fn.writeVarint(fn.code(n, at))
		} else {
			fn.readVarint()
			fn.store(n, at, "code", 64)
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
		it := item{
			bits:    n.Bits,
			prepare: func() string { return fn.checkedCode(n, at) },
			accept:  func(code string) { fn.store(n, at, code, n.Bits) },
		}
		it.top, it.acceptValid = n.Top, func(code string) { fn.storeValid(n, at, code) }
		if isSmallByte(n) {
			it.smallByte = convert("uint64", n, at)
		}
		fn.run = append(fn.run, it)
	}
	if n.Hooked && !fn.encodes {
		fn.run = append(fn.run, item{accept: func(string) {
			if !fn.direct {
				fn.refuseIf("r.Err() != nil")
			}
			fn.refuseIf("%s.AfterDecode() != nil", at.value)
		}})
	}
}

func (fn *function) writeVarint(code string) {
	if fn.direct {
		fn.appendDirect("AppendVarint", code)
	} else {
		fn.put("PutVarint", "%s", code)
	}
}

// readVarint leaves the number in code.
func (fn *function) readVarint() {
	if code := fn.local("code"); fn.direct {
		fn.refuseIf("%s, %s = %s.Varint(data, at, %d); at < 0", code, fn.local("at"), fn.use("pack"), fn.phase)
	} else {
		fn.line("%s = r.Varint()", code)
	}
}

func (fn *function) pointer(n *schema.Node, at place) {
	if fn.direct {
		fn.leaveDirect()
	}
	fn.run = append(fn.run, item{
		bits:    1,
		prepare: func() string { return fmt.Sprintf("%s.Bit(%s != nil)", fn.use("pack"), at.value) },
		accept:  func(code string) { fn.line("if %s == 0 {\n%s = nil\n} else {", code, at.value) },
	})
	if fn.flush(); fn.encodes {
		fn.line("if %s != nil {", at.value)
	} else {
		fn.refuseIf("!r.Claim(1, %d)", n.Elem.MinBits)
		fn.line("%[1]s = %[2]s.Ensure(%[1]s)", at.value, fn.use("pack"))
	}
	fn.value(n.Elem, pointee(at.value))
	fn.flush()
	fn.line("}")
}
