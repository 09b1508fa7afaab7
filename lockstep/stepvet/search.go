package stepvet

import (
	"fmt"
	"go/token"
	"slices"
	"strings"
)

// visit is a node with the shortest way to it from a root.
type visit struct {
	route
	from *visit
	exit token.Pos // the last place on the way that lies in the analyzed package
}

// route holds what makes two ways to a node differ in their findings.
type route struct {
	node    *node
	once    bool
	silence silence
}

type searcher struct {
	whole   *program
	own     *summary
	used    usage
	visits  []*visit // doubles as the queue
	seen    map[route]bool
	dynamic []pendingCall
	asked   map[string]bool // dynamic calls that are alike have the same targets
	inPlay  []*summary
}

type pendingCall struct {
	from *visit
	call call
}

// search goes breadth first from a game's roots. A dynamic call may reach any fitting
// method or stored function in a package that is in play: one of the game's own module,
// or one that the search has entered. Other packages cannot be told from bystanders.
// Of a library, only what is in use counts.
//
// The game may lie in a package that own imports, since own can hand it more of a
// library. Then only the visits that own has made possible have an exit.
func search(whole *program, own, game *summary) []*visit {
	s := &searcher{whole: whole, own: own, used: findUsage(whole, own, game), seen: map[route]bool{}, asked: map[string]bool{}}
	for _, path := range game.Sees {
		s.enter(whole.summary(path))
	}
	for _, root := range game.Roots {
		s.push(visit{route: route{node: whole.node(root)}})
	}
	for i := 0; i < len(s.visits); i++ {
		s.expand(s.visits[i])
	}
	return s.visits
}

func (s *searcher) push(v visit) {
	if v.node != nil && !s.seen[v.route] {
		s.seen[v.route] = true
		s.visits = append(s.visits, &v)
	}
}

func (s *searcher) expand(v *visit) {
	s.enter(s.whole.summary(v.node.ID.Path))
	for _, c := range v.node.Calls {
		next := s.follow(v, c, c.To)
		if len(c.Needs) == 0 {
			s.push(next)
			continue
		}
		question := fmt.Sprint(c.Needs, next.once, next.silence)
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
		to, fits := o.target(pending.call.Needs)
		if !fits {
			continue
		}
		start, isUsed := s.used[o.Owner]
		if !isUsed {
			continue
		}
		next := s.follow(pending.from, pending.call, to)
		if !next.exit.IsValid() {
			next.exit = start.pos
			next.silence = next.silence.with(start.Silence)
		}
		s.push(next)
	}
}

func (s *searcher) follow(from *visit, c call, to id) visit {
	return visit{
		route: route{node: s.whole.node(to), once: from.once || c.Once, silence: from.silence.with(c.Site.Silence)},
		from:  from,
		exit:  from.local(s.own, c.Site),
	}
}

// local returns the nearest position to a site in v's node that own can report.
func (v *visit) local(own *summary, at site) token.Pos {
	if v.node.ID.Path == own.Path {
		return at.pos
	}
	return v.exit
}

func (v *visit) chain() string {
	var labels []string
	for ; v != nil; v = v.from {
		labels = append(labels, v.node.Label)
	}
	slices.Reverse(labels)
	return strings.Join(labels, " -> ")
}
