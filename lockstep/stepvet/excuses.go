package stepvet

import (
	"go/ast"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// excused reports whether the hazardous function named at c is used harmlessly.
func (s *scanner) excused(hazard cause, c inspector.Cursor) bool {
	if c.ParentEdgeKind() != edge.CallExpr_Fun {
		return false
	}
	call := c.Parent()
	switch hazard {
	case unstableSort:
		return s.sortsFully(call.Node())
	case mapOrder:
		return s.orderForgotten(call)
	case inputOutput:
		return s.logs(call.Node())
	case timeZone:
		return s.zoneForgotten(call) || s.onlyLogged(call)
	case clock, inexactMath:
		return s.onlyLogged(call)
	default:
		return false
	}
}

// zoneForgotten reports whether the time at c is used at once in a way that hides its zone.
func (s *scanner) zoneForgotten(c inspector.Cursor) bool {
	method, ok := c.Parent().Node().(*ast.SelectorExpr)
	return ok && zoneFree.covers(s.Uses[method.Sel])
}

// onlyLogged reports whether the value at c goes to a log, and to no code of the game's.
func (s *scanner) onlyLogged(c inspector.Cursor) bool {
	for outer := range c.Parent().Enclosing() {
		switch n := outer.Node().(type) {
		case *ast.CallExpr:
			if s.logs(n) {
				return true
			}
			if !s.Types[n.Fun].IsType() && len(s.written(n)) > 0 {
				return false
			}
		case ast.Stmt:
			return false
		}
	}
	return false
}

// logs reports whether n is a call that writes to a log, or to a standard stream.
func (s *scanner) logs(n ast.Node) bool {
	if s.calls(n, logCalls) || s.calls(n, prints) || s.builtin(n) == "print" || s.builtin(n) == "println" {
		return true
	}
	if !s.calls(n, streamWrites) {
		return false
	}
	call := n.(*ast.CallExpr)
	method, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr)
	return ok && s.isStandardStream(method.X) || len(call.Args) > 0 && s.isStandardStream(call.Args[0])
}

func (s *scanner) isStandardStream(e ast.Expr) bool {
	v := s.variable(e)
	return v != nil && standardStreams.covers(v)
}
