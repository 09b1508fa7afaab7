// Stepvet finds code, reachable from a game's Step, that can give different
// results on different machines.
//
// Usage:
//
//	stepvet [-exact] [-skip CAUSES] [-each] [-also REGEXP] PACKAGES
//	go vet -vettool="$(which stepvet)" PACKAGES
//
// The second form caches its work on dependencies. A comment such as
// "//stepvet:ignore clock: the reason" hides a cause on one line. See
// docs/determinism.md for the rules.
package main

import (
	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/instep-netcode/instep/lockstep/stepvet"
)

func main() { singlechecker.Main(stepvet.Analyzer) }
