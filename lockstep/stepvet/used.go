package stepvet

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
)

// This file finds which parts of its libraries a game uses. A call through an interface
// cannot reach a method of a type that the program never handles, and a call through a
// function value cannot reach a function that only unused code stores.

// declaration lists the functions and types that a function or a type brings into use.
type declaration struct {
	Name string
	Uses []use
}

type use struct {
	Of   id
	site site // valid only in the package being analyzed
}

// initialization is the name under which a package's variables and init functions are declared.
const initialization = "init"

// declarationOf returns the name of the declaration that encloses c.
func (s *scanner) declarationOf(c inspector.Cursor) string {
	for outer := range c.Enclosing((*ast.FuncDecl)(nil)) {
		if function, ok := s.Defs[outer.Node().(*ast.FuncDecl).Name].(*types.Func); ok {
			return shortName(function)
		}
	}
	return initialization
}

// declareUses must run after the types have offered their methods.
func (s *scanner) declareUses(root inspector.Cursor) {
	uses := map[string][]use{}
	for _, o := range s.summary.Offers {
		for _, method := range o.Targets {
			uses[o.Owner.Name] = append(uses[o.Owner.Name], use{Of: method})
		}
	}
	for file := range root.Children() {
		for c := range file.Children() {
			if general, ok := c.Node().(*ast.GenDecl); ok && general.Tok != token.VAR {
				continue
			}
			name := s.declarationOf(c)
			uses[name] = append(uses[name], s.usesIn(c.Node())...)
		}
	}
	for name, list := range uses {
		s.summary.Declarations = append(s.summary.Declarations, declaration{name, list})
	}
	slices.SortFunc(s.summary.Declarations, func(a, b declaration) int { return cmp.Compare(a.Name, b.Name) })
}

// usesIn lists the functions that n names, and the types of its expressions.
func (s *scanner) usesIn(n ast.Node) []use {
	var found []use
	seen := map[types.Object]bool{}
	add := func(object types.Object, at ast.Node) {
		if seen[object] {
			return
		}
		seen[object] = true
		if s.wasRead(object) {
			found = append(found, use{idOf(object), site{pos: at.Pos(), Silence: s.silenced[s.lineOf(at.Pos())]}})
		}
	}
	for part := range ast.Preorder(n) {
		e, ok := part.(ast.Expr)
		if !ok {
			continue
		}
		name, _ := e.(*ast.Ident)
		if function, ok := s.Uses[name].(*types.Func); ok {
			add(function, e)
		}
		describe(s.TypeOf(e), func(t types.Type) {
			if named, ok := t.(*types.Named); ok {
				add(named.Obj(), e)
			}
		})
	}
	return found
}

// usage holds what is in use. If that is only because of the package being analyzed,
// which imports the game, it gives the place there that starts the use.
type usage map[id]site

func findUsage(whole *program, own, game *summary) usage {
	used := usage{}
	for _, pkg := range whole.Packages {
		if slices.Contains(game.Sees, pkg.Path) {
			for _, d := range pkg.Declarations {
				used.add(whole, id{pkg.Path, d.Name}, site{})
			}
		} else if pkg != own {
			used.add(whole, id{pkg.Path, initialization}, site{})
		}
	}
	for _, d := range own.Declarations {
		for _, u := range d.Uses {
			used.add(whole, u.Of, u.site)
		}
	}
	return used
}

func (u usage) add(whole *program, name id, start site) {
	if _, known := u[name]; known {
		return
	}
	u[name] = start
	for _, next := range whole.usesOf(name) {
		u.add(whole, next.Of, start)
	}
}
