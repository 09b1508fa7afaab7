// Package stepvet is the analyzer behind the stepvet command, for use in other
// drivers.
//
// It summarizes each package as a call graph whose nodes carry their own
// hazards, and hands the graph on to importers. In a package that declares a
// game, it searches from Step and reports each hazard that it reaches.
package stepvet

import (
	"cmp"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"

	"github.com/instep-netcode/instep/lockstep/internal/arithmetic"
)

const (
	enginePath = "github.com/instep-netcode/instep/lockstep"
	wirePath   = "github.com/instep-netcode/instep/wire"
)

// Analyzer reports code, reachable from a Step method, that is not deterministic.
var Analyzer = &analysis.Analyzer{
	Name: "stepvet",
	Doc: `find code that can desync a lockstep game

From each Step(*lockstep.Frame[I]) method, stepvet follows calls across packages
and reports these causes: map order, clock, time zone, randomness, concurrency,
package variable, I/O, drawing, unstable sort, fused float and inexact math.
Run as "instep go tool stepvet", it leaves out the last two, which that cures.

A comment such as "//stepvet:ignore clock, I/O: the reason" hides those causes
on its own line or, standing alone, the next, and in all that the line calls.
In a function's doc comment it covers the whole function.`,
	Requires:  []*analysis.Analyzer{inspect.Analyzer},
	FactTypes: []analysis.Fact{new(program)},
	Run:       run,
}

var (
	also    *regexp.Regexp
	skipped cause
	exact   bool
	each    bool
)

func init() {
	Analyzer.Flags.Func("also", "also start from each function whose full name matches this `regexp`", func(pattern string) (err error) {
		also, err = regexp.Compile(pattern)
		return err
	})
	Analyzer.Flags.Var(&skipped, "skip", "leave out these `causes`, as in drawing,unstable-sort")
	Analyzer.Flags.BoolVar(&exact, "exact", arithmetic.Exact(), `leave out what "instep go" cures; the default if stepvet itself was built with it`)
	Analyzer.Flags.BoolVar(&each, "each", false, "give each finding its own chain of calls, without grouping")
}

// hooks are the state's other methods whose results must be the same everywhere.
var hooks = []string{"Init", "Restored", "Checksum", "AppendBinary", "UnmarshalBinary"}

func run(pass *analysis.Pass) (any, error) {
	if trusted(pass) {
		return nil, nil
	}
	whole := imported(pass)
	own := summarize(pass, whole)
	whole.add(own.summary)
	for _, body := range own.bodies {
		if body.function != nil && isRoot(body.function) {
			own.summary.Roots = append(own.summary.Roots, body.node.ID)
		}
	}
	var module []*summary
	for _, pkg := range whole.Packages {
		if pkg.Module == own.summary.Module {
			module = append(module, pkg)
			own.summary.Sees = append(own.summary.Sees, pkg.Path)
		}
	}
	pass.ExportPackageFact(whole)

	for _, game := range module {
		if len(game.Roots) > 0 {
			report(pass, findings(whole, own.summary, search(whole, own.summary, game), leftOut()))
		}
	}
	return nil, nil
}

func leftOut() cause {
	if exact {
		return skipped | logging | floats
	}
	return skipped | logging
}

func report(pass *analysis.Pass, found []finding) {
	groups := group(found)
	if each {
		groups = slices.Collect(slices.Chunk(found, 1))
	}
	slices.SortStableFunc(groups, func(a, b []finding) int { return cmp.Compare(a[0].pos, b[0].pos) })
	for _, g := range groups {
		pass.Report(diagnostic(g))
	}
}

var loggerPaths = regexp.MustCompile("^" + loggers + "$")

// trusted packages are judged by the tables in library.go and not by their source.
func trusted(pass *analysis.Pass) bool {
	path := pass.Pkg.Path()
	inModule := pass.Module != nil && pass.Module.Path != "" && pass.Module.Path != "std"
	return !inModule && path != "command-line-arguments" ||
		loggerPaths.MatchString(path) || isEngine(path) || path == wirePath || strings.HasPrefix(path, wirePath+"/internal/")
}

// isEngine includes the internal packages, where some of lockstep's types are declared.
func isEngine(path string) bool {
	return path == enginePath || strings.HasPrefix(path, enginePath+"/internal/")
}

func isRoot(function *types.Func) bool {
	if also != nil && also.MatchString(function.FullName()) {
		return true
	}
	receiver := function.Signature().Recv()
	if receiver == nil || function.Name() != "Step" && !slices.Contains(hooks, function.Name()) {
		return false
	}
	found, _, _ := types.LookupFieldOrMethod(receiver.Type(), true, nil, "Step")
	step, ok := found.(*types.Func)
	return ok && step.Signature().Params().Len() == 1 && isFrame(step.Signature().Params().At(0).Type())
}

func isFrame(t types.Type) bool {
	pointer, ok := types.Unalias(t).(*types.Pointer)
	if !ok {
		return false
	}
	named, ok := types.Unalias(pointer.Elem()).(*types.Named)
	return ok && named.Obj().Name() == "Frame" && pathOf(named.Obj()) == enginePath
}

func pathOf(object types.Object) string {
	if object.Pkg() == nil {
		return ""
	}
	return object.Pkg().Path()
}
