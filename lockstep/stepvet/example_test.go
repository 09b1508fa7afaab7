package stepvet_test

import (
	"golang.org/x/tools/go/analysis/multichecker"
	"golang.org/x/tools/go/analysis/passes/copylock"

	"github.com/instep-netcode/instep/lockstep/stepvet"
)

// A studio's own vet command can run the analyzer beside others.
func Example() {
	multichecker.Main(stepvet.Analyzer, copylock.Analyzer)
}
