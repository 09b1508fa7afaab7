package stepvet

import (
	"go/ast"
	"go/constant"
	"go/token"
	"iter"
	"strings"
	"sync"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

type line struct {
	file   *token.File
	number int
}

const directive = "//stepvet:ignore"

func isDirective(comment *ast.Comment) bool {
	// People type it with a space as well, and gofmt leaves that alone.
	return strings.HasPrefix("//"+strings.TrimSpace(strings.TrimPrefix(comment.Text, "//")), directive)
}

func (s *scanner) indexComments(file *ast.File) {
	code := sync.OnceValue(func() map[line]bool { return s.linesWithCode(file) })
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if !isDirective(comment) {
				continue
			}
			at := s.lineOf(comment.Pos())
			if !code()[at] {
				at.number = s.lineOf(group.End()).number + 1
			}
			s.ignored[at] = true
		}
	}
}

func (s *scanner) linesWithCode(file *ast.File) map[line]bool {
	lines := map[line]bool{}
	for n := range ast.Preorder(file) {
		switch n.(type) {
		case ast.Expr, ast.Stmt:
			lines[s.lineOf(n.Pos())], lines[s.lineOf(n.End())] = true, true
		}
	}
	return lines
}

func (s *scanner) lineOf(pos token.Pos) line {
	return line{s.pass.Fset.File(pos), s.pass.Fset.PositionFor(pos, false).Line}
}

// live yields the parts of a body that can run and that no comment silences.
func (s *scanner) live(b *body) iter.Seq[inspector.Cursor] {
	return func(yield func(inspector.Cursor) bool) {
		going := !b.silent
		b.cursor.Inspect(nil, func(c inspector.Cursor) bool {
			if !going || s.dead(c) {
				return false
			}
			if len(s.ignored) == 0 || !s.ignored[s.lineOf(c.Node().Pos())] {
				going = yield(c)
			}
			return true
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
