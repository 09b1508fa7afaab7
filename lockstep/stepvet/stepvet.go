// Package stepvet is the analyzer behind the stepvet command, for use in other
// drivers.
//
// It summarizes each package as a call graph whose nodes carry their own
// hazards, and hands the graph on to importers. In a package that declares a
// game, it searches from Step and reports each hazard that it reaches.
package stepvet

import (
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"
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
and reports map order, the clock, global randomness, goroutines, writes to
package variables, I/O, unstable sorts, float products that may be fused, and
math functions that differ between machines.

A //stepvet:ignore comment silences its own line or, standing alone, the next.
In a function's doc comment it silences the whole function.`,
	Requires:  []*analysis.Analyzer{inspect.Analyzer},
	FactTypes: []analysis.Fact{new(program)},
	Run:       run,
}

var also *regexp.Regexp

func init() {
	Analyzer.Flags.Func("also", "also start from each function whose full name matches this `regexp`", func(pattern string) (err error) {
		also, err = regexp.Compile(pattern)
		return err
	})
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
	pass.ExportPackageFact(whole)

	var roots []*node
	for _, body := range own.bodies {
		if body.function != nil && isRoot(body.function) {
			roots = append(roots, body.node)
		}
	}
	for _, found := range search(whole, own.summary, roots) {
		pass.Report(found)
	}
	return nil, nil
}

// trusted packages are judged by the tables in library.go and not by their source.
func trusted(pass *analysis.Pass) bool {
	path := pass.Pkg.Path()
	inModule := pass.Module != nil && pass.Module.Path != "" && pass.Module.Path != "std"
	return !inModule && path != "command-line-arguments" ||
		path == enginePath || path == wirePath ||
		strings.HasPrefix(path, enginePath+"/internal/") || strings.HasPrefix(path, wirePath+"/internal/")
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
