package stepvet

import (
	"cmp"
	"fmt"
	"go/token"
	"slices"

	"golang.org/x/tools/go/analysis"
)

// program summarizes a package and all that it imports, because go vet passes on
// facts from direct imports only. Fields are exported for gob.
type program struct {
	Packages []*summary // sorted by path
}

type summary struct {
	Path, Module string
	Nodes        []*node // sorted by name
	Offers       []offer
	Declarations []declaration // sorted by name
	Roots        []id          // where the search starts, if the package declares a game
	Sees         []string      // the packages of its module that it imports, however indirectly, and itself
}

// node is a function, with the literals inside it.
type node struct {
	ID      id
	Label   string // as a call chain shows it
	Hazards []hazard
	Calls   []call
	Writes  writes
}

type id struct{ Path, Name string }

// site is a place in the source; pos is valid only in the package being analyzed.
type site struct {
	Where   string
	Silence silence
	pos     token.Pos
}

type hazard struct {
	Site  site
	Cause cause
	What  string
}

// call is direct if it has no Needs. Otherwise it goes to Needs[0] of every offer
// that meets all of them.
type call struct {
	Site  site
	To    id
	Needs []slot
	Once  bool // inside a sync.Once, where filling a package variable is harmless
}

// offer is a type's method set, or one function that is stored somewhere.
type offer struct {
	Owner   id // the type, or the declaration that stores the function
	Slots   []slot
	Targets []id
}

// slot names a method or a place that holds functions. Signature is empty where
// type parameters leave it open.
type slot struct{ Name, Signature string }

func (*program) AFact() {}

func (p *program) String() string { return fmt.Sprintf("calls of %d packages", len(p.Packages)) }

func imported(pass *analysis.Pass) *program {
	whole := new(program)
	for _, pkg := range pass.Pkg.Imports() {
		var fact program
		if pass.ImportPackageFact(pkg, &fact) {
			for _, s := range fact.Packages {
				whole.add(s)
			}
		}
	}
	return whole
}

func (p *program) index(path string) (int, bool) {
	return slices.BinarySearchFunc(p.Packages, path, func(s *summary, path string) int { return cmp.Compare(s.Path, path) })
}

func (p *program) add(s *summary) {
	if i, found := p.index(s.Path); !found {
		p.Packages = slices.Insert(p.Packages, i, s)
	}
}

// summary returns an empty summary for a package whose source was not read.
func (p *program) summary(path string) *summary {
	i, found := p.index(path)
	if !found {
		return &summary{}
	}
	return p.Packages[i]
}

// node returns nil for a function whose source was not read.
func (p *program) node(of id) *node {
	nodes := p.summary(of.Path).Nodes
	i, found := slices.BinarySearchFunc(nodes, of.Name, func(n *node, name string) int { return cmp.Compare(n.ID.Name, name) })
	if !found {
		return nil
	}
	return nodes[i]
}

func (p *program) usesOf(of id) []use {
	declarations := p.summary(of.Path).Declarations
	i, found := slices.BinarySearchFunc(declarations, of.Name, func(d declaration, name string) int { return cmp.Compare(d.Name, name) })
	if !found {
		return nil
	}
	return declarations[i].Uses
}

func (o offer) target(needs []slot) (id, bool) {
	for _, need := range needs {
		if !slices.ContainsFunc(o.Slots, need.fits) {
			return id{}, false
		}
	}
	return o.Targets[slices.IndexFunc(o.Slots, needs[0].fits)], true
}

func (s slot) fits(other slot) bool {
	return s.Name == other.Name && (s.Signature == other.Signature || s.Signature == "" || other.Signature == "")
}
