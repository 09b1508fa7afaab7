package mem_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/instep-netcode/instep/wire/internal/mem"
)

// unsafeUses lists what under node names package unsafe, or gets or takes a raw address through reflect.
func unsafeUses(node ast.Node) (uses []string) {
	for part := range ast.Preorder(node) {
		switch part := part.(type) {
		case *ast.ImportSpec:
			if part.Path.Value == `"unsafe"` {
				uses = append(uses, "import unsafe")
			}
		case *ast.CallExpr:
			if call, ok := part.Fun.(*ast.SelectorExpr); ok {
				switch call.Sel.Name {
				case "UnsafePointer", "UnsafeAddr", "SetPointer", "NewAt", "SliceAt":
					uses = append(uses, call.Sel.Name)
				}
			}
		case *ast.SelectorExpr:
			if pkg, ok := part.X.(*ast.Ident); ok && pkg.Name == "unsafe" {
				uses = append(uses, "unsafe."+part.Sel.Name)
			}
		}
	}
	return uses
}

// exportedUses is unsafeUses for what other packages can see of a file.
func exportedUses(file *ast.File) (uses []string) {
	ast.FileExports(file)
	for _, declaration := range file.Decls {
		switch declaration := declaration.(type) {
		case *ast.FuncDecl:
			uses = append(uses, unsafeUses(declaration.Type)...)
		case *ast.GenDecl:
			for _, spec := range declaration.Specs {
				// A journal.Namer is how a game hands in the unsafe pointers that a library of its own holds.
				typ, isType := spec.(*ast.TypeSpec)
				if declaration.Tok != token.IMPORT && (!isType || typ.Name.Name != "Namer") {
					uses = append(uses, unsafeUses(spec)...)
				}
			}
		}
	}
	return uses
}

func TestNoRawAddressLeavesThisPackage(t *testing.T) {
	inside, outside := 0, 0
	require.NoError(t, filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		if strings.HasPrefix(filepath.ToSlash(path), "../../internal/mem/") {
			inside += len(unsafeUses(file))
			assert.Empty(t, exportedUses(file), path)
		} else {
			outside++
			assert.Empty(t, unsafeUses(file), path)
		}
		return nil
	}))
	assert.Positive(t, inside)
	assert.Positive(t, outside)
}

type record struct {
	id    uint16
	name  string
	next  *record
	cells []int32
	held  any
}

func TestVariablesReachUnexportedFields(t *testing.T) {
	var value record
	v := mem.TypedFor[record]().Var(&value)
	field := func(i int) mem.Var { return v.Part(new(v.Type().Field(i))) }
	field(0).SetBits(0x10007)
	*field(1).Text() = "Al"
	field(2).PointAt(v)
	field(3).Resize(2, true).At(1).SetBits(1<<64 - 1)
	value.held = [2]string{"a", "b"}
	assert.Equal(t, record{7, "Al", &value, []int32{0, -1}, [2]string{"a", "b"}}, value)

	var pair [2]string
	into := mem.TypedFor[[2]string]().Var(&pair)
	dynamic := field(4).Type().Holding(into.Type())
	dynamic.Get(field(4), into)
	assert.Equal(t, value.held, pair)

	copied := v.Type().New()
	copied.Assign(v)
	assert.Equal(t, &value, copied.Pointer())
	copied.SetZero()
	assert.Equal(t, &record{}, copied.Pointer())
}

func TestEachMisusePanics(t *testing.T) {
	records, numbers := mem.TypeOf(reflect.TypeFor[record]()), mem.TypeOf(reflect.TypeFor[uint16]())
	v, number := records.New(), numbers.New()
	field := func(i int) mem.Var { return v.Part(new(records.Field(i))) }
	id, name := records.Field(0), records.Field(1)
	var word mem.Integers
	word.Add(id, id, 0, 9, 0)
	for what, misuse := range map[string]func(){
		"a part of another type":        func() { number.Part(&id) },
		"a number of another size":      func() { mem.Number[uint64](v, &id) },
		"numbers of another size":       func() { mem.Numbers[uint32](number.List()) },
		"a number in another type":      func() { mem.Number[uint16](number, &id) },
		"a string as a number":          func() { field(1).SetBits(1) },
		"a number as a string":          func() { number.Text() },
		"a number as a pointer":         func() { number.Elem() },
		"a number as a list":            func() { number.Elements() },
		"a pointer as a list":           func() { field(2).Elements() },
		"pointers as bytes":             func() { v.Bytes() },
		"pointers as floats":            func() { mem.Quad[float32](field(1)) },
		"pointers joined to a number":   func() { id.Join(name) },
		"a pointer to another type":     func() { field(2).PointAt(number) },
		"setting to another type":       func() { v.Set(7) },
		"assigning another type":        func() { v.Assign(number) },
		"typing as another type":        func() { mem.TypedFor[record]().Pointer(number) },
		"a nil pointer":                 func() { mem.TypedFor[record]().Var(nil) },
		"an element past the end":       func() { number.List().At(1) },
		"an array past the end":         func() { number.List().Array(0, mem.TypeOf(reflect.TypeFor[[2]uint16]())) },
		"a slice past its storage":      func() { field(3).SetSlice(field(3).Storage(), 1) },
		"a word of another type":        func() { word.Unpack(number, 0) },
		"a string in a word":            func() { word.Add(name, name, 0, 1, 4) },
		"an interface that is not that": func() { new(field(4).Type().Holding(numbers)).Get(field(4), number) },
	} {
		assert.Panics(t, misuse, what)
	}
	assert.False(t, records.Var(new(uint16)).Exists())
	assert.False(t, records.Var((*record)(nil)).Exists())
}
