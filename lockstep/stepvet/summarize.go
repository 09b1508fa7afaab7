package stepvet

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// scanner builds one package's summary.
type scanner struct {
	*types.Info
	pass    *analysis.Pass
	imports *program
	summary *summary

	bodies     []*body
	byID       map[id]*body
	uses       map[*types.Var][]inspector.Cursor // where each variable and field is named
	sources    map[*types.Var][]source           // what each local may have been given
	silenced   map[line]silence
	reachesSum map[*types.Var]bool // answers so far
}

// body is the source of a node.
type body struct {
	node     *node
	function *types.Func // nil for a literal
	params   []*types.Var
	cursor   inspector.Cursor
	silence  silence         // by its doc comment
	noted    map[string]bool // the comments in it that name no cause
}

func summarize(pass *analysis.Pass, imports *program) *scanner {
	s := &scanner{
		Info: pass.TypesInfo, pass: pass, imports: imports,
		summary:    &summary{Path: pass.Pkg.Path()},
		byID:       map[id]*body{},
		uses:       map[*types.Var][]inspector.Cursor{},
		sources:    map[*types.Var][]source{},
		reachesSum: map[*types.Var]bool{},
		silenced:   map[line]silence{},
	}
	if pass.Module != nil {
		s.summary.Module = pass.Module.Path
	}
	root := pass.ResultOf[inspect.Analyzer].(*inspector.Inspector).Root()
	for c := range root.Preorder() {
		s.index(c)
	}
	s.offerMethods()
	s.declareUses(root)
	s.offerFunctions(root)
	s.inferWrites()
	for _, b := range s.bodies {
		s.scan(b)
	}
	slices.SortStableFunc(s.summary.Nodes, func(a, b *node) int { return cmp.Compare(a.ID.Name, b.ID.Name) })
	return s
}

func (s *scanner) index(c inspector.Cursor) {
	switch n := c.Node().(type) {
	case *ast.File:
		s.indexComments(n)
	case *ast.FuncDecl:
		if function, ok := s.Defs[n.Name].(*types.Func); ok && n.Body != nil {
			b := s.addBody(c, idOf(function), qualifiedName(function), function.Signature())
			b.function = function
		}
	case *ast.Ident:
		if v, ok := s.Uses[n].(*types.Var); ok {
			s.uses[v.Origin()] = append(s.uses[v.Origin()], c)
		}
	default:
		s.indexSources(n)
	}
}

func (s *scanner) addBody(c inspector.Cursor, name id, label string, signature *types.Signature) *body {
	b := &body{node: &node{ID: name, Label: label}, cursor: c, noted: map[string]bool{}}
	for outer := range c.Enclosing((*ast.FuncDecl)(nil)) {
		b.silence = s.docSilence(outer.Node().(*ast.FuncDecl).Doc)
	}
	if signature.Recv() != nil {
		b.params = append(b.params, signature.Recv())
	}
	b.params = slices.AppendSeq(b.params, signature.Params().Variables())
	s.bodies = append(s.bodies, b)
	s.byID[name] = b
	s.summary.Nodes = append(s.summary.Nodes, b.node)
	return b
}

// where names the file by import path, which stays right in go vet's cache.
func (s *scanner) where(pos token.Pos) string {
	at := s.pass.Fset.Position(pos)
	return fmt.Sprintf("%s:%d", path.Join(s.summary.Path, filepath.Base(at.Filename)), at.Line)
}

func (s *scanner) site(b *body, at ast.Node) site {
	return site{s.where(at.Pos()), s.silenceAt(b, at.Pos()), at.Pos()}
}

func (s *scanner) report(b *body, at ast.Node, c cause, what string) {
	b.node.Hazards = append(b.node.Hazards, hazard{s.site(b, at), c, what})
}

func (s *scanner) link(b *body, at inspector.Cursor, c call) {
	c.Site, c.Once = s.site(b, at.Node()), s.insideOnce(at)
	b.node.Calls = append(b.node.Calls, c)
}

// scan finds a body's hazards and calls. Naming a function counts as calling it.
func (s *scanner) scan(b *body) {
	for c := range s.live(b) {
		s.noteUnnamedComment(b, c.Node())
		switch n := c.Node().(type) {
		case *ast.Ident:
			s.scanName(b, c, s.Uses[n])
		case *ast.CallExpr:
			s.scanDynamicCalls(b, c, n)
		case *ast.RangeStmt:
			s.scanRange(b, c, n)
		case *ast.GoStmt:
			s.report(b, n, concurrency, "starts a goroutine")
		case *ast.SelectStmt:
			s.report(b, n, concurrency, "selects")
		case *ast.UnaryExpr:
			if n.Op == token.ARROW && !insideSelectCase(c) {
				s.report(b, n, concurrency, "receives from a channel")
			}
		}
		if s.mayFuse(c) {
			s.report(b, c.Node(), fusedFloat, "some machines skip rounding this product before a sum")
		}
		if s.dividesComplex(c.Node()) {
			s.report(b, c.Node(), fusedFloat, "some machines skip rounding the products inside this complex division")
		}
		for _, w := range s.written(c.Node()) {
			if isGlobal(w.root) && w.root.Pkg().Path() != "os" && !s.insideOnce(c) { // Its variables are I/O or logs.
				s.report(b, c.Node(), globalWrite, "changes "+qualifiedName(w.root))
			}
		}
	}
}

func (s *scanner) scanName(b *body, c inspector.Cursor, object types.Object) {
	function, isFunction := object.(*types.Func)
	if builtin, ok := object.(*types.Builtin); ok && strings.HasPrefix(builtin.Name(), "print") {
		s.report(b, c.Node(), logging, "uses "+builtin.Name())
	}
	if v, _ := object.(*types.Var); !isFunction && !isGlobal(v) {
		return
	}
	if constants.covers(object) {
		return
	}
	if hazard := causeOf(object); hazard != 0 {
		if !s.excused(hazard, widen(c)) {
			s.report(b, c.Node(), hazard, "uses "+qualifiedName(object))
		}
		return
	}
	if !isFunction {
		return
	}
	if s.nodeOf(function) != nil {
		s.link(b, c, call{To: idOf(function)})
	} else if needs := s.interfaceNeeds(c, function); needs != nil {
		s.link(b, c, call{Needs: needs})
	}
}

func (s *scanner) scanRange(b *body, c inspector.Cursor, loop *ast.RangeStmt) {
	switch s.core(loop.X).(type) {
	case *types.Map:
		if !s.orderFree(c) {
			s.report(b, loop, mapOrder, "the result of ranging over "+types.ExprString(loop.X)+" may depend on its order")
		}
	case *types.Chan:
		s.report(b, loop, concurrency, "receives from a channel")
	}
}

func (s *scanner) insideOnce(c inspector.Cursor) bool {
	for outer := range c.Enclosing((*ast.CallExpr)(nil)) {
		if s.calls(outer.Node(), onceRule) {
			return true
		}
	}
	return false
}

func insideSelectCase(c inspector.Cursor) bool {
	for outer := range c.Enclosing() {
		if outer.ParentEdgeKind() == edge.CommClause_Comm {
			return true
		}
	}
	return false
}
