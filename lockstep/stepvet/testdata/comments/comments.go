package comments // want package:"calls of 3 packages"

import (
	"os"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/lockstep/stepvet/testdata/library"
)

// A hazard is reported once for each game, so every case has its own.
type Named struct{ N int }

var count int

func (n *Named) Step(*lockstep.Frame[bool]) {
	//stepvet:ignore clock: only shown
	library.Noisy() // want `^randomness: `

	//stepvet:ignore Package-Variable,io for a test
	count = os.Getpid()

	//stepvet:ignore map order: this line has none, and that is no fault
	n.N++

	n.measure()
	n.shared()
	n.shared() //stepvet:ignore I/O: the call above is still seen
	n.unnamed()
}

//stepvet:ignore clock
func (n *Named) measure() {
	time.Now()
	go n.measure() // want `^concurrency: `
}

func (n *Named) shared() { os.Getuid() } // want `^I/O: `

func (n *Named) unnamed() {
	//stepvet:ignore only logs
	library.Chatty() // want `^clock: .* the stepvet:ignore at comments.go:\d+ covers several causes, .*: clock, logging$`

	//stepvet:ignore one cause needs no name
	n.N = os.Getgid() + os.Getegid()

	//stepvet:ignore this read the clock once
	n.N++ // want `^idle comment: `
}
