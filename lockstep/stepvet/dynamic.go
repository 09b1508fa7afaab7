package stepvet

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// This file pairs calls through interfaces and function values with their targets.

func (s *scanner) offerMethods() {
	scope := s.pass.Pkg.Scope()
	for _, name := range scope.Names() {
		named, ok := scope.Lookup(name).(*types.TypeName)
		if !ok || named.IsAlias() {
			continue
		}
		o := offer{Owner: idOf(named)}
		for selection := range types.NewMethodSet(types.NewPointer(named.Type())).Methods() {
			method := selection.Obj().(*types.Func)
			o.Slots = append(o.Slots, methodSlot(method))
			o.Targets = append(o.Targets, idOf(method))
		}
		if len(o.Slots) > 0 {
			s.summary.Offers = append(s.summary.Offers, o)
		}
	}
}

func methodSlot(method *types.Func) slot {
	text, generic := "", false
	describe(method.Signature(), func(t types.Type) {
		_, isParam := t.(*types.TypeParam)
		generic = generic || isParam
		text += word(t)
	})
	if generic {
		text = ""
	}
	return slot{method.Id(), text}
}

// interfaceNeeds lists the methods of the interface whose method is named at c,
// that one first. The standard library's interfaces fit too many strangers.
func (s *scanner) interfaceNeeds(c inspector.Cursor, method *types.Func) []slot {
	receiver := method.Signature().Recv()
	if receiver == nil || !types.IsInterface(receiver.Type()) {
		return nil
	}
	through := receiver.Type()
	if selector, ok := c.Parent().Node().(*ast.SelectorExpr); ok && types.IsInterface(s.TypeOf(selector.X)) {
		through = s.TypeOf(selector.X)
	}
	methods := slices.Collect(through.Underlying().(*types.Interface).Methods())
	if !slices.ContainsFunc(methods, func(m *types.Func) bool { return s.wasRead(m) }) {
		return nil
	}
	needs := []slot{methodSlot(method)}
	for _, other := range methods {
		needs = append(needs, methodSlot(other))
	}
	return needs
}

// offerFunctions offers each function value that is stored or passed on.
func (s *scanner) offerFunctions(root inspector.Cursor) {
	for c := range root.Preorder((*ast.Ident)(nil), (*ast.FuncLit)(nil)) {
		var target id
		literal, isLiteral := c.Node().(*ast.FuncLit)
		if isLiteral {
			target = id{s.summary.Path, fmt.Sprint("func ", len(s.bodies))}
		} else if function, ok := s.Uses[c.Node().(*ast.Ident)].(*types.Func); ok {
			target = idOf(function)
		} else {
			continue
		}
		value := widen(c)
		place, ok := s.functionSlot(s.TypeOf(value.Node().(ast.Expr)), s.holder(value))
		if !ok || !s.escapes(value) {
			continue
		}
		if isLiteral {
			s.addBody(c, target, "func at "+s.where(literal.Pos()), s.TypeOf(literal).(*types.Signature))
		}
		s.summary.Offers = append(s.summary.Offers, offer{id{s.summary.Path, s.declarationOf(c)}, []slot{place}, []id{target}})
	}
}

// escapes reports whether a function value may be called from another function.
func (s *scanner) escapes(value inspector.Cursor) bool {
	switch value.ParentEdgeKind() {
	case edge.CallExpr_Fun, edge.IndexExpr_X, edge.IndexListExpr_X:
		return false
	case edge.CallExpr_Args:
		callee := typeutil.StaticCallee(s.Info, value.Parent().Node().(*ast.CallExpr))
		return callee == nil || s.wasRead(callee) || onceRule.covers(callee)
	default:
		return true
	}
}

// holder returns the field or package variable that a value is stored in.
func (s *scanner) holder(value inspector.Cursor) *types.Var {
	for c := range value.Enclosing() {
		role, index := c.ParentEdge()
		switch parent := c.Parent().Node(); role {
		case edge.KeyValueExpr_Value:
			if field := s.variable(parent.(*ast.KeyValueExpr).Key); field != nil && field.IsField() {
				return field
			}
		case edge.CompositeLit_Elts:
			if fields, ok := s.core(parent.(ast.Expr)).(*types.Struct); ok {
				return fields.Field(index).Origin()
			}
		case edge.AssignStmt_Rhs:
			return s.container(parent.(*ast.AssignStmt).Lhs[index])
		case edge.ValueSpec_Values:
			return s.container(parent.(*ast.ValueSpec).Names[index])
		case edge.CallExpr_Args:
			if s.builtin(parent) != "append" && !s.calls(parent, onceRule) {
				return nil
			}
		default:
			return nil
		}
	}
	return nil
}

// container returns the field or package variable that e is, or is an element of.
func (s *scanner) container(e ast.Expr) *types.Var {
	if element, ok := ast.Unparen(e).(*ast.IndexExpr); ok {
		return s.container(element.X)
	}
	v := s.variable(e)
	if v == nil || v.IsField() || isGlobal(v) {
		return v
	}
	for _, from := range s.sources[v] {
		// Looking only backward rules out cycles.
		if from.value.End() <= e.Pos() {
			return s.container(from.value)
		}
	}
	return nil
}

// functionSlot groups functions by signature if that names one of the program's own
// types. Signatures such as func() are too common, so those go by their holder.
func (s *scanner) functionSlot(t types.Type, holder *types.Var) (slot, bool) {
	signature, ok := t.Underlying().(*types.Signature)
	if !ok {
		return slot{}, false
	}
	text, particular := "", false
	describe(signature, func(t types.Type) {
		named, ok := t.(*types.Named)
		particular = particular || ok && (s.wasRead(named.Obj()) || isEngine(pathOf(named.Obj())))
		text += word(t)
	})
	switch {
	case particular:
		return slot{"func", text}, true
	case holder != nil:
		return slot{"func " + pathOf(holder) + "." + holder.Name(), text}, true
	default:
		return slot{}, false
	}
}

func (s *scanner) scanDynamicCalls(b *body, c inspector.Cursor, n *ast.CallExpr) {
	if s.Types[n.Fun].IsType() || s.builtin(n) != "" {
		return
	}
	callee, isNamed := typeutil.Callee(s.Info, n).(*types.Func)
	if isNamed {
		// What a log or Ebiten does with its arguments is not the game's concern.
		if causeOf(callee)&(logging|drawing) == 0 {
			s.linkArgumentMethods(b, c, callee.Signature(), n.Args)
		}
		return
	}
	// A literal or a parameter was already followed where it was written.
	holder := s.container(n.Fun)
	_, isLiteral := ast.Unparen(n.Fun).(*ast.FuncLit)
	if v := s.variable(n.Fun); isLiteral || holder == nil && v != nil && !s.comesFromCall(v) {
		return
	}
	if place, ok := s.functionSlot(s.TypeOf(n.Fun), holder); ok {
		s.link(b, c, call{Needs: []slot{place}})
	}
}

func (s *scanner) comesFromCall(v *types.Var) bool {
	return slices.ContainsFunc(s.sources[v], func(from source) bool {
		_, ok := from.value.(*ast.CallExpr)
		return ok
	})
}

// linkArgumentMethods follows the methods that a callee such as heap.Push can reach
// through its interface parameters.
func (s *scanner) linkArgumentMethods(b *body, c inspector.Cursor, signature *types.Signature, args []ast.Expr) {
	for i, arg := range args[:min(len(args), signature.Params().Len())] {
		wanted, ok := signature.Params().At(i).Type().Underlying().(*types.Interface)
		if !ok {
			continue
		}
		for method := range wanted.Methods() {
			found, _, _ := types.LookupFieldOrMethod(s.TypeOf(arg), true, method.Pkg(), method.Name())
			if concrete, ok := found.(*types.Func); ok && !s.wasRead(method) && s.nodeOf(concrete) != nil {
				s.link(b, c, call{To: idOf(concrete)})
			}
		}
	}
}

// describe visits the parts of a type in order, stopping at names. Unlike the type's
// text, they do not depend on aliases or on what parameters are called.
func describe(t types.Type, visit func(types.Type)) {
	t = types.Unalias(t)
	visit(t)
	switch t := t.(type) {
	case *types.Signature:
		describe(t.Params(), visit)
		describe(t.Results(), visit)
	case *types.Tuple:
		for v := range t.Variables() {
			describe(v.Type(), visit)
		}
	case interface{ Elem() types.Type }:
		describe(t.Elem(), visit)
	}
}

func word(t types.Type) string {
	switch t := t.(type) {
	case *types.Named:
		return pathOf(t.Obj()) + "." + t.Obj().Name() + " "
	case *types.Basic:
		return types.Typ[t.Kind()].Name() + " "
	default:
		return strings.TrimPrefix(fmt.Sprintf("%T ", t), "*types.")
	}
}
