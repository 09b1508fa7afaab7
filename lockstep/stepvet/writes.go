package stepvet

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// writes is what a function changes outside itself. Bit i stands for parameter i,
// counting the receiver first.
type writes struct {
	Near      uint64 // what the parameter refers to
	Far       uint64 // something further on
	Elsewhere bool   // a package variable, or a place that cannot be traced
}

// Depths count the pointers, slices and maps between a variable and a place.
const (
	near = 1
	far  = 2
)

// write is a change to a place reached from root, which is nil if that is unknown.
type write struct {
	root  *types.Var
	depth int
}

// source is a value that a local was given: itself, or one of its elements.
type source struct {
	value   ast.Expr
	element bool
}

func (s *scanner) indexSources(n ast.Node) {
	give := func(to ast.Expr, from source) {
		if v := s.variable(to); v != nil && !v.IsField() && !isGlobal(v) {
			s.sources[v] = append(s.sources[v], from)
		}
	}
	switch n := n.(type) {
	case *ast.AssignStmt:
		for i, to := range n.Lhs {
			give(to, source{value: n.Rhs[min(i, len(n.Rhs)-1)]})
		}
	case *ast.ValueSpec:
		for i := 0; i < len(n.Names) && len(n.Values) > 0; i++ {
			give(n.Names[i], source{value: n.Values[min(i, len(n.Values)-1)]})
		}
	case *ast.RangeStmt:
		give(n.Value, source{n.X, true})
	case *ast.TypeSwitchStmt:
		if guard, ok := n.Assign.(*ast.AssignStmt); ok {
			for _, clause := range n.Body.List {
				if v, ok := s.Implicits[clause].(*types.Var); ok {
					s.sources[v] = []source{{value: guard.Rhs[0]}}
				}
			}
		}
	}
}

// inferWrites repeats until it learns nothing, since functions call each other.
func (s *scanner) inferWrites() {
	for changed := true; changed; {
		changed = false
		for _, b := range s.bodies {
			before := b.node.Writes
			for c := range s.live(b) {
				for _, w := range s.written(c.Node()) {
					if !s.insideOnce(c) {
						b.note(w)
					}
				}
			}
			changed = changed || b.node.Writes != before
		}
	}
}

func (b *body) note(w write) {
	switch i := slices.Index(b.params, w.root); {
	case w.root == nil || isGlobal(w.root):
		b.node.Writes.Elsewhere = true
	case i >= 0 && w.depth == near:
		b.node.Writes.Near |= 1 << i
	case i >= 0 && w.depth == far:
		b.node.Writes.Far |= 1 << i
	}
}

type tracer struct {
	*scanner
	own   []*types.Var
	found []write
}

// written lists what n itself changes, by every name that the place may have. It
// does not ask where the variables in own came from.
func (s *scanner) written(n ast.Node, own ...*types.Var) []write {
	t := tracer{scanner: s, own: own}
	switch n := n.(type) {
	case *ast.AssignStmt:
		for _, to := range n.Lhs {
			t.reach(to, 0)
		}
	case *ast.IncDecStmt:
		t.reach(n.X, 0)
	case *ast.SendStmt:
		t.reach(n.Chan, near)
	case *ast.CallExpr:
		t.call(n)
	}
	return t.found
}

func (t *tracer) call(n *ast.CallExpr) {
	switch name := t.builtin(n); {
	case name == "delete" || name == "clear" || name == "copy":
		t.reach(n.Args[0], near)
		return
	case name != "" || t.Types[n.Fun].IsType() || t.logs(n):
		return
	}
	effect := t.writesOf(typeutil.StaticCallee(t.Info, n))
	if effect.Elsewhere {
		t.add(write{})
	}
	args, addressed := n.Args, false
	if selector, ok := ast.Unparen(n.Fun).(*ast.SelectorExpr); ok {
		if method := t.Selections[selector]; method != nil && method.Kind() == types.MethodVal {
			args = append([]ast.Expr{selector.X}, args...)
			addressed = isPointer(method.Obj().(*types.Func).Signature().Recv().Type()) && !isPointer(method.Recv())
		}
	}
	for i, arg := range args {
		for depth, mask := range [...]uint64{near: effect.Near, far: effect.Far} {
			if mask>>i&1 == 0 {
				continue
			}
			if i == 0 && addressed {
				depth--
			}
			t.reach(arg, depth)
		}
	}
}

func (s *scanner) writesOf(callee *types.Func) writes {
	switch {
	case callee == nil:
		return writes{Elsewhere: true}
	case s.nodeOf(callee) != nil:
		return s.nodeOf(callee).Writes
	case anyCovers(writers, callee):
		return writes{Near: 1}
	default:
		return writes{Elsewhere: !anyCovers(readers, callee)}
	}
}

// reach records a change to the place that lies depth steps beyond e.
func (t *tracer) reach(e ast.Expr, depth int) {
	depth = min(depth, far)
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		t.reachVariable(t.variable(e), depth)
	case *ast.SelectorExpr:
		if field := t.Selections[e]; field == nil {
			t.reachVariable(t.variable(e), depth)
		} else if field.Indirect() {
			t.reach(e.X, depth+1)
		} else {
			t.reach(e.X, depth)
		}
	case *ast.IndexExpr:
		t.reachElement(e.X, depth)
	case *ast.SliceExpr:
		t.reachElement(e.X, depth-1)
	case *ast.StarExpr:
		t.reach(e.X, depth+1)
	case *ast.TypeAssertExpr:
		t.reach(e.X, depth)
	case *ast.UnaryExpr:
		t.reach(e.X, max(depth-1, 0))
	case *ast.CallExpr:
		if t.Types[e.Fun].IsType() || t.builtin(e) == "append" {
			t.reach(e.Args[0], depth)
		} else if t.builtin(e) == "" {
			t.add(write{})
		}
	case *ast.CompositeLit:
		if depth == far {
			t.add(write{}) // The literal is new, but what it holds may not be.
		}
	}
}

func (t *tracer) reachElement(of ast.Expr, depth int) {
	if _, isArray := t.core(of).(*types.Array); !isArray {
		depth++
	}
	t.reach(of, max(depth, 0))
}

func (t *tracer) reachVariable(v *types.Var, depth int) {
	if v == nil || !t.add(write{v, depth}) || depth == 0 || slices.Contains(t.own, v) {
		return
	}
	for _, from := range t.sources[v] {
		if from.element {
			t.reachElement(from.value, depth)
		} else {
			t.reach(from.value, depth)
		}
	}
}

// add reports whether w is new.
func (t *tracer) add(w write) bool {
	if slices.Contains(t.found, w) {
		return false
	}
	t.found = append(t.found, w)
	return true
}

func isPointer(t types.Type) bool {
	_, ok := t.Underlying().(*types.Pointer)
	return ok
}
