package stepvet

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// orderForgotten reports whether the map-ordered sequence at c loses its order.
func (s *scanner) orderForgotten(c inspector.Cursor) bool {
	role, index := c.ParentEdge()
	switch parent := c.Parent(); role {
	case edge.RangeStmt_X:
		return s.orderFree(parent)
	case edge.CallExpr_Args:
		return s.sortsFully(parent.Node()) || s.calls(parent.Node(), mapCopies) ||
			s.calls(parent.Node(), collect) && s.orderForgotten(parent)
	case edge.AssignStmt_Rhs:
		return s.sortedNext(parent, parent.Node().(*ast.AssignStmt).Lhs[index])
	default:
		return false
	}
}

// sortedNext reports whether the first statement after c to use list sorts it fully.
func (s *scanner) sortedNext(c inspector.Cursor, list ast.Expr) bool {
	for c, ok := c.NextSibling(); ok; c, ok = c.NextSibling() {
		if s.mentions(c.Node(), list) {
			statement, ok := c.Node().(*ast.ExprStmt)
			return ok && s.sortsFully(statement.X)
		}
	}
	return false
}

// mentions reports whether n names e, other than to take its length.
func (s *scanner) mentions(n ast.Node, e ast.Expr) (found bool) {
	ast.Inspect(n, func(n ast.Node) bool {
		part, ok := n.(ast.Expr)
		found = found || ok && same(part, e)
		return !found && s.builtin(n) != "len"
	})
	return found
}

func same(a, b ast.Expr) bool { return types.ExprString(a) == types.ExprString(b) }

// sortsFully reports whether n is a sort that leaves no ties between distinct
// elements: it compares them whole, or by every field, or by one called ID or Key.
func (s *scanner) sortsFully(n ast.Node) bool {
	if !s.calls(n, sorts) {
		return s.calls(n, valueSorts)
	}
	args := n.(*ast.CallExpr).Args
	list := args[0]
	if wrapped, ok := list.(*ast.CallExpr); ok && s.calls(wrapped, reversal) {
		list = wrapped.Args[0]
	}
	element := elementOf(s.TypeOf(list))
	if len(args) == 2 {
		return s.comparesFully(args[1], element)
	}
	less, _, _ := types.LookupFieldOrMethod(s.TypeOf(list), true, nil, "Less")
	if less == nil || pathOf(typeutil.Callee(s.Info, n.(*ast.CallExpr))) != "sort" {
		return true // slices.Sort
	}
	return s.functionComparesFully(less, element)
}

func (s *scanner) comparesFully(comparison ast.Expr, element types.Type) bool {
	switch e := ast.Unparen(comparison).(type) {
	case *ast.FuncLit:
		return s.bodyComparesFully(e, element)
	case *ast.SelectorExpr:
		return s.functionComparesFully(s.Uses[e.Sel], element)
	case *ast.IndexExpr:
		return s.comparesFully(e.X, element)
	case *ast.Ident:
		if from := s.sources[s.variable(e)]; len(from) == 1 {
			return s.comparesFully(from[0].value, element)
		}
		return s.functionComparesFully(s.Uses[e], element)
	default:
		return false
	}
}

func (s *scanner) functionComparesFully(function types.Object, element types.Type) bool {
	if b := s.byID[idOf(function)]; b != nil {
		return s.bodyComparesFully(b.cursor.Node(), element)
	}
	return comparisons.covers(function)
}

func (s *scanner) bodyComparesFully(function ast.Node, element types.Type) bool {
	if element == nil {
		return false
	}
	var compared []string
	for n := range ast.Preorder(function) {
		var operands []ast.Expr
		if binary, ok := n.(*ast.BinaryExpr); ok {
			operands = []ast.Expr{binary.X, binary.Y}
		} else if s.calls(n, comparisons) {
			operands = n.(*ast.CallExpr).Args
		}
		if len(operands) == 2 && s.isElement(operands[0], element) && s.isElement(operands[1], element) {
			return true
		}
		if selector, ok := n.(*ast.SelectorExpr); ok {
			compared = append(compared, selector.Sel.Name)
		}
	}
	if slices.ContainsFunc(compared, func(name string) bool { return strings.EqualFold(name, "id") || strings.EqualFold(name, "key") }) {
		return true
	}
	fields, ok := element.Underlying().(*types.Struct)
	return ok && !slices.ContainsFunc(slices.Collect(fields.Fields()), func(f *types.Var) bool { return !slices.Contains(compared, f.Name()) })
}

// isElement accepts a and list[i], where a and i are the comparison's parameters,
// but not weight[a].
func (s *scanner) isElement(e ast.Expr, element types.Type) bool {
	if !types.Identical(s.TypeOf(e), element) {
		return false
	}
	if indexed, ok := ast.Unparen(e).(*ast.IndexExpr); ok {
		_, inSlice := s.core(indexed.X).(*types.Slice)
		return inSlice && s.isParameter(indexed.Index) && s.sortedByIndex(indexed.X)
	}
	return s.isParameter(e)
}

func (s *scanner) isParameter(e ast.Expr) bool {
	v := s.variable(e)
	return v != nil && v.Kind() == types.ParamVar
}

// sortedByIndex reports whether list is a Less method's receiver, or is given to
// sort.Slice.
func (s *scanner) sortedByIndex(list ast.Expr) bool {
	v := s.variable(list)
	return v != nil && (v.Kind() == types.RecvVar || slices.ContainsFunc(s.uses[v], func(use inspector.Cursor) bool {
		use = widen(use)
		return use.ParentEdgeKind() == edge.CallExpr_Args && s.calls(use.Parent().Node(), sorts)
	}))
}

// elementOf returns the element type of a slice or of an iterator, or nil.
func elementOf(t types.Type) (element types.Type) {
	anyTerm(t, func(t types.Type) bool {
		switch t := t.(type) {
		case *types.Slice:
			element = t.Elem()
		case *types.Signature:
			element = t.Params().At(0).Type().Underlying().(*types.Signature).Params().At(0).Type()
		}
		return true
	})
	return element
}
