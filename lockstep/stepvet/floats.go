package stepvet

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"math"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// mayFuse reports whether c is a float product that can reach a sum unrounded. Only
// a conversion forces the rounding: fusion sees through variables and inlined calls.
func (s *scanner) mayFuse(c inspector.Cursor) bool {
	var x, y ast.Expr
	var target *types.Var
	if n, ok := c.Node().(*ast.BinaryExpr); ok && n.Op == token.MUL && s.Types[n].Value == nil {
		x, y = n.X, n.Y
	} else if n, ok := c.Node().(*ast.AssignStmt); ok && n.Tok == token.MUL_ASSIGN {
		x, y, target = n.Lhs[0], n.Rhs[0], s.variable(n.Lhs[0])
	}
	if x == nil || !s.rounds(x, y) {
		return false
	}
	seen := map[*types.Var]bool{}
	_, isValue := c.Node().(ast.Expr)
	if hasInfo(s.TypeOf(x), types.IsComplex) || isValue && s.summed(c, seen) || !isValue && s.variableSummed(target, seen) {
		return true
	}
	for v := range seen {
		s.reachesSum[v] = false
	}
	return false
}

// dividesComplex reports whether n calls the runtime's complex division, which is
// compiled with fusion like any other code.
func (s *scanner) dividesComplex(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.BinaryExpr:
		return n.Op == token.QUO && s.Types[n].Value == nil && hasInfo(s.TypeOf(n), types.IsComplex)
	case *ast.AssignStmt:
		return n.Tok == token.QUO_ASSIGN && hasInfo(s.TypeOf(n.Lhs[0]), types.IsComplex)
	default:
		return false
	}
}

// rounds reports whether x*y can be inexact, which a power of two rules out.
func (s *scanner) rounds(x, y ast.Expr) bool {
	exact := func(e ast.Expr) bool {
		value := s.Types[e].Value
		if value == nil || value.Kind() == constant.Complex {
			return false
		}
		f, _ := constant.Float64Val(value)
		fraction, _ := math.Frexp(f)
		return math.Abs(fraction) == 0.5
	}
	return hasInfo(s.TypeOf(x), types.IsFloat|types.IsComplex) && !exact(x) && !exact(y)
}

// summed reports whether the value at c may be added to something. When the value
// goes out of sight, the answer is yes.
func (s *scanner) summed(c inspector.Cursor, seen map[*types.Var]bool) bool {
	role, index := c.ParentEdge()
	switch parent := c.Parent().Node().(type) {
	case *ast.ParenExpr, *ast.UnaryExpr, *ast.SelectorExpr:
		return s.summed(c.Parent(), seen)
	case *ast.BinaryExpr:
		// A product by a power of two passes the question on, since it is not asked itself.
		return parent.Op == token.ADD || parent.Op == token.SUB ||
			parent.Op == token.MUL && !s.rounds(parent.X, parent.Y) && s.summed(c.Parent(), seen)
	case *ast.AssignStmt:
		return parent.Tok == token.ADD_ASSIGN || parent.Tok == token.SUB_ASSIGN ||
			role == edge.AssignStmt_Rhs && (parent.Tok == token.ASSIGN || parent.Tok == token.DEFINE) &&
				s.variableSummed(s.variable(parent.Lhs[index]), seen)
	case *ast.ValueSpec:
		return s.variableSummed(s.variable(parent.Names[index]), seen)
	case *ast.KeyValueExpr:
		return role == edge.KeyValueExpr_Value && s.variableSummed(s.variable(parent.Key), seen)
	case *ast.CallExpr:
		return s.argumentSummed(c.Parent(), index, seen)
	case *ast.SwitchStmt, *ast.CaseClause:
		return false
	default:
		return true
	}
}

func (s *scanner) argumentSummed(c inspector.Cursor, index int, seen map[*types.Var]bool) bool {
	n := c.Node().(*ast.CallExpr)
	if s.Types[n.Fun].IsType() || s.builtin(n) != "" {
		return false
	}
	callee := typeutil.StaticCallee(s.Info, n)
	if callee == nil || index < 0 {
		return true
	}
	params := callee.Origin().Signature().Params()
	return s.wasRead(callee) && (index >= params.Len() || s.variableSummed(params.At(index), seen))
}

func (s *scanner) variableSummed(v *types.Var, seen map[*types.Var]bool) bool {
	if v == nil || v.Pkg() != s.pass.Pkg || v.Kind() == types.ResultVar {
		return true
	}
	if reaches, known := s.reachesSum[v]; known || seen[v] {
		return reaches
	}
	seen[v] = true
	if slices.ContainsFunc(s.uses[v], func(use inspector.Cursor) bool { return s.summed(use, seen) }) {
		s.reachesSum[v] = true
	}
	return s.reachesSum[v]
}
