package netsim_test

import (
	"fmt"
	"log"
	"time"

	"github.com/instep-netcode/instep/lockstep/netsim"
)

func Example() {
	conditions, err := netsim.Parse("base=40ms,loss=50% | base=5ms")
	if err != nil {
		log.Fatal(err)
	}
	out, back := netsim.NewLink(conditions, 1), netsim.NewLink(conditions.Reverse(), 2)
	for now := time.Duration(0); now < 400*time.Millisecond; now += 100 * time.Millisecond {
		fmt.Println("sent", now, "out", out.Send(now), "back", back.Send(now))
	}
	// Output:
	// sent 0s out [] back [5ms]
	// sent 100ms out [140ms] back [105ms]
	// sent 200ms out [] back [205ms]
	// sent 300ms out [340ms] back [305ms]
}
