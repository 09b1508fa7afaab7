package stepvet

import (
	"go/ast"
	"go/constant"
	"go/token"
	"iter"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// live yields the parts of a body that can run.
func (s *scanner) live(b *body) iter.Seq[inspector.Cursor] {
	return func(yield func(inspector.Cursor) bool) {
		going := true
		b.cursor.Inspect(nil, func(c inspector.Cursor) bool {
			if !going || s.dead(c) {
				return false
			}
			going = yield(c)
			return going
		})
	}
}

// dead recognizes a branch that a constant switches off, as in "if debug {".
func (s *scanner) dead(c inspector.Cursor) bool {
	switch c.ParentEdgeKind() {
	case edge.IfStmt_Body:
		return s.always(c.Parent().Node().(*ast.IfStmt).Cond, false)
	case edge.IfStmt_Else:
		return s.always(c.Parent().Node().(*ast.IfStmt).Cond, true)
	default:
		return false
	}
}

func (s *scanner) always(condition ast.Expr, want bool) bool {
	if value := s.Types[condition].Value; value != nil {
		return constant.BoolVal(value) == want
	}
	both, ok := ast.Unparen(condition).(*ast.BinaryExpr)
	return ok && (both.Op == token.LAND && !want || both.Op == token.LOR && want) &&
		(s.always(both.X, want) || s.always(both.Y, want))
}
