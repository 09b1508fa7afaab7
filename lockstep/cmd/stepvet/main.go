// Stepvet finds code, reachable from a game's Step, that can give different
// results on different machines.
//
// Usage:
//
//	stepvet [-also REGEXP] PACKAGES
//	go vet -vettool="$(which stepvet)" PACKAGES
//
// The second form caches its work on dependencies. A //stepvet:ignore comment
// silences a line. See docs/determinism.md for the rules.
package main

import (
	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/instep-netcode/instep/lockstep/stepvet"
)

func main() { singlechecker.Main(stepvet.Analyzer) }
