package stepvet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
)

// mapLoop decides whether a loop over a map ends the same in any order. That holds
// if each turn changes only its own entry, or adds to a total that no turn reads.
type mapLoop struct {
	*scanner
	cursor     inspector.Cursor
	loop       *ast.RangeStmt
	table      ast.Expr
	key, value *types.Var

	totals    []total
	accounted map[ast.Node]bool // mentions of a total that are part of adding to it
	changes   bool              // stopping early would show how far the loop had come
	exits     []string
}

// total is a place that many turns change, all in the one way that commutes.
type total struct {
	place ast.Expr
	way   string
}

func (s *scanner) orderFree(c inspector.Cursor) bool {
	loop := c.Node().(*ast.RangeStmt)
	m := &mapLoop{scanner: s, cursor: c, loop: loop, table: loop.X, key: s.variable(loop.Key), value: s.variable(loop.Value), accounted: map[ast.Node]bool{}}
	if sequence, ok := loop.X.(*ast.CallExpr); ok && s.calls(sequence, mapSequences) {
		m.table = sequence.Args[0]
	}
	if s.calls(loop.X, mapValues) {
		m.key, m.value = nil, m.key
	}
	if len(s.uses[m.key])+len(s.uses[m.value]) == 0 && loop.Tok != token.ASSIGN {
		return true // Every turn is alike.
	}
	for part := range c.Child(loop.Body).Preorder() {
		if !m.allows(part) {
			return false
		}
	}
	return loop.Tok != token.ASSIGN && len(m.exits) <= 1 && (len(m.exits) == 0 || !m.changes) && !m.readsTotals()
}

func (m *mapLoop) allows(c inspector.Cursor) bool {
	switch n := c.Node().(type) {
	case *ast.AssignStmt:
		if m.private(n) {
			return true
		}
		return len(n.Lhs) == 1 && m.allowsAssignment(c, n.Lhs[0], n.Tok, n.Rhs[0])
	case *ast.IncDecStmt:
		return m.private(n) || m.allowsAssignment(c, n.X, token.ADD_ASSIGN, nil)
	case *ast.CallExpr:
		if m.builtin(n) == "delete" {
			return m.isKey(n.Args[1]) && m.ownEntry(n.Args[0]) || m.private(n) ||
				!same(n.Args[0], m.table) && m.addTotal(n.Args[0], "delete")
		}
		return m.private(n)
	case *ast.ReturnStmt:
		return m.allowsReturn(c, n)
	case *ast.BranchStmt:
		if n.Label != nil && !within(m.Uses[n.Label].Pos(), m.loop) || n.Tok == token.BREAK && m.breaksOut(c) {
			m.exit(n.Tok.String())
		}
	case *ast.SendStmt, *ast.GoStmt, *ast.DeferStmt:
		return false
	}
	return true
}

// private reports whether n changes only what belongs to this turn.
func (m *mapLoop) private(n ast.Node) bool {
	for _, w := range m.written(n, m.key, m.value) {
		if w.root == nil || !within(w.root.Pos(), m.loop) {
			return false
		}
		if w.depth > 0 && (w.root == m.key || w.root == m.value) && !m.ownEntry(m.table) {
			return false
		}
	}
	return true
}

func (m *mapLoop) allowsAssignment(c inspector.Cursor, to ast.Expr, operator token.Token, value ast.Expr) bool {
	if table := m.indexedByKey(to); table != nil {
		return m.ownEntry(table)
	}
	integer := hasInfo(m.TypeOf(to), types.IsInteger)
	switch operator {
	case token.ADD_ASSIGN, token.SUB_ASSIGN:
		return integer && m.addTotal(to, "+")
	case token.MUL_ASSIGN, token.OR_ASSIGN, token.AND_ASSIGN, token.XOR_ASSIGN, token.AND_NOT_ASSIGN:
		return integer && m.addTotal(to, operator.String())
	case token.ASSIGN:
	default:
		return false
	}
	if cell, ok := to.(*ast.IndexExpr); ok && m.fixed(cell.Index) && m.counts(cell.Index) && m.sortedNext(m.cursor, cell.X) {
		return m.addTotal(to, "append", cell.Index)
	}
	if m.fixed(value) {
		_, isElement := to.(*ast.IndexExpr)
		before := m.changes
		ok := m.addTotal(to, "= "+types.ExprString(value))
		m.changes = before || isElement // A flag is as set after one turn as after many.
		return ok
	}
	if name := m.builtin(value); name == "min" || name == "max" || name == "append" && m.sortedNext(m.cursor, to) {
		args := value.(*ast.CallExpr).Args
		i := slices.IndexFunc(args, func(arg ast.Expr) bool { return same(arg, to) })
		return i >= 0 && m.addTotal(to, name, args[i])
	}
	return m.allowsExtreme(c, to, value)
}

// counts reports whether the loop increments e.
func (m *mapLoop) counts(e ast.Expr) bool {
	for c := range m.cursor.Preorder((*ast.IncDecStmt)(nil)) {
		if same(c.Node().(*ast.IncDecStmt).X, e) {
			return true
		}
	}
	return false
}

// allowsExtreme recognizes "if value > best { best = value }".
func (m *mapLoop) allowsExtreme(c inspector.Cursor, best, value ast.Expr) bool {
	branch, ok := c.Parent().Parent().Node().(*ast.IfStmt)
	if !ok || len(branch.Body.List) != 1 || branch.Else != nil {
		return false
	}
	test, ok := branch.Cond.(*ast.BinaryExpr)
	if !ok || !slices.Contains([]token.Token{token.LSS, token.LEQ, token.GTR, token.GEQ}, test.Op) {
		return false
	}
	return same(test.X, best) && same(test.Y, value) && m.addTotal(best, test.Op.String()+" value", test.X) ||
		same(test.Y, best) && same(test.X, value) && m.addTotal(best, "value "+test.Op.String(), test.Y)
}

// indexedByKey returns table if e lies within table[key].
func (m *mapLoop) indexedByKey(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.SelectorExpr:
		return m.indexedByKey(e.X)
	case *ast.IndexExpr:
		if m.isKey(e.Index) {
			return e.X
		}
		return m.indexedByKey(e.X)
	}
	return nil
}

func (m *mapLoop) isKey(e ast.Expr) bool { return m.key != nil && m.variable(e) == m.key }

func (m *mapLoop) ownEntry(table ast.Expr) bool { return m.addTotal(table, "by key") }

func (m *mapLoop) addTotal(place ast.Expr, way string, alsoAccounted ...ast.Expr) bool {
	if element, ok := place.(*ast.IndexExpr); ok && way != "by key" {
		if same(element.X, m.table) {
			return false // Whether the loop sees the change depends on the order.
		}
		place = element.X
	}
	for _, e := range append(alsoAccounted, place) {
		m.accounted[e] = true
	}
	m.changes = true
	m.totals = append(m.totals, total{place, way})
	return !slices.ContainsFunc(m.totals, func(t total) bool { return same(t.place, place) && t.way != way })
}

// readsTotals also counts handing a total's owner to a function as reading it.
func (m *mapLoop) readsTotals() (reads bool) {
	ast.Inspect(m.loop.Body, func(n ast.Node) bool {
		e, ok := n.(ast.Expr)
		if !ok || m.accounted[n] {
			return !ok
		}
		for _, t := range m.totals {
			if element, ok := e.(*ast.IndexExpr); ok && t.way == "by key" && same(element.X, t.place) && m.isKey(element.Index) {
				return false
			}
			reads = reads || same(e, t.place) || m.passesOwner(e, t)
		}
		return !reads
	})
	return reads
}

func (m *mapLoop) passesOwner(e ast.Expr, t total) bool {
	n, ok := e.(*ast.CallExpr)
	field, isField := t.place.(*ast.SelectorExpr)
	if !ok || !isField {
		return false
	}
	method, isMethod := n.Fun.(*ast.SelectorExpr)
	return isMethod && same(method.X, field.X) || slices.ContainsFunc(n.Args, func(arg ast.Expr) bool { return same(arg, field.X) })
}

// fixed reports whether e has the same value on every turn.
func (m *mapLoop) fixed(e ast.Expr) bool {
	for n := range ast.Preorder(e) {
		if name, ok := n.(*ast.Ident); ok && m.Uses[name] != nil && within(m.Uses[name].Pos(), m.loop) {
			return false
		}
	}
	return true
}

func (m *mapLoop) allowsReturn(c inspector.Cursor, n *ast.ReturnStmt) bool {
	for literal := range c.Enclosing((*ast.FuncLit)(nil)) {
		if within(literal.Node().Pos(), m.loop) {
			return true
		}
	}
	text := "return"
	for _, result := range n.Results {
		if !m.fixed(result) {
			return false
		}
		text += " " + types.ExprString(result)
	}
	m.exit(text)
	return true
}

func (m *mapLoop) breaksOut(c inspector.Cursor) bool {
	for outer := range c.Enclosing((*ast.ForStmt)(nil), (*ast.RangeStmt)(nil), (*ast.SwitchStmt)(nil), (*ast.TypeSwitchStmt)(nil)) {
		return outer == m.cursor
	}
	return false
}

func (m *mapLoop) exit(how string) {
	if !slices.Contains(m.exits, how) {
		m.exits = append(m.exits, how)
	}
}
