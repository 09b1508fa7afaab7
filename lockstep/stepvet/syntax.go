package stepvet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// nodeOf returns nil for a function whose source was not read.
func (s *scanner) nodeOf(function *types.Func) *node {
	if b := s.byID[idOf(function)]; b != nil {
		return b.node
	}
	return s.imports.node(idOf(function))
}

// wasRead tells a game's packages and libraries from the trusted ones.
func (s *scanner) wasRead(object types.Object) bool {
	_, found := s.imports.index(pathOf(object))
	return found || object.Pkg() == s.pass.Pkg
}

func (s *scanner) calls(n ast.Node, r rule) bool {
	c, ok := n.(*ast.CallExpr)
	if !ok {
		return false
	}
	callee := typeutil.StaticCallee(s.Info, c)
	return callee != nil && r.covers(callee)
}

// builtin returns the name of the built-in function that n calls, if it does.
func (s *scanner) builtin(n ast.Node) string {
	if c, ok := n.(*ast.CallExpr); ok {
		if b, ok := typeutil.Callee(s.Info, c).(*types.Builtin); ok {
			return b.Name()
		}
	}
	return ""
}

// variable returns the variable or field that e names, if it does.
func (s *scanner) variable(e ast.Expr) *types.Var {
	e = ast.Unparen(e)
	if selector, ok := e.(*ast.SelectorExpr); ok {
		e = selector.Sel
	}
	if name, ok := e.(*ast.Ident); ok {
		if v, ok := s.ObjectOf(name).(*types.Var); ok {
			return v.Origin()
		}
	}
	return nil
}

// core returns e's underlying type; for a type parameter, that of its last term.
func (s *scanner) core(e ast.Expr) types.Type {
	var last types.Type
	anyTerm(s.TypeOf(e), func(t types.Type) bool { last = t; return false })
	return last
}

// anyTerm tests t's underlying type, or each one that a type parameter allows.
func anyTerm(t types.Type, test func(types.Type) bool) bool {
	if t == nil {
		return false
	}
	switch t := t.Underlying().(type) {
	case *types.Interface:
		return slices.ContainsFunc(slices.Collect(t.EmbeddedTypes()), func(t types.Type) bool { return anyTerm(t, test) })
	case *types.Union:
		return slices.ContainsFunc(slices.Collect(t.Terms()), func(term *types.Term) bool { return anyTerm(term.Type(), test) })
	default:
		return test(t)
	}
}

func hasInfo(t types.Type, info types.BasicInfo) bool {
	return anyTerm(t, func(t types.Type) bool {
		basic, ok := t.(*types.Basic)
		return ok && basic.Info()&info != 0
	})
}

// widen takes a name to its qualified and parenthesized form.
func widen(c inspector.Cursor) inspector.Cursor {
	for {
		switch c.ParentEdgeKind() {
		case edge.SelectorExpr_Sel, edge.ParenExpr_X:
			c = c.Parent()
		default:
			return c
		}
	}
}

func isGlobal(v *types.Var) bool { return v != nil && v.Kind() == types.PackageVar }

func within(pos token.Pos, n ast.Node) bool { return n.Pos() <= pos && pos < n.End() }
