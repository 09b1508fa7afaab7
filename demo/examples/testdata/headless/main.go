// Headless plays one seat of a match, and prints the checksum of frame 120.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/instep-netcode/instep/lockstep"
	"github.com/instep-netcode/instep/netcode"
)

type Totals struct{ BySeat [2]int }

func (t *Totals) Step(f *lockstep.Frame[uint8]) {
	for seat, n := range f.Inputs() {
		t.BySeat[seat] += int(n)
	}
}

func main() {
	match, err := netcode.Join(context.Background(), os.Args[1], &Totals{}, netcode.Options{Game: "totals", Players: 2})
	if err != nil {
		log.Fatal(err)
	}
	defer match.Close()
	for {
		if _, err := match.Update(uint8(match.Frame() / 10)); err != nil {
			log.Fatal(err)
		}
		if checksum, ok := match.Checksum(120); ok {
			fmt.Printf("checksum %016x\n", checksum)
			return
		}
		time.Sleep(match.UntilDue())
	}
}
