package main

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/instep-netcode/instep/wire/gen"
)

type sourceFile struct {
	name, packageName, buildLine string
	generated                    bool // by wiregen
	types                        []*ast.TypeSpec
}

func isGenerated(source []byte) bool { return bytes.HasPrefix(source, []byte(gen.Header)) }

func (f sourceFile) isTest() bool { return strings.HasSuffix(f.name, "_test.go") }

// outputName follows the first named type, so that two directives in one file do not collide.
func (f sourceFile) outputName(types []string) string {
	base := strings.TrimSuffix(strings.TrimSuffix(f.name, ".go"), "_test")
	if len(types) > 0 {
		base = strings.ToLower(strings.TrimLeft(types[0], "_"))
	}
	if f.isTest() {
		return base + "_wire_test.go"
	}
	return base + "_wire.go"
}

// readPackage lists the Go files here. It leaves syntax errors for the compiler to report.
func readPackage() (files []sourceFile, err error) {
	names, _ := filepath.Glob("*.go")
	for _, name := range names {
		source, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		syntax, _ := parser.ParseFile(token.NewFileSet(), name, source, parser.ParseComments|parser.SkipObjectResolution)
		f := sourceFile{name: name, packageName: syntax.Name.Name, generated: isGenerated(source)}
		for _, group := range syntax.Comments {
			for _, comment := range group.List {
				if comment.Pos() < syntax.Package && constraint.IsGoBuild(comment.Text) {
					f.buildLine = comment.Text
				}
			}
		}
		for _, declaration := range syntax.Decls {
			if group, ok := declaration.(*ast.GenDecl); ok && group.Tok == token.TYPE {
				for _, spec := range group.Specs {
					f.types = append(f.types, spec.(*ast.TypeSpec))
				}
			}
		}
		files = append(files, f)
	}
	return files, nil
}

// chooseTypes checks the names, or finds some, and returns the file that the output is named after.
func chooseTypes(files []sourceFile, goFile string, names []string) (home sourceFile, chosen []string, err error) {
	declaredIn := map[string]sourceFile{}
	for _, f := range files {
		for _, spec := range f.types {
			name, plain := spec.Name.Name, spec.TypeParams == nil && !spec.Assign.IsValid()
			inScope := f.name == goFile || goFile == "" && !f.isTest()
			if slices.Contains(chosen, name) || !slices.Contains(names, name) && (len(names) > 0 || !inScope || !plain || !hasWireTag(spec)) {
				continue
			}
			if !plain {
				return home, nil, fmt.Errorf("%s is generic or an alias; declare a type for the use that you need, such as `type Ints List[int]`", name)
			}
			chosen, declaredIn[name] = append(chosen, name), f
		}
	}
	for _, name := range names {
		if !slices.Contains(chosen, name) {
			return home, nil, fmt.Errorf("no type %s is declared in this directory", name)
		}
	}
	if len(chosen) == 0 {
		return home, nil, errors.New("found no struct with a wire tag; name the types with -type")
	}
	return declaredIn[chosen[0]], chosen, nil
}

func hasWireTag(spec *ast.TypeSpec) bool {
	for node := range ast.Preorder(spec) {
		if field, ok := node.(*ast.Field); ok && field.Tag != nil && strings.Contains(field.Tag.Value, `wire:"`) {
			return true
		}
	}
	return false
}

// importedOutput lists what wiregen has written for the packages of this module that the one here
// imports. It may be stale, since go generate does not come to them first.
func importedOutput() (names []string) {
	const format = `{{if and .Module .Module.Main .DepOnly}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	listed, _ := exec.Command("go", "list", "-e", "-deps", "-test", "-f", format, ".").Output() // the build reports any fault
	for line := range strings.Lines(string(listed)) {
		name := strings.TrimSpace(line)
		if source, err := os.ReadFile(name); err == nil && isGenerated(source) {
			names = append(names, name)
		}
	}
	return names
}
