package stepvet

import (
	"cmp"
	"go/ast"
	"go/token"
	"regexp"
	"sync"
)

// silence is what ignore comments hide at a place, and in all that it calls.
type silence struct {
	Named cause
	// Unnamed is the place of the nearest comment that names no cause. Such a comment
	// works only while it has a single cause to hide.
	Unnamed string
}

// with adds the comments of a place that lies further along a chain of calls.
func (s silence) with(inner silence) silence {
	return silence{s.Named | inner.Named, cmp.Or(inner.Unnamed, s.Unnamed)}
}

type line struct {
	file   *token.File
	number int
}

// People type the directive with a space as well, and gofmt leaves that alone.
var directive = regexp.MustCompile(`^//\s*stepvet:ignore\b:?(.*)`)

// silenceOf returns the zero value for an ordinary comment.
func (s *scanner) silenceOf(comment *ast.Comment) silence {
	found := directive.FindStringSubmatch(comment.Text)
	if found == nil {
		return silence{}
	}
	named, _ := cutCauses(found[1])
	if named == 0 {
		return silence{Unnamed: s.where(comment.Pos())}
	}
	return silence{Named: named}
}

// indexComments finds the line that each ignore comment is for: its own or, if it
// stands alone, the next.
func (s *scanner) indexComments(file *ast.File) {
	code := sync.OnceValue(func() map[line]bool { return s.linesWithCode(file) })
	for _, group := range file.Comments {
		for _, comment := range group.List {
			hides := s.silenceOf(comment)
			if hides == (silence{}) {
				continue
			}
			at := s.lineOf(comment.Pos())
			if !code()[at] {
				at.number = s.lineOf(group.End()).number + 1
			}
			s.silenced[at] = s.silenced[at].with(hides)
		}
	}
}

func (s *scanner) linesWithCode(file *ast.File) map[line]bool {
	lines := map[line]bool{}
	for n := range ast.Preorder(file) {
		switch n.(type) {
		case ast.Expr, ast.Stmt:
			lines[s.lineOf(n.Pos())] = true
			lines[s.lineOf(n.End())] = true
		}
	}
	return lines
}

func (s *scanner) lineOf(pos token.Pos) line {
	return line{s.pass.Fset.File(pos), s.pass.Fset.PositionFor(pos, false).Line}
}

// docSilence returns what a function's doc comment hides in the whole function.
func (s *scanner) docSilence(doc *ast.CommentGroup) silence {
	var hides silence
	if doc != nil {
		for _, comment := range doc.List {
			hides = hides.with(s.silenceOf(comment))
		}
	}
	return hides
}

// noteUnnamedComment records a comment at n that names no cause, so that the search can
// tell when it has nothing left to hide.
func (s *scanner) noteUnnamedComment(b *body, n ast.Node) {
	unnamed := s.silenceAt(b, n.Pos()).Unnamed
	if unnamed != "" && !b.noted[unnamed] {
		b.noted[unnamed] = true
		s.report(b, n, idleComment, "this stepvet:ignore hides nothing now, and would hide a later fault")
	}
}

func (s *scanner) silenceAt(b *body, pos token.Pos) silence {
	if len(s.silenced) == 0 {
		return b.silence
	}
	return b.silence.with(s.silenced[s.lineOf(pos)])
}
