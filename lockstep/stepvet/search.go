package stepvet

import (
	"fmt"
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

// visit is a node with the shortest way to it from a root.
type visit struct {
	node *node
	from *visit
	exit token.Pos // the last call on the way that lies in the analyzed package
	once bool
}

type searcher struct {
	whole   *program
	own     *summary
	visits  []*visit // doubles as the queue
	seen    map[visit]bool
	dynamic []pendingCall
	asked   map[string]bool // dynamic calls that are alike have the same targets
	inPlay  []*summary
}

type pendingCall struct {
	from *visit
	call call
}

// search goes breadth first. A dynamic call may reach any fitting method or stored
// function in a package that is in play: one of the game's own module, or one that
// the search has entered. Other packages cannot be told from bystanders.
func search(whole *program, own *summary, roots []*node) []analysis.Diagnostic {
	if len(roots) == 0 {
		return nil
	}
	s := &searcher{whole: whole, own: own, seen: map[visit]bool{}, asked: map[string]bool{}}
	for _, pkg := range whole.Packages {
		if pkg.Module == own.Module {
			s.enter(pkg)
		}
	}
	for _, root := range roots {
		s.push(visit{node: root})
	}
	for i := 0; i < len(s.visits); i++ {
		s.expand(s.visits[i])
	}
	return s.findings()
}

func (s *searcher) push(v visit) {
	if key := (visit{node: v.node, once: v.once}); v.node != nil && !s.seen[key] {
		s.seen[key] = true
		s.visits = append(s.visits, &v)
	}
}

func (s *searcher) expand(v *visit) {
	at, _ := s.whole.index(v.node.ID.Path)
	s.enter(s.whole.Packages[at])
	for _, c := range v.node.Calls {
		if len(c.Needs) == 0 {
			s.follow(v, c, c.To)
			continue
		}
		question := fmt.Sprint(c.Needs, v.once || c.Once)
		if s.asked[question] {
			continue
		}
		s.asked[question] = true
		pending := pendingCall{v, c}
		s.dynamic = append(s.dynamic, pending)
		for _, pkg := range s.inPlay {
			s.resolve(pending, pkg)
		}
	}
}

func (s *searcher) enter(pkg *summary) {
	if slices.Contains(s.inPlay, pkg) {
		return
	}
	s.inPlay = append(s.inPlay, pkg)
	for _, pending := range s.dynamic {
		s.resolve(pending, pkg)
	}
}

func (s *searcher) resolve(pending pendingCall, pkg *summary) {
	for _, o := range pkg.Offers {
		if to, ok := o.target(pending.call.Needs); ok {
			s.follow(pending.from, pending.call, to)
		}
	}
}

func (s *searcher) follow(from *visit, c call, to id) {
	s.push(visit{node: s.whole.node(to), from: from, exit: s.local(from, c.Site), once: from.once || c.Once})
}

// local returns the nearest position that this pass can report.
func (s *searcher) local(v *visit, at site) token.Pos {
	if v.node.ID.Path == s.own.Path {
		return at.pos
	}
	return v.exit
}

func (s *searcher) findings() []analysis.Diagnostic {
	type key struct {
		where string
		kind  kind
	}
	var found []analysis.Diagnostic
	reported := map[key]bool{}
	for _, v := range s.visits {
		for _, h := range v.node.Hazards {
			if v.once && h.Kind == globalWrite || reported[key{h.Site.Where, h.Kind}] {
				continue
			}
			reported[key{h.Site.Where, h.Kind}] = true
			what := h.What
			if v.node.ID.Path != s.own.Path {
				what += " at " + h.Site.Where
			}
			found = append(found, analysis.Diagnostic{
				Pos:      s.local(v, h.Site),
				Category: string(h.Kind),
				Message:  fmt.Sprintf("%s: %s (%s); %s", h.Kind, what, v.chain(), cures[h.Kind]),
			})
		}
	}
	slices.SortStableFunc(found, func(a, b analysis.Diagnostic) int { return int(a.Pos - b.Pos) })
	return found
}

func (v *visit) chain() string {
	var labels []string
	for ; v != nil; v = v.from {
		labels = append(labels, v.node.Label)
	}
	slices.Reverse(labels)
	return strings.Join(labels, " -> ")
}
